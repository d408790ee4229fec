// sycl::ext::oneapi::experimental::printf: formatted output from a kernel.
#pragma once

#include <sycl/detail/config.hpp>
#include <sycl/half.hpp>

#include <type_traits>

#ifdef OXSYCL_TARGET_SPIRV
int __spirv_ocl_printf(const char *format, ...);
#elif defined(OXSYCL_TARGET_PTX)
// The device library defines this wrapper, because here vprintf may already name the C library's
// function.
extern "C" int __sycl_vprintf(const char *format, const void *arguments);
#endif

namespace sycl {
inline namespace ox_v2 {
namespace detail {

/// The value as C passes it to a variadic function.
template <class T> OXSYCL_INLINE auto promoted(const T &value) {
  if constexpr (std::is_same_v<T, float> || is_narrow_float<T>) {
    return static_cast<double>(static_cast<float>(value));
  } else if constexpr (std::is_enum_v<T>) {
    return +static_cast<std::underlying_type_t<T>>(value);
  } else if constexpr (std::is_class_v<T>) {
    static_assert(std::is_convertible_v<T, std::size_t>,
                  "printf takes numbers, pointers and one-dimensional ids; pass the elements");
    return static_cast<std::size_t>(value);
  } else {
    return +value;
  }
}

#ifdef OXSYCL_TARGET_PTX
/// Stores an argument at its natural alignment.
template <class T> void pack_argument(char *block, unsigned &offset, T value) {
  offset = (offset + sizeof(T) - 1) / sizeof(T) * sizeof(T);
  __builtin_memcpy(block + offset, &value, sizeof(T));
  offset += sizeof(T);
}
#endif

} // namespace detail

namespace ext::oneapi::experimental {

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-security"
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
/// In SPIR-V, the format and each argument of %s must be string literals.
template <class... Args> OXSYCL_INLINE int printf(const char *format, Args... args) {
#if defined(OXSYCL_TARGET_SPIRV)
  return __spirv_ocl_printf(format, sycl::detail::promoted(args)...);
#elif defined(OXSYCL_TARGET_PTX)
  alignas(8) char block[8 * sizeof...(Args) + 8];
  [[maybe_unused]] unsigned offset = 0;
  (sycl::detail::pack_argument(block, offset, sycl::detail::promoted(args)), ...);
  return __sycl_vprintf(format, block);
#else
  return __builtin_printf(format, sycl::detail::promoted(args)...);
#endif
}
#pragma GCC diagnostic pop

} // namespace ext::oneapi::experimental
} // namespace ox_v2
} // namespace sycl
