// compilers: oxsycl-c++
// backends: native_cpu

// A product of 16-bit numbers in 64 bits has its sign in all the upper ones, in vector code too.
#include "check.hpp"

#include <cstdint>

constexpr size_t count = 256;

template <int Distance> static void check_distance(sycl::queue &q, std::int16_t *cells) {
  const std::int16_t *a = cells, *b = a + count;
  std::int16_t *out = cells + 2 * count;
  const auto upper = [=](size_t i) {
    return static_cast<std::int16_t>(std::int64_t{a[i]} * b[i] >> Distance);
  };
  q.parallel_for(count, [=](size_t i) { out[i] = upper(i); });
  q.parallel_for(sycl::nd_range<1>(count, 32), [=](sycl::nd_item<1> item) {
    out[count + item.get_global_id(0)] = upper(item.get_global_id(0));
  });
  q.wait();
  for (size_t i = 0; i < count; ++i) {
    // The host's compiler has the same fault, and this keeps its loop scalar.
    const volatile size_t at = i;
    CHECK(out[i] == upper(at) && out[count + i] == upper(at));
  }
}

int main() {
  sycl::queue q;
  auto *cells = sycl::malloc_shared<std::int16_t>(4 * count, q);
  for (size_t i = 0; i < 2 * count; ++i) cells[i] = static_cast<std::int16_t>(i * i * 40503);
  check_distance<16>(q, cells);
  check_distance<20>(q, cells);
  check_distance<32>(q, cells);
  sycl::free(cells, q);
  std::puts("ok");
}
