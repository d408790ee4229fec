// An asynchronous error reaches a handler though nobody asks: when its queue ends, when it occurs
// after that, and when a buffer's write-back fails.
// SYCL 2020: "Asynchronous error handler".
#include "check.hpp"

#include <atomic>
#include <future>
#include <stdexcept>
#include <functional>
#include <thread>

namespace {

std::atomic<int> seen;

void count(const sycl::exception_list &errors) {
  for (const std::exception_ptr &error : errors) {
    try {
      std::rethrow_exception(error);
    } catch (const std::range_error &) {
      ++seen;
    }
  }
}

sycl::event fail_after(sycl::queue &q, const std::shared_future<void> &gate = {}) {
  return q.submit([&](sycl::handler &h) {
    h.host_task([gate] {
      if (gate.valid()) gate.wait();
      throw std::range_error("lost");
    });
  });
}

void last_copy_of_a_queue_hands_them_over() {
  seen = 0;
  sycl::event kept;
  std::promise<void> open;
  sycl::event late;
  {
    sycl::queue q{count};
    {
      sycl::queue copy = q;
      kept = fail_after(copy);
      kept.wait();
    }
    CHECK(seen == 0);
    // Neither an event nor a command that is still to run delays the handler.
    late = fail_after(q, open.get_future().share());
  }
  CHECK(seen == 1);
  open.set_value();
  late.wait();
  CHECK(seen == 2);
}

void context_serves_a_queue_without_a_handler() {
  seen = 0;
  const sycl::device device;
  const sycl::context context(device, count);
  {
    sycl::queue q(context, device);
    fail_after(q).wait();
  }
  CHECK(seen == 1);
}

struct refusing_output {
  refusing_output &operator*() { return *this; }
  refusing_output &operator++() { return *this; }
  refusing_output &operator=(int) { throw std::range_error("the disk is full"); }
};

void write_one(sycl::queue &q, sycl::buffer<int> &buffer) {
  buffer.set_final_data(refusing_output{});
  q.submit([&](sycl::handler &h) { h.fill(sycl::accessor(buffer, h, sycl::write_only), 1); });
}

void failed_write_back_is_asynchronous() {
  seen = 0;
  {
    sycl::buffer<int> outlives_the_queue(1);
    sycl::queue q{count};
    {
      sycl::buffer<int> buffer(1);
      write_one(q, buffer);
      sycl::host_accessor{buffer}[0] = 2;
    }
    q.wait_and_throw();
    CHECK(seen == 1);
    write_one(q, outlives_the_queue);
  }
  CHECK(seen == 2);
}

// Only one work-item reaches the barrier, which the native device reports as a fault.
constexpr auto reach_barrier_alone = [](sycl::nd_item<1> item) {
  if (item.get_local_id(0) == 0) sycl::group_barrier(item.get_group());
};

void submit_faulty_kernel(sycl::queue &q, sycl::buffer<int> &buffer) {
  q.submit([&](sycl::handler &h) {
    sycl::accessor{buffer, h};
    h.parallel_for(sycl::nd_range<1>(2, 2), reach_barrier_alone);
  });
}

void each_fault_is_reported_once() {
  size_t handled = 0;
  const auto handler = [&](const sycl::exception_list &errors) { handled += errors.size(); };
  sycl::queue first{handler}, second{handler};
  sycl::buffer<int> whole(2048), lower(whole, 0, 1024), upper(whole, 1024, 1024);

  // A free looks whether the kernels have ended, and leaves their faults to the wait.
  int *unrelated = sycl::malloc_device<int>(1, first);
  submit_faulty_kernel(first, whole), submit_faulty_kernel(first, whole);
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  sycl::free(unrelated, first);
  CHECK_THROWS([&] { first.wait(); }, sycl::errc::kernel, {"2 commands failed"});

  submit_faulty_kernel(first, lower), submit_faulty_kernel(second, upper);
  CHECK_THROWS([&] { sycl::host_accessor{whole}; }, sycl::errc::kernel, {});
  first.wait_and_throw(), second.wait_and_throw();
  CHECK(handled == 1);
}

// The faulty kernel and the awaited command are on different streams of the queue.
void a_wait_reports_the_faults_of_its_dependencies() {
  size_t handled = 0;
  sycl::queue q{[&](const sycl::exception_list &errors) { handled += errors.size(); }};
  const auto faulty = [&] {
    return q.parallel_for(sycl::nd_range<1>(2, 2), reach_barrier_alone);
  };
  const auto nothing = [] {};
  const std::function<sycl::event()> dependents[] = {
      [&] {
        const sycl::event fault = faulty();
        return q.single_task({fault, q.single_task(nothing)}, nothing);
      },
      [&] {
        const sycl::event fault = faulty();
        q.single_task(fault, nothing);
        const sycl::event fork = q.single_task(fault, nothing);
        q.single_task(fork, nothing);
        return q.single_task(fork, nothing);
      },
      [&] { return faulty(), q.single_task(nothing), q.ext_oneapi_submit_barrier(); },
  };
  for (const auto &dependent : dependents) {
    CHECK_THROWS([&] { dependent().wait(); }, sycl::errc::kernel, {"barrier"});
    q.wait_and_throw();
  }
  faulty(), faulty();
  CHECK_THROWS([&] { q.wait(); }, sycl::errc::kernel, {"barrier"});
  q.wait_and_throw();
  CHECK(handled == 0);
}

} // namespace

int main() {
  for (int round = 0; round < 50; ++round) last_copy_of_a_queue_hands_them_over();
  context_serves_a_queue_without_a_handler();
  failed_write_back_is_asynchronous();
  if (sycl::device().get_backend() == sycl::backend::ext_oneapi_native_cpu) {
    each_fault_is_reported_once();
    a_wait_reports_the_faults_of_its_dependencies();
  }
  std::puts("ok");
}
