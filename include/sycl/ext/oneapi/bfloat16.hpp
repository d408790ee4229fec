// sycl_ext_oneapi_bfloat16: the upper half of a float. Every device has it, computed in float.
#pragma once

#include <sycl/builtins/math.hpp>

#define SYCL_EXT_ONEAPI_BFLOAT16 1

namespace sycl::ext::oneapi {

class bfloat16 {
  /// Containers of one element convert to float too, but have operators of their own.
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
    return sycl::detail::math::from_bits<float>(std::uint32_t(bits_) << 16);
  }
  template <class T, std::enable_if_t<std::is_same_v<T, half>, int> = 0>
  constexpr operator T() const {
    return static_cast<float>(*this);
  }

  friend constexpr bfloat16 operator+(bfloat16 x) { return x; }
  friend constexpr bfloat16 operator-(bfloat16 x) { return -float(x); }
  friend constexpr bfloat16 &operator++(bfloat16 &x) { return x = float(x) + 1; }
  friend constexpr bfloat16 &operator--(bfloat16 &x) { return x = float(x) - 1; }
  friend constexpr bfloat16 operator++(bfloat16 &x, int) {
    const bfloat16 old = x;
    ++x;
    return old;
  }
  friend constexpr bfloat16 operator--(bfloat16 &x, int) {
    const bfloat16 old = x;
    --x;
    return old;
  }

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators or names
#define OXSYCL_BFLOAT16_OPERATOR(op)                                                               \
  friend constexpr bfloat16 operator op(bfloat16 x, bfloat16 y) { return float(x) op float(y); }   \
  template <class T> friend constexpr if_operand<T> operator op(bfloat16 x, const T &y) {          \
    return float(x) op static_cast<float>(y);                                                      \
  }                                                                                                \
  template <class T> friend constexpr if_operand<T> operator op(const T &x, bfloat16 y) {          \
    return static_cast<float>(x) op float(y);                                                      \
  }                                                                                                \
  friend constexpr bfloat16 &operator op## = (bfloat16 & x, bfloat16 y) { return x = x op y; }
  OXSYCL_BFLOAT16_OPERATOR(+)
  OXSYCL_BFLOAT16_OPERATOR(-)
  OXSYCL_BFLOAT16_OPERATOR(*)
  OXSYCL_BFLOAT16_OPERATOR(/)
#undef OXSYCL_BFLOAT16_OPERATOR
  // NOLINTEND(bugprone-macro-parentheses)

private:
  static constexpr std::uint16_t encode(float value) {
    const std::uint32_t bits = sycl::detail::math::to_bits(value);
    return static_cast<std::uint16_t>(
        sycl::detail::math::isnan(value) ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
  }

  std::uint16_t bits_;
};

} // namespace sycl::ext::oneapi

namespace sycl::detail {

template <class X, class... Rest>
using bfloat16s_t = same_t<std::is_same_v<element_t<X>, ext::oneapi::bfloat16>, X, Rest...>;

} // namespace sycl::detail

namespace sycl::ext::oneapi {

template <class X> sycl::detail::mask_t<sycl::detail::bfloat16s_t<X>> isnan(const X &x) {
  return sycl::detail::apply<sycl::detail::mask_t<X>>(sycl::detail::math::isnan<float>, x);
}

#define OXSYCL_IN_FLOAT(name, function)                                                            \
  template <class X, class... Rest>                                                                \
  sycl::detail::bfloat16s_t<X, Rest...> name(const X &x, const Rest &...rest) {                    \
    return sycl::detail::apply<sycl::detail::value_t<X>>(                                          \
        [](auto... lanes) { return sycl::detail::math::function(float(lanes)...); }, x, rest...);  \
  }
#define OXSYCL_BFLOAT16_FUNCTION(name) OXSYCL_IN_FLOAT(name, name)
OXSYCL_BFLOAT16_FUNCTION(ceil)
OXSYCL_BFLOAT16_FUNCTION(cos)
OXSYCL_BFLOAT16_FUNCTION(exp)
OXSYCL_BFLOAT16_FUNCTION(exp10)
OXSYCL_BFLOAT16_FUNCTION(exp2)
OXSYCL_BFLOAT16_FUNCTION(fabs)
OXSYCL_BFLOAT16_FUNCTION(floor)
OXSYCL_BFLOAT16_FUNCTION(fmax)
OXSYCL_BFLOAT16_FUNCTION(fmin)
OXSYCL_BFLOAT16_FUNCTION(log)
OXSYCL_BFLOAT16_FUNCTION(log10)
OXSYCL_BFLOAT16_FUNCTION(log2)
OXSYCL_BFLOAT16_FUNCTION(rint)
OXSYCL_BFLOAT16_FUNCTION(rsqrt)
OXSYCL_BFLOAT16_FUNCTION(sin)
OXSYCL_BFLOAT16_FUNCTION(sqrt)
OXSYCL_BFLOAT16_FUNCTION(trunc)
OXSYCL_IN_FLOAT(fma, fma_rounded_to_odd)
#undef OXSYCL_BFLOAT16_FUNCTION
#undef OXSYCL_IN_FLOAT

} // namespace sycl::ext::oneapi
