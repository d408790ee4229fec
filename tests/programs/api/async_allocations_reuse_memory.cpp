// A stream-ordered allocation takes freed memory exactly when it follows the free anyway, and pools
// give back what they do not need.
#include "check.hpp"

#include <sycl/ext/oneapi/experimental/async_alloc/async_alloc.hpp>

#include <future>
#include <set>
#include <thread>
#include <vector>

namespace {

namespace syclexp = sycl::ext::oneapi::experimental;
constexpr auto on_device = sycl::usm::alloc::device;
constexpr size_t count = 1024;
constexpr size_t bytes = count * sizeof(int);

// A host task that holds back what follows it until `open` is called.
struct gate {
  explicit gate(sycl::queue &q)
      : event(q.submit([&](sycl::handler &h) {
          h.host_task([opened = promise.get_future().share()] { opened.wait(); });
        })) {}
  void open() { promise.set_value(); }

  std::promise<void> promise;
  sycl::event event;
};

sycl::queue in_order(const sycl::queue &q) {
  return sycl::queue(q.get_context(), q.get_device(), sycl::property::queue::in_order());
}

int *allocate(const sycl::queue &q, const syclexp::memory_pool &pool, size_t size = bytes) {
  return static_cast<int *>(syclexp::async_malloc_from_pool(q, size, pool));
}

sycl::event allocate_after(sycl::queue &q, const syclexp::memory_pool &pool,
                           const sycl::event &before, int *&data) {
  return q.submit([&](sycl::handler &h) {
    h.depends_on(before);
    data = static_cast<int *>(syclexp::async_malloc_from_pool(h, bytes, pool));
  });
}

sycl::event free_after(sycl::queue &q, const sycl::event &before, int *data) {
  return q.submit([&](sycl::handler &h) {
    h.depends_on(before);
    syclexp::async_free(h, data);
  });
}

// Adds `value` to the sum, by way of `data`.
sycl::event add(sycl::queue &q, int *data, int value, int *sum, const sycl::event &before = {}) {
  const sycl::event written = q.parallel_for(count, before, [=](size_t i) { data[i] = value; });
  return q.single_task(written, [=] { *sum += data[count - 1]; });
}

int take(sycl::queue &q, int *sum) {
  int value = 0;
  q.wait_and_throw();
  q.copy(sum, &value, 1).wait();
  q.fill(sum, 0, 1).wait();
  return value;
}

void in_order_loop(sycl::queue q, int *sum, bool held) {
  const syclexp::memory_pool pool(q, on_device);
  gate start(q);
  if (!held) start.open();
  std::set<int *> seen;
  for (int i = 0; i < 300; ++i) {
    int *small = allocate(q, pool);
    int *large = allocate(q, pool, 4 * bytes);
    add(q, small, 1, sum);
    add(q, large, 2, sum);
    syclexp::async_free(q, small);
    syclexp::async_free(q, large);
    seen.insert({small, large});
    CHECK(pool.get_reserved_size_current() == 5 * bytes);
  }
  if (held) start.open();
  CHECK(seen.size() == 2 && take(q, sum) == 900);
  CHECK(pool.get_reserved_size_current() == 0 && pool.get_used_size_current() == 0);
}

// `indirect` puts a kernel between each free and the next allocation.
void chained_loop(sycl::queue &q, int *sum, bool held, bool indirect) {
  const syclexp::memory_pool pool(q, on_device);
  gate start(q);
  if (!held) start.open();
  sycl::event last = start.event;
  for (int i = 0; i < 50; ++i) {
    int *data = nullptr;
    last = allocate_after(q, pool, last, data);
    last = free_after(q, add(q, data, i, sum, last), data);
    if (indirect) last = q.single_task(last, [] {});
    CHECK(pool.get_reserved_size_current() == bytes);
  }
  if (held) start.open();
  CHECK(take(q, sum) == 49 * 25);
}

void unrelated_free_is_left_alone(sycl::queue &q, int *sum) {
  const syclexp::memory_pool pool(q, on_device);
  sycl::queue other = in_order(q);
  gate start(q);
  int *first = nullptr;
  int *second = nullptr;
  const sycl::event allocated = allocate_after(q, pool, start.event, first);
  const sycl::event freed = free_after(q, add(q, first, 5, sum, allocated), first);
  allocate_after(q, pool, {}, second).wait();
  int *third = allocate(other, pool);
  other.wait();
  CHECK(second != first && third != first && third != second);
  start.open();
  sycl::event(freed).wait();
  CHECK(allocate(other, pool) == first);
  for (int *data : {first, second, third}) syclexp::async_free(other, data);
  other.wait();
  CHECK(take(q, sum) == 5 && pool.get_reserved_size_current() == 0);
}

void threshold_is_kept(sycl::queue q) {
  syclexp::memory_pool pool(q, on_device, syclexp::properties{syclexp::initial_threshold{bytes}});
  pool.increase_threshold_to(2 * bytes);
  pool.increase_threshold_to(1);
  CHECK(pool.get_threshold() == 2 * bytes);
  std::vector<int *> all(500);
  for (int *&data : all) data = allocate(q, pool);
  CHECK(pool.get_used_size_current() == 500 * bytes);
  for (int *data : all) syclexp::async_free(q, data);
  // With no wait, memory that the loop does not need grows old and goes back.
  for (int i = 0; i < 2000; ++i) syclexp::async_free(q, allocate(q, pool));
  CHECK(pool.get_reserved_size_current() == 2 * bytes);
  q.wait();
  CHECK(pool.get_reserved_size_current() == 2 * bytes);
  // No host has this much, so the allocation fails and the pool gives way.
  CHECK(sycl::malloc_host(size_t{1} << 55, q) == nullptr);
  CHECK(pool.get_reserved_size_current() == 0);
}

void limit_is_kept(sycl::queue q) {
  const syclexp::memory_pool pool(q, on_device, {syclexp::maximum_size{4 * bytes}});
  gate start(q);
  int *first = allocate(q, pool, 3 * bytes);
  CHECK_THROWS([&] { allocate(q, pool, 2 * bytes); }, sycl::errc::memory_allocation, {"maximum"});
  syclexp::async_free(q, first);
  syclexp::async_free(q, allocate(q, pool, 4 * bytes));
  CHECK(pool.get_reserved_size_current() == 4 * bytes);
  start.open();
  q.wait();
}

void existing_memory_is_divided(sycl::queue q, int *sum) {
  int *memory = sycl::malloc_device<int>(4 * count, q);
  {
    const syclexp::memory_pool pool(q.get_context(), memory, 4 * bytes);
    CHECK(pool.get_alloc_kind() == on_device && pool.get_threshold() == 4 * bytes);
    gate start(q);
    int *parts[4];
    for (size_t i = 0; i < 4; ++i) {
      parts[i] = allocate(q, pool);
      CHECK(parts[i] == memory + i * count);
      add(q, parts[i], 1, sum);
    }
    CHECK_THROWS([&] { allocate(q, pool, 1); }, sycl::errc::memory_allocation, {"adjacent"});
    for (int *part : parts) syclexp::async_free(q, part);
    CHECK_THROWS([&] { allocate(in_order(q), pool); }, sycl::errc::memory_allocation, {"depend"});
    CHECK(allocate(q, pool, 4 * bytes) == memory);
    syclexp::async_free(q, memory);
    syclexp::async_free(q, allocate(q, pool, 1));
    start.open();
    CHECK(take(q, sum) == 4 && pool.get_reserved_size_current() == 4 * bytes);
    sycl::queue other = in_order(q);
    syclexp::async_free(other, allocate(other, pool, 4 * bytes));
    other.wait();
  }
  sycl::free(memory, q);
}

void pool_ends_with_work_in_flight(sycl::queue q, int *sum) {
  gate start(q);
  int *data = allocate(q, syclexp::memory_pool(q, on_device), size_t{40} << 20);
  add(q, data, 6, sum);
  syclexp::async_free(q, data);
  start.open();
  CHECK(take(q, sum) == 6);
}

void threads_share_a_pool(sycl::queue &q) {
  std::vector<std::thread> threads;
  for (int thread = 1; thread <= 4; ++thread)
    threads.emplace_back([own = in_order(q), thread]() mutable {
      int *sum = sycl::malloc_device<int>(1, own);
      own.fill(sum, 0, 1);
      for (int i = 0; i < 100; ++i) {
        int *data = static_cast<int *>(syclexp::async_malloc(own, on_device, bytes));
        add(own, data, thread, sum);
        syclexp::async_free(own, data);
        if (i % 16 == thread) own.wait();
      }
      CHECK(take(own, sum) == 100 * thread);
      sycl::free(sum, own);
    });
  for (std::thread &thread : threads) thread.join();
}

} // namespace

int main() {
  sycl::queue q;
  int *sum = sycl::malloc_device<int>(1, q);
  q.fill(sum, 0, 1).wait();
  for (const bool held : {false, true}) {
    in_order_loop(in_order(q), sum, held);
    chained_loop(q, sum, held, false);
    chained_loop(q, sum, held, true);
  }
  unrelated_free_is_left_alone(q, sum);
  threshold_is_kept(in_order(q));
  limit_is_kept(in_order(q));
  existing_memory_is_divided(in_order(q), sum);
  pool_ends_with_work_in_flight(in_order(q), sum);
  threads_share_a_pool(q);
  sycl::free(sum, q);
  std::puts("ok");
}
