// sycl_ext_oneapi_launch_queries: what a kernel's launches on a queue may be, and how they run.
#pragma once

#include <sycl/kernel.hpp>
#include <sycl/queue.hpp>

#define SYCL_EXT_ONEAPI_LAUNCH_QUERIES 1

namespace sycl {
inline namespace ox_v2 {
namespace detail {

inline std::size_t launch_limit(const kernel &k, const queue &q, std::uint32_t query) {
  return ask<std::size_t>(oxsycl_kernel_get_launch_number, access::raw(k), access::raw(q), query,
                          0U, nullptr, std::size_t{0});
}

template <class T, std::uint32_t Query> struct launch_number {
  using return_type = T;
  template <int D>
  static T get(const kernel &k, const queue &q, range<D> group, std::size_t bytes) {
    return static_cast<T>(ask<std::size_t>(oxsycl_kernel_get_launch_number, access::raw(k),
                                           access::raw(q), Query, std::uint32_t{D}, &group[0],
                                           bytes));
  }
};

} // namespace detail

namespace ext::oneapi::experimental::info {
namespace kernel {

template <int Dimensions> struct max_work_item_sizes {
  using return_type = id<Dimensions>;
  static return_type get(const sycl::kernel &k, const sycl::queue &q) {
    return_type sizes;
    for (int d = 0; d < Dimensions; ++d)
      sizes[Dimensions - 1 - d] =
          sycl::detail::launch_limit(k, q, OXSYCL_LAUNCH_QUERY_MAX_GROUP_SIZE_X + d);
    return sizes;
  }
};

struct max_work_group_size {
  using return_type = std::size_t;
  static return_type get(const sycl::kernel &k, const sycl::queue &q) {
    return sycl::detail::launch_limit(k, q, OXSYCL_LAUNCH_QUERY_MAX_GROUP_SIZE);
  }
};

struct max_num_work_groups
    : sycl::detail::launch_number<std::size_t, OXSYCL_LAUNCH_QUERY_MAX_GROUPS> {};
struct max_sub_group_size
    : sycl::detail::launch_number<std::uint32_t, OXSYCL_LAUNCH_QUERY_MAX_SUB_GROUP_SIZE> {};
struct num_sub_groups : sycl::detail::launch_number<std::uint32_t, OXSYCL_LAUNCH_QUERY_SUB_GROUPS> {
};

} // namespace kernel

/// Programs written for DPC++ find the descriptors here.
namespace kernel_queue_specific {
using kernel::max_num_work_groups;
using kernel::max_sub_group_size;
using kernel::max_work_group_size;
using kernel::max_work_item_sizes;
using kernel::num_sub_groups;
} // namespace kernel_queue_specific
} // namespace ext::oneapi::experimental::info
} // namespace ox_v2
} // namespace sycl
