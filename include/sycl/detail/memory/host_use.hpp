// Reports host code that uses an accessor's data outside its command.
//
// Under a plain compiler, kernels run the same accessor code as the host, and a check at each
// subscript would stop vectorisation. So the loop around a kernel gives the optimiser a fact from
// which it can prove the checks unnecessary.
#pragma once

#include <sycl/detail/runtime/handle.hpp>

#include <exception>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

/// How to report the mistake. Functions that SYCL declares `noexcept`, such as `get_pointer` and
/// `begin`, must terminate.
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

#endif

} // namespace detail
} // namespace ox_v2
} // namespace sycl
