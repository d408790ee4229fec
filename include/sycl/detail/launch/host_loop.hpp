// The loops that run a chunk of a kernel under a plain C++ compiler. The compiler inlines the
// kernel into them and vectorises it.
#pragma once

#include <oxsycl/oxsycl.h>
#include <sycl/detail/hw/hw.hpp>
#include <sycl/detail/hw/kernel_code.hpp>
#include <sycl/detail/launch/functor_copy.hpp>

#include <cstddef>

#ifdef OXSYCL_TARGET_HOST

// GCC's -O2 vectorises no loop of unknown length unless it is told to weigh the cost.
#if !defined(__OPTIMIZE__)
#define OXSYCL_LOOP_ATTRIBUTES
#elif defined(__clang__)
#define OXSYCL_LOOP_ATTRIBUTES __attribute__((flatten))
#else
#define OXSYCL_LOOP_ATTRIBUTES                                                                     \
  __attribute__((flatten, optimize("tree-vectorize", "vect-cost-model=dynamic")))
#endif

// This tells GCC that work-items are independent. Clang is not told, because it would then let
// work-items share their private arrays.
#ifdef __clang__
#define OXSYCL_INDEPENDENT_ITERATIONS
#else
#define OXSYCL_INDEPENDENT_ITERATIONS _Pragma("GCC ivdep")
#endif

#if defined(__x86_64__) && defined(__OPTIMIZE__) && !defined(__AVX2__)
#define OXSYCL_CHOOSE_VECTORS_AT_RUN_TIME 1
#endif

namespace sycl {
inline namespace ox_v2 {
namespace detail {

template <class Body> struct range_loop {
  using part = oxsycl_chunk;

  OXSYCL_INLINE static void run(const void *object, const oxsycl_chunk *chunk) {
    constexpr int last = Body::dimensions - 1;
    begin_kernel_code();
    stack_copy<Body> body(object);
    const std::size_t width = chunk->global[last], height = last > 0 ? chunk->global[last / 2] : 1;
    std::size_t left = chunk->end - chunk->begin, first = chunk->begin, y = 0, z = 0;
    if constexpr (last > 0) y = first / width, first %= width;
    if constexpr (last > 1) z = y / height, y %= height;
    for (;;) {
      const std::size_t end = last == 0 || left < width - first ? first + left : width;
      OXSYCL_INDEPENDENT_ITERATIONS
      for (std::size_t x = first; x < end; ++x)
        (*body)(last == 0 ? index3{{x, 0, 0}} : last == 1 ? index3{{y, x, 0}} : index3{{z, y, x}});
      left -= end - first;
      if (last == 0 || left == 0) return;
      first = 0;
      if (++y == height && last > 1) y = 0, ++z;
    }
  }
};

template <class Body> struct work_item_loop {
  using part = oxsycl_work_items;

  /// Copies field by field, so that GCC keeps only those that the kernel reads. Those of the
  /// dimensions that the kernel lacks are constants.
  OXSYCL_INLINE static void copy_dimension(oxsycl_work_items &to, const oxsycl_work_items &from,
                                           int d, std::size_t local_id) {
    const bool exists = d < Body::dimensions;
    to.local_id[d] = exists ? local_id : 0;
    to.group_id[d] = exists ? from.group_id[d] : 0;
    to.local_size[d] = exists ? from.local_size[d] : 1;
    to.group_count[d] = exists ? from.group_count[d] : 1;
  }

  /// Runs the work-items from `x` to `end` of one row. It stops at one that has met a barrier.
  OXSYCL_INLINE static std::size_t run_row(const void *object, hw::loop_state &loop, std::size_t x,
                                           std::size_t end, std::size_t y, std::size_t z) {
    const oxsycl_work_items *items = loop.items;
    stack_copy<Body> body(object);
    oxsycl_work_items ids;
    copy_dimension(ids, *items, 0, x);
    copy_dimension(ids, *items, 1, y);
    copy_dimension(ids, *items, 2, z);
    ids.scratch = items->scratch;
    if (x >= end) __builtin_unreachable();
    OXSYCL_INDEPENDENT_ITERATIONS
    for (; x < end; ++x) {
      loop.met_barrier = false;
      (*body)(hw::work_item{items, &ids, x, &loop});
      if (loop.met_barrier) break;
    }
    return x;
  }

  OXSYCL_INLINE static std::size_t run(const void *object, const oxsycl_work_items *items) {
    begin_kernel_code();
    const std::size_t y = items->local_id[1], z = items->local_id[2];
    std::size_t x = items->local_id[0], count = &oxsycl_cxx_asks_for_work_item ? 1 : items->count;
    // On a fiber, this goes round once for each group.
    for (;; count = 1) {
      hw::loop_state loop;
      loop.items = items;
      x = run_row(object, loop, x, x + count, y, z);
      if (!loop.met_barrier) return count;
      items = hw::can_jump ? hw::jump_to_next_group(loop.items) : nullptr;
      if (!items) return 1;
    }
  }
};

template <class Loop> struct loop_versions {
  using part = typename Loop::part;

#ifdef OXSYCL_CHOOSE_VECTORS_AT_RUN_TIME
  // Few processors run this version, so it leaves out the attributes that cost compile time.
  static auto plain(const void *object, const part *p) { return Loop::run(object, p); }

  OXSYCL_LOOP_ATTRIBUTES __attribute__((target("avx2,fma,bmi,bmi2,f16c,lzcnt"))) static auto
  avx2(const void *object, const part *p) {
    return Loop::run(object, p);
  }

  static auto best(const oxsycl_chunk *chunk) { return chunk->vector_level >= 3 ? &avx2 : &plain; }
#else
  OXSYCL_LOOP_ATTRIBUTES static auto only(const void *object, const part *p) {
    return Loop::run(object, p);
  }

  static auto best(const oxsycl_chunk *) { return &only; }
#endif
};

template <class Body> OXSYCL_LOOP_ATTRIBUTES void run_single_task(const void *object) {
  begin_kernel_code();
  stack_copy<Body> body(object);
  (*body)();
}

/// The `oxsycl_kernel_fn` of a Body.
template <class Body> void host_loop(const void *object, const oxsycl_chunk *chunk) noexcept {
  if constexpr (Body::shape == OXSYCL_SHAPE_SINGLE_TASK) {
    run_single_task<Body>(object);
  } else if constexpr (Body::shape == OXSYCL_SHAPE_RANGE) {
    loop_versions<range_loop<Body>>::best(chunk)(object, chunk);
  } else {
    oxsycl_cxx_local_memory = static_cast<char *>(chunk->local_memory);
    oxsycl_cxx_scratch_offset = 0;
    oxsycl_chunk_run_groups(chunk, object, loop_versions<work_item_loop<Body>>::best(chunk), 1);
    // This thread may go on to run host code, which must not find local memory.
    oxsycl_cxx_local_memory = nullptr;
  }
}

} // namespace detail
} // namespace ox_v2
} // namespace sycl

#undef OXSYCL_LOOP_ATTRIBUTES
#undef OXSYCL_INDEPENDENT_ITERATIONS
#undef OXSYCL_CHOOSE_VECTORS_AT_RUN_TIME

#endif
