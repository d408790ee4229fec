// Memory that is freed stays valid for the commands that were submitted, and then goes back.
// `sycl::free` waits for nothing, and makes nothing wait.
#include "check.hpp"

#include <future>
#include <malloc.h>
#include <vector>

namespace {

// Large enough for the C library to unmap it when it is freed.
constexpr size_t count = size_t{10} << 20;

void write_and_read(sycl::queue &q, int *data, int *last, const sycl::event &after = {}) {
  const sycl::event written = q.parallel_for(count, after, [=](size_t i) { data[i] = 7; });
  q.single_task(written, [=] { *last = data[count - 1]; });
}

sycl::event blocked_until(sycl::queue &q, std::promise<void> &open) {
  return q.submit([&](sycl::handler &h) {
    h.host_task([gate = open.get_future().share()] { gate.wait(); });
  });
}

void running_kernel(sycl::queue &q, int *last) {
  int *data = sycl::malloc_device<int>(count, q);
  write_and_read(q, data, last);
  sycl::free(data, q);
  CHECK(sycl::get_pointer_type(data, q.get_context()) == sycl::usm::alloc::unknown);
  CHECK_THROWS([&] { sycl::free(data, q); }, sycl::errc::invalid, {"freed already"});
  q.wait();
  CHECK(std::exchange(*last, 0) == 7);
}

// `others` commands are held too, on a queue that ends before the memory is freed.
void held_kernel(sycl::queue &q, int *last, int others) {
  int *data = sycl::malloc_device<int>(count, q);
  std::promise<void> open;
  sycl::event done;
  {
    sycl::queue brief(q.get_context(), q.get_device());
    const sycl::event gate = blocked_until(brief, open);
    write_and_read(brief, data, last, gate);
    for (int i = 0; i < others; ++i) brief.single_task(gate, [] {});
    sycl::free(data, q);
    brief.single_task([] {}).wait();
    done = brief.ext_oneapi_submit_barrier();
  }
  open.set_value();
  done.wait();
  CHECK(std::exchange(*last, 0) == 7);
}

size_t heap() { return mallinfo2().uordblks + mallinfo2().hblkhd; }

void older_command_keeps_nothing(sycl::queue &q) {
  q.wait();
  std::promise<void> open;
  blocked_until(q, open);
  const size_t before = heap();
  for (int i = 0; i < 4; ++i) {
    int *data = sycl::malloc_device<int>(count, q);
    std::promise<void> start;
    const sycl::event gate = blocked_until(q, start);
    std::vector<sycl::event> users(40);
    for (sycl::event &user : users) user = q.single_task(gate, [=] { data[0] = 1; });
    start.set_value();
    sycl::event::wait(users);
    sycl::free(data, q);
  }
  CHECK(heap() < before + count);
  open.set_value();
  q.wait();
}

void spinning_kernel_stops_nothing(sycl::queue &q) {
  if (!q.get_device().has(sycl::aspect::usm_atomic_shared_allocations)) return;
  using flag = sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::system>;
  int *stop = sycl::malloc_shared<int>(1, q), *unrelated = sycl::malloc_device<int>(1, q);
  *stop = 0;
  q.single_task([=] {
    while (flag(*stop).load() == 0) {}
  });
  sycl::free(unrelated, q);
  sycl::free(sycl::malloc_device<int>(1, q), q);
  CHECK(sycl::malloc_device<char>(size_t{1} << 50, q) == nullptr);
  flag(*stop).store(1);
  q.wait();
  sycl::free(stop, q);
}

} // namespace

int main() {
  sycl::queue q;
  int *last = sycl::malloc_host<int>(1, q);
  running_kernel(q, last);
  // A driver may compile a kernel at its first launch on each queue, and keep that memory.
  held_kernel(q, last, 1);
  const size_t before = heap();
  for (const int others : {0, 100}) held_kernel(q, last, others);
  for (int i = 0; i < 3; ++i) running_kernel(q, last);
  CHECK(heap() < before + 2 * count);
  older_command_keeps_nothing(q);
  spinning_kernel_stops_nothing(q);
  sycl::free(last, q);
  std::puts("ok");
}
