// A kernel that runs until the host lets it end, for tests of what happens meanwhile.
#pragma once

#include <sycl/sycl.hpp>

#include <chrono>
#include <thread>

namespace test {

class latch {
public:
  explicit latch(const sycl::queue &q)
      : context_(q.get_context()), is_open_(sycl::malloc_host<int>(1, q)) {
    *is_open_ = 0;
  }
  latch(const latch &) = delete;
  latch &operator=(const latch &) = delete;
  ~latch() { sycl::free(is_open_, context_); }

  sycl::event hold(sycl::queue &q) const {
    return q.single_task([is_open = is_open_] {
      while (!flag(*is_open).load()) {
      }
    });
  }
  void open() const { flag(*is_open_).store(1); }

private:
  using flag = sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::system>;
  sycl::context context_;
  int *is_open_;
};

inline bool is_complete(const sycl::event &event) {
  return event.get_info<sycl::info::event::command_execution_status>() ==
         sycl::info::event_command_status::complete;
}

// Whether the condition comes true, in far more time than any machine needs.
template <class Condition> bool eventually(Condition holds) {
  const auto limit = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  while (!holds()) {
    if (std::chrono::steady_clock::now() > limit) return false;
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
  return true;
}

inline bool completes(const sycl::event &event) {
  return eventually([&] { return is_complete(event); });
}

} // namespace test
