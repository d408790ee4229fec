// The native types of each backend, declared as its own header declares them.
#pragma once

#include <sycl/backend.hpp>
#include <sycl/detail/fwd.hpp>
#include <sycl/detail/runtime/handle.hpp>
#include <sycl/detail/standard_parts.hpp>

using cl_platform_id = struct _cl_platform_id *;
using cl_device_id = struct _cl_device_id *;
using cl_context = struct _cl_context *;
using cl_command_queue = struct _cl_command_queue *;
using cl_event = struct _cl_event *;
using cl_mem = struct _cl_mem *;
using cl_program = struct _cl_program *;
using cl_kernel = struct _cl_kernel *;

using ze_driver_handle_t = struct _ze_driver_handle_t *;
using ze_device_handle_t = struct _ze_device_handle_t *;
using ze_context_handle_t = struct _ze_context_handle_t *;
using ze_command_queue_handle_t = struct _ze_command_queue_handle_t *;
using ze_command_list_handle_t = struct _ze_command_list_handle_t *;
using ze_event_handle_t = struct _ze_event_handle_t *;
using ze_module_handle_t = struct _ze_module_handle_t *;
using ze_kernel_handle_t = struct _ze_kernel_handle_t *;

struct CUctx_st;
struct CUstream_st;
struct CUevent_st;
struct CUfunc_st;
struct CUmod_st;

namespace sycl {
inline namespace ox_v2 {
namespace detail {

template <> struct native_type<backend::opencl, platform> : native_as<cl_platform_id> {};
template <> struct native_type<backend::opencl, device> : native_as<cl_device_id> {};
template <> struct native_type<backend::opencl, context> : native_as<cl_context> {};
template <> struct native_type<backend::opencl, queue> : native_as<cl_command_queue> {};
template <> struct native_type<backend::opencl, kernel> : native_as<cl_kernel> {};
template <>
struct native_type<backend::opencl, event>
    : native_as<cl_event, std::vector<cl_event>, std::vector<cl_event>> {};
template <class T, int D, class A>
struct native_type<backend::opencl, buffer<T, D, A>> : native_as<cl_mem, std::vector<cl_mem>> {};
template <bundle_state State>
struct native_type<backend::opencl, kernel_bundle<State>>
    : native_as<cl_program, std::vector<cl_program>> {};

// <sycl/ext/oneapi/backend/level_zero.hpp> defines these inputs.
struct ze_context_input;
struct ze_queue_input;
struct ze_event_input;
struct ze_module_input;
struct ze_kernel_input;
struct ze_buffer_input;
using ze_queue = std::variant<ze_command_queue_handle_t, ze_command_list_handle_t>;

template <>
struct native_type<backend::ext_oneapi_level_zero, platform> : native_as<ze_driver_handle_t> {};
template <>
struct native_type<backend::ext_oneapi_level_zero, device> : native_as<ze_device_handle_t> {};
template <>
struct native_type<backend::ext_oneapi_level_zero, context>
    : native_as<ze_context_handle_t, ze_context_handle_t, ze_context_input> {};
template <>
struct native_type<backend::ext_oneapi_level_zero, queue>
    : native_as<ze_command_list_handle_t, ze_queue, ze_queue_input> {};
template <>
struct native_type<backend::ext_oneapi_level_zero, event>
    : native_as<ze_event_handle_t, ze_event_handle_t, ze_event_input> {};
template <>
struct native_type<backend::ext_oneapi_level_zero, kernel>
    : native_as<ze_kernel_handle_t, ze_kernel_handle_t, ze_kernel_input> {};
template <bundle_state State>
struct native_type<backend::ext_oneapi_level_zero, kernel_bundle<State>>
    : native_as<ze_module_handle_t, std::vector<ze_module_handle_t>, ze_module_input> {};
template <class T, int D, class A>
struct native_type<backend::ext_oneapi_level_zero, buffer<T, D, A>>
    : native_as<void *, void *, ze_buffer_input> {};

// CUdevice, CUcontext, CUstream, CUevent, CUfunction, CUmodule and CUdeviceptr.
template <> struct native_type<backend::ext_oneapi_cuda, device> : native_as<int> {};
template <> struct native_type<backend::ext_oneapi_cuda, context> : native_as<CUctx_st *> {};
template <> struct native_type<backend::ext_oneapi_cuda, queue> : native_as<CUstream_st *> {};
template <> struct native_type<backend::ext_oneapi_cuda, event> : native_as<CUevent_st *> {};
template <> struct native_type<backend::ext_oneapi_cuda, kernel> : native_as<CUfunc_st *> {};
template <bundle_state State>
struct native_type<backend::ext_oneapi_cuda, kernel_bundle<State>>
    : native_as<CUmod_st *, std::vector<CUmod_st *>> {};
template <class T, int D, class A>
struct native_type<backend::ext_oneapi_cuda, buffer<T, D, A>> : native_as<unsigned long long> {};

template <class T, int D, class A>
struct native_type<backend::ext_oneapi_native_cpu, buffer<T, D, A>> : native_as<T *> {};

template <class T> inline constexpr bool is_native_list = false;
template <class T> inline constexpr bool is_native_list<std::vector<T>> = true;

template <class Handle> std::uintptr_t native_bits(Handle handle) {
  if constexpr (std::is_pointer_v<Handle>)
    return reinterpret_cast<std::uintptr_t>(handle);
  else
    return static_cast<std::uintptr_t>(handle);
}

/// Converts handles from the C API to the backend's return type. A missing handle becomes null.
template <backend Backend, class T>
backend_return_t<Backend, T> native_output(const std::uintptr_t *bits, std::size_t count) {
  using Handle = typename native_type<Backend, T>::handle;
  const auto at = [&](std::size_t i) {
    if constexpr (std::is_pointer_v<Handle>)
      return reinterpret_cast<Handle>(bits[i]); // NOLINT(performance-no-int-to-ptr)
    else
      return static_cast<Handle>(bits[i]);
  };
  if constexpr (is_native_list<backend_return_t<Backend, T>>) {
    std::vector<Handle> list(count);
    for (std::size_t i = 0; i < count; ++i) list[i] = at(i);
    return list;
  } else {
    return count ? at(0) : Handle();
  }
}

/// Returns an object's native handles. If it has more than `skip`, the first `skip` are left out.
template <backend Backend, class T>
backend_return_t<Backend, T> natives_of(const void *object, std::uint64_t flags,
                                        std::size_t skip = 0) {
  const auto bits = ask_list<late<std::uintptr_t, T>>(oxsycl_handle_get_native, object,
                                                      static_cast<std::uint32_t>(Backend), flags);
  if (skip >= bits.size()) skip = 0;
  return native_output<Backend, T>(bits.data() + skip, bits.size() - skip);
}

} // namespace detail
} // namespace ox_v2
} // namespace sycl
