// sycl_ext_oneapi_matrix: fill, apply, copy, offsets and prefetch, in sub-groups of several sizes.
#include "../../support/device_array.hpp"
#include "../../support/matrices.hpp"

using namespace test;
using sycl::half;
namespace syclexp = sycl::ext::oneapi::experimental;

constexpr layout by_rows = layout::row_major, by_cols = layout::col_major;

/// Runs `work` in the last sub-group of a work-group.
template <int Lanes = 0, class Work> void launch(sycl::queue &q, std::size_t items, Work work) {
  const auto kernel = [work](sycl::nd_item<1> it) {
    const sycl::sub_group g = it.get_sub_group();
    if (g.get_group_linear_id() + 1 == g.get_group_linear_range()) work(g);
  };
  const sycl::nd_range<1> space(items, items);
  if constexpr (Lanes == 0)
    q.parallel_for(space, kernel);
  else
    q.parallel_for(space, syclexp::properties{syclexp::sub_group_size<Lanes>}, kernel);
}

/// A different number for each element, as far as the type allows.
template <class T> int distinct(std::size_t row, std::size_t col) {
  return sizeof(T) == 1 ? number<std::int8_t>(row, col, 1) / 4 : int(row * 32 + col);
}

/// Doubles a matrix, counts the calls, and copies it to an accumulator to store it.
template <class T, use Use, std::size_t Rows, std::size_t Cols, layout Layout, class Sum>
void check_apply_and_copy(sycl::queue &q) {
  using Element = stored<T>;
  const matrix_in_memory<Element> in(q, Rows, Cols, Layout, 16, distinct<Element>);
  const matrix_in_memory<Sum> out(q, Rows, Cols, by_rows, 16, distinct<Element>);
  const device_array<int> calls(q, 1);
  launch(q, 64, [in = in.get(), out = out.get(), calls = calls.get()](sycl::sub_group g) {
    tile<T, Use, Rows, Cols, Layout> m;
    tile<Sum, use::accumulator, Rows, Cols> result;
    joint_matrix_load(g, m, in.global(), in.stride);
    int mine = 0;
    joint_matrix_apply(g, m, [&](Element &x) { x *= 2, ++mine; });
    *calls = sycl::reduce_over_group(g, mine, sycl::plus<>());
    joint_matrix_copy(g, m, result);
    joint_matrix_store(g, result, out.global(), out.stride, out.order);
  });
  out.expect([](std::size_t r, std::size_t c) { return 2 * distinct<Element>(r, c); },
             __PRETTY_FUNCTION__);
  CHECK(calls.read()[0] == Rows * Cols);
}

/// A product becomes both factors of the next, as in attention. Its operands are tiles of one matrix.
template <class T, int Lanes = 0> void check_chain(sycl::queue &q, std::size_t items = 64) {
  const auto at = [](std::size_t r, std::size_t c) { return number<T>(r, c, 1) % 2; };
  const matrix_in_memory<T> in(q, 32, 32, by_cols, 16, at);
  const matrix_in_memory<float> out(q, 16, 32, by_rows, 8, at);
  launch<Lanes>(q, items, [in = in.get(), out = out.get()](sycl::sub_group g) {
    tile<T, use::a, 16, 16, by_cols> a, ones;
    tile<T, use::a, 16, 16, by_rows> left;
    tile<T, use::b, 16, 16, by_cols> b;
    tile<float, use::accumulator, 16, 16> sum, old;
    mx::joint_matrix_prefetch<32, 32>(g, in.data, in.stride, in.order);
    mx::joint_matrix_prefetch<16, 32>(g, out.data, out.stride, out.order,
                                      syclexp::properties{syclexp::prefetch_hint_L2_nt});
    joint_matrix_load(g, a, sycl::raw_global_ptr<const T>(in.data), 16, 0, in.stride);
    joint_matrix_load(g, b, in.global(), 0, 16, in.stride);
    joint_matrix_fill(g, ones, 1);
    joint_matrix_apply(g, ones, a, [](const T &one, T &x) { x += one; });
    joint_matrix_fill(g, sum, -2);
    joint_matrix_mad(g, sum, a, b, sum);
    joint_matrix_copy(g, sum, left);
    joint_matrix_copy(g, sum, b);
    joint_matrix_load(g, old, out.global(), 0, 16, out.stride, out.order);
    joint_matrix_mad(g, sum, left, b, old);
    joint_matrix_store(g, sum, out.global(), 0, 16, out.stride, out.order);
  });
  const auto first = [at](std::size_t r, std::size_t c) {
    int sum = -2;
    for (std::size_t k = 0; k < 16; ++k) sum += (at(16 + r, k) + 1) * at(k, 16 + c);
    return sum;
  };
  out.expect(
      [=](std::size_t r, std::size_t c) {
        int sum = at(r, c);
        for (std::size_t k = 0; k < 16 && c >= 16; ++k) sum += first(r, k) * first(k, c - 16);
        return sum;
      },
      __PRETTY_FUNCTION__);
}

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
  const sycl::device device = q.get_device();
  if (device.get_info<sycl::info::device::max_num_sub_groups>() == 0)
    skip("the device has no sub-groups");
  if (device.has(sycl::aspect::fp16)) {
    check_apply_and_copy<half, use::a, 16, 16, by_rows, float>(q);
    check_apply_and_copy<half, use::a, 8, 16, by_cols, float>(q);
    check_apply_and_copy<half, use::b, 16, 32, by_rows, half>(q);
    check_chain<half>(q);
    check_pairs(q);
  }
  check_apply_and_copy<std::int8_t, use::a, 32, 16, by_cols, int>(q);
  check_apply_and_copy<tf32, use::b, 8, 16, by_rows, float>(q);
  if (device.has(sycl::aspect::fp64)) check_apply_and_copy<double, use::a, 8, 4, by_rows, double>(q);
  check_rounding(q);
  // Only CUDA needs full sub-groups.
  check_chain<bfloat16>(q, q.get_backend() == sycl::backend::ext_oneapi_cuda ? 64 : 21);
#ifdef OXSYCL_COMPILER
  const auto sizes = device.get_info<sycl::info::device::sub_group_sizes>();
  if (std::count(sizes.begin(), sizes.end(), 8)) check_chain<bfloat16, 8>(q);
#endif
  std::puts("ok");
}
