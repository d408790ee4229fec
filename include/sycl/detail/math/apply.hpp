// How a scalar function becomes a built-in function of scalars, vec, swizzles and marray.
#pragma once

#include <sycl/detail/math/value_operators.hpp>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

/// The value type of `X`, if `Allowed` and if the other arguments have the same one.
template <bool Allowed, class X, class... Rest>
using same_t =
    std::enable_if_t<Allowed && (std::is_same_v<value_t<X>, value_t<Rest>> && ...), value_t<X>>;

template <class X> inline constexpr bool has_reals = is_real<element_t<X>>;
template <class X> inline constexpr bool has_integers = is_integer<element_t<X>>;
template <class X> inline constexpr bool has_numbers = has_reals<X> || has_integers<X>;

// The families of argument types. A family whose name starts with `gen` includes the scalars.
template <class X, class... Rest>
using reals_t = same_t<is_non_scalar<X> && has_reals<X>, X, Rest...>;
template <class X, class... Rest> using genreal_t = same_t<has_reals<X>, X, Rest...>;
template <class X, class... Rest> using geninteger_t = same_t<has_integers<X>, X, Rest...>;
template <class X, class... Rest> using gennumber_t = same_t<has_numbers<X>, X, Rest...>;
template <class X> using numbers_t = same_t<is_non_scalar<X> && has_numbers<X>, X>;

/// Returns element `i` of a container. For a scalar, it returns the scalar whatever `i` is.
template <class X> constexpr element_t<X> lane(const X &x, [[maybe_unused]] int i) {
  if constexpr (is_non_scalar<X>)
    return x[i];
  else
    return x;
}

/// Calls `f` for each element of the result. In a vec, true is -1.
template <class R, class F, class... Args> constexpr R apply(F f, const Args &...args) {
  if constexpr (!is_non_scalar<R>) {
    return f(args...);
  } else {
    R result{};
    OXSYCL_FOR_EACH(i, size_of<R>) {
      const auto value = f(detail::lane(args, i)...);
      if constexpr (std::is_same_v<decltype(value), const bool>)
        result[i] = truth<R>(value);
      else
        result[i] = value;
    }
    return result;
  }
}

} // namespace detail
} // namespace ox_v2
} // namespace sycl

/// The `Result` of calling the scalar `function`, which may be overloaded, element by element.
#define OXSYCL_APPLY(Result, function, ...)                                                        \
  detail::apply<Result>([](auto... lanes) { return function(lanes...); }, __VA_ARGS__)

// These define built-in functions of one to three arguments whose types are in `family`.
// `detail::math::name` computes each element.
#define OXSYCL_GENERIC_1(family, name)                                                             \
  template <class X> detail::family<X> name(const X &x) {                                          \
    return OXSYCL_APPLY(detail::value_t<X>, detail::math::name, x);                                \
  }
#define OXSYCL_GENERIC_2(family, name)                                                             \
  template <class X, class Y> detail::family<X, Y> name(const X &x, const Y &y) {                  \
    return OXSYCL_APPLY(detail::value_t<X>, detail::math::name, x, y);                             \
  }
#define OXSYCL_GENERIC_3(family, name)                                                             \
  template <class X, class Y, class Z>                                                             \
  detail::family<X, Y, Z> name(const X &x, const Y &y, const Z &z) {                               \
    return OXSYCL_APPLY(detail::value_t<X>, detail::math::name, x, y, z);                          \
  }

// Scalar overloads take implicit conversions, like plain functions. They are templates so that,
// after `using namespace sycl`, a call to sqrt(2.0) picks the C library's and is not ambiguous.
#define OXSYCL_FOR_REALS(OVERLOAD, name)                                                           \
  OVERLOAD(name, float) OVERLOAD(name, double) OVERLOAD(name, half)
