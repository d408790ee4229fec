// sycl_ext_oneapi_free_function_kernels.
#pragma once

#include <sycl/ext/oneapi/enqueue_functions.hpp>
#include <sycl/kernel_bundle_functions.hpp>

#define SYCL_EXT_ONEAPI_FREE_FUNCTION_KERNELS 1

namespace sycl {
inline namespace ox_v2 {
namespace ext::oneapi::experimental {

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

// In these, `target` is a queue or a handler.

template <auto *Func, typename Target, sycl::detail::if_queue_or_handler<Target> = 0,
          typename... Args>
void single_task(Target &&target, const kernel_function_s<Func> &, Args &&...args) {
  sycl::detail::enqueue(target, [&](handler &h) {
    sycl::detail::free_function<Func>::set_args(h, std::forward<Args>(args)...);
    sycl::detail::check(oxsycl_handler_set_kernel(sycl::detail::access::raw(h),
                                                  sycl::detail::registered_function<Func>()));
  });
}

template <auto *Func, typename Target, sycl::detail::if_queue_or_handler<Target> = 0,
          int Dimensions, typename... Args>
void nd_launch(Target &&target, nd_range<Dimensions> r, const kernel_function_s<Func> &k,
               Args &&...args) {
  sycl::detail::enqueue(target, [&](handler &h) {
    sycl::detail::set_nd_range(sycl::detail::access::raw(h), r.get_global_range(),
                               r.get_local_range());
    single_task(h, k, std::forward<Args>(args)...);
  });
}

template <auto *Func, typename Target, sycl::detail::if_queue_or_handler<Target> = 0,
          int Dimensions, typename Properties, typename... Args>
void nd_launch(Target &&target, launch_config<nd_range<Dimensions>, Properties> config,
               const kernel_function_s<Func> &k, Args &&...args) {
  if constexpr (!sycl::detail::asks_for_scratch<Properties>)
    nd_launch(target, config.get_range(), k, std::forward<Args>(args)...);
  else
    sycl::detail::enqueue(target, [&](handler &h) {
      sycl::detail::launch_with_scratch(
          sycl::detail::access::raw(h), config.bytes,
          [&](auto &&...moved) { nd_launch(h, config.get_range(), k, moved...); }, args...);
    });
}

} // namespace ext::oneapi::experimental
} // namespace ox_v2
} // namespace sycl
