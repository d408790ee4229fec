// SYCL 2020: "sub_group class".
#pragma once

#include <sycl/detail/group/traits.hpp>
#include <sycl/id.hpp>

namespace sycl {
inline namespace ox_v2 {

namespace ext::oneapi {
struct sub_group_mask;
} // namespace ext::oneapi

class sub_group {
public:
  using id_type = id<1>;
  using range_type = range<1>;
  using linear_id_type = std::uint32_t;
  using mask_type = ext::oneapi::sub_group_mask;
  static constexpr int dimensions = 1;
  static constexpr memory_scope fence_scope = memory_scope::sub_group;

  id<1> get_group_id() const noexcept { return get_group_linear_id(); }
  id<1> get_local_id() const noexcept { return get_local_linear_id(); }
  range<1> get_local_range() const noexcept { return get_local_linear_range(); }
  range<1> get_group_range() const noexcept { return get_group_linear_range(); }
  range<1> get_max_local_range() const noexcept { return detail::hw::sub_group_max_size(state_); }

  std::uint32_t get_group_linear_id() const noexcept { return detail::hw::sub_group_id(state_); }
  std::uint32_t get_local_linear_id() const noexcept {
    return detail::hw::sub_group_local_id(state_);
  }
  std::uint32_t get_group_linear_range() const noexcept {
    return detail::hw::sub_group_count(state_);
  }
  std::uint32_t get_local_linear_range() const noexcept {
    return detail::hw::sub_group_size(state_);
  }
  bool leader() const noexcept { return get_local_linear_id() == 0; }

  OXSYCL_DEPRECATED("use group_barrier") OXSYCL_INLINE void barrier() const {
    detail::hw::sub_group_barrier(state_, fence_scope);
  }

  friend bool operator==(const sub_group &lhs, const sub_group &rhs) noexcept {
    return lhs.get_group_linear_id() == rhs.get_group_linear_id();
  }
  friend bool operator!=(const sub_group &lhs, const sub_group &rhs) noexcept {
    return !(lhs == rhs);
  }

protected:
  /// The caller's sub-group. SYCL forbids making one, but in DPC++ a derived class can.
  sub_group() noexcept : state_(detail::hw::find_work_item(false)) {}

private:
  friend struct detail::access;
  explicit sub_group(detail::hw::work_item w) noexcept : state_(w) {}

  detail::hw::work_item state_;
};

} // namespace ox_v2
} // namespace sycl
