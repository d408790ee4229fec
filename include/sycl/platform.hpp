// SYCL 2020: "Platform class".
#pragma once

#include <sycl/device.hpp>

namespace sycl {
inline namespace ox_v2 {

class platform : public detail::reference<platform, oxsycl_platform> {
public:
  platform() : platform(device().get_platform()) {}
  template <typename DeviceSelector, detail::if_selector<DeviceSelector> = 0>
  explicit platform(const DeviceSelector &deviceSelector)
      : platform(device(deviceSelector).get_platform()) {}

  backend get_backend() const noexcept {
    return static_cast<backend>(
        detail::ask<std::uint32_t>(oxsycl_platform_get_backend, handle_.get()));
  }
  OXSYCL_DEPRECATED("SYCL 2020 has no host platform") bool is_host() const { return false; }

  template <class Device = device>
  std::vector<Device> get_devices(info::device_type type = info::device_type::all) const {
    const auto all =
        detail::ask_objects<Device, oxsycl_device>(oxsycl_platform_get_devices, handle_.get());
    if (type != info::device_type::automatic) return device::of_type(all, type);
    const Device *best = nullptr;
    for (const Device &dev : all)
      if (!best || detail::default_score(dev) > detail::default_score(*best)) best = &dev;
    return best ? std::vector<Device>{*best} : all;
  }

  template <typename Param> typename Param::return_type get_info() const {
    return Param::get(handle_.get());
  }
  template <typename Param> typename Param::return_type get_backend_info() const {
    detail::no_backend_info();
  }

  template <class Device = device> bool has(aspect asp) const {
    for (const Device &dev : get_devices<Device>())
      if (!dev.has(asp)) return false;
    return true;
  }
  template <class Param = info::platform::extensions>
  OXSYCL_DEPRECATED("use has(aspect)")
  bool has_extension(const std::string &extension) const {
    return detail::contains(get_info<Param>(), extension);
  }

  template <class Context = context> Context khr_get_default_context() const {
    return detail::ask_object<Context, oxsycl_context>(oxsycl_platform_get_default_context,
                                                       handle_.get());
  }
  template <class Context = context> Context ext_oneapi_get_default_context() const {
    return khr_get_default_context<Context>();
  }

  template <class Platform = platform> static std::vector<Platform> get_platforms() {
    return detail::ask_objects<Platform, oxsycl_platform>(oxsycl_platform_list);
  }

private:
  friend struct detail::access;
  explicit platform(detail::handle<oxsycl_platform> owner) noexcept : reference(std::move(owner)) {}
};

} // namespace ox_v2
} // namespace sycl

#define SYCL_KHR_DEFAULT_CONTEXT 1
#define SYCL_EXT_ONEAPI_DEFAULT_CONTEXT 1

template <> struct std::hash<sycl::platform> : sycl::detail::reference_hash<sycl::platform> {};
