// Collectives for targets on which one thread runs a whole group. Each is a plain loop that runs at
// a single barrier.
//
// Work-items write inputs before the barrier and read results after it. Inputs and results use
// different halves of the scratch memory, so a work-item can start the next collective while others
// still read the results of this one.
//
// Lambdas that capture a work-group's traits are inlined by force. GCC otherwise copies the group's
// ids to the stack for each work-item.
#pragma once

#include <sycl/detail/group/collective_parts.hpp>

#ifndef OXSYCL_TARGET_GPU
namespace sycl {
inline namespace ox_v2 {
namespace detail::collective {

template <class Traits> OXSYCL_INLINE char *results(Traits traits) {
  return traits.scratch() + traits.size() * (hw::scratch_per_item / 2);
}

/// Calls `compute` once for the group, and returns its result to every work-item.
template <class Traits, class F> OXSYCL_INLINE auto shared(Traits traits, F compute) {
  using T = decltype(compute());
  static_assert(sizeof(T) <= hw::scratch_per_item / 2);
  traits.once([traits, compute]() OXSYCL_INLINE_LAMBDA { put(results(traits), 0, compute()); });
  return take<T>(results(traits), 0);
}

/// Combines `at(0)` to `at(n - 1)`, for n > 0. It keeps a separate total for each vector lane, so
/// that the loop vectorises without -ffast-math.
template <class T, class At, class Op> OXSYCL_INLINE T fold_all(std::size_t n, At at, Op op) {
  constexpr std::size_t width = 16;
  if (n < width) {
    T total = at(0);
    for (std::size_t i = 1; i < n; ++i) total = combine(op, total, at(i));
    return total;
  }
  T lanes[width];
  for (std::size_t l = 0; l < width; ++l) lanes[l] = at(l);
  std::size_t i = width;
  for (; i + width <= n; i += width)
    for (std::size_t l = 0; l < width; ++l) lanes[l] = combine(op, lanes[l], at(i + l));
  for (std::size_t l = 0; l < 4; ++l)
    lanes[l] =
        combine(op, combine(op, lanes[l], lanes[l + 8]), combine(op, lanes[l + 4], lanes[l + 12]));
  T total = combine(op, combine(op, lanes[0], lanes[2]), combine(op, lanes[1], lanes[3]));
  for (; i < n; ++i) total = combine(op, total, at(i));
  return total;
}

template <hw::members Who> OXSYCL_INLINE void wait_for(sub_group_traits traits) {
  if constexpr (Who == hw::members::all)
    traits.barrier();
  else
    hw::shuffle_barrier(traits.w);
}

template <hw::members Who = hw::members::all, class T>
OXSYCL_INLINE T select(sub_group_traits traits, T x, std::uint32_t lane) {
  using Word = word_for<T>;
  return by_words<Word>(x, [traits, lane](Word word) {
    if constexpr (Who == hw::members::active) hw::shuffle_start();
    put(traits.scratch(), traits.rank(), word);
    wait_for<Who>(traits);
    word = take<Word>(traits.scratch(), lane < traits.size() ? lane : traits.rank());
    wait_for<Who>(traits);
    return word;
  });
}

/// Returns a bit for each work-item that reaches the call with a true `x`. Each writes a byte, so a
/// vectorised sub-group needs one store, and then packs the bytes with scalar instructions.
OXSYCL_INLINE std::uint64_t ballot([[maybe_unused]] sub_group_traits traits, bool x) {
#ifdef OXSYCL_TARGET_HOST
  return x;
#else
  // Multiplying by this moves the low bit of each of 8 bytes into the top byte.
  constexpr std::uint64_t gather = 0x0102'0408'1020'4080;
  const std::uint32_t words = (traits.size() + 7) / 8;
  hw::shuffle_start();
  // Work-items in another branch may use the scratch memory until this barrier has been passed.
  hw::shuffle_barrier(traits.w);
  for (std::uint32_t i = 0; i < words; ++i) put(traits.scratch(), i, std::uint64_t{0});
  hw::shuffle_barrier(traits.w);
  put(traits.scratch(), traits.rank(), static_cast<std::uint8_t>(x));
  hw::shuffle_barrier(traits.w);
  std::uint64_t bits = 0;
  for (std::uint32_t i = 0; i < words; ++i)
    bits |= (take<std::uint64_t>(traits.scratch(), i) * gather >> 56) << (8 * i);
  hw::shuffle_barrier(traits.w);
  return bits;
#endif
}

/// Scans a sub-group. A sub-group is one vector, so this takes only a few shuffles.
template <fold_kind Kind, class T, class Op>
OXSYCL_INLINE T scan_lanes(sub_group_traits traits, T x, Op op) {
  const std::uint32_t lane = traits.rank();
  for (std::uint32_t step = 1; step < hw::sub_group_max_size(traits.w); step *= 2) {
    const T earlier = select(traits, x, lane - step);
    if (lane >= step) x = combine(op, earlier, x);
  }
  if constexpr (Kind == fold_kind::exclusive) {
    x = select(traits, x, lane - 1);
    if (lane == 0) x = identity<T, Op>();
  }
  return x;
}

template <fold_kind Kind, class Traits, class T, class Op>
OXSYCL_INLINE T fold(Traits traits, T x, Op op) {
  if constexpr (Kind == fold_kind::reduce) {
    put(traits.scratch(), traits.rank(), x);
    return shared(traits, [traits, op]() OXSYCL_INLINE_LAMBDA {
      const char *inputs = traits.scratch();
      return fold_all<T>(traits.size(), [inputs](std::size_t i) { return take<T>(inputs, i); }, op);
    });
  } else if constexpr (Traits::is_sub_group) {
    return scan_lanes<Kind>(traits, x, op);
  } else {
    put(traits.scratch(), traits.rank(), x);
    traits.once([traits, op]() OXSYCL_INLINE_LAMBDA {
      const char *inputs = traits.scratch();
      char *outputs = results(traits);
      T total = take<T>(inputs, 0);
      if constexpr (Kind == fold_kind::exclusive)
        put(outputs, 0, identity<T, Op>());
      else
        put(outputs, 0, total);
      for (std::size_t i = 1, n = traits.size(); i < n; ++i) {
        const T next = combine(op, total, take<T>(inputs, i));
        put(outputs, i, Kind == fold_kind::exclusive ? total : next);
        total = next;
      }
    });
    return take<T>(results(traits), traits.rank());
  }
}

template <class Traits, class T> OXSYCL_INLINE T broadcast(Traits traits, T x, std::size_t source) {
  using Word = word_for<T>;
  return by_words<Word>(x, [traits, source](Word word) OXSYCL_INLINE_LAMBDA {
    put(traits.scratch(), traits.rank(), word);
    return shared(traits, [traits, source]() OXSYCL_INLINE_LAMBDA {
      return take<Word>(traits.scratch(), source < traits.size() ? source : 0);
    });
  });
}

/// A sub-group runs in lockstep, so its barriers cost nothing.
template <hw::members Who = hw::members::all, class T>
OXSYCL_INLINE T select_xor(sub_group_traits traits, T x, std::uint32_t mask) {
  return select<Who>(traits, x, traits.rank() ^ mask);
}

template <class Traits> using if_whole = std::enable_if_t<!is_partition<Traits>, int>;

/// Combines `at(0)` to `at(n - 1)`, for n > 0.
template <class T, class Traits, class At, class Op, if_whole<Traits> = 0>
OXSYCL_INLINE T joint_fold(Traits traits, std::size_t n, At at, Op op) {
  return shared(traits, [n, at, op] { return fold_all<T>(n, at, op); });
}

template <fold_kind Kind, class Traits, class In, class Out, class T, class Op,
          if_whole<Traits> = 0>
OXSYCL_INLINE void joint_scan(Traits traits, In first, std::size_t n, Out result, T init, Op op) {
  traits.once([first, n, result, init, op] {
    T total = init;
    for (std::size_t i = 0; i < n; ++i) {
      const T next = combine(op, total, static_cast<T>(first[i]));
      result[i] = Kind == fold_kind::exclusive ? total : next;
      total = next;
    }
  });
}

} // namespace detail::collective
} // namespace ox_v2
} // namespace sycl
#endif
