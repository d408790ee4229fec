// The complex arithmetic of the device library, on which std::complex relies.
//
// Infinities and NaNs give the special values of C's Annex G.
#pragma once

#if defined(OXSYCL_TARGET_SPIRV) || defined(OXSYCL_TARGET_PTX)

#include <sycl/detail/math/target.hpp>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

template <class T> struct complex_of;
template <> struct complex_of<float> {
  using type = _Complex float;
};
template <> struct complex_of<double> {
  using type = _Complex double;
};

template <class T> class complex {
  using C = typename complex_of<T>::type;

#define OXSYCL_REAL(name)                                                                          \
  template <class... Args> static T real_##name(Args... args) {                                    \
    if constexpr (sizeof(T) == 8)                                                                  \
      return OXSYCL_F64(name)(args...);                                                            \
    else                                                                                           \
      return OXSYCL_F32(name)(args...);                                                            \
  }
  OXSYCL_LIBRARY_FUNCTIONS(OXSYCL_REAL, OXSYCL_REAL)
#undef OXSYCL_REAL

  static constexpr T infinity = __builtin_inff();
  static constexpr T right_angle = 1.57079632679489661923;
  static T size(T x) { return __builtin_elementwise_abs(x); }
  static T with_sign(T x, T sign) { return __builtin_elementwise_copysign(x, sign); }
  static T re(C z) { return __real__ z; }
  static T im(C z) { return __imag__ z; }
  static C of(T x, T y) { return __builtin_complex(x, y); }
  static C times_i(C z) { return of(-im(z), re(z)); }
  static C over_i(C z) { return of(im(z), -re(z)); }
  static bool is_infinite(T x, T y) { return size(x) == infinity || size(y) == infinity; }
  static bool is_finite(T x) { return size(x) < infinity; }
  static bool is_lost(C z) { return re(z) != re(z) && im(z) != im(z); }

  /// Replaces an infinite number by a finite one in the same direction, and NaN by zero.
  static void to_direction(T &x, T &y) {
    const bool infinite = is_infinite(x, y);
    const auto part = [&](T v) {
      return infinite || v != v ? with_sign(size(v) == infinity ? 1 : 0, v) : v;
    };
    x = part(x), y = part(y);
  }

