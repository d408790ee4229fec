// The base of all accessors, with sizes, subscripts and iterators over a block of elements.
#pragma once

#include <sycl/detail/access.hpp>
#include <sycl/detail/config.hpp>
#include <sycl/detail/fwd.hpp>
#include <sycl/detail/memory/byte_count.hpp>
#include <sycl/detail/memory/host_use.hpp>
#include <sycl/detail/standard_parts.hpp>
#include <sycl/id.hpp>
#include <sycl/multi_ptr.hpp>

#include <cstddef>
#include <cstdint>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

/// A 0-dimensional accessor is laid out as a 1-dimensional one.
constexpr int rank_of(int dimensions) { return dimensions == 0 ? 1 : dimensions; }

template <class T, access_mode Mode>
using accessed_type = std::conditional_t<Mode == access_mode::read, const T, T>;

/// The part of an array that an accessor sees. The array has the size `whole`, and the part has the
/// size `extent` and starts at `offset`.
template <int D> struct window {
  range<D> extent;
  id<D> offset;
  range<D> whole;
};

/// Walks a window row by row.
template <class T, int D> class window_iterator {
public:
  using iterator_category = std::random_access_iterator_tag;
  using value_type = std::remove_const_t<T>;
  using difference_type = std::ptrdiff_t;
  using pointer = T *;
  using reference = T &;

  window_iterator() = default;
  window_iterator(T *first, range<D> extent, range<D> whole, difference_type at)
      : first_(first), extent_(extent), whole_(whole), at_(at) {}
  template <class U, when<std::is_same_v<const U, T> && !std::is_same_v<U, T>> = 0>
  window_iterator(const window_iterator<U, D> &other)
      : window_iterator(other.first_, other.extent_, other.whole_, other.at_) {}

  T &operator[](difference_type n) const {
    const auto linear = static_cast<std::size_t>(at_ + n);
    const bool contiguous = extent_[1] == whole_[1] && extent_[D - 1] == whole_[D - 1];
    return first_[contiguous ? linear : linearize(delinearize(linear, extent_), whole_)];
  }
  T &operator*() const { return (*this)[0]; }
  T *operator->() const { return __builtin_addressof(**this); }

  window_iterator &operator+=(difference_type n) { return at_ += n, *this; }
  window_iterator &operator-=(difference_type n) { return *this += -n; }
  window_iterator &operator++() { return *this += 1; }
  window_iterator &operator--() { return *this -= 1; }
  window_iterator operator++(int) { return (*this += 1) - 1; }
  window_iterator operator--(int) { return (*this -= 1) + 1; }

  using self = const window_iterator &;
  friend window_iterator operator+(window_iterator it, difference_type n) { return it += n; }
  friend window_iterator operator+(difference_type n, window_iterator it) { return it += n; }
  friend window_iterator operator-(window_iterator it, difference_type n) { return it -= n; }
  friend difference_type operator-(self a, self b) { return a.at_ - b.at_; }
  friend bool operator==(self a, self b) { return a.at_ == b.at_; }
  friend bool operator!=(self a, self b) { return a.at_ != b.at_; }
  friend bool operator<(self a, self b) { return a.at_ < b.at_; }
  friend bool operator>(self a, self b) { return a.at_ > b.at_; }
  friend bool operator<=(self a, self b) { return a.at_ <= b.at_; }
  friend bool operator>=(self a, self b) { return a.at_ >= b.at_; }

private:
  template <class, int> friend class window_iterator;

  T *first_ = nullptr;
  range<D> extent_, whole_;
  difference_type at_ = 0;
};

/// An element as its accessor hands it out: a reference, or a legacy `sycl::atomic`.
template <class T> struct plain_element {
  using type = T &;
  OXSYCL_INLINE static T &at(T *address) { return *address; }
};
template <class T, sycl::access::address_space Space> struct atomic_element {
  using type = atomic<T, Space>;
  OXSYCL_INLINE static type at(T *address) { return type(multi_ptr<T, Space>(address)); }
};
template <class T, access_mode Mode, sycl::access::address_space Space>
using element_for =
    std::conditional_t<Mode == access_mode::atomic, atomic_element<T, Space>, plain_element<T>>;

/// The result of `a[i]` when `Left` more subscripts must follow.
template <class T, class Element, int Left> struct subscript {
  T *first;
  std::size_t row;

  OXSYCL_INLINE decltype(auto) operator[](std::size_t index) const {
    if constexpr (Left == 1)
      return Element::at(first + index);
    else
      return subscript<T, Element, 1>{first + index * row, 0};
  }
};

struct no_single_element {};

/// `State` has `base(on_misuse)`, `shape()` (a window), `identity()` and `ranged`.
template <class Derived, class T, int Dimensions, class State, class Element = plain_element<T>>
class accessor_view {
  static_assert(Dimensions >= 0 && Dimensions <= 3, "an accessor has 0 to 3 dimensions");

