// The math functions that the target supplies, as templates for float, double and half. half is
// computed in float.
//
// None of them needs <cmath>, which takes longer to compile than this whole file.
#pragma once

#include <sycl/detail/config.hpp>
#include <sycl/detail/math/bits.hpp>
#include <sycl/detail/math/target.hpp>

// GCC does not vectorise sqrt, because it may set errno. The versions for _Float32 and _Float64 do
// the same operation, and can be declared free of side effects without changing std::sqrt.
#if !defined(__clang__) && !defined(__NO_MATH_ERRNO__) && defined(__GLIBC__) &&                    \
    __has_builtin(__builtin_sqrtf32)
#define OXSYCL_PURE_SQRT 1
extern "C" {
[[gnu::const]] decltype(__builtin_sqrtf32) __builtin_sqrtf32;
[[gnu::const]] decltype(__builtin_sqrtf64) __builtin_sqrtf64;
}
#endif

namespace sycl {
inline namespace ox_v2 {
namespace detail::math {

#define OXSYCL_PRIMITIVE(name, f32, f64)                                                           \
  template <class T, class... Rest> T name(T x, Rest... rest) {                                    \
    if constexpr (sizeof(T) == 8)                                                                  \
      return f64(x, rest...);                                                                      \
    else                                                                                           \
      return float(f32(static_cast<float>(x), static_cast<wide_t<Rest>>(rest)...));                \
  }
#define OXSYCL_FROM_LIBRARY(name) OXSYCL_PRIMITIVE(name, OXSYCL_F32(name), OXSYCL_F64(name))

OXSYCL_LIBRARY_FUNCTIONS(OXSYCL_FROM_LIBRARY, OXSYCL_FROM_LIBRARY)
OXSYCL_FROM_LIBRARY(ldexp)

template <class T> int ilogb(T x) {
  if constexpr (sizeof(T) == 8)
    return OXSYCL_F64(ilogb)(x);
  else
    return OXSYCL_F32(ilogb)(static_cast<float>(x));
}

// These become instructions. Clang's element-wise forms never set errno, so their loops vectorise.
#if __has_builtin(__builtin_elementwise_sqrt)
#define OXSYCL_INSTRUCTION(name)                                                                   \
  OXSYCL_PRIMITIVE(name, __builtin_elementwise_##name, __builtin_elementwise_##name)
#else
#define OXSYCL_INSTRUCTION(name) OXSYCL_PRIMITIVE(name, __builtin_##name##f, __builtin_##name)
#endif
OXSYCL_INSTRUCTION(ceil)
OXSYCL_INSTRUCTION(copysign)
OXSYCL_INSTRUCTION(floor)
OXSYCL_INSTRUCTION(rint)
OXSYCL_INSTRUCTION(trunc)
OXSYCL_PRIMITIVE(fabs, __builtin_fabsf, __builtin_fabs)

#ifdef OXSYCL_PURE_SQRT
OXSYCL_PRIMITIVE(sqrt, __builtin_sqrtf32, __builtin_sqrtf64)
#else
OXSYCL_INSTRUCTION(sqrt)
#endif

#ifdef __clang__
OXSYCL_PRIMITIVE(fmax, __builtin_fmaxf, __builtin_fmax)
OXSYCL_PRIMITIVE(fmin, __builtin_fminf, __builtin_fmin)
#else
// These are written out because GCC's built-ins would call the C library.
template <class T> T fmax(T x, T y) { return (x < y) | (x != x) ? y : x; }
template <class T> T fmin(T x, T y) { return (y < x) | (x != x) ? y : x; }
#endif

/// Rounds once for float and double, but twice for half.
#if __has_builtin(__builtin_elementwise_sqrt)
OXSYCL_PRIMITIVE(fused, __builtin_elementwise_fma, __builtin_elementwise_fma)
#else
OXSYCL_PRIMITIVE(fused, __builtin_fmaf, __builtin_fma)
#endif

#ifdef OXSYCL_MATH_LINKAGE
OXSYCL_FROM_LIBRARY(cospi)
OXSYCL_FROM_LIBRARY(exp10)
OXSYCL_FROM_LIBRARY(lgamma)
OXSYCL_FROM_LIBRARY(sinpi)
OXSYCL_FROM_LIBRARY(rsqrt)
#else
// Plain lgamma writes to a global variable, which would be a data race between work-items.
extern "C" double __oxsycl_lgamma_r(double, int *) noexcept __asm__("lgamma_r");

template <class T> T lgamma(T x) {
  int sign = 0;
  return static_cast<T>(__oxsycl_lgamma_r(x, &sign));
}

/// The C library's cbrt can be wrong by 4 units in the last place, and SYCL allows 2. One Newton
/// step corrects it.
inline double cbrt(double x) {
  const double root = __builtin_cbrt(x);
  return math::isnormal(root) ? root + (x / (root * root) - root) / 3 : root;
}

template <class T> T exp10(T x) { return math::pow(T(10), x); }
template <class T> T rsqrt(T x) { return 1 / math::sqrt(wide_t<T>(x)); }

/// sin(pi * (x + quarters / 2)). The reduction to an eighth of a turn is exact.
template <class T> T sin_of_half_turns(T x, int quarters) {
  if (!math::isfinite(x)) return math::nan<T>();
  const double turn = x - 2 * math::rint(double(x) / 2), nearest = math::rint(2 * turn);
  const double angle = (turn - nearest / 2) * 3.14159265358979323846;
  const int quadrant = static_cast<int>(nearest) + quarters;
  const double result = quadrant & 1 ? math::cos(angle) : math::sin(angle);
  if (result == 0) return quarters == 0 ? math::copysign(T(0), x) : T(0);
  return static_cast<T>(quadrant & 2 ? -result : result);
}
template <class T> T sinpi(T x) { return math::sin_of_half_turns(x, 0); }
template <class T> T cospi(T x) { return math::sin_of_half_turns(x, 1); }
#endif

#ifdef OXSYCL_TARGET_SPIRV
// The device may lack double, which the general forms need.
OXSYCL_FROM_LIBRARY(pown)
OXSYCL_FROM_LIBRARY(rootn)
#elif !defined(OXSYCL_TARGET_PTX)
template <class T> T pown(T x, int n) { return static_cast<T>(math::pow(double(x), double(n))); }

template <class T> T rootn(T x, int n) {
  if (n == 0 || (x < 0 && n % 2 == 0)) return math::nan<T>();
  // Takes out whole powers of two first, because the rounding error of 1 / n grows with log(x).
  const double size = math::fabs(double(x));
  const int whole = size != 0 && math::isfinite(size) ? math::ilogb(size) / n : 0;
  const double root = math::ldexp(math::pow(math::ldexp(size, -whole * n), 1.0 / n), whole);
  return static_cast<T>(n % 2 != 0 && math::signbit(x) ? -root : root);
}
#endif

#undef OXSYCL_PRIMITIVE
#undef OXSYCL_FROM_LIBRARY
#undef OXSYCL_INSTRUCTION

} // namespace detail::math
} // namespace ox_v2
} // namespace sycl
