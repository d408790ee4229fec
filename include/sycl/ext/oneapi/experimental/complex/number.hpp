// The class of sycl_ext_oneapi_complex, and its operators.
#pragma once

#include <sycl/detail/math/value_traits.hpp>
#include <sycl/stream.hpp>

#include <complex>

namespace sycl {
inline namespace ox_v2 {

namespace ext::oneapi::experimental {
template <typename T> class complex;
} // namespace ext::oneapi::experimental

namespace detail {

/// The std::complex in which a number is computed. There is none for half.
template <class T>
using standard_complex = std::complex<std::conditional_t<std::is_same_v<T, half>, float, T>>;

template <class T>
constexpr standard_complex<T> to_standard(const ext::oneapi::experimental::complex<T> &z) {
  return {z.real(), z.imag()};
}

} // namespace detail

namespace ext::oneapi::experimental {

template <typename T> class complex {
  static_assert(sycl::detail::is_real<T>, "the parts of a complex are half, float or double");

public:
  using value_type = T;

  constexpr complex(T re = T(), T im = T()) : re_(re), im_(im) {}
  template <typename X>
  constexpr complex(const complex<X> &z)
      : re_(static_cast<T>(z.real())), im_(static_cast<T>(z.imag())) {}
  template <typename X>
  constexpr complex(const std::complex<X> &z)
      : re_(static_cast<T>(z.real())), im_(static_cast<T>(z.imag())) {}
  template <typename X> constexpr operator std::complex<X>() const {
    return {static_cast<X>(re_), static_cast<X>(im_)};
  }

  constexpr T real() const { return re_; }
  constexpr T imag() const { return im_; }
  void real(T value) { re_ = value; }
  void imag(T value) { im_ = value; }

  complex &operator=(T x) {
    re_ = x, im_ = T();
    return *this;
  }

  friend complex operator+(const complex &z) { return z; }
  friend complex operator-(const complex &z) { return {-z.re_, -z.im_}; }

  friend complex operator+(const complex &z, const complex &w) {
    return {z.re_ + w.re_, z.im_ + w.im_};
  }
  friend complex operator+(const complex &z, T y) { return {z.re_ + y, z.im_}; }
  friend complex operator+(T x, const complex &w) { return {x + w.re_, w.im_}; }

  friend complex operator-(const complex &z, const complex &w) {
    return {z.re_ - w.re_, z.im_ - w.im_};
  }
  friend complex operator-(const complex &z, T y) { return {z.re_ - y, z.im_}; }
  friend complex operator-(T x, const complex &w) { return {x - w.re_, -w.im_}; }

  /// std::complex also recovers an infinite product from NaNs, with a call that keeps loops from
  /// being vectorised.
  friend complex operator*(const complex &z, const complex &w) {
    const auto a = sycl::detail::to_standard(z), b = sycl::detail::to_standard(w);
    return {static_cast<T>(a.real() * b.real() - a.imag() * b.imag()),
            static_cast<T>(a.real() * b.imag() + a.imag() * b.real())};
  }
  friend complex operator*(const complex &z, T y) { return {z.re_ * y, z.im_ * y}; }
  friend complex operator*(T x, const complex &w) { return w * x; }

  friend complex operator/(const complex &z, const complex &w) {
    return sycl::detail::to_standard(z) / sycl::detail::to_standard(w);
  }
  friend complex operator/(const complex &z, T y) { return {z.re_ / y, z.im_ / y}; }
  friend complex operator/(T x, const complex &w) { return complex(x) / w; }

  // NOLINTBEGIN(bugprone-macro-parentheses): the parameter is an operator
#define OXSYCL_ASSIGNMENT(op)                                                                      \
  friend complex &operator op## = (complex & z, T y) { return z = z op y; }                        \
  template <class X> friend complex &operator op## = (complex & z, const complex<X> &w) {          \
    return z = z op complex(w);                                                                    \
  }
  // NOLINTEND(bugprone-macro-parentheses)
  OXSYCL_ASSIGNMENT(+)
  OXSYCL_ASSIGNMENT(-)
  OXSYCL_ASSIGNMENT(*)
  OXSYCL_ASSIGNMENT(/)
#undef OXSYCL_ASSIGNMENT

  friend constexpr bool operator==(const complex &z, const complex &w) {
    return z.re_ == w.re_ && z.im_ == w.im_;
  }
  friend constexpr bool operator==(const complex &z, T y) { return z == complex(y); }
  friend constexpr bool operator==(T x, const complex &w) { return w == complex(x); }
  friend constexpr bool operator!=(const complex &z, const complex &w) { return !(z == w); }
  friend constexpr bool operator!=(const complex &z, T y) { return !(z == complex(y)); }
  friend constexpr bool operator!=(T x, const complex &w) { return !(w == complex(x)); }

  template <class Char, class Traits>
  friend std::basic_istream<Char, Traits> &operator>>(std::basic_istream<Char, Traits> &in,
                                                      complex &z) {
    sycl::detail::standard_complex<T> read;
    if (in >> read) z = read;
    return in;
  }
  template <class Char, class Traits>
  friend std::basic_ostream<Char, Traits> &operator<<(std::basic_ostream<Char, Traits> &out,
                                                      const complex &z) {
    return out << sycl::detail::to_standard(z);
  }
  friend const stream &operator<<(const stream &out, const complex &z) {
    return out << '(' << z.re_ << ',' << z.im_ << ')';
  }

private:
  T re_, im_;
};

} // namespace ext::oneapi::experimental
} // namespace ox_v2
} // namespace sycl
