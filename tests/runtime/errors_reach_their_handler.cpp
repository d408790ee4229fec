// An asynchronous error reaches a handler though nobody asks: when its queue ends, when it occurs
// after that, and when a buffer's write-back fails.
// SYCL 2020: "Asynchronous error handler".
#include "check.hpp"

#include <atomic>
#include <future>
#include <stdexcept>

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

} // namespace

int main() {
  for (int round = 0; round < 50; ++round) last_copy_of_a_queue_hands_them_over();
  context_serves_a_queue_without_a_handler();
  failed_write_back_is_asynchronous();
  std::puts("ok");
}
