// Device memory that a test can read back, and checks made inside kernels.
#pragma once

#include "check.hpp"

#include <vector>

namespace test {

template <class T> class device_array {
public:
  device_array(sycl::queue &q, std::size_t size, const T &value = T())
      : q_(q), size_(size), data_(sycl::malloc_device<T>(size, q)) {
    const std::vector<T> values(size, value);
    q.copy(values.data(), data_, size).wait();
  }
  device_array(const device_array &) = delete;
  device_array &operator=(const device_array &) = delete;
  ~device_array() { sycl::free(static_cast<void *>(data_), q_); }

  T *get() const { return data_; }

  /// The contents, once the queue's kernels are done.
  std::vector<T> read(const T &filler = T()) const {
    std::vector<T> values(size_, filler);
    q_.wait_and_throw();
    q_.copy(data_, values.data(), size_).wait();
    return values;
  }

private:
  sycl::queue &q_;
  std::size_t size_;
  T *data_;
};

/// Checks made inside a kernel: `expect(condition)` records the line of one that fails.
class kernel_checks {
public:
  struct recorder {
    int *state;
    void operator()(bool holds, int line = __builtin_LINE()) const {
      sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::device>(*state)
          .fetch_max(holds ? 0 : line);
    }
  };

  explicit kernel_checks(sycl::queue &q) : state_(q, 1, -1) {}

  recorder get() const { return {state_.get()}; }

  void verify(const char *file = __builtin_FILE(), int line = __builtin_LINE()) const {
    const int failed = state_.read()[0];
    if (failed < 0) fail(file, line, "the kernel checked nothing");
    if (failed > 0) fail(file, failed, "failed in a kernel");
  }

private:
  device_array<int> state_;
};

} // namespace test
