// A functor that no driver takes as an argument runs like any other, and so do its neighbours.
// compilers: oxsycl-c++
#include "check.hpp"

#include <array>
#include <numeric>
#include <vector>

namespace syclexp = sycl::ext::oneapi::experimental;

template <std::size_t Count> struct Table {
  std::array<int, Count> values;
  explicit Table(int first) { std::iota(values.begin(), values.end(), first); }
  int operator[](std::size_t i) const { return values[i % Count]; }
};
using Huge = Table<20000>;
using Large = Table<1200>;

SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((syclexp::nd_range_kernel<1>))
void look_up(char step, Large table, int *out, short start) {
  const auto i = sycl::ext::oneapi::this_work_item::get_nd_item<1>().get_global_id(0);
  out[i] = table[start + i * step];
}

namespace {

constexpr int count = 300;

template <class Expected> void check_results(sycl::queue &q, const int *out, Expected expected) {
  std::vector<int> got(count);
  q.wait_and_throw();
  q.copy(out, got.data(), count).wait();
  for (int i = 0; i < count; ++i) CHECK(got[i] == expected(i));
}

template <class T> void store(sycl::queue &q, int *cell, int first) {
  const T table(first);
  q.single_task([=] { *cell = table[*cell] + table[std::size(table.values) - 1]; });
}

// The first kernel keeps a stream busy, so the later functors all wait in the library's memory.
void each_launch_has_its_own_values(sycl::queue q, int *out) {
  for (int round = 0; round < 3; ++round) {
    q.fill(out, 0, count).wait();
    q.single_task([=] {
      for (volatile int i = 0; i < 5'000'000; i = i + 1) continue;
    });
    for (int i = 0; i < count; ++i) (i % 7 == 0 ? store<Huge> : store<Large>)(q, out + i, i + round);
    check_results(q, out, [=](int i) { return 2 * (i + round) + (i % 7 == 0 ? 19999 : 1199); });
  }
}

void accessors_and_reductions_work(sycl::queue &q) {
  sycl::buffer<int> out(64), sum(1);
  const Large table(5);
  q.submit([&](sycl::handler &h) {
    const sycl::accessor values(out, h, sycl::write_only, sycl::no_init);
    const sycl::local_accessor<int> tile(16, h);
    const auto total = sycl::reduction(sum, h, sycl::plus<>(),
                                       sycl::property::reduction::initialize_to_identity());
    h.parallel_for(sycl::nd_range<1>(64, 16), total, [=](sycl::nd_item<1> item, auto &part) {
      const std::size_t i = item.get_global_id(0), own = item.get_local_id(0);
      tile[own] = table[i];
      sycl::group_barrier(item.get_group());
      values[i] = tile[15 - own];
      part += table[i];
    });
  });
  const sycl::host_accessor values(out);
  for (int i = 0; i < 64; ++i) CHECK(values[i] == 5 + (i ^ 15));
  CHECK(sycl::host_accessor(sum)[0] == 64 * 5 + 63 * 32);
}

struct alignas(256) Scribbler {
  int *out;
  mutable Large table;
  void operator()(sycl::id<1> i) const {
    table.values[(i * 7) % 4] += 1000;
    out[i] = table[0] + table[1] + table[2] + table[3] + table[i];
  }
};

struct alignas(512) Aligned {
  int *out;
  Large table;
  void operator()(sycl::id<1> i) const {
    volatile auto address = reinterpret_cast<std::uintptr_t>(this);
    out[i] = static_cast<int>(address % alignof(Aligned));
  }
};

void graphs_keep_their_values(sycl::queue &q, int *out) {
  q.fill(out, 0, count).wait();
  syclexp::command_graph graph(q);
  graph.begin_recording(q);
  for (const int first : {1, 100}) {
    const Large table(first);
    q.parallel_for(count, [=](sycl::id<1> i) { out[i] += table[i]; });
    for (int twice = 0; twice < 2; ++twice) q.parallel_for(count, [=](sycl::id<1> i) { ++out[i]; });
  }
  graph.end_recording();
  auto executable = graph.finalize();
  for (int replay = 0; replay < 30; ++replay) syclexp::execute_graph(q, executable);
  check_results(q, out, [](int i) { return 30 * (2 * i + 105); });
}

} // namespace

int main() {
  sycl::queue q{sycl::property::queue::in_order()};
  int *out = sycl::malloc_device<int>(count, q);
  each_launch_has_its_own_values(q, out);
  each_launch_has_its_own_values(sycl::queue(q.get_context(), q.get_device()), out);
  accessors_and_reductions_work(q);
  graphs_keep_their_values(q, out);

  q.parallel_for(count, Scribbler{out, Large(0)});
  check_results(q, out, [](int i) { return 1006 + i + (i == 0 || i == 2 ? 1000 : 0); });
  q.parallel_for(count, Aligned{out, Large(0)});
  check_results(q, out, [](int) { return 0; });
  syclexp::nd_launch(q, sycl::nd_range<1>(count, 10), syclexp::kernel_function<look_up>, char{3},
                     Large(7), out, short{11});
  check_results(q, out, [](int i) { return 18 + 3 * i; });
  sycl::free(out, q);
  std::puts("ok");
}
