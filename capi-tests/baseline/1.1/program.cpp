// The source of program.xz and program.o.xz, whose kernels use the fields of an image's table that
// are new in this release.
#include <sycl/sycl.hpp>

#include <array>
#include <cassert>
#include <cstdio>

int main() {
  sycl::queue q{sycl::property::queue::in_order{}};
  int *out = sycl::malloc_shared<int>(4, q);
  std::array<int, 2000> large{};
  std::iota(large.begin(), large.end(), 0);
  q.parallel_for(sycl::range(4), [=](sycl::id<1> i) { out[i] = large[500 * i + 1]; });
  q.parallel_for(sycl::nd_range<1>(4, 4), [=](sycl::nd_item<1> item) {
    auto &tile = *sycl::ext::oneapi::group_local_memory<std::array<int, 4>>(item.get_group());
    const std::size_t i = item.get_local_id(0);
    tile[i] = out[i];
    sycl::group_barrier(item.get_group());
    out[i] = tile[3 - i];
  });
  q.single_task([=] { assert(out[3] == 1); }).wait_and_throw();
  std::printf("%d %d %d %d\n", out[0], out[1], out[2], out[3]);
  sycl::free(out, q);
}
