// SYCL 2020: "Aspects", "Aspect traits".
#pragma once

#include <oxsycl/oxsycl.h>

#include <cstdint>
#include <type_traits>

namespace sycl {

enum class aspect : std::uint32_t {
  cpu = OXSYCL_ASPECT_CPU,
  gpu = OXSYCL_ASPECT_GPU,
  accelerator = OXSYCL_ASPECT_ACCELERATOR,
  custom = OXSYCL_ASPECT_CUSTOM,
  emulated = OXSYCL_ASPECT_EMULATED,
  host_debuggable = OXSYCL_ASPECT_HOST_DEBUGGABLE,
  fp16 = OXSYCL_ASPECT_FP16,
  fp64 = OXSYCL_ASPECT_FP64,
  atomic64 = OXSYCL_ASPECT_ATOMIC64,
  image = OXSYCL_ASPECT_IMAGE,
  online_compiler = OXSYCL_ASPECT_ONLINE_COMPILER,
  online_linker = OXSYCL_ASPECT_ONLINE_LINKER,
  queue_profiling = OXSYCL_ASPECT_QUEUE_PROFILING,
  usm_device_allocations = OXSYCL_ASPECT_USM_DEVICE_ALLOCATIONS,
  usm_host_allocations = OXSYCL_ASPECT_USM_HOST_ALLOCATIONS,
  usm_atomic_host_allocations = OXSYCL_ASPECT_USM_ATOMIC_HOST_ALLOCATIONS,
  usm_shared_allocations = OXSYCL_ASPECT_USM_SHARED_ALLOCATIONS,
  usm_atomic_shared_allocations = OXSYCL_ASPECT_USM_ATOMIC_SHARED_ALLOCATIONS,
  usm_system_allocations = OXSYCL_ASPECT_USM_SYSTEM_ALLOCATIONS,
  ext_oneapi_virtual_functions = OXSYCL_ASPECT_EXT_ONEAPI_VIRTUAL_FUNCTIONS,
  ext_oneapi_limited_graph = OXSYCL_ASPECT_EXT_ONEAPI_LIMITED_GRAPH,
  ext_oneapi_graph = OXSYCL_ASPECT_EXT_ONEAPI_GRAPH,
  ext_intel_free_memory = OXSYCL_ASPECT_EXT_INTEL_FREE_MEMORY,
  ext_oneapi_async_memory_alloc = OXSYCL_ASPECT_EXT_ONEAPI_ASYNC_MEMORY_ALLOC,
};

// Devices are found at run time, and plug-ins add more. So any aspect may be present on some
// device, and none is certain on all.
template <aspect Aspect> struct any_device_has : std::true_type {};
template <aspect Aspect> struct all_devices_have : std::false_type {};

template <aspect A> inline constexpr bool any_device_has_v = any_device_has<A>::value;
template <aspect A> inline constexpr bool all_devices_have_v = all_devices_have<A>::value;

} // namespace sycl
