// On an out-of-order queue, commands pass a long kernel that they do not depend on, and every
// dependency still holds.
#include "check.hpp"
#include "latch.hpp"

#include <vector>

namespace {

void copies_and_kernels_pass(sycl::queue &q, int *data) {
  const auto add_one = [=] { ++data[0]; };
  // A driver may load a kernel's code only while the device is idle.
  q.single_task(add_one).wait();
  test::latch latch(q);
  const sycl::event held = latch.hold(q);
  CHECK(test::eventually([&] { return latch.is_holding(); }));
  const sycl::event filled = q.fill(data, 7, 1);
  const sycl::event added = q.single_task(filled, add_one);
  const sycl::event copied = q.copy(data, data + 1, 1, added);
  // Level Zero's test driver may have no thread to spare for a command that nobody waits for.
  if (q.get_backend() != sycl::backend::ext_oneapi_level_zero) CHECK(test::completes(copied));
  int result = 0;
  q.copy(data + 1, &result, 1, copied).wait();
  CHECK(result == 8);
  CHECK(!test::is_complete(held) && !q.khr_empty());
  latch.open();
  q.wait();
  CHECK(test::is_complete(held) && q.khr_empty());
}

// The queue's wait and its barrier cover every stream, whichever one the slow command is on.
void a_barrier_covers_every_stream(sycl::queue &q, int *data) {
  for (int slow = 0; slow < 12; ++slow) {
    test::latch latch(q);
    for (int i = 0; i < 12; ++i) {
      if (i == slow)
        q.fill(data + i, slow + 1, 1, latch.hold(q));
      else
        q.fill(data + i, slow + 1, 1);
    }
    const sycl::event barrier = q.ext_oneapi_submit_barrier();
    std::vector<int> results(12);
    const sycl::event copied = q.copy(data, results.data(), 12);
    CHECK(!test::is_complete(barrier) && !test::is_complete(copied));
    latch.open();
    q.wait();
    CHECK(results == std::vector<int>(12, slow + 1));
  }
}

// Many commands fork from one and join in another, so there are more of them than streams.
void forks_and_joins_keep_their_order(sycl::queue &q, int *data) {
  constexpr int width = 20;
  sycl::event joined = q.fill(data, 1, 1);
  int expected = 1;
  for (int round = 0; round < 30; ++round) {
    std::vector<sycl::event> forks;
    for (int i = 1; i <= width; ++i)
      forks.push_back(q.single_task(joined, [=] { data[i] = data[0] + i; }));
    joined = q.single_task(forks, [=] {
      int sum = 0;
      for (int i = 1; i <= width; ++i) sum += data[i];
      data[0] = sum % 1009;
    });
    expected = (expected * width + width * (width + 1) / 2) % 1009;
  }
  int result = 0;
  q.copy(data, &result, 1, joined).wait();
  CHECK(result == expected);
}

void reductions_that_overlap_keep_apart(sycl::queue &q, int *data) {
  constexpr int count = 16, items = 1 << 18;
  q.fill(data, 0, count).wait();
  for (int i = 0; i < count; ++i)
    q.parallel_for(sycl::range<1>(items), sycl::reduction(data + i, sycl::plus<>()),
                   [=](sycl::id<1>, auto &sum) { sum += i + 1; });
  q.wait();
  std::vector<int> sums(count);
  q.copy(data, sums.data(), count).wait();
  for (int i = 0; i < count; ++i) CHECK(sums[i] == (i + 1) * items);
}

} // namespace

int main() {
  sycl::queue q;
  if (!q.get_device().has(sycl::aspect::usm_host_allocations)) test::skip("no host allocations");
  int *data = sycl::malloc_device<int>(32, q);
  copies_and_kernels_pass(q, data);
  a_barrier_covers_every_stream(q, data);
  forks_and_joins_keep_their_order(q, data);
  reductions_that_overlap_keep_apart(q, data);
  sycl::free(data, q);
  std::puts("ok");
}
