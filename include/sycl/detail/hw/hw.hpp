// The interface between kernels and the hardware. For each compiler pass, one file in this folder
// implements it.
//
// Every target defines these in sycl::detail::hw. Dimension 0 is the FASTEST one here, and a
// dimension that the launch lacks has size 1.
//
//   struct work_item;                      Cheap to copy; may be empty.
//   work_item current_work_item();         The caller, in a GPU's kernel.
//   work_item find_work_item(bool ids);    The caller in any kernel, for the free function queries.
//                                          Without `ids`, only its sub-group is asked about.
//   size_t local_id(work_item, int d);     Also local_size, group_id, group_count, global_id and
//                                          global_size. None includes an offset.
//   uint32_t sub_group_local_id(work_item);  Also sub_group_size, sub_group_max_size, sub_group_id
//                                          and sub_group_count. Sub-groups are runs of consecutive
//                                          linear local ids, and only the last may be short.
//   void group_barrier(work_item, memory_scope);
//   void sub_group_barrier(work_item, memory_scope);
//   char *local_memory();                  The base address for local accessors' offsets.
//   char *group_scratch(work_item);        Aligned to 16, shared by the group, for collectives.
//
// The CPU targets (OXSYCL_TARGET_HOST and _CPU) run a whole group on one thread. Between
// barriers, _HOST runs the work-items in linear order, as _CPU does after take_turns(work_item).
// Their collectives are plain loops, built on:
//
//   void group_once(work_item, F f);       One barrier, at which f() runs exactly once: after all
//                                          have arrived and before any leaves. It may be the `f` of
//                                          any work-item, and it holds no barrier.
//   void sub_group_once(work_item, F f);   The same, once for each sub-group.
//   void shuffle_start();                  Keeps a shuffle's store in the branch that it is in.
//   void shuffle_barrier(work_item);       Waits only for the work-items that reach it.
//   char *sub_group_scratch(work_item);    Each sub-group's own, separate from group_scratch.
//
// On those targets, a scratch area has `scratch_per_item` bytes for each work-item of its group.
// A sub-group counts as having sub_group_max_size work-items.
//
// The GPU targets (OXSYCL_TARGET_SPIRV and _PTX) have `scratch_slots` slots of scratch memory, of 8
// bytes each. They also define:
//
//   uint32_t lanes_of<members>();          The `lanes` argument that says who joins a shuffle.
//   uint32_t shuffle(uint32_t x, uint32_t lane, uint32_t lanes);
//                                          Returns the `x` of that lane.
//   uint32_t shuffle_xor(uint32_t x, uint32_t mask, uint32_t lanes);
//                                          Returns the `x` of the caller's lane XOR `mask`.
//   uint64_t ballot(bool x, uint32_t lanes);
//                                          Returns each lane's `x` as a bit. Absent lanes give 0.
//   void lanes_barrier(uint32_t lanes, memory_scope);
//                                          A barrier for those lanes only.
//   uint64_t active_lanes();               The lanes that happen to run this call together.
//   void fence(memory_order, memory_scope);
#pragma once

#include <sycl/detail/config.hpp>
#include <sycl/memory_model.hpp>

#include <cstddef>
#include <cstdint>

#if defined(OXSYCL_TARGET_SPIRV) || defined(OXSYCL_TARGET_PTX)
#define OXSYCL_TARGET_GPU 1
#endif

namespace sycl {
inline namespace ox_v2 {
namespace detail {

/// The index of a work-item in a `range` launch, without any offset. It is in SYCL's order: a
/// kernel of D dimensions reads the first D values, and the last of those varies fastest.
struct index3 {
  std::size_t v[3];
};

namespace hw {

/// Room for one input and one result of a collective, each of up to 8 bytes.
inline constexpr std::size_t scratch_per_item = 16;

/// The work-items that take part in a shuffle: the whole sub-group, or only those that reach it.
enum class members { all, active };

} // namespace hw
} // namespace detail
} // namespace ox_v2
} // namespace sycl

#if defined(OXSYCL_TARGET_SPIRV)
#include <sycl/detail/hw/spirv.hpp>
#elif defined(OXSYCL_TARGET_PTX)
#include <sycl/detail/hw/ptx.hpp>
#elif defined(OXSYCL_TARGET_CPU)
#include <sycl/detail/hw/cpu.hpp>
#else
#include <sycl/detail/hw/host.hpp>
#endif
