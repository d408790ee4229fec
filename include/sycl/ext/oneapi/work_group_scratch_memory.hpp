// sycl_ext_oneapi_work_group_scratch_memory: local memory whose size is a property of the launch.
#pragma once

#include <sycl/detail/launch/scratch_memory.hpp>

#define SYCL_EXT_ONEAPI_WORK_GROUP_SCRATCH_MEMORY 1

namespace sycl {
inline namespace ox_v2 {
namespace ext::oneapi::experimental {

OXSYCL_INLINE void *get_work_group_scratch_memory() {
#ifdef __SYCL_DEVICE_ONLY__
  const std::size_t offset = __oxsycl_scratch_offset();
#else
  const std::size_t offset = oxsycl_cxx_scratch_offset;
#endif
  // The mask changes nothing, but shows the compiler that wide accesses are aligned.
  return sycl::detail::hw::local_memory() + (offset & ~(sycl::detail::scratch_alignment - 1));
}

} // namespace ext::oneapi::experimental
} // namespace ox_v2
} // namespace sycl
