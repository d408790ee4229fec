// SYCL 2020: "Backend interoperability", and the OpenCL backend's own functions.
#pragma once

#include <sycl/buffer.hpp>
#include <sycl/detail/runtime/native_types.hpp>
#include <sycl/kernel_bundle.hpp>
#include <sycl/queue.hpp>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

template <backend Backend> constexpr std::uint32_t backend_code() {
  return static_cast<std::uint32_t>(Backend);
}

/// An input is a bare handle, or a struct with a `NativeHandle` and more.
template <class Input> std::uintptr_t input_bits(const Input &input) {
  if constexpr (std::is_class_v<Input>)
    return native_bits(Input::parts::handle(input));
  else
    return native_bits(input);
}

/// Returns the owner that destroys the handle after its last use, if the input transfers ownership.
template <class Input> oxsycl_owned input_owner([[maybe_unused]] const Input &input) {
  if constexpr (std::is_class_v<Input>)
    return Input::parts::owner(input);
  else
    return {};
}

template <backend Backend, class Buffer, class Input>
Buffer import_buffer(const Input &memory, const context &ctx, const oxsycl_event *available) {
  oxsycl_owned owner = {};
  if constexpr (std::is_class_v<Input>) owner = Input::parts::owner(memory, ctx);
  std::size_t size = 0;
  handle<oxsycl_buffer> made;
  check(oxsycl_buffer_import(backend_code<Backend>(), access::raw(ctx), input_bits(memory), owner,
                             available, &size, made.out()));
  if (size % sizeof(typename Buffer::value_type) != 0)
    fail(errc::invalid, "make_buffer: the native buffer's size is not a whole number of elements; "
                        "use a smaller type");
  decltype(std::declval<Buffer>().get_range()) whole;
  whole += 1;
  whole[0] = size / sizeof(typename Buffer::value_type);
  return access::make<Buffer>(std::move(made), whole);
}

inline void require_opencl(backend given) {
  if (given != backend::opencl)
    fail(errc::backend_mismatch, "opencl::has_extension: the object is of another backend");
}

} // namespace detail

/// OpenCL objects are retained for the caller. Others are borrowed while `syclObject` lives.
template <backend Backend, class T> backend_return_t<Backend, T> get_native(const T &syclObject) {
  return detail::natives_of<Backend, T>(detail::access::raw(syclObject), OXSYCL_NATIVE_FLAG_RETAIN);
}

template <backend Backend>
platform make_platform(const backend_input_t<Backend, platform> &backendObject) {
  return detail::ask_object<platform, oxsycl_platform>(
      oxsycl_platform_import, detail::backend_code<Backend>(), detail::input_bits(backendObject));
}

template <backend Backend>
device make_device(const backend_input_t<Backend, device> &backendObject) {
  return detail::ask_object<device, oxsycl_device>(
      oxsycl_device_import, detail::backend_code<Backend>(), detail::input_bits(backendObject));
}

template <backend Backend>
context make_context(const backend_input_t<Backend, context> &backendObject,
                     const async_handler &asyncHandler = {}) {
  auto desc = detail::sized<oxsycl_context_desc>();
  std::vector<detail::late<const oxsycl_device *, backend_traits<Backend>>> devices;
  if constexpr (std::is_class_v<backend_input_t<Backend, context>>)
    for (const device &dev : backendObject.DeviceList) devices.push_back(detail::access::raw(dev));
  desc.devices = devices.data();
  desc.device_count = devices.size();
  detail::set_async_handler(desc, asyncHandler);
  return detail::ask_object<context, oxsycl_context>(
      oxsycl_context_import, detail::backend_code<Backend>(), detail::input_bits(backendObject),
      detail::input_owner(backendObject), &desc);
}

template <backend Backend>
queue make_queue(const backend_input_t<Backend, queue> &backendObject, const context &targetContext,
                 const async_handler &asyncHandler = {}) {
  const std::uintptr_t native = detail::input_bits(backendObject);
  oxsycl_queue_desc desc;
  if constexpr (std::is_class_v<backend_input_t<Backend, queue>>)
    desc = detail::describe_queue(&targetContext, &backendObject.Device, &asyncHandler,
                                  backendObject.Properties);
  else
    desc = detail::describe_queue(&targetContext, nullptr, &asyncHandler, {});
  return detail::ask_object<queue, oxsycl_queue>(oxsycl_queue_import,
                                                 detail::backend_code<Backend>(), native,
                                                 detail::input_owner(backendObject), &desc);
}

template <backend Backend>
event make_event(const backend_input_t<Backend, event> &backendObject,
                 const context &targetContext) {
  std::vector<detail::late<std::uintptr_t, backend_traits<Backend>>> natives;
  oxsycl_owned owner = {};
  if constexpr (detail::is_native_list<backend_input_t<Backend, event>>) {
    for (auto native : backendObject) natives.push_back(detail::native_bits(native));
  } else {
    natives.push_back(detail::input_bits(backendObject));
    owner = detail::input_owner(backendObject);
  }
  return detail::ask_object<event, oxsycl_event>(
      oxsycl_event_import, detail::backend_code<Backend>(), detail::access::raw(targetContext),
      natives.data(), natives.size(), owner);
}

