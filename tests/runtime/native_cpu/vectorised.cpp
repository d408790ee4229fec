// Kernels whose loop over work-items GCC must vectorise. Each adds numbers.
#include <sycl/sycl.hpp>

using std::size_t;

void usm_kernel(sycl::handler &h, size_t n, float *a, const float *b) {
  h.parallel_for(n, [=](auto i) { a[i] += b[i]; });
}

void bytes_kernel(sycl::handler &h, size_t n, char *a, const char *b) {
  h.parallel_for(n, [=](sycl::item<1> i) { a[i] = static_cast<char>(a[i] + b[i]); });
}

void stencil_kernel(sycl::handler &h, sycl::accessor<float, 2> in, sycl::accessor<float, 2> out) {
  h.parallel_for(out.get_range(), [=](sycl::id<2> p) {
    out[p] = in[p[0]][p[1]] + in[p[0] + 1][p[1]] + in[p + sycl::id<2>(0, 1)];
  });
}

void volume_kernel(sycl::handler &h, sycl::accessor<int, 3> in, sycl::accessor<int, 3> out) {
  h.parallel_for(out.get_range(), [=](sycl::item<3> p) { out[p] += in[p[0]][p[1]][p[2]]; });
}

void groups_kernel(sycl::handler &h, sycl::nd_range<2> range, sycl::accessor<float, 2> a) {
  h.parallel_for(range, [=](sycl::nd_item<2> item) { a[item.get_global_id()] += 1; });
}

void reduction_kernel(sycl::handler &h, size_t n, const int *a, int *total) {
  h.parallel_for(n, sycl::reduction(total, sycl::plus<>()),
                 [=](sycl::id<1> i, auto &sum) { sum += a[i]; });
}
