// vec: a short vector with the layout of an OpenCL vector type, and its aliases.
#pragma once

#include <sycl/detail/math/vector_interface.hpp>
#include <sycl/scalars.hpp>

namespace sycl {
inline namespace ox_v2 {

struct elem {
  static constexpr int x = 0, y = 1, z = 2, w = 3;
  static constexpr int r = 0, g = 1, b = 2, a = 3;
  static constexpr int s0 = 0, s1 = 1, s2 = 2, s3 = 3, s4 = 4, s5 = 5, s6 = 6, s7 = 7;
  static constexpr int s8 = 8, s9 = 9, sA = 10, sB = 11, sC = 12, sD = 13, sE = 14, sF = 15;
};

template <typename DataT, int NumElements>
class vec : public detail::vector_interface<vec<DataT, NumElements>, DataT, NumElements> {
  static_assert(detail::is_vec_size(NumElements), "a vec has 1, 2, 3, 4, 8 or 16 elements");

  static constexpr int stored = detail::padded_size(NumElements);
  static constexpr std::size_t alignment =
      sizeof(DataT) * stored < 64 ? sizeof(DataT) * stored : 64;
  template <class Arg>
  static constexpr int count = detail::elements_from<detail::value_kind::vec, DataT, Arg>;

public:
  vec() = default;

  template <int N = NumElements, std::enable_if_t<(N > 1), int> = 0>
  constexpr explicit vec(const DataT &arg) : elements_{} {
    *this = arg;
  }

  template <int N = NumElements, std::enable_if_t<N == 1, long> = 0>
  constexpr vec(const DataT &arg) : elements_{arg} {}

  /// As in DPC++, a number of another type may stand in braces, where it would be a narrowing.
  template <class T, std::enable_if_t<NumElements == 1 && std::is_arithmetic_v<T> &&
                                          std::is_arithmetic_v<DataT>,
                                      int> = 0>
  constexpr vec(const T &arg) : elements_{static_cast<DataT>(arg)} {}

  // `First` keeps Clang from taking this for a default constructor, which would not be trivial.
  template <
      typename First, typename... Rest,
      std::enable_if_t<(sizeof...(Rest) > 0) && (count<First> + ... + count<Rest>) == NumElements,
                       int> = 0>
  constexpr vec(const First &first, const Rest &...rest) : elements_{} {
    DataT *out = detail::append_elements(elements_, first);
    ((out = detail::append_elements(out, rest)), ...);
  }

  template <class T, int... I,
            std::enable_if_t<std::is_same_v<const T, const DataT> && sizeof...(I) == NumElements,
                             int> = 0>
  constexpr vec(const detail::swizzle_view<T, I...> &view) : elements_{view.elements_[I]...} {}

  template <typename T,
            std::enable_if_t<std::is_convertible_v<const T &, DataT> && !std::is_base_of_v<vec, T>,
                             int> = 0>
  constexpr vec &operator=(const T &rhs) {
    const auto value = static_cast<DataT>(rhs);
    OXSYCL_FOR_EACH(i, NumElements) elements_[i] = value;
    return *this;
  }

  constexpr DataT &operator[](int index) { return elements_[index]; }
  constexpr const DataT &operator[](int index) const { return elements_[index]; }

private:
  friend class detail::vector_interface<vec, DataT, NumElements>;

  template <int... I> constexpr auto view() { return detail::swizzle_view<DataT, I...>(elements_); }
  template <int... I> constexpr auto view() const {
    return detail::swizzle_view<const DataT, I...>(elements_);
  }

  alignas(alignment) DataT elements_[stored];
};

template <class T, class... U, class = std::enable_if_t<(std::is_same_v<T, U> && ...)>>
vec(T, U...) -> vec<T, sizeof...(U) + 1>;

#define OXSYCL_VEC_ALIASES(name, type)                                                             \
  using name##2 = vec<type, 2>;                                                                    \
  using name##3 = vec<type, 3>;                                                                    \
  using name##4 = vec<type, 4>;                                                                    \
  using name##8 = vec<type, 8>;                                                                    \
  using name##16 = vec<type, 16>;
OXSYCL_ELEMENT_TYPES(OXSYCL_VEC_ALIASES)
// SYCL 1.2.1's names for the vectors that go to OpenCL kernels.
#define OXSYCL_OPENCL_VEC_ALIASES(name, type) OXSYCL_VEC_ALIASES(cl_##name, type)
OXSYCL_ELEMENT_TYPES(OXSYCL_OPENCL_VEC_ALIASES)
#undef OXSYCL_OPENCL_VEC_ALIASES
#undef OXSYCL_VEC_ALIASES

} // namespace ox_v2
} // namespace sycl
