// half: IEEE 754 binary16, stored as its bits. Arithmetic is done in float and rounded once.
#pragma once

#include <sycl/detail/access.hpp>
#include <sycl/detail/config.hpp>

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <limits>
#include <string> // std::hash
#include <type_traits>

#if defined(OXSYCL_TARGET_SPIRV) || defined(OXSYCL_TARGET_PTX) ||                                  \
    (defined(__FLT16_MAX__) && defined(__clang__) && (defined(__F16C__) || defined(__aarch64__)))
#define OXSYCL_HARDWARE_HALF 1
#endif

// Defines `++` and `--` for a narrow floating-point class. It is a macro because a base class would
// add sycl::detail to the argument-dependent lookup of users' calls.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators or names
#define OXSYCL_STEP_IN_FLOAT(T, op, step)                                                          \
  friend constexpr T &operator op(T &x) { return x = float(x) + (step); }                          \
  friend constexpr T operator op(T &x, int) {                                                      \
    const T old = x;                                                                               \
    x = float(x) + (step);                                                                         \
    return old;                                                                                    \
  }
#define OXSYCL_STEPS_IN_FLOAT(T) OXSYCL_STEP_IN_FLOAT(T, ++, 1) OXSYCL_STEP_IN_FLOAT(T, --, -1)
// NOLINTEND(bugprone-macro-parentheses)

