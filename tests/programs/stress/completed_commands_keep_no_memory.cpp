// Commands that read a buffer, wait on the host or cross queues leave nothing on the heap, though
// no queue is ever waited for.
// compilers: g++
#include "check.hpp"

#include <malloc.h>

int main() {
  sycl::queue ordered{sycl::property::queue::in_order{}}, unordered;
  const int value = 7;
  sycl::buffer<int> written(1), read(&value, 1);
  const auto heap_after = [&](int commands) {
    for (int i = 1; i <= commands / 2; ++i) {
      const sycl::event kernel = unordered.submit([&](sycl::handler &h) {
        sycl::accessor out(written, h, sycl::write_only);
        sycl::accessor in(read, h, sycl::read_only);
        h.single_task([=] { out[0] = in[0]; });
      });
      sycl::event task = ordered.submit([&](sycl::handler &h) {
        sycl::accessor in(read, h, sycl::read_only_host_task);
        h.depends_on(kernel);
        h.host_task([=] { CHECK(in[0] == 7); });
      });
      if (i % 10 == 0) task.wait();
    }
    return mallinfo2().uordblks + mallinfo2().hblkhd;
  };
  const size_t warm = heap_after(4'000);
  // Less than two bytes a command.
  CHECK(heap_after(100'000) < warm + 200'000);
  std::puts("ok");
}
