// Reports host code that uses an accessor's data outside its command.
//
// Under a plain compiler, kernels run the same accessor code as the host, and a check at each
// subscript would stop vectorisation. So the loop around a kernel gives the optimiser a fact from
// which it can prove the checks unnecessary.
#pragma once

#include <sycl/detail/hw/kernel_code.hpp>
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

#endif

} // namespace detail
} // namespace ox_v2
} // namespace sycl
