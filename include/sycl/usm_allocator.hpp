// SYCL 2020: "C++ allocator interface".
#pragma once

#include <sycl/usm.hpp>

namespace sycl {
inline namespace ox_v2 {

template <typename T, usm::alloc AllocKind, std::size_t Alignment = 0> class usm_allocator {
  static_assert(AllocKind == usm::alloc::host || AllocKind == usm::alloc::shared,
                "usm_allocator needs host or shared memory, since containers touch it on the host");

public:
  using value_type = T;
  using propagate_on_container_copy_assignment = std::true_type;
  using propagate_on_container_move_assignment = std::true_type;
  using propagate_on_container_swap = std::true_type;
  template <typename U> struct rebind {
    using other = usm_allocator<U, AllocKind, Alignment>;
  };

  usm_allocator() = delete;
  usm_allocator(const context &syclContext, const device &syclDevice, const property_list & = {})
      : context_(syclContext), device_(syclDevice) {
    // Allocating zero bytes runs all the checks of a real allocation.
    detail::allocate(context_, &device_, AllocKind, 0, 0);
  }
  usm_allocator(const queue &syclQueue, const property_list & = {})
      : usm_allocator(syclQueue.get_context(), syclQueue.get_device()) {}
  // Moving copies, because a container may go on using an allocator after moving from it.
  usm_allocator(const usm_allocator &) = default;
  usm_allocator &operator=(const usm_allocator &) = default;
  template <typename U>
  usm_allocator(const usm_allocator<U, AllocKind, Alignment> &other) noexcept
      : context_(other.context_), device_(other.device_) {}

  T *allocate(std::size_t count) {
    T *memory = aligned_alloc<T>(Alignment, count, device_, context_, AllocKind);
    if (count && !memory)
      detail::fail(
          errc::memory_allocation,
          "usm_allocator: there is not enough memory of this kind; ask for less, or free some");
    return memory;
  }
  void deallocate(T *ptr, std::size_t) { sycl::free(ptr, context_); }

  template <typename U, usm::alloc Kind, std::size_t Align>
  friend bool operator==(const usm_allocator &lhs, const usm_allocator<U, Kind, Align> &rhs) {
    return AllocKind == Kind && Alignment == Align && lhs.same_place(rhs);
  }
  template <typename U, usm::alloc Kind, std::size_t Align>
  friend bool operator!=(const usm_allocator &lhs, const usm_allocator<U, Kind, Align> &rhs) {
    return !(lhs == rhs);
  }

private:
  template <typename, usm::alloc, std::size_t> friend class usm_allocator;

  template <class Other> bool same_place(const Other &other) const {
    return context_ == other.context_ && device_ == other.device_;
  }

  context context_;
  device device_;
};

} // namespace ox_v2
} // namespace sycl
