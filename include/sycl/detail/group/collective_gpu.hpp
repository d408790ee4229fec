// Collectives on SPIR-V and PTX. They use shuffles within a sub-group, and scratch memory between
// sub-groups.
//
// Every use of the scratch memory has one barrier before the write and another before the read.
#pragma once

#include <sycl/detail/group/collective_parts.hpp>
#include <sycl/detail/group/collective_ptx.hpp>

#ifdef OXSYCL_TARGET_GPU
namespace sycl {
inline namespace ox_v2 {
namespace detail::collective {

template <hw::members Who = hw::members::all, class T>
OXSYCL_INLINE T select(sub_group_traits, T x, std::uint32_t lane) {
  const std::uint32_t lanes = hw::lanes_of<Who>();
  return by_words<std::uint32_t>(
      x, [=](std::uint32_t word) { return hw::shuffle(word, lane, lanes); });
}

template <hw::members Who = hw::members::all, class T>
OXSYCL_INLINE T select_xor(sub_group_traits, T x, std::uint32_t mask) {
  const std::uint32_t lanes = hw::lanes_of<Who>();
  return by_words<std::uint32_t>(
      x, [=](std::uint32_t word) { return hw::shuffle_xor(word, mask, lanes); });
}

#ifndef OXSYCL_TARGET_PTX
template <class Traits> using lanes_for = sub_group_traits;
#endif

/// Returns a bit for each work-item that reaches the call with a true `x`.
OXSYCL_INLINE std::uint64_t ballot(sub_group_traits, bool x) {
  return hw::ballot(x, hw::lanes_of<hw::members::active>());
}

template <class Traits, class T> OXSYCL_INLINE T broadcast(Traits traits, T x, std::size_t source) {
  if constexpr (Traits::is_sub_group) {
    return select(traits, x, static_cast<std::uint32_t>(source));
  } else {
    using Word = word_for<T>;
    return by_words<Word>(x, [traits, source](Word word) {
      traits.barrier();
      if (traits.rank() == source) put(traits.scratch(), 0, word);
      traits.barrier();
      return take<Word>(traits.scratch(), 0);
    });
  }
}

template <class Lanes, class T, class Op> OXSYCL_INLINE T scan_lanes(Lanes lanes, T x, Op op) {
  const std::uint32_t lane = lanes.rank();
  for (std::uint32_t step = 1; step < lanes.max_size(); step *= 2) {
    const T earlier = select(lanes, x, lane >= step ? lane - step : lane);
    if (lane >= step) x = combine(op, earlier, x);
  }
  return x;
}

template <fold_kind Kind, class Traits, class T, class Op>
OXSYCL_INLINE T fold_by_shuffles(Traits traits, T x, Op op) {
  const lanes_for<Traits> lanes{traits.w};
  const std::uint32_t lane = lanes.rank();
  const T inclusive = scan_lanes(lanes, x, op);
  // `before` will combine all earlier sub-groups, and `total` all sub-groups.
  T before = x, total = x;
  std::uint32_t mine = 0;
  if constexpr (!Traits::is_sub_group) {
    mine = lanes.index();
    const std::uint32_t count = lanes.count();
    std::uint32_t base = 0;
    do {
      traits.barrier();
      if (lane == lanes.size() - 1 && mine - base < hw::scratch_slots)
        put(traits.scratch(), mine - base, inclusive);
      traits.barrier();
      for (std::uint32_t s = base; s < count && s < base + hw::scratch_slots; ++s) {
        if (s == mine) before = total;
        const T next = take<T>(traits.scratch(), s - base);
        total = s == 0 ? next : combine(op, total, next);
      }
      base += hw::scratch_slots;
    } while (base < count);
  } else if constexpr (Kind == fold_kind::reduce) {
    total = select(lanes, inclusive, lanes.size() - 1);
  }

  if constexpr (Kind == fold_kind::reduce) {
    return total;
  } else if constexpr (Kind == fold_kind::inclusive) {
    return mine == 0 ? inclusive : combine(op, before, inclusive);
  } else {
    const T earlier = select(lanes, inclusive, lane == 0 ? 0 : lane - 1);
    if (mine == 0) return lane == 0 ? identity<T, Op>() : earlier;
    return lane == 0 ? before : combine(op, before, earlier);
  }
}

#ifdef OXSYCL_TARGET_SPIRV
/// SPIR-V has instructions for sums, minima and maxima of 4 and 8 bytes.
template <class T, class Op>
inline constexpr bool has_fold_instruction =
    is_plain_number<T> && (kind_of<Op> == op_kind::plus || kind_of<Op> == op_kind::minimum ||
                           kind_of<Op> == op_kind::maximum ||
                           (std::is_same_v<T, bool> && (kind_of<Op> == op_kind::logical_and ||
                                                        kind_of<Op> == op_kind::logical_or)));

template <fold_kind Kind, class Op, class Traits, class T>
OXSYCL_INLINE T fold_by_instruction(Traits traits, T x) {
  constexpr int scope = Traits::is_sub_group ? hw::spv::subgroup : hw::spv::workgroup;
  constexpr int how = static_cast<int>(Kind);
  constexpr bool sum = kind_of<Op> == op_kind::plus;
  constexpr bool least = kind_of<Op> == op_kind::minimum || kind_of<Op> == op_kind::logical_and;
  // NOLINTBEGIN(bugprone-macro-parentheses): the parameters are parts of names
#define OXSYCL_FOLD(Wide, add, order)                                                              \
  static_cast<T>(sum     ? __spirv_Group##add##Add(scope, how, static_cast<Wide>(x))               \
                 : least ? __spirv_Group##order##Min(scope, how, static_cast<Wide>(x))             \
                         : __spirv_Group##order##Max(scope, how, static_cast<Wide>(x)))
  // NOLINTEND(bugprone-macro-parentheses)
  if constexpr (std::is_same_v<T, double>)
    x = OXSYCL_FOLD(double, F, F);
  else if constexpr (!std::is_integral_v<T>)
    x = OXSYCL_FOLD(float, F, F);
  else if constexpr (std::is_signed_v<T>)
    x = OXSYCL_FOLD(std::make_signed_t<word_for<T>>, I, S);
  else
    x = OXSYCL_FOLD(word_for<T>, I, U);
#undef OXSYCL_FOLD
  // The instruction worked on a wider type, whose identity may differ from that of `T`.
  if constexpr (Kind == fold_kind::exclusive)
    if (traits.rank() == 0) return identity<T, Op>();
  return x;
}
#endif

template <fold_kind Kind, class Traits, class T, class Op>
OXSYCL_INLINE T fold(Traits traits, T x, Op op) {
#ifdef OXSYCL_TARGET_SPIRV
  if constexpr (has_fold_instruction<T, Op>) return fold_by_instruction<Kind, Op>(traits, x);
#else
  if constexpr (kind_of<Op> != op_kind::other) return fold_in_warps<Kind>(traits, x, op);
#endif
  return fold_by_shuffles<Kind>(traits, x, op);
}

} // namespace detail::collective
} // namespace ox_v2
} // namespace sycl
#endif
