// The hardware interface of hw.hpp for a plain C++ compiler. Barriers switch fibers, and each
// sub-group has one work-item.
#pragma once

#include <oxsycl/oxsycl.h>
#include <sycl/detail/config.hpp>
#include <sycl/detail/hw/fiber_switch.hpp>
#include <sycl/detail/hw/kernel_code.hpp>
#include <sycl/memory_model.hpp>

#include <cstddef>
#include <cstdint>

extern "C" {
// These symbols are weak, so that a kernel shares them with the functions that it calls in
// other libraries. An inline variable would be shared too, but would keep its library from
// unloading.
// NOLINTNEXTLINE(misc-definitions-in-headers)
__attribute__((weak, visibility("default"))) __thread char *oxsycl_cxx_local_memory;
// NOLINTNEXTLINE(misc-definitions-in-headers)
__attribute__((weak, visibility("default"))) __thread std::size_t oxsycl_cxx_scratch_offset;
// This symbol is defined only in programs that contain a call to find_work_item.
extern __attribute__((weak, visibility("default"))) const char oxsycl_cxx_asks_for_work_item;
#ifndef __clang__
// Calling this function without the PLT saves a jump at each barrier.
__attribute__((noplt)) void oxsycl_work_items_barrier(const oxsycl_work_items *, size_t);
#endif
}

namespace sycl {
inline namespace ox_v2 {
namespace detail::hw {

/// What a work-item's barriers share with the loop that runs it.
struct loop_state {
  /// It tells the loop that the library has run the remaining work-items.
  bool met_barrier;
  /// The record that the last switch left in a register. Using it saves waiting for a load from the
  /// stack, which is seldom in the cache.
  const oxsycl_work_items *items;
};

struct work_item {
  /// The library's record of the work-items, which barriers need. It is null in a kernel without
  /// work-groups.
  const oxsycl_work_items *items;
  /// A copy of that record, placed where the compiler can prove that no store changes it.
  const oxsycl_work_items *ids;
  /// The local id in dimension 0.
  std::size_t x;
  /// It is null if the work-item was found by `find_work_item`.
  loop_state *loop;
};

/// Finds the calling work-item. The loop over work-items does not record which one it has reached,
/// because that store would prevent vectorisation. So this function defines a symbol, and when the
/// symbol exists the loop runs one work-item for each call from the library.
inline work_item find_work_item(bool needs_ids) {
  __asm__(".ifndef oxsycl_cxx_asks_for_work_item\n"
          ".pushsection .rodata\n"
          ".weak oxsycl_cxx_asks_for_work_item\n"
          "oxsycl_cxx_asks_for_work_item: .byte 0\n"
          ".popsection\n"
          ".endif");
  const oxsycl_work_items *items = oxsycl_work_items_get_current();
  const oxsycl_work_items *ids = items ? items : oxsycl_work_items_get_lone(needs_ids);
  if (!ids) __builtin_trap();
  return {items, ids, ids->local_id[0], nullptr};
}

OXSYCL_INLINE std::size_t local_id(work_item w, int d) { return d == 0 ? w.x : w.ids->local_id[d]; }
OXSYCL_INLINE std::size_t local_size(work_item w, int d) { return w.ids->local_size[d]; }
OXSYCL_INLINE std::size_t group_id(work_item w, int d) { return w.ids->group_id[d]; }
OXSYCL_INLINE std::size_t group_count(work_item w, int d) { return w.ids->group_count[d]; }
OXSYCL_INLINE std::size_t global_id(work_item w, int d) {
  return group_id(w, d) * local_size(w, d) + local_id(w, d);
}
OXSYCL_INLINE std::size_t global_size(work_item w, int d) {
  return group_count(w, d) * local_size(w, d);
}

OXSYCL_INLINE std::uint32_t sub_group_local_id(work_item) { return 0; }
OXSYCL_INLINE std::uint32_t sub_group_size(work_item) { return 1; }
OXSYCL_INLINE std::uint32_t sub_group_max_size(work_item) { return 1; }
/// Each sub-group has one work-item, so this is also the linear local id.
OXSYCL_INLINE std::uint32_t sub_group_id(work_item w) {
  const std::size_t row = local_id(w, 2) * local_size(w, 1) + local_id(w, 1);
  return static_cast<std::uint32_t>(row * local_size(w, 0) + w.x);
}
OXSYCL_INLINE std::uint32_t sub_group_count(work_item w) {
  return static_cast<std::uint32_t>(local_size(w, 0) * local_size(w, 1) * local_size(w, 2));
}

/// A group stays on one thread, so only a wider scope needs a fence instruction.
OXSYCL_INLINE void sub_group_barrier(work_item, memory_scope scope) {
  if (scope > memory_scope::work_group) __atomic_thread_fence(__ATOMIC_ACQ_REL);
}

OXSYCL_INLINE void group_barrier(work_item w, memory_scope scope) {
  sub_group_barrier(w, scope);
  // Code that was not inlined into the loop may have been built for a target with more registers.
  if (can_jump && is_known_kernel_code() && w.loop)
    jump_to_barrier(w.loop->items, sub_group_id(w));
  else if (w.items)
    oxsycl_work_items_barrier(w.items, sub_group_id(w));
  // This comes last, so that the optimiser sees early that the loop ends.
  if (w.loop) w.loop->met_barrier = true;
}

OXSYCL_INLINE void shuffle_start() {}
OXSYCL_INLINE void shuffle_barrier(work_item) {}

template <class F> OXSYCL_INLINE void group_once(work_item w, F f) {
  group_barrier(w, memory_scope::work_group);
  if (sub_group_id(w) == 0) f();
}

template <class F> OXSYCL_INLINE void sub_group_once(work_item, F f) { f(); }

OXSYCL_INLINE char *local_memory() { return oxsycl_cxx_local_memory; }
OXSYCL_INLINE char *group_scratch(work_item w) { return static_cast<char *>(w.ids->scratch); }
/// All sub-groups share the upper half of the group's scratch memory. That is safe because a
/// sub-group never waits inside a collective.
OXSYCL_INLINE char *sub_group_scratch(work_item w) { return group_scratch(w) + (32 << 10); }

} // namespace detail::hw
} // namespace ox_v2
} // namespace sycl
