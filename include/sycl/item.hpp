// SYCL 2020: "item class".
#pragma once

#include <sycl/detail/access.hpp>
#include <sycl/id.hpp>

namespace sycl {
inline namespace ox_v2 {

template <int Dimensions, bool WithOffset> class item {
public:
  static constexpr int dimensions = Dimensions;

  item() = delete;

  constexpr id<Dimensions> get_id() const noexcept { return id_; }
  constexpr std::size_t get_id(int dimension) const noexcept { return id_[dimension]; }
  constexpr std::size_t operator[](int dimension) const noexcept { return id_[dimension]; }
  constexpr range<Dimensions> get_range() const noexcept { return range_; }
  constexpr std::size_t get_range(int dimension) const noexcept { return range_[dimension]; }
  constexpr std::size_t get_linear_id() const noexcept {
    return detail::linearize(id_ - offset_, range_);
  }

  template <bool Has = WithOffset, std::enable_if_t<Has, int> = 0>
  OXSYCL_DEPRECATED("add the offset in the kernel")
  constexpr id<Dimensions> get_offset() const noexcept {
    return offset_;
  }

  template <bool Wanted, std::enable_if_t<Wanted && !WithOffset, int> = 0>
  constexpr operator item<Dimensions, Wanted>() const noexcept {
    return detail::access::make<item<Dimensions, true>>(id_, range_);
  }

  constexpr operator detail::index_conversion<Dimensions>() const noexcept { return id_; }

  friend constexpr bool operator==(const item &lhs, const item &rhs) noexcept {
    return lhs.id_ == rhs.id_ && lhs.range_ == rhs.range_ && lhs.offset_ == rhs.offset_;
  }
  friend constexpr bool operator!=(const item &lhs, const item &rhs) noexcept {
    return !(lhs == rhs);
  }

private:
  friend struct detail::access;
  /// `at` includes the offset.
  constexpr item(const id<Dimensions> &at, const range<Dimensions> &extent,
                 const id<Dimensions> &offset = {}) noexcept
      : id_(at), range_(detail::copy_index(extent)), offset_(detail::copy_index(offset)) {}

  id<Dimensions> id_;
  range<Dimensions> range_;
  id<Dimensions> offset_;
};

} // namespace ox_v2
} // namespace sycl
