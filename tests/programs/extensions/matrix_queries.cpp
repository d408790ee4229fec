// sycl_ext_oneapi_matrix: the products of an architecture and of a device.
#include "../../support/matrices.hpp"

using namespace test;
using syclexp::architecture;

static_assert(SYCL_EXT_ONEAPI_MATRIX == 1);
static_assert(!std::is_copy_constructible_v<tile<float, use::accumulator, 16, 16>>);

template <class Params> constexpr bool has_sizes(std::size_t m, std::size_t n, std::size_t k) {
  return Params::M == m && Params::N == n && Params::K == k;
}
constexpr auto volta = architecture::nvidia_gpu_sm_70, hopper = architecture::nvidia_gpu_sm_90;
static_assert(has_sizes<mx::matrix_params<volta, half, half, float>>(16, 16, 16));
static_assert(has_sizes<mx::matrix_params<hopper, tf32, tf32, float>>(16, 16, 8));
static_assert(has_sizes<mx::matrix_params<architecture::x86_64, double, double, double>>(8, 8, 4));
static_assert(has_sizes<mx::matrix_params<architecture::intel_gpu_pvc, std::int8_t, std::uint8_t,
                                          int, int, 8, 16, 32>>(8, 16, 32));

using Wide = mx::matrix_params<volta, half, half, half, float, 8, 32, 16>;
static_assert(std::is_same_v<Wide::joint_matrix_a<sycl::sub_group, layout::row_major>,
                             tile<half, use::a, 8, 16, layout::row_major>>);
static_assert(std::is_same_v<Wide::joint_matrix_b<sycl::sub_group, layout::col_major>,
                             tile<half, use::b, 16, 32, layout::col_major>>);
static_assert(
    std::is_same_v<Wide::joint_matrix_c<sycl::sub_group>, tile<half, use::accumulator, 8, 32>>);
static_assert(
    std::is_same_v<Wide::joint_matrix_d<sycl::sub_group>, tile<float, use::accumulator, 8, 32>>);

int main() {
  const sycl::queue q;
  const sycl::device device = q.get_device();
  const auto list = device.get_info<syclexp::info::device::matrix_combinations>();
  const auto count = [&](mx::matrix_type type) {
    return std::count_if(list.begin(), list.end(), [=](const auto &c) { return c.atype == type; });
  };
  // A GPU that is too new to have a name has them all.
  const architecture arch = device.get_info<syclexp::info::device::architecture>();
  const auto since = [&](architecture first) {
    return device.get_info<sycl::info::device::max_num_sub_groups>() != 0 &&
           !(arch >= architecture::nvidia_gpu_sm_50 && arch < first);
  };
  const bool has_bytes = since(architecture::nvidia_gpu_sm_72);
  const bool has_all = since(architecture::nvidia_gpu_sm_80);
  CHECK(count(mx::matrix_type::fp16) == (since(volta) && device.has(sycl::aspect::fp16) ? 12 : 0));
  CHECK(count(mx::matrix_type::sint8) == (has_bytes ? 3 : 0));
  CHECK(count(mx::matrix_type::uint8) == (has_bytes ? 3 : 0));
  CHECK(count(mx::matrix_type::bf16) == (has_all ? 3 : 0));
  CHECK(count(mx::matrix_type::tf32) == (has_all ? 1 : 0));
  CHECK(count(mx::matrix_type::fp64) == (has_all && device.has(sycl::aspect::fp64) ? 1 : 0));
  for (const mx::combination &c : list) {
    CHECK(c.max_msize == 0 && c.max_nsize == 0 && c.max_ksize == 0 && c.atype == c.btype);
    if (c.atype == mx::matrix_type::fp64)
      CHECK(c.msize == 8 && c.nsize == 8 && c.ksize == 4 && c.dtype == c.atype);
    else
      CHECK(c.msize * c.nsize == 256 && c.ksize == (c.atype == mx::matrix_type::tf32 ? 8 : 16));
  }
  // That aspect stands for Intel's matrix hardware, which is not used.
  CHECK(!device.has(sycl::aspect::ext_intel_matrix));
  std::puts("ok");
}