namespace sycl {
inline namespace ox_v2 {

class half;
namespace ext::oneapi {
class bfloat16;
} // namespace ext::oneapi

namespace detail {

/// Rounds a float or a double to the nearest binary16, ties to even.
template <class F> constexpr std::uint16_t encode_half(F value) {
#ifdef OXSYCL_HARDWARE_HALF
  if constexpr (sizeof(F) == 4)
    return __builtin_bit_cast(std::uint16_t, static_cast<_Float16>(value));
#endif
#ifdef OXSYCL_TARGET_PTX
  if constexpr (sizeof(F) == 8)
    return __builtin_bit_cast(std::uint16_t, static_cast<_Float16>(value));
#endif
  using U = std::conditional_t<sizeof(F) == 4, std::uint32_t, std::uint64_t>;
  constexpr int fraction = std::numeric_limits<F>::digits - 1;
  constexpr U bias = std::numeric_limits<F>::max_exponent - 1, one = U(1) << fraction;
  const U bits = __builtin_bit_cast(U, value), magnitude = bits & (~U(0) >> 1);
  const U sign = (bits >> (8 * sizeof(U) - 16)) & 0x8000, exponent = magnitude >> fraction;
  U result = 0;
  if (exponent > bias + 15) {
    result = magnitude > (2 * bias + 1) << fraction ? 0x7e00 : 0x7c00;
  } else if (exponent >= bias - 25) {
    const bool normal = exponent >= bias - 14;
    const U kept = normal ? magnitude - ((bias - 15) << fraction) : (magnitude & (one - 1)) | one;
    const U dropped = fraction - 10 + (normal ? 0 : bias - 14 - exponent);
    result = (kept + (U(1) << (dropped - 1)) - 1 + ((kept >> dropped) & 1)) >> dropped;
  }
  return static_cast<std::uint16_t>(sign | result);
}

constexpr float decode_half(std::uint16_t bits) {
#ifdef OXSYCL_HARDWARE_HALF
  return __builtin_bit_cast(_Float16, bits);
#else
  const std::uint32_t magnitude = bits & 0x7fffU;
  const std::uint32_t subnormal =
      __builtin_bit_cast(std::uint32_t, static_cast<float>(magnitude) * 0x1p-24F);
  const std::uint32_t normal = (magnitude << 13) + (magnitude >= 0x7c00 ? 224U << 23 : 112U << 23);
  return __builtin_bit_cast(float, (magnitude < 0x400 ? subnormal : normal) |
                                       std::uint32_t(bits & 0x8000U) << 16);
#endif
}

/// Divides two halves, well enough that rounding the result to half gives the nearest one.
constexpr float divide_halves(float x, float y) {
#ifdef OXSYCL_TARGET_PTX
  // No half overflows or underflows here, so one Newton step is all that division needs. That step
  // fails for zeros and infinities, for which the estimate is exact.
  if (!__builtin_is_constant_evaluated()) {
    const float inverse = __nvvm_rcp_approx_ftz_f(y), estimate = x * inverse;
    const float rest = __builtin_elementwise_fma(-y, estimate, x);
    const float better = __builtin_elementwise_fma(rest, inverse, estimate);
    return __builtin_fabsf(better) > 0 ? better : estimate;
  }
#endif
  return x / y;
}

template <class T>
inline constexpr bool is_narrow_float =
    std::is_same_v<T, half> || std::is_same_v<T, ext::oneapi::bfloat16>;

template <class Stream, class T> Stream &read_as_float(Stream &in, T &x) {
  float value = 0;
  in >> value;
  x = value;
  return in;
}

} // namespace detail

class half {
  template <class T> static constexpr bool is_number = std::is_arithmetic_v<T> || std::is_enum_v<T>;
  /// The result type of mixed arithmetic. As for the built-in types, it is the wider floating-point
  /// type, and never an integer.
  template <class T>
  using mixed =
      std::enable_if_t<is_number<T>, std::conditional_t<std::is_floating_point_v<T>, T, half>>;

public:
  half() = default;

  template <class T, std::enable_if_t<is_number<T> && std::is_convertible_v<T, float>, int> = 0>
  constexpr half(T value)
      : state_(detail::encode_half(
            static_cast<
                std::conditional_t<std::is_floating_point_v<T> && (sizeof(T) > 4), double, float>>(
                value))) {}

  template <class T,
            std::enable_if_t<std::is_class_v<T> && std::is_convertible_v<T, float>, long> = 0>
  constexpr explicit half(const T &value) : half(static_cast<float>(value)) {}

  /// Comparisons and logical operators go through this conversion, which is exact.
  constexpr operator float() const { return detail::decode_half(state_); }

  friend constexpr half operator+(half x) { return x; }
  friend constexpr half operator-(half x) {
    x.state_ ^= 0x8000;
    return x;
  }
  OXSYCL_STEPS_IN_FLOAT(half)

// These apply no operator to a half, because resolving one takes long in every source file.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators or names
#define OXSYCL_HALF_OPERATOR(op, result)                                                           \
  friend constexpr half operator op(half x, half y) { return result; }                             \
  template <class T> friend constexpr mixed<T> operator op(half x, T y) {                          \
    return static_cast<mixed<T>>(x) op static_cast<mixed<T>>(y);                                   \
  }                                                                                                \
  template <class T> friend constexpr mixed<T> operator op(T x, half y) {                          \
    return static_cast<mixed<T>>(x) op static_cast<mixed<T>>(y);                                   \
  }                                                                                                \
  friend constexpr half &operator op## = (half & x, half y) { return x = result; }                 \
  template <class T, class = mixed<T>> friend constexpr half &operator op## = (half & x, T y) {    \
    return x = x op y;                                                                             \
  }
  OXSYCL_HALF_OPERATOR(+, float(x) + float(y))
  OXSYCL_HALF_OPERATOR(-, float(x) - float(y))
  OXSYCL_HALF_OPERATOR(*, float(x) * float(y))
  OXSYCL_HALF_OPERATOR(/, detail::divide_halves(x, y))
#undef OXSYCL_HALF_OPERATOR
  // NOLINTEND(bugprone-macro-parentheses)

  template <class Char, class Traits>
  friend std::basic_istream<Char, Traits> &operator>>(std::basic_istream<Char, Traits> &in,
                                                      half &x) {
    return detail::read_as_float(in, x);
  }

private:
  friend struct detail::access;
  std::uint16_t state_;
};

namespace detail {

constexpr half half_from_bits(std::uint16_t bits) {
  half result{};
  access::state(result) = bits;
  return result;
}

} // namespace detail
} // namespace ox_v2
} // namespace sycl

template <> struct std::hash<sycl::half> {
  std::size_t operator()(sycl::half x) const noexcept {
    return x == 0 ? 0 : sycl::detail::access::state(x);
  }
};

template <> class std::numeric_limits<sycl::half> : public std::numeric_limits<float> {
public:
  static constexpr int digits = 11, digits10 = 3, max_digits10 = 5;
  static constexpr int min_exponent = -13, min_exponent10 = -4;
  static constexpr int max_exponent = 16, max_exponent10 = 4;

  static constexpr sycl::half min() noexcept { return of(0x0400); }
  static constexpr sycl::half max() noexcept { return of(0x7bff); }
  static constexpr sycl::half lowest() noexcept { return of(0xfbff); }
  static constexpr sycl::half epsilon() noexcept { return of(0x1400); }
  static constexpr sycl::half round_error() noexcept { return of(0x3800); }
  static constexpr sycl::half infinity() noexcept { return of(0x7c00); }
  static constexpr sycl::half quiet_NaN() noexcept { return of(0x7e00); }
  static constexpr sycl::half signaling_NaN() noexcept { return of(0x7d00); }
  static constexpr sycl::half denorm_min() noexcept { return of(0x0001); }

private:
  static constexpr sycl::half of(std::uint16_t bits) { return sycl::detail::half_from_bits(bits); }
};
