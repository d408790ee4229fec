// What the operators and built-in functions need to know about scalars, vec, swizzles and marray.
#pragma once

#include <sycl/half.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>

// At -O2, GCC does not unroll a loop over a vector's elements, and so keeps the vector in memory.
#ifdef __clang__
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares i
#define OXSYCL_FOR_EACH(i, count) for (int i = 0; i < (count); ++i)
#else
#define OXSYCL_FOR_EACH(i, count) _Pragma("GCC unroll 16") for (int i = 0; i < (count); ++i)
#endif

namespace sycl {
inline namespace ox_v2 {

template <typename DataT, int NumElements> class vec;
template <typename DataT, std::size_t NumElements> class marray;

namespace detail {

template <class T, int... Indexes> class swizzle_view;

enum class value_kind { scalar, vec, marray };

// A shape has the `element` type, the `size`, and the `value` type that holds such elements.
// `with<U>` is that type for other elements. A swizzle has the shape of the vec that it gives.
template <class T> struct scalar_shape {
  static constexpr value_kind kind = value_kind::scalar;
  static constexpr int size = 1;
  using element = T;
  using value = T;
  template <class U> using with = U;
};
template <class T, int N> struct vec_shape {
  static constexpr value_kind kind = value_kind::vec;
  static constexpr int size = N;
  using element = T;
  using value = vec<T, N>;
  template <class U> using with = vec<U, N>;
};
template <class T, std::size_t N> struct marray_shape {
  static constexpr value_kind kind = value_kind::marray;
  static constexpr int size = static_cast<int>(N);
  using element = T;
  using value = marray<T, N>;
  template <class U> using with = marray<U, N>;
};

// Overloads rather than specialisations, so that a class derived from vec counts as one.
template <class, class T, int N> vec_shape<T, N> find_shape(const vec<T, N> *);
template <class, class T, std::size_t N> marray_shape<T, N> find_shape(const marray<T, N> *);
template <class, class T, int... I>
vec_shape<std::remove_const_t<T>, sizeof...(I)> find_shape(const swizzle_view<T, I...> *);
template <class X> scalar_shape<X> find_shape(...);

template <class X>
struct shape_of : decltype(detail::find_shape<std::remove_cv_t<X>>(static_cast<X *>(nullptr))) {};

template <class X> using element_t = typename shape_of<X>::element;
template <class X> using value_t = typename shape_of<X>::value;
template <class X, class U> using with_element_t = typename shape_of<X>::template with<U>;

template <class X> inline constexpr int size_of = shape_of<X>::size;
template <class X> inline constexpr bool is_vec_like = shape_of<X>::kind == value_kind::vec;
template <class X> inline constexpr bool is_non_scalar = shape_of<X>::kind != value_kind::scalar;

template <class T>
inline constexpr bool is_real =
    std::is_same_v<T, float> || std::is_same_v<T, double> || std::is_same_v<T, half>;
template <class T>
inline constexpr bool is_integer = std::is_integral_v<T> && !std::is_same_v<T, bool>;

template <std::size_t Bytes>
using int_of_size = std::conditional_t<
    Bytes == 1, std::int8_t,
    std::conditional_t<Bytes == 2, std::int16_t,
                       std::conditional_t<Bytes == 4, std::int32_t, std::int64_t>>>;
template <std::size_t Bytes> using uint_of_size = std::make_unsigned_t<int_of_size<Bytes>>;

/// What a comparison gives: bool, an marray of bool, or a vec of 0 and -1.
template <class X>
using mask_t =
    with_element_t<X, std::conditional_t<is_vec_like<X>, int_of_size<sizeof(element_t<X>)>, bool>>;

/// How many elements `Arg` adds to a container of `T` being constructed; negative if it cannot.
template <value_kind Kind, class T, class Arg>
inline constexpr int elements_from =
    shape_of<Arg>::kind == Kind && std::is_same_v<element_t<Arg>, T> ? size_of<Arg>
    : std::is_convertible_v<const Arg &, T>                          ? 1
                                                                     : -0x10000;

/// Writes the elements of `arg` at `out`, and returns the position after them.
template <class T, class Arg> constexpr T *append_elements(T *out, const Arg &arg) {
  if constexpr (is_non_scalar<Arg> && std::is_same_v<element_t<Arg>, T>) {
    OXSYCL_FOR_EACH(i, size_of<Arg>) out[i] = arg[i];
    return out + size_of<Arg>;
  } else {
    *out = static_cast<T>(arg);
    return out + 1;
  }
}

/// A container of one element converts to that element. Larger containers convert to this useless
/// type instead.
struct not_a_scalar {};

} // namespace detail
} // namespace ox_v2
} // namespace sycl
