// sycl_ext_oneapi_matrix: the types and sizes that an architecture or a device multiplies.
#pragma once

#include <sycl/ext/oneapi/experimental/device_architecture.hpp>
#include <sycl/ext/oneapi/matrix/joint_matrix.hpp>

#include <vector>

namespace sycl {
inline namespace ox_v2 {
namespace detail::matrix {

/// The product that `matrix_params` stands for. Its sizes are 0 if there is none.
template <class Ta, class Tb, class Tc, class Td>
constexpr product product_on(ext::oneapi::experimental::architecture arch, std::size_t m,
                             std::size_t n, std::size_t k) {
  const auto number = static_cast<std::uint64_t>(arch);
  if (number >> 32 == OXSYCL_ARCHITECTURE_FAMILY_NVIDIA_GPU)
    return find_product<Ta, Tb, Tc, Td>(number & UINT32_MAX, m, n, k);
  // Plain loops take any sizes. Their default is NVIDIA's, so that a kernel is the same on both.
  if (!can_multiply<Ta, Tb, Tc, Td>) return {};
  const product usual = find_product<Ta, Tb, Tc, Td>(UINT32_MAX, m, n, k);
  if (usual.m != 0) return usual;
  return m == 0 ? product{{}, {}, {}, 16, 16, 16, 0} : product{{}, {}, {}, m, n, k, 0};
}

} // namespace detail::matrix

namespace ext::oneapi::experimental {
namespace matrix {

template <architecture Arch, typename Ta, typename Tb, typename Tc, typename Td = Tc,
          std::size_t sM = 0, std::size_t sN = 0, std::size_t sK = 0>
struct matrix_params {
private:
  static_assert((sM == 0) == (sN == 0) && (sM == 0) == (sK == 0),
                "matrix_params takes all three sizes or none");
  static constexpr auto found = sycl::detail::matrix::product_on<Ta, Tb, Tc, Td>(Arch, sM, sN, sK);
  static_assert(found.m != 0, "the architecture has no matrix product of these types and sizes");

public:
  static constexpr std::size_t M = found.m, N = found.n, K = found.k;

  template <typename Group, layout Layout>
  using joint_matrix_a = joint_matrix<Group, Ta, use::a, M, K, Layout>;
  template <typename Group, layout Layout>
  using joint_matrix_b = joint_matrix<Group, Tb, use::b, K, N, Layout>;
  template <typename Group> using joint_matrix_c = joint_matrix<Group, Tc, use::accumulator, M, N>;
  template <typename Group> using joint_matrix_d = joint_matrix<Group, Td, use::accumulator, M, N>;
};

struct combination {
  std::size_t max_msize, max_nsize, max_ksize;
  std::size_t msize, nsize, ksize;
  matrix_type atype, btype, ctype, dtype;
};

} // namespace matrix

namespace info::device {

/// An NVIDIA GPU lists what its tensor cores do. Any other device lists the same products, which it
/// computes in plain loops, unless it lacks their types or sub-groups.
struct matrix_combinations {
  using return_type = std::vector<matrix::combination>;

  /// It is a template so that only programs that ask compile it.
  template <class List = return_type> static List get(const oxsycl_device *device) {
    const sycl::detail::hardware_answer arch(device, OXSYCL_HARDWARE_INFO_ARCHITECTURE);
    const bool is_nvidia = arch.items[0] == OXSYCL_ARCHITECTURE_FAMILY_NVIDIA_GPU;
    const auto aspects = sycl::info::device::aspects::get(device);
    List list;
    if (sycl::info::device::max_num_sub_groups::get(device) == 0) return list;
    for (const sycl::detail::matrix::product &p : sycl::detail::matrix::products) {
      if (is_nvidia && arch.items[1] < p.since) continue;
      if (p.ab == matrix::matrix_type::fp16 && !sycl::detail::contains(aspects, aspect::fp16))
        continue;
      if (p.ab == matrix::matrix_type::fp64 && !sycl::detail::contains(aspects, aspect::fp64))
        continue;
      list.push_back({0, 0, 0, p.m, p.n, p.k, p.ab, p.ab, p.c, p.d});
    }
    return list;
  }
};

} // namespace info::device
} // namespace ext::oneapi::experimental
} // namespace ox_v2
} // namespace sycl
