// SYCL 2020: "Context class".
#pragma once

#include <sycl/detail/runtime/async_handler.hpp>
#include <sycl/platform.hpp>
#include <sycl/property_list.hpp>

namespace sycl {
inline namespace ox_v2 {

class context : public detail::reference<context, oxsycl_context>,
                public detail::without_properties {
public:
  explicit context(const property_list & = {}) : context(device()) {}
  explicit context(async_handler asyncHandler, const property_list & = {})
      : context(device(), std::move(asyncHandler)) {}
  explicit context(const device &dev, const property_list & = {}) : context(dev, async_handler()) {}
  explicit context(const device &dev, async_handler asyncHandler, const property_list & = {}) {
    const oxsycl_device *raw = detail::access::raw(dev);
    create(&raw, 1, asyncHandler);
  }
  template <class Device = device>
  explicit context(const platform &plt, const property_list & = {})
      : context(plt.get_devices<Device>()) {}
  template <class Device = device>
  explicit context(const platform &plt, async_handler asyncHandler, const property_list & = {})
      : context(plt.get_devices<Device>(), std::move(asyncHandler)) {}
  template <class Device = device>
  explicit context(const std::vector<detail::late<device, Device>> &deviceList,
                   const property_list & = {})
      : context(deviceList, async_handler()) {}
  template <class Device = device>
  explicit context(const std::vector<detail::late<device, Device>> &deviceList,
                   async_handler asyncHandler, const property_list & = {}) {
    std::vector<detail::late<const oxsycl_device *, Device>> raw;
    raw.reserve(deviceList.size());
    for (const device &dev : deviceList) raw.push_back(detail::access::raw(dev));
    create(raw.data(), raw.size(), asyncHandler);
  }

  backend get_backend() const noexcept { return first_device().get_backend(); }
  platform get_platform() const { return first_device().get_platform(); }
  OXSYCL_DEPRECATED("SYCL 2020 has no host context") bool is_host() const { return false; }
  template <class Device = device> std::vector<Device> get_devices() const {
    return detail::ask_objects<Device, oxsycl_device>(oxsycl_context_get_devices, handle_.get());
  }

  template <typename Param> typename Param::return_type get_info() const {
    return Param::get(*this);
  }
  template <typename Param> typename Param::return_type get_backend_info() const {
    detail::no_backend_info();
  }

  // These are defined with memory_pool.
  ext::oneapi::experimental::memory_pool ext_oneapi_get_default_memory_pool(usm::alloc kind) const;
  ext::oneapi::experimental::memory_pool ext_oneapi_get_default_memory_pool(const device &dev,
                                                                            usm::alloc kind) const;

private:
  friend struct detail::access;
  explicit context(detail::handle<oxsycl_context> owner) noexcept : reference(std::move(owner)) {}

  void create(const oxsycl_device *const *devices, std::size_t count,
              const async_handler &handler) {
    auto desc = detail::sized<oxsycl_context_desc>();
    desc.devices = devices;
    desc.device_count = count;
    detail::set_async_handler(desc, handler);
    detail::check(oxsycl_context_create(&desc, handle_.out()));
  }

  device first_device() const {
    detail::handle<oxsycl_device> first;
    std::size_t count = 0;
    detail::check(oxsycl_context_get_devices(handle_.get(), first.out(), 1, &count));
    return detail::access::make<device>(std::move(first));
  }
};

namespace detail {

/// For a descriptor whose value is a list, gives the items that all of a context's devices report.
template <class Param> struct common_to_devices {
  using return_type = typename Param::return_type;
  static return_type get(const context &ctx) {
    const auto devices = ctx.get_devices<late<device, Param>>();
    return_type common;
    for (auto item : devices[0].template get_info<Param>()) {
      bool everywhere = true;
      for (const device &dev : devices) everywhere &= contains(dev.get_info<Param>(), item);
      if (everywhere) common.push_back(item);
    }
    return common;
  }
};

inline context share_context(const handle<oxsycl_context> &owner) {
  return access::make<context>(owner);
}

} // namespace detail

namespace info::context {
struct platform {
  using return_type = sycl::platform;
  static return_type get(const sycl::context &ctx) { return ctx.get_platform(); }
};
struct devices {
  using return_type = std::vector<sycl::device>;
  template <class Context> static auto get(const Context &ctx) { return ctx.get_devices(); }
};
struct atomic_memory_order_capabilities
    : detail::common_to_devices<device::atomic_memory_order_capabilities> {};
struct atomic_fence_order_capabilities
    : detail::common_to_devices<device::atomic_fence_order_capabilities> {};
struct atomic_memory_scope_capabilities
    : detail::common_to_devices<device::atomic_memory_scope_capabilities> {};
struct atomic_fence_scope_capabilities
    : detail::common_to_devices<device::atomic_fence_scope_capabilities> {};
} // namespace info::context

} // namespace ox_v2

inline exception::exception(context ctx, std::error_code ec, const char *what_arg)
    : code_(ec), message_(what_arg),
      context_(detail::handle<oxsycl_context>::share(detail::access::raw(ctx))) {}
inline exception::exception(context ctx, std::error_code ec, const std::string &what_arg)
    : exception(std::move(ctx), ec, what_arg.c_str()) {}
inline exception::exception(context ctx, std::error_code ec)
    : exception(std::move(ctx), ec, ec.message()) {}
inline exception::exception(context ctx, int ev, const std::error_category &ecat,
                            const std::string &what_arg)
    : exception(std::move(ctx), {ev, ecat}, what_arg) {}
inline exception::exception(context ctx, int ev, const std::error_category &ecat,
                            const char *what_arg)
    : exception(std::move(ctx), {ev, ecat}, what_arg) {}
inline exception::exception(context ctx, int ev, const std::error_category &ecat)
    : exception(std::move(ctx), std::error_code(ev, ecat)) {}

inline context exception::get_context() const {
  if (!context_)
    detail::fail(errc::invalid,
                 "get_context: this exception has no context; ask has_context first");
  return detail::share_context(context_);
}

} // namespace sycl

template <> struct std::hash<sycl::context> : sycl::detail::reference_hash<sycl::context> {};
