// sycl_ext_oneapi_matrix: loads, products and stores, with each type, shape, layout and space.
// flags: -O1
#include "../../support/matrix_checks.hpp"

using namespace test;

int main() {
  sycl::queue q;
  if (q.get_device().get_info<sycl::info::device::max_num_sub_groups>() == 0)
    skip("the device has no sub-groups");
  if (q.get_device().has(sycl::aspect::fp16)) {
    check_product<half, half, float, 16, 16, 16, by_rows, by_cols, global>(q);
    check_product<half, float, half, 8, 32, 16, by_cols, by_rows, local>(q);
  }
  check_product<std::int8_t, int, int, 32, 8, 16, by_rows, by_rows, generic>(q);
  check_product<std::uint8_t, int, int, 16, 16, 16, by_cols, by_cols, global>(q);
  check_product<tf32, float, float, 16, 16, 8, by_rows, by_cols, global>(q);
  if (q.get_device().has(sycl::aspect::fp64))
    check_product<double, double, double, 8, 8, 4, by_cols, by_rows, global>(q);
  // No tensor core has this shape, and it divides among no sub-group evenly.
  check_product<bfloat16, float, float, 3, 7, 5, by_cols, by_rows, global>(q);
  std::puts("ok");
}
