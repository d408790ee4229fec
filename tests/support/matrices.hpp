// Matrices in device memory, for the tests of sycl_ext_oneapi_matrix.
#pragma once

#include "check.hpp"

#include <algorithm>
#include <vector>

namespace test {

namespace syclexp = sycl::ext::oneapi::experimental;
namespace mx = syclexp::matrix;
using mx::layout;
using mx::use;
using mx::precision::tf32;
using sycl::half;
using sycl::ext::oneapi::bfloat16;

constexpr layout by_rows = layout::row_major, by_cols = layout::col_major;

template <class T> using stored = std::conditional_t<std::is_same_v<T, tf32>, float, T>;

template <class T, use Use, std::size_t Rows, std::size_t Cols, layout Layout = layout::dynamic>
using tile = mx::joint_matrix<sycl::sub_group, T, Use, Rows, Cols, Layout>;

/// Small whole numbers without a pattern. Every type holds them, and their sums, exactly.
template <class T> int number(std::size_t row, std::size_t col, unsigned seed) {
  unsigned x = static_cast<unsigned>(row * 64 + col + 1) * 2654435761U + seed * 40503U;
  x = (x ^ x >> 15) * 2246822519U >> 24;
  // Bytes use their whole range, so that a wrong sign shows.
  if constexpr (sizeof(stored<T>) == 1) return static_cast<T>(x);
  return static_cast<int>(x % 15) - 7;
}

/// A matrix whose rows or columns have a gap after them.
template <class T> class matrix_in_memory {
public:
  /// What a kernel captures.
  struct view {
    T *data;
    std::size_t stride, size;
    layout order;

    auto global() const { return sycl::raw_global_ptr<T>(data); }
  };

  /// Sets each element to `value(row, col)`.
  template <class Value>
  matrix_in_memory(sycl::queue &q, std::size_t rows, std::size_t cols, layout order,
                   std::size_t gap, Value value)
      : q_(q), rows_(rows), cols_(cols) {
    const bool by_rows = order == layout::row_major;
    const std::size_t stride = (by_rows ? cols : rows) + gap;
    const std::size_t size = stride * (by_rows ? rows : cols);
    view_ = {sycl::aligned_alloc_device<T>(32, size, q), stride, size, order};
    q.copy(contents(value).data(), view_.data, size).wait();
  }
  matrix_in_memory(const matrix_in_memory &) = delete;
  matrix_in_memory &operator=(const matrix_in_memory &) = delete;
  ~matrix_in_memory() { sycl::free(view_.data, q_); }

  view get() const { return view_; }

  /// Fails unless each element is `value(row, col)` and the gaps are untouched.
  template <class Value> void expect(Value value, const std::string &what) const {
    const std::vector<T> wanted = contents(value);
    std::vector<T> found(view_.size);
    q_.wait_and_throw();
    q_.copy(view_.data, found.data(), found.size()).wait();
    for (std::size_t i = 0; i < found.size(); ++i)
      if (static_cast<double>(found[i]) != static_cast<double>(wanted[i]))
        fail(__FILE__, __LINE__,
             what + ": element " + std::to_string(i) + " is " +
                 std::to_string(static_cast<double>(found[i])) + ", not " +
                 std::to_string(static_cast<double>(wanted[i])));
  }

private:
  template <class Value> std::vector<T> contents(Value value) const {
    std::vector<T> all(view_.size, T(99));
    for (std::size_t r = 0; r < rows_; ++r)
      for (std::size_t c = 0; c < cols_; ++c)
        all[view_.order == layout::row_major ? r * view_.stride + c : c * view_.stride + r] =
            static_cast<T>(value(r, c));
    return all;
  }

  sycl::queue &q_;
  std::size_t rows_, cols_;
  view view_;
};

} // namespace test
