// Fills reach ordinary host memory, and the host and a kernel can update shared memory at once.
// compilers: oxsycl-c++
#include "../../support/check.hpp"

#include <array>
#include <chrono>
#include <cstdint>
#include <thread>
#include <vector>

namespace {

template <size_t Size> void fill_reaches_host_memory(sycl::queue &q, size_t count) {
  std::array<std::uint8_t, Size> pattern{};
  for (size_t i = 0; i < Size; ++i) pattern[i] = static_cast<std::uint8_t>(1 + i % 251);
  const size_t size = Size * count + 16;
  auto *on_device = sycl::malloc_device<std::uint8_t>(size, q);
  for (const size_t offset : {0, 1, 8}) {
    // The fill must come between the two copies.
    std::vector<std::uint8_t> memory(size), copied(size), expected(size, 255);
    q.memset(on_device, 255, size);
    q.copy(on_device, memory.data(), size);
    q.fill(memory.data() + offset, pattern, count);
    q.copy(memory.data(), copied.data(), size);
    q.wait_and_throw();
    for (size_t i = 0; i < Size * count; ++i) expected[offset + i] = pattern[i % Size];
    CHECK(copied == expected);
  }
  sycl::free(on_device, q);
}

template <class T>
using system_atomic = sycl::atomic_ref<T, sycl::memory_order::acq_rel, sycl::memory_scope::system>;

// Each side goes on until it has seen the other's updates many times, so they really overlap. A
// page may move between them for each of those, which is why the counts are small.
template <class Counter> void no_shared_update_is_lost(sycl::queue &q) {
  constexpr unsigned items = 4, least = 200, turns = 20, most = 1U << 22;
  struct Counters {
    unsigned both, by_host, by_device, finished;
  };
  auto *shared = sycl::malloc_shared<Counters>(1, q);
  *shared = {};
  q.parallel_for(items, [=](sycl::id<1>) {
    unsigned added = 0;
    for (unsigned seen = 0, changes = 0; added < least || (changes < turns && added < most);) {
      Counter(shared->both).fetch_add(1);
      ++added;
      const unsigned now = system_atomic<unsigned>(shared->by_host).load();
      changes += now != seen ? 1 : 0;
      seen = now;
    }
    system_atomic<unsigned>(shared->by_device).fetch_add(added);
    system_atomic<unsigned>(shared->finished).fetch_add(1);
  });
  while (system_atomic<unsigned>(shared->finished).load() < items) {
    system_atomic<unsigned>(shared->both).fetch_add(1);
    system_atomic<unsigned>(shared->by_host).fetch_add(1);
    // Without a pause the host could win every race, and starve the kernel.
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  q.wait_and_throw();
  CHECK(shared->by_device >= items * least && shared->both == shared->by_host + shared->by_device);
  sycl::free(shared, q);
}

} // namespace

int main() {
  sycl::queue q(sycl::property::queue::in_order{});
  for (const size_t count : {1, 30011}) {
    fill_reaches_host_memory<1>(q, count);
    fill_reaches_host_memory<4>(q, count);
    fill_reaches_host_memory<12>(q, count);
  }
  fill_reaches_host_memory<1001>(q, 300);
  if (q.get_device().has(sycl::aspect::usm_atomic_shared_allocations)) {
    no_shared_update_is_lost<system_atomic<unsigned>>(q);
    no_shared_update_is_lost<
        sycl::atomic_ref<unsigned, sycl::memory_order::seq_cst, sycl::memory_scope::device>>(q);
  } else {
    std::fputs("the device has no atomic shared memory\n", stderr);
  }
  std::puts("ok");
}
