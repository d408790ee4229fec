// Which address space a generic pointer points into.
#pragma once

#include <sycl/access.hpp>
#include <sycl/detail/config.hpp>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

constexpr bool is_global(sycl::access::address_space space) {
  return space == sycl::access::address_space::global_space ||
         space == sycl::access::address_space::ext_intel_global_device_space ||
         space == sycl::access::address_space::ext_intel_global_host_space;
}

/// A CPU has one address space, which serves as all of them.
template <sycl::access::address_space Space> bool is_in([[maybe_unused]] const void *address) {
  using space [[maybe_unused]] = sycl::access::address_space;
#if defined(OXSYCL_TARGET_SPIRV)
  // The numbers are SPIR-V's storage classes.
  if constexpr (is_global(Space))
    return __builtin_spirv_generic_cast_to_ptr_explicit(address, 5) != nullptr;
  if constexpr (Space == space::local_space)
    return __builtin_spirv_generic_cast_to_ptr_explicit(address, 4) != nullptr;
  if constexpr (Space == space::private_space)
    return __builtin_spirv_generic_cast_to_ptr_explicit(address, 7) != nullptr;
#elif defined(OXSYCL_TARGET_PTX)
  if constexpr (is_global(Space)) return __nvvm_isspacep_global(address);
  if constexpr (Space == space::local_space) return __nvvm_isspacep_shared(address);
  if constexpr (Space == space::private_space) return __nvvm_isspacep_local(address);
#endif
  return true;
}

template <sycl::access::address_space Space, class T> T *null_unless_in(T *address) {
  return is_in<Space>(const_cast<const std::remove_cv_t<T> *>(address)) ? address : nullptr;
}

} // namespace detail
} // namespace ox_v2
} // namespace sycl
