// Kernels that the compiler copies, splits and vectorises. A comment names each line that must be
// found again in their code.
#include <sycl/sycl.hpp>

void inner_loop(sycl::queue q, float *values, int count) {
  q.parallel_for<class InnerLoop>(1024, [=](std::size_t i) {
    float x = values[i];
    for (int k = 0; k < count; ++k) {
      x = 1 / x; // divides
    }
    values[i] = x;
  });
}

void tiled(sycl::handler &h, float *values, const sycl::local_accessor<float> &tile) {
  h.parallel_for<class Tiled>(sycl::nd_range<1>(1024, 64), [=](sycl::nd_item<1> item) {
    const std::size_t i = item.get_global_id(0), own = item.get_local_id(0);
    tile[own] = values[i] * values[i]; // multiplies
    sycl::group_barrier(item.get_group());
    values[i] = tile[0] + tile[1] + tile[2] + tile[3] + tile[own]; // adds
  });
}
