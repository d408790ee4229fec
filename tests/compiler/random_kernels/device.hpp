// What a random kernel is given on a device. host.hpp has the same members for the host.
#pragma once

#include "idioms.hpp"

// scripts/check/kernel_generator/values.py has the same numbers.
constexpr int input_size = 4096, max_items = 512;
/// Two that kernels write and read as they like, and one for `rotate` and `tally`.
constexpr int local_arrays = 3;

struct outputs {
  u64 result[max_items];
  i64 out_i64[5 * max_items];
  u32 out_u32[5 * max_items], cells[4 * max_items], counters[24];
  i16 out_i16[5 * max_items];
  u8 out_u8[5 * max_items];
};

struct memory {
  const u8 *in_u8;
  const i16 *in_i16;
  const i32 *in_i32;
  const u32 *in_u32;
  const i64 *in_i64;
  u64 *result;
  u8 *out_u8;
  i16 *out_i16;
  u32 *out_u32;
  i64 *out_i64;
  u32 *cells, *same_cells, *counters;
  i32 size, items;
  /// The first three are from -8 to 40, and `q` is from 1 to 64.
  i32 p0, p1, p2, q;
  /// From 0 to 3.
  i32 radius;
};

struct ids {
  /// Global ids in the last two dimensions, and the linear one.
  u64 x, y, g;
  /// The local id in the last dimension, the linear one, and the group's.
  u64 lx, l, group;
  /// The group's size in the last dimension, and in all.
  u32 width, items;
  /// The whole range as an image, and the work-item's row in it.
  i32 columns, rows, row;
  u32 sub_group;
};

struct range_item : ids {
  static auto atomic(u32 &n) {
    return sycl::atomic_ref<u32, sycl::memory_order::relaxed, sycl::memory_scope::device>(n);
  }
};

template <class Group> struct device_group {
  Group group;

  u32 size() const { return group.get_local_linear_range(); }
  template <class Op> u32 reduce(u32 n, Op op) { return sycl::reduce_over_group(group, n, op); }
  template <class Op> u32 inclusive_scan(u32 n, Op op) {
    return sycl::inclusive_scan_over_group(group, n, op);
  }
  template <class Op> u32 exclusive_scan(u32 n, Op op) {
    return sycl::exclusive_scan_over_group(group, n, op);
  }
  template <class Op> u32 joint_reduce(const u32 *first, u32 count, Op op) {
    return sycl::joint_reduce(group, first, first + count, op);
  }
  u32 broadcast(u32 n, u32 from) { return sycl::group_broadcast(group, n, from % size()); }
  u32 select(u32 n, u32 from) { return sycl::select_from_group(group, n, from % size()); }
  u32 any_of(bool vote) { return sycl::any_of_group(group, vote); }
  u32 all_of(bool vote) { return sycl::all_of_group(group, vote); }
};

template <int D> struct group_item : range_item {
  device_group<sycl::group<D>> all;
  device_group<sycl::sub_group> sub;
  u32 *local;

  void barrier() { sycl::group_barrier(all.group); }
  void write(int array, u32 at, u32 n) { local[array * items + at] = n; }
  u32 &read(int array, u32 at) { return local[array * items + at]; }

  /// Barriers in a function that asks not to be inlined.
  [[gnu::noinline]] u32 rotate(u32 n, u32 by) {
    write(2, l, n);
    barrier();
    n = read(2, (l + by % 100) % items);
    barrier();
    return n;
  }

  /// The sum of the group's values that fall into the same bin as this one.
  u32 tally(u32 n) {
    u32 &bin = read(2, n % 3);
    write(2, l, 0);
    barrier();
    sycl::atomic_ref<u32, sycl::memory_order::relaxed, sycl::memory_scope::work_group,
                     sycl::access::address_space::local_space>{bin} += n;
    barrier();
    n = bin;
    barrier();
    return n;
  }
};

/// Sizes in three dimensions, the fastest last.
struct launch {
  std::size_t size[3], group[3];
};

template <int D> sycl::range<D> last_of(const std::size_t (&sizes)[3]) {
  if constexpr (D == 1)
    return {sizes[2]};
  else if constexpr (D == 2)
    return {sizes[1], sizes[2]};
  else
    return {sizes[0], sizes[1], sizes[2]};
}

template <int D> ids global_ids(sycl::id<D> at, sycl::range<D> size, u64 linear) {
  ids it{at[D - 1], 0, linear};
  it.columns = size[D - 1];
  it.rows = 1;
  if constexpr (D > 1) {
    it.y = at[D - 2];
    it.rows = D == 2 ? size[0] : size[0] * size[1];
    it.row = D == 2 ? at[0] : at[0] * size[1] + at[1];
  }
  return it;
}

template <int D> struct range_kernel {
  memory m;

  template <class Kernel> static void submit(sycl::handler &h, const launch &sizes, memory m) {
    h.parallel_for(last_of<D>(sizes.size), Kernel{{m}});
  }

  /// The whole range counts as one group.
  template <class Kernel> void start(sycl::item<D> item) const {
    ids it = global_ids(item.get_id(), item.get_range(), item.get_linear_id());
    it.lx = it.x;
    it.l = it.g;
    it.width = it.columns;
    it.items = m.items;
    m.result[it.g] = Kernel::run(range_item{it}, m);
  }
};

template <int D> struct group_kernel {
  memory m;
  sycl::local_accessor<u32> local;

  template <class Kernel> static void submit(sycl::handler &h, const launch &sizes, memory m) {
    const sycl::nd_range<D> range(last_of<D>(sizes.size), last_of<D>(sizes.group));
    h.parallel_for(range, Kernel{{m, {local_arrays * range.get_local_range().size(), h}}});
  }

  template <class Kernel> void start(sycl::nd_item<D> item) const {
    ids it = global_ids(item.get_global_id(), item.get_global_range(), item.get_global_linear_id());
    it.lx = item.get_local_id(D - 1);
    it.l = item.get_local_linear_id();
    it.group = item.get_group_linear_id();
    it.width = item.get_local_range(D - 1);
    it.items = item.get_local_range().size();
    it.sub_group = item.get_sub_group().get_group_linear_id();
    const group_item<D> whole{{it}, {item.get_group()}, {item.get_sub_group()}, &local[0]};
    m.result[it.g] = Kernel::run(whole, m);
  }
};
