// Conversions between element types, with a rounding mode.
#pragma once

#include <sycl/detail/math/primitives.hpp>

namespace sycl {
inline namespace ox_v2 {

enum class rounding_mode { automatic, rte, rtz, rtp, rtn };

namespace detail::math {

/// `rounded` is the `To` nearest to `x`. Returns -1, 0 or 1 if it is below, equal to or above `x`.
template <class To, class From> int rounding_direction(To rounded, From x) {
  if constexpr (!is_real<From>) {
    constexpr auto limit = static_cast<wide_t<To>>(std::numeric_limits<From>::max() / 2 + 1) * 2;
    if (math::isinf(rounded) || rounded >= limit) return rounded > 0 ? 1 : -1;
  }
  const auto back = static_cast<From>(rounded);
  return (back > x) - (back < x);
}

#ifdef OXSYCL_TARGET_PTX
/// Rounds towards zero or an infinity in one instruction.
template <class To, rounding_mode Mode, class From> To convert_directed(From x) {
#define OXSYCL_DIRECTED(name)                                                                      \
  (Mode == rounding_mode::rtz   ? __nvvm_##name##_rz(x)                                            \
   : Mode == rounding_mode::rtp ? __nvvm_##name##_rp(x)                                            \
                                : __nvvm_##name##_rm(x))
  if constexpr (std::is_same_v<To, half>) {
    // Rounding twice in the same direction gives what rounding once would.
    const float value = math::convert_directed<float, Mode>(x);
    std::uint16_t bits = 0;
    if constexpr (Mode == rounding_mode::rtz)
      asm("cvt.rz.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    else if constexpr (Mode == rounding_mode::rtp)
      asm("cvt.rp.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    else
      asm("cvt.rm.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return from_bits<half>(bits);
  } else if constexpr (std::numeric_limits<From>::digits <= std::numeric_limits<To>::digits) {
    return x;
  } else if constexpr (std::is_same_v<To, double>) {
    return std::is_signed_v<From> ? OXSYCL_DIRECTED(ll2d) : OXSYCL_DIRECTED(ull2d);
  } else if constexpr (std::is_same_v<From, double>) {
    return OXSYCL_DIRECTED(d2f);
  } else if constexpr (sizeof(From) == 8) {
    return std::is_signed_v<From> ? OXSYCL_DIRECTED(ll2f) : OXSYCL_DIRECTED(ull2f);
  } else {
    return std::is_signed_v<From> ? OXSYCL_DIRECTED(i2f) : OXSYCL_DIRECTED(ui2f);
  }
#undef OXSYCL_DIRECTED
}
#endif

template <class To, rounding_mode Mode, class From> To convert(From x) {
  constexpr bool nearest = Mode == rounding_mode::automatic || Mode == rounding_mode::rte;
  if constexpr (std::is_same_v<From, std::byte>) {
    return math::convert<To, Mode>(static_cast<unsigned char>(x));
  } else if constexpr (std::is_same_v<To, std::byte>) {
    return static_cast<To>(math::convert<unsigned char, Mode>(x));
  } else if constexpr (std::is_same_v<From, ext::oneapi::bfloat16>) {
    return math::convert<To, Mode>(static_cast<float>(x));
  } else if constexpr (std::is_same_v<To, ext::oneapi::bfloat16>) {
    const float value = math::convert<float, Mode>(x);
    if (nearest || math::isnan(value)) return value;
    // A bfloat16 is the upper half of a float, so dropping the lower half rounds towards zero.
    const bool away = Mode == (value < 0 ? rounding_mode::rtn : rounding_mode::rtp);
    return math::from_bits<float>((math::to_bits(value) + (away ? 0xffff : 0)) & 0xffff0000);
  } else if constexpr (is_real<From> && !is_real<To>) {
    const wide_t<From> value = x;
    return static_cast<To>(nearest                      ? math::rint(value)
                           : Mode == rounding_mode::rtp ? math::ceil(value)
                           : Mode == rounding_mode::rtn ? math::floor(value)
                                                        : math::trunc(value));
  } else if constexpr (is_real<To> && !nearest &&
                       std::numeric_limits<From>::digits > std::numeric_limits<To>::digits) {
#ifdef OXSYCL_TARGET_PTX
    return math::convert_directed<To, Mode>(x);
#else
    const auto rounded = static_cast<To>(x);
    const bool up = Mode == rounding_mode::rtp || (Mode == rounding_mode::rtz && rounded < 0);
    const bool wrong_side = math::rounding_direction(rounded, x) == (up ? -1 : 1);
    return wrong_side && !(Mode == rounding_mode::rtz && rounded == 0)
               ? math::neighbour(rounded, up)
               : rounded;
#endif
  } else {
    return static_cast<To>(x); // NOLINT(bugprone-signed-char-misuse): these are numbers
  }
}

} // namespace detail::math
} // namespace ox_v2
} // namespace sycl
