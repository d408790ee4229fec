// sycl_ext_oneapi_free_function_queries: the calling work-item, in any kind of kernel.
#pragma once

#include <sycl/item.hpp>
#include <sycl/nd_item.hpp>

#define SYCL_EXT_ONEAPI_FREE_FUNCTION_QUERIES 1

namespace sycl {
inline namespace ox_v2 {
namespace ext::oneapi::this_work_item {

/// The result does not include an nd_range's deprecated offset.
template <int Dimensions> OXSYCL_INLINE nd_item<Dimensions> get_nd_item() {
  return sycl::detail::access::make<nd_item<Dimensions>>(sycl::detail::hw::find_work_item(true));
}

template <int Dimensions> OXSYCL_INLINE group<Dimensions> get_work_group() {
  return get_nd_item<Dimensions>().get_group();
}

OXSYCL_INLINE sub_group get_sub_group() {
  return sycl::detail::access::make<sub_group>(sycl::detail::hw::find_work_item(false));
}

} // namespace ext::oneapi::this_work_item
} // namespace ox_v2
} // namespace sycl

namespace sycl {
inline namespace ox_v2 {
namespace ext::oneapi::experimental {

template <int Dimensions>
OXSYCL_DEPRECATED("use this_work_item::get_nd_item")
OXSYCL_INLINE id<Dimensions> this_id() {
  return this_work_item::get_nd_item<Dimensions>().get_global_id();
}

template <int Dimensions>
OXSYCL_DEPRECATED("use this_work_item::get_nd_item")
OXSYCL_INLINE item<Dimensions, false> this_item() {
  const nd_item<Dimensions> caller = this_work_item::get_nd_item<Dimensions>();
  return sycl::detail::access::make<item<Dimensions, false>>(caller.get_global_id(),
                                                             caller.get_global_range());
}

template <int Dimensions>
OXSYCL_DEPRECATED("use this_work_item::get_nd_item")
OXSYCL_INLINE nd_item<Dimensions> this_nd_item() {
  return this_work_item::get_nd_item<Dimensions>();
}

template <int Dimensions>
OXSYCL_DEPRECATED("use this_work_item::get_work_group")
OXSYCL_INLINE group<Dimensions> this_group() {
  return this_work_item::get_work_group<Dimensions>();
}

OXSYCL_DEPRECATED("use this_work_item::get_sub_group") OXSYCL_INLINE sub_group this_sub_group() {
  return this_work_item::get_sub_group();
}

} // namespace ext::oneapi::experimental
} // namespace ox_v2
} // namespace sycl
