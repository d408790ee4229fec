// A kernel that runs until the test lets it end, for tests of what happens meanwhile.
#pragma once

#include <sycl/sycl.hpp>

#include <chrono>
#include <thread>

namespace test {

class latch {
public:
  explicit latch(const sycl::queue &q)
      : context_(q.get_context()), flags_(sycl::malloc_host<int>(2, q)) {
    flags_[opened] = flags_[started] = 0;
  }
  latch(const latch &) = delete;
  latch &operator=(const latch &) = delete;
  ~latch() { sycl::free(flags_, context_); }

  sycl::event hold(sycl::queue &q) const {
    return q.single_task([flags = flags_] {
      flag(flags[started]).store(1);
      while (!flag(flags[opened]).load()) {
      }
    });
  }
  bool is_holding() const { return flag(flags_[started]).load(); }
  void open() const { flag(flags_[opened]).store(1); }
  sycl::event open(sycl::queue &q) const {
    return q.single_task([flags = flags_] { flag(flags[opened]).store(1); });
  }

private:
  static constexpr int opened = 0, started = 1;
  using flag = sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::system>;
  sycl::context context_;
  int *flags_;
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
