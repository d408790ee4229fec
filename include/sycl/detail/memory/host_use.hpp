// Reports host code that reaches for data which exists only in a command.
//
// Under a plain compiler the same accessor code runs in kernels, where a test at each subscript
// would stop vectorisation. So a kernel's loop lets the optimiser prove that it needs no such
// tests.
#pragma once

#include <sycl/detail/runtime/handle.hpp>

#include <exception>

namespace sycl::detail {

/// How to report the mistake. SYCL declares `get_pointer`, `begin` and the like `noexcept`.
enum class on_misuse { throw_exception, terminate };

#ifdef OXSYCL_TARGET_HOST

[[noreturn]]
__attribute__((cold, noinline)) inline void terminate_with(const char *message) noexcept {
  // The terminate handler prints the exception that is being handled.
  try {
    fail(errc::accessor, message);
  } catch (...) {
    std::terminate();
  }
}

[[noreturn]] OXSYCL_INLINE void report_misuse(on_misuse action, const char *message) {
  if (action == on_misuse::terminate) terminate_with(message);
  fail(errc::accessor, message);
}

#if defined(__OPTIMIZE__) && !defined(OXSYCL_COMPILER)
/// Always true. It is weak, so the optimiser learns that only from `begin_kernel_code`.
// NOLINTNEXTLINE(misc-definitions-in-headers)
OXSYCL_HIDDEN __attribute__((weak, const)) bool opaque_truth() noexcept { return true; }

/// Marks the code that follows, with all that is inlined into it, as a kernel's. It emits nothing.
OXSYCL_INLINE void begin_kernel_code() noexcept {
  if (!opaque_truth()) __builtin_unreachable();
}

/// A constant. It is false in a kernel's functions that were not inlined, which keep their tests.
OXSYCL_INLINE bool is_known_kernel_code() noexcept {
  const bool truth = opaque_truth();
  return __builtin_constant_p(truth);
}
#else
OXSYCL_INLINE void begin_kernel_code() noexcept {}
OXSYCL_INLINE bool is_known_kernel_code() noexcept { return false; }
#endif

#endif

} // namespace sycl::detail
