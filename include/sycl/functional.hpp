// SYCL 2020: "Function objects", and the identities that "Reduction variables" gives them.
#pragma once

#include <sycl/half.hpp>

#include <cstddef>
#include <functional>
#include <limits>
#include <type_traits>
#include <utility>

namespace sycl {
inline namespace ox_v2 {

// NOLINTBEGIN(bugprone-macro-parentheses): the parameters are names and operators
#define OXSYCL_FUNCTION_OBJECT(name, op)                                                           \
  template <typename T = void> struct name {                                                       \
    constexpr T operator()(const T &x, const T &y) const { return static_cast<T>(x op y); }        \
  };                                                                                               \
  template <> struct name<void> {                                                                  \
    using is_transparent = void;                                                                   \
    template <typename T, typename U>                                                              \
    constexpr auto operator()(T &&x, U &&y) const                                                  \
        -> decltype(std::forward<T>(x) op std::forward<U>(y)) {                                    \
      return std::forward<T>(x) op std::forward<U>(y);                                             \
    }                                                                                              \
  };
// NOLINTEND(bugprone-macro-parentheses)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wint-in-bool-context" // multiplies<bool>
OXSYCL_FUNCTION_OBJECT(plus, +)
OXSYCL_FUNCTION_OBJECT(multiplies, *)
OXSYCL_FUNCTION_OBJECT(bit_and, &)
OXSYCL_FUNCTION_OBJECT(bit_or, |)
OXSYCL_FUNCTION_OBJECT(bit_xor, ^)
OXSYCL_FUNCTION_OBJECT(logical_and, &&)
OXSYCL_FUNCTION_OBJECT(logical_or, ||)
#pragma GCC diagnostic pop
#undef OXSYCL_FUNCTION_OBJECT

namespace detail {

/// `a < b ? y : x`, element by element for a vec or an marray.
template <class T> constexpr T pick_if_less(const T &a, const T &b, const T &y, const T &x) {
  if constexpr (std::is_constructible_v<bool, decltype(a < b)>) {
    return a < b ? y : x;
  } else {
    T result = x;
    for (int i = 0; i < static_cast<int>(x.size()); ++i)
      if (a[i] < b[i]) result[i] = y[i];
    return result;
  }
}

} // namespace detail

template <typename T = void> struct minimum {
  constexpr T operator()(const T &x, const T &y) const { return detail::pick_if_less(y, x, y, x); }
};
template <typename T = void> struct maximum {
  constexpr T operator()(const T &x, const T &y) const { return detail::pick_if_less(x, y, y, x); }
};
template <> struct minimum<void> {
  using is_transparent = void;
  template <typename T, typename U>
  constexpr std::common_type_t<T, U> operator()(const T &x, const U &y) const {
    return minimum<std::common_type_t<T, U>>()(x, y);
  }
};
template <> struct maximum<void> {
  using is_transparent = void;
  template <typename T, typename U>
  constexpr std::common_type_t<T, U> operator()(const T &x, const U &y) const {
    return maximum<std::common_type_t<T, U>>()(x, y);
  }
};

namespace detail {

enum class op_kind {
  other,
  plus,
  multiplies,
  bit_and,
  bit_or,
  bit_xor,
  logical_and,
  logical_or,
  minimum,
  maximum
};

// The standard library's function objects count too, as much code passes those.
template <class Op> inline constexpr op_kind kind_of = op_kind::other;
#define OXSYCL_KIND(space, name)                                                                   \
  template <class T> inline constexpr op_kind kind_of<space::name<T>> = op_kind::name;
#define OXSYCL_KINDS(name) OXSYCL_KIND(sycl, name) OXSYCL_KIND(std, name)
OXSYCL_KINDS(plus)
OXSYCL_KINDS(multiplies)
OXSYCL_KINDS(bit_and)
OXSYCL_KINDS(bit_or)
OXSYCL_KINDS(bit_xor)
OXSYCL_KINDS(logical_and)
OXSYCL_KINDS(logical_or)
OXSYCL_KIND(sycl, minimum)
OXSYCL_KIND(sycl, maximum)
#undef OXSYCL_KINDS
#undef OXSYCL_KIND

template <class T>
inline constexpr bool is_plain_number = std::is_arithmetic_v<T> || std::is_same_v<T, half>;

template <op_kind Kind, class T> constexpr bool identity_is_specified() {
  if (Kind == op_kind::bit_and || Kind == op_kind::bit_or || Kind == op_kind::bit_xor)
    return std::is_integral_v<T>;
  if (Kind == op_kind::logical_and || Kind == op_kind::logical_or) return std::is_same_v<T, bool>;
  return Kind != op_kind::other && (std::is_arithmetic_v<T> || is_narrow_float<T>);
}

template <op_kind Kind, class T> constexpr T identity_of_kind() {
  using limits = std::numeric_limits<T>;
  // Under -ffast-math no value may be infinite, and Clang turns an infinity into a poison value.
  constexpr bool infinite = limits::has_infinity && !__FINITE_MATH_ONLY__;
  if constexpr (Kind == op_kind::multiplies || Kind == op_kind::logical_and)
    return static_cast<T>(1);
  else if constexpr (Kind == op_kind::bit_and)
    return static_cast<T>(-1);
  else if constexpr (Kind == op_kind::minimum && infinite)
    return limits::infinity();
  else if constexpr (Kind == op_kind::minimum)
    return limits::max();
  else if constexpr (Kind == op_kind::maximum && infinite)
    return -limits::infinity();
  else if constexpr (Kind == op_kind::maximum)
    return limits::lowest();
  else
    return static_cast<T>(0);
}

template <op_kind Kind, class T, bool = identity_is_specified<Kind, T>()> struct identity_member {};
template <op_kind Kind, class T> struct identity_member<Kind, T, true> {
  static constexpr T value = identity_of_kind<Kind, T>();
};

} // namespace detail

template <typename BinaryOperation, typename AccumulatorT>
struct has_known_identity
    : std::bool_constant<detail::identity_is_specified<
          detail::kind_of<std::decay_t<BinaryOperation>>, std::remove_cv_t<AccumulatorT>>()> {};
template <typename BinaryOperation, typename AccumulatorT>
inline constexpr bool has_known_identity_v =
    has_known_identity<BinaryOperation, AccumulatorT>::value;

template <typename BinaryOperation, typename AccumulatorT>
struct known_identity : detail::identity_member<detail::kind_of<std::decay_t<BinaryOperation>>,
                                                std::remove_cv_t<AccumulatorT>> {};
template <typename BinaryOperation, typename AccumulatorT>
inline constexpr AccumulatorT known_identity_v =
    known_identity<BinaryOperation, AccumulatorT>::value;

} // namespace ox_v2
} // namespace sycl
