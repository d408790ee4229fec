// sycl_ext_intel_device_info: facts about a device's hardware. Each query has an aspect.
#pragma once

#include <sycl/detail/runtime/hardware_info.hpp>
#include <sycl/info/device.hpp>

#include <array>
#include <cstdio>

#define SYCL_EXT_INTEL_DEVICE_INFO 8

namespace sycl {
inline namespace ox_v2 {
namespace detail {

template <std::uint32_t Key> using hardware_count = hardware_number<std::uint32_t, Key>;

template <std::size_t Size, std::uint32_t Key> struct hardware_bytes {
  using return_type = std::array<unsigned char, Size>;
  static return_type get(const oxsycl_device *device) {
    const hardware_answer answer(device, Key);
    return_type bytes{};
    for (std::size_t i = 0; i < Size; ++i) bytes[i] = static_cast<unsigned char>(answer.items[i]);
    return bytes;
  }
};

template <class T, std::uint32_t Key> struct hardware_list {
  using return_type = std::vector<T>;
  static return_type get(const oxsycl_device *device) {
    const hardware_answer answer(device, Key);
    return_type items;
    for (std::size_t i = 0; i < answer.count && i < answer.room; ++i)
      items.push_back(static_cast<T>(answer.items[i]));
    return items;
  }
};

template <class T> struct hardware_address {
  using return_type = T;
  static T get(const oxsycl_device *device) {
    const hardware_answer answer(device, OXSYCL_HARDWARE_INFO_PCI_ADDRESS);
    const auto part = [&](int i) { return static_cast<unsigned>(answer.items[i]); };
    char text[40];
    std::snprintf(text, sizeof text, "%04x:%02x:%02x.%x", part(0), part(1), part(2), part(3));
    return text;
  }
};

} // namespace detail

namespace ext::intel {

enum class throttle_reason {
  power_cap,
  current_limit,
  thermal_limit,
  psu_alert,
  sw_range,
  hw_range,
  other
};

namespace info::device {
struct free_memory : sycl::detail::device_number<std::uint64_t, OXSYCL_DEVICE_INFO_FREE_MEMORY> {};
struct pci_address : sycl::detail::hardware_address<std::string> {};
struct uuid : sycl::detail::hardware_bytes<16, OXSYCL_HARDWARE_INFO_UUID> {};
struct luid : sycl::detail::hardware_bytes<8, OXSYCL_HARDWARE_INFO_LUID> {};
struct gpu_eu_count : sycl::detail::hardware_count<OXSYCL_HARDWARE_INFO_EU_COUNT> {};
struct gpu_eu_simd_width : sycl::detail::hardware_count<OXSYCL_HARDWARE_INFO_EU_SIMD_WIDTH> {};
struct gpu_slices : sycl::detail::hardware_count<OXSYCL_HARDWARE_INFO_SLICES> {};
struct gpu_subslices_per_slice
    : sycl::detail::hardware_count<OXSYCL_HARDWARE_INFO_SUBSLICES_PER_SLICE> {};
struct gpu_eu_count_per_subslice
    : sycl::detail::hardware_count<OXSYCL_HARDWARE_INFO_EUS_PER_SUBSLICE> {};
struct gpu_hw_threads_per_eu : sycl::detail::hardware_count<OXSYCL_HARDWARE_INFO_THREADS_PER_EU> {};
struct device_id : sycl::detail::hardware_count<OXSYCL_HARDWARE_INFO_DEVICE_ID> {};
struct memory_clock_rate : sycl::detail::hardware_count<OXSYCL_HARDWARE_INFO_MEMORY_CLOCK_RATE> {};
struct memory_bus_width : sycl::detail::hardware_count<OXSYCL_HARDWARE_INFO_MEMORY_BUS_WIDTH> {};
struct node_mask : sycl::detail::hardware_count<OXSYCL_HARDWARE_INFO_NODE_MASK> {};
/// The extension gives it 32 bits, which cannot hold any GPU's bytes a second.
struct max_mem_bandwidth
    : sycl::detail::hardware_number<std::uint64_t, OXSYCL_HARDWARE_INFO_MEMORY_BANDWIDTH> {};
struct current_clock_throttle_reasons
    : sycl::detail::hardware_list<throttle_reason, OXSYCL_HARDWARE_INFO_THROTTLE_REASONS> {};
struct fan_speed : sycl::detail::hardware_number<std::int32_t, OXSYCL_HARDWARE_INFO_FAN_SPEED> {};
struct min_power_limit
    : sycl::detail::hardware_number<std::int32_t, OXSYCL_HARDWARE_INFO_POWER_LIMITS, 0> {};
struct max_power_limit
    : sycl::detail::hardware_number<std::int32_t, OXSYCL_HARDWARE_INFO_POWER_LIMITS, 1> {};
} // namespace info::device
} // namespace ext::intel

namespace info::device {
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define OXSYCL_RENAMED(old, name)                                                                  \
  using old OXSYCL_DEPRECATED("use ext::intel::info::device::" #name) =                            \
      ext::intel::info::device::name
// NOLINTEND(bugprone-macro-parentheses)
OXSYCL_RENAMED(ext_intel_device_info_uuid, uuid);
OXSYCL_RENAMED(ext_intel_pci_address, pci_address);
OXSYCL_RENAMED(ext_intel_gpu_eu_simd_width, gpu_eu_simd_width);
OXSYCL_RENAMED(ext_intel_gpu_eu_count, gpu_eu_count);
OXSYCL_RENAMED(ext_intel_gpu_slices, gpu_slices);
OXSYCL_RENAMED(ext_intel_gpu_subslices_per_slice, gpu_subslices_per_slice);
OXSYCL_RENAMED(ext_intel_gpu_eu_count_per_subslice, gpu_eu_count_per_subslice);
OXSYCL_RENAMED(ext_intel_gpu_hw_threads_per_eu, gpu_hw_threads_per_eu);
OXSYCL_RENAMED(ext_intel_max_mem_bandwidth, max_mem_bandwidth);
#undef OXSYCL_RENAMED
} // namespace info::device
} // namespace ox_v2
} // namespace sycl
