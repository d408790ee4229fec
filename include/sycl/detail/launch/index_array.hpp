// The base of id and range, with their values and their element-wise operators.
#pragma once

#include <sycl/detail/config.hpp>

#include <cstddef>
#include <type_traits>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

/// An integer, or an enumerator that converts to one.
template <class T>
using if_index = std::enable_if_t<
    std::is_integral_v<T> || (std::is_enum_v<T> && std::is_convertible_v<T, std::size_t>), int>;

struct not_an_index {};

/// Only one-dimensional ids and items convert to a number.
template <int Dimensions>
using index_conversion = std::conditional_t<Dimensions == 1, std::size_t, not_an_index>;

// NOLINTBEGIN(bugprone-macro-parentheses): the parameters are operators

// Written out for each dimension: GCC does not unroll even these loops at -O2 early enough to
// vectorise the kernel around them.
#define OXSYCL_EACH_DIMENSION(statement)                                                           \
  {                                                                                                \
    constexpr int d = 0;                                                                           \
    statement;                                                                                     \
  }                                                                                                \
  if constexpr (Dimensions > 1) {                                                                  \
    constexpr int d = 1;                                                                           \
    statement;                                                                                     \
  }                                                                                                \
  if constexpr (Dimensions > 2) {                                                                  \
    constexpr int d = 2;                                                                           \
    statement;                                                                                     \
  }

#define OXSYCL_INDEX_BINARY(op)                                                                    \
  friend constexpr Derived operator op(const Derived &lhs, const Derived &rhs) noexcept {          \
    Derived result;                                                                                \
    OXSYCL_EACH_DIMENSION(result[d] = lhs[d] op rhs[d])                                            \
    return result;                                                                                 \
  }                                                                                                \
  template <class T, if_index<T> = 0>                                                              \
  friend constexpr Derived operator op(const Derived &lhs, const T &rhs) noexcept {                \
    return lhs op filled(static_cast<std::size_t>(rhs));                                           \
  }                                                                                                \
  template <class T, if_index<T> = 0>                                                              \
  friend constexpr Derived operator op(const T &lhs, const Derived &rhs) noexcept {                \
    return filled(static_cast<std::size_t>(lhs)) op rhs;                                           \
  }

#define OXSYCL_INDEX_ASSIGNING(op)                                                                 \
  OXSYCL_INDEX_BINARY(op)                                                                          \
  friend constexpr Derived &operator op## = (Derived & lhs, const Derived &rhs) noexcept {         \
    return lhs = lhs op rhs;                                                                       \
  }                                                                                                \
  template <class T, if_index<T> = 0>                                                              \
  friend constexpr Derived &operator op## = (Derived & lhs, const T &rhs) noexcept {               \
    return lhs = lhs op rhs;                                                                       \
  }

template <class Derived, int Dimensions> class index_array {
  static_assert(Dimensions >= 1 && Dimensions <= 3, "SYCL has one, two or three dimensions");

public:
  static constexpr int dimensions = Dimensions;

  constexpr std::size_t get(int dimension) const noexcept { return values_[dimension]; }
  constexpr std::size_t &operator[](int dimension) noexcept { return values_[dimension]; }
  constexpr std::size_t operator[](int dimension) const noexcept { return values_[dimension]; }

  friend constexpr bool operator==(const Derived &lhs, const Derived &rhs) noexcept {
    bool equal = true;
    OXSYCL_EACH_DIMENSION(equal = equal && lhs[d] == rhs[d])
    return equal;
  }
  friend constexpr bool operator!=(const Derived &lhs, const Derived &rhs) noexcept {
    return !(lhs == rhs);
  }

  OXSYCL_INDEX_ASSIGNING(+)
  OXSYCL_INDEX_ASSIGNING(-)
  OXSYCL_INDEX_ASSIGNING(*)
  OXSYCL_INDEX_ASSIGNING(/)
  OXSYCL_INDEX_ASSIGNING(%)
  OXSYCL_INDEX_ASSIGNING(<<)
  OXSYCL_INDEX_ASSIGNING(>>)
  OXSYCL_INDEX_ASSIGNING(&)
  OXSYCL_INDEX_ASSIGNING(|)
  OXSYCL_INDEX_ASSIGNING(^)
  OXSYCL_INDEX_BINARY(&&)
  OXSYCL_INDEX_BINARY(||)
  OXSYCL_INDEX_BINARY(<)
  OXSYCL_INDEX_BINARY(>)
  OXSYCL_INDEX_BINARY(<=)
  OXSYCL_INDEX_BINARY(>=)

  friend constexpr Derived operator+(const Derived &rhs) noexcept { return rhs; }
  friend constexpr Derived operator-(const Derived &rhs) noexcept { return Derived() - rhs; }
  friend constexpr Derived &operator++(Derived &rhs) noexcept { return rhs += 1; }
  friend constexpr Derived &operator--(Derived &rhs) noexcept { return rhs -= 1; }
  friend constexpr Derived operator++(Derived &lhs, int) noexcept { return (lhs += 1) - 1; }
  friend constexpr Derived operator--(Derived &lhs, int) noexcept { return (lhs -= 1) + 1; }

protected:
  template <class... Values>
  constexpr explicit index_array(Values... values) noexcept : values_{values...} {}

private:
  static constexpr Derived filled(std::size_t value) noexcept {
    Derived result;
    OXSYCL_EACH_DIMENSION(result[d] = value)
    return result;
  }

  std::size_t values_[Dimensions];
};

#undef OXSYCL_INDEX_ASSIGNING
#undef OXSYCL_INDEX_BINARY
// NOLINTEND(bugprone-macro-parentheses)

/// An id or range whose value in dimension `d` is `value(d)`.
template <class Index, class F> constexpr Index make_index(F value) noexcept {
  constexpr int Dimensions = Index::dimensions;
  Index result;
  OXSYCL_EACH_DIMENSION(result[d] = value(d))
  return result;
}

/// Copies an id or range one value at a time. GCC cannot vectorise a loop that copies a whole one
/// out of the kernel object.
template <class Index> constexpr Index copy_index(const Index &index) noexcept {
  return make_index<Index>([&](int d) { return index[d]; });
}

#undef OXSYCL_EACH_DIMENSION

} // namespace detail
} // namespace ox_v2
} // namespace sycl
