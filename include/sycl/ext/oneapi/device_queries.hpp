// sycl_ext_oneapi_num_compute_units and sycl_ext_oneapi_max_work_group_query.
#pragma once

#include <sycl/detail/runtime/hardware_info.hpp>
#include <sycl/id.hpp>
#include <sycl/info/device.hpp>

#define SYCL_EXT_ONEAPI_NUM_COMPUTE_UNITS 1
#define SYCL_EXT_ONEAPI_MAX_WORK_GROUP_QUERY 1

namespace sycl {
inline namespace ox_v2 {
namespace detail {

/// The extension bounds its answers in this way, so programs keep them in an `int`.
constexpr std::size_t within_int(std::size_t count) {
  return count < INT32_MAX ? count : INT32_MAX;
}

} // namespace detail

namespace ext::oneapi::info::device {
struct num_compute_units
    : sycl::detail::hardware_number<std::size_t, OXSYCL_HARDWARE_INFO_COMPUTE_UNITS> {};
} // namespace ext::oneapi::info::device

namespace ext::oneapi::experimental::info::device {

template <int Dimensions> struct max_work_groups {
  using return_type = id<Dimensions>;
  static return_type get(const oxsycl_device *device) {
    return_type groups = khr::info::device::max_work_group_range<Dimensions>::get(device);
    for (int d = 0; d < Dimensions; ++d) groups[d] = sycl::detail::within_int(groups[d]);
    return groups;
  }
};

struct max_global_work_groups {
  using return_type = std::size_t;
  static return_type get(const oxsycl_device *device) {
    return sycl::detail::within_int(khr::info::device::max_work_group_range_size::get(device));
  }
};

} // namespace ext::oneapi::experimental::info::device

namespace info::device {
using ext_oneapi_max_global_work_groups OXSYCL_DEPRECATED("use max_global_work_groups") =
    ext::oneapi::experimental::info::device::max_global_work_groups;
using ext_oneapi_max_work_groups_1d OXSYCL_DEPRECATED("use max_work_groups<1>") =
    ext::oneapi::experimental::info::device::max_work_groups<1>;
using ext_oneapi_max_work_groups_2d OXSYCL_DEPRECATED("use max_work_groups<2>") =
    ext::oneapi::experimental::info::device::max_work_groups<2>;
using ext_oneapi_max_work_groups_3d OXSYCL_DEPRECATED("use max_work_groups<3>") =
    ext::oneapi::experimental::info::device::max_work_groups<3>;
} // namespace info::device
} // namespace ox_v2
} // namespace sycl
