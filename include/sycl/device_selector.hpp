// SYCL 2020: "Device selector".
#pragma once

#include <sycl/device.hpp>

namespace sycl {
inline namespace ox_v2 {

OXSYCL_HIDDEN inline constexpr detail::type_selector default_selector_v{
    info::device_type::automatic};
OXSYCL_HIDDEN inline constexpr detail::type_selector cpu_selector_v{info::device_type::cpu};
OXSYCL_HIDDEN inline constexpr detail::type_selector gpu_selector_v{info::device_type::gpu};
OXSYCL_HIDDEN inline constexpr detail::type_selector accelerator_selector_v{
    info::device_type::accelerator};

/// The base of SYCL 1.2.1's selectors. In SYCL 2020, any callable can be a selector.
class device_selector {
public:
  virtual ~device_selector() = default;
  virtual int operator()(const device &dev) const = 0;
  template <class Device = device> Device select_device() const { return Device(*this); }
};

namespace detail {

template <info::device_type Type> class legacy_selector : public device_selector {
public:
  int operator()(const device &dev) const override { return type_selector{Type}(dev); }
};

template <class List> struct aspects_selector {
  List wanted, denied;

  int operator()(const device &dev) const {
    for (aspect a : wanted)
      if (!dev.has(a)) return -1;
    for (aspect a : denied)
      if (dev.has(a)) return -1;
    return default_score(dev);
  }
};

template <class... Ts> using aspect_list = late<std::vector<aspect>, void(Ts...)>;

} // namespace detail

using default_selector OXSYCL_DEPRECATED("use default_selector_v") =
    detail::legacy_selector<info::device_type::automatic>;
using cpu_selector
    OXSYCL_DEPRECATED("use cpu_selector_v") = detail::legacy_selector<info::device_type::cpu>;
using gpu_selector
    OXSYCL_DEPRECATED("use gpu_selector_v") = detail::legacy_selector<info::device_type::gpu>;
using accelerator_selector OXSYCL_DEPRECATED("use accelerator_selector_v") =
    detail::legacy_selector<info::device_type::accelerator>;

template <class List = std::vector<aspect>>
detail::aspects_selector<List> aspect_selector(const std::vector<aspect> &aspectList,
                                               const std::vector<aspect> &denyList = {}) {
  return {aspectList, denyList};
}

template <class... AspectList, detail::when<(std::is_same_v<AspectList, aspect> && ...)> = 0>
auto aspect_selector(aspect first, AspectList... rest) {
  return detail::aspects_selector<detail::aspect_list<AspectList...>>{{first, rest...}, {}};
}

template <aspect... AspectList> auto aspect_selector() {
  using list = detail::aspect_list<decltype(AspectList)...>;
  return detail::aspects_selector<list>{list{AspectList...}, {}};
}

} // namespace ox_v2
} // namespace sycl
