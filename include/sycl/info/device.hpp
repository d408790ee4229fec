// SYCL 2020: device "Information descriptors".
#pragma once

#include <sycl/aspect.hpp>
#include <sycl/backend.hpp>
#include <sycl/detail/fwd.hpp>
#include <sycl/detail/memory/byte_count.hpp>
#include <sycl/info/platform.hpp>
#include <sycl/memory_model.hpp>
#include <sycl/range.hpp>

namespace sycl {
inline namespace ox_v2 {
namespace info {

enum class device_type : std::uint32_t {
  cpu = OXSYCL_DEVICE_TYPE_CPU,
  gpu = OXSYCL_DEVICE_TYPE_GPU,
  accelerator = OXSYCL_DEVICE_TYPE_ACCELERATOR,
  custom = OXSYCL_DEVICE_TYPE_CUSTOM,
  automatic = 100,
  host,
  all
};

enum class partition_property {
  no_partition,
  partition_equally,
  partition_by_counts,
  partition_by_affinity_domain
};
enum class partition_affinity_domain {
  not_applicable,
  numa,
  L4_cache,
  L3_cache,
  L2_cache,
  L1_cache,
  next_partitionable
};
enum class local_mem_type { none, local, global };
enum class global_mem_cache_type { none, read_only, read_write };
enum class execution_capability { exec_kernel, exec_native_kernel };
enum class fp_config {
  denorm,
  inf_nan,
  round_to_nearest,
  round_to_zero,
  round_to_inf,
  fma,
  correctly_rounded_divide_sqrt,
  soft_float
};

} // namespace info

namespace detail {

inline backend backend_of(const oxsycl_device *device) {
  const handle<oxsycl_platform> platform(
      ask<oxsycl_platform *>(oxsycl_device_get_platform, device));
  return static_cast<backend>(ask<std::uint32_t>(oxsycl_platform_get_backend, platform.get()));
}

// A descriptor derives from one of the following, which says how to get its value.

template <class T, std::uint32_t Key> struct device_text {
  using return_type = T;
  static T get(const oxsycl_device *device) {
    return text_as<T>(ask<const char *>(oxsycl_device_get_text, device, Key));
  }
};

template <class T> struct device_profile {
  using return_type = T;
  static T get(const oxsycl_device *device) {
    if (backend_of(device) != backend::opencl)
      fail(errc::invalid, "info::device::profile: only OpenCL devices have a profile");
    return device_text<T, OXSYCL_DEVICE_INFO_PROFILE>::get(device);
  }
};

template <class T> struct device_user_sync {
  using return_type = T;
  static T get(const oxsycl_device *device) {
    if (backend_of(device) != backend::opencl)
      fail(errc::invalid, "info::device::preferred_interop_user_sync: only OpenCL devices have it");
    return true;
  }
};

template <class T, std::uint32_t Key> struct device_number {
  using return_type = T;
  static T get(const oxsycl_device *device) {
    return static_cast<T>(ask<std::uint64_t>(oxsycl_device_get_number, device, Key));
  }
};

template <class T, std::uint32_t Key> struct device_list {
  using return_type = std::vector<T>;
  static return_type get(const oxsycl_device *device) {
    return_type items;
    for (auto item : ask_list<late<std::uint64_t, T>>(oxsycl_device_get_list, device, Key))
      items.push_back(static_cast<T>(item));
    return items;
  }
};

/// One item of a list with a fixed, short length.
inline std::uint64_t device_list_item(const oxsycl_device *device, std::uint32_t key, int index) {
  std::uint64_t items[8] = {};
  std::size_t count = 0;
  check(oxsycl_device_get_list(device, key, items, 8, &count));
  return items[index];
}

template <int D, std::uint32_t Key> struct device_range {
  using return_type = range<D>;
  static range<D> get(const oxsycl_device *device) {
    range<D> sizes;
    for (int d = 0; d < D; ++d) sizes[d] = device_list_item(device, Key, 3 - D + d);
    return sizes;
  }
};

template <std::uint32_t Key, int Index> struct device_width {
  using return_type = std::uint32_t;
  static return_type get(const oxsycl_device *device) {
    return static_cast<return_type>(device_list_item(device, Key, Index));
  }
};
template <int I>
using preferred_width = device_width<OXSYCL_DEVICE_INFO_PREFERRED_VECTOR_WIDTHS, I>;
template <int I> using native_width = device_width<OXSYCL_DEVICE_INFO_NATIVE_VECTOR_WIDTHS, I>;

template <aspect Aspect> struct device_aspect {
  using return_type = bool;
  static bool get(const oxsycl_device *device) {
    return ask<bool>(oxsycl_device_has_aspect, device, static_cast<std::uint32_t>(Aspect));
  }
};

template <class T, T Value> struct device_constant {
  using return_type = T;
  static T get(const oxsycl_device *) { return Value; }
};

template <class T> struct device_none {
  using return_type = T;
  static T get(const oxsycl_device *) { return T(); }
};

template <class T> struct device_capabilities {
  using return_type = std::vector<T>;
  static return_type get(const oxsycl_device *device) {
    if (backend_of(device) != backend::opencl)
      fail(errc::invalid, "info::device::execution_capabilities: only OpenCL devices have them");
    return {T::exec_kernel};
  }
};

template <class T> struct device_platform {
  using return_type = T;
  static T get(const oxsycl_device *device) {
    return ask_object<T, oxsycl_platform>(oxsycl_device_get_platform, device);
  }
};

template <class T> struct device_parent {
  using return_type = T;
  static T get(const oxsycl_device *) {
    fail(errc::invalid, "info::device::parent_device: this device is not a sub-device");
  }
};

} // namespace detail

namespace info::device {
struct name : detail::device_text<std::string, OXSYCL_DEVICE_INFO_NAME> {};
struct vendor : detail::device_text<std::string, OXSYCL_DEVICE_INFO_VENDOR> {};
struct driver_version : detail::device_text<std::string, OXSYCL_DEVICE_INFO_DRIVER_VERSION> {};
struct version : detail::device_text<std::string, OXSYCL_DEVICE_INFO_VERSION> {};
struct backend_version : detail::device_text<std::string, OXSYCL_DEVICE_INFO_BACKEND_VERSION> {};
struct profile : detail::device_profile<std::string> {};
struct extensions : detail::device_text<std::vector<std::string>, OXSYCL_DEVICE_INFO_EXTENSIONS> {};
struct device_type : detail::device_number<info::device_type, OXSYCL_DEVICE_INFO_TYPE> {};
struct aspects : detail::device_list<aspect, OXSYCL_DEVICE_INFO_ASPECTS> {};
struct platform : detail::device_platform<sycl::platform> {};

struct vendor_id : detail::device_number<std::uint32_t, OXSYCL_DEVICE_INFO_VENDOR_ID> {};
struct max_compute_units
    : detail::device_number<std::uint32_t, OXSYCL_DEVICE_INFO_MAX_COMPUTE_UNITS> {};
struct max_num_sub_groups
    : detail::device_number<std::uint32_t, OXSYCL_DEVICE_INFO_MAX_NUM_SUB_GROUPS> {};
struct max_clock_frequency
    : detail::device_number<std::uint32_t, OXSYCL_DEVICE_INFO_MAX_CLOCK_FREQUENCY> {};
struct address_bits : detail::device_number<std::uint32_t, OXSYCL_DEVICE_INFO_ADDRESS_BITS> {};
struct mem_base_addr_align
    : detail::device_number<std::uint32_t, OXSYCL_DEVICE_INFO_MEM_BASE_ADDR_ALIGN> {};
struct global_mem_cache_line_size
    : detail::device_number<std::uint32_t, OXSYCL_DEVICE_INFO_GLOBAL_MEM_CACHE_LINE_SIZE> {};
struct max_constant_args
    : detail::device_number<std::uint32_t, OXSYCL_DEVICE_INFO_MAX_CONSTANT_ARGS> {};
struct max_work_group_size
    : detail::device_number<std::size_t, OXSYCL_DEVICE_INFO_MAX_WORK_GROUP_SIZE> {};
struct max_parameter_size
    : detail::device_number<std::size_t, OXSYCL_DEVICE_INFO_MAX_PARAMETER_SIZE> {};
struct profiling_timer_resolution
    : detail::device_number<std::size_t, OXSYCL_DEVICE_INFO_PROFILING_TIMER_RESOLUTION> {};
struct printf_buffer_size
    : detail::device_number<std::size_t, OXSYCL_DEVICE_INFO_PRINTF_BUFFER_SIZE> {};
struct max_mem_alloc_size
    : detail::device_number<std::uint64_t, OXSYCL_DEVICE_INFO_MAX_MEM_ALLOC_SIZE> {};
struct global_mem_cache_size
    : detail::device_number<std::uint64_t, OXSYCL_DEVICE_INFO_GLOBAL_MEM_CACHE_SIZE> {};
struct global_mem_size : detail::device_number<std::uint64_t, OXSYCL_DEVICE_INFO_GLOBAL_MEM_SIZE> {
};
struct max_constant_buffer_size
    : detail::device_number<std::uint64_t, OXSYCL_DEVICE_INFO_MAX_CONSTANT_BUFFER_SIZE> {};
struct local_mem_size : detail::device_number<std::uint64_t, OXSYCL_DEVICE_INFO_LOCAL_MEM_SIZE> {};
struct error_correction_support
    : detail::device_number<bool, OXSYCL_DEVICE_INFO_ERROR_CORRECTION_SUPPORT> {};
struct host_unified_memory : detail::device_number<bool, OXSYCL_DEVICE_INFO_HOST_UNIFIED_MEMORY> {};
struct sub_group_independent_forward_progress
    : detail::device_number<bool, OXSYCL_DEVICE_INFO_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS> {};
struct global_mem_cache_type
    : detail::device_number<info::global_mem_cache_type, OXSYCL_DEVICE_INFO_GLOBAL_MEM_CACHE_TYPE> {
};
struct local_mem_type
    : detail::device_number<info::local_mem_type, OXSYCL_DEVICE_INFO_LOCAL_MEM_TYPE> {};
struct max_work_item_dimensions : detail::device_constant<std::uint32_t, 3> {};
template <int Dimensions = 3>
struct max_work_item_sizes
    : detail::device_range<Dimensions, OXSYCL_DEVICE_INFO_MAX_WORK_ITEM_SIZES> {};
struct sub_group_sizes : detail::device_list<std::size_t, OXSYCL_DEVICE_INFO_SUB_GROUP_SIZES> {};

struct preferred_vector_width_char : detail::preferred_width<0> {};
struct preferred_vector_width_short : detail::preferred_width<1> {};
struct preferred_vector_width_int : detail::preferred_width<2> {};
struct preferred_vector_width_long : detail::preferred_width<3> {};
struct preferred_vector_width_long_long : detail::preferred_width<3> {};
struct preferred_vector_width_float : detail::preferred_width<4> {};
struct preferred_vector_width_double : detail::preferred_width<5> {};
struct preferred_vector_width_half : detail::preferred_width<6> {};
struct native_vector_width_char : detail::native_width<0> {};
struct native_vector_width_short : detail::native_width<1> {};
struct native_vector_width_int : detail::native_width<2> {};
struct native_vector_width_long : detail::native_width<3> {};
struct native_vector_width_long_long : detail::native_width<3> {};
struct native_vector_width_float : detail::native_width<4> {};
struct native_vector_width_double : detail::native_width<5> {};
struct native_vector_width_half : detail::native_width<6> {};

struct half_fp_config : detail::device_list<fp_config, OXSYCL_DEVICE_INFO_HALF_FP_CONFIG> {};
struct single_fp_config : detail::device_list<fp_config, OXSYCL_DEVICE_INFO_SINGLE_FP_CONFIG> {};
struct double_fp_config : detail::device_list<fp_config, OXSYCL_DEVICE_INFO_DOUBLE_FP_CONFIG> {};
struct atomic_memory_order_capabilities
    : detail::device_list<memory_order, OXSYCL_DEVICE_INFO_ATOMIC_MEMORY_ORDERS> {};
struct atomic_memory_scope_capabilities
    : detail::device_list<memory_scope, OXSYCL_DEVICE_INFO_ATOMIC_MEMORY_SCOPES> {};
struct atomic_fence_order_capabilities
    : detail::device_list<memory_order, OXSYCL_DEVICE_INFO_ATOMIC_FENCE_ORDERS> {};
struct atomic_fence_scope_capabilities
    : detail::device_list<memory_scope, OXSYCL_DEVICE_INFO_ATOMIC_FENCE_SCOPES> {};

struct image_support : detail::device_aspect<aspect::image> {};
struct is_compiler_available : detail::device_aspect<aspect::online_compiler> {};
struct is_linker_available : detail::device_aspect<aspect::online_linker> {};
struct queue_profiling : detail::device_aspect<aspect::queue_profiling> {};
struct is_endian_little : detail::device_constant<bool, true> {};
struct is_available : detail::device_constant<bool, true> {};
/// From SYCL 1.2.1. As in OpenCL, it is 1 for every device that is not a sub-device.
struct reference_count : detail::device_constant<std::uint32_t, 1> {};
struct preferred_interop_user_sync : detail::device_user_sync<bool> {};
struct execution_capabilities : detail::device_capabilities<execution_capability> {};

// No device has images, built-in kernels or sub-devices.
struct max_read_image_args : detail::device_none<std::uint32_t> {};
struct max_write_image_args : detail::device_none<std::uint32_t> {};
struct max_samplers : detail::device_none<std::uint32_t> {};
struct partition_max_sub_devices : detail::device_none<std::uint32_t> {};
struct image2d_max_width : detail::device_none<std::size_t> {};
struct image2d_max_height : detail::device_none<std::size_t> {};
struct image3d_max_width : detail::device_none<std::size_t> {};
struct image3d_max_height : detail::device_none<std::size_t> {};
struct image3d_max_depth : detail::device_none<std::size_t> {};
struct image_max_buffer_size : detail::device_none<std::size_t> {};
struct image_max_array_size : detail::device_none<std::size_t> {};
struct built_in_kernels : detail::device_none<std::vector<std::string>> {};
struct built_in_kernel_ids : detail::device_none<std::vector<kernel_id>> {};
struct partition_properties : detail::device_none<std::vector<partition_property>> {};
struct partition_affinity_domains : detail::device_none<std::vector<partition_affinity_domain>> {};
struct partition_type_property : detail::device_none<partition_property> {};
struct partition_type_affinity_domain : detail::device_none<partition_affinity_domain> {};
struct parent_device : detail::device_parent<sycl::device> {};
} // namespace info::device

namespace khr::info::device {
template <int Dimensions = 3>
struct max_work_group_range : detail::device_range<Dimensions, OXSYCL_DEVICE_INFO_MAX_WORK_GROUPS> {
};

struct max_work_group_range_size {
  using return_type = std::size_t;
  static return_type get(const oxsycl_device *device) {
    return detail::byte_count(max_work_group_range<3>::get(device), 1);
  }
};
} // namespace khr::info::device
} // namespace ox_v2
} // namespace sycl

#define SYCL_KHR_MAX_WORK_GROUP_QUERIES 1
