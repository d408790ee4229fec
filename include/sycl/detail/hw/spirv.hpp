// The hardware interface of detail/hw.hpp for SPIR-V. LLVM's back end knows these names.
#pragma once

#include <sycl/detail/hw.hpp>

#ifdef OXSYCL_TARGET_SPIRV
extern "C" [[clang::sycl_external]] char *__oxsycl_local_memory();

#define OXSYCL_QUERY [[clang::sycl_external]] __attribute__((const))
OXSYCL_QUERY std::size_t __spirv_BuiltInLocalInvocationId(int);
OXSYCL_QUERY std::size_t __spirv_BuiltInWorkgroupSize(int);
OXSYCL_QUERY std::size_t __spirv_BuiltInWorkgroupId(int);
OXSYCL_QUERY std::size_t __spirv_BuiltInNumWorkgroups(int);
OXSYCL_QUERY std::size_t __spirv_BuiltInGlobalInvocationId(int);
OXSYCL_QUERY std::size_t __spirv_BuiltInGlobalSize(int);
OXSYCL_QUERY std::uint32_t __spirv_BuiltInSubgroupLocalInvocationId();
OXSYCL_QUERY std::uint32_t __spirv_BuiltInSubgroupSize();
OXSYCL_QUERY std::uint32_t __spirv_BuiltInSubgroupMaxSize();
OXSYCL_QUERY std::uint32_t __spirv_BuiltInSubgroupId();
OXSYCL_QUERY std::uint32_t __spirv_BuiltInNumSubgroups();
#undef OXSYCL_QUERY

// Scopes, semantics and operations must be constants by the time the back end sees these.
#define OXSYCL_COLLECTIVE [[clang::sycl_external]] __attribute__((convergent, nomerge))
OXSYCL_COLLECTIVE void __spirv_ControlBarrier(int execution, int memory, int semantics);
OXSYCL_COLLECTIVE void __spirv_MemoryBarrier(int memory, int semantics);
OXSYCL_COLLECTIVE std::uint32_t __spirv_GroupNonUniformShuffle(int, std::uint32_t, std::uint32_t);
OXSYCL_COLLECTIVE std::uint32_t __spirv_GroupNonUniformShuffleXor(int, std::uint32_t,
                                                                  std::uint32_t);
#define OXSYCL_FOLDS(T, add, order)                                                                \
  OXSYCL_COLLECTIVE T __spirv_Group##add##Add(int scope, int operation, T);                        \
  OXSYCL_COLLECTIVE T __spirv_Group##order##Min(int scope, int operation, T);                      \
  OXSYCL_COLLECTIVE T __spirv_Group##order##Max(int scope, int operation, T);
OXSYCL_FOLDS(std::int32_t, I, S)
OXSYCL_FOLDS(std::int64_t, I, S)
OXSYCL_FOLDS(std::uint32_t, I, U)
OXSYCL_FOLDS(std::uint64_t, I, U)
OXSYCL_FOLDS(float, F, F)
OXSYCL_FOLDS(double, F, F)
#undef OXSYCL_FOLDS
#undef OXSYCL_COLLECTIVE

namespace sycl::detail::hw {

namespace spv {
enum scope : int { cross_device, device, workgroup, subgroup };
// Each with sub-group, work-group and global memory.
enum semantics : int { acquire_release = 0x388, sequentially_consistent = 0x390 };
} // namespace spv

inline constexpr std::uint32_t scratch_slots = 128;

struct work_item {};
OXSYCL_INLINE work_item current_work_item() { return {}; }

OXSYCL_INLINE std::size_t local_id(work_item, int d) { return __spirv_BuiltInLocalInvocationId(d); }
OXSYCL_INLINE std::size_t local_size(work_item, int d) { return __spirv_BuiltInWorkgroupSize(d); }
OXSYCL_INLINE std::size_t group_id(work_item, int d) { return __spirv_BuiltInWorkgroupId(d); }
OXSYCL_INLINE std::size_t group_count(work_item, int d) { return __spirv_BuiltInNumWorkgroups(d); }
OXSYCL_INLINE std::size_t global_id(work_item, int d) {
  return __spirv_BuiltInGlobalInvocationId(d);
}
OXSYCL_INLINE std::size_t global_size(work_item, int d) { return __spirv_BuiltInGlobalSize(d); }

OXSYCL_INLINE std::uint32_t sub_group_local_id(work_item) {
  return __spirv_BuiltInSubgroupLocalInvocationId();
}
OXSYCL_INLINE std::uint32_t sub_group_size(work_item) { return __spirv_BuiltInSubgroupSize(); }
OXSYCL_INLINE std::uint32_t sub_group_max_size(work_item) {
  return __spirv_BuiltInSubgroupMaxSize();
}
OXSYCL_INLINE std::uint32_t sub_group_id(work_item) { return __spirv_BuiltInSubgroupId(); }
OXSYCL_INLINE std::uint32_t sub_group_count(work_item) { return __spirv_BuiltInNumSubgroups(); }

template <int Semantics> OXSYCL_INLINE void fence_at(memory_scope scope) {
  if (scope == memory_scope::system)
    __spirv_MemoryBarrier(spv::cross_device, Semantics);
  else if (scope == memory_scope::device)
    __spirv_MemoryBarrier(spv::device, Semantics);
  else if (scope != memory_scope::work_item)
    __spirv_MemoryBarrier(spv::workgroup, Semantics);
}
OXSYCL_INLINE void fence(memory_order order, memory_scope scope) {
  if (order == memory_order::seq_cst)
    fence_at<spv::sequentially_consistent>(scope);
  else if (order != memory_order::relaxed)
    fence_at<spv::acquire_release>(scope);
}

OXSYCL_INLINE void group_barrier(work_item, memory_scope scope) {
  if (scope > memory_scope::work_group) fence(memory_order::acq_rel, scope);
  __spirv_ControlBarrier(spv::workgroup, spv::workgroup, spv::acquire_release);
}
OXSYCL_INLINE void sub_group_barrier(work_item, memory_scope scope) {
  if (scope > memory_scope::sub_group) fence(memory_order::acq_rel, scope);
  __spirv_ControlBarrier(spv::subgroup, spv::subgroup, spv::acquire_release);
}

OXSYCL_INLINE std::uint32_t shuffle(std::uint32_t x, std::uint32_t lane) {
  return __spirv_GroupNonUniformShuffle(spv::subgroup, x, lane);
}
OXSYCL_INLINE std::uint32_t shuffle_xor(std::uint32_t x, std::uint32_t mask) {
  return __spirv_GroupNonUniformShuffleXor(spv::subgroup, x, mask);
}

OXSYCL_INLINE char *local_memory() { return __oxsycl_local_memory(); }

OXSYCL_INLINE char *group_scratch(work_item) {
  [[clang::loader_uninitialized]] alignas(16) static
      __attribute__((opencl_local)) char bytes[8 * scratch_slots];
  return bytes;
}

} // namespace sycl::detail::hw
#endif
