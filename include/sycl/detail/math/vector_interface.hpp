// The member functions that vec and its swizzles share.
#pragma once

#include <sycl/access.hpp>
#include <sycl/bit_cast.hpp>
#include <sycl/detail/math/convert.hpp>
#include <sycl/detail/math/value_operators.hpp>

#include <utility>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

constexpr bool is_vec_size(int n) { return (n >= 1 && n <= 4) || n == 8 || n == 16; }

/// Three elements take the room of four.
constexpr int padded_size(int n) { return n == 3 ? 4 : n; }

/// Whether `Indexes` are a swizzle of `N` elements.
template <int N, int... Indexes>
using if_swizzle =
    std::enable_if_t<is_vec_size(sizeof...(Indexes)) && ((Indexes >= 0 && Indexes < N) && ...),
                     int>;

/// `Derived` supplies `operator[]` and `view<Indexes...>()`, which also reaches the padding.
template <class Derived, class T, int N> class vector_interface : elementwise::operators<Derived> {
public:
  using element_type = T;
  using value_type = T;

  static constexpr std::size_t size() noexcept { return N; }
  static constexpr std::size_t byte_size() noexcept { return sizeof(T) * padded_size(N); }
  OXSYCL_DEPRECATED("use size()") constexpr std::size_t get_count() const { return size(); }
  OXSYCL_DEPRECATED("use byte_size()") constexpr std::size_t get_size() const {
    return byte_size();
  }

  constexpr operator std::conditional_t<N == 1, T, not_a_scalar>() const {
    if constexpr (N == 1)
      return self()[0];
    else
      return {};
  }

  template <class U, int M = N,
            std::enable_if_t<M == 1 && !std::is_same_v<U, T> && !is_non_scalar<U>, int> = 0,
            class = decltype(static_cast<U>(std::declval<T>()))>
  constexpr explicit operator U() const {
    return static_cast<U>(self()[0]);
  }

  template <typename ConvertT, rounding_mode RoundingMode = rounding_mode::automatic>
  vec<ConvertT, N> convert() const {
    vec<ConvertT, N> result{};
    OXSYCL_FOR_EACH(i, N) result[i] = math::convert<ConvertT, RoundingMode>(self()[i]);
    return result;
  }

  template <typename AsT> constexpr AsT as() const {
    return sycl::bit_cast<AsT>(vec<T, N>(self()));
  }

  void load(std::size_t offset, const T *ptr) { read_into(self(), ptr + offset * N); }
  void load(std::size_t offset, const T *ptr) const { read_into(self(), ptr + offset * N); }
  template <sycl::access::address_space Space, sycl::access::decorated Decorated>
  void load(std::size_t offset, multi_ptr<const T, Space, Decorated> ptr) {
    load(offset, ptr.get());
  }
  template <sycl::access::address_space Space, sycl::access::decorated Decorated>
  void load(std::size_t offset, multi_ptr<const T, Space, Decorated> ptr) const {
    load(offset, ptr.get());
  }

  void store(std::size_t offset, T *ptr) const {
    const vec<T, N> value = self();
    OXSYCL_FOR_EACH(i, N) ptr[offset * N + i] = value[i];
  }
  template <sycl::access::address_space Space, sycl::access::decorated Decorated>
  void store(std::size_t offset, multi_ptr<T, Space, Decorated> ptr) const {
    store(offset, ptr.get());
  }

  template <int... I, if_swizzle<N, I...> = 0> constexpr auto swizzle() {
    return self().template view<I...>();
  }
  template <int... I, if_swizzle<N, I...> = 0> constexpr auto swizzle() const {
    return self().template view<I...>();
  }

#define OXSYCL_HALF_OF(name, first, stride)                                                        \
  template <int M = N, std::enable_if_t<(M > 1), int> = 0> constexpr auto name() {                 \
    return half_of<first, stride>(self(), std::make_integer_sequence<int, (M + 1) / 2>());         \
  }                                                                                                \
  template <int M = N, std::enable_if_t<(M > 1), int> = 0> constexpr auto name() const {           \
    return half_of<first, stride>(self(), std::make_integer_sequence<int, (M + 1) / 2>());         \
  }
  OXSYCL_HALF_OF(lo, 0, 1)
  OXSYCL_HALF_OF(hi, (M + 1) / 2, 1)
  OXSYCL_HALF_OF(even, 0, 2)
  OXSYCL_HALF_OF(odd, 1, 2)
#undef OXSYCL_HALF_OF

#define OXSYCL_ELEMENT(name, index, available)                                                     \
  template <int M = N, std::enable_if_t<((index) < M && (available)), int> = 0>                    \
  constexpr auto &name() {                                                                         \
    return self()[index];                                                                          \
  }                                                                                                \
  template <int M = N, std::enable_if_t<((index) < M && (available)), int> = 0>                    \
  constexpr auto &name() const {                                                                   \
    return self()[index];                                                                          \
  }
  // clang-format off
  OXSYCL_ELEMENT(x, 0, M <= 4) OXSYCL_ELEMENT(y, 1, M <= 4)
  OXSYCL_ELEMENT(z, 2, M <= 4) OXSYCL_ELEMENT(w, 3, M <= 4)
  OXSYCL_ELEMENT(r, 0, M == 4) OXSYCL_ELEMENT(g, 1, M == 4)
  OXSYCL_ELEMENT(b, 2, M == 4) OXSYCL_ELEMENT(a, 3, M == 4)
  OXSYCL_ELEMENT(s0, 0, true) OXSYCL_ELEMENT(s1, 1, true) OXSYCL_ELEMENT(s2, 2, true)
  OXSYCL_ELEMENT(s3, 3, true) OXSYCL_ELEMENT(s4, 4, true) OXSYCL_ELEMENT(s5, 5, true)
  OXSYCL_ELEMENT(s6, 6, true) OXSYCL_ELEMENT(s7, 7, true) OXSYCL_ELEMENT(s8, 8, true)
  OXSYCL_ELEMENT(s9, 9, true) OXSYCL_ELEMENT(sA, 10, true) OXSYCL_ELEMENT(sB, 11, true)
  OXSYCL_ELEMENT(sC, 12, true) OXSYCL_ELEMENT(sD, 13, true) OXSYCL_ELEMENT(sE, 14, true)
  OXSYCL_ELEMENT(sF, 15, true)
#undef OXSYCL_ELEMENT

#ifdef SYCL_SIMPLE_SWIZZLES
  // Every name of two to four letters. Each level appends one letter, and its index, to a prefix.
#define OXSYCL_SWIZZLE(name, ...)                                                                  \
  constexpr auto name() { return swizzle<__VA_ARGS__>(); }                                         \
  constexpr auto name() const { return swizzle<__VA_ARGS__>(); }
#define OXSYCL_SWIZZLES_3(p, x, y, z, w, ...)                                                      \
  OXSYCL_SWIZZLE(p, __VA_ARGS__)                                                                   \
  OXSYCL_SWIZZLE(p##x, __VA_ARGS__, 0) OXSYCL_SWIZZLE(p##y, __VA_ARGS__, 1)                        \
  OXSYCL_SWIZZLE(p##z, __VA_ARGS__, 2) OXSYCL_SWIZZLE(p##w, __VA_ARGS__, 3)
#define OXSYCL_SWIZZLES_2(p, x, y, z, w, i, j)                                                     \
  OXSYCL_SWIZZLE(p, i, j)                                                                          \
  OXSYCL_SWIZZLES_3(p##x, x, y, z, w, i, j, 0) OXSYCL_SWIZZLES_3(p##y, x, y, z, w, i, j, 1)        \
  OXSYCL_SWIZZLES_3(p##z, x, y, z, w, i, j, 2) OXSYCL_SWIZZLES_3(p##w, x, y, z, w, i, j, 3)
#define OXSYCL_SWIZZLES_1(p, x, y, z, w, i)                                                        \
  OXSYCL_SWIZZLES_2(p##x, x, y, z, w, i, 0) OXSYCL_SWIZZLES_2(p##y, x, y, z, w, i, 1)              \
  OXSYCL_SWIZZLES_2(p##z, x, y, z, w, i, 2) OXSYCL_SWIZZLES_2(p##w, x, y, z, w, i, 3)
#define OXSYCL_SWIZZLES(x, y, z, w)                                                                \
  OXSYCL_SWIZZLES_1(x, x, y, z, w, 0) OXSYCL_SWIZZLES_1(y, x, y, z, w, 1)                          \
  OXSYCL_SWIZZLES_1(z, x, y, z, w, 2) OXSYCL_SWIZZLES_1(w, x, y, z, w, 3)
  OXSYCL_SWIZZLES(x, y, z, w)
  OXSYCL_SWIZZLES(r, g, b, a)
#undef OXSYCL_SWIZZLES
#undef OXSYCL_SWIZZLES_1
#undef OXSYCL_SWIZZLES_2
#undef OXSYCL_SWIZZLES_3
#undef OXSYCL_SWIZZLE
#endif
    // clang-format on

    private : constexpr Derived &self() {
    return static_cast<Derived &>(*this);
  }
  constexpr const Derived &self() const { return static_cast<const Derived &>(*this); }

  template <int First, int Stride, class Self, int... I>
  static constexpr auto half_of(Self &whole, std::integer_sequence<int, I...>) {
    return whole.template view<(First + Stride * I)...>();
  }

  template <class Self> static void read_into(Self &target, const T *from) {
    vec<T, N> value{};
    OXSYCL_FOR_EACH(i, N) value[i] = from[i];
    target = value;
  }
};

/// A view of the elements `Indexes` of a vec. `T` is const in a view of a const vec.
template <class T, int... Indexes>
class swizzle_view : public vector_interface<swizzle_view<T, Indexes...>, std::remove_const_t<T>,
                                             sizeof...(Indexes)> {
  using element = std::remove_const_t<T>;
  using value = vec<element, sizeof...(Indexes)>;

public:
  /// A view is writable if no index repeats. The sum of the indexes' bits equals their bitwise OR
  /// only in that case.
  static constexpr bool is_writable =
      !std::is_const_v<T> && ((1 << Indexes) + ...) == ((1 << Indexes) | ...);

  swizzle_view(const swizzle_view &) = delete;

  constexpr T &operator[](int index) const { return elements_[source_of(index)]; }

  // The right side is copied first, because it may view the same vec.
  template <bool Writable = is_writable, std::enable_if_t<Writable, int> = 0>
  constexpr const swizzle_view &operator=(value rhs) const {
    detail::assign(*this, rhs);
    return *this;
  }

  template <class U, std::enable_if_t<is_writable && std::is_convertible_v<const U &, element> &&
                                          !std::is_same_v<U, value>,
                                      long> = 0>
  constexpr const swizzle_view &operator=(const U &rhs) const {
    return *this = value(static_cast<element>(rhs));
  }

  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it goes through a copy
  constexpr const swizzle_view &operator=(const swizzle_view &rhs) const {
    static_assert(is_writable, "this swizzle is of a const vec, or names an element twice");
    return *this = value(rhs);
  }

private:
  template <class, int> friend class sycl::vec;
  template <class, int...> friend class swizzle_view;
  template <class, class, int> friend class vector_interface;

  constexpr explicit swizzle_view(T *elements) : elements_(elements) {}

  /// Packs each index into four bits, so that a variable subscript needs no table in device memory.
  static constexpr std::uint64_t packed_indexes() {
    std::uint64_t packed = 0;
    int shift = -4;
    ((packed |= std::uint64_t(Indexes) << (shift += 4)), ...);
    return packed;
  }

  static constexpr int source_of(int index) {
    constexpr std::uint64_t packed = packed_indexes();
    return static_cast<int>(packed >> 4 * index & 15);
  }

  template <int... I> constexpr auto view() const {
    return swizzle_view<T, source_of(I)...>(elements_);
  }

  T *elements_;
};

} // namespace detail
} // namespace ox_v2
} // namespace sycl
