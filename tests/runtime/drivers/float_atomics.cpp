// Floating-point atomics lose no update, whether the driver has them or the library makes loops.
#include "device_array.hpp"

template <class T>
using Ref = sycl::atomic_ref<T, sycl::memory_order::relaxed, sycl::memory_scope::device>;

/// A sum, a minimum and a maximum.
template <class T> void update(T *results, T x) {
  Ref<T>(results[0]) += x;
  Ref<T>(results[1]).fetch_min(x);
  Ref<T>(results[2]).fetch_max(x);
}

int main() {
  constexpr int n = 100000;
  sycl::queue q;
  const test::device_array<float> floats(q, 3);
  const test::device_array<double> doubles(q, 3);
  q.parallel_for(sycl::range<1>(n), [f = floats.get(), d = doubles.get()](sycl::id<1> id) {
    const int x = static_cast<int>(id[0] % 10) - 4;
    update<float>(f, static_cast<float>(x));
    update<double>(d, x);
  });
  CHECK(floats.read() == std::vector<float>{0.5F * n, -4, 5});
  CHECK(doubles.read() == std::vector<double>{0.5 * n, -4, 5});
  std::puts("ok");
}
