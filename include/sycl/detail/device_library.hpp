// The part of the C library that kernels may call, for the targets that have no C library.
//
// oxsycl-c++ compiles this file when it links SPIR-V or PTX with undefined symbols, and takes what
// is needed. Programs do not include it. On a CPU, kernels call the system's library.
#pragma once

#if defined(OXSYCL_TARGET_SPIRV) || defined(OXSYCL_TARGET_PTX)

#include <sycl/detail/device_strings.hpp>
#include <sycl/detail/math/device_complex.hpp>
#include <sycl/detail/math/target.hpp>

// The functions for `long double` rely on this.
static_assert(sizeof(long double) == sizeof(double));

// NOLINTBEGIN(bugprone-macro-parentheses, misc-definitions-in-headers)
#define OXSYCL_FORWARD_1(name, f32, f64)                                                           \
  OXSYCL_EXPORT float name##f(float x) { return f32(x); }                                          \
  OXSYCL_EXPORT double name(double x) { return f64(x); }                                           \
  OXSYCL_EXPORT long double name##l(long double x) { return name(double(x)); }
#define OXSYCL_FORWARD_2(name, f32, f64)                                                           \
  OXSYCL_EXPORT float name##f(float x, float y) { return f32(x, y); }                              \
  OXSYCL_EXPORT double name(double x, double y) { return f64(x, y); }                              \
  OXSYCL_EXPORT long double name##l(long double x, long double y) {                                \
    return name(double(x), double(y));                                                             \
  }
#define OXSYCL_TARGET_1(name) OXSYCL_FORWARD_1(name, OXSYCL_F32(name), OXSYCL_F64(name))
#define OXSYCL_TARGET_2(name) OXSYCL_FORWARD_2(name, OXSYCL_F32(name), OXSYCL_F64(name))
#define OXSYCL_INSTRUCTION(name, builtin) OXSYCL_FORWARD_1(name, builtin, builtin)

OXSYCL_LIBRARY_FUNCTIONS(OXSYCL_TARGET_1, OXSYCL_TARGET_2)
OXSYCL_TARGET_1(exp10)
OXSYCL_TARGET_1(lgamma)
OXSYCL_TARGET_2(nextafter)
OXSYCL_INSTRUCTION(ceil, __builtin_elementwise_ceil)
OXSYCL_INSTRUCTION(fabs, __builtin_elementwise_abs)
OXSYCL_INSTRUCTION(floor, __builtin_elementwise_floor)
OXSYCL_INSTRUCTION(nearbyint, __builtin_elementwise_rint)
OXSYCL_INSTRUCTION(rint, __builtin_elementwise_rint)
OXSYCL_INSTRUCTION(sqrt, __builtin_elementwise_sqrt)
OXSYCL_INSTRUCTION(trunc, __builtin_elementwise_trunc)
OXSYCL_FORWARD_2(copysign, __builtin_elementwise_copysign, __builtin_elementwise_copysign)
OXSYCL_FORWARD_2(fmax, __builtin_elementwise_maxnum, __builtin_elementwise_maxnum)
OXSYCL_FORWARD_2(fmin, __builtin_elementwise_minnum, __builtin_elementwise_minnum)

// `f` is the suffix that C's function names have for `T`. `TARGET(name)` is the target's function.
#define OXSYCL_COMPOSED(T, f, TARGET)                                                              \
  OXSYCL_EXPORT T fma##f(T a, T b, T c) { return __builtin_elementwise_fma(a, b, c); }             \
  OXSYCL_EXPORT T nan##f(const char *) { return __builtin_nan##f(""); }                            \
  OXSYCL_EXPORT T nexttoward##f(T x, long double y) {                                              \
    if (x == y || y != y) return static_cast<T>(y);                                                \
    return nextafter##f(x, y > x ? __builtin_inf##f() : -__builtin_inf##f());                      \
  }                                                                                                \
  OXSYCL_EXPORT int ilogb##f(T x) { return TARGET(ilogb)(x); }                                     \
  OXSYCL_EXPORT T ldexp##f(T x, int n) { return TARGET(ldexp)(x, n); }                             \
  OXSYCL_EXPORT T scalbn##f(T x, int n) { return ldexp##f(x, n); }                                 \
  OXSYCL_EXPORT T scalbln##f(T x, long n) {                                                        \
    return ldexp##f(x, n > 4096 ? 4096 : n < -4096 ? -4096 : int(n));                              \
  }                                                                                                \
  OXSYCL_EXPORT long lrint##f(T x) { return long(rint##f(x)); }                                    \
  OXSYCL_EXPORT long long llrint##f(T x) { return lrint##f(x); }                                   \
  OXSYCL_EXPORT long lround##f(T x) { return long(round##f(x)); }                                  \
  OXSYCL_EXPORT long long llround##f(T x) { return lround##f(x); }                                 \
  OXSYCL_EXPORT T modf##f(T x, T *whole) {                                                         \
    *whole = trunc##f(x);                                                                          \
    return copysign##f(x == *whole ? 0 : x - *whole, x);                                           \
  }
