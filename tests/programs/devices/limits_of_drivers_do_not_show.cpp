// Ranges, fills, alignments and local memory that drivers do not take as they are.
// compilers: oxsycl-c++
// backends: opencl level_zero cuda
#include "../../support/check.hpp"

#include <array>
#include <chrono>
#include <cstdint>
#include <vector>

namespace {

template <class T> std::vector<T> download(sycl::queue &q, const T *from, size_t count) {
  std::vector<T> values(count);
  q.copy(from, values.data(), count).wait();
  return values;
}

// Prime sizes, and more groups in a slow dimension than a GPU takes at once.
void any_range_visits_each_item_once(sycl::queue &q) {
  for (const sycl::range<3> range :
       {sycl::range<3>(1, 1, 100003), sycl::range<3>(7, 13, 31), sycl::range<3>(1, 17000023, 1),
        sycl::range<3>(4300003, 1, 1), sycl::range<3>(2, 66001, 257)}) {
    const size_t size = range.size() + 1;
    auto *visits = sycl::malloc_device<std::uint8_t>(size, q);
    q.memset(visits, 0, size);
    q.parallel_for(range, [=](sycl::item<3> item) { ++visits[item.get_linear_id()]; });
    std::vector<std::uint8_t> expected(size, 1);
    expected.back() = 0;
    CHECK(download(q, visits, size) == expected);
    sycl::free(visits, q);
  }
}

template <size_t Size> void fill_writes_just_its_range(sycl::queue &q, sycl::usm::alloc kind) {
  std::array<std::uint8_t, Size> pattern{};
  for (size_t i = 0; i < Size; ++i) pattern[i] = static_cast<std::uint8_t>(1 + i % 251);
  const size_t count = 3000017 / Size, size = Size * count + 32;
  auto *memory = sycl::malloc<std::uint8_t>(size, q, kind);
  for (const size_t offset : {0, 1, 4, 8}) {
    q.memset(memory, 0, size);
    q.fill(memory + offset, pattern, count);
    std::vector<std::uint8_t> expected(size);
    for (size_t i = 0; i < Size * count; ++i) expected[offset + i] = pattern[i % Size];
    CHECK(download(q, memory, size) == expected);
  }
  sycl::free(memory, q);
}

template <size_t... Sizes> void fills_take_any_pattern(sycl::queue &q, sycl::usm::alloc kind) {
  (fill_writes_just_its_range<Sizes>(q, kind), ...);
}

void any_alignment_is_honoured(sycl::queue &q, sycl::usm::alloc kind) {
  for (const size_t alignment : {8, 1024, 1 << 22}) {
    auto *memory = static_cast<int *>(sycl::aligned_alloc(alignment, 4000, q, kind));
    CHECK(memory != nullptr && reinterpret_cast<std::uintptr_t>(memory) % alignment == 0);
    q.prefetch(memory, 4000);
    q.fill(memory, 7, 1000);
    CHECK(download(q, memory, 1000) == std::vector<int>(1000, 7));
    sycl::free(memory, q);
  }
}

void most_of_local_memory_is_usable(sycl::queue &q) {
  const size_t bytes = q.get_device().get_info<sycl::info::device::local_mem_size>();
  const size_t count = bytes / sizeof(size_t) * 7 / 8;
  auto *sum = sycl::malloc_device<size_t>(1, q);
  q.submit([&](sycl::handler &h) {
    const sycl::local_accessor<size_t> numbers(count, h);
    h.parallel_for(sycl::nd_range<1>(64, 64), [=](sycl::nd_item<1> item) {
      for (size_t i = item.get_local_id(0); i < count; i += 64) numbers[i] = i;
      sycl::group_barrier(item.get_group());
      if (!item.get_group().leader()) return;
      *sum = 0;
      for (size_t i = 0; i < count; ++i) *sum += numbers[i];
    });
  });
  CHECK(download(q, sum, 1)[0] == count * (count - 1) / 2);
  sycl::free(sum, q);
}

void device_times_are_in_order(const sycl::queue &base) {
  using namespace sycl::info::event_profiling;
  sycl::queue q(base.get_context(), base.get_device(), sycl::property::queue::enable_profiling{});
  auto *state = sycl::malloc_device<unsigned>(1, q);
  const auto before = std::chrono::steady_clock::now();
  const sycl::event first = q.memset(state, 0, sizeof *state);
  const sycl::event second = q.single_task(first, [=] {
    for (unsigned i = 0; i < 1000000; ++i) *state = *state * *state + i;
  });
  const auto start = second.get_profiling_info<command_start>();
  const auto end = second.get_profiling_info<command_end>();
  const std::chrono::nanoseconds elapsed = std::chrono::steady_clock::now() - before;
  CHECK(second.get_profiling_info<command_submit>() <= start);
  CHECK(first.get_profiling_info<command_start>() < end);
  CHECK(start < end && end - start <= static_cast<std::uint64_t>(elapsed.count()));
  sycl::free(state, q);
}

void free_memory_is_told_or_refused(const sycl::device &device) {
  const auto ask = [&] { return device.get_info<sycl::ext::intel::info::device::free_memory>(); };
  if (device.has(sycl::aspect::ext_intel_free_memory)) {
    CHECK(ask() > 0 && ask() <= device.get_info<sycl::info::device::global_mem_size>());
  } else {
    CHECK(device.get_backend() != sycl::backend::ext_oneapi_native_cpu);
    CHECK_THROWS(ask, sycl::errc::feature_not_supported, {"ext_intel_free_memory"});
  }
}

} // namespace

int main() {
  using sycl::usm::alloc;
  sycl::queue q(sycl::property::queue::in_order{});
  any_range_visits_each_item_once(q);
  fills_take_any_pattern<1, 2, 3, 4, 8, 12, 16, 128, 264, 1001>(q, alloc::device);
  any_alignment_is_honoured(q, alloc::device);
  free_memory_is_told_or_refused(q.get_device());
  if (q.get_device().has(sycl::aspect::usm_host_allocations)) {
    fills_take_any_pattern<4, 24>(q, alloc::host);
    any_alignment_is_honoured(q, alloc::host);
  }
  if (q.get_device().has(sycl::aspect::usm_shared_allocations)) {
    fills_take_any_pattern<4, 24>(q, alloc::shared);
    any_alignment_is_honoured(q, alloc::shared);
  }
  most_of_local_memory_is_usable(q);
  device_times_are_in_order(q);
  std::puts("ok");
}
