// The integer functions. min, max and clamp are among the common functions.
#pragma once

#include <sycl/detail/math/apply.hpp>
#include <sycl/marray.hpp>
#include <sycl/vec.hpp>

#include <limits>

#ifdef OXSYCL_TARGET_SPIRV
// SPIR-V has no 128-bit integers.
[[gnu::const]] long __spirv_ocl_s_mul_hi(long, long) noexcept;
[[gnu::const]] unsigned long __spirv_ocl_u_mul_hi(unsigned long, unsigned long) noexcept;
#endif

namespace sycl {
inline namespace ox_v2 {
namespace detail {
namespace math {

template <class T> inline constexpr int width = 8 * sizeof(T);
template <class T> constexpr bool is_negative(T x) {
  return std::is_signed_v<T> && to_bits(x) >= sign_bit<T>;
}
template <class T> constexpr T bound(bool lower) {
  return lower ? std::numeric_limits<T>::min() : std::numeric_limits<T>::max();
}

/// The bits of `x` in an unsigned type that is not promoted to int, so that arithmetic wraps.
template <class T> constexpr auto modular(T x) { return to_bits(x) + 0U; }

template <class T> T abs(T x) { return static_cast<T>(is_negative(x) ? 0 - modular(x) : x + 0U); }
template <class T> T abs_diff(T x, T y) {
#ifdef OXSYCL_TARGET_PTX
  if constexpr (sizeof(T) == 4)
    return static_cast<T>(std::is_signed_v<T> ? __nvvm_sad_i(x, y, 0) : __nvvm_sad_ui(x, y, 0));
#endif
  return static_cast<T>(x > y ? modular(x) - modular(y) : modular(y) - modular(x));
}

template <class T> T add_sat(T x, T y) {
  const auto sum = static_cast<T>(modular(x) + modular(y));
  return (sum < x) != is_negative(y) ? bound<T>(is_negative(y)) : sum;
}
template <class T> T sub_sat(T x, T y) {
  const auto difference = static_cast<T>(modular(x) - modular(y));
  return (difference > x) != is_negative(y) ? bound<T>(!is_negative(y)) : difference;
}

template <class T> T hadd(T x, T y) { return static_cast<T>((x >> 1) + (y >> 1) + (x & y & 1)); }
template <class T> T rhadd(T x, T y) { return static_cast<T>((x >> 1) + (y >> 1) + ((x | y) & 1)); }

template <class T> T clz(T x) {
  if (x == 0) return width<T>;
  if constexpr (sizeof(T) == 8)
    return static_cast<T>(__builtin_clzll(to_bits(x)));
  else
    return static_cast<T>(__builtin_clz(to_bits(x)) - (32 - width<T>));
}
template <class T> T ctz(T x) {
  if (x == 0) return width<T>;
  return static_cast<T>(sizeof(T) == 8 ? __builtin_ctzll(to_bits(x))
                                       : __builtin_ctz(static_cast<unsigned>(to_bits(x))));
}
template <class T> T popcount(T x) {
  return static_cast<T>(sizeof(T) == 8 ? __builtin_popcountll(to_bits(x))
                                       : __builtin_popcount(static_cast<unsigned>(to_bits(x))));
}

template <class T> T rotate(T x, T count) {
  const auto n = modular(count);
  return static_cast<T>(modular(x) << n % width<T> | modular(x) >> (0 - n) % width<T>);
}

template <class T> T mul_hi(T x, T y) {
  if constexpr (sizeof(T) < 8) {
    using wide = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;
    return static_cast<T>(wide(x) * wide(y) >> width<T>);
  } else {
#ifdef OXSYCL_TARGET_SPIRV
    return std::is_signed_v<T> ? T(__spirv_ocl_s_mul_hi(x, y)) : T(__spirv_ocl_u_mul_hi(x, y));
#else
    using wide = std::conditional_t<std::is_signed_v<T>, __int128_t, __uint128_t>;
    return static_cast<T>(wide(x) * wide(y) >> 64);
#endif
  }
}
template <class T> T mad_hi(T a, T b, T c) {
  return static_cast<T>(modular(math::mul_hi(a, b)) + modular(c));
}

/// Computes the result in two words. It fits in `T` if the high word is only the sign or zero
/// extension of the low word.
template <class T> T mad_sat(T a, T b, T c) {
  const auto low = static_cast<T>(modular(a) * modular(b) + modular(c));
  const bool carry = to_bits(low) < to_bits(c);
  const auto high = static_cast<T>(modular(math::mul_hi(a, b)) + carry - is_negative(c));
  return high == static_cast<T>(is_negative(low) ? -1 : 0) ? low : bound<T>(is_negative(high));
}

template <class T> T mul24(T x, T y) { return static_cast<T>(modular(x) * modular(y)); }
template <class T> T mad24(T x, T y, T z) {
  return static_cast<T>(modular(x) * modular(y) + modular(z));
}

template <class T>
using doubled_t = std::conditional_t<std::is_signed_v<T>, int_of_size<2 * sizeof(T)>,
                                     uint_of_size<2 * sizeof(T)>>;

template <class T> doubled_t<T> upsample(T high, bits_t<T> low) {
  return static_cast<doubled_t<T>>(bits_t<doubled_t<T>>(to_bits(high)) << width<T> | low);
}

} // namespace math

template <class X, class... Rest>
using gen32_t = same_t<has_integers<X> && sizeof(element_t<X>) == 4, X, Rest...>;

} // namespace detail

OXSYCL_GENERIC_1(geninteger_t, abs)
OXSYCL_GENERIC_1(geninteger_t, clz)
OXSYCL_GENERIC_1(geninteger_t, ctz)
OXSYCL_GENERIC_1(geninteger_t, popcount)
OXSYCL_GENERIC_2(geninteger_t, abs_diff)
OXSYCL_GENERIC_2(geninteger_t, add_sat)
OXSYCL_GENERIC_2(geninteger_t, hadd)
OXSYCL_GENERIC_2(geninteger_t, mul_hi)
OXSYCL_GENERIC_2(geninteger_t, rhadd)
OXSYCL_GENERIC_2(geninteger_t, rotate)
OXSYCL_GENERIC_2(geninteger_t, sub_sat)
OXSYCL_GENERIC_3(geninteger_t, mad_hi)
OXSYCL_GENERIC_3(geninteger_t, mad_sat)
OXSYCL_GENERIC_2(gen32_t, mul24)
OXSYCL_GENERIC_3(gen32_t, mad24)

template <class High, class Low, class T = detail::element_t<detail::geninteger_t<High>>,
          class R = detail::with_element_t<High, detail::math::doubled_t<T>>>
std::enable_if_t<
    (sizeof(T) < 8) &&
        std::is_same_v<detail::value_t<Low>, detail::with_element_t<High, detail::math::bits_t<T>>>,
    R>
upsample(const High &hi, const Low &lo) {
  return OXSYCL_APPLY(R, detail::math::upsample, hi, lo);
}

} // namespace ox_v2
} // namespace sycl
