// SYCL 2020: "device_event class", and the copies that return one.
#pragma once

#include <sycl/access.hpp>
#include <sycl/detail/group/traits.hpp>

namespace sycl {
inline namespace ox_v2 {

/// A work-item has already done its share of the copy by the time that it gets the event.
class device_event {
public:
  OXSYCL_INLINE void wait() noexcept {
    detail::hw::group_barrier(state_, memory_scope::work_group);
  }

private:
  friend struct detail::access;
  explicit device_event(detail::hw::work_item w) noexcept : state_(w) {}

  detail::hw::work_item state_;
};

namespace detail {

/// The members that group and nd_item have in common.
template <int Dimensions> class group_member {
  using space = sycl::access::address_space;
  using decorated = sycl::access::decorated;

  template <class Dest, class Src, space To, space From>
  using if_copy = std::enable_if_t<std::is_same_v<Dest, std::remove_const_t<Src>> &&
                                       ((To == space::local_space && From == space::global_space) ||
                                        (To == space::global_space && From == space::local_space)),
                                   device_event>;

public:
  static constexpr int dimensions = Dimensions;

  /// The stride applies to whichever of the source and the destination is in global memory.
  template <class Dest, class Src, space To, space From, decorated A, decorated B>
  if_copy<Dest, Src, To, From>
  async_work_group_copy(multi_ptr<Dest, To, A> dest, multi_ptr<Src, From, B> src,
                        std::size_t numElements, std::size_t stride = 1) const noexcept {
    group_traits<Dimensions> traits{state_};
    const std::size_t to = To == space::global_space ? stride : 1;
    const std::size_t from = From == space::global_space ? stride : 1;
    for (std::size_t i = traits.rank(); i < numElements; i += traits.size())
      dest.get()[i * to] = src.get()[i * from];
    return access::make<device_event>(state_);
  }

  template <class... Events> OXSYCL_INLINE void wait_for(Events...) const noexcept {
    static_assert((std::is_same_v<Events, device_event> && ...), "wait_for takes device_events");
    hw::group_barrier(state_, memory_scope::work_group);
  }

  template <access_mode Mode = access_mode::read_write>
  OXSYCL_DEPRECATED("use sycl::atomic_fence")
  void mem_fence(sycl::access::fence_space = sycl::access::fence_space::global_and_local) const {
    fence(memory_order::acq_rel, memory_scope::work_group);
  }

protected:
  friend struct access;
  explicit group_member(hw::work_item w) noexcept : state_(w) {}

  /// The hardware's number for one of SYCL's dimensions.
  static constexpr int axis(int dimension) noexcept { return Dimensions - 1 - dimension; }

  hw::work_item state_;

private:
  // A group may be stored in a buffer, so it has one layout on the host and on every device.
  [[maybe_unused]] std::size_t filler_[5 - (sizeof(hw::work_item) + 7) / 8] = {};
};

} // namespace detail
} // namespace ox_v2
} // namespace sycl
