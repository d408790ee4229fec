// The math functions of sycl_ext_oneapi_complex. They go through std::complex, whose functions come
// from the C library on a CPU, and from detail/math/device_complex.hpp on other devices.
#pragma once

#include <sycl/builtins/math.hpp>
#include <sycl/ext/oneapi/experimental/complex/number.hpp>

// The functions from one complex number to another, apart from conj.
// clang-format off
#define OXSYCL_EACH_COMPLEX_FUNCTION(EACH)                                                             \
  EACH(acos) EACH(acosh) EACH(asin) EACH(asinh) EACH(atan) EACH(atanh) EACH(cos) EACH(cosh)        \
  EACH(exp) EACH(log) EACH(log10) EACH(proj) EACH(sin) EACH(sinh) EACH(sqrt) EACH(tan) EACH(tanh)
// clang-format on

namespace sycl {
inline namespace ox_v2 {
namespace detail {

/// The type of the parts when a real number is treated as a complex one. As in <complex>, an
/// integer counts as a double.
template <class T>
using part_t = std::enable_if_t<is_real<T> || std::is_integral_v<T>,
                                std::conditional_t<is_real<T>, T, double>>;

/// The wider of two types of parts. An integer does not count, so `pow(z, 2)` needs no double.
template <class T, class U, class = part_t<T>, class = part_t<U>>
using wider_t = std::conditional_t<!is_real<U> || (is_real<T> && sizeof(T) >= sizeof(U)), T, U>;

} // namespace detail

namespace ext::oneapi::experimental {

template <class T> constexpr T real(const complex<T> &z) { return z.real(); }
template <class T> constexpr T imag(const complex<T> &z) { return z.imag(); }
template <class T> T abs(const complex<T> &z) { return sycl::hypot(z.real(), z.imag()); }
template <class T> T arg(const complex<T> &z) { return sycl::atan2(z.imag(), z.real()); }
template <class T> T norm(const complex<T> &z) { return z.real() * z.real() + z.imag() * z.imag(); }
template <class T> complex<T> conj(const complex<T> &z) { return {z.real(), -z.imag()}; }
template <class T> complex<T> polar(const T &rho, const T &theta = T()) {
  // An infinite length times a sine of 0 would be NaN.
  return {rho * sycl::cos(theta), theta == 0 ? theta : rho * sycl::sin(theta)};
}

#define OXSYCL_FUNCTION(name)                                                                      \
  template <class T> complex<T> name(const complex<T> &z) {                                        \
    return std::name(sycl::detail::to_standard(z));                                                \
  }
OXSYCL_EACH_COMPLEX_FUNCTION(OXSYCL_FUNCTION)
#undef OXSYCL_FUNCTION

template <class T, class U>
complex<sycl::detail::wider_t<T, U>> pow(const complex<T> &z, const complex<U> &w) {
  using wide = complex<sycl::detail::wider_t<T, U>>;
  return std::pow(sycl::detail::to_standard(wide(z)), sycl::detail::to_standard(wide(w)));
}
template <class T, class U, class Part = sycl::detail::wider_t<T, U>>
complex<Part> pow(const complex<T> &z, const U &y) {
  return experimental::pow(z, complex<Part>(static_cast<Part>(y)));
}
template <class T, class U, class Part = sycl::detail::wider_t<T, U>>
complex<Part> pow(const T &x, const complex<U> &w) {
  return experimental::pow(complex<Part>(static_cast<Part>(x)), w);
}

#define OXSYCL_OF_REAL(specifier, name)                                                            \
  template <class T, class Part = sycl::detail::part_t<T>> specifier auto name(T x) {              \
    return experimental::name(complex<Part>(static_cast<Part>(x)));                                \
  }
OXSYCL_OF_REAL(constexpr, real)
OXSYCL_OF_REAL(constexpr, imag)
OXSYCL_OF_REAL(inline, arg)
OXSYCL_OF_REAL(inline, norm)
OXSYCL_OF_REAL(inline, conj)
OXSYCL_OF_REAL(inline, proj)
#undef OXSYCL_OF_REAL

} // namespace ext::oneapi::experimental
} // namespace ox_v2
} // namespace sycl
