// SYCL 2020: "nd_range class".
#pragma once

#include <sycl/detail/access.hpp>
#include <sycl/id.hpp>

namespace sycl {
inline namespace ox_v2 {

template <int Dimensions = 1> class nd_range {
public:
  static constexpr int dimensions = Dimensions;

  /// SYCL lacks this constructor, but DPC++ has it. All sizes are zero.
  constexpr nd_range() noexcept = default;
  constexpr nd_range(range<Dimensions> globalSize, range<Dimensions> localSize,
                     id<Dimensions> offset = id<Dimensions>()) noexcept
      : global_(globalSize), local_(localSize), state_(offset) {}

  constexpr range<Dimensions> get_global_range() const noexcept { return global_; }
  constexpr range<Dimensions> get_local_range() const noexcept { return local_; }
  constexpr range<Dimensions> get_group_range() const noexcept {
    return detail::make_index<range<Dimensions>>(
        [this](int d) { return local_[d] ? global_[d] / local_[d] : 0; });
  }
  OXSYCL_DEPRECATED("add the offset in the kernel")
  constexpr id<Dimensions> get_offset() const noexcept { return state_; }

  friend constexpr bool operator==(const nd_range &lhs, const nd_range &rhs) noexcept {
    return lhs.global_ == rhs.global_ && lhs.local_ == rhs.local_ && lhs.state_ == rhs.state_;
  }
  friend constexpr bool operator!=(const nd_range &lhs, const nd_range &rhs) noexcept {
    return !(lhs == rhs);
  }

private:
  friend struct detail::access;

  range<Dimensions> global_;
  range<Dimensions> local_;
  id<Dimensions> state_; // the offset
};

} // namespace ox_v2
} // namespace sycl
