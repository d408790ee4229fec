// The scalar math functions that are written once, over the primitives, for every target.
#pragma once

#include <sycl/detail/math/primitives.hpp>
#include <sycl/detail/math/ptx.hpp>

namespace sycl {
inline namespace ox_v2 {
namespace detail::math {

template <class T> inline constexpr wide_t<T> pi = static_cast<wide_t<T>>(3.14159265358979323846);

#ifndef OXSYCL_TARGET_PTX
/// Functions of which 13 bits must be right. Only NVIDIA GPUs have faster forms that promise that.
namespace rough {
using math::exp, math::exp10, math::log, math::log10, math::log2, math::sqrt;
inline float divide(float x, float y) { return x / y; }
} // namespace rough
#endif

template <class T> T half_turns(T angle) {
#ifdef OXSYCL_TARGET_PTX
  // Multiples of pi / 4 still give exact results.
  return angle * static_cast<T>(0.31830988618379067154);
#else
  return angle / pi<T>;
#endif
}
template <class T> T acospi(T x) { return math::half_turns(math::acos(wide_t<T>(x))); }
template <class T> T asinpi(T x) { return math::half_turns(math::asin(wide_t<T>(x))); }
template <class T> T atanpi(T x) { return math::half_turns(math::atan(wide_t<T>(x))); }
template <class T> T atan2pi(T y, T x) {
  return math::half_turns(math::atan2(wide_t<T>(y), wide_t<T>(x)));
}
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
  if constexpr (std::is_same_v<T, half>) {
#ifdef OXSYCL_TARGET_PTX
    const auto raw = [](half x) { return __builtin_bit_cast(_Float16, x); };
    return __builtin_bit_cast(half, __builtin_elementwise_fma(raw(a), raw(b), raw(c)));
#else
    return math::fma_rounded_to_odd<float>(a, b, c);
#endif
  } else {
    return math::fused(a, b, c);
  }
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
#ifdef OXSYCL_TARGET_PTX
  if constexpr (sizeof(T) == 8)
    return __nv_frexp(x, &exponent);
  else
    return __nv_frexpf(x, &exponent);
#else
  exponent = x == 0 || !math::isfinite(x) ? 0 : math::ilogb(x) + 1;
  return math::ldexp(x, -exponent);
#endif
}

template <class T> T sincos(T x, T &cosine) {
#ifdef OXSYCL_TARGET_PTX
  // These reduce the angle once for both. Under -ffast-math a float needs no reduction.
  wide_t<T> sine = 0, other = 0;
  if constexpr (sizeof(T) == 8) {
    __nv_sincos(x, &sine, &other);
  } else {
#ifdef __FAST_MATH__
    sine = math::sin(float(x)), other = math::cos(float(x));
#else
    __nv_sincosf(x, &sine, &other);
#endif
  }
  cosine = other;
  return sine;
#else
  cosine = math::cos(x);
  return math::sin(x);
#endif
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
