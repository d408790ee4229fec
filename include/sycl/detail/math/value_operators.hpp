// The element-wise operators of vec, its swizzles and marray.
//
// Each is one template, which argument-dependent lookup finds through a base class. As hidden
// friends they would be declared again for every vec type and every swizzle pattern.
#pragma once

#include <sycl/detail/math/value_traits.hpp>

// Arithmetic on vec<bool, N> is legal, but applying it to the elements would give these warnings.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wbool-operation"
#pragma GCC diagnostic ignored "-Wint-in-bool-context"

namespace sycl {
inline namespace ox_v2 {
namespace detail {

template <class X, class Other> constexpr bool combines_with() {
  if constexpr (!is_non_scalar<X>)
    return false;
  else if constexpr (std::is_same_v<value_t<X>, value_t<Other>>)
    return true;
  else
    return std::is_convertible_v<const Other &, element_t<X>> ||
           (!is_non_scalar<Other> && std::is_convertible_v<const Other &, value_t<X>>);
}

/// The container type in which `L op R` is computed, if there is one.
template <class L, class R>
struct common_value : std::enable_if<combines_with<L, R>() || combines_with<R, L>(),
                                     value_t<std::conditional_t<combines_with<L, R>(), L, R>>> {};

enum class operation { compare, arithmetic, bitwise, integer, step };

template <class T> constexpr bool allows(operation op) {
  constexpr bool is_byte = std::is_same_v<T, std::byte>;
  if (op == operation::arithmetic) return !is_byte;
  if (op == operation::bitwise) return !is_real<T>;
  if (op == operation::integer) return !is_real<T> && !is_byte;
  if (op == operation::step) return !is_byte && !std::is_same_v<T, bool>;
  return true;
}

template <operation Op, class L, class R = L, class V = typename common_value<L, R>::type>
using operate_t = std::enable_if_t<allows<element_t<V>>(Op), V>;

template <class T> struct broadcast {
  T value;
  constexpr const T &operator[](int) const { return value; }
};

/// Returns an operand of an operation on `V` in a form that can be subscripted.
template <class V, class X> constexpr decltype(auto) operand(const X &x) {
  if constexpr (std::is_same_v<value_t<X>, V>)
    return x;
  else if constexpr (std::is_convertible_v<const X &, element_t<V>>)
    return broadcast<element_t<V>>{static_cast<element_t<V>>(x)};
  else
    return static_cast<V>(x);
}

/// The reference that an assignment to `X &&` returns, if `X` can be assigned to.
template <class X, class Bare = std::remove_cv_t<std::remove_reference_t<X>>>
struct assignable : std::enable_if<is_non_scalar<Bare> && std::is_same_v<X, Bare &>, X> {};
template <class X, class T, int... I>
struct assignable<X, swizzle_view<T, I...>>
    : std::enable_if<swizzle_view<T, I...>::is_writable, const swizzle_view<T, I...> &> {};

template <operation Op, class L, class R, class X = std::remove_reference_t<L>>
using assign_t = std::enable_if_t<combines_with<X, R>() && allows<element_t<X>>(Op),
                                  typename assignable<L>::type>;

template <class X> using step_t = assign_t<operation::step, X, value_t<std::remove_reference_t<X>>>;

template <class X> constexpr void assign(X &target, const value_t<X> &value) {
  OXSYCL_FOR_EACH(i, size_of<X>) target[i] = value[i];
}

template <class X> constexpr element_t<mask_t<X>> truth(bool value) {
  return static_cast<element_t<mask_t<X>>>(value ? -1 : 0);
}

namespace elementwise {

/// A base class through which argument-dependent lookup finds the operators. `Derived` makes each
/// base a different type, so that nested containers need no padding.
template <class Derived> struct operators {};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators
#define OXSYCL_BINARY_OPERATOR(op, kind)                                                           \
  template <class L, class R, class V = operate_t<operation::kind, L, R>>                          \
  constexpr V operator op(const L &lhs, const R &rhs) {                                            \
    const auto &x = detail::operand<V>(lhs);                                                       \
    const auto &y = detail::operand<V>(rhs);                                                       \
    V result{};                                                                                    \
    OXSYCL_FOR_EACH(i, size_of<V>) result[i] = static_cast<element_t<V>>(x[i] op y[i]);            \
    return result;                                                                                 \
  }                                                                                                \
  template <class L, class R = value_t<std::remove_reference_t<L>>> /* for a braced list */        \
  constexpr assign_t<operation::kind, L, R> operator op## = (L && lhs, const R &rhs) {             \
    detail::assign(lhs, lhs op rhs);                                                               \
    return lhs;                                                                                    \
  }

#define OXSYCL_TEST_OPERATOR(op, kind)                                                             \
  template <class L, class R, class V = operate_t<operation::kind, L, R>>                          \
  constexpr mask_t<V> operator op(const L &lhs, const R &rhs) {                                    \
    const auto &x = detail::operand<V>(lhs);                                                       \
    const auto &y = detail::operand<V>(rhs);                                                       \
    mask_t<V> result{};                                                                            \
    OXSYCL_FOR_EACH(i, size_of<V>) result[i] = truth<V>(x[i] op y[i]);                             \
    return result;                                                                                 \
  }

#define OXSYCL_UNARY_OPERATOR(op, kind)                                                            \
  template <class X, class V = operate_t<operation::kind, X>>                                      \
  constexpr V operator op(const X &x) {                                                            \
    V result{};                                                                                    \
    OXSYCL_FOR_EACH(i, size_of<V>) result[i] = static_cast<element_t<V>>(op x[i]);                 \
    return result;                                                                                 \
  }

#define OXSYCL_STEP_OPERATOR(op)                                                                   \
  template <class X> constexpr step_t<X> operator op(X &&x) {                                      \
    OXSYCL_FOR_EACH(i, size_of<std::remove_reference_t<X>>) op x[i];                               \
    return x;                                                                                      \
  }                                                                                                \
  template <class X, class V = value_t<std::remove_reference_t<step_t<X>>>>                        \
  constexpr V operator op(X &&x, int) {                                                            \
    const V old = x;                                                                               \
    op x;                                                                                          \
    return old;                                                                                    \
  }
// NOLINTEND(bugprone-macro-parentheses)

OXSYCL_BINARY_OPERATOR(+, arithmetic)
OXSYCL_BINARY_OPERATOR(-, arithmetic)
OXSYCL_BINARY_OPERATOR(*, arithmetic)
OXSYCL_BINARY_OPERATOR(/, arithmetic)
OXSYCL_BINARY_OPERATOR(%, integer)
OXSYCL_BINARY_OPERATOR(<<, integer)
OXSYCL_BINARY_OPERATOR(>>, integer)
OXSYCL_BINARY_OPERATOR(&, bitwise)
OXSYCL_BINARY_OPERATOR(|, bitwise)
OXSYCL_BINARY_OPERATOR(^, bitwise)
OXSYCL_TEST_OPERATOR(==, compare)
OXSYCL_TEST_OPERATOR(!=, compare)
OXSYCL_TEST_OPERATOR(<, compare)
OXSYCL_TEST_OPERATOR(>, compare)
OXSYCL_TEST_OPERATOR(<=, compare)
OXSYCL_TEST_OPERATOR(>=, compare)
OXSYCL_TEST_OPERATOR(&&, arithmetic)
OXSYCL_TEST_OPERATOR(||, arithmetic)
OXSYCL_UNARY_OPERATOR(+, arithmetic)
OXSYCL_UNARY_OPERATOR(-, arithmetic)
OXSYCL_UNARY_OPERATOR(~, bitwise)
OXSYCL_STEP_OPERATOR(++)
OXSYCL_STEP_OPERATOR(--)

#undef OXSYCL_BINARY_OPERATOR
#undef OXSYCL_TEST_OPERATOR
#undef OXSYCL_UNARY_OPERATOR
#undef OXSYCL_STEP_OPERATOR

template <class X, class V = operate_t<operation::arithmetic, X>>
constexpr mask_t<V> operator!(const X &x) {
  mask_t<V> result{};
  OXSYCL_FOR_EACH(i, size_of<V>) result[i] = truth<V>(!x[i]);
  return result;
}

} // namespace elementwise
} // namespace detail
} // namespace ox_v2
} // namespace sycl

#pragma GCC diagnostic pop
