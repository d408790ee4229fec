// The relational functions.
#pragma once

#include <sycl/detail/math/apply.hpp>
#include <sycl/detail/math/bits.hpp>
#include <sycl/marray.hpp>
#include <sycl/vec.hpp>

namespace sycl {
inline namespace ox_v2 {
namespace detail {
namespace math {

template <class T> bool isequal(T x, T y) { return x == y; }
template <class T> bool isnotequal(T x, T y) { return x != y; }
template <class T> bool isgreater(T x, T y) { return x > y; }
template <class T> bool isgreaterequal(T x, T y) { return x >= y; }
template <class T> bool isless(T x, T y) { return x < y; }
template <class T> bool islessequal(T x, T y) { return x <= y; }
template <class T> bool islessgreater(T x, T y) { return x < y || x > y; }
template <class T> bool isunordered(T x, T y) { return math::isnan(x) || math::isnan(y); }
template <class T> bool isordered(T x, T y) { return !math::isunordered(x, y); }

template <class T> T bitselect(T a, T b, T c) {
  return from_bits<T>((to_bits(a) & ~to_bits(c)) | (to_bits(b) & to_bits(c)));
}

/// An integer is true when its top bit is set.
template <class C> bool is_set(C condition) {
  if constexpr (std::is_same_v<C, bool>)
    return condition;
  else
    return math::signbit(condition);
}

template <class T, class C> T select(T a, T b, C c) { return math::is_set(c) ? b : a; }

} // namespace math

/// The return type of `any` and `all`.
template <class X, class T = element_t<X>>
using verdict_t = std::enable_if_t<(is_integer<T> && std::is_signed_v<T>) ||
                                       (std::is_same_v<T, bool> && is_non_scalar<X>),
                                   std::conditional_t<is_vec_like<X>, int, bool>>;

template <class X> int count_set(const X &x) {
  int count = 0;
  OXSYCL_FOR_EACH(i, size_of<X>) count += math::is_set(detail::lane(x, i));
  return count;
}

/// Whether `C` has one condition for each element of `X`.
template <class X, class C>
inline constexpr bool selects =
    std::is_same_v<mask_t<X>, mask_t<C>> &&
    (is_vec_like<X> ? has_integers<C> : std::is_same_v<element_t<C>, bool>);

} // namespace detail

#define OXSYCL_SCALAR_TEST_1(name, T)                                                              \
  template <int = 0> bool name(T x) { return detail::math::name(x); }
#define OXSYCL_SCALAR_TEST_2(name, T)                                                              \
  template <int = 0> bool name(T x, T y) { return detail::math::name(x, y); }
#define OXSYCL_TEST_1(name)                                                                        \
  OXSYCL_FOR_REALS(OXSYCL_SCALAR_TEST_1, name)                                                     \
  template <class X> detail::mask_t<detail::reals_t<X>> name(const X &x) {                         \
    return OXSYCL_APPLY(detail::mask_t<X>, detail::math::name, x);                                 \
  }
#define OXSYCL_TEST_2(name)                                                                        \
  OXSYCL_FOR_REALS(OXSYCL_SCALAR_TEST_2, name)                                                     \
  template <class X, class Y> detail::mask_t<detail::reals_t<X, Y>> name(const X &x, const Y &y) { \
    return OXSYCL_APPLY(detail::mask_t<X>, detail::math::name, x, y);                              \
  }

OXSYCL_TEST_1(isfinite)
OXSYCL_TEST_1(isinf)
OXSYCL_TEST_1(isnan)
OXSYCL_TEST_1(isnormal)
OXSYCL_TEST_1(signbit)
OXSYCL_TEST_2(isequal)
OXSYCL_TEST_2(isgreater)
OXSYCL_TEST_2(isgreaterequal)
OXSYCL_TEST_2(isless)
OXSYCL_TEST_2(islessequal)
OXSYCL_TEST_2(islessgreater)
OXSYCL_TEST_2(isnotequal)
OXSYCL_TEST_2(isordered)
OXSYCL_TEST_2(isunordered)

#undef OXSYCL_SCALAR_TEST_1
#undef OXSYCL_SCALAR_TEST_2
#undef OXSYCL_TEST_1
#undef OXSYCL_TEST_2

OXSYCL_GENERIC_3(gennumber_t, bitselect)

template <class X> detail::verdict_t<X> any(const X &x) { return detail::count_set(x) != 0; }

template <class X> detail::verdict_t<X> all(const X &x) {
  return detail::count_set(x) == detail::size_of<X>;
}

template <class T>
detail::same_t<detail::is_real<T> || detail::is_integer<T>, T> select(T a, T b, bool c) {
  return c ? b : a;
}

template <class X, class Y, class C>
detail::same_t<detail::is_non_scalar<X> && detail::has_numbers<X> && detail::selects<X, C>, X, Y>
select(const X &a, const Y &b, const C &c) {
  return OXSYCL_APPLY(detail::value_t<X>, detail::math::select, a, b, c);
}

} // namespace ox_v2
} // namespace sycl
