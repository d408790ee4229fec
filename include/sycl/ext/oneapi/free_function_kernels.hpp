// sycl_ext_oneapi_free_function_kernels.
#pragma once

#include <sycl/kernel_bundle_functions.hpp>
#include <sycl/queue.hpp>

#define SYCL_EXT_ONEAPI_FREE_FUNCTION_KERNELS 1

namespace sycl::ext::oneapi::experimental {

template <auto *Func> struct kernel_function_s {};
template <auto *Func> inline constexpr kernel_function_s<Func> kernel_function{};

template <auto *Func> kernel_id get_kernel_id() { return sycl::detail::free_function_id<Func>(); }

template <auto *Func, bundle_state State>
kernel_bundle<State> get_kernel_bundle(const context &ctxt,
                                       const sycl::detail::devices_for<State> &devs) {
  return sycl::get_kernel_bundle<State>(ctxt, devs, {get_kernel_id<Func>()});
}

template <auto *Func, bundle_state State>
kernel_bundle<State> get_kernel_bundle(const context &ctxt) {
  return get_kernel_bundle<Func, State>(ctxt, sycl::detail::devices_of<State>(ctxt));
}

template <auto *Func, bundle_state State>
bool has_kernel_bundle(const context &ctxt, const sycl::detail::devices_for<State> &devs) {
  return sycl::has_kernel_bundle<State>(ctxt, devs, {get_kernel_id<Func>()});
}

template <auto *Func, bundle_state State> bool has_kernel_bundle(const context &ctxt) {
  return has_kernel_bundle<Func, State>(ctxt, sycl::detail::devices_of<State>(ctxt));
}

template <auto *Func> bool is_compatible(const device &dev) {
  return sycl::is_compatible<kernel_function_s<Func>>({get_kernel_id<Func>()}, dev);
}

template <auto *Func, typename Param, typename... Device>
typename Param::return_type get_kernel_info(const context &ctxt, const Device &...dev) {
  const auto bundle = get_kernel_bundle<Func, bundle_state::executable>(ctxt);
  return bundle.template ext_oneapi_get_kernel<Func>().template get_info<Param>(dev...);
}

template <auto *Func, typename Param> typename Param::return_type get_kernel_info(const queue &q) {
  return get_kernel_info<Func, Param>(q.get_context(), q.get_device());
}

template <auto *Func, typename... Args>
void single_task(handler &h, kernel_function_s<Func>, Args &&...args) {
  sycl::detail::free_function<Func>::set_args(h, std::forward<Args>(args)...);
  sycl::detail::check(oxsycl_handler_set_kernel(sycl::detail::access::raw(h),
                                                sycl::detail::registered_function<Func>()));
}

template <auto *Func, typename... Args>
void single_task(queue q, kernel_function_s<Func> k, Args &&...args) {
  q.submit([&](handler &h) { single_task(h, k, std::forward<Args>(args)...); });
}

template <auto *Func, int Dimensions, typename... Args>
void nd_launch(handler &h, nd_range<Dimensions> r, kernel_function_s<Func> k, Args &&...args) {
  sycl::detail::set_nd_range(sycl::detail::access::raw(h), r.get_global_range(),
                             r.get_local_range());
  single_task(h, k, std::forward<Args>(args)...);
}

template <auto *Func, int Dimensions, typename... Args>
void nd_launch(queue q, nd_range<Dimensions> r, kernel_function_s<Func> k, Args &&...args) {
  q.submit([&](handler &h) { nd_launch(h, r, k, std::forward<Args>(args)...); });
}

} // namespace sycl::ext::oneapi::experimental
