// The compiler's own atomic operations work in kernels, for every width and kind of value.
// compilers: oxsycl-c++
// backends: opencl level_zero
#include "device_array.hpp"
#include "latch.hpp"

struct cells {
  int started, released;
  long wide;
  float real;
  short narrow;
  int *pointer;
};

/// SPIR-V has no such operations. Those on neighbouring bytes must not undo each other.
void narrow_and_rare_updates(sycl::queue &q) {
  struct counters {
    unsigned char sum, flips;
    short lowest;
    unsigned short swapped;
    int inverted;
  };
  constexpr int n = 10001;
  const test::device_array<counters> array(q, 1, {0, 0, 0, 0, 5});
  q.parallel_for(n, [at = array.get()](std::size_t id) {
    __atomic_fetch_add(&at->sum, 1, __ATOMIC_RELAXED);
    __atomic_fetch_xor(&at->flips, 0x81, __ATOMIC_SEQ_CST);
    __atomic_fetch_min(&at->lowest, static_cast<short>(-static_cast<int>(id)), __ATOMIC_RELAXED);
    __atomic_fetch_nand(&at->inverted, -1, __ATOMIC_RELAXED);
    unsigned short seen = 0;
    while (!__atomic_compare_exchange_n(&at->swapped, &seen, seen + 1, false, __ATOMIC_ACQ_REL,
                                        __ATOMIC_RELAXED)) {
    }
  });
  const counters found = array.read()[0];
  CHECK(found.sum == n % 256 && found.flips == 0x81 && found.lowest == 1 - n);
  CHECK(found.swapped == n && found.inverted == ~5);
}

int main() {
  sycl::queue q;
  narrow_and_rare_updates(q);
  if (!q.get_device().has(sycl::aspect::usm_host_allocations)) test::skip("no host allocations");
  if (!q.get_device().has(sycl::aspect::atomic64)) test::skip("no 64-bit atomics");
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
