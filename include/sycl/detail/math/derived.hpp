// The scalar math functions that are written once, over the primitives, for every target.
#pragma once

#include <sycl/detail/math/primitives.hpp>

namespace sycl {
inline namespace ox_v2 {
namespace detail::math {

template <class T> inline constexpr wide_t<T> pi = static_cast<wide_t<T>>(3.14159265358979323846);

template <class T> T acospi(T x) { return math::acos(wide_t<T>(x)) / pi<T>; }
template <class T> T asinpi(T x) { return math::asin(wide_t<T>(x)) / pi<T>; }
template <class T> T atanpi(T x) { return math::atan(wide_t<T>(x)) / pi<T>; }
template <class T> T atan2pi(T y, T x) { return math::atan2(wide_t<T>(y), wide_t<T>(x)) / pi<T>; }
#ifdef OXSYCL_TARGET_SPIRV
// Adding zero turns -0 into +0, which PoCL's cospi fails to give at some of the poles.
template <class T> T tanpi(T x) {
  return math::sinpi(wide_t<T>(x)) / (math::cospi(wide_t<T>(x)) + 0);
}
#else
template <class T> T tanpi(T x) { return math::sinpi(wide_t<T>(x)) / math::cospi(wide_t<T>(x)); }
#endif

template <class T> T mad(T a, T b, T c) { return wide_t<T>(a) * wide_t<T>(b) + wide_t<T>(c); }

/// Computes fma for the 16-bit types, whose products are exact in float. The sum is rounded to odd,
/// so that rounding it again to 16 bits gives the same result as a single rounding would.
template <class T> T fma_rounded_to_odd(T a, T b, T c) {
  const T product = a * b, sum = product + c;
  const T part = sum - product, error = (product - (sum - part)) + (c - part);
  const bool adjust = math::isfinite(sum) && error != 0 && to_bits(sum) % 2 == 0;
  return adjust ? math::neighbour(sum, error > 0) : sum;
}

template <class T> T fma(T a, T b, T c) {
  if constexpr (std::is_same_v<T, half>)
    return math::fma_rounded_to_odd<float>(a, b, c);
  else
    return math::fused(a, b, c);
}

template <class T> T maxmag(T x, T y) {
  const T a = math::fabs(x), b = math::fabs(y);
  return a > b ? x : b > a ? y : math::fmax(x, y);
}

template <class T> T minmag(T x, T y) {
  const T a = math::fabs(x), b = math::fabs(y);
  return a < b ? x : b < a ? y : math::fmin(x, y);
}

template <class T> T nextafter(T x, T y) {
  if (math::isnan(x) || math::isnan(y)) return math::nan<T>();
  return x == y ? y : math::neighbour(x, y > x);
}

template <class T> T powr(T x, T y) {
  const bool undefined = x < 0 || math::isnan(x) || math::isnan(y) ||
                         (y == 0 && (x == 0 || math::isinf(x))) || (x == 1 && math::isinf(y));
  return undefined ? math::nan<T>() : math::pow(math::fabs(x), y);
}

template <class T> T fract(T x, T &whole) {
  whole = math::floor(x);
  if (math::isnan(x)) return x;
  if (x == 0 || math::isinf(x)) return math::copysign(T(0), x);
  return math::fmin(T(x - whole), math::neighbour(T(1), false));
}

template <class T> T modf(T x, T &whole) {
  whole = math::trunc(x);
  return math::copysign(math::isinf(x) ? T(0) : T(x - whole), x);
}

template <class T> T frexp(T x, int &exponent) {
  exponent = x == 0 || !math::isfinite(x) ? 0 : math::ilogb(x) + 1;
  return math::ldexp(x, -exponent);
}

template <class T> T sincos(T x, T &cosine) {
  cosine = math::cos(x);
  return math::sin(x);
}

template <class T> T lgamma_r(T x, int &sign) {
  const wide_t<T> below = math::floor(x);
  const bool is_pole = x <= 0 && below == x;
  sign = is_pole ? 0 : x < 0 && math::floor(below / 2) * 2 != below ? -1 : 1;
  return math::lgamma(x);
}

/// Gives seven bits of the quotient, as SYCL requires. The C library need give only three.
template <class T> T remquo(T x, T y, int &quotient) {
  const T rest = math::remainder(x, y);
  quotient = 0;
  if (math::isnan(rest)) return rest;
  const wide_t<T> a = math::fabs(x), b = math::fabs(y), left = math::signbit(x) ? -rest : rest;
  const int low = static_cast<int>(math::rint(math::fmod(a, 128 * b) / b - left / b)) & 127;
  quotient = math::signbit(x) == math::signbit(y) ? low : -low;
  return rest;
}

} // namespace detail::math
} // namespace ox_v2
} // namespace sycl
