// The hardware interface of detail/hw/hw.hpp for NVIDIA GPUs.
//
// A sub-group is a warp, or a half or a quarter of one if its kernel requires that size. Callers
// count lanes, and the bits of masks, from the start of their sub-group.
#pragma once

#include <sycl/detail/hw/hw.hpp>

#ifdef OXSYCL_TARGET_PTX
extern "C" [[clang::sycl_external]] char *__oxsycl_local_memory();
/// Tells oxsycl-c++ that a range kernel needs exactly one hardware work-item for each index.
extern "C" [[clang::sycl_external]] void __oxsycl_asks_for_work_item() noexcept;
/// Returns the size of the calling kernel's sub-groups. oxsycl-c++ makes it a constant: see
/// crates/codegen/src/ptx/sub_groups.rs.
extern "C" [[clang::sycl_external, gnu::const]] std::uint32_t __oxsycl_sub_group_size() noexcept;
/// Returns the mask of the warp's lanes that reach this call together. See
/// crates/codegen/src/ptx/warp_masks.rs.
extern "C" [[clang::sycl_external]] std::uint32_t __oxsycl_shuffle_mask() noexcept;
// Each of these returns its first argument. They mark values for oxsycl-c++, which may use the
// marks to generate faster code.
extern "C" [[clang::sycl_external, gnu::const]] std::size_t
__oxsycl_local_offset(std::size_t) noexcept;
extern "C" [[clang::sycl_external, gnu::const]] std::size_t
__oxsycl_local_row(std::size_t) noexcept;
extern "C" [[clang::sycl_external]] std::size_t
__oxsycl_strided_index(std::size_t first, std::size_t end, std::size_t step) noexcept;

