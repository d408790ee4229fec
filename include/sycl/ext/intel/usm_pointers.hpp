// sycl_ext_intel_usm_address_spaces: pointers that say whether they are to device or host memory.
#pragma once

#include <sycl/multi_ptr.hpp>

#define SYCL_EXT_INTEL_USM_ADDRESS_SPACES 2

namespace sycl {
inline namespace ox_v2 {
namespace ext::intel {

template <typename T, access::decorated D = access::decorated::legacy>
using device_ptr = multi_ptr<T, access::address_space::ext_intel_global_device_space, D>;
template <typename T, access::decorated D = access::decorated::legacy>
using host_ptr = multi_ptr<T, access::address_space::ext_intel_global_host_space, D>;

template <typename T> using raw_device_ptr = device_ptr<T, access::decorated::no>;
template <typename T> using raw_host_ptr = host_ptr<T, access::decorated::no>;
template <typename T> using decorated_device_ptr = device_ptr<T, access::decorated::yes>;
template <typename T> using decorated_host_ptr = host_ptr<T, access::decorated::yes>;

} // namespace ext::intel

template <typename T, access::decorated D = access::decorated::legacy>
using device_ptr OXSYCL_DEPRECATED("use ext::intel::device_ptr") = ext::intel::device_ptr<T, D>;
template <typename T, access::decorated D = access::decorated::legacy>
using host_ptr OXSYCL_DEPRECATED("use ext::intel::host_ptr") = ext::intel::host_ptr<T, D>;

} // namespace ox_v2
} // namespace sycl
