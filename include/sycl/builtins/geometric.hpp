// The geometric functions.
#pragma once

#include <sycl/builtins/math.hpp>

#include <limits>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

template <class X, class... Rest>
using point_t = same_t<has_reals<X> && size_of<X> <= 4, X, Rest...>;
template <class X, class... Rest>
using float_point_t = std::enable_if_t<std::is_same_v<element_t<X>, float>, point_t<X, Rest...>>;

/// Converts a point to the precision in which it is computed.
template <class X> auto widen(const X &p) {
  marray<math::wide_t<element_t<X>>, size_of<X>> result;
  OXSYCL_FOR_EACH(i, size_of<X>) result[i] = detail::lane(p, i);
  return result;
}

template <class R, class P> R narrow(const P &p) {
  if constexpr (is_non_scalar<R>)
    return detail::apply<R>([](element_t<P> x) { return element_t<R>(x); }, p);
  else
    return p[0];
}

template <class T, std::size_t N> T sum_of_products(const marray<T, N> &p, const marray<T, N> &q) {
  T sum = p[0] * q[0];
  OXSYCL_FOR_EACH(i, int(N) - 1) sum += p[i + 1] * q[i + 1];
  return sum;
}

template <class T>
inline constexpr auto large_scale = static_cast<T>(sizeof(T) == 8 ? 0x1p600 : 0x1p90);

/// A power of two by which to scale a point whose sum of `squares` overflowed or lost digits.
template <class T> T safe_scale(T squares) {
  constexpr T large = large_scale<T>;
  constexpr T least = std::numeric_limits<T>::min() / std::numeric_limits<T>::epsilon();
  return math::isinf(squares) ? 1 / large : squares < least ? large : 1;
}

template <class T, std::size_t N> T length_of(const marray<T, N> &p) {
  const T squares = detail::sum_of_products(p, p), scale = detail::safe_scale(squares);
  if (scale == 1) return math::sqrt(squares);
  const T back = scale > 1 ? 1 / large_scale<T> : large_scale<T>;
  return math::sqrt(detail::sum_of_products(p * scale, p * scale)) * back;
}

} // namespace detail

template <class X, class Y>
std::enable_if_t<(detail::size_of<X> >= 3), detail::point_t<X, Y>> cross(const X &p0, const Y &p1) {
  const auto a = detail::widen(p0), b = detail::widen(p1);
  detail::value_t<X> result{};
  OXSYCL_FOR_EACH(i, 3) {
    const int j = (i + 1) % 3, k = (i + 2) % 3;
    result[i] = a[j] * b[k] - a[k] * b[j];
  }
  return result;
}

template <class X, class Y> detail::element_t<detail::point_t<X, Y>> dot(const X &p0, const Y &p1) {
  return detail::sum_of_products(detail::widen(p0), detail::widen(p1));
}

template <class X> detail::element_t<detail::point_t<X>> length(const X &p) {
  return detail::length_of(detail::widen(p));
}

template <class X, class Y>
detail::element_t<detail::point_t<X, Y>> distance(const X &p0, const Y &p1) {
  return detail::length_of(detail::widen(p0) - detail::widen(p1));
}

template <class X> detail::point_t<X> normalize(const X &p) {
  auto v = detail::widen(p);
  auto squares = detail::sum_of_products(v, v);
  if (const auto scale = detail::safe_scale(squares); scale != 1) {
    v *= scale;
    // If an element is infinite, the finite elements are treated as zero.
    if (detail::math::isinf(detail::sum_of_products(v, v)))
      for (auto &x : v) x = sycl::copysign(decltype(squares)(detail::math::isinf(x)), x);
    squares = detail::sum_of_products(v, v);
    if (squares == 0) return p;
  }
#ifdef OXSYCL_TARGET_PTX
  return detail::narrow<detail::value_t<X>>(v * sycl::rsqrt(squares));
#else
  return detail::narrow<detail::value_t<X>>(v / sycl::sqrt(squares));
#endif
}

template <class X, class = detail::float_point_t<X>> float fast_length(const X &p) {
  return detail::math::rough::sqrt(sycl::dot(p, p));
}

template <class X, class Y, class = detail::float_point_t<X, Y>>
float fast_distance(const X &p0, const Y &p1) {
  return sycl::fast_length(p0 - p1);
}

template <class X> detail::float_point_t<X> fast_normalize(const X &p) {
  const float squares = sycl::dot(p, p);
  return p * (squares == 0 ? 1.0F : sycl::rsqrt(squares));
}

} // namespace ox_v2
} // namespace sycl
