// What tensor.cpp and its CUDA twin share: the tiles, the data and the check of C = A * B.
//
// All three matrices are square and row-major. A and B hold `half`, and C holds `float`.
#pragma once

#include "streams.hpp"

namespace product {

// A tensor core's tile, and the tiles that one warp and one work-group compute.
constexpr unsigned tile = 16, warp = 32;
constexpr unsigned warp_rows = 4, warp_cols = 2;
constexpr unsigned block = 128, warps_across = block / (warp_cols * tile);
static_assert(block / (warp_rows * tile) * warps_across * warp == group);

// Local memory holds this many columns of A and rows of B. Work-items copy them 16 bytes at a time.
constexpr unsigned depth = 32, chunk = 8, copies = block * depth / chunk / group;
// The extra chunk puts neighbouring rows in different banks.
constexpr unsigned a_stride = depth + chunk, b_stride = block + chunk;

constexpr unsigned gpu_size = 4096, gpu_repeats = 20;

// Whole numbers from -4 to 3, whose sums are exact in any order.
inline float element(unsigned index, unsigned seed) {
  const unsigned x = (index + seed) * 2654435761U;
  return static_cast<float>((x ^ x >> 15) * 2246822519U >> 29) - 4;
}

template <class Half> std::vector<Half> factor(unsigned n, unsigned seed) {
  std::vector<Half> values(std::size_t{n} * n);
  for (unsigned i = 0; i < n * n; ++i) values[i] = element(i, seed);
  return values;
}

inline void check_product(const std::vector<float> &c, unsigned n) {
  for (unsigned i = 0; i < n * n; i += n + 3) {
    float sum = 0;
    for (unsigned k = 0; k < n; ++k) sum += element(i / n * n + k, 1) * element(k * n + i % n, 2);
    check(c[i] == sum);
  }
}

} // namespace product
