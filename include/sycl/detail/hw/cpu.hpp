// The native CPU device under oxsycl-c++. Kernels are written for one work-item here, and
// crates/cpu-lowering replaces the __oxsycl_ functions when it builds the loops around them.
#pragma once

#include <sycl/detail/hw/hw.hpp>

#ifdef OXSYCL_TARGET_CPU
#include <oxsycl/oxsycl.h>

#include <type_traits>

extern "C" {
SYCL_EXTERNAL std::size_t __oxsycl_query(int what) noexcept;
SYCL_EXTERNAL char *__oxsycl_memory(int which) noexcept;
SYCL_EXTERNAL void __oxsycl_group_barrier() noexcept;
SYCL_EXTERNAL void __oxsycl_sub_group_barrier() noexcept;
SYCL_EXTERNAL __attribute__((nomerge)) void __oxsycl_shuffle_start() noexcept;
SYCL_EXTERNAL void __oxsycl_shuffle_barrier() noexcept;
/// Describes a kernel to the CPU lowering. `item` is the address of an instance of hw::run_item.
SYCL_EXTERNAL void __oxsycl_launch(const void *item, std::uint32_t shape, int dimensions,
                                   std::size_t body_size, bool one_item_groups) noexcept;
}

namespace sycl {
inline namespace ox_v2 {
namespace detail::hw {

// These numbers are stored in object files. They must match crates/cpu-lowering/src/builtins.rs.
namespace query {
enum : int {
  local_id = 0,
  local_size = 3,
  group_id = 6,
  group_count = 9,
  global_id = 12,
  linear_id = 15,
  sub_group_max_size = 16,
  sub_group_size = 17,
};
} // namespace query
namespace memory {
enum : int { local = 0, group_scratch = 1, sub_group_scratch = 2 };
} // namespace memory

struct work_item {};

OXSYCL_INLINE work_item find_work_item(bool) { return {}; }

// The lowering needs constant arguments, and `d` may not be one.
template <int First> OXSYCL_INLINE std::size_t ask(int d) {
  return d == 0   ? __oxsycl_query(First)
         : d == 1 ? __oxsycl_query(First + 1)
                  : __oxsycl_query(First + 2);
}
template <int What> OXSYCL_INLINE std::uint32_t ask() {
  return static_cast<std::uint32_t>(__oxsycl_query(What));
}

OXSYCL_INLINE std::size_t local_id(work_item, int d) { return ask<query::local_id>(d); }
OXSYCL_INLINE std::size_t local_size(work_item, int d) { return ask<query::local_size>(d); }
OXSYCL_INLINE std::size_t group_id(work_item, int d) { return ask<query::group_id>(d); }
OXSYCL_INLINE std::size_t group_count(work_item, int d) { return ask<query::group_count>(d); }
OXSYCL_INLINE std::size_t global_id(work_item, int d) { return ask<query::global_id>(d); }
OXSYCL_INLINE std::size_t global_size(work_item w, int d) {
  return local_size(w, d) * group_count(w, d);
}

OXSYCL_INLINE std::uint32_t sub_group_max_size(work_item) {
  return ask<query::sub_group_max_size>();
}
OXSYCL_INLINE std::uint32_t sub_group_size(work_item) { return ask<query::sub_group_size>(); }
// Sub-group sizes are powers of two.
OXSYCL_INLINE std::uint32_t sub_group_local_id(work_item w) {
  return ask<query::linear_id>() & (sub_group_max_size(w) - 1);
}
OXSYCL_INLINE std::uint32_t sub_group_id(work_item w) {
  return ask<query::linear_id>() >> __builtin_ctz(sub_group_max_size(w));
}
OXSYCL_INLINE std::uint32_t sub_group_count(work_item w) {
  const auto items =
      static_cast<std::uint32_t>(local_size(w, 0) * local_size(w, 1) * local_size(w, 2));
  return (items + sub_group_max_size(w) - 1) >> __builtin_ctz(sub_group_max_size(w));
}

OXSYCL_INLINE char *local_memory() { return __oxsycl_memory(memory::local); }
OXSYCL_INLINE char *group_scratch(work_item) { return __oxsycl_memory(memory::group_scratch); }
OXSYCL_INLINE char *sub_group_scratch(work_item) {
  return __oxsycl_memory(memory::sub_group_scratch);
}

// One thread runs a whole group, so only a wider scope needs a fence.
OXSYCL_INLINE void fence_beyond_group(memory_scope scope) {
  if (scope > memory_scope::work_group) __atomic_thread_fence(__ATOMIC_ACQ_REL);
}
OXSYCL_INLINE void group_barrier(work_item, memory_scope scope) {
  fence_beyond_group(scope);
  __oxsycl_group_barrier();
}
OXSYCL_INLINE void sub_group_barrier(work_item, memory_scope scope) {
  fence_beyond_group(scope);
  __oxsycl_sub_group_barrier();
}
OXSYCL_INLINE void shuffle_start() { __oxsycl_shuffle_start(); }
OXSYCL_INLINE void shuffle_barrier(work_item) { __oxsycl_shuffle_barrier(); }

template <class F> OXSYCL_INLINE void group_once(work_item, F f) {
  __oxsycl_group_barrier();
  if (__oxsycl_query(query::linear_id) == 0) f();
  __oxsycl_group_barrier();
}
template <class F> OXSYCL_INLINE void sub_group_once(work_item w, F f) {
  __oxsycl_sub_group_barrier();
  if (sub_group_local_id(w) == 0) f();
  __oxsycl_sub_group_barrier();
}

/// A barrier after which work-items run one at a time, in order, up to the next group barrier.
/// Outside that stretch, neighbouring work-items run in lockstep. The stretch must not contain a
/// sub-group collective.
OXSYCL_INLINE void take_turns(work_item) {
  __oxsycl_group_barrier();
  asm volatile("" ::: "memory"); // The lowering does not vectorise code that holds assembly.
}

/// Runs one work-item. For a range kernel, `x` is the index in the fastest dimension.
template <class Body>
void run_item(const Body *body, [[maybe_unused]] std::size_t x, [[maybe_unused]] std::size_t y,
              [[maybe_unused]] std::size_t z) {
  if constexpr (Body::shape == OXSYCL_SHAPE_SINGLE_TASK)
    (*body)();
  else if constexpr (Body::shape == OXSYCL_SHAPE_ND_RANGE)
    (*body)(work_item{});
  else if constexpr (Body::dimensions == 1)
    (*body)(index3{{x, 0, 0}});
  else if constexpr (Body::dimensions == 2)
    (*body)(index3{{y, x, 0}});
  else
    (*body)(index3{{z, y, x}});
}

template <class Body, class = void> inline constexpr bool has_one_item_groups = false;
template <class Body>
inline constexpr bool has_one_item_groups<Body, std::enable_if_t<Body::one_item_groups>> = true;

template <class Body> OXSYCL_INLINE void run_chunk(const Body &, const oxsycl_chunk &) {
  __oxsycl_launch(reinterpret_cast<const void *>(&run_item<Body>), Body::shape, Body::dimensions,
                  sizeof(Body), has_one_item_groups<Body>);
}

} // namespace detail::hw
} // namespace ox_v2
} // namespace sycl
#endif
