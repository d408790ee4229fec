// What the kernels of toolchain_faults.cpp share, and the launches that print their sums.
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

#define END_KERNEL                                                                                 \
  out[gid] += ((v0 * 31 + v1) * 31 + v2) * 31 + u0 + u1 * 3 + own[0] + own[1] * 3 + own[2] * 5 +   \
              own[3] * 7;

constexpr std::size_t input_size = 4096, max_items = 512;

/// Runs a kernel with groups that are whole vectors of each width, and with groups that are not.
template <class Kernel> void check(sycl::queue &q, unsigned seed) {
  auto *in = sycl::malloc_shared<unsigned>(input_size, q);
  auto *out = sycl::malloc_shared<unsigned>(4 * max_items, q);
  for (unsigned i = 0; i < input_size; ++i) in[i] = (i + seed) * 2654435761U >> 7;
  for (const std::size_t row : {96, 16, 24, 11}) {
    for (std::size_t i = 0; i < 4 * max_items; ++i) out[i] = 0;
    q.submit([&](sycl::handler &h) {
      h.parallel_for(sycl::nd_range<1>(2 * row, row), Kernel{{in, out, seed, {3 * row, h}}});
    });
    q.wait_and_throw();
    std::uint64_t sum = 0;
    for (std::size_t i = 0; i < 4 * max_items; ++i) sum = sum * 1099511628211U + out[i];
    std::printf("row %zu sum %016llx\n", row, static_cast<unsigned long long>(sum));
  }
  sycl::free(in, q);
  sycl::free(out, q);
}
