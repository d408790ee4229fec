// Intrinsics, thread-local variables, virtual functions and lambdas that only the host uses neither
// break a device pass nor make a launch run another kernel's code.
// compilers: oxsycl-c++
#include "../../support/check.hpp"

#include <cpuid.h>
#include <future>
#include <immintrin.h>

#ifdef __SYCL_DEVICE_ONLY__
#define ON_HOST(...)
#define ON_DEVICE(...) __VA_ARGS__
#else
#define ON_HOST(...) __VA_ARGS__
#define ON_DEVICE(...)
#endif
#define SAME(...) __VA_ARGS__

// NOLINTBEGIN(portability-simd-intrinsics)
__attribute__((target("avx2"))) int positive_lanes(const float *p) {
  return _mm256_movemask_ps(_mm256_cmp_ps(_mm256_loadu_ps(p), _mm256_setzero_ps(), _CMP_GT_OQ));
}

thread_local std::string greeting = "hello";

struct worker {
  virtual ~worker() = default;
  virtual int promise();
  virtual int signs(const float *p);
};

int worker::promise() {
  std::promise<int> answer;
  answer.set_value(int(greeting.size()));
  return answer.get_future().get();
}

int worker::signs(const float *p) {
  _mm_pause();
  return __get_cpuid_max(0, nullptr) != 0 ? _mm_movemask_ps(_mm_loadu_ps(p)) : -1;
}
// NOLINTEND(portability-simd-intrinsics)

/// Kernels use this class, and so its vtable, but never its virtual function.
struct counter {
  int step = 2;
  virtual int next() {
    static thread_local int count = 0;
    return count += step;
  }
};

void host_features(sycl::queue &q, int *p) {
  const float values[8] = {-1, 2, -3, 4, 5, 6, 7, 8};
  CHECK(!__builtin_cpu_supports("avx2") || positive_lanes(values) == 0xfa);
  CHECK(worker().promise() == 5 && worker().signs(values) == 5 && counter().next() == 2);
  q.single_task([=] { *p = counter().step; }).wait();
  CHECK(*p == 2);
  // This makes each device pass compile the whole of this function.
  static constexpr int primes[] = {2, 3, 5, 7};
  q.single_task([=] { *p = primes[*p]; }).wait();
  CHECK(*p == 5);
}

template <class F> void in_template(sycl::queue &q, F f) {
  q.single_task([=] { f(); });
}

template <class F> struct wrapper {
  F f;
  void operator()() const { f(); }
};

/// Each kernel stores its own number. The lambdas that one pass lacks shift all the later names.
void shifted_names(sycl::queue &q, int *p) {
  ON_HOST([=] { *p = -1; }());
  q.single_task([=] { p[0] = 0; });
  q.single_task([=] { p[1] = 1; });
  q.single_task<class first>([=] { p[2] = 2; });
  ON_DEVICE([] {}(); [] {}(); q.single_task([=] { p[3] = -1; }));
  q.single_task<class second>([=] { p[3] = 3; });

  ON_HOST(q.submit([&](sycl::handler &h) { h.host_task([] {}); }));
  q.submit([&](sycl::handler &h) { h.single_task([=] { p[4] = 4; }); });
  q.submit([&](sycl::handler &h) { h.single_task([=] { p[5] = 5; }); });

  in_template(q, [=] { p[6] = 6; });
  in_template(q, [=] { p[7] = 7; });
  const auto eighth = [=] { p[8] = 8; };
  const auto ninth = [=] { p[9] = 9; };
  q.single_task(wrapper<decltype(eighth)>{eighth});
  q.single_task(wrapper<decltype(ninth)>{ninth});

  // clang-format off
  SAME(q.single_task([=] { p[10] = 10; });
       q.single_task([=] { p[11] = 11; }));
  // clang-format on

  // A kernel with a name, and a lambda that a kernel captures, may be written once for each side.
  ON_DEVICE(q.single_task<class twin>([=] { p[12] = 12; }));
  ON_HOST(q.single_task<class twin>([=] { p[12] = -1; }));
  ON_DEVICE(const auto value = [] { return 13; });
  ON_HOST(const auto value = [] { return -1; });
  q.single_task([=] { p[13] = value(); });

  q.wait();
  for (int i = 0; i < 14; ++i) CHECK(p[i] == i);
}

/// On the device, the second kernel has the name that the first one has on the host.
void kernel_without_device_code(sycl::queue &q, int *p) {
  ON_HOST(CHECK_THROWS([&] { q.single_task([=] { *p = 1; }); }, sycl::errc::kernel_not_supported,
                       {"has no code"}));
  [&] { q.single_task([=] { *p = 2; }).wait(); }();
  CHECK(*p == 2);
}

int main() {
  sycl::queue q;
  int *p = sycl::malloc_shared<int>(14, q);
  host_features(q, p);
  shifted_names(q, p);
  kernel_without_device_code(q, p);
  sycl::free(p, q);
  std::puts("ok");
}
