// The math functions that have a faster form on NVIDIA GPUs.
#pragma once

#include <sycl/detail/math/primitives.hpp>

#ifdef OXSYCL_TARGET_PTX
extern "C" {
[[gnu::const]] float __nv_fast_expf(float) noexcept;
[[gnu::const]] float __nv_fast_exp10f(float) noexcept;
[[gnu::const]] float __nv_fast_log2f(float) noexcept;
}

namespace sycl {
inline namespace ox_v2 {
namespace detail::math {

// These are the hardware's approximations, with the fixes that keep 13 bits right everywhere.
namespace rough {

inline float exp(float x) { return __nv_fast_expf(x); }
inline float exp10(float x) { return __nv_fast_exp10f(x); }
inline float sqrt(float x) { return __nvvm_sqrt_approx_f(x); }

/// The instruction's error is absolute, so a series takes over where the result is small.
inline float log2(float x) {
  const float above = x - 1, series = above * (1.442695F - 0.7213475F * above);
  const float general = __nv_fast_log2f(x);
  return math::fabs(above) < 0x1p-6F ? series : general;
}
inline float log(float x) { return rough::log2(x) * 0.6931472F; }
inline float log10(float x) { return rough::log2(x) * 0.30103F; }

/// The instruction multiplies by a reciprocal, which is zero for the largest numbers.
inline float divide(float x, float y) {
  const float scale = math::fabs(y) > 0x1p126F ? 0.25F : 1;
  return __nvvm_div_approx_f(x * scale, y * scale);
}

} // namespace rough

inline half exp(half x) { return rough::exp(x); }
inline half exp10(half x) { return rough::exp10(x); }
inline half log(half x) { return rough::log(x); }
inline half log2(half x) { return rough::log2(x); }
inline half log10(half x) { return rough::log10(x); }
// As a float, no half is subnormal, so these need not scale their argument.
inline half exp2(half x) { return __nvvm_ex2_approx_ftz_f(x); }
inline half rsqrt(half x) { return __nvvm_rsqrt_approx_ftz_f(x); }
inline half sqrt(half x) { return __nvvm_sqrt_approx_ftz_f(x); }

template <class T> OXSYCL_INLINE T pown(T x, int n) {
  if constexpr (sizeof(T) == 8) {
    return math::pow(x, double(n));
  } else {
    // A float holds only 24 bits of `n`, so a larger one gives up its lowest bits.
    const int rest = n > 1 << 24 || n < -(1 << 24) ? n % 128 : 0;
    const float base = x, size = math::fabs(base);
    if (__builtin_constant_p(rest) && rest == 0) return math::pow(base, float(n));
    // If such a power is in range, `size` is so close to 1 that the factor for `rest` is linear.
    // Otherwise any positive factor will do.
    const float slope = math::fmin(math::fmax(size - 1, -0x1p-10F), 0x1p-10F);
    const float power = math::pow(size, float(n - rest)) * math::fused(float(rest), slope, 1.0F);
    return from_bits<float>(to_bits(power) | (to_bits(base) & to_bits(n) << 31));
  }
}

template <class T> T rootn(T x, int n) {
  using real = wide_t<T>;
  if (n == 0 || (x < 0 && n % 2 == 0)) return math::nan<T>();
  const real size = math::fabs(real(x)), count = real(n), exponent = 1 / count;
  real root = math::pow(size, exponent);
  // The rounding error of `exponent` grows with log(x), for which the binary exponent will do.
  const real lost = math::fused(-exponent, count, real(1)) * exponent;
  if (math::isnormal(root))
    root = math::fused(root, lost * math::logb(size) * real(0.6931471805599453), root);
  return n % 2 != 0 && math::signbit(x) ? -root : root;
}

} // namespace detail::math
} // namespace ox_v2
} // namespace sycl
#endif