template <backend Backend, detail::when<Backend == backend::opencl> = 0>
event make_event(typename detail::native_type<Backend, event>::handle backendObject,
                 const context &targetContext) {
  return make_event<Backend>(backend_input_t<Backend, event>{backendObject}, targetContext);
}

template <backend Backend, typename T, int Dimensions = 1,
          typename AllocatorT = buffer_allocator<std::remove_const_t<T>>>
buffer<T, Dimensions, AllocatorT>
make_buffer(const backend_input_t<Backend, buffer<T, Dimensions, AllocatorT>> &backendObject,
            const context &targetContext, const event &availableEvent) {
  return detail::import_buffer<Backend, buffer<T, Dimensions, AllocatorT>>(
      backendObject, targetContext, detail::access::raw(availableEvent));
}

template <backend Backend, typename T, int Dimensions = 1,
          typename AllocatorT = buffer_allocator<std::remove_const_t<T>>>
buffer<T, Dimensions, AllocatorT>
make_buffer(const backend_input_t<Backend, buffer<T, Dimensions, AllocatorT>> &backendObject,
            const context &targetContext) {
  return detail::import_buffer<Backend, buffer<T, Dimensions, AllocatorT>>(backendObject,
                                                                           targetContext, nullptr);
}

template <backend Backend, bundle_state State>
kernel_bundle<State>
make_kernel_bundle(const backend_input_t<Backend, kernel_bundle<State>> &backendObject,
                   const context &targetContext) {
  const std::uintptr_t native = detail::input_bits(backendObject);
  try {
    return detail::ask_object<kernel_bundle<State>, oxsycl_bundle>(
        oxsycl_bundle_import, detail::backend_code<Backend>(), detail::access::raw(targetContext),
        &native, std::size_t{1}, detail::input_owner(backendObject),
        static_cast<std::uint32_t>(State), nullptr);
  } catch (const exception &error) {
    // The specification has this function, unlike create_bundle, report all of a driver's errors
    // with one code.
    if (error.code() == errc::build) detail::fail(errc::invalid, error.what());
    throw;
  }
}

template <backend Backend>
kernel make_kernel(const backend_input_t<Backend, kernel> &backendObject,
                   const context &targetContext) {
  const oxsycl_bundle *bundle = nullptr;
  if constexpr (std::is_class_v<backend_input_t<Backend, kernel>>)
    bundle = detail::access::raw(backendObject.KernelBundle);
  return detail::ask_object<kernel, oxsycl_kernel>(
      oxsycl_kernel_import, detail::backend_code<Backend>(), detail::access::raw(targetContext),
      detail::input_bits(backendObject), detail::input_owner(backendObject), bundle);
}

namespace opencl {

template <class Param = info::platform::extensions>
bool has_extension(const platform &syclPlatform, const std::string &extension) {
  detail::require_opencl(syclPlatform.get_backend());
  return detail::contains(syclPlatform.get_info<Param>(), extension);
}
template <class Param = info::device::extensions>
bool has_extension(const device &syclDevice, const std::string &extension) {
  detail::require_opencl(syclDevice.get_backend());
  return detail::contains(syclDevice.get_info<Param>(), extension);
}

/// The caller includes <CL/cl.h> and links the OpenCL loader.
template <typename T> std::uint32_t get_reference_count(T object) {
  // The numbers are the CL_..._REFERENCE_COUNT of each kind.
  std::uint32_t count = 0;
  if constexpr (std::is_same_v<T, cl_device_id>)
    clGetDeviceInfo(object, 0x1047, sizeof count, &count, nullptr);
  else if constexpr (std::is_same_v<T, cl_context>)
    clGetContextInfo(object, 0x1080, sizeof count, &count, nullptr);
  else if constexpr (std::is_same_v<T, cl_command_queue>)
    clGetCommandQueueInfo(object, 0x1092, sizeof count, &count, nullptr);
  else if constexpr (std::is_same_v<T, cl_mem>)
    clGetMemObjectInfo(object, 0x1105, sizeof count, &count, nullptr);
  else if constexpr (std::is_same_v<T, cl_program>)
    clGetProgramInfo(object, 0x1160, sizeof count, &count, nullptr);
  else if constexpr (std::is_same_v<T, cl_kernel>)
    clGetKernelInfo(object, 0x1192, sizeof count, &count, nullptr);
  else
    clGetEventInfo(object, 0x11D2, sizeof count, &count, nullptr);
  if (count == 0)
    detail::fail(errc::invalid, "get_reference_count: OpenCL does not know this object");
  return count;
}

} // namespace opencl
} // namespace ox_v2
} // namespace sycl
