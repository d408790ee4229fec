// What the kernels from scripts/barrier_kernels.py share, and the launches that print their sums.
#pragma once

#include <sycl/sycl.hpp>

#include <cstdint>
#include <cstdio>

struct local_arrays {
  unsigned *a, *b, *c;
};

struct arguments {
  const unsigned *in;
  unsigned *out;
  unsigned seed;
  sycl::local_accessor<unsigned> local;
};

template <int D> void sync(sycl::group<D> g) { sycl::group_barrier(g); }

/// Barriers in a function that asks not to be inlined.
template <int D>
[[gnu::noinline]] unsigned rotate(sycl::group<D> g, unsigned *slots, unsigned value, unsigned by) {
  slots[g.get_local_linear_id()] = value;
  sync(g);
  value = slots[(g.get_local_linear_id() + by % 100) % g.get_local_linear_range()];
  sync(g);
  return value;
}

/// The sum of the values that fall into the same bin as this one.
template <int D> unsigned tally(sycl::group<D> g, unsigned *bins, unsigned value) {
  unsigned &bin = bins[value % 3];
  bins[g.get_local_linear_id()] = 0;
  sync(g);
  sycl::atomic_ref<unsigned, sycl::memory_order::relaxed, sycl::memory_scope::work_group,
                   sycl::access::address_space::local_space>{bin} += value;
  sync(g);
  value = bin;
  sync(g);
  return value;
}

#define BEGIN_KERNEL                                                                               \
  const unsigned gid = wide;                                                                       \
  unsigned u0 = seed, u1 = grp * 7 + 1, v0 = in[gid], v1 = lid, v2 = 1;                            \
  unsigned own[4] = {gid, 1, v0, 3};

#define BEGIN_GROUP_KERNEL                                                                         \
  const auto g = it.get_group();                                                                   \
  const sycl::sub_group sg = it.get_sub_group();                                                   \
  const std::size_t wide = it.get_global_linear_id();                                              \
  const unsigned lid = it.get_local_linear_id(), x = it.get_local_id(dimensions - 1);              \
  const unsigned grp = g.get_group_linear_id(), n = g.get_local_linear_range();                    \
  const unsigned total = it.get_global_range().size();                                             \
  const local_arrays s{&local[0], &local[n], &local[2 * n]};                                       \
  BEGIN_KERNEL

#define BEGIN_RANGE_KERNEL                                                                         \
  const std::size_t wide = it.get_linear_id();                                                     \
  const unsigned lid = wide, x = it[dimensions - 1], grp = 2, total = it.get_range().size();       \
  const unsigned n = total;                                                                        \
  BEGIN_KERNEL

#define END_KERNEL                                                                                 \
  out[gid] += ((v0 * 31 + v1) * 31 + v2) * 31 + u0 + u1 * 3 + own[0] + own[1] * 3 + own[2] * 5 +   \
              own[3] * 7;

constexpr std::size_t input_size = 4096, max_items = 512;

template <int D> sycl::range<D> last_of(std::size_t z, std::size_t y, std::size_t x) {
  if constexpr (D == 1)
    return {x};
  else if constexpr (D == 2)
    return {y, x};
  else
    return {z, y, x};
}

/// Runs a kernel with rows that are whole vectors of each width, and with rows that are not.
template <class Kernel> void check(sycl::queue &q, unsigned seed) {
  constexpr int D = Kernel::dimensions;
  auto *in = sycl::malloc_shared<unsigned>(input_size, q);
  auto *out = sycl::malloc_shared<unsigned>(4 * max_items, q);
  for (unsigned i = 0; i < input_size; ++i) in[i] = (i + seed) * 2654435761U >> 7;
  for (const std::size_t row : {D == 1 ? 96 : 32, 16, 24, 11}) {
    if (Kernel::row != 0 && Kernel::row != row) continue;
    const auto local = last_of<D>(2, D == 2 ? 3 : 2, row),
               global = local * last_of<D>(2, D == 2 ? 2 : 1, 2);
    for (std::size_t i = 0; i < 4 * max_items; ++i) out[i] = 0;
    q.submit([&](sycl::handler &h) {
      if constexpr (Kernel::is_range)
        h.parallel_for(global, Kernel{{in, out, seed, {}}});
      else
        h.parallel_for(sycl::nd_range<D>(global, local),
                       Kernel{{in, out, seed, {3 * local.size(), h}}});
    });
    q.wait_and_throw();
    std::uint64_t sum = 0;
    for (std::size_t i = 0; i < 4 * max_items; ++i) sum = sum * 1099511628211U + out[i];
    const bool ragged =
        D > 1 && Kernel::sub_group_size != 0 && (row & (Kernel::sub_group_size - 1)) != 0;
    std::printf("kernel %u row %zu%s sum %016llx\n", seed, row, ragged ? " ragged" : "",
                static_cast<unsigned long long>(sum));
    std::fflush(stdout);
  }
  sycl::free(in, q);
  sycl::free(out, q);
}