  static constexpr int rank = rank_of(Dimensions);
  static constexpr bool contiguous = rank == 1 || !State::ranged;
  template <class U>
  using iterator_to = std::conditional_t<contiguous, U *, window_iterator<U, rank>>;
  using scalar = std::conditional_t<Dimensions == 0, typename Element::type, no_single_element>;

public:
  using value_type = T;
  using reference = T &;
  using const_reference = const T &;
  using iterator = iterator_to<T>;
  using const_iterator = iterator_to<const T>;
  using reverse_iterator = std::reverse_iterator<iterator>;
  using const_reverse_iterator = std::reverse_iterator<const_iterator>;
  using difference_type = std::ptrdiff_t;
  using size_type = std::size_t;

  void swap(Derived &other) noexcept { std::swap(state_, other.state_); }

  size_type size() const noexcept { return state_.shape().extent.size(); }
  size_type byte_size() const noexcept { return size() * sizeof(T); }
  size_type max_size() const noexcept { return empty() ? 0 : PTRDIFF_MAX / sizeof(T); }
  bool empty() const noexcept { return size() == 0; }
  OXSYCL_DEPRECATED("use size()") size_type get_count() const noexcept { return size(); }
  OXSYCL_DEPRECATED("use byte_size()") size_type get_size() const noexcept { return byte_size(); }
  range<rank> get_range() const { return state_.shape().extent; }
  id<rank> get_offset() const { return state_.shape().offset; }

  OXSYCL_INLINE operator scalar() const {
    if constexpr (Dimensions == 0)
      return Element::at(data());
    else
      return {};
  }
  template <int D = Dimensions, when<D == 0 && !std::is_const_v<T>> = 0>
  const Derived &operator=(const T &other) const {
    *data() = other;
    return static_cast<const Derived &>(*this);
  }
  template <int D = Dimensions, when<D == 0 && !std::is_const_v<T>> = 0>
  const Derived &operator=(T &&other) const {
    *data() = std::move(other);
    return static_cast<const Derived &>(*this);
  }

  // An item<1> converts to both an id and a number. This overload wins because it is not a
  // template.
  OXSYCL_INLINE typename Element::type operator[](id<rank> index) const {
    return Element::at(first() + linearize(index, state_.shape().whole));
  }
  template <int D = Dimensions, when<(D > 0)> = 0>
  OXSYCL_INLINE decltype(auto) operator[](std::size_t index) const {
    if constexpr (D == 1) {
      return Element::at(first() + index);
    } else {
      // A copy here would keep GCC from vectorising.
      const range<D> &whole = state_.shape().whole;
      const std::size_t stride = D == 2 ? whole[1] : whole[1] * whole[D - 1];
      return subscript<T, Element, D - 1>{first() + index * stride, whole[D - 1]};
    }
  }

  iterator begin() const noexcept {
    if constexpr (contiguous)
      return first(on_misuse::terminate);
    else
      return {first(on_misuse::terminate), state_.shape().extent, state_.shape().whole, 0};
  }
  iterator end() const noexcept { return begin() + static_cast<difference_type>(size()); }
  const_iterator cbegin() const noexcept { return begin(); }
  const_iterator cend() const noexcept { return end(); }
  reverse_iterator rbegin() const noexcept { return reverse_iterator(end()); }
  reverse_iterator rend() const noexcept { return reverse_iterator(begin()); }
  const_reverse_iterator crbegin() const noexcept { return const_reverse_iterator(cend()); }
  const_reverse_iterator crend() const noexcept { return const_reverse_iterator(cbegin()); }

  // These are templates so that they match only two accessors of the same type. Other comparisons,
  // such as `a == 1`, then compare the value of a 0-dimensional accessor.
  template <class Same, when<std::is_same_v<Same, Derived>> = 0>
  friend bool operator==(const Derived &lhs, const Same &rhs) noexcept {
    return access::state(lhs).identity() == access::state(rhs).identity();
  }
  template <class Same, when<std::is_same_v<Same, Derived>> = 0>
  friend bool operator!=(const Derived &lhs, const Same &rhs) noexcept {
    return !(lhs == rhs);
  }

protected:
  friend struct access;
  accessor_view() = default;
  explicit accessor_view(State state) noexcept : state_(std::move(state)) {}

  /// `data` returns the first element of the whole array, and `first` that of the window.
  OXSYCL_INLINE T *data(on_misuse action = on_misuse::throw_exception) const {
    return static_cast<T *>(state_.base(action));
  }
  OXSYCL_INLINE T *first(on_misuse action = on_misuse::throw_exception) const {
    if constexpr (State::ranged)
      return data(action) + linearize(state_.shape().offset, state_.shape().whole);
    else
      return data(action);
  }

  State state_;
};

template <class Accessor> struct accessor_hash {
  std::size_t operator()(const Accessor &acc) const noexcept {
    return access::state(acc).identity();
  }
};

} // namespace detail
} // namespace ox_v2
} // namespace sycl
