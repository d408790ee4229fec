// SYCL 2020: "span", which is C++20's std::span for C++17.
#pragma once

#include <sycl/detail/config.hpp>

#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>
#include <vector> // std::reverse_iterator, std::data and std::size, without the streams of <iterator>

namespace sycl {
inline namespace ox_v2 {

inline constexpr std::size_t dynamic_extent = static_cast<std::size_t>(-1);

template <typename ElementType, std::size_t Extent = dynamic_extent> class span;

namespace detail {

template <class T> inline constexpr bool has_static_size = std::is_array_v<T>;
template <class T, std::size_t N> inline constexpr bool has_static_size<std::array<T, N>> = true;
template <class T, std::size_t N> inline constexpr bool has_static_size<span<T, N>> = true;

template <class Container>
using element_of = std::remove_pointer_t<decltype(std::data(std::declval<Container &>()))>;

} // namespace detail

// It is one type under C++17 and C++20, so that code built under each can be linked together.
template <typename ElementType, std::size_t Extent> class span {
  template <class T, std::size_t N = Extent>
  using if_fits = std::enable_if_t<std::is_convertible_v<T (*)[], ElementType (*)[]> &&
                                       (Extent == dynamic_extent || Extent == N),
                                   int>;
  template <class Container>
  using if_container =
      std::enable_if_t<!detail::has_static_size<std::remove_cv_t<Container>> &&
                           std::is_integral_v<decltype(std::size(std::declval<Container &>()))>,
                       if_fits<detail::element_of<Container>, dynamic_extent>>;

public:
  using element_type = ElementType;
  using value_type = std::remove_cv_t<ElementType>;
  using size_type = std::size_t;
  using difference_type = std::ptrdiff_t;
  using pointer = ElementType *;
  using const_pointer = const ElementType *;
  using reference = ElementType &;
  using const_reference = const ElementType &;
  using iterator = pointer;
  using reverse_iterator = std::reverse_iterator<iterator>;
  static constexpr size_type extent = Extent;

  template <std::size_t N = Extent, std::enable_if_t<N == 0 || N == dynamic_extent, int> = 0>
  constexpr span() noexcept {}
  constexpr span(pointer first, size_type count) : data_(first), size_(count) {}
  template <class End, std::enable_if_t<std::is_pointer_v<End>, int> = 0>
  constexpr span(pointer first, End last) : span(first, static_cast<size_type>(last - first)) {}
  template <class T, std::size_t N, if_fits<T, N> = 0>
  constexpr span(T (&array)[N]) noexcept : span(array + 0, N) {}
  template <class T, std::size_t N, if_fits<T, N> = 0>
  constexpr span(std::array<T, N> &array) noexcept : span(array.data(), N) {}
  template <class T, std::size_t N, if_fits<const T, N> = 0>
  constexpr span(const std::array<T, N> &array) noexcept : span(array.data(), N) {}
  template <class Container, if_container<Container> = 0>
  constexpr span(Container &container) : span(std::data(container), std::size(container)) {}
  template <class Container, if_container<const Container> = 0>
  constexpr span(const Container &container) : span(std::data(container), std::size(container)) {}
  template <class T, std::size_t N, if_fits<T, N> = 0>
  constexpr span(const span<T, N> &other) noexcept : span(other.data(), other.size()) {}
  template <class T, std::enable_if_t<Extent != dynamic_extent, if_fits<T>> = 0>
  constexpr explicit span(const span<T> &other) noexcept : span(other.data(), Extent) {}

  template <std::size_t Count> constexpr span<ElementType, Count> first() const {
    static_assert(Count <= Extent);
    return {data_, Count};
  }
  template <std::size_t Count> constexpr span<ElementType, Count> last() const {
    static_assert(Count <= Extent);
    return {end() - Count, Count};
  }
  template <std::size_t Offset, std::size_t Count = dynamic_extent> constexpr auto subspan() const {
    static_assert(Offset <= Extent && (Count == dynamic_extent || Count <= Extent - Offset));
    constexpr size_type rest = Extent == dynamic_extent ? Extent : Extent - Offset;
    return span<ElementType, Count == dynamic_extent ? rest : Count>(subspan(Offset, Count));
  }
  constexpr span<ElementType> first(size_type count) const { return {data_, count}; }
  constexpr span<ElementType> last(size_type count) const { return {end() - count, count}; }
  constexpr span<ElementType> subspan(size_type offset, size_type count = dynamic_extent) const {
    return {data_ + offset, count == dynamic_extent ? size() - offset : count};
  }

  constexpr size_type size() const noexcept { return Extent == dynamic_extent ? size_ : Extent; }
  constexpr size_type size_bytes() const noexcept { return size() * sizeof(ElementType); }
  [[nodiscard]] constexpr bool empty() const noexcept { return size() == 0; }

  constexpr reference operator[](size_type index) const { return data_[index]; }
  constexpr reference front() const { return *data_; }
  constexpr reference back() const { return data_[size() - 1]; }
  constexpr pointer data() const noexcept { return data_; }

  constexpr iterator begin() const noexcept { return data_; }
  constexpr iterator end() const noexcept { return data_ + size(); }
  constexpr reverse_iterator rbegin() const noexcept { return reverse_iterator(end()); }
  constexpr reverse_iterator rend() const noexcept { return reverse_iterator(begin()); }

private:
  pointer data_ = nullptr;
  size_type size_ = 0;
};

template <class T, class End> span(T *, End) -> span<T>;
template <class T, std::size_t N> span(T (&)[N]) -> span<T, N>;
template <class T, std::size_t N> span(std::array<T, N> &) -> span<T, N>;
template <class T, std::size_t N> span(const std::array<T, N> &) -> span<const T, N>;
template <class Container,
          std::enable_if_t<!detail::has_static_size<std::decay_t<Container>>, int> = 0>
span(Container &&) -> span<detail::element_of<Container>>;

template <class T, std::size_t N> auto as_bytes(span<T, N> s) noexcept {
  return span<const std::byte, N == dynamic_extent ? N : N * sizeof(T)>(
      reinterpret_cast<const std::byte *>(s.data()), s.size_bytes());
}
template <class T, std::size_t N, std::enable_if_t<!std::is_const_v<T>, int> = 0>
auto as_writable_bytes(span<T, N> s) noexcept {
  return span<std::byte, N == dynamic_extent ? N : N * sizeof(T)>(
      reinterpret_cast<std::byte *>(s.data()), s.size_bytes());
}

} // namespace ox_v2
} // namespace sycl
