// The math functions.
#pragma once

#include <sycl/detail/math/apply.hpp>
#include <sycl/detail/math/derived.hpp>
#include <sycl/marray.hpp>
#include <sycl/multi_ptr.hpp>
#include <sycl/vec.hpp>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

/// Gives the type `R` if a `T` can be written through a `Ptr`.
template <class Ptr, class T, class R> struct if_output {};
template <class T, class R> struct if_output<T *, T, R> : std::enable_if<true, R> {};
template <class T, addrspace Space, sycl::access::decorated D, class R>
struct if_output<multi_ptr<T, Space, D>, T, R>
    : std::enable_if<Space != addrspace::constant_space, R> {};
template <class Ptr, class T, class R> using if_output_t = typename if_output<Ptr, T, R>::type;

/// Like `apply`, for an `f` that also writes its last argument, which is an element of `output`.
template <class R, class F, class Out, class... Args>
R apply_with_output(F f, Out &output, const Args &...args) {
  R result{};
  Out second{};
  OXSYCL_FOR_EACH(i, size_of<R>) result[i] = f(detail::lane(args, i)..., second[i]);
  output = second;
  return result;
}

template <class X, class K>
using reals_and_ints_t =
    std::enable_if_t<std::is_same_v<value_t<K>, with_element_t<X, int>>, reals_t<X>>;

template <class U> struct real_of_code {};
template <> struct real_of_code<std::uint16_t> : std::enable_if<true, half> {};
template <> struct real_of_code<std::uint32_t> : std::enable_if<true, float> {};
template <> struct real_of_code<unsigned long> : std::enable_if<true, double> {};
template <> struct real_of_code<unsigned long long> : std::enable_if<true, double> {};

} // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define OXSYCL_SCALAR_1(name, T)                                                                   \
  template <int = 0> T name(T x) { return detail::math::name(x); }
#define OXSYCL_SCALAR_2(name, T)                                                                   \
  template <int = 0> T name(T x, T y) { return detail::math::name(x, y); }
#define OXSYCL_SCALAR_3(name, T)                                                                   \
  template <int = 0> T name(T x, T y, T z) { return detail::math::name(x, y, z); }
#define OXSYCL_MATH_1(name) OXSYCL_FOR_REALS(OXSYCL_SCALAR_1, name) OXSYCL_GENERIC_1(reals_t, name)
#define OXSYCL_MATH_2(name) OXSYCL_FOR_REALS(OXSYCL_SCALAR_2, name) OXSYCL_GENERIC_2(reals_t, name)
#define OXSYCL_MATH_3(name) OXSYCL_FOR_REALS(OXSYCL_SCALAR_3, name) OXSYCL_GENERIC_3(reals_t, name)

#define OXSYCL_SCALAR_WITH_INT(name, T)                                                            \
  template <int = 0> T name(T x, int k) { return detail::math::name(x, k); }
#define OXSYCL_MATH_WITH_INT(name)                                                                 \
  OXSYCL_FOR_REALS(OXSYCL_SCALAR_WITH_INT, name)                                                   \
  template <class X, class K> detail::reals_and_ints_t<X, K> name(const X &x, const K &k) {        \
    return OXSYCL_APPLY(detail::value_t<X>, detail::math::name, x, k);                             \
  }

// `Out` is the element type of the second result, in terms of the argument's element type `T`.
#define OXSYCL_SCALAR_WITH_OUTPUT(name, Real, Out)                                                 \
  template <class Ptr, class T = Real> detail::if_output_t<Ptr, Out, Real> name(Real x, Ptr out) { \
    return detail::math::name(x, *out);                                                            \
  }
#define OXSYCL_MATH_WITH_OUTPUT(name, Out)                                                         \
  OXSYCL_SCALAR_WITH_OUTPUT(name, float, Out)                                                      \
  OXSYCL_SCALAR_WITH_OUTPUT(name, double, Out)                                                     \
  OXSYCL_SCALAR_WITH_OUTPUT(name, half, Out)                                                       \
  template <class X, class Ptr, class T = detail::element_t<X>>                                    \
  detail::if_output_t<Ptr, detail::with_element_t<X, Out>, detail::reals_t<X>> name(const X &x,    \
                                                                                    Ptr out) {     \
    return detail::apply_with_output<detail::value_t<X>>(detail::math::name<T>, *out, x);          \
  }

#define OXSYCL_SCALAR_REMQUO(name, T)                                                              \
  template <class Ptr> detail::if_output_t<Ptr, int, T> name(T x, T y, Ptr quo) {                  \
    return detail::math::name(x, y, *quo);                                                         \
  }
