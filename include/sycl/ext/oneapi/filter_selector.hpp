// sycl_ext_oneapi_filter_selector: choosing a device with a text such as "opencl:gpu:1,cpu".
#pragma once

#include <sycl/device_selector.hpp>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

template <class Device> class text_selector : public device_selector {
public:
  /// Throws errc::runtime if the text is not valid.
  text_selector(const std::string &filter)
      : matching_(ask_objects<Device, oxsycl_device>(oxsycl_device_list_matching, filter.c_str())) {
  }

  int operator()(const device &dev) const override {
    return contains(matching_, dev) ? default_score(dev) : -1;
  }

private:
  std::vector<Device> matching_;
};

} // namespace detail

namespace ext::oneapi {
using filter_selector = sycl::detail::text_selector<device>;
} // namespace ext::oneapi
} // namespace ox_v2
} // namespace sycl
