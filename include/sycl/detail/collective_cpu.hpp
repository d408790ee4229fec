// Collectives where one thread runs the group: a plain loop at a single barrier.
//
// Work-items write inputs before the barrier and read results after it. The two lie in different
// halves of the scratch, so the next collective can start while others still read this one's.
#pragma once

#include <sycl/detail/collective_parts.hpp>

#ifndef OXSYCL_TARGET_GPU
namespace sycl::detail::collective {

template <class Peers> OXSYCL_INLINE char *results(Peers peers) {
  return peers.scratch() + peers.size() * (hw::scratch_per_item / 2);
}

/// Every work-item gets what one call of `compute` returns.
template <class Peers, class F> OXSYCL_INLINE auto shared(Peers peers, F compute) {
  using T = decltype(compute());
  static_assert(sizeof(T) <= hw::scratch_per_item / 2);
  peers.once([peers, compute] { put(results(peers), 0, compute()); });
  return take<T>(results(peers), 0);
}

/// Combines `at(0)` to `at(n - 1)`, for n > 0. The lanes let it vectorise without -ffast-math.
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

template <hw::members Who> OXSYCL_INLINE void wait_for(sub_group_peers peers) {
  if constexpr (Who == hw::members::all)
    peers.barrier();
  else
    hw::shuffle_barrier(peers.w);
}

template <hw::members Who = hw::members::all, class T>
OXSYCL_INLINE T select(sub_group_peers peers, T x, std::uint32_t lane) {
  using Word = word_for<T>;
  return by_words<Word>(x, [peers, lane](Word word) {
    if constexpr (Who == hw::members::active) hw::shuffle_start();
    put(peers.scratch(), peers.rank(), word);
    wait_for<Who>(peers);
    word = take<Word>(peers.scratch(), lane < peers.size() ? lane : peers.rank());
    wait_for<Who>(peers);
    return word;
  });
}

/// A sub-group is one vector, which scans in a few shuffles.
template <fold_kind Kind, class T, class Op>
OXSYCL_INLINE T scan_lanes(sub_group_peers peers, T x, Op op) {
  const std::uint32_t lane = peers.rank();
  for (std::uint32_t step = 1; step < hw::sub_group_max_size(peers.w); step *= 2) {
    const T earlier = select(peers, x, lane - step);
    if (lane >= step) x = combine(op, earlier, x);
  }
  if constexpr (Kind == fold_kind::exclusive) {
    x = select(peers, x, lane - 1);
    if (lane == 0) x = identity<T, Op>();
  }
  return x;
}

template <fold_kind Kind, class Peers, class T, class Op>
OXSYCL_INLINE T fold(Peers peers, T x, Op op) {
  if constexpr (Kind == fold_kind::reduce) {
    put(peers.scratch(), peers.rank(), x);
    return shared(peers, [peers, op] {
      const char *inputs = peers.scratch();
      return fold_all<T>(peers.size(), [inputs](std::size_t i) { return take<T>(inputs, i); }, op);
    });
  } else if constexpr (Peers::is_sub_group) {
    return scan_lanes<Kind>(peers, x, op);
  } else {
    put(peers.scratch(), peers.rank(), x);
    peers.once([peers, op] {
      const char *inputs = peers.scratch();
      char *outputs = results(peers);
      T total = take<T>(inputs, 0);
      if constexpr (Kind == fold_kind::exclusive)
        put(outputs, 0, identity<T, Op>());
      else
        put(outputs, 0, total);
      for (std::size_t i = 1, n = peers.size(); i < n; ++i) {
        const T next = combine(op, total, take<T>(inputs, i));
        put(outputs, i, Kind == fold_kind::exclusive ? total : next);
        total = next;
      }
    });
    return take<T>(results(peers), peers.rank());
  }
}

template <class Peers, class T> OXSYCL_INLINE T broadcast(Peers peers, T x, std::size_t source) {
  using Word = word_for<T>;
  return by_words<Word>(x, [peers, source](Word word) {
    put(peers.scratch(), peers.rank(), word);
    return shared(peers, [peers, source] {
      return take<Word>(peers.scratch(), source < peers.size() ? source : 0);
    });
  });
}

/// A sub-group runs in lockstep, so its barriers cost nothing.
template <hw::members Who = hw::members::all, class T>
OXSYCL_INLINE T select_xor(sub_group_peers peers, T x, std::uint32_t mask) {
  return select<Who>(peers, x, peers.rank() ^ mask);
}

/// Combines `at(0)` to `at(n - 1)`, for n > 0.
template <class T, class Peers, class At, class Op>
OXSYCL_INLINE T joint_fold(Peers peers, std::size_t n, At at, Op op) {
  return shared(peers, [n, at, op] { return fold_all<T>(n, at, op); });
}

template <fold_kind Kind, class Peers, class In, class Out, class T, class Op>
OXSYCL_INLINE void joint_scan(Peers peers, In first, std::size_t n, Out result, T init, Op op) {
  peers.once([first, n, result, init, op] {
    T total = init;
    for (std::size_t i = 0; i < n; ++i) {
      const T next = combine(op, total, static_cast<T>(first[i]));
      result[i] = Kind == fold_kind::exclusive ? total : next;
      total = next;
    }
  });
}

} // namespace sycl::detail::collective
#endif