#define OXSYCL_SCALAR_ILOGB(name, T)                                                               \
  template <int = 0> int name(T x) { return detail::math::name(x); }
// NOLINTEND(bugprone-macro-parentheses)

OXSYCL_LIBRARY_FUNCTIONS(OXSYCL_MATH_1, OXSYCL_MATH_2)
OXSYCL_MATH_1(acospi)
OXSYCL_MATH_1(asinpi)
OXSYCL_MATH_1(atanpi)
OXSYCL_MATH_1(ceil)
OXSYCL_MATH_1(cospi)
OXSYCL_MATH_1(exp10)
OXSYCL_MATH_1(fabs)
OXSYCL_MATH_1(floor)
OXSYCL_MATH_1(lgamma)
OXSYCL_MATH_1(rint)
OXSYCL_MATH_1(rsqrt)
OXSYCL_MATH_1(sinpi)
OXSYCL_MATH_1(sqrt)
OXSYCL_MATH_1(tanpi)
OXSYCL_MATH_1(trunc)
OXSYCL_MATH_2(atan2pi)
OXSYCL_MATH_2(copysign)
OXSYCL_MATH_2(fmax)
OXSYCL_MATH_2(fmin)
OXSYCL_MATH_2(maxmag)
OXSYCL_MATH_2(minmag)
OXSYCL_MATH_2(nextafter)
OXSYCL_MATH_2(powr)
OXSYCL_MATH_3(fma)
OXSYCL_MATH_3(mad)
OXSYCL_MATH_WITH_INT(ldexp)
OXSYCL_MATH_WITH_INT(pown)
OXSYCL_MATH_WITH_INT(rootn)
OXSYCL_MATH_WITH_OUTPUT(fract, T)
OXSYCL_MATH_WITH_OUTPUT(frexp, int)
OXSYCL_MATH_WITH_OUTPUT(lgamma_r, int)
OXSYCL_MATH_WITH_OUTPUT(modf, T)
OXSYCL_MATH_WITH_OUTPUT(sincos, T)
OXSYCL_FOR_REALS(OXSYCL_SCALAR_REMQUO, remquo)
OXSYCL_FOR_REALS(OXSYCL_SCALAR_ILOGB, ilogb)

#undef OXSYCL_SCALAR_1
#undef OXSYCL_SCALAR_2
#undef OXSYCL_SCALAR_3
#undef OXSYCL_MATH_1
#undef OXSYCL_MATH_2
#undef OXSYCL_MATH_3
#undef OXSYCL_SCALAR_WITH_INT
#undef OXSYCL_MATH_WITH_INT
#undef OXSYCL_SCALAR_WITH_OUTPUT
#undef OXSYCL_MATH_WITH_OUTPUT
#undef OXSYCL_SCALAR_REMQUO
#undef OXSYCL_SCALAR_ILOGB

template <class X> detail::reals_t<X> fmax(const X &x, detail::element_t<X> y) {
  return OXSYCL_APPLY(detail::value_t<X>, detail::math::fmax, x, y);
}

template <class X> detail::reals_t<X> fmin(const X &x, detail::element_t<X> y) {
  return OXSYCL_APPLY(detail::value_t<X>, detail::math::fmin, x, y);
}

template <class X> detail::reals_t<X> ldexp(const X &x, int k) {
  return OXSYCL_APPLY(detail::value_t<X>, detail::math::ldexp, x, k);
}

template <class X> detail::with_element_t<detail::reals_t<X>, int> ilogb(const X &x) {
  using result = detail::with_element_t<X, int>;
  return OXSYCL_APPLY(result, detail::math::ilogb, x);
}

template <class X, class Y, class Ptr>
detail::if_output_t<Ptr, detail::with_element_t<X, int>, detail::reals_t<X, Y>>
remquo(const X &x, const Y &y, Ptr quo) {
  return detail::apply_with_output<detail::value_t<X>>(detail::math::remquo<detail::element_t<X>>,
                                                       *quo, x, y);
}

template <int = 0> half nan(std::uint16_t nancode) { return detail::math::nan<half>(nancode); }
template <int = 0> float nan(std::uint32_t nancode) { return detail::math::nan<float>(nancode); }
template <int = 0> double nan(std::uint64_t nancode) { return detail::math::nan<double>(nancode); }

template <class X, class T = typename detail::real_of_code<detail::element_t<X>>::type,
          class R = detail::with_element_t<X, T>>
std::enable_if_t<detail::is_non_scalar<X> || std::is_same_v<X, unsigned long long>, R>
nan(const X &nancode) {
  return OXSYCL_APPLY(R, detail::math::nan<T>, nancode);
}

} // namespace ox_v2
} // namespace sycl
