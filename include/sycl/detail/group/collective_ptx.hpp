// Reductions, scans and votes on NVIDIA GPUs, for SYCL's own function objects.
//
// A branch here depends only on the size of the work-group where it can. `ptxas` then knows that a
// warp stays together, and makes no second copy of the shuffles for lanes that have parted.
#pragma once

#include <sycl/detail/group/collective_parts.hpp>

#ifdef OXSYCL_TARGET_PTX
namespace sycl {
inline namespace ox_v2 {
namespace detail::collective {

/// A whole warp, with the interface of `sub_group_traits`.
struct warp_traits {
  hw::work_item w;

  OXSYCL_INLINE std::uint32_t rank() const { return hw::warp_lane(); }
  OXSYCL_INLINE std::uint32_t size() const { return hw::segment_size(w, hw::warp_size); }
  OXSYCL_INLINE std::uint32_t max_size() const { return hw::warp_size; }
  OXSYCL_INLINE std::uint32_t index() const { return hw::segment_id(w, hw::warp_size); }
  OXSYCL_INLINE std::uint32_t count() const { return hw::segment_count(w, hw::warp_size); }
};

/// The lanes that shuffle together in a group's collectives. A work-group uses whole warps even if
/// its sub-groups are smaller, which leaves fewer results to pass through memory.
template <class Traits>
using lanes_for = std::conditional_t<Traits::is_sub_group, sub_group_traits, warp_traits>;

OXSYCL_INLINE hw::segment segment_of(warp_traits) { return {~0U, hw::warp_size}; }
OXSYCL_INLINE hw::segment segment_of(sub_group_traits) { return hw::sub_group_of(hw::all_lanes()); }

template <hw::source From, class T>
OXSYCL_INLINE T shuffle(hw::segment among, T x, std::uint32_t operand) {
  return by_words<std::uint32_t>(
      x, [=](std::uint32_t word) { return hw::shuffle<From>(among, word, operand); });
}

template <class T> OXSYCL_INLINE T select(warp_traits lanes, T x, std::uint32_t lane) {
  return shuffle<hw::source::lane>(segment_of(lanes), x, lane);
}
template <class T> OXSYCL_INLINE T select_xor(warp_traits lanes, T x, std::uint32_t mask) {
  return shuffle<hw::source::partner>(segment_of(lanes), x, mask);
}

#if __SYCL_CUDA_ARCH__ >= 800
/// Whether `redux.sync` can combine values of this type.
template <class T, class Op>
inline constexpr bool has_redux =
    std::is_integral_v<T> && sizeof(T) <= 4 && kind_of<Op> != op_kind::multiplies &&
    kind_of<Op> != op_kind::logical_and && kind_of<Op> != op_kind::logical_or;

template <op_kind Kind, class T> OXSYCL_INLINE T redux(T x) {
  constexpr bool is_signed = std::is_signed_v<T>;
  const auto word = static_cast<int>(x); // NOLINT(bugprone-signed-char-misuse): it is a number
  if constexpr (Kind == op_kind::plus)
    return static_cast<T>(__nvvm_redux_sync_add(word, ~0U));
  else if constexpr (Kind == op_kind::bit_and)
    return static_cast<T>(__nvvm_redux_sync_and(word, ~0U));
  else if constexpr (Kind == op_kind::bit_or)
    return static_cast<T>(__nvvm_redux_sync_or(word, ~0U));
  else if constexpr (Kind == op_kind::bit_xor)
    return static_cast<T>(__nvvm_redux_sync_xor(word, ~0U));
  else if constexpr (Kind == op_kind::minimum)
    return static_cast<T>(is_signed ? __nvvm_redux_sync_min(word, ~0U)
                                    : __nvvm_redux_sync_umin(word, ~0U));
  else
    return static_cast<T>(is_signed ? __nvvm_redux_sync_max(word, ~0U)
                                    : __nvvm_redux_sync_umax(word, ~0U));
}
#endif

/// `all_full` says that the work-group has no short run of such lanes.
template <class Lanes, class T, class Op>
OXSYCL_INLINE T reduce_lanes(Lanes lanes, bool all_full, T x, Op op) {
  const hw::segment among = segment_of(lanes);
#if __SYCL_CUDA_ARCH__ >= 800
  // It leaves out absent lanes by itself. The parts of a warp would have to take turns at it.
  if constexpr (has_redux<T, Op>)
    if (among.width == hw::warp_size) return redux<kind_of<Op>>(x);
#endif
  if (__builtin_expect(all_full, true)) {
#pragma unroll
    for (std::uint32_t mask = among.width / 2; mask != 0; mask /= 2)
      x = combine(op, x, shuffle<hw::source::partner>(among, x, mask));
    return x;
  }
  const std::uint32_t following = lanes.size() - lanes.rank();
#pragma nounroll
  for (std::uint32_t step = 1; step < among.width; step *= 2) {
    const T later = shuffle<hw::source::later>(among, x, step);
    if (step < following) x = combine(op, x, later);
  }
  return shuffle<hw::source::lane>(among, x, 0);
}

/// Every work-item combines the warps' results itself: two wide loads cost less than five shuffles.
template <class Traits, class T, class Op>
OXSYCL_INLINE T reduce_work_group(Traits traits, T x, Op op) {
  const std::uint32_t rank = traits.rank(), size = traits.size();
  const std::uint32_t warps = (size + hw::warp_size - 1) / hw::warp_size;
  traits.barrier();
  const T own = reduce_lanes(warp_traits{traits.w}, size % hw::warp_size == 0, x, op);
  if (rank % hw::warp_size == 0) put(traits.scratch(), rank / hw::warp_size, own);
  if (rank >= warps && rank < hw::scratch_slots) put(traits.scratch(), rank, identity<T, Op>());
  traits.barrier();
  // So small a group has not filled the other slots.
  if (size < hw::warp_size) return own;
  const auto two = [&](std::uint32_t s) {
    return combine(op, take<T>(traits.scratch(), s), take<T>(traits.scratch(), s + 1));
  };
  const auto eight = [&](std::uint32_t s) {
    return combine(op, combine(op, two(s), two(s + 2)), combine(op, two(s + 4), two(s + 6)));
  };
  x = eight(0);
#pragma nounroll
  for (std::uint32_t s = 8; s < warps; s += 8) x = combine(op, x, eight(s));
  return x;
}

/// Combines the first `count` slots, for a count above 0. It reads them in eights, as wide loads.
template <class T, class Op>
OXSYCL_INLINE T combine_slots(const char *scratch, std::uint32_t count, Op op) {
  // An unwritten slot may hold no valid bool, so slots are read as plain bits.
  using bits = std::conditional_t<std::is_same_v<T, bool>, unsigned char, T>;
  T total = static_cast<T>(take<bits>(scratch, 0));
  const auto add = [&](std::uint32_t s) {
    const T more = combine(op, total, static_cast<T>(take<bits>(scratch, s)));
    total = s < count ? more : total;
  };
#pragma unroll
  for (std::uint32_t s = 1; s < 8; ++s) add(s);
#pragma nounroll
  for (std::uint32_t first = 8; first < count; first += 8) {
#pragma unroll
    for (std::uint32_t s = 0; s < 8; ++s) add(first + s);
  }
  return total;
}

template <fold_kind Kind, class Traits, class T, class Op>
OXSYCL_INLINE T scan(Traits traits, T x, Op op) {
  const lanes_for<Traits> lanes{traits.w};
  const hw::segment among = segment_of(lanes);
  const std::uint32_t lane = lanes.rank();
  if constexpr (!Traits::is_sub_group) traits.barrier();
#pragma unroll
  for (std::uint32_t step = 1; step < among.width; step *= 2) {
    const T earlier = shuffle<hw::source::earlier>(among, x, step);
    if (lane >= step) x = combine(op, earlier, x);
  }
  T result = x;
  if constexpr (Kind == fold_kind::exclusive) {
    const T earlier = shuffle<hw::source::earlier>(among, x, 1);
    result = lane == 0 ? identity<T, Op>() : earlier;
  }
  if constexpr (!Traits::is_sub_group) {
    // Only the last warp can be short, and nobody needs its total.
    const std::uint32_t warp = static_cast<std::uint32_t>(traits.rank()) / hw::warp_size;
    if (lane == hw::warp_size - 1) put(traits.scratch(), warp, x);
    traits.barrier();
    if (warp != 0) result = combine(op, combine_slots<T>(traits.scratch(), warp, op), result);
  }
  return result;
}

template <bool All, class Traits> OXSYCL_INLINE bool vote([[maybe_unused]] Traits traits, bool x) {
  if constexpr (!Traits::is_sub_group)
    return (All ? __nvvm_bar0_and(x) : __nvvm_bar0_or(x)) != 0;
  else if (const hw::segment among = segment_of(traits); among.width == hw::warp_size)
    return All ? __nvvm_vote_all_sync(among.mask, x) : __nvvm_vote_any_sync(among.mask, x);
  else // Other sub-groups may vote in the same instruction, and `ballot` drops their bits.
    return (hw::ballot(x != All, hw::all_lanes()) != 0) != All;
}

template <fold_kind Kind, class Traits, class T, class Op>
OXSYCL_INLINE T fold_in_warps(Traits traits, T x, Op op) {
  constexpr bool is_and = kind_of<Op> == op_kind::logical_and;
  if constexpr (Kind != fold_kind::reduce)
    return scan<Kind>(traits, x, op);
  else if constexpr (std::is_same_v<T, bool> && (is_and || kind_of<Op> == op_kind::logical_or))
    return vote<is_and>(traits, x);
  else if constexpr (Traits::is_sub_group)
    return reduce_lanes(traits, hw::threads(traits.w) % traits.max_size() == 0, x, op);
  else
    return reduce_work_group(traits, x, op);
}

} // namespace detail::collective
} // namespace ox_v2
} // namespace sycl
#endif