// The functions that have two results from one computation.
#define OXSYCL_PAIRS(T, f)                                                                         \
  OXSYCL_EXPORT void sincos##f(T x, T *sine, T *cosine) {                                          \
    *sine = sin##f(x), *cosine = cos##f(x);                                                        \
  }                                                                                                \
  OXSYCL_EXPORT T frexp##f(T x, int *exponent) {                                                   \
    *exponent = x == 0 || !__builtin_isfinite(x) ? 0 : ilogb##f(x) + 1;                            \
    return ldexp##f(x, -*exponent);                                                                \
  }                                                                                                \
  OXSYCL_EXPORT T remquo##f(T x, T y, int *quotient) {                                             \
    const T a = fabs##f(x), b = fabs##f(y);                                                        \
    const T low = rint##f(fmod##f(a, 8 * b) / b - remainder##f(a, b) / b);                         \
    *quotient = low != low ? 0 : (x < 0) == (y < 0) ? int(low) & 7 : -(int(low) & 7);              \
    return remainder##f(x, y);                                                                     \
  }
OXSYCL_COMPOSED(float, f, OXSYCL_F32)
OXSYCL_COMPOSED(double, , OXSYCL_F64)
#define OXSYCL_AS_DOUBLE(name) name
OXSYCL_COMPOSED(long double, l, OXSYCL_AS_DOUBLE)
#ifdef OXSYCL_TARGET_PTX
#define OXSYCL_TARGET_PAIRS(T, f)                                                                  \
  OXSYCL_EXPORT void sincos##f(T x, T *sine, T *cosine) { __nv_sincos##f(x, sine, cosine); }       \
  OXSYCL_EXPORT T frexp##f(T x, int *exponent) { return __nv_frexp##f(x, exponent); }              \
  OXSYCL_EXPORT T remquo##f(T x, T y, int *quotient) { return __nv_remquo##f(x, y, quotient); }
#else
#define OXSYCL_TARGET_PAIRS OXSYCL_PAIRS
#endif
OXSYCL_TARGET_PAIRS(float, f)
OXSYCL_TARGET_PAIRS(double, )
OXSYCL_PAIRS(long double, l)

#define OXSYCL_COMPLEX_1(T, f, name)                                                               \
  OXSYCL_EXPORT _Complex T c##name##f(_Complex T z) { return sycl::detail::complex<T>::name(z); }
#define OXSYCL_COMPLEX(T, f, multiply, divide)                                                     \
  OXSYCL_EXPORT _Complex T multiply(T a, T b, T c, T d) {                                          \
    return sycl::detail::complex<T>::product(a, b, c, d);                                          \
  }                                                                                                \
  OXSYCL_EXPORT _Complex T divide(T a, T b, T c, T d) {                                            \
    return sycl::detail::complex<T>::quotient(a, b, c, d);                                         \
  }                                                                                                \
  OXSYCL_EXPORT T cabs##f(_Complex T z) { return hypot##f(__real__ z, __imag__ z); }               \
  OXSYCL_EXPORT T carg##f(_Complex T z) { return atan2##f(__imag__ z, __real__ z); }               \
  OXSYCL_EXPORT _Complex T cpow##f(_Complex T z, _Complex T w) {                                   \
    return sycl::detail::complex<T>::pow(z, w);                                                    \
  }                                                                                                \
  OXSYCL_COMPLEX_FUNCTIONS(OXSYCL_COMPLEX_1, T, f)
// clang-format off
#define OXSYCL_COMPLEX_FUNCTIONS(EACH, T, f)                                                       \
  EACH(T, f, acos) EACH(T, f, acosh) EACH(T, f, asin) EACH(T, f, asinh) EACH(T, f, atan)           \
  EACH(T, f, atanh) EACH(T, f, cos) EACH(T, f, cosh) EACH(T, f, exp) EACH(T, f, log)               \
  EACH(T, f, proj) EACH(T, f, sin) EACH(T, f, sinh) EACH(T, f, sqrt) EACH(T, f, tan)               \
  EACH(T, f, tanh)
// clang-format on
OXSYCL_COMPLEX(float, f, __mulsc3, __divsc3)
OXSYCL_COMPLEX(double, , __muldc3, __divdc3)

#define OXSYCL_INTEGER(T, prefix)                                                                  \
  struct prefix##div_t {                                                                           \
    T quot, rem;                                                                                   \
  };                                                                                               \
  OXSYCL_EXPORT prefix##div_t prefix##div(T x, T y) { return {x / y, x % y}; }                     \
  OXSYCL_EXPORT T prefix##abs(T x) { return x < 0 ? -x : x; }
OXSYCL_INTEGER(int, )
OXSYCL_INTEGER(long, l)
OXSYCL_INTEGER(long long, ll)
OXSYCL_INTEGER(__INTMAX_TYPE__, imax)

#ifdef OXSYCL_TARGET_PTX
extern "C" int vprintf(const char *format, const void *arguments);
extern "C" void __assertfail(const char *, const char *, unsigned, const char *, __SIZE_TYPE__);

OXSYCL_EXPORT int __sycl_vprintf(const char *format, const void *arguments) {
  return vprintf(format, arguments);
}

// For SPIR-V, oxsycl-c++ replaces the calls itself (crates/codegen/src/spirv/assertions.rs).
OXSYCL_EXPORT void __assert_fail(const char *test, const char *file, unsigned line,
                                 const char *function) {
  __assertfail(test, file, line, function, 1);
}
#endif
// NOLINTEND(bugprone-macro-parentheses, misc-definitions-in-headers)

#endif
