// Runs a function on the device and on the host, and compares the results.
#pragma once

#include "../../support/check.hpp"

#include <cstdint>

using u64 = std::uint64_t;

/// `f` gets small and large inputs, and the address of a copy of each that it may change.
template <class F> void compare(sycl::queue &q, const char *what, F f) {
  constexpr int n = 64;
  u64 *out = sycl::malloc_shared<u64>(n, q);
  const auto input = [](u64 i) { return i < n / 2 ? i : i * 0x9e3779b97f4a7c15; };
  for (int i = 0; i < n; ++i) out[i] = input(i);
  q.parallel_for(n, [=](sycl::id<1> i) { out[i] = f(out[i], &out[i]); }).wait();
  for (int i = 0; i < n; ++i) {
    u64 slot = input(i);
    if (out[i] != f(slot, &slot)) test::fail(__FILE__, i, what);
  }
  sycl::free(out, q);
}
