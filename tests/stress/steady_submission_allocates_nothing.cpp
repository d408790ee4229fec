// Once warm, submitting a small kernel in order touches the heap on no thread, and no kind of
// command leaves memory behind. Drivers allocate for themselves, so this is for the native device.
// backends: native_cpu
#include "check.hpp"

#include <atomic>
#include <malloc.h>

static std::atomic<long> allocations{0};

#ifndef __SYCL_DEVICE_ONLY__
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t);
void *malloc(size_t size) noexcept { return ++allocations, __libc_malloc(size); }
void *calloc(size_t count, size_t size) noexcept {
  return ++allocations, __libc_calloc(count, size);
}
void *realloc(void *old, size_t size) noexcept { return ++allocations, __libc_realloc(old, size); }
int posix_memalign(void **memory, size_t alignment, size_t size) noexcept {
  ++allocations;
  return (*memory = __libc_memalign(alignment, size)) ? 0 : ENOMEM;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
#endif

template <class Round> long allocations_of(Round round) {
  for (int i = 0; i < 200; ++i) round();
  const long before = allocations;
  for (int i = 0; i < 200; ++i) round();
  return allocations - before;
}

template <class Round> long bytes_kept_by(Round round) {
  const auto used = [] { return static_cast<long>(mallinfo2().uordblks + mallinfo2().hblkhd); };
  for (int i = 0; i < 200; ++i) round();
  const long before = used();
  for (int i = 0; i < 2000; ++i) round();
  return used() - before;
}

int main() {
  sycl::queue q{sycl::property::queue::in_order{}};
  sycl::queue unordered;
  int *cells = sycl::malloc_shared<int>(2, q);
  cells[0] = cells[1] = 0;
  const auto kernels = [&] {
    for (int i = 0; i < 10; ++i) {
      q.single_task([=] { ++cells[0]; });
      q.parallel_for(2, [=](size_t j) { ++cells[j]; });
    }
    q.wait();
  };
  CHECK(allocations_of(kernels) == 0);
  CHECK(cells[0] == 8000 && cells[1] == 4000);

  sycl::buffer<int> written(1), read(cells, 1);
  const auto everything = [&] {
    sycl::event last;
    for (int i = 0; i < 10; ++i) {
      last = unordered.submit([&](sycl::handler &h) {
        sycl::accessor out(written, h, sycl::write_only);
        sycl::accessor in(read, h, sycl::read_only);
        h.single_task([=] { out[0] = in[0]; });
      });
      last = q.submit([&](sycl::handler &h) {
        sycl::accessor in(read, h, sycl::read_only_host_task);
        h.depends_on(last);
        h.host_task([=] { CHECK(in[0] == 8000); });
      });
    }
    last.wait();
  };
  CHECK(allocations_of(everything) > 0);
  // Less than two bytes a command.
  CHECK(bytes_kept_by(everything) < 65536);
  q.wait();
  sycl::free(cells, q);
  std::puts("ok");
}
