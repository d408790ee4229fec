// A library that is unloaded while its commands are still to run.
#include <sycl/sycl.hpp>

#include <unistd.h>

// The queue's handler is this library's code, and the buffer and the event outlive the library.
extern "C" void fill_with_own_queue(sycl::buffer<int> &buffer, sycl::event &event) {
  sycl::queue q([](const sycl::exception_list &) {});
  event = q.submit([&](sycl::handler &h) { h.fill(sycl::accessor(buffer, h), 5); });
  q.wait();
}

extern "C" void add_two(sycl::queue &q, int *cell) {
  q.submit([&](sycl::handler &h) {
    h.host_task([=] {
      usleep(2000);
      ++*cell;
    });
  });
  q.single_task([=] { ++*cell; });
}
