// The hardware interface of detail/hw/hw.hpp for SPIR-V. LLVM's back end knows these names.
#pragma once

#include <sycl/detail/hw/hw.hpp>

#ifdef OXSYCL_TARGET_SPIRV
#include <type_traits>

extern "C" [[clang::sycl_external]] char *__oxsycl_local_memory();
/// Tells oxsycl-c++ that a range kernel needs exactly one hardware work-item for each index.
extern "C" [[clang::sycl_external]] void __oxsycl_asks_for_work_item() noexcept;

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
OXSYCL_COLLECTIVE std::uint32_t __attribute__((ext_vector_type(4)))
__spirv_GroupNonUniformBallot(int, bool);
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
// NOLINTBEGIN(bugprone-macro-parentheses): the parameter is a type
#define OXSYCL_ATOMICS(T)                                                                          \
  OXSYCL_COLLECTIVE T __spirv_AtomicLoad(T *, int scope, int semantics);                           \
  OXSYCL_COLLECTIVE void __spirv_AtomicStore(T *, int scope, int semantics, T);                    \
  OXSYCL_COLLECTIVE T __spirv_AtomicCompareExchange(T *, int scope, int, int, T desired,           \
                                                    T expected);
// NOLINTEND(bugprone-macro-parentheses)
OXSYCL_ATOMICS(std::uint32_t)
OXSYCL_ATOMICS(std::uint64_t)
#undef OXSYCL_ATOMICS
#undef OXSYCL_COLLECTIVE

namespace sycl {
inline namespace ox_v2 {
namespace detail::hw {

namespace spv {
enum scope : int { cross_device, device, workgroup, subgroup };
// Each value includes the bits for sub-group, work-group and global memory.
enum semantics : int { acquire_release = 0x388, sequentially_consistent = 0x390 };
} // namespace spv

inline constexpr std::uint32_t scratch_slots = 128;

struct work_item {};
OXSYCL_INLINE work_item current_work_item() { return {}; }
OXSYCL_INLINE work_item find_work_item(bool) {
  __oxsycl_asks_for_work_item();
  return {};
}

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

/// Calls `f` with SPIR-V's number for the scope, as a constant.
template <class F> OXSYCL_INLINE auto at_scope(memory_scope scope, F f) {
  if (scope == memory_scope::system) return f(std::integral_constant<int, spv::cross_device>());
  if (scope == memory_scope::device) return f(std::integral_constant<int, spv::device>());
  return f(std::integral_constant<int, spv::workgroup>());
}

OXSYCL_INLINE void fence(memory_order order, memory_scope scope) {
  if (order == memory_order::relaxed || scope == memory_scope::work_item) return;
  if (order == memory_order::seq_cst)
    at_scope(scope, [](auto s) { __spirv_MemoryBarrier(s, spv::sequentially_consistent); });
  else
    at_scope(scope, [](auto s) { __spirv_MemoryBarrier(s, spv::acquire_release); });
}

// These operations are relaxed. They avoid LLVM's own atomics, because the back end turns its
// atomic loads and stores into plain ones, and breaks on optimised uses of its
// compare-and-exchange.
template <class Word> OXSYCL_INLINE Word atomic_load(Word *at, memory_scope scope) {
  return at_scope(scope, [=](auto s) { return __spirv_AtomicLoad(at, s, 0); });
}
template <class Word> OXSYCL_INLINE void atomic_store(Word *at, Word value, memory_scope scope) {
  at_scope(scope, [=](auto s) { __spirv_AtomicStore(at, s, 0, value); });
}
/// Returns the old value.
template <class Word>
OXSYCL_INLINE Word compare_exchange(Word *at, Word expected, Word desired, memory_scope scope) {
  return at_scope(
      scope, [=](auto s) { return __spirv_AtomicCompareExchange(at, s, 0, 0, desired, expected); });
}

OXSYCL_INLINE void group_barrier(work_item, memory_scope scope) {
  if (scope > memory_scope::work_group) fence(memory_order::acq_rel, scope);
  __spirv_ControlBarrier(spv::workgroup, spv::workgroup, spv::acquire_release);
}
OXSYCL_INLINE void sub_group_barrier(work_item, memory_scope scope) {
  if (scope > memory_scope::sub_group) fence(memory_order::acq_rel, scope);
  __spirv_ControlBarrier(spv::subgroup, spv::subgroup, spv::acquire_release);
}

// SPIR-V's shuffles always work among the active work-items, so they need no mask.
template <members> OXSYCL_INLINE std::uint32_t lanes_of() { return 0; }
OXSYCL_INLINE std::uint32_t shuffle(std::uint32_t x, std::uint32_t lane, std::uint32_t) {
  return __spirv_GroupNonUniformShuffle(spv::subgroup, x, lane);
}
OXSYCL_INLINE std::uint32_t shuffle_xor(std::uint32_t x, std::uint32_t mask, std::uint32_t) {
  return __spirv_GroupNonUniformShuffleXor(spv::subgroup, x, mask);
}
OXSYCL_INLINE std::uint64_t ballot(bool x, std::uint32_t) {
  const auto words = __spirv_GroupNonUniformBallot(spv::subgroup, x);
  return std::uint64_t{words[1]} << 32 | words[0];
}
// SPIR-V has no barrier for part of a sub-group. Active work-items run in lockstep, so a fence is
// enough.
OXSYCL_INLINE void lanes_barrier(std::uint32_t, memory_scope scope) {
  fence(memory_order::acq_rel, scope);
}
OXSYCL_INLINE std::uint64_t active_lanes() { return ballot(true, 0); }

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
