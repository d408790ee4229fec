// Runs a random kernel in a plain loop, one whole work-item after another.
//
// A work-item posts what it gives to a collective, and uses what the others have posted so far. The
// loop repeats until no post changes. Each pass settles at least one more collective, so the last
// pass gives what work-items that waited for each other would.
#pragma once

#include "device.hpp"

#include <array>
#include <deque>
#include <utility>

/// For each collective in the order of its calls, the value of each work-item of the launch.
struct board {
  std::deque<std::array<u32, max_items>> rounds;
  bool has_changed = false;
};

struct host_group {
  board *posts;
  /// The group's first column on the board, its size, and the work-item's place in it.
  u32 first, size, rank;
  std::size_t round = 0;

  /// Posts `n` at a place that no other work-item uses, and returns the whole group's values.
  [[gnu::noinline]] const u32 *post(u32 n, u32 at) {
    if (round == posts->rounds.size()) posts->rounds.emplace_back();
    u32 *values = &posts->rounds[round++][first];
    posts->has_changed |= std::exchange(values[at], n) != n;
    return values;
  }

  /// Zero is the identity of every operation that kernels use.
  template <class Op>
  [[gnu::noinline]] static u32 joint_reduce(const u32 *values, u32 count, Op op) {
    u32 total = 0;
    for (u32 i = 0; i < count; ++i) total = op(total, values[i]);
    return total;
  }

  template <class Op> u32 reduce(u32 n, Op op) { return joint_reduce(post(n, rank), size, op); }
  template <class Op> u32 inclusive_scan(u32 n, Op op) {
    return joint_reduce(post(n, rank), rank + 1, op);
  }
  template <class Op> u32 exclusive_scan(u32 n, Op op) {
    return joint_reduce(post(n, rank), rank, op);
  }
  u32 broadcast(u32 n, u32 from) { return post(n, rank)[from % size]; }
  u32 select(u32 n, u32 from) { return broadcast(n, from); }
  u32 any_of(bool vote) { return reduce(vote, sycl::maximum<u32>()); }
  u32 all_of(bool vote) { return 1 - any_of(!vote); }
};

struct plain_atomic {
  u32 &n;
  void fetch_add(u32 value) { n += value; }
  void fetch_max(u32 value) { n = std::max(n, value); }
  void fetch_xor(u32 value) { n ^= value; }
};

struct host_item : ids {
  host_group all, sub;
  const u32 *local[local_arrays] = {};

  static plain_atomic atomic(u32 &n) { return {n}; }
  static void barrier() {}
  void write(int array, u32 at, u32 n) { local[array] = all.post(n, at); }
  u32 read(int array, u32 at) const { return local[array][at]; }
  u32 rotate(u32 n, u32 by) { return all.select(n, l + by % 100); }

  [[gnu::noinline]] u32 tally(u32 n) {
    const u32 *values = all.post(n, l);
    u32 total = 0;
    for (u32 i = 0; i < items; ++i) total += values[i] % 3 == n % 3 ? values[i] : 0;
    return total;
  }
};

using host_function = u64 (*)(host_item, const memory &);

inline ids ids_on_host(const launch &sizes, u64 g, u32 sub_group_size) {
  const auto &[size, group] = sizes;
  const u64 x = g % size[2], y = g / size[2] % size[1], z = g / size[2] / size[1];
  ids it{x, y, g, x % group[2]};
  it.l = (z % group[0] * group[1] + y % group[1]) * group[2] + it.lx;
  const u64 group_row = z / group[0] * (size[1] / group[1]) + y / group[1];
  it.group = group_row * (size[2] / group[2]) + x / group[2];
  it.width = group[2];
  it.items = group[0] * group[1] * group[2];
  it.columns = size[2];
  it.rows = size[0] * size[1];
  it.row = g / size[2];
  it.sub_group = it.l / sub_group_size;
  return it;
}

/// `m` must point into `out`.
inline void run_on_host(host_function kernel, const launch &sizes, u32 sub_group_size,
                        const memory &m, outputs &out) {
  board of_groups, of_sub_groups;
  do {
    out = {};
    of_groups.has_changed = of_sub_groups.has_changed = false;
    for (i32 g = 0; g < m.items; ++g) {
      const ids it = ids_on_host(sizes, g, sub_group_size);
      const u32 first = it.group * it.items, rank = it.l, before = it.sub_group * sub_group_size;
      const host_group all{&of_groups, first, it.items, rank};
      const host_group sub{&of_sub_groups, first + before,
                           std::min(sub_group_size, it.items - before), rank - before};
      out.result[g] = kernel({it, all, sub}, m);
    }
  } while (of_groups.has_changed || of_sub_groups.has_changed);
}
