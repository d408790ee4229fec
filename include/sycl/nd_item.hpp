// SYCL 2020: "nd_item class".
#pragma once

#include <sycl/group.hpp>
#include <sycl/nd_range.hpp>
#include <sycl/sub_group.hpp>

namespace sycl {
inline namespace ox_v2 {

template <int Dimensions = 1> class nd_item : public detail::group_member<Dimensions> {
  using base = detail::group_member<Dimensions>;
  using base::axis;

public:
  nd_item() = delete;

  std::size_t get_global_id(int dimension) const noexcept {
    return detail::hw::global_id(this->state_, axis(dimension)) + offset_[dimension];
  }
  std::size_t get_local_id(int dimension) const noexcept {
    return detail::hw::local_id(this->state_, axis(dimension));
  }
  std::size_t get_group(int dimension) const noexcept {
    return detail::hw::group_id(this->state_, axis(dimension));
  }
  std::size_t get_global_range(int dimension) const noexcept {
    return detail::hw::global_size(this->state_, axis(dimension));
  }
  std::size_t get_local_range(int dimension) const noexcept {
    return detail::hw::local_size(this->state_, axis(dimension));
  }
  std::size_t get_group_range(int dimension) const noexcept {
    return detail::hw::group_count(this->state_, axis(dimension));
  }

  id<Dimensions> get_global_id() const noexcept {
    return detail::make_index<id<Dimensions>>([this](int d) { return get_global_id(d); });
  }
  id<Dimensions> get_local_id() const noexcept { return get_group().get_local_id(); }
  range<Dimensions> get_global_range() const noexcept {
    return detail::make_index<range<Dimensions>>([this](int d) { return get_global_range(d); });
  }
  range<Dimensions> get_local_range() const noexcept {
    return detail::make_index<range<Dimensions>>([this](int d) { return get_local_range(d); });
  }
  range<Dimensions> get_group_range() const noexcept { return get_group().get_group_range(); }
  nd_range<Dimensions> get_nd_range() const noexcept {
    return {get_global_range(), get_local_range(), offset_};
  }

  std::size_t get_global_linear_id() const noexcept {
    return detail::linearize(get_global_id() - offset_, get_global_range());
  }
  std::size_t get_local_linear_id() const noexcept { return get_group().get_local_linear_id(); }
  std::size_t get_group_linear_id() const noexcept { return get_group().get_group_linear_id(); }

  group<Dimensions> get_group() const noexcept {
    return detail::access::make<group<Dimensions>>(this->state_, get_local_range());
  }
  sub_group get_sub_group() const noexcept { return detail::access::make<sub_group>(this->state_); }

  OXSYCL_DEPRECATED("add the offset in the kernel") id<Dimensions> get_offset() const noexcept {
    return offset_;
  }

  /// SYCL 1.2.1's barrier. It has no deprecation warning, because so much code calls it.
  OXSYCL_INLINE void barrier(access::fence_space = access::fence_space::global_and_local) const {
    detail::hw::group_barrier(this->state_, memory_scope::work_group);
  }

  friend bool operator==(const nd_item &lhs, const nd_item &rhs) noexcept {
    return lhs.get_global_id() == rhs.get_global_id() && lhs.get_nd_range() == rhs.get_nd_range();
  }
  friend bool operator!=(const nd_item &lhs, const nd_item &rhs) noexcept { return !(lhs == rhs); }

private:
  friend struct detail::access;
  explicit nd_item(detail::hw::work_item w, const id<Dimensions> &offset = {}) noexcept
      : base(w), offset_(detail::copy_index(offset)) {}

  id<Dimensions> offset_;
};

} // namespace ox_v2
} // namespace sycl
