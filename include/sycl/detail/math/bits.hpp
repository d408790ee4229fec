// float, double and half as bit patterns. These tests hold under -ffinite-math-only too.
#pragma once

#include <sycl/detail/math/value_traits.hpp>

#include <limits>

namespace sycl {
inline namespace ox_v2 {
namespace detail::math {

template <class T> using bits_t = uint_of_size<sizeof(T)>;
template <class T> constexpr bits_t<T> to_bits(T x) { return __builtin_bit_cast(bits_t<T>, x); }
template <class T, class U> constexpr T from_bits(U bits) {
  return __builtin_bit_cast(T, static_cast<bits_t<T>>(bits));
}

/// The type in which to compute a result of type `T`.
template <class T> using wide_t = std::conditional_t<std::is_same_v<T, half>, float, T>;

template <class T> inline constexpr bits_t<T> sign_bit = bits_t<T>(1) << (8 * sizeof(T) - 1);
template <class T>
inline constexpr bits_t<T> least_normal_bits = bits_t<T>(1) << (std::numeric_limits<T>::digits - 1);
template <class T> inline constexpr bits_t<T> infinity_bits = sign_bit<T> - least_normal_bits<T>;

template <class T> constexpr bits_t<T> magnitude_bits(T x) {
  return to_bits(x) & (sign_bit<T> - 1);
}

template <class T> constexpr bool signbit(T x) { return to_bits(x) >= sign_bit<T>; }
#if defined(OXSYCL_TARGET_PTX) && !__FINITE_MATH_ONLY__
// A floating-point comparison takes the magnitude for free.
template <class T> constexpr bool isnan(T x) { return __builtin_isnan(wide_t<T>(x)); }
template <class T> constexpr bool isinf(T x) { return __builtin_isinf(wide_t<T>(x)); }
template <class T> constexpr bool isfinite(T x) { return __builtin_isfinite(wide_t<T>(x)); }
#else
template <class T> constexpr bool isnan(T x) { return magnitude_bits(x) > infinity_bits<T>; }
template <class T> constexpr bool isinf(T x) { return magnitude_bits(x) == infinity_bits<T>; }
template <class T> constexpr bool isfinite(T x) { return magnitude_bits(x) < infinity_bits<T>; }
#endif
template <class T> constexpr bool isnormal(T x) {
  return math::isfinite(x) && magnitude_bits(x) >= least_normal_bits<T>;
}

template <class T> constexpr T nan(bits_t<T> code = 0) {
  return from_bits<T>(infinity_bits<T> | least_normal_bits<T> / 2 | (code & (sign_bit<T> - 1)));
}

/// Returns the next representable number above or below `x`.
template <class T> constexpr T neighbour(T x, bool above) {
  if (magnitude_bits(x) == 0) return from_bits<T>(above ? 1U : sign_bit<T> + 1U);
  return from_bits<T>(math::signbit(x) == above ? to_bits(x) - 1 : to_bits(x) + 1);
}

} // namespace detail::math
} // namespace ox_v2
} // namespace sycl
