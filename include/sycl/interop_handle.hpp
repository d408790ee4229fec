// SYCL 2020: "Class interop_handle".
#pragma once

#include <sycl/device.hpp>

namespace sycl {

class interop_handle {
public:
  interop_handle() = delete;

  backend get_backend() const noexcept {
    return detail::ask_object<device, oxsycl_device>(oxsycl_queue_get_device, state_).get_backend();
  }

private:
  friend struct detail::access;
  explicit interop_handle(const oxsycl_queue *queue) noexcept : state_(queue) {}

  const oxsycl_queue *state_;
};

} // namespace sycl
