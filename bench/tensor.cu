// The product of tensor.cpp in CUDA's wmma, with the same tiles, data, check and output.
// Usage: tensor matmul_tensor. Build: nvcc -O3 -std=c++17 -arch=native tensor.cu
#include "tensor.hpp"

#include <mma.h>

namespace {

using namespace nvcuda::wmma;
using namespace product;

struct alignas(32) Tiles {
  half a[block * a_stride], b[depth * b_stride];
};

void succeed(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

__device__ void copy_chunk(half *to, const half *from) {
  *reinterpret_cast<uint4 *>(to) = *reinterpret_cast<const uint4 *>(from);
}

__global__ __launch_bounds__(group) void multiply(const half *a, const half *b, float *c,
                                                  unsigned n) {
  __shared__ Tiles tiles;
  const unsigned me = threadIdx.x;
  const unsigned top = blockIdx.y * block, left = blockIdx.x * block;
  const unsigned row = me / warp / warps_across * warp_rows * tile;
  const unsigned col = me / warp % warps_across * warp_cols * tile;

  fragment<accumulator, tile, tile, tile, float> sums[warp_rows][warp_cols];
#pragma unroll
  for (unsigned i = 0; i < warp_rows; ++i)
#pragma unroll
    for (unsigned j = 0; j < warp_cols; ++j) fill_fragment(sums[i][j], 0.0F);

  for (unsigned first = 0; first < n; first += depth) {
#pragma unroll
    for (unsigned i = 0; i < copies; ++i) {
      const unsigned at = (i * group + me) * chunk;
      copy_chunk(&tiles.a[at / depth * a_stride + at % depth],
                 &a[(top + at / depth) * n + first + at % depth]);
      copy_chunk(&tiles.b[at / block * b_stride + at % block],
                 &b[(first + at / block) * n + left + at % block]);
    }
    __syncthreads();
#pragma unroll
    for (unsigned k = 0; k < depth; k += tile) {
      fragment<matrix_b, tile, tile, tile, half, row_major> y[warp_cols];
#pragma unroll
      for (unsigned j = 0; j < warp_cols; ++j)
        load_matrix_sync(y[j], &tiles.b[k * b_stride + col + j * tile], b_stride);
#pragma unroll
      for (unsigned i = 0; i < warp_rows; ++i) {
        fragment<matrix_a, tile, tile, tile, half, row_major> x;
        load_matrix_sync(x, &tiles.a[(row + i * tile) * a_stride + k], a_stride);
#pragma unroll
        for (unsigned j = 0; j < warp_cols; ++j) mma_sync(sums[i][j], x, y[j], sums[i][j]);
      }
    }
    __syncthreads();
  }

#pragma unroll
  for (unsigned i = 0; i < warp_rows; ++i)
#pragma unroll
    for (unsigned j = 0; j < warp_cols; ++j)
      store_matrix_sync(&c[(top + row + i * tile) * n + left + col + j * tile], sums[i][j], n,
                        mem_row_major);
}

double matmul_tensor() {
  constexpr unsigned n = gpu_size;
  half *a = nullptr, *b = nullptr;
  float *c = nullptr;
  succeed(cudaMalloc(&a, n * n * sizeof(half)));
  succeed(cudaMalloc(&b, n * n * sizeof(half)));
  succeed(cudaMalloc(&c, n * n * sizeof(float)));
  succeed(cudaMemcpy(a, factor<half>(n, 1).data(), n * n * sizeof(half), cudaMemcpyDefault));
  succeed(cudaMemcpy(b, factor<half>(n, 2).data(), n * n * sizeof(half), cudaMemcpyDefault));

  const double time = time_each(gpu_repeats, [&] {
    multiply<<<dim3(n / block, n / block), group>>>(a, b, c, n);
    succeed(cudaStreamSynchronize(nullptr));
  });
  std::vector<float> result(n * n);
  succeed(cudaMemcpy(result.data(), c, n * n * sizeof(float), cudaMemcpyDefault));
  check_product(result, n);
  for (void *memory : std::initializer_list<void *>{a, b, c}) succeed(cudaFree(memory));
  return time;
}

} // namespace

int main(int argc, char **argv) {
  return run_cases(argc, argv, {{"matmul_tensor", matmul_tensor}});
}
