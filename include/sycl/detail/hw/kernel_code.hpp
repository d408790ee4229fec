// Lets code ask, at compile time, whether it was inlined into the loop around a kernel.
#pragma once

#include <sycl/detail/config.hpp>

#ifdef OXSYCL_TARGET_HOST
namespace sycl {
inline namespace ox_v2 {
namespace detail {

#if defined(__OPTIMIZE__) && !defined(OXSYCL_COMPILER)
/// Always returns true. It is weak, so the optimiser knows the result only after
/// `begin_kernel_code`.
// NOLINTNEXTLINE(misc-definitions-in-headers)
OXSYCL_HIDDEN __attribute__((weak, const)) bool opaque_truth() noexcept { return true; }

/// Marks the code that follows, and everything inlined into it, as kernel code. It emits no
/// instructions.
OXSYCL_INLINE void begin_kernel_code() noexcept {
  if (!opaque_truth()) __builtin_unreachable();
}

/// Whether the caller is known to be kernel code, as a compile-time constant. It is false in
/// functions that a kernel calls but that were not inlined, so those keep their checks.
OXSYCL_INLINE bool is_known_kernel_code() noexcept {
  const bool truth = opaque_truth();
  return __builtin_constant_p(truth);
}
#else
OXSYCL_INLINE void begin_kernel_code() noexcept {}
OXSYCL_INLINE bool is_known_kernel_code() noexcept { return false; }
#endif

} // namespace detail
} // namespace ox_v2
} // namespace sycl
#endif
