// std::complex in vectorised kernels gives what it gives on the host, for awkward numbers too.
#include "check.hpp"

#include <cmath>
#include <complex>
#include <limits>
#include <vector>

template <class T> struct results {
  std::complex<T> product, quotient, exponential, polar;

  static results of(std::complex<T> z, std::complex<T> w) {
    return {z * w, z / w, std::exp(z), {std::abs(z), std::arg(z)}};
  }
};

/// Whether they are close, and have their infinities and NaNs in the same parts.
template <class T> bool agree(std::complex<T> ours, std::complex<T> host) {
  using limits = std::numeric_limits<T>;
  const auto finite = [](T x) { return std::isfinite(x) ? std::fabs(x) : 0; };
  const T size = std::max({finite(host.real()), finite(host.imag()), limits::min()});
  const auto close = [&](T a, T b) {
    return std::isnan(b) ? std::isnan(a)
                         : a == b || std::fabs(a - b) <= 8 * limits::epsilon() * size;
  };
  return close(ours.real(), host.real()) && close(ours.imag(), host.imag());
}

template <class T> void check(sycl::queue &q) {
  using limits = std::numeric_limits<T>;
  const T large = std::sqrt(limits::max()) / 4;
  const T parts[] = {0,
                     T(-0.3),
                     T(1.7),
                     5,
                     large,
                     1 / large,
                     std::log(limits::max()) + 1,
                     -limits::infinity(),
                     limits::quiet_NaN()};
  std::vector<std::complex<T>> numbers;
  for (const T real : parts)
    for (const T imaginary : parts) numbers.emplace_back(real, imaginary);
  const size_t count = numbers.size();
  auto *in = sycl::malloc_shared<std::complex<T>>(count, q);
  auto *out = sycl::malloc_shared<results<T>>(count * count, q);
  q.copy(numbers.data(), in, count).wait();
  q.parallel_for(sycl::range<2>(count, count), [=](sycl::item<2> at) {
     out[at.get_linear_id()] = results<T>::of(in[at[1]], in[at[0]]);
   }).wait();
  for (size_t i = 0; i < count * count; ++i) {
    const auto host = results<T>::of(in[i % count], in[i / count]);
    CHECK(agree(out[i].product, host.product));
    CHECK(agree(out[i].quotient, host.quotient));
    CHECK(agree(out[i].exponential, host.exponential));
    CHECK(agree(out[i].polar, host.polar));
  }
  sycl::free(in, q);
  sycl::free(out, q);
}

int main() {
  sycl::queue q;
  check<float>(q);
  check<double>(q);
  std::puts("ok");
}
