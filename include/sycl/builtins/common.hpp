// The common functions, with min, max and clamp for integers too.
#pragma once

#include <sycl/detail/math/apply.hpp>
#include <sycl/detail/math/derived.hpp>
#include <sycl/marray.hpp>
#include <sycl/vec.hpp>

namespace sycl {
inline namespace ox_v2 {
namespace detail::math {

template <class T> T max(T x, T y) { return x < y ? y : x; }
template <class T> T min(T x, T y) { return y < x ? y : x; }

template <class T> T clamp(T x, T low, T high) {
  if constexpr (is_real<T>)
    return math::fmin(math::fmax(x, low), high);
  else
    return math::min(math::max(x, low), high);
}

template <class T> T degrees(T x) {
  constexpr auto factor = static_cast<wide_t<T>>(180 / pi<double>);
  return factor * x;
}
template <class T> T radians(T x) {
  constexpr auto factor = static_cast<wide_t<T>>(pi<double> / 180);
  return factor * x;
}

template <class T> T mix(T x, T y, T a) { return x + (wide_t<T>(y) - x) * a; }
template <class T> T step(T edge, T x) { return x < edge ? T(0) : T(1); }

// The specification defines it by these steps in T, each of which rounds.
template <class T> T smoothstep(T edge0, T edge1, T x) {
  const T t = math::clamp<T>((x - edge0) / (edge1 - edge0), 0, 1);
  return t * t * (3 - 2 * t);
}

template <class T> T sign(T x) {
  return math::isnan(x) ? T(0) : x == 0 ? x : math::copysign(T(1), x);
}

} // namespace detail::math

OXSYCL_GENERIC_1(genreal_t, degrees)
OXSYCL_GENERIC_1(genreal_t, radians)
OXSYCL_GENERIC_1(genreal_t, sign)
OXSYCL_GENERIC_2(genreal_t, step)
OXSYCL_GENERIC_2(gennumber_t, max)
OXSYCL_GENERIC_2(gennumber_t, min)
OXSYCL_GENERIC_3(genreal_t, mix)
OXSYCL_GENERIC_3(genreal_t, smoothstep)
OXSYCL_GENERIC_3(gennumber_t, clamp)

// In these overloads, one scalar argument applies to every element.

template <class X> detail::numbers_t<X> max(const X &x, detail::element_t<X> y) {
  return OXSYCL_APPLY(detail::value_t<X>, detail::math::max, x, y);
}

template <class X> detail::numbers_t<X> min(const X &x, detail::element_t<X> y) {
  return OXSYCL_APPLY(detail::value_t<X>, detail::math::min, x, y);
}

template <class X>
detail::numbers_t<X> clamp(const X &x, detail::element_t<X> minval, detail::element_t<X> maxval) {
  return OXSYCL_APPLY(detail::value_t<X>, detail::math::clamp, x, minval, maxval);
}

template <class X, class Y>
detail::reals_t<X, Y> mix(const X &x, const Y &y, detail::element_t<X> a) {
  return OXSYCL_APPLY(detail::value_t<X>, detail::math::mix, x, y, a);
}

template <class X> detail::reals_t<X> step(detail::element_t<X> edge, const X &x) {
  return OXSYCL_APPLY(detail::value_t<X>, detail::math::step, edge, x);
}

template <class X>
detail::reals_t<X> smoothstep(detail::element_t<X> edge0, detail::element_t<X> edge1, const X &x) {
  return OXSYCL_APPLY(detail::value_t<X>, detail::math::smoothstep, edge0, edge1, x);
}

} // namespace ox_v2
} // namespace sycl
