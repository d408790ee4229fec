// Kernels that PoCL or rusticl get wrong, or never finish compiling, without the workarounds.
#include "device_array.hpp"

#include <cmath>

using std::size_t;

namespace {

// PoCL runs the code before the loop twice if the last dimension of the group is 1.
void code_runs_once(sycl::queue &q, sycl::range<2> local, int n) {
  const sycl::nd_range<2> space(local * 2, local);
  const size_t items = space.get_global_range().size();
  const test::device_array<int> counts(q, 3 * items, 0);
  q.parallel_for<class once>(space, [=, out = counts.get()](sycl::nd_item<2> it) {
    const size_t id = it.get_global_linear_id();
    out[id] += 1;
    if (n > 1) {
      out[items + id] += 1;
      if (n > 7) return;
    }
    for (int i = 0; i < n; ++i) out[2 * items + id] = out[2 * items + id] * out[id] + (i == 1);
  });
  CHECK(counts.read() == std::vector<int>(3 * items, 1));
}

// Each step doubles the number of ways through the kernel's barriers.
template <int... Steps> void skipped_barriers(sycl::queue &q, int wanted) {
  const test::device_array<int> sums(q, 8, 0);
  q.submit([&](sycl::handler &h) {
    const sycl::local_accessor<int> shared(8, h);
    h.parallel_for(sycl::nd_range<1>(8, 8), [=, out = sums.get()](sycl::nd_item<1> it) {
      const size_t id = it.get_local_id(0);
      const auto step = [&](int number) {
        if ((wanted >> number & 1) == 0) return;
        shared[id] = 1 << number;
        sycl::group_barrier(it.get_group());
        out[id] += shared[7 - id];
        sycl::group_barrier(it.get_group());
      };
      (step(Steps), ...);
    });
  });
  CHECK(sums.read() == std::vector<int>(8, wanted & ((1 << Steps) | ...)));
}

// PoCL puts barriers into loops that all work-items run alike, but not under a range's bounds test.
template <int... Steps> void skipped_loops(sycl::queue &q, int wanted) {
  const test::device_array<unsigned> results(q, 16, 1);
  const auto mix = [=](unsigned x) {
    const auto step = [&](int number) {
      for (int i = 0; i < (wanted >> number & 7); ++i) x = x * x + number;
    };
    (step(Steps), ...);
    return x;
  };
  unsigned *out = results.get();
  q.parallel_for(sycl::nd_range<1>(8, 8), [=](sycl::nd_item<1> it) {
    out[it.get_global_id(0)] = mix(out[it.get_global_id(0)]);
  });
  q.parallel_for(8, [=](size_t i) { out[8 + i] = mix(out[8 + i]); });
  CHECK(results.read() == std::vector<unsigned>(16, mix(1)));
}

// Only one work-item reads the variable that it then changes, though LLVM would let all read it.
void read_by_one_item(sycl::queue &q, size_t reader) {
  const test::device_array<int> seen(q, 32, 0);
  q.parallel_for<class one_reader>(sycl::nd_range<1>(32, 32), [=, out = seen.get()](auto it) {
    int &word = *sycl::ext::oneapi::group_local_memory<int>(it.get_group(), 7);
    const size_t id = it.get_local_id(0);
    int old = 7;
    if (id == reader) old = word;
    if (id >= reader && id < reader + 1) word = 100;
    sycl::group_barrier(it.get_group());
    out[id] = old + word;
  });
  CHECK(seen.read() == std::vector<int>(32, 107));
}

// Mesa would give 0, 1 and -0.
void exact_arithmetic(sycl::queue &q, float one) {
  const test::device_array<float> results(q, 3);
  const float infinite = one * INFINITY, large = one * 1e30F, zero = one - 1;
  q.single_task<class arithmetic>([=, out = results.get()] {
    const float same = infinite;
    out[0] = infinite - same;
    out[1] = (one + large) - large;
    out[2] = -one * zero + zero;
  });
  const std::vector<float> got = results.read();
  CHECK(std::isnan(got[0]) && got[1] == 0 && got[2] == 0 && !std::signbit(got[2]));
}

} // namespace

int main(int argc, char **) {
  sycl::queue q{sycl::property::queue::in_order()};
  for (const sycl::range<2> local : {sycl::range<2>(1, 1), {1, 4}, {4, 1}})
    code_runs_once(q, local, argc + 2);
  skipped_barriers<0, 1, 2>(q, 0xb6c + argc);
  skipped_barriers<0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11>(q, 0xb6c + argc);
  skipped_loops<0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11>(q, 0xb6c + argc);
  read_by_one_item(q, argc - 1);
  exact_arithmetic(q, static_cast<float>(argc));
  std::puts("ok");
}
