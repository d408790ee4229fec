// What building SYCL source costs. Run it twice with an empty SYCL_CACHE_DIR: the second process
// shows the cache. With a number, it then builds, runs and drops that many times, and shows memory.
#include <sycl/sycl.hpp>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>

#include <unistd.h>

namespace syclexp = sycl::ext::oneapi::experimental;

constexpr const char *source = R"(
#include <sycl/sycl.hpp>
extern "C" SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((sycl::ext::oneapi::experimental::nd_range_kernel<1>))
void count(int *values) {
  values[sycl::ext::oneapi::this_work_item::get_nd_item<1>().get_global_id(0)] += 1;
}
)";

sycl::kernel build(const sycl::queue &q) {
  const auto text = syclexp::create_kernel_bundle_from_source(
      q.get_context(), syclexp::source_language::sycl, source);
  return syclexp::build(text, {q.get_device()}).ext_oneapi_get_kernel("count");
}

long resident_kib() {
  long all = 0, resident = 0;
  std::ifstream("/proc/self/statm") >> all >> resident;
  return resident * sysconf(_SC_PAGESIZE) / 1024;
}

int main(int argc, char **argv) {
  const long rounds = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 0;
  sycl::queue q{sycl::property::queue::in_order{}};
  int *values = sycl::malloc_device<int>(64, q);
  q.fill(values, 0, 64).wait();

  const auto start = std::chrono::steady_clock::now();
  const sycl::kernel first = build(q);
  const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
  std::printf("build %.2f ms\n", took.count());

  const sycl::nd_range<1> all(64, 8);
  syclexp::nd_launch(q, all, first, values);
  for (long round = 1; round <= rounds; ++round) {
    syclexp::nd_launch(q, all, build(q), values);
    q.wait();
    if (round * 10 % rounds == 0)
      std::printf("resident_after_%ld %ld KiB\n", round, resident_kib());
  }

  int last = 0;
  q.copy(values + 63, &last, 1).wait();
  sycl::free(values, q);
  if (last != rounds + 1) std::printf("wrong result: %d\n", last);
  return last != rounds + 1;
}
