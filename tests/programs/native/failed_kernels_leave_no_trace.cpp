// A kernel that needs more stack than it has fails with an error, on whichever thread or fiber it
// runs. Neither that nor a divergent barrier spoils later kernels, reductions among them.
// backends: native_cpu
// flags: -fno-stack-clash-protection
#include "check.hpp"

#include <thread>

constexpr size_t kib = 1024, items = 4096;
const sycl::nd_range<1> groups(items, 16);

/// Gives 1. The compiler cannot shrink the array, and `pause` runs while it is in use.
template <size_t Bytes, class Pause> __attribute__((noinline)) int use_stack(Pause pause) {
  volatile char array[Bytes];
  const volatile size_t first = 0;
  array[first] = 1;
  pause();
  return array[first];
}

/// Counts the work-items, of which the one numbered `large` uses `Bytes` of stack.
template <size_t Bytes> int count(sycl::queue &q, bool waits, size_t large) {
  int total = 0;
  const auto kernel = [=](sycl::nd_item<1> item, auto &sum) {
    if (waits) sycl::group_barrier(item.get_group());
    sum += item.get_global_id(0) == large ? use_stack<Bytes>([] {}) : 1;
  };
  q.parallel_for(groups, sycl::reduction(&total, sycl::plus<>()), kernel).wait_and_throw();
  return total;
}

template <size_t Bytes> void across_barrier(sycl::queue &q) {
  int results[32] = {};
  q.parallel_for(sycl::nd_range<1>(32, 32), [out = &results[0]](sycl::nd_item<1> item) {
     out[item.get_global_id(0)] = use_stack<Bytes>([&] { sycl::group_barrier(item.get_group()); });
   }).wait_and_throw();
  for (const int result : results) CHECK(result == 1);
}

template <class Launch> void check_overflows(sycl::queue &q, const char *limit, Launch launch) {
  CHECK_THROWS(launch, sycl::errc::memory_allocation, {limit, "stack"});
  CHECK(count<kib>(q, true, 0) == items);
  across_barrier<300 * kib>(q);
}

void check_stacks(sycl::queue &q) {
  check_overflows(q, "KiB", [&] { count<20000 * kib>(q, false, 2049); });
  check_overflows(q, "512 KiB", [&] { across_barrier<4000 * kib>(q); });
  check_overflows(q, "8192 KiB", [&] { across_barrier<100000 * kib>(q); });

  int result = 0;
  q.single_task([out = &result] { *out = use_stack<6000 * kib>([] {}); }).wait_and_throw();
  CHECK(result == 1);
  const auto huge = [out = &result](auto...) { *out = use_stack<100000 * kib>([] {}); };
  check_overflows(q, "8192 KiB", [&] { q.single_task(huge).wait_and_throw(); });
  check_overflows(q, "8192 KiB", [&] { q.parallel_for(1000, huge).wait_and_throw(); });
  // Nobody waits for this one until a worker has run it.
  check_overflows(q, "8192 KiB", [&] {
    sycl::event done = q.single_task(huge);
    while (done.get_info<sycl::info::event::command_execution_status>() !=
           sycl::info::event_command_status::complete)
      std::this_thread::yield();
    done.wait_and_throw();
  });
}

void check_divergence(sycl::queue &q) {
  int total = 0;
  const auto diverge = [&] {
    q.parallel_for(groups, sycl::reduction(&total, sycl::plus<>()), [](auto item, auto &sum) {
       if (item.get_global_id(0) == 2049)
         for (int i = 0; i < 20; ++i) sycl::group_barrier(item.get_group());
       sum += 1;
     }).wait_and_throw();
  };
  CHECK_THROWS(diverge, sycl::errc::kernel, {"barrier"});
  CHECK(count<kib>(q, false, 0) == items);
}

int main() {
  sycl::queue q([](const sycl::exception_list &errors) {
    for (const std::exception_ptr &error : errors) std::rethrow_exception(error);
  });
  check_divergence(q);
  check_stacks(q);
  std::thread([&] { check_stacks(q); }).join();
  std::puts("ok");
}
