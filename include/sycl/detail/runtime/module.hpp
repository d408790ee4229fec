// Tells the library when this executable or shared library loads and unloads.
#pragma once

#include <oxsycl/oxsycl.h>
#include <sycl/detail/config.hpp>

extern "C" OXSYCL_HIDDEN void *__dso_handle;

namespace sycl {
inline namespace ox_v2 {
namespace detail {

OXSYCL_HIDDEN inline const void *this_module() noexcept {
  return static_cast<const void *>(&__dso_handle);
}

#ifdef OXSYCL_TARGET_HOST
// Each translation unit runs the two functions below; only the first to do so calls the library.
OXSYCL_HIDDEN inline bool module_is_registered = false;

// 101 is the earliest priority that programs may use. So these run before users' static objects are
// constructed, and after they are destroyed.
OXSYCL_HIDDEN __attribute__((constructor(101))) inline void register_module() {
  if (!module_is_registered) oxsycl_module_register(this_module());
  module_is_registered = true;
}

OXSYCL_HIDDEN __attribute__((destructor(101))) inline void unregister_module() {
  if (module_is_registered) oxsycl_module_unregister(this_module());
  module_is_registered = false;
}
#endif

} // namespace detail
} // namespace ox_v2
} // namespace sycl
