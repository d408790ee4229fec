// A kernel's results stay the same, to the last bit, when CUDA has specialized it or starts it
// early.
// compilers: oxsycl-c++
// backends: cuda
#include "check.hpp"

#include <chrono>
#include <vector>

namespace {

// No number of turns divides it.
constexpr size_t groups = 200003, group_size = 32, count = groups * group_size;

// Repeats the launch for long enough that a specialization arrives.
template <class Launch> void check_steady(sycl::queue &q, float *out, Launch launch) {
  std::vector<float> first(count), later(count);
  const auto result = [&](std::vector<float> &to) {
    q.fill(out, 0.0F, count);
    launch();
    q.copy(out, to.data(), count).wait_and_throw();
  };
  result(first);
  CHECK(first.back() != 0);
  const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(800);
  while (std::chrono::steady_clock::now() < end) {
    for (int i = 0; i < 100; ++i) launch();
    result(later);
    CHECK(first == later);
  }
}

void check_arithmetic(sycl::queue &q, float *out, float angle, int steps, signed char sign) {
  check_steady(q, out, [&] {
    q.parallel_for(count, [=](size_t i) {
      float sum = sycl::native::sin(angle) + sycl::native::exp(angle) * sycl::rsqrt(angle);
      for (int step = 0; step < steps; ++step) sum = sum * angle + static_cast<float>(i % steps);
      out[i] = sycl::native::divide(sum, angle) * static_cast<float>(sign);
    });
  });
}

void check_turns(sycl::queue &q, float *out, unsigned shift) {
  check_steady(q, out, [&] {
    q.submit([&](sycl::handler &handler) {
      const sycl::local_accessor<size_t> tile(group_size, handler);
      handler.parallel_for(sycl::nd_range<1>(count, group_size), [=](sycl::nd_item<1> item) {
        const size_t own = item.get_local_id(0);
        tile[own] = item.get_group(0) + own + item.get_group_range(0);
        sycl::group_barrier(item.get_group());
        out[item.get_global_id(0)] = static_cast<float>(tile[(own + shift) % group_size]);
      });
    });
  });
}

// Each launch reads what other work-groups wrote in the one before.
void check_chain(sycl::queue &q) {
  constexpr int size = 1 << 16, steps = 5000;
  int *const cells = sycl::malloc_device<int>(size_t{2} * size, q);
  q.fill(cells, 0, size);
  for (int step = 0; step < steps; ++step) {
    int *const from = step % 2 == 0 ? cells : cells + size;
    int *const to = step % 2 == 0 ? cells + size : cells;
    q.parallel_for(size, [=](size_t i) { to[i] = from[size - 1 - i] + 1; });
  }
  std::vector<int> last(size);
  q.copy(cells, last.data(), size).wait_and_throw();
  CHECK(last == std::vector<int>(size, steps));
  sycl::free(cells, q);
}

} // namespace

int main() {
  sycl::queue q(sycl::property::queue::in_order{});
  auto *const out = sycl::malloc_device<float>(count, q);
  check_arithmetic(q, out, 3.1415927F, 5, -3);
  check_arithmetic(q, out, 0.7F, 3, 1);
  check_turns(q, out, 7);
  check_chain(q);
  sycl::free(out, q);
  std::puts("ok");
}