namespace sycl {
inline namespace ox_v2 {
namespace detail::hw {

inline constexpr std::uint32_t warp_size = 32;
inline constexpr std::uint32_t scratch_slots = 1024 / warp_size;

struct work_item {};
OXSYCL_INLINE work_item current_work_item() { return {}; }
OXSYCL_INLINE work_item find_work_item(bool) {
  __oxsycl_asks_for_work_item();
  return {};
}

#define OXSYCL_SPECIAL_REGISTER(function, name)                                                    \
  OXSYCL_INLINE std::size_t function(work_item, int d) {                                           \
    return static_cast<std::uint32_t>(d == 0   ? __nvvm_read_ptx_sreg_##name##_x()                 \
                                      : d == 1 ? __nvvm_read_ptx_sreg_##name##_y()                 \
                                               : __nvvm_read_ptx_sreg_##name##_z());               \
  }
OXSYCL_SPECIAL_REGISTER(local_id, tid)
OXSYCL_SPECIAL_REGISTER(local_size, ntid)
OXSYCL_SPECIAL_REGISTER(group_id, ctaid)
OXSYCL_SPECIAL_REGISTER(group_count, nctaid)
#undef OXSYCL_SPECIAL_REGISTER

OXSYCL_INLINE std::size_t global_id(work_item w, int d) {
  return group_id(w, d) * local_size(w, d) + local_id(w, d);
}
OXSYCL_INLINE std::size_t global_size(work_item w, int d) {
  return group_count(w, d) * local_size(w, d);
}

OXSYCL_INLINE std::uint32_t threads(work_item w) {
  return local_size(w, 0) * local_size(w, 1) * local_size(w, 2);
}

// A *segment* is a run of `width` threads, which is a warp or a sub-group. This does not read
// %warpid, because that register can change while a thread runs.
OXSYCL_INLINE std::uint32_t segment_id(work_item w, std::uint32_t width) {
  const std::uint32_t row = local_id(w, 2) * local_size(w, 1) + local_id(w, 1);
  return static_cast<std::uint32_t>(row * local_size(w, 0) + local_id(w, 0)) / width;
}
OXSYCL_INLINE std::uint32_t segment_count(work_item w, std::uint32_t width) {
  return (threads(w) + width - 1) / width;
}
OXSYCL_INLINE std::uint32_t segment_size(work_item w, std::uint32_t width) {
  const std::uint32_t left = threads(w) - segment_id(w, width) * width;
  return left < width ? left : width;
}

OXSYCL_INLINE std::uint32_t warp_lane() { return __nvvm_read_ptx_sreg_laneid(); }
/// The warp's lane at which the caller's sub-group starts.
OXSYCL_INLINE std::uint32_t first_lane() {
  return warp_lane() & (warp_size - __oxsycl_sub_group_size());
}

OXSYCL_INLINE std::uint32_t sub_group_local_id(work_item) { return warp_lane() - first_lane(); }
OXSYCL_INLINE std::uint32_t sub_group_max_size(work_item) { return __oxsycl_sub_group_size(); }
OXSYCL_INLINE std::uint32_t sub_group_id(work_item w) {
  return segment_id(w, sub_group_max_size(w));
}
OXSYCL_INLINE std::uint32_t sub_group_count(work_item w) {
  return segment_count(w, sub_group_max_size(w));
}
OXSYCL_INLINE std::uint32_t sub_group_size(work_item w) {
  return segment_size(w, sub_group_max_size(w));
}

/// A mask may include lanes that a partial sub-group does not have. It never includes those of
/// another sub-group, which may be running other code.
OXSYCL_INLINE std::uint32_t all_lanes() { return ~0U >> (warp_size - __oxsycl_sub_group_size()); }
// These convert between a sub-group's masks and the warp's.
OXSYCL_INLINE std::uint32_t to_warp(std::uint32_t lanes) { return lanes << first_lane(); }
OXSYCL_INLINE std::uint32_t from_warp(std::uint32_t lanes) {
  return lanes >> first_lane() & all_lanes();
}

OXSYCL_INLINE void fence(memory_order order, memory_scope scope) {
  if (order == memory_order::relaxed || scope == memory_scope::work_item) return;
  if (order == memory_order::seq_cst) {
    if (scope == memory_scope::system)
      asm volatile("fence.sc.sys;" ::: "memory");
    else if (scope == memory_scope::device)
      asm volatile("fence.sc.gpu;" ::: "memory");
    else
      asm volatile("fence.sc.cta;" ::: "memory");
  } else {
    if (scope == memory_scope::system)
      asm volatile("fence.acq_rel.sys;" ::: "memory");
    else if (scope == memory_scope::device)
      asm volatile("fence.acq_rel.gpu;" ::: "memory");
    else
      asm volatile("fence.acq_rel.cta;" ::: "memory");
  }
}

OXSYCL_INLINE void group_barrier(work_item, memory_scope scope) {
  if (scope > memory_scope::work_group) fence(memory_order::acq_rel, scope);
  __syncthreads();
}
OXSYCL_INLINE void sub_group_barrier(work_item, memory_scope scope) {
  if (scope > memory_scope::sub_group) fence(memory_order::acq_rel, scope);
  __nvvm_bar_warp_sync(to_warp(all_lanes()));
}

template <members Who> OXSYCL_INLINE std::uint32_t lanes_of() {
  if constexpr (Who == members::all)
    return all_lanes();
  else
    return from_warp(__oxsycl_shuffle_mask());
}

/// The warp's lanes that join a shuffle, and the size of the segments that it stays within.
struct segment {
  std::uint32_t mask, width;
};
OXSYCL_INLINE segment sub_group_of(std::uint32_t lanes) {
  return {to_warp(lanes), __oxsycl_sub_group_size()};
}

/// What a shuffle's operand means: a lane, a mask to XOR with, or a distance. A lane whose source
/// is outside its segment gets its own value.
enum class source { lane, partner, earlier, later };

template <source From>
OXSYCL_INLINE std::uint32_t shuffle(segment among, std::uint32_t x, std::uint32_t operand) {
  // The second byte has the bits of the source lane that come from the caller's own lane, and the
  // first byte is the farthest source.
  const std::uint32_t farthest = From == source::earlier ? 0 : warp_size - 1;
  const auto bounds = static_cast<int>((warp_size - among.width) << 8 | farthest);
  const auto value = static_cast<int>(x), which = static_cast<int>(operand);
  if constexpr (From == source::lane)
    return __nvvm_shfl_sync_idx_i32(among.mask, value, which, bounds);
  else if constexpr (From == source::partner)
    return __nvvm_shfl_sync_bfly_i32(among.mask, value, which, bounds);
  else if constexpr (From == source::earlier)
    return __nvvm_shfl_sync_up_i32(among.mask, value, which, bounds);
  else
    return __nvvm_shfl_sync_down_i32(among.mask, value, which, bounds);
}
OXSYCL_INLINE std::uint32_t shuffle(std::uint32_t x, std::uint32_t lane, std::uint32_t lanes) {
  return shuffle<source::lane>(sub_group_of(lanes), x, lane);
}
OXSYCL_INLINE std::uint32_t shuffle_xor(std::uint32_t x, std::uint32_t mask, std::uint32_t lanes) {
  return shuffle<source::partner>(sub_group_of(lanes), x, mask);
}
OXSYCL_INLINE std::uint64_t ballot(bool x, std::uint32_t lanes) {
  return from_warp(__nvvm_vote_ballot_sync(to_warp(lanes), x));
}
OXSYCL_INLINE void lanes_barrier(std::uint32_t lanes, memory_scope scope) {
  if (scope > memory_scope::sub_group) fence(memory_order::acq_rel, scope);
  __nvvm_bar_warp_sync(to_warp(lanes));
}
OXSYCL_INLINE std::uint64_t active_lanes() { return from_warp(__nvvm_activemask()); }

OXSYCL_INLINE char *local_memory() { return __oxsycl_local_memory(); }

OXSYCL_INLINE char *group_scratch(work_item) {
  [[clang::loader_uninitialized]] alignas(16) static
      __attribute__((opencl_local)) char bytes[8 * scratch_slots];
  return bytes;
}

} // namespace detail::hw
} // namespace ox_v2
} // namespace sycl
#endif
