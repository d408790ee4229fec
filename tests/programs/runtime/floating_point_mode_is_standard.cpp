// Kernels and host tasks round to nearest and keep subnormal numbers, whichever thread runs them and
// whatever the mode of the thread that submits or waits. That thread keeps its own mode.
#include "check.hpp"

#include <cfenv>
#include <xmmintrin.h>

namespace {

constexpr size_t count = 1 << 20;
constexpr unsigned flush_to_zero = 0x8040;

void check_results(sycl::queue &q, const float *in, float *out) {
  for (const size_t items : {size_t{1}, count, size_t{1}, count}) {
    q.parallel_for(items, [=](size_t i) { out[i] = 1.0f + in[0]; }).wait();
    for (size_t i = 0; i < items; ++i) CHECK(out[i] == 1.0f);
  }
  if (q.get_backend() == sycl::backend::ext_oneapi_native_cpu) {
    q.parallel_for(count, [=](size_t i) { out[i] = in[1] * 0.5f; }).wait();
    for (size_t i = 0; i < count; ++i) CHECK(sycl::bit_cast<unsigned>(out[i]) == 0x400000);
  }
  // What one host task sets does not reach the next.
  for (int i = 0; i < 2; ++i) {
    q.submit([](sycl::handler &h) {
       h.host_task([] { CHECK(std::fegetround() == FE_TONEAREST && std::fesetround(FE_DOWNWARD) == 0); });
     }).wait();
  }
}

} // namespace

int main() {
  sycl::queue q;
  float *in = sycl::malloc_shared<float>(2, q), *out = sycl::malloc_shared<float>(count, q);
  in[0] = 1e-10f, in[1] = 0x1p-126f;
  std::fesetround(FE_UPWARD);
  _mm_setcsr(_mm_getcsr() | flush_to_zero);
  check_results(q, in, out);
  CHECK(std::fegetround() == FE_UPWARD && (_mm_getcsr() & flush_to_zero) == flush_to_zero);
  sycl::free(in, q), sycl::free(out, q);
  std::puts("ok");
}
