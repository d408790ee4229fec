// sycl_ext_oneapi_matrix: every product that tensor cores have, and the forms that they give to
// matrices. On other devices all of these would run the same loops.
// compilers: oxsycl-c++
// backends: cuda
#include "../../support/matrix_checks.hpp"

using namespace test;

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
  check_three_shapes<half, float, float, 0>(q);
  check_three_shapes<half, half, half, 1>(q);
  check_three_shapes<half, float, half, 2>(q);
  check_three_shapes<half, half, float, 3>(q);
  check_three_shapes<std::int8_t, int, int, 0>(q);
  check_three_shapes<std::uint8_t, int, int, 1>(q);
  check_three_shapes<bfloat16, float, float, 2>(q);
  check_product<tf32, float, float, 16, 16, 8, by_cols, by_rows, local>(q);
  check_product<double, double, double, 8, 8, 4, by_rows, by_cols, local>(q);
  // No tensor core has this shape, though its factors are theirs.
  check_product<half, float, float, 8, 16, 16, by_rows, by_rows, global>(q);

  check_apply_and_copy<half, use::a, 16, 16, by_rows, float>(q);
  check_apply_and_copy<half, use::a, 8, 16, by_cols, float>(q);
  check_apply_and_copy<half, use::b, 16, 32, by_rows, half>(q);
  check_apply_and_copy<tf32, use::b, 8, 16, by_rows, float>(q);
  check_apply_and_copy<double, use::a, 8, 4, by_rows, double>(q);
  check_chain<half>(q);
  check_chain<half, 8>(q);
  check_chain<bfloat16, 16>(q);
  std::puts("ok");
}
