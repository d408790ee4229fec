// Readers on several queues, and sub-buffers that have ended, leave nothing on the heap though no
// queue is waited for. Commands still see the right data once those sub-buffers have been merged.
#include "check.hpp"

#include <malloc.h>
#include <thread>
#include <vector>

namespace {

long heap() { return static_cast<long>(mallinfo2().uordblks + mallinfo2().hblkhd); }

void readers_on(int queue_count) {
  const sycl::queue first;
  if (!first.get_device().has(sycl::aspect::usm_atomic_shared_allocations)) return;
  std::vector<sycl::queue> queues;
  queues.reserve(queue_count);
  for (int i = 0; i < queue_count; ++i)
    queues.emplace_back(first.get_context(), first.get_device(), sycl::property::queue::in_order{});
  const int one = 1;
  sycl::buffer<int> table(&one, 1);
  int *done = sycl::malloc_shared<int>(1, first), submitted = *done = 0;
  using counter = sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::system>;
  const auto heap_after = [&](int commands) {
    for (int i = 1; i <= commands; ++i) {
      queues[submitted++ % queue_count].submit([&](sycl::handler &h) {
        sycl::accessor in(table, h, sycl::read_only);
        h.single_task([=] { counter{ *done} += in[0]; });
      });
      while (i % 20 == 0 && counter{*done}.load() < submitted) std::this_thread::yield();
    }
    return heap();
  };
  const long warm = heap_after(2'000);
  const long grown = heap_after(10'000) - warm;
  // Drivers keep records of their own until a wait.
  CHECK(grown < 200'000 || first.get_backend() != sycl::backend::ext_oneapi_native_cpu);
  for (sycl::queue &q : queues) q.wait();
  sycl::free(done, first);
}

enum class whole_use { write, read, host_read };

// Every other tile gets a value through a sub-buffer, between commands on the whole buffer.
void ended_sub_buffers(whole_use use) {
  sycl::queue q{sycl::property::queue::in_order{}};
  sycl::queue other(q.get_context(), q.get_device());
  const size_t tile = q.get_device().get_info<sycl::info::device::mem_base_addr_align>() / 32;
  constexpr int steps = 1200;
  std::vector<int> cells(size_t{2} * steps * tile, -1);
  sycl::buffer<int> whole(cells), sum(1);
  long warm = 0;
  for (int step = 0; step < steps; ++step) {
    sycl::buffer<int> part(whole, size_t{2} * step * tile, tile);
    (step % 3 == 0 ? other : q).submit([&](sycl::handler &h) {
      h.fill(sycl::accessor(part, h, sycl::write_only), step);
    });
    const size_t latest = size_t{2} * step * tile,
                 earlier = static_cast<size_t>(step / 2) * 2 * tile;
    if (use == whole_use::host_read) {
      const sycl::host_accessor in(whole, sycl::read_only);
      CHECK(in[latest] == step && in[earlier] == step / 2 && in[latest + tile] == -1);
    } else {
      q.submit([&](sycl::handler &h) {
        if (use == whole_use::write) sycl::accessor{whole, h, sycl::read_write};
        sycl::accessor in(whole, h, sycl::read_only);
        sycl::accessor out(sum, h, sycl::write_only);
        h.single_task([=] { out[0] = in[latest] + in[earlier] + in[latest + tile]; });
      });
      if (step % 4 == 0) CHECK(sycl::host_accessor(sum)[0] == step + step / 2 - 1);
    }
    if (step == 200) warm = heap();
  }
  CHECK(heap() < warm + 100'000 || q.get_backend() != sycl::backend::ext_oneapi_native_cpu);
  const sycl::host_accessor all(whole, sycl::read_only);
  for (size_t i = 0; i < cells.size(); ++i)
    CHECK(all[i] == (i / tile % 2 == 0 ? static_cast<int>(i / tile / 2) : -1));
}

} // namespace

int main() {
  for (const int queues : {2, 7}) readers_on(queues);
  for (const whole_use use : {whole_use::write, whole_use::read, whole_use::host_read})
    ended_sub_buffers(use);
  std::puts("ok");
}
