// The bases of the descriptors that ask about a device's hardware.
#pragma once

#include <sycl/detail/runtime/handle.hpp>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

/// The answer to an `oxsycl_hardware_info`.
struct hardware_answer {
  static constexpr std::size_t room = 16;
  std::uint64_t items[room] = {};
  std::size_t count = 0;

  hardware_answer(const oxsycl_device *device, std::uint32_t key) {
    check(oxsycl_device_get_hardware_info(device, key, items, room, &count));
  }
};

template <class T, std::uint32_t Key, int Index = 0> struct hardware_number {
  using return_type = T;
  static T get(const oxsycl_device *device) {
    return static_cast<T>(hardware_answer(device, Key).items[Index]);
  }
};

} // namespace detail
} // namespace ox_v2
} // namespace sycl
