// An marray of complex numbers: its element-wise functions, and the operators that it lacks.
#pragma once

#include <sycl/ext/oneapi/experimental/complex/functions.hpp>
#include <sycl/marray.hpp>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

template <std::size_t N, class F> auto array_of(F element) {
  marray<decltype(element(0)), N> result;
  for (std::size_t i = 0; i < N; ++i) result[i] = element(i);
  return result;
}

} // namespace detail

namespace ext::oneapi::experimental {

// NOLINTBEGIN(bugprone-macro-parentheses): the parameters are names, types and operators
#define OXSYCL_COMPLEXES const marray<complex<T>, N> &
#define OXSYCL_REALS const marray<T, N> &
// These two take no part in deduction, so that other numbers convert to them.
#define OXSYCL_COMPLEX const typename marray<complex<T>, N>::value_type &
#define OXSYCL_REAL typename complex<T>::value_type

#define OXSYCL_OF_ONE(name, X)                                                                     \
  template <class T, std::size_t N> auto name(X x) {                                               \
    return sycl::detail::array_of<N>([&](std::size_t i) { return experimental::name(x[i]); });     \
  }
#define OXSYCL_OF_COMPLEXES(name) OXSYCL_OF_ONE(name, OXSYCL_COMPLEXES)
OXSYCL_EACH_COMPLEX_FUNCTION(OXSYCL_OF_COMPLEXES)
OXSYCL_OF_COMPLEXES(abs)
OXSYCL_OF_COMPLEXES(arg)
OXSYCL_OF_COMPLEXES(conj)
OXSYCL_OF_COMPLEXES(imag)
OXSYCL_OF_COMPLEXES(norm)
OXSYCL_OF_COMPLEXES(real)
OXSYCL_OF_ONE(polar, OXSYCL_REALS)
OXSYCL_OF_ONE(proj, OXSYCL_REALS)

#define OXSYCL_OF_TWO(name, X, first, Y, second)                                                   \
  template <class T, std::size_t N, sycl::detail::when<sycl::detail::is_real<T>> = 0>              \
  marray<complex<T>, N> name(X x, Y y) {                                                           \
    return sycl::detail::array_of<N>(                                                              \
        [&](std::size_t i) { return experimental::name(first, second); });                         \
  }
OXSYCL_OF_TWO(polar, OXSYCL_REALS, x[i], OXSYCL_REALS, y[i])
OXSYCL_OF_TWO(polar, OXSYCL_REALS, x[i], OXSYCL_REAL, y)
OXSYCL_OF_TWO(polar, OXSYCL_REAL, x, OXSYCL_REALS, y[i])
OXSYCL_OF_TWO(pow, OXSYCL_COMPLEXES, x[i], OXSYCL_COMPLEXES, y[i])
OXSYCL_OF_TWO(pow, OXSYCL_COMPLEXES, x[i], OXSYCL_REALS, y[i])
OXSYCL_OF_TWO(pow, OXSYCL_COMPLEXES, x[i], OXSYCL_COMPLEX, y)
OXSYCL_OF_TWO(pow, OXSYCL_COMPLEXES, x[i], OXSYCL_REAL, y)
OXSYCL_OF_TWO(pow, OXSYCL_REALS, x[i], OXSYCL_COMPLEXES, y[i])
OXSYCL_OF_TWO(pow, OXSYCL_REALS, x[i], const complex<T> &, y)
OXSYCL_OF_TWO(pow, OXSYCL_COMPLEX, x, OXSYCL_COMPLEXES, y[i])
OXSYCL_OF_TWO(pow, const complex<T> &, x, OXSYCL_REALS, y[i])
OXSYCL_OF_TWO(pow, OXSYCL_REAL, x, OXSYCL_COMPLEXES, y[i])

// Each of these is a better match than marray's general operator.
#define OXSYCL_DELETED(op, ...)                                                                    \
  template <class T, std::size_t N> void operator op(__VA_ARGS__) = delete;
#define OXSYCL_NO_OPERATOR(op)                                                                     \
  OXSYCL_DELETED(op, OXSYCL_COMPLEXES, OXSYCL_COMPLEXES)                                           \
  OXSYCL_DELETED(op, OXSYCL_COMPLEXES, const complex<T> &)                                         \
  OXSYCL_DELETED(op, const complex<T> &, OXSYCL_COMPLEXES)
#define OXSYCL_NO_ASSIGNMENT(op)                                                                   \
  OXSYCL_NO_OPERATOR(op)                                                                           \
  OXSYCL_DELETED(op## =, marray<complex<T>, N> &, OXSYCL_COMPLEXES)                                \
  OXSYCL_DELETED(op## =, marray<complex<T>, N> &, const complex<T> &)
// NOLINTEND(bugprone-macro-parentheses)
OXSYCL_NO_ASSIGNMENT(%)
OXSYCL_NO_ASSIGNMENT(&)
OXSYCL_NO_ASSIGNMENT(|)
OXSYCL_NO_ASSIGNMENT(^)
OXSYCL_NO_ASSIGNMENT(<<)
OXSYCL_NO_ASSIGNMENT(>>)
OXSYCL_NO_OPERATOR(&&)
OXSYCL_NO_OPERATOR(||)
OXSYCL_NO_OPERATOR(<)
OXSYCL_NO_OPERATOR(>)
OXSYCL_NO_OPERATOR(<=)
OXSYCL_NO_OPERATOR(>=)
OXSYCL_DELETED(~, OXSYCL_COMPLEXES)
OXSYCL_DELETED(!, OXSYCL_COMPLEXES)
OXSYCL_DELETED(++, marray<complex<T>, N> &)
OXSYCL_DELETED(++, marray<complex<T>, N> &, int)
OXSYCL_DELETED(--, marray<complex<T>, N> &)
OXSYCL_DELETED(--, marray<complex<T>, N> &, int)

#undef OXSYCL_NO_ASSIGNMENT
#undef OXSYCL_NO_OPERATOR
#undef OXSYCL_DELETED
#undef OXSYCL_OF_TWO
#undef OXSYCL_OF_COMPLEXES
#undef OXSYCL_OF_ONE
#undef OXSYCL_REAL
#undef OXSYCL_COMPLEX
#undef OXSYCL_REALS
#undef OXSYCL_COMPLEXES

} // namespace ext::oneapi::experimental
} // namespace ox_v2
} // namespace sycl
