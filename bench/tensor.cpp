// A tiled product of `half` matrices with joint_matrix. tensor.cu is its twin in CUDA's wmma.
// Usage: tensor matmul_tensor
#include "tensor.hpp"

#include <sycl/sycl.hpp>

// Indices have 32 bits, as in the twin.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace {

namespace syclexp = sycl::ext::oneapi::experimental;
using namespace syclexp::matrix;
using namespace product;
using sycl::half;

struct alignas(32) Tiles {
  half a[block * a_stride], b[depth * b_stride];
};

void copy_chunk(half *to, const half *from) {
  *reinterpret_cast<sycl::uint4 *>(to) = *reinterpret_cast<const sycl::uint4 *>(from);
}

void multiply(sycl::nd_item<2> it, const half *a, const half *b, float *c, unsigned n) {
  Tiles &tiles = *sycl::ext::oneapi::group_local_memory_for_overwrite<Tiles>(it.get_group());
  const sycl::sub_group g = it.get_sub_group();
  const unsigned me = it.get_local_id(1);
  const unsigned top = it.get_group(0) * block, left = it.get_group(1) * block;
  const unsigned row = me / warp / warps_across * warp_rows * tile;
  const unsigned col = me / warp % warps_across * warp_cols * tile;

  joint_matrix<sycl::sub_group, float, use::accumulator, tile, tile> sums[warp_rows][warp_cols];
#pragma unroll
  for (unsigned i = 0; i < warp_rows; ++i)
#pragma unroll
    for (unsigned j = 0; j < warp_cols; ++j) joint_matrix_fill(g, sums[i][j], 0.0F);

  for (unsigned first = 0; first < n; first += depth) {
#pragma unroll
    for (unsigned i = 0; i < copies; ++i) {
      const unsigned at = (i * group + me) * chunk;
      copy_chunk(&tiles.a[at / depth * a_stride + at % depth],
                 &a[(top + at / depth) * n + first + at % depth]);
      copy_chunk(&tiles.b[at / block * b_stride + at % block],
                 &b[(first + at / block) * n + left + at % block]);
    }
    sycl::group_barrier(it.get_group());
#pragma unroll
    for (unsigned k = 0; k < depth; k += tile) {
      joint_matrix<sycl::sub_group, half, use::b, tile, tile, layout::row_major> y[warp_cols];
#pragma unroll
      for (unsigned j = 0; j < warp_cols; ++j)
        joint_matrix_load(
            g, y[j], sycl::raw_local_ptr<half>(&tiles.b[k * b_stride + col + j * tile]), b_stride);
#pragma unroll
      for (unsigned i = 0; i < warp_rows; ++i) {
        joint_matrix<sycl::sub_group, half, use::a, tile, tile, layout::row_major> x;
        joint_matrix_load(
            g, x, sycl::raw_local_ptr<half>(&tiles.a[(row + i * tile) * a_stride + k]), a_stride);
#pragma unroll
        for (unsigned j = 0; j < warp_cols; ++j)
          joint_matrix_mad(g, sums[i][j], x, y[j], sums[i][j]);
      }
    }
    sycl::group_barrier(it.get_group());
  }

#pragma unroll
  for (unsigned i = 0; i < warp_rows; ++i)
#pragma unroll
    for (unsigned j = 0; j < warp_cols; ++j)
      joint_matrix_store(
          g, sums[i][j],
          sycl::raw_global_ptr<float>(&c[(top + row + i * tile) * n + left + col + j * tile]), n,
          layout::row_major);
}

// Only a GPU is timed at full size. Other devices check the result of a small product.
double matmul_tensor() {
  sycl::queue q{sycl::property::queue::in_order()};
  const bool is_cuda = q.get_backend() == sycl::backend::ext_oneapi_cuda;
  const unsigned n = is_cuda ? gpu_size : 2 * block, repeats = is_cuda ? gpu_repeats : 1;
  half *a = sycl::malloc_device<half>(n * n, q), *b = sycl::malloc_device<half>(n * n, q);
  float *c = sycl::malloc_device<float>(n * n, q);
  q.copy(factor<half>(n, 1).data(), a, n * n).wait();
  q.copy(factor<half>(n, 2).data(), b, n * n).wait();

  const sycl::nd_range<2> space({n / block, n / block * group}, {1, group});
  const syclexp::properties sizes{syclexp::work_group_size<1, group>,
                                  syclexp::sub_group_size<warp>};
  const double time = time_each(repeats, [&] {
    q.parallel_for(space, sizes, [=](sycl::nd_item<2> it) { multiply(it, a, b, c, n); });
    q.wait();
  });
  std::vector<float> result(n * n);
  q.copy(c, result.data(), n * n).wait();
  check_product(result, n);
  for (void *memory : std::initializer_list<void *>{a, b, c}) sycl::free(memory, q);
  return time;
}

} // namespace
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)

int main(int argc, char **argv) {
  return run_cases(argc, argv, {{"matmul_tensor", matmul_tensor}});
}
