// Collectives over a *partition*, which is some of a sub-group's lanes. On every target they are
// made of shuffles, in which the other lanes need not take part.
#pragma once

#include <sycl/detail/group/collective_cpu.hpp>
#include <sycl/detail/group/collective_gpu.hpp>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

/// If `Chunk` is not 0, the partition is a run of that many lanes that starts at a multiple of it.
template <std::uint32_t Chunk> struct partition_traits {
  hw::work_item w;
  /// A bit for each lane of the partition.
  std::uint64_t members;

  OXSYCL_INLINE std::uint32_t lane() const { return hw::sub_group_local_id(w); }
  OXSYCL_INLINE std::uint64_t earlier() const { return members & ~(~std::uint64_t{0} << lane()); }

  OXSYCL_INLINE std::uint32_t rank() const {
    return Chunk != 0 ? lane() & (Chunk - 1) : __builtin_popcountll(earlier());
  }
  OXSYCL_INLINE std::uint32_t size() const {
    return Chunk != 0 ? Chunk : __builtin_popcountll(members);
  }

  /// The lane of the work-item with this rank. For a rank beyond the last it is any lane.
  OXSYCL_INLINE std::uint32_t lane_of(std::uint32_t rank) const {
    if (Chunk != 0) return (lane() & ~(Chunk - 1)) | (rank & (Chunk - 1));
    if (__builtin_constant_p(rank) && rank == 0) return __builtin_ctzll(members);
    // Searches for the highest lane that has no more than `rank` members below it.
    std::uint32_t found = 0;
    for (std::uint32_t step = hw::sub_group_max_size(w) / 2; step != 0; step /= 2) {
      const std::uint64_t below = members & ~(~std::uint64_t{0} << (found + step));
      if (static_cast<std::uint32_t>(__builtin_popcountll(below)) <= rank) found += step;
    }
    return found;
  }

  template <class T> OXSYCL_INLINE T shuffle(T x, std::uint32_t source) const {
#ifdef OXSYCL_TARGET_GPU
    return collective::by_words<std::uint32_t>(
        x, [source, lanes = static_cast<std::uint32_t>(members)](std::uint32_t word) {
          return hw::shuffle(word, source, lanes);
        });
#else
    return collective::select<hw::members::active>({w}, x, source);
#endif
  }

  /// Returns a bit for each member whose `x` is true.
  OXSYCL_INLINE std::uint64_t ballot(bool x) const {
#ifdef OXSYCL_TARGET_GPU
    return hw::ballot(x, static_cast<std::uint32_t>(members)) & members;
#else
    return collective::ballot({w}, x) & members;
#endif
  }

  OXSYCL_INLINE void barrier(memory_scope scope = memory_scope::sub_group) const {
#ifdef OXSYCL_TARGET_GPU
    hw::lanes_barrier(static_cast<std::uint32_t>(members), scope);
#else
    fence(memory_order::acq_rel, scope);
    hw::shuffle_barrier(w);
#endif
  }
};

namespace collective {

template <std::uint32_t Chunk, class T>
OXSYCL_INLINE T broadcast(partition_traits<Chunk> part, T x, std::size_t source) {
  return part.shuffle(x, part.lane_of(static_cast<std::uint32_t>(source)));
}

/// The loops here have the same bounds in all partitions, which keeps those in lockstep.
template <fold_kind Kind, std::uint32_t Chunk, class T, class Op>
OXSYCL_INLINE T fold(partition_traits<Chunk> part, T x, Op op) {
  const std::uint32_t lane = part.lane(), rank = part.rank();
  if constexpr (Kind == fold_kind::reduce && Chunk != 0) {
    for (std::uint32_t step = 1; step < Chunk; step *= 2) {
      // Both partners use the same order, so that all get the same result.
      const T other = part.shuffle(x, lane ^ step);
      x = combine(op, lane & step ? other : x, lane & step ? x : other);
    }
    return x;
  }
  const std::uint32_t previous = rank == 0    ? lane
                                 : Chunk != 0 ? lane - 1
                                              : 63 - __builtin_clzll(part.earlier());
  const std::uint32_t most = Chunk != 0 ? Chunk : hw::sub_group_max_size(part.w);
  // `source` is the member that is `step` ranks earlier, or the first one.
  for (std::uint32_t step = 1, source = previous; step < most; step *= 2) {
    const T earlier = part.shuffle(x, source);
    if (rank >= step) x = combine(op, earlier, x);
    if constexpr (Chunk != 0)
      source = lane - (rank < 2 * step ? rank : 2 * step);
    else
      source = part.shuffle(source, source);
  }
  if constexpr (Kind == fold_kind::reduce)
    return part.shuffle(x, 63 - __builtin_clzll(part.members));
  if constexpr (Kind == fold_kind::exclusive) {
    x = part.shuffle(x, previous);
    if (rank == 0) x = identity<T, Op>();
  }
  return x;
}

} // namespace collective
} // namespace detail
} // namespace ox_v2
} // namespace sycl
