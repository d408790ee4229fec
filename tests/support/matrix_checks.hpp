// Kernels that check joint matrices, for any types and sizes.
#pragma once

#include "device_array.hpp"
#include "matrices.hpp"

namespace test {

constexpr auto global = sycl::addrspace_global, local = sycl::addrspace_local,
               generic = sycl::addrspace_generic;

/// Multiplies once with gaps that tensor cores take. Unless the extension forbids it for the type,
/// it multiplies again with gaps that they do not take.
template <class T, class Tc, class Td, std::size_t M, std::size_t N, std::size_t K, layout La,
          layout Lb, sycl::addrspace Space>
void check_product(sycl::queue &q) {
  using Factor = stored<T>;
  const auto a_at = [](std::size_t r, std::size_t c) { return number<T>(r, c, 1); };
  const auto b_at = [](std::size_t r, std::size_t c) { return number<T>(r, c, 2); };
  const auto c_at = [](std::size_t r, std::size_t c) { return number<Tc>(r, c, 3); };
  const auto d_at = [&](std::size_t r, std::size_t c) {
    int sum = c_at(r, c);
    for (std::size_t k = 0; k < K; ++k) sum += a_at(r, k) * b_at(k, c);
    return sum;
  };
  for (int round = 0; round < 4; ++round) {
    const bool odd = round >= 2;
    const auto gap = [odd](auto zero, std::size_t length, bool free) {
      return odd && free ? 3 : 32 / sizeof zero - length % (16 / sizeof zero);
    };
    constexpr bool free_sums = std::is_integral_v<Tc> || std::is_same_v<Tc, double>;
    constexpr bool free_factors = !std::is_same_v<T, half>;
    const layout lc = round % 2 ? by_rows : by_cols, ld = round % 2 ? by_cols : by_rows;
    const matrix_in_memory<Factor> a(q, M, K, La,
                                     gap(Factor(), La == by_rows ? K : M, free_factors), a_at);
    const matrix_in_memory<Factor> b(q, K, N, Lb,
                                     gap(Factor(), Lb == by_rows ? N : K, free_factors), b_at);
    const matrix_in_memory<Tc> c(q, M, N, lc, gap(Tc(), lc == by_rows ? N : M, free_sums), c_at);
    const matrix_in_memory<Td> d(q, M, N, ld, gap(Td(), ld == by_rows ? N : M, free_sums), c_at);

    q.submit([&](sycl::handler &h) {
      struct alignas(32) room {
        Factor a[1536], b[1536];
        Tc c[1024];
        Td d[1024];
      };
      CHECK(std::max(a.get().size, b.get().size) <= 1536);
      CHECK(std::max(c.get().size, d.get().size) <= 1024);
      const sycl::local_accessor<room> copies(1, h);
      h.parallel_for(sycl::nd_range<1>(64, 64), [copies, a = a.get(), b = b.get(), c = c.get(),
                                                 d = d.get()](sycl::nd_item<1> it) {
        const auto move = [it](const auto *from, auto *to, std::size_t size) {
          sycl::group_barrier(it.get_group());
          for (std::size_t i = it.get_local_id(0); i < size; i += 64) to[i] = from[i];
          sycl::group_barrier(it.get_group());
        };
        // Generic pointers lead to both spaces.
        const auto place = [move](auto matrix, auto *copy, bool even_if_generic) {
          auto *at = matrix.data;
          if (Space == local || (Space == generic && even_if_generic))
            move(at, copy, matrix.size), at = copy;
          return sycl::multi_ptr<std::decay_t<decltype(*at)>, Space, sycl::access::decorated::no>(
              at);
        };
        const auto pa = place(a, copies[0].a, true), pb = place(b, copies[0].b, false);
        const auto pc = place(c, copies[0].c, false);
        const auto pd = place(d, copies[0].d, true);

        const sycl::sub_group g = it.get_sub_group();
        if (g.get_group_linear_id() + 1 == g.get_group_linear_range()) {
          tile<T, use::a, M, K, La> ta;
          tile<T, use::b, K, N, Lb> tb;
          tile<Tc, use::accumulator, M, N> tc;
          tile<Td, use::accumulator, M, N> td;
          joint_matrix_load(g, ta, pa, a.stride);
          joint_matrix_load(g, tb, pb, b.stride);
          joint_matrix_load(g, tc, pc, c.stride, c.order);
          joint_matrix_mad(g, td, ta, tb, tc);
          joint_matrix_store(g, td, pd, d.stride, d.order);
        }
        if (Space != global) move(pd.get(), d.data, d.size);
      });
    });
    d.expect(d_at, __PRETTY_FUNCTION__ + (" in round " + std::to_string(round)));
  }
}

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

/// A product becomes both factors of the next, as in attention. Its operands are tiles of one
/// matrix.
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

} // namespace test
