// backends: native_cpu

// submit never runs a kernel, work starts without a wait, queues overlap, a steady stream of
// launches allocates nothing, and the workers go to sleep afterwards. A fault here is often a hang.
#include "check.hpp"

#include <atomic>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <thread>

static std::atomic<size_t> allocations, allocated_bytes;

static void note(size_t bytes) { ++allocations, allocated_bytes += bytes; }

// The library's allocator is the C library's.
extern "C" {
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t);
void *malloc(size_t size) noexcept { return note(size), __libc_malloc(size); }
void *calloc(size_t n, size_t size) noexcept { return note(n * size), __libc_calloc(n, size); }
void *realloc(void *p, size_t size) noexcept { return note(size), __libc_realloc(p, size); }
int posix_memalign(void **p, size_t alignment, size_t size) noexcept {
  note(size);
  return (*p = __libc_memalign(alignment, size)) ? 0 : ENOMEM;
}
}

using flag = sycl::atomic_ref<int, sycl::memory_order::seq_cst, sycl::memory_scope::system>;

static void await(int *value, int wanted) {
  while (flag(*value).load() < wanted) {
  }
}

static int workers_awake() {
  int workers = 0, awake = 0;
  for (const auto &task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string id, name, state;
    std::ifstream(task.path() / "stat") >> id >> name >> state;
    if (name.rfind("(oxsycl-cpu", 0) == 0) ++workers, awake += state != "S";
  }
  CHECK(workers > 0);
  return awake;
}

int main() {
  const sycl::property::queue::in_order in_order;
  sycl::queue a(in_order), b(a.get_context(), a.get_device(), in_order);
  int *step = sycl::malloc_shared<int>(2, a), *count = step + 1;
  *step = *count = 0;

  // The host and two kernels, which must all be running, take turns.
  a.single_task([=] { flag(*step).store(1), await(step, 4); });
  await(step, 1);
  b.parallel_for(1, [=](sycl::id<1>) { flag(*step).store(2), await(step, 3), flag(*step)++; });
  await(step, 2);
  flag(*step).store(3);
  a.wait(), b.wait();

  // Waiting for one kernel doesn't draw the waiter into the next.
  sycl::event first = a.single_task([=] { ++*count; });
  a.single_task([=] { await(step, 5); });
  first.wait();
  flag(*step).store(5);
  a.wait();

  // The first round has the largest backlog.
  const auto submit = [&] {
    for (int i = 0; i < 1000; ++i) a.single_task([=] { ++*count; });
  };
  a.single_task([=] { await(step, 6); });
  submit();
  flag(*step).store(6);
  a.wait();
  CHECK(allocations > 0);

  // A thread allocates a little when it starts, first runs a kernel and first meets a held lock.
  // The system's scheduler decides when that is, so the 20 rounds may have to begin again.
  const size_t warm_bytes = allocated_bytes;
  int rounds = 0, quiet_rounds = 0;
  for (; quiet_rounds < 20 && rounds < 400; ++rounds) {
    const size_t before = allocations;
    submit(), a.wait();
    quiet_rounds = allocations == before ? quiet_rounds + 1 : 0;
  }
  CHECK(quiet_rounds == 20);
  // A list that grows by doubling has quiet rounds too, but it takes over a byte for each launch.
  CHECK(allocated_bytes - warm_bytes < 16384);
  CHECK(*count == 1001 + rounds * 1000);

  for (int asleep = 0; asleep < 5; asleep = workers_awake() ? 0 : asleep + 1)
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  sycl::free(step, a);
  std::puts("ok");
}