public:
  static C product(T a, T b, T c, T d) {
    const C plain = of(a * c - b * d, a * d + b * c);
    if (!is_lost(plain) || !(is_infinite(a, b) || is_infinite(c, d))) return plain;
    to_direction(a, b), to_direction(c, d);
    return of(infinity * (a * c - b * d), infinity * (a * d + b * c));
  }

  static C quotient(T a, T b, T c, T d) {
    if (c == 0 && d == 0) return of(with_sign(infinity, c) * a, with_sign(infinity, c) * b);
    const bool vanishes = is_infinite(c, d), explodes = is_infinite(a, b);
    if (vanishes != explodes) {
      vanishes ? to_direction(c, d) : to_direction(a, b);
      const T scale = vanishes ? 0 : infinity;
      return of(scale * (a * c + b * d), scale * (b * c - a * d));
    }
    // Smith's method: dividing by the larger part first keeps the squares from overflowing.
    const bool wide = size(c) >= size(d);
    const T ratio = wide ? d / c : c / d, divisor = wide ? c + d * ratio : c * ratio + d;
    return wide ? of((a + b * ratio) / divisor, (b - a * ratio) / divisor)
                : of((a * ratio + b) / divisor, (b * ratio - a) / divisor);
  }

  static C proj(C z) { return is_infinite(re(z), im(z)) ? of(infinity, with_sign(0, im(z))) : z; }

  static C exp(C z) {
    const T radius = real_exp(re(z));
    if (im(z) == 0) return of(radius, im(z));
    if (size(re(z)) == infinity && !is_finite(im(z))) return of(radius, radius * 0);
    return of(radius * real_cos(im(z)), radius * real_sin(im(z)));
  }

  static C log(C z) {
    const T x = re(z), y = im(z), radius = real_hypot(x, y);
    const T major = size(x) > size(y) ? x : y, minor = size(x) > size(y) ? y : x;
    const bool near_one = radius > T(0.75F) && radius < T(1.5F);
    return of(near_one ? real_log1p((major - 1) * (major + 1) + minor * minor) / 2
                       : real_log(radius),
              real_atan2(y, x));
  }

  static C pow(C z, C w) {
    if (re(z) == 0 && im(z) == 0) return of(re(w) == 0 && im(w) == 0 ? 1 : 0, 0);
    const C l = log(z);
    return exp(product(re(w), im(w), re(l), im(l)));
  }

  static C sqrt(C z) {
    const T x = re(z), y = im(z);
    if (x == 0 && y == 0) return of(0, y);
    if (size(y) == infinity) return of(infinity, y);
    const T major = __builtin_elementwise_sqrt(size(x) / 2 + real_hypot(x / 2, y / 2));
    const T minor = y / (2 * major);
    return x >= 0 ? of(major, minor) : of(size(minor), with_sign(major, y));
  }

  static C sinh(C z) {
    const T x = re(z), y = im(z);
    if (y == 0) return of(real_sinh(x), y);
    if (!is_finite(y) && (x == 0 || size(x) == infinity)) return of(x, y - y);
    return of(real_sinh(x) * real_cos(y), real_cosh(x) * real_sin(y));
  }
  static C cosh(C z) {
    const T x = re(z), y = im(z);
    if (y == 0) return of(real_cosh(x), with_sign(1, x) * y);
    if (!is_finite(y) && x == 0) return of(y - y, x);
    if (!is_finite(y) && size(x) == infinity) return of(infinity, y - y);
    return of(real_cosh(x) * real_cos(y), real_sinh(x) * real_sin(y));
  }
  static C tanh(C z) {
    const T x = re(z), y = im(z);
    if (y == 0) return of(real_tanh(x), y);
    if (!is_finite(y))
      return size(x) == infinity ? of(with_sign(1, x), with_sign(0, y))
                                 : of(x == 0 ? x : y - y, y - y);
    const T s = real_sinh(x), c = real_cos(y), divisor = s * s + c * c;
    return of(size(x) > 20 ? with_sign(1, x) : s * real_cosh(x) / divisor,
              real_sin(y) * c / divisor);
  }
  static C sin(C z) { return over_i(sinh(times_i(z))); }
  static C cos(C z) { return cosh(times_i(z)); }
  static C tan(C z) { return over_i(tanh(times_i(z))); }

  // Kahan's formulas, from the square roots of 1 - z and 1 + z, keep the branch cuts' signs.
  static C asin(C z) {
    if (is_infinite(re(z), im(z)))
      return of(real_atan2(re(z), size(im(z))), with_sign(infinity, im(z)));
    if (re(z) == 0) return of(re(z), real_asinh(im(z)));
    const C m = sqrt(of(1 - re(z), -im(z))), p = sqrt(of(1 + re(z), im(z)));
    return of(real_atan2(re(z), re(m) * re(p) - im(m) * im(p)),
              real_asinh(re(m) * im(p) - im(m) * re(p)));
  }
  static C acos(C z) {
    if (is_infinite(re(z), im(z)))
      return of(real_atan2(size(im(z)), re(z)), -with_sign(infinity, im(z)));
    if (re(z) == 0) return of(right_angle, -real_asinh(im(z)));
    const C m = sqrt(of(1 - re(z), -im(z))), p = sqrt(of(1 + re(z), im(z)));
    return of(2 * real_atan2(re(m), re(p)), real_asinh(re(p) * im(m) - im(p) * re(m)));
  }
  static C acosh(C z) {
    const C angle = acos(z);
    return of(size(im(angle)), with_sign(re(angle), im(z)));
  }
  static C asinh(C z) { return over_i(asin(times_i(z))); }
  static C atanh(C z) {
    const T x = size(re(z)), y = im(z);
    if (is_infinite(x, y)) return of(with_sign(0, re(z)), y != y ? y : with_sign(right_angle, y));
    if (x == 0) return of(re(z), real_atan(y));
    return of(with_sign(real_log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4, re(z)),
              real_atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2);
  }
  static C atan(C z) { return over_i(atanh(times_i(z))); }
};

} // namespace detail
} // namespace ox_v2
} // namespace sycl

#endif
