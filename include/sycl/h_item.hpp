// SYCL 2020: "h_item class".
#pragma once

#include <sycl/item.hpp>

namespace sycl {
inline namespace ox_v2 {

template <int Dimensions> class h_item {
  using point = item<Dimensions, false>;

public:
  static constexpr int dimensions = Dimensions;

  h_item() = delete;

  point get_global() const noexcept { return global_; }
  point get_local() const noexcept { return logical_; }
  point get_logical_local() const noexcept { return logical_; }
  point get_physical_local() const noexcept { return physical_; }

// NOLINTBEGIN(bugprone-macro-parentheses): the parameter is a member's name
#define OXSYCL_H_ITEM_QUERIES(name, member)                                                        \
  range<Dimensions> get_##name##_range() const noexcept { return member.get_range(); }             \
  std::size_t get_##name##_range(int dimension) const noexcept {                                   \
    return member.get_range(dimension);                                                            \
  }                                                                                                \
  id<Dimensions> get_##name##_id() const noexcept { return member.get_id(); }                      \
  std::size_t get_##name##_id(int dimension) const noexcept { return member.get_id(dimension); }
  // NOLINTEND(bugprone-macro-parentheses)
  OXSYCL_H_ITEM_QUERIES(global, global_)
  OXSYCL_H_ITEM_QUERIES(local, logical_)
  OXSYCL_H_ITEM_QUERIES(logical_local, logical_)
  OXSYCL_H_ITEM_QUERIES(physical_local, physical_)
#undef OXSYCL_H_ITEM_QUERIES

  friend bool operator==(const h_item &lhs, const h_item &rhs) noexcept {
    return lhs.global_ == rhs.global_ && lhs.logical_ == rhs.logical_ &&
           lhs.physical_ == rhs.physical_;
  }
  friend bool operator!=(const h_item &lhs, const h_item &rhs) noexcept { return !(lhs == rhs); }

private:
  friend struct detail::access;
  h_item(const point &global, const point &logical, const point &physical) noexcept
      : global_(global), logical_(logical), physical_(physical) {}

  point global_;
  point logical_;
  point physical_;
};

} // namespace ox_v2
} // namespace sycl
