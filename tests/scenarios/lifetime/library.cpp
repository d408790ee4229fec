// A library that is unloaded while its commands are still to run.
#include <sycl/sycl.hpp>

#include <unistd.h>

extern "C" void add_two(sycl::queue &q, int *cell) {
  q.submit([&](sycl::handler &h) {
    h.host_task([=] {
      usleep(2000);
      ++*cell;
    });
  });
  q.single_task([=] { ++*cell; });
}
