// sycl_ext_oneapi_backend_level_zero: the inputs of make_queue and the like. They need Level Zero's
// header, so <sycl/sycl.hpp> leaves them out.
#pragma once

#include <sycl/interop.hpp>

#include <level_zero/ze_api.h>

#include <variant>

namespace sycl {
inline namespace ox_v2 {

namespace ext::oneapi::level_zero {
/// With `transfer`, the handle is destroyed after its last use.
enum class ownership { transfer, keep };
} // namespace ext::oneapi::level_zero

namespace detail {

using ze_ownership = ext::oneapi::level_zero::ownership;

/// Gives the handle and the owner of an interoperability input. `Destroy` destroys the handle.
template <class Handle, ze_result_t (*Destroy)(Handle)> struct ze_input {
  template <class Input> static Handle handle(const Input &input) {
    if constexpr (std::is_same_v<Handle, ze_command_list_handle_t>) {
      if (const Handle *list = std::get_if<Handle>(&input.NativeHandle)) return *list;
      fail(errc::feature_not_supported,
           "make_queue: a Level Zero command queue cannot be used; pass an immediate command list");
    } else {
      return input.NativeHandle;
    }
  }
  template <class Input> static oxsycl_owned owner(const Input &input) {
    if (input.Ownership == ze_ownership::keep) return {};
    return {handle(input), [](void *native) { Destroy(static_cast<Handle>(native)); }};
  }
};

struct ze_context_input {
  ze_context_handle_t NativeHandle;
  std::vector<device> DeviceList;
  ze_ownership Ownership = ze_ownership::transfer;
  using parts = ze_input<ze_context_handle_t, zeContextDestroy>;
};

struct ze_queue_input {
  ze_queue NativeHandle;
  device Device;
  ze_ownership Ownership = ze_ownership::transfer;
  property_list Properties = {};
  using parts = ze_input<ze_command_list_handle_t, zeCommandListDestroy>;
};

struct ze_event_input {
  ze_event_handle_t NativeHandle;
  ze_ownership Ownership = ze_ownership::transfer;
  using parts = ze_input<ze_event_handle_t, zeEventDestroy>;
};

struct ze_module_input {
  ze_module_handle_t NativeHandle;
  ze_ownership Ownership = ze_ownership::transfer;
  using parts = ze_input<ze_module_handle_t, zeModuleDestroy>;
};

struct ze_kernel_input {
  kernel_bundle<bundle_state::executable> KernelBundle;
  ze_kernel_handle_t NativeHandle;
  ze_ownership Ownership = ze_ownership::transfer;
  using parts = ze_input<ze_kernel_handle_t, zeKernelDestroy>;
};

struct ze_buffer_input {
  void *NativeHandle;
  ze_ownership Ownership = ze_ownership::transfer;

  /// Freeing memory needs its context, so the library keeps the context until then.
  struct parts {
    ze_context_handle_t home;
    void *memory;

    static void *handle(const ze_buffer_input &input) { return input.NativeHandle; }
    static inline oxsycl_owned owner(const ze_buffer_input &input, const context &ctx);
  };
};

oxsycl_owned ze_buffer_input::parts::owner(const ze_buffer_input &input, const context &ctx) {
  if (input.Ownership == ze_ownership::keep) return {};
  const auto release = [](void *data) {
    const auto *allocation = static_cast<parts *>(data);
    zeMemFree(allocation->home, allocation->memory);
    delete allocation;
  };
  return {new parts{get_native<backend::ext_oneapi_level_zero>(ctx), input.NativeHandle}, release};
}

} // namespace detail
} // namespace ox_v2
} // namespace sycl
