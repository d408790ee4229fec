// The errors that SYCL allows its math functions, their exact results, and arguments to try.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

using real = long double;
inline constexpr real pi = 3.141592653589793238462643383279502884L;

inline real sin_pi(real x) {
  const real whole = std::rint(x);
  return std::sin(pi * (x - whole)) * (std::fmod(whole, 2) == 0 ? 1 : -1);
}
inline real cos_pi(real x) { return sin_pi(0.5L - std::fabs(std::remainder(x, 2.0L))); }
inline real root_n(real x, int n) {
  return n % 2 != 0 ? std::copysign(std::pow(std::fabs(x), 1.0L / n), x) : std::pow(x, 1.0L / n);
}

// The call, the allowed error in units of the last place, and the exact result.
// clang-format off
#define AS_IN_C(CASE, call, ulps) CASE(call, ulps, std::call)
#define FUNCTIONS_OF_C(CASE)                                                                       \
  AS_IN_C(CASE, acos(x), 4) AS_IN_C(CASE, acosh(x), 4) AS_IN_C(CASE, asin(x), 4)                   \
  AS_IN_C(CASE, asinh(x), 4) AS_IN_C(CASE, atan(x), 5) AS_IN_C(CASE, atan2(x, y), 6)               \
  AS_IN_C(CASE, atanh(x), 5) AS_IN_C(CASE, cbrt(x), 2) AS_IN_C(CASE, ceil(x), 0)                   \
  AS_IN_C(CASE, copysign(x, y), 0) AS_IN_C(CASE, cos(x), 4) AS_IN_C(CASE, cosh(x), 4)              \
  AS_IN_C(CASE, erf(x), 16) AS_IN_C(CASE, erfc(x), 16) AS_IN_C(CASE, exp(x), 3)                    \
  AS_IN_C(CASE, exp2(x), 3) AS_IN_C(CASE, expm1(x), 3) AS_IN_C(CASE, fabs(x), 0)                   \
  AS_IN_C(CASE, fdim(x, y), 0.501) AS_IN_C(CASE, floor(x), 0) AS_IN_C(CASE, fma(x, y, x), 0.501)   \
  AS_IN_C(CASE, fmax(x, y), 0) AS_IN_C(CASE, fmin(x, y), 0) AS_IN_C(CASE, fmod(x, y), 0)           \
  AS_IN_C(CASE, hypot(x, y), 4) AS_IN_C(CASE, ldexp(x, n), 0.5) AS_IN_C(CASE, log(x), 3)           \
  AS_IN_C(CASE, log2(x), 3) AS_IN_C(CASE, log10(x), 3) AS_IN_C(CASE, log1p(x), 2)                  \
  AS_IN_C(CASE, logb(x), 0) AS_IN_C(CASE, pow(x, y), 16) AS_IN_C(CASE, remainder(x, y), 0)         \
  AS_IN_C(CASE, rint(x), 0) AS_IN_C(CASE, round(x), 0) AS_IN_C(CASE, sin(x), 4)                    \
  AS_IN_C(CASE, sinh(x), 4) AS_IN_C(CASE, sqrt(x), 3) AS_IN_C(CASE, tan(x), 5)                     \
  AS_IN_C(CASE, tanh(x), 5) AS_IN_C(CASE, trunc(x), 0)
#define FUNCTIONS_OF_SYCL(CASE)                                                                   \
  CASE(acospi(x), 5, std::acos(x) / pi) CASE(asinpi(x), 5, std::asin(x) / pi)                      \
  CASE(atanpi(x), 5, std::atan(x) / pi) CASE(atan2pi(x, y), 6, std::atan2(x, y) / pi)              \
  CASE(cospi(x), 4, cos_pi(x)) CASE(sinpi(x), 4, sin_pi(x))                                        \
  CASE(tanpi(x), 6, sin_pi(x) / cos_pi(x)) CASE(exp10(x), 3, std::pow(10.0L, x))                   \
  CASE(pown(x, n), 16, std::pow(x, n)) CASE(rootn(x, n), 16, root_n(x, n))                         \
  CASE(powr(x, y), 16, x < 0 ? real(NAN) : std::pow(x, y)) CASE(rsqrt(x), 2, 1 / std::sqrt(x))
// clang-format on

template <class T> struct sample {
  T x, y;
  int n;
};

/// Mostly of moderate size, and one in four from the whole range of `T`.
template <class T> std::vector<sample<T>> samples(int count) {
  std::uint64_t state = 1;
  const auto unit = [&] {
    state = state * 6364136223846793005U + 1442695040888963407U;
    return std::ldexp(double(state >> 11), -53);
  };
  const auto number = [&](int span) {
    const double size = std::ldexp(1 + unit(), int(std::floor((2 * unit() - 1) * span)));
    return T(unit() < 0.3 ? -size : size);
  };
  std::vector<sample<T>> all;
  for (int i = 0; i < count; ++i) {
    const int span = i % 4 == 0 ? -std::numeric_limits<T>::min_exponent : 4;
    all.push_back({number(span), number(4), (i % 7 + 1) * (i % 3 == 0 ? -1 : 1)});
  }
  return all;
}
