// A copy to ordinary memory behind a running kernel does not block its submission, and its data is
// there whichever way the program learns that it has ended.
#include "check.hpp"
#include "latch.hpp"

#include <functional>
#include <numeric>
#include <vector>

namespace {

using learn = std::function<void(sycl::queue &, sycl::event &, const int *)>;

void check_copy(sycl::queue &q, size_t count, const learn &that_it_ended) {
  static int value = 0;
  int *data = sycl::malloc_device<int>(count, q);
  std::vector<int> results(count + 1);
  const test::latch latch(q);
  const sycl::event filled = q.fill(data, ++value, count, latch.hold(q));
  sycl::event copied = q.copy(data, results.data(), count, filled);
  CHECK(results[0] == 0);
  latch.open();
  that_it_ended(q, copied, results.data());
  CHECK(results[0] == value && results[count - 1] == value && results[count] == 0);
  q.wait_and_throw();
  sycl::free(data, q);
}

const learn ways[] = {
    [](sycl::queue &, sycl::event &copied, const int *) { copied.wait(); },
    [](sycl::queue &q, sycl::event &, const int *) { q.wait(); },
    [](sycl::queue &, sycl::event &copied, const int *) { CHECK(test::completes(copied)); },
    [](sycl::queue &q, sycl::event &, const int *) {
      CHECK(test::eventually([&] { return q.khr_empty(); }));
    },
    [](sycl::queue &q, sycl::event &copied, const int *) {
      sycl::queue(q.get_context(), q.get_device()).single_task(copied, [] {}).wait();
    },
    [](sycl::queue &q, sycl::event &copied, const int *results) {
      q.submit([&](sycl::handler &h) {
         h.depends_on(copied);
         h.host_task([=] { CHECK(results[0] != 0); });
       }).wait();
    },
    [](sycl::queue &q, sycl::event &copied, const int *results) {
      int *again = sycl::malloc_host<int>(1, q);
      *again = 0;
      q.copy(results, again, 1, copied).wait();
      CHECK(*again != 0);
      sycl::free(again, q);
    },
};

// Nobody asks about the copy, and it runs all the same.
void a_forgotten_copy_arrives(sycl::queue &q) {
  int *data = sycl::malloc_device<int>(1, q), result = 0;
  const test::latch latch(q);
  q.copy(data, &result, 1, q.fill(data, 5, 1, latch.hold(q)));
  latch.open();
  CHECK(test::eventually([&] { return __atomic_load_n(&result, __ATOMIC_ACQUIRE) == 5; }));
  q.wait();
  sycl::free(data, q);
}

// There are more of them than the runtime has pinned memory for, and each overlaps the one before.
void many_copies_keep_their_order(sycl::queue &q) {
  constexpr int count = 100;
  std::vector<int> values(2 * size_t{count}), results(count + 1);
  std::iota(values.begin(), values.end(), 0);
  int *data = sycl::malloc_device<int>(values.size(), q);
  q.copy(values.data(), data, values.size()).wait();
  const test::latch latch(q);
  sycl::event last = latch.hold(q);
  for (size_t i = 0; i < count; ++i) last = q.copy(data + 2 * i, &results[i], 2, last);
  latch.open();
  last.wait();
  for (int i = 0; i < count; ++i) CHECK(results[i] == 2 * i);
  sycl::free(data, q);
}

void times_are_in_order(sycl::queue &, sycl::event &copied, const int *) {
  using namespace sycl::info::event_profiling;
  const auto start = copied.get_profiling_info<command_start>();
  CHECK(copied.get_profiling_info<command_submit>() <= start);
  CHECK(start <= copied.get_profiling_info<command_end>());
}

} // namespace

int main() {
  sycl::queue any_order;
  const sycl::device device = any_order.get_device();
  if (!device.has(sycl::aspect::usm_host_allocations)) test::skip("no host allocations");
  sycl::queue in_order(device, sycl::property::queue::in_order{});
  for (sycl::queue *q : {&any_order, &in_order}) {
    for (const size_t count : {1, 4096, 4097})
      for (const learn &way : ways) check_copy(*q, count, way);
    a_forgotten_copy_arrives(*q);
    many_copies_keep_their_order(*q);
  }
  sycl::queue timed(device, sycl::property::queue::enable_profiling{});
  check_copy(timed, 1, times_are_in_order);
  std::puts("ok");
}
