// SYCL 2020: "group class".
#pragma once

#include <sycl/detail/launch/functor_copy.hpp>
#include <sycl/device_event.hpp>
#include <sycl/h_item.hpp>

namespace sycl {
inline namespace ox_v2 {

template <int Dimensions> class group : public detail::group_member<Dimensions> {
  using base = detail::group_member<Dimensions>;
  using base::axis;

public:
  using id_type = id<Dimensions>;
  using range_type = range<Dimensions>;
  using linear_id_type = std::size_t;
  static constexpr memory_scope fence_scope = memory_scope::work_group;

  group() = delete;

  std::size_t get_group_id(int dimension) const noexcept { return id_[dimension]; }
  std::size_t get_local_id(int dimension) const noexcept {
    return detail::hw::local_id(this->state_, axis(dimension));
  }
  std::size_t get_group_range(int dimension) const noexcept { return count_[dimension]; }
  std::size_t get_local_range(int dimension) const noexcept { return size_[dimension]; }
  std::size_t operator[](int dimension) const noexcept { return get_group_id(dimension); }

  id_type get_group_id() const noexcept { return id_; }
  id_type get_local_id() const noexcept {
    return detail::make_index<id_type>([this](int d) { return get_local_id(d); });
  }
  range_type get_group_range() const noexcept { return count_; }
  range_type get_local_range() const noexcept { return size_; }
  range_type get_max_local_range() const noexcept { return size_; }

  std::size_t get_group_linear_id() const noexcept {
    return detail::linearize(get_group_id(), get_group_range());
  }
  std::size_t get_local_linear_id() const noexcept {
    return detail::linearize(get_local_id(), size_);
  }
  std::size_t get_group_linear_range() const noexcept { return get_group_range().size(); }
  std::size_t get_local_linear_range() const noexcept { return size_.size(); }
  bool leader() const noexcept { return get_local_linear_id() == 0; }

  // One hardware work-item runs a hierarchical group, so these are loops, and variables at group
  // scope are shared without any help from the compiler.
  template <typename WorkItemFunctionT>
  void parallel_for_work_item(const WorkItemFunctionT &func) const noexcept {
    for_each(size_, [&](const id_type &at) { detail::call_copy(func, item_at(at, size_, at)); });
  }
  template <typename WorkItemFunctionT>
  void parallel_for_work_item(range_type logicalRange,
                              const WorkItemFunctionT &func) const noexcept {
    for_each(logicalRange, [&](const id_type &at) {
      detail::call_copy(func, item_at(at, logicalRange, at % id_type(size_)));
    });
  }

  OXSYCL_DEPRECATED("use get_group_id") id_type get_id() const noexcept { return get_group_id(); }
  OXSYCL_DEPRECATED("use get_group_id") std::size_t get_id(int dimension) const noexcept {
    return get_group_id(dimension);
  }
  OXSYCL_DEPRECATED("use get_group_linear_id") std::size_t get_linear_id() const noexcept {
    return get_group_linear_id();
  }
  OXSYCL_DEPRECATED("multiply the group range by the local range")
  range_type get_global_range() const noexcept { return get_group_range() * size_; }
  OXSYCL_DEPRECATED("multiply the group range by the local range")
  std::size_t get_global_range(int dimension) const noexcept {
    return get_group_range(dimension) * size_[dimension];
  }

  friend bool operator==(const group &lhs, const group &rhs) noexcept {
    return lhs.id_ == rhs.id_ && lhs.count_ == rhs.count_ && lhs.size_ == rhs.size_;
  }
  friend bool operator!=(const group &lhs, const group &rhs) noexcept { return !(lhs == rhs); }

private:
  friend struct detail::access;
  group(detail::hw::work_item w, const range_type &size) noexcept
      : base(w),
        id_(detail::make_index<id_type>([w](int d) { return detail::hw::group_id(w, axis(d)); })),
        count_(detail::make_index<range_type>(
            [w](int d) { return detail::hw::group_count(w, axis(d)); })),
        size_(detail::copy_index(size)) {}

  template <class F> static OXSYCL_INLINE void for_each(const range_type &extent, F f) {
    for (std::size_t i = 0; i < extent[0]; ++i) {
      if constexpr (Dimensions == 1)
        f(id_type(i));
      else
        for (std::size_t j = 0; j < extent[1]; ++j) {
          if constexpr (Dimensions == 2)
            f(id_type(i, j));
          else
            for (std::size_t k = 0; k < extent[2]; ++k) f(id_type(i, j, k));
        }
    }
  }

  h_item<Dimensions> item_at(const id_type &logical, const range_type &extent,
                             const id_type &physical) const noexcept {
    using detail::access;
    using point = item<Dimensions, false>;
    return access::make<h_item<Dimensions>>(
        access::make<point>(get_group_id() * id_type(size_) + physical, get_group_range() * size_),
        access::make<point>(logical, extent), access::make<point>(physical, size_));
  }

  id_type id_;
  range_type count_;
  range_type size_;
};

} // namespace ox_v2
} // namespace sycl
