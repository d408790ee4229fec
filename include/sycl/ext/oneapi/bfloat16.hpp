// sycl_ext_oneapi_bfloat16: the upper half of a float. Every device has it.
#pragma once

#include <sycl/builtins/math.hpp>

#define SYCL_EXT_ONEAPI_BFLOAT16 1

// From the compiler's own conversions, LLVM can tell when to compute in bfloat16, two at a time.
#if defined(OXSYCL_TARGET_PTX) && __SYCL_CUDA_ARCH__ >= 800
#define OXSYCL_HARDWARE_BFLOAT16 1
#endif

namespace sycl {
inline namespace ox_v2 {
namespace ext::oneapi {

class bfloat16 {
  /// Leaves out containers of one element, which convert to float too but have their own operators.
  template <class T>
  using if_operand =
      std::enable_if_t<std::is_convertible_v<const T &, float> && !sycl::detail::is_non_scalar<T>,
                       bfloat16>;

public:
  bfloat16() = default;

  /// Rounds to nearest, ties to even.
  constexpr bfloat16(const float &value) : bits_(encode(value)) {}
  template <class T, std::enable_if_t<std::is_same_v<T, half>, int> = 0>
  constexpr bfloat16(const T &value) : bits_(encode(value)) {}

  /// Comparisons and conversions to other numbers go through this conversion, which is exact.
  constexpr operator float() const {
#ifdef OXSYCL_HARDWARE_BFLOAT16
    return __builtin_bit_cast(__bf16, bits_);
#else
    return sycl::detail::math::from_bits<float>(std::uint32_t(bits_) << 16);
#endif
  }
  template <class T, std::enable_if_t<std::is_same_v<T, half>, int> = 0>
  constexpr operator T() const {
    return static_cast<float>(*this);
  }

  friend constexpr bfloat16 operator+(bfloat16 x) { return x; }
  friend constexpr bfloat16 operator-(bfloat16 x) { return -float(x); }
  OXSYCL_STEPS_IN_FLOAT(bfloat16)

// These apply no operator to a bfloat16, because resolving one takes long in every source file.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators or names
#define OXSYCL_BFLOAT16_OPERATOR(op, result)                                                       \
  friend constexpr bfloat16 operator op(bfloat16 x, bfloat16 y) { return result; }                 \
  template <class T> friend constexpr if_operand<T> operator op(bfloat16 x, const T &y) {          \
    return float(x) op static_cast<float>(y);                                                      \
  }                                                                                                \
  template <class T> friend constexpr if_operand<T> operator op(const T &x, bfloat16 y) {          \
    return static_cast<float>(x) op float(y);                                                      \
  }                                                                                                \
  friend constexpr bfloat16 &operator op## = (bfloat16 & x, bfloat16 y) { return x = result; }
  OXSYCL_BFLOAT16_OPERATOR(+, float(x) + float(y))
  OXSYCL_BFLOAT16_OPERATOR(-, float(x) - float(y))
  OXSYCL_BFLOAT16_OPERATOR(*, float(x) * float(y))
  OXSYCL_BFLOAT16_OPERATOR(/, divide(x, y))
#undef OXSYCL_BFLOAT16_OPERATOR
  // NOLINTEND(bugprone-macro-parentheses)

  template <class Char, class Traits>
  friend std::basic_istream<Char, Traits> &operator>>(std::basic_istream<Char, Traits> &in,
                                                      bfloat16 &x) {
    return sycl::detail::read_as_float(in, x);
  }

private:
  /// A quotient of two bfloat16s is never so near to a tie that the last bits of a float matter.
  static constexpr float divide(float x, float y) {
    return __builtin_is_constant_evaluated() ? x / y : sycl::detail::math::rough::divide(x, y);
  }

  static constexpr std::uint16_t encode(float value) {
#ifdef OXSYCL_HARDWARE_BFLOAT16
    return __builtin_bit_cast(std::uint16_t, static_cast<__bf16>(value));
#else
    const std::uint32_t bits = sycl::detail::math::to_bits(value);
    return static_cast<std::uint16_t>(
        sycl::detail::math::isnan(value) ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
#endif
  }

  std::uint16_t bits_;
};

} // namespace ext::oneapi
} // namespace ox_v2
} // namespace sycl

template <> struct std::hash<sycl::ext::oneapi::bfloat16> : std::hash<float> {};

template <>
class std::numeric_limits<sycl::ext::oneapi::bfloat16> : public std::numeric_limits<float> {
  using type = sycl::ext::oneapi::bfloat16;
  using wide = std::numeric_limits<float>;

public:
  static constexpr bool is_iec559 = false, has_signaling_NaN = false;
  static constexpr int digits = 8, digits10 = 2, max_digits10 = 4;

  static constexpr type min() noexcept { return wide::min(); }
  static constexpr type max() noexcept { return 0x1.fep127F; }
  static constexpr type lowest() noexcept { return -0x1.fep127F; }
  static constexpr type epsilon() noexcept { return 0x1p-7F; }
  static constexpr type round_error() noexcept { return wide::round_error(); }
  static constexpr type infinity() noexcept { return wide::infinity(); }
  static constexpr type quiet_NaN() noexcept { return wide::quiet_NaN(); }
  static constexpr type signaling_NaN() noexcept { return quiet_NaN(); }
  static constexpr type denorm_min() noexcept { return 0x1p-133F; }
};
