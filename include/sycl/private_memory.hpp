// SYCL 2020: "private_memory", for hierarchical kernels.
#pragma once

#include <sycl/group.hpp>

#include <new>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

/// The largest hierarchical work-group. A kernel cannot allocate, so private_memory always has room
/// for this many work-items, and a launch checks the limit.
inline constexpr std::size_t max_hierarchical_group = 1024;

} // namespace detail

template <typename T, int Dimensions = 1> class private_memory {
public:
  private_memory(const group<Dimensions> &g) : size_(g.get_local_linear_range()) {
    for (std::size_t i = 0; i < size_; ++i) ::new (static_cast<void *>(cells_ + i)) cell;
  }
  private_memory(const private_memory &) = delete;
  private_memory &operator=(const private_memory &) = delete;
  ~private_memory() {
    for (std::size_t i = 0; i < size_; ++i) cells_[i].~cell();
  }

  T &operator()(const h_item<Dimensions> &id) {
    return cells_[id.get_physical_local().get_linear_id()].value;
  }

private:
  struct cell {
    T value;
  };

  std::size_t size_;
  union {
    cell cells_[detail::max_hierarchical_group];
  };
};

} // namespace ox_v2
} // namespace sycl
