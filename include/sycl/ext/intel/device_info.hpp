// The free-memory query of sycl_ext_intel_device_info. The extension's macro is not defined,
// because it would promise the other queries too.
#pragma once

#include <sycl/info/device.hpp>

namespace sycl::ext::intel::info::device {
struct free_memory : sycl::detail::device_number<std::uint64_t, OXSYCL_DEVICE_INFO_FREE_MEMORY> {};
} // namespace sycl::ext::intel::info::device
