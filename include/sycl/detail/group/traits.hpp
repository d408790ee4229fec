// Group traits: one interface to the rank, size, barrier and scratch memory of a work-group or a
// sub-group, so that each collective is written once.
#pragma once

#include <sycl/detail/access.hpp>
#include <sycl/detail/hw/hw.hpp>

#include <type_traits>

namespace sycl {
inline namespace ox_v2 {

template <int Dimensions = 1> class group;
class sub_group;

template <class T> struct is_group : std::false_type {};
template <int Dimensions> struct is_group<group<Dimensions>> : std::true_type {};
template <> struct is_group<sub_group> : std::true_type {};
template <class T> inline constexpr bool is_group_v = is_group<T>::value;

namespace detail {

template <int Dimensions> struct group_traits {
  static constexpr bool is_sub_group = false;
  hw::work_item w;

  OXSYCL_INLINE std::size_t rank() const {
    std::size_t linear = hw::local_id(w, Dimensions - 1);
    if constexpr (Dimensions > 2) linear = linear * hw::local_size(w, 1) + hw::local_id(w, 1);
    if constexpr (Dimensions > 1) linear = linear * hw::local_size(w, 0) + hw::local_id(w, 0);
    return linear;
  }
  OXSYCL_INLINE std::size_t size() const {
    std::size_t product = hw::local_size(w, 0);
    if constexpr (Dimensions > 1) product *= hw::local_size(w, 1);
    if constexpr (Dimensions > 2) product *= hw::local_size(w, 2);
    return product;
  }
  OXSYCL_INLINE void barrier(memory_scope scope = memory_scope::work_group) const {
    hw::group_barrier(w, scope);
  }
  OXSYCL_INLINE char *scratch() const { return hw::group_scratch(w); }
#ifndef OXSYCL_TARGET_GPU
  template <class F> OXSYCL_INLINE void once(F f) const { hw::group_once(w, f); }
#endif
};

struct sub_group_traits {
  static constexpr bool is_sub_group = true;
  hw::work_item w;

  OXSYCL_INLINE std::uint32_t rank() const { return hw::sub_group_local_id(w); }
  OXSYCL_INLINE std::uint32_t size() const { return hw::sub_group_size(w); }
  OXSYCL_INLINE std::uint32_t max_size() const { return hw::sub_group_max_size(w); }
  /// Which of the work-group's sub-groups this is, and how many there are.
  OXSYCL_INLINE std::uint32_t index() const { return hw::sub_group_id(w); }
  OXSYCL_INLINE std::uint32_t count() const { return hw::sub_group_count(w); }
  OXSYCL_INLINE void barrier(memory_scope scope = memory_scope::sub_group) const {
    hw::sub_group_barrier(w, scope);
  }
#ifndef OXSYCL_TARGET_GPU
  OXSYCL_INLINE char *scratch() const { return hw::sub_group_scratch(w); }
  template <class F> OXSYCL_INLINE void once(F f) const { hw::sub_group_once(w, f); }
#endif
};

/// The traits of part of a sub-group. See collective_partition.hpp.
template <std::uint32_t Chunk> struct partition_traits;
template <class Traits> inline constexpr bool is_partition = false;
template <std::uint32_t Chunk> inline constexpr bool is_partition<partition_traits<Chunk>> = true;

template <class Group> OXSYCL_INLINE auto traits_of(const Group &g) {
  if constexpr (is_partition<std::decay_t<decltype(access::state(g))>>)
    return access::state(g);
  else if constexpr (std::is_same_v<Group, sub_group>)
    return sub_group_traits{access::state(g)};
  else
    return group_traits<Group::dimensions>{access::state(g)};
}

template <class Group, class Result = void>
using if_group = std::enable_if_t<is_group_v<std::decay_t<Group>>, Result>;
template <class Group, class Result>
using if_sub_group = std::enable_if_t<std::is_same_v<std::decay_t<Group>, sub_group>, Result>;

OXSYCL_INLINE void fence(memory_order order, memory_scope scope) {
#ifdef OXSYCL_TARGET_GPU
  hw::fence(order, scope);
#else
  if (order == memory_order::relaxed) return;
  // One thread runs a whole group, so only the compiler can reorder what the group sees.
  if (scope <= memory_scope::work_group)
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
  else if (order == memory_order::seq_cst)
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
  else
    __atomic_thread_fence(__ATOMIC_ACQ_REL);
#endif
}

} // namespace detail
} // namespace ox_v2
} // namespace sycl
