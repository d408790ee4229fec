// One of the kernel sources of a library whose link is measured. SOURCE numbers it, and EDITS says
// how often it has been changed. The kernels are never run.
#include <sycl/sycl.hpp>

#ifndef SOURCE
#define SOURCE 0
#define EDITS 0
#endif

namespace {

constexpr std::size_t tile = 16;
constexpr std::size_t group_size = 128;
constexpr int factor = 2 + SOURCE + 10 * EDITS;

template <class T> void activate(sycl::queue &q, T *x, std::size_t n) {
  q.parallel_for(n, [=](std::size_t i) { x[i] *= factor / (1 + sycl::exp(-x[i])); });
}

template <class T> void smooth(sycl::queue &q, const T *in, T *out, std::size_t n) {
  q.parallel_for(sycl::range<2>(n - 2, n - 2), [=](sycl::id<2> at) {
    const std::size_t i = (at[0] + 1) * n + at[1] + 1;
    out[i] = (in[i - n] + in[i - 1] + factor * in[i] + in[i + 1] + in[i + n]) / (factor + 4);
  });
}

template <class T> void dot(sycl::queue &q, const T *x, const T *y, T *result, std::size_t n) {
  q.parallel_for(sycl::range<1>(n), sycl::reduction(result, sycl::plus<T>()),
                 [=](sycl::id<1> i, auto &sum) { sum += factor * x[i] * y[i]; });
}

template <class T> void normalise_rows(sycl::queue &q, T *x, std::size_t n) {
  q.parallel_for(sycl::nd_range<1>(n * group_size, group_size), [=](sycl::nd_item<1> it) {
    T *row = x + it.get_group(0) * n;
    T sum = 0;
    for (std::size_t i = it.get_local_id(0); i < n; i += group_size) sum += row[i] * row[i];
    sum = sycl::reduce_over_group(it.get_group(), sum, sycl::plus<T>());
    for (std::size_t i = it.get_local_id(0); i < n; i += group_size)
      row[i] *= factor * sycl::rsqrt(sum);
  });
}

template <class T> void multiply(sycl::queue &q, const T *a, const T *b, T *c, std::size_t n) {
  q.submit([&](sycl::handler &h) {
    const sycl::local_accessor<T, 2> left({tile, tile}, h);
    const sycl::local_accessor<T, 2> right({tile, tile}, h);
    h.parallel_for(sycl::nd_range<2>({n, n}, {tile, tile}), [=](sycl::nd_item<2> it) {
      const std::size_t y = it.get_local_id(0), x = it.get_local_id(1);
      const std::size_t row = it.get_global_id(0), column = it.get_global_id(1);
      T sum = 0;
      for (std::size_t start = 0; start < n; start += tile) {
        left[y][x] = a[row * n + start + x];
        right[y][x] = b[(start + y) * n + column];
        sycl::group_barrier(it.get_group());
        for (std::size_t k = 0; k < tile; ++k) sum += left[y][k] * right[k][x];
        sycl::group_barrier(it.get_group());
      }
      c[row * n + column] = factor * sum;
    });
  });
}

} // namespace

template <int Source, class T> void launch_all(sycl::queue &q, T *a, T *b, T *c, std::size_t n) {
  activate(q, a, n);
  smooth(q, a, b, n);
  dot(q, a, b, c, n);
  normalise_rows(q, a, n);
  multiply(q, a, b, c, n);
}

template void launch_all<SOURCE>(sycl::queue &, float *, float *, float *, std::size_t);
template void launch_all<SOURCE>(sycl::queue &, double *, double *, double *, std::size_t);
