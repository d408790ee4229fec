// sycl_ext_oneapi_matrix: fill, apply, copy, offsets, prefetch and rounding.
#include "../../support/matrix_checks.hpp"

using namespace test;

/// The two matrices of an `apply` may have different types, or be one matrix.
void check_pairs(sycl::queue &q) {
  const matrix_in_memory<half> narrow(q, 32, 8, by_cols, 16, distinct<half>);
  const matrix_in_memory<float> wide(q, 32, 8, by_rows, 8, distinct<float>);
  launch(q, 64, [narrow = narrow.get(), wide = wide.get()](sycl::sub_group g) {
    tile<half, use::accumulator, 32, 8> xs;
    tile<float, use::accumulator, 32, 8> ys;
    joint_matrix_load(g, xs, narrow.global(), narrow.stride, narrow.order);
    joint_matrix_load(g, ys, wide.global(), wide.stride, wide.order);
    joint_matrix_apply(g, xs, ys, [](half &x, float &y) { y *= x, x = -x; });
    joint_matrix_apply(g, ys, ys, [](float &x, const float &y) { x += y; });
    joint_matrix_store(g, xs, narrow.global(), narrow.stride, narrow.order);
    joint_matrix_store(g, ys, wide.global(), wide.stride, wide.order);
  });
  narrow.expect([](std::size_t r, std::size_t c) { return -distinct<half>(r, c); }, "halves");
  wide.expect(
      [](std::size_t r, std::size_t c) { return 2 * distinct<half>(r, c) * distinct<half>(r, c); },
      "floats");
}

void check_rounding(sycl::queue &q) {
  const matrix_in_memory<float> out(q, 16, 16, by_rows, 8, distinct<float>);
  const kernel_checks checks(q);
  const device_array<float> one(q, 1, 1.0F);
  launch(q, 64, [out = out.get(), expect = checks.get(), one = one.get()](sycl::sub_group g) {
    const float x = *one, step = 0x1p-10F;
    const auto round = [x](float y) { return mx::round_to_tf32(x * y); };
    expect(round(1 + step / 2) == 1 && round(1 + 3 * step / 2) == 1 + 2 * step);
    expect(round(-1 - step / 2 - 0x1p-23F) == -1 - step && round(2 - step / 4) == 2);
    expect(sycl::isinf(round(std::numeric_limits<float>::max())));
    expect(sycl::isnan(mx::round_to_tf32(sycl::bit_cast<float>(0x7f80'0000 + int(x)))));

    tile<tf32, use::a, 16, 8, by_rows> a;
    tile<tf32, use::b, 8, 16, by_cols> b;
    tile<float, use::accumulator, 16, 16> sum;
    joint_matrix_fill(g, a, x + 3 * step / 4);
    joint_matrix_apply(g, a, [](float &y) { y = mx::round_to_tf32(y); });
    joint_matrix_fill(g, b, 1024);
    joint_matrix_fill(g, sum, 0);
    joint_matrix_mad(g, sum, a, b, sum);
    joint_matrix_store(g, sum, out.global(), out.stride, out.order);
  });
  checks.verify();
  out.expect([](std::size_t, std::size_t) { return 8 * 1025; }, "rounded factors");
}

int main() {
  sycl::queue q;
  if (q.get_device().get_info<sycl::info::device::max_num_sub_groups>() == 0)
    skip("the device has no sub-groups");
  if (q.get_device().has(sycl::aspect::fp16)) check_pairs(q);
  check_apply_and_copy<std::int8_t, use::a, 32, 16, by_cols, int>(q);
  check_rounding(q);
  // Only CUDA needs full sub-groups.
  check_chain<bfloat16>(q, q.get_backend() == sycl::backend::ext_oneapi_cuda ? 64 : 21);
  std::puts("ok");
}
