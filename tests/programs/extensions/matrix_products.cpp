// sycl_ext_oneapi_matrix: loads, products and stores, of each type, shape, layout and address space.
// flags: -O1
#include "../../support/matrices.hpp"

using namespace test;
using sycl::half;

constexpr layout by_rows = layout::row_major, by_cols = layout::col_major;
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
          return sycl::multi_ptr<std::decay_t<decltype(*at)>, Space, sycl::access::decorated::no>(at);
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

/// Each shape gets another pair of layouts and another space, and `Turn` shifts those.
template <class T, class Tc, class Td, int Turn> void check_three_shapes(sycl::queue &q) {
  constexpr layout firsts[] = {by_rows, by_cols, by_rows, by_cols};
  constexpr layout seconds[] = {by_cols, by_rows, by_rows, by_cols};
  constexpr sycl::addrspace spaces[] = {global, local, generic};
  constexpr int i = Turn, j = Turn + 1, k = Turn + 2;
  check_product<T, Tc, Td, 16, 16, 16, firsts[i % 4], seconds[i % 4], spaces[i % 3]>(q);
  check_product<T, Tc, Td, 8, 32, 16, firsts[j % 4], seconds[j % 4], spaces[j % 3]>(q);
  check_product<T, Tc, Td, 32, 8, 16, firsts[k % 4], seconds[k % 4], spaces[k % 3]>(q);
}

int main() {
  sycl::queue q;
  if (q.get_device().get_info<sycl::info::device::max_num_sub_groups>() == 0)
    skip("the device has no sub-groups");
  if (q.get_device().has(sycl::aspect::fp16)) {
    check_three_shapes<half, float, float, 0>(q);
    check_three_shapes<half, half, half, 1>(q);
    check_three_shapes<half, float, half, 2>(q);
    check_three_shapes<half, half, float, 3>(q);
    // No tensor core has this shape, though its first factor is one of theirs.
    check_product<half, float, float, 8, 16, 16, by_rows, by_rows, global>(q);
  }
  check_three_shapes<std::int8_t, int, int, 0>(q);
  check_three_shapes<std::uint8_t, int, int, 1>(q);
  check_three_shapes<bfloat16, float, float, 2>(q);
  check_product<tf32, float, float, 16, 16, 8, by_rows, by_cols, global>(q);
  check_product<tf32, float, float, 16, 16, 8, by_cols, by_rows, local>(q);
  if (q.get_device().has(sycl::aspect::fp64)) {
    check_product<double, double, double, 8, 8, 4, by_rows, by_cols, local>(q);
    check_product<double, double, double, 8, 8, 4, by_cols, by_rows, generic>(q);
  }
  check_product<float, float, float, 3, 7, 5, by_cols, by_rows, global>(q);
  std::puts("ok");
}
