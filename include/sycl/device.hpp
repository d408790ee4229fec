// SYCL 2020: "Device class", "Device selection".
#pragma once

#include <sycl/info/device.hpp>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

template <class Selector>
using if_selector = when<std::is_invocable_r_v<int, const Selector &, const device &>>;

/// The type of `default_selector_v` and the other standard selectors. They share one type, so that
/// a variable can hold any of them.
struct type_selector {
  info::device_type type;
  inline int operator()(const device &dev) const;
};

inline handle<oxsycl_device> default_device() {
  return handle<oxsycl_device>(ask<oxsycl_device *>(oxsycl_device_select_default));
}

template <class Selector> handle<oxsycl_device> select_device(const Selector &selector);

/// No backend has descriptors of its own, so any descriptor is reported as another backend's.
[[noreturn]] inline void no_backend_info() {
  fail(errc::backend_mismatch, "get_backend_info: the descriptor is for another backend");
}

} // namespace detail

namespace ext::oneapi {
enum class peer_access : std::uint32_t {
  access_supported = OXSYCL_PEER_ACCESS_PLAIN,
  atomics_supported = OXSYCL_PEER_ACCESS_ATOMIC
};
} // namespace ext::oneapi

class device : public detail::reference<device, oxsycl_device> {
public:
  device() : reference(detail::default_device()) {}
  template <typename DeviceSelector, detail::if_selector<DeviceSelector> = 0>
  explicit device(const DeviceSelector &deviceSelector)
      : reference(detail::select_device(deviceSelector)) {}

  backend get_backend() const noexcept { return detail::backend_of(handle_.get()); }
  bool is_cpu() const { return type() == info::device_type::cpu; }
  bool is_gpu() const { return type() == info::device_type::gpu; }
  bool is_accelerator() const { return type() == info::device_type::accelerator; }
  OXSYCL_DEPRECATED("SYCL 2020 has no host device") bool is_host() const { return false; }
  template <class Platform = platform> Platform get_platform() const {
    return detail::device_platform<Platform>::get(handle_.get());
  }

  template <typename Param> typename Param::return_type get_info() const {
    return Param::get(handle_.get());
  }
  template <typename Param> typename Param::return_type get_backend_info() const {
    detail::no_backend_info();
  }

  bool has(aspect asp) const {
    return detail::ask<bool>(oxsycl_device_has_aspect, handle_.get(),
                             static_cast<std::uint32_t>(asp));
  }
  template <class Param = info::device::extensions>
  OXSYCL_DEPRECATED("use has(aspect)")
  bool has_extension(const std::string &extension) const {
    return detail::contains(get_info<Param>(), extension);
  }

  template <info::partition_property Prop, class Device = device,
            detail::when<Prop == info::partition_property::partition_equally> = 0>
  std::vector<Device> create_sub_devices(std::size_t) const {
    cannot_partition();
  }
  template <info::partition_property Prop, class Device = device,
            detail::when<Prop == info::partition_property::partition_by_counts> = 0>
  std::vector<Device> create_sub_devices(const std::vector<std::size_t> &) const {
    cannot_partition();
  }
  template <info::partition_property Prop, class Device = device,
            detail::when<Prop == info::partition_property::partition_by_affinity_domain> = 0>
  std::vector<Device> create_sub_devices(info::partition_affinity_domain) const {
    cannot_partition();
  }

  /// sycl_ext_oneapi_peer_access.
  bool ext_oneapi_can_access_peer(
      const device &peer,
      ext::oneapi::peer_access value = ext::oneapi::peer_access::access_supported) const {
    return detail::ask<bool>(oxsycl_device_can_access_peer, handle_.get(), peer.handle_.get(),
                             static_cast<std::uint32_t>(value));
  }
  void ext_oneapi_enable_peer_access(const device &peer) const {
    detail::check(oxsycl_device_enable_peer_access(handle_.get(), peer.handle_.get()));
  }
  void ext_oneapi_disable_peer_access(const device &peer) const {
    detail::check(oxsycl_device_disable_peer_access(handle_.get(), peer.handle_.get()));
  }

  // These are defined beside architecture.
  inline bool ext_oneapi_architecture_is(ext::oneapi::experimental::architecture arch) const;
  inline bool ext_oneapi_architecture_is(ext::oneapi::experimental::arch_category category) const;

  // These are defined beside source_language.
  inline bool ext_oneapi_can_build(ext::oneapi::experimental::source_language language) const;
  inline bool ext_oneapi_can_compile(ext::oneapi::experimental::source_language language) const;
  template <class = void>
  bool ext_oneapi_supports_cl_c_version(const ext::oneapi::experimental::cl_version &version) const;
  template <class = void> bool ext_oneapi_supports_cl_c_feature(const std::string &name) const;
  template <class = void>
  bool
  ext_oneapi_supports_cl_extension(const std::string &name,
                                   ext::oneapi::experimental::cl_version *version = nullptr) const;
  inline std::string ext_oneapi_cl_profile() const;

  template <class Device = device>
  static std::vector<Device> get_devices(info::device_type type = info::device_type::all) {
    if (type == info::device_type::automatic) return {Device()};
    return of_type(detail::ask_objects<Device, oxsycl_device>(oxsycl_device_list), type);
  }

private:
  friend struct detail::access;
  friend class platform;
  explicit device(detail::handle<oxsycl_device> owner) noexcept : reference(std::move(owner)) {}

  info::device_type type() const { return get_info<info::device::device_type>(); }

  template <class List> static List of_type(const List &devices, info::device_type type) {
    List chosen;
    for (const device &dev : devices)
      if (type == info::device_type::all || dev.type() == type) chosen.push_back(dev);
    return chosen;
  }

  [[noreturn]] static void cannot_partition() {
    detail::fail(errc::feature_not_supported,
                 "create_sub_devices: this device cannot be partitioned; "
                 "info::device::partition_properties lists the ways in which one can");
  }
};

namespace detail {

inline int default_score(const device &dev) {
  return ask<std::int32_t>(oxsycl_device_get_default_score, access::raw(dev));
}

inline int type_selector::operator()(const device &dev) const {
  const bool fits =
      type == info::device_type::automatic || dev.get_info<info::device::device_type>() == type;
  return fits ? default_score(dev) : -1;
}

template <class Selector> handle<oxsycl_device> select_device(const Selector &selector) {
  const char *wanted = nullptr;
  if constexpr (std::is_base_of_v<type_selector, Selector>) {
    const info::device_type type = static_cast<const type_selector &>(selector).type;
    if (type == info::device_type::automatic) return default_device();
    wanted = type == info::device_type::cpu   ? "a CPU"
             : type == info::device_type::gpu ? "a GPU"
                                              : "an accelerator";
  }
  // A selector may be a function, whose address does not convert to `void *`. The address of a
  // pointer to it does.
  const Selector *pointer = &selector;
  const oxsycl_score_fn score = [](void *data, const oxsycl_device *raw, std::int32_t *result) {
    return guard([&] {
      const auto dev = access::make<device>(handle<oxsycl_device>::share(raw));
      *result = (**static_cast<const Selector **>(data))(dev);
    });
  };
  return handle<oxsycl_device>(
      ask<oxsycl_device *>(oxsycl_device_select, score, static_cast<void *>(&pointer), wanted));
}

} // namespace detail
} // namespace ox_v2
} // namespace sycl

#define SYCL_EXT_ONEAPI_PEER_ACCESS 1

template <> struct std::hash<sycl::device> : sycl::detail::reference_hash<sycl::device> {};
