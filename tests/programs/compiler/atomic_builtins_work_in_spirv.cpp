// The compiler's own atomic loads and stores work in kernels, for every width and kind of value.
// compilers: oxsycl-c++
// backends: opencl level_zero
#include "check.hpp"
#include "latch.hpp"

struct cells {
  int started, released;
  long wide;
  float real;
  short narrow;
  int *pointer;
};

int main() {
  sycl::queue q;
  if (!q.get_device().has(sycl::aspect::usm_host_allocations)) test::skip("no host allocations");
  auto *in = sycl::malloc_host<cells>(2, q), *out = in + 1;
  *in = *out = {};
  q.single_task([=] {
    __atomic_store_n(&in->started, 1, __ATOMIC_RELEASE);
    // A plain load could be moved out of this loop, which would then never end.
    while (__atomic_load_n(&in->released, __ATOMIC_ACQUIRE) == 0) {
    }
    float real = 0;
    __atomic_load(&in->real, &real, __ATOMIC_RELAXED);
    __atomic_store(&out->real, &real, __ATOMIC_SEQ_CST);
    const auto copy = [](auto &to, auto &from) {
      __atomic_store_n(&to, __atomic_load_n(&from, __ATOMIC_RELAXED), __ATOMIC_RELAXED);
    };
    copy(out->wide, in->wide), copy(out->narrow, in->narrow), copy(out->pointer, in->pointer);
  });
  CHECK(test::eventually([&] { return __atomic_load_n(&in->started, __ATOMIC_ACQUIRE) == 1; }));
  in->wide = 1L << 40, in->real = 2.5F, in->narrow = -3, in->pointer = &in->started;
  __atomic_store_n(&in->released, 1, __ATOMIC_RELEASE);
  q.wait();
  CHECK(out->wide == 1L << 40 && out->real == 2.5F && out->narrow == -3);
  CHECK(out->pointer == &in->started);
  sycl::free(in, q);
  std::puts("ok");
}
