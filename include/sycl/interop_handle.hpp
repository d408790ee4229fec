// SYCL 2020: "Class interop_handle".
#pragma once

#include <sycl/detail/runtime/command_parts.hpp>
#include <sycl/detail/runtime/native_types.hpp>

namespace sycl {
inline namespace ox_v2 {

/// The native objects that it returns are borrowed, and are valid until the host task returns.
class interop_handle {
public:
  interop_handle() = delete;

  backend get_backend() const noexcept { return detail::device_of(state_).get_backend(); }

  template <backend Backend = backend::opencl, typename DataT, int Dims, access_mode Mode,
            target Target, access::placeholder P>
  auto get_native_mem(const accessor<DataT, Dims, Mode, Target, P> &bufferAccessor) const {
    static_assert(Target == target::device || Target == target::constant_buffer,
                  "get_native_mem needs an accessor with target::device");
    const auto bits =
        detail::ask<std::uintptr_t>(oxsycl_accessor_get_native, detail::handle_of(bufferAccessor),
                                    state_, static_cast<std::uint32_t>(Backend));
    return detail::native_output<Backend, buffer<DataT, detail::rank_of(Dims)>>(&bits, 1);
  }

  template <backend Backend = backend::opencl>
  backend_return_t<Backend, queue> get_native_queue() const {
    return detail::natives_of<Backend, queue>(state_, 0);
  }
  template <backend Backend = backend::opencl>
  backend_return_t<Backend, device> get_native_device() const {
    return detail::natives_of<Backend, device>(detail::access::raw(detail::device_of(state_)), 0);
  }
  template <backend Backend = backend::opencl>
  backend_return_t<Backend, context> get_native_context() const {
    // If each device has its own native context, this returns the one for the queue's device.
    const context ctx = detail::context_of(state_);
    const auto devices = ctx.get_devices<detail::late<device, backend_traits<Backend>>>();
    std::size_t index = 0;
    while (devices[index] != detail::device_of(state_)) ++index;
    return detail::natives_of<Backend, context>(detail::access::raw(ctx), 0, index);
  }

private:
  friend struct detail::access;
  explicit interop_handle(const oxsycl_queue *queue) noexcept : state_(queue) {}

  const oxsycl_queue *state_;
};

} // namespace ox_v2
} // namespace sycl
