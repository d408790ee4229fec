// sycl_ext_oneapi_cuda_tex_cache_read: values of each size and alignment.
#include "../../support/device_array.hpp"

using sycl::ext::oneapi::experimental::cuda::ldg;

static_assert(SYCL_EXT_ONEAPI_CUDA_TEX_CACHE_READ == 1);

struct Values {
  signed char byte;
  sycl::char3 bytes;
  short small;
  float number;
  sycl::float2 two;
  sycl::float4 four;
  sycl::marray<int, 3> odd;
  sycl::long4 wide;
};

int main() {
  sycl::queue q;
  const Values values{-3, {1, 2, 3}, -300, 0.5F, {1, 2}, {3, 4, 5, 6}, {7, 8, 9}, {1, 2, 3, -4}};
  const test::device_array<Values> input(q, 40, values);
  const test::kernel_checks checks(q);
  q.parallel_for(40, [in = input.get(), expect = checks.get()](std::size_t i) {
    const Values &v = in[i];
    expect(ldg(&v.byte) == -3 && ldg(&v.bytes).z() == 3 && ldg(&v.small) == -300);
    expect(ldg(&v.number) == 0.5F && ldg(&v.two).y() == 2 && ldg(&v.four).w() == 6);
    expect(ldg(&v.odd)[2] == 9 && ldg(&v.wide).y() == 2 && ldg(&v.wide).w() == -4);
  });
  checks.verify();
  std::puts("ok");
}
