// sycl_ext_oneapi_matrix: a small matrix that a sub-group holds, and the operations on it.
#pragma once

#include <sycl/detail/matrix/operations.hpp>
#include <sycl/ext/oneapi/matrix/prefetch_hints.hpp>
#include <sycl/multi_ptr.hpp>
#include <sycl/sub_group.hpp>

namespace sycl {
inline namespace ox_v2 {
namespace detail::matrix {

/// Whether a matrix of `T` is kept in memory as `Stored`.
template <class T, class Stored>
using if_stored_as = std::enable_if_t<std::is_same_v<storage_t<T>, Stored>>;

template <class T, addrspace Space, sycl::access::decorated IsDecorated>
OXSYCL_INLINE T *shared_address(multi_ptr<T, Space, IsDecorated> pointer) {
  static_assert(Space != addrspace_private,
                "a sub-group cannot load or store a joint_matrix in private memory");
  return pointer.get_raw();
}

} // namespace detail::matrix

namespace ext::oneapi::experimental::matrix {

template <typename Group, typename T, use Use, std::size_t Rows, std::size_t Cols,
          layout Layout = layout::dynamic>
struct joint_matrix {
  static_assert(std::is_same_v<Group, sub_group>, "only a sub_group can hold a joint_matrix");
  static_assert(sycl::detail::matrix::is_element<T>,
                "a joint_matrix holds integers, half, bfloat16, tf32, float or double");
  static_assert(Rows > 0 && Cols > 0, "a joint_matrix needs at least one row and one column");
  static_assert((Use == use::accumulator) == (Layout == layout::dynamic),
                "use::a and use::b need row_major or col_major, and an accumulator takes neither");

  OXSYCL_INLINE joint_matrix() {
#ifdef OXSYCL_TARGET_PTX
    // A sub-group that lacks lanes would give wrong results silently. This catches the usual cause.
    // A test that differs between warps would make ptxas synchronise before every product.
    if (sycl::detail::hw::threads({}) < sycl::detail::hw::sub_group_max_size({})) __builtin_trap();
#endif
  }
  joint_matrix(const joint_matrix &) = delete;
  joint_matrix &operator=(const joint_matrix &) = delete;

private:
  friend struct sycl::detail::access;
  sycl::detail::matrix::fragment<sycl::detail::matrix::storage_t<T>, Rows, Cols,
                                 sycl::detail::matrix::form_for<T, Use, Rows, Cols, Layout>>
      state_;
};

template <typename Group, typename T1, typename T2, std::size_t Rows, std::size_t Cols,
          access::address_space Space, access::decorated IsDecorated>
OXSYCL_INLINE sycl::detail::matrix::if_stored_as<T1, std::remove_const_t<T2>>
joint_matrix_load(Group g, joint_matrix<Group, T1, use::accumulator, Rows, Cols> &res,
                  multi_ptr<T2, Space, IsDecorated> src, std::size_t stride, layout Layout) {
  sycl::detail::matrix::load<Space>(sycl::detail::traits_of(g), sycl::detail::access::state(res),
                                    sycl::detail::matrix::shared_address(src), stride, Layout);
}

template <typename Group, typename T1, typename T2, std::size_t Rows, std::size_t Cols, use Use,
          layout Layout, access::address_space Space, access::decorated IsDecorated,
          std::enable_if_t<Layout != layout::dynamic, int> = 0>
OXSYCL_INLINE sycl::detail::matrix::if_stored_as<T1, std::remove_const_t<T2>>
joint_matrix_load(Group g, joint_matrix<Group, T1, Use, Rows, Cols, Layout> &res,
                  multi_ptr<T2, Space, IsDecorated> src, std::size_t stride) {
  sycl::detail::matrix::load<Space>(sycl::detail::traits_of(g), sycl::detail::access::state(res),
                                    sycl::detail::matrix::shared_address(src), stride, Layout);
}

template <typename Group, typename T1, typename T2, std::size_t Rows, std::size_t Cols,
          access::address_space Space, access::decorated IsDecorated>
OXSYCL_INLINE sycl::detail::matrix::if_stored_as<T1, T2>
joint_matrix_store(Group g, const joint_matrix<Group, T1, use::accumulator, Rows, Cols> &res,
                   multi_ptr<T2, Space, IsDecorated> dest, std::size_t stride, layout Layout) {
  sycl::detail::matrix::store<Space>(sycl::detail::traits_of(g), sycl::detail::access::state(res),
                                     sycl::detail::matrix::shared_address(dest), stride, Layout);
}

// These take the place of the matrix within a larger one.

template <typename Group, typename T1, typename T2, std::size_t Rows, std::size_t Cols,
          access::address_space Space, access::decorated IsDecorated>
OXSYCL_INLINE sycl::detail::matrix::if_stored_as<T1, std::remove_const_t<T2>>
joint_matrix_load(Group g, joint_matrix<Group, T1, use::accumulator, Rows, Cols> &res,
                  multi_ptr<T2, Space, IsDecorated> base_src, std::size_t row_index,
                  std::size_t col_index, std::size_t stride, layout Layout) {
  base_src += sycl::detail::matrix::offset(row_index, col_index, stride, Layout);
  matrix::joint_matrix_load(g, res, base_src, stride, Layout);
}

template <typename Group, typename T1, typename T2, std::size_t Rows, std::size_t Cols, use Use,
          layout Layout, access::address_space Space, access::decorated IsDecorated,
          std::enable_if_t<Layout != layout::dynamic, int> = 0>
OXSYCL_INLINE sycl::detail::matrix::if_stored_as<T1, std::remove_const_t<T2>>
joint_matrix_load(Group g, joint_matrix<Group, T1, Use, Rows, Cols, Layout> &res,
                  multi_ptr<T2, Space, IsDecorated> base_src, std::size_t row_index,
                  std::size_t col_index, std::size_t stride) {
  base_src += sycl::detail::matrix::offset(row_index, col_index, stride, Layout);
  matrix::joint_matrix_load(g, res, base_src, stride);
}

template <typename Group, typename T1, typename T2, std::size_t Rows, std::size_t Cols,
          access::address_space Space, access::decorated IsDecorated>
OXSYCL_INLINE sycl::detail::matrix::if_stored_as<T1, T2>
joint_matrix_store(Group g, const joint_matrix<Group, T1, use::accumulator, Rows, Cols> &res,
                   multi_ptr<T2, Space, IsDecorated> base_dest, std::size_t row_index,
                   std::size_t col_index, std::size_t stride, layout Layout) {
  base_dest += sycl::detail::matrix::offset(row_index, col_index, stride, Layout);
  matrix::joint_matrix_store(g, res, base_dest, stride, Layout);
}

template <typename Group, typename Ta, typename Tb, typename Tc, typename Td, std::size_t M,
          std::size_t K, std::size_t N, layout LayoutA, layout LayoutB>
OXSYCL_INLINE void joint_matrix_mad(Group g, joint_matrix<Group, Td, use::accumulator, M, N> &d,
                                    const joint_matrix<Group, Ta, use::a, M, K, LayoutA> &a,
                                    const joint_matrix<Group, Tb, use::b, K, N, LayoutB> &b,
                                    const joint_matrix<Group, Tc, use::accumulator, M, N> &c) {
  static_assert(sycl::detail::matrix::can_multiply<Ta, Tb, Tc, Td>,
                "joint_matrix_mad takes four matrices of integers, or four of floating-point "
                "numbers whose two factors have one type");
  using sycl::detail::access;
  sycl::detail::matrix::mad<Ta, Tb, Tc, Td>(sycl::detail::traits_of(g), access::state(d),
                                            access::state(a), access::state(b), access::state(c));
}

template <typename Group, typename T, std::size_t Rows, std::size_t Cols, use Use, layout Layout,
          typename Tv>
OXSYCL_INLINE void joint_matrix_fill(Group g, joint_matrix<Group, T, Use, Rows, Cols, Layout> &m,
                                     Tv v) {
  sycl::detail::matrix::fill(sycl::detail::traits_of(g), sycl::detail::access::state(m),
                             sycl::detail::matrix::convert<sycl::detail::matrix::storage_t<T>>(v));
}

template <typename Group, typename T1, typename T2, std::size_t Rows, std::size_t Cols, use Use1,
          use Use2, layout Layout1, layout Layout2>
OXSYCL_INLINE void joint_matrix_copy(Group g,
                                     const joint_matrix<Group, T1, Use1, Rows, Cols, Layout1> &src,
                                     joint_matrix<Group, T2, Use2, Rows, Cols, Layout2> &dest) {
  sycl::detail::matrix::copy(sycl::detail::traits_of(g), sycl::detail::access::state(src),
                             sycl::detail::access::state(dest));
}

template <typename Group, typename T, use Use, std::size_t Rows, std::size_t Cols, layout Layout,
          typename F>
OXSYCL_INLINE void joint_matrix_apply(Group g, joint_matrix<Group, T, Use, Rows, Cols, Layout> &m,
                                      F &&func) {
  sycl::detail::matrix::apply(sycl::detail::traits_of(g), sycl::detail::access::state(m), func);
}

template <typename Group, typename T0, typename T1, use Use, std::size_t Rows, std::size_t Cols,
          layout Layout, typename F>
OXSYCL_INLINE void
joint_matrix_apply(Group g, joint_matrix<Group, T0, Use, Rows, Cols, Layout> &jm0,
                   joint_matrix<Group, T1, Use, Rows, Cols, Layout> &jm1, F &&func) {
  // The function works on copies of the elements, and two copies of one would lose a write.
  if constexpr (std::is_same_v<T0, T1>)
    if (&jm0 == &jm1) return matrix::joint_matrix_apply(g, jm0, [&](auto &x) { func(x, x); });
  sycl::detail::matrix::apply(sycl::detail::traits_of(g), sycl::detail::access::state(jm0),
                              sycl::detail::access::state(jm1), func);
}

template <std::size_t Rows, std::size_t Cols, typename Group, typename T,
          typename Properties = empty_properties_t>
OXSYCL_INLINE void joint_matrix_prefetch(Group g, T *ptr, std::size_t stride, layout Layout,
                                         Properties = {}) {
  static_assert(std::is_same_v<Group, sub_group>, "only a sub_group can prefetch a matrix");
  constexpr bool nearest = [] {
    if constexpr (Properties::template has_property<prefetch_hint_key>())
      return Properties::template get_property<prefetch_hint_key>().level == cache_level::L1;
    else
      return true;
  }();
  const bool by_columns = Layout == layout::col_major;
  sycl::detail::matrix::prefetch<nearest>(sycl::detail::traits_of(g), ptr, by_columns ? Cols : Rows,
                                          (by_columns ? Rows : Cols) * sizeof(T),
                                          stride * sizeof(T));
}

/// Rounds to nearest, ties to even.
OXSYCL_INLINE float round_to_tf32(float elem) {
  constexpr int spare = sycl::detail::matrix::tf32_spare_bits;
  constexpr std::uint32_t infinity = 0x7f80'0000, quiet = 0x0040'0000;
  const std::uint32_t bits = sycl::detail::math::to_bits(elem);
  const std::uint32_t nearest = bits + (1U << (spare - 1)) - 1 + (bits >> spare & 1);
  const bool is_nan = (bits & ~0U >> 1) > infinity;
  return sycl::detail::math::from_bits<float>((is_nan ? bits | quiet : nearest) >> spare << spare);
}

} // namespace ext::oneapi::experimental::matrix
} // namespace ox_v2
} // namespace sycl
