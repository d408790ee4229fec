// Whether a command's cost grows with the number pending, and whether memory grows with the number
// completed. A cost covers submitting the command and running it.
#include <sycl/sycl.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <stdexcept>
#include <thread>
#include <unistd.h>

namespace {

double seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

double resident_mib() {
  double size = 0, resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident * static_cast<double>(getpagesize()) / (1 << 20);
}

// Nothing runs until all are submitted, because a host task holds the buffer and the queue.
template <class Submit> double cost(sycl::queue &q, unsigned count, Submit submit) {
  unsigned total = 0;
  std::atomic<bool> open{false};
  const double start = seconds();
  {
    sycl::buffer<unsigned> buffer(&total, 1);
    q.submit([&](sycl::handler &h) {
      sycl::accessor held(buffer, h, sycl::read_write_host_task);
      h.host_task([&] {
        while (!open) std::this_thread::sleep_for(std::chrono::microseconds(100));
      });
    });
    for (unsigned i = 0; i < count; ++i) submit(buffer, &total);
    open = true;
    q.wait();
  }
  if (total != count) throw std::runtime_error("wrong result");
  return (seconds() - start) / count * 1e6;
}

template <class Submit> void compare(const char *name, sycl::queue &q, Submit submit) {
  double few[5], many[5];
  for (int round = 0; round < 5; ++round) {
    few[round] = cost(q, 10'000, submit);
    many[round] = cost(q, 1'000'000, submit);
  }
  std::sort(few, few + 5);
  std::sort(many, many + 5);
  std::printf("%s: %.3f us with 10,000 pending, %.3f us with 1,000,000, ratio %.2f\n", name, few[2],
              many[2], many[2] / few[2]);
}

} // namespace

int main() {
  sycl::queue ordered{sycl::property::queue::in_order{}}, unordered;
  unsigned *cell = sycl::malloc_device<unsigned>(1, ordered);
  double first = 0;
  for (unsigned i = 1; i <= 10'000'000; ++i) {
    ordered.single_task([=] { *cell = i; });
    if (i % 1000 == 0) ordered.wait();
    if (i == 100'000) first = resident_mib();
  }
  std::printf("resident: %.2f MiB after 100,000 commands, %.2f MiB after 10,000,000\n", first,
              resident_mib());
  sycl::free(cell, ordered);

  compare("buffer kernels", unordered, [&](sycl::buffer<unsigned> &buffer, unsigned *) {
    unordered.submit([&](sycl::handler &h) {
      sycl::accessor total(buffer, h);
      h.single_task([=] { ++total[0]; });
    });
  });
  compare("host tasks", ordered, [&](sycl::buffer<unsigned> &, unsigned *total) {
    ordered.submit([&](sycl::handler &h) { h.host_task([=] { ++*total; }); });
  });
  if (ordered.get_device().has(sycl::aspect::usm_system_allocations))
    compare("in-order kernels", ordered, [&](sycl::buffer<unsigned> &, unsigned *total) {
      ordered.single_task([=] { ++*total; });
    });
}
