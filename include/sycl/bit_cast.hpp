// bit_cast, which the standard library has only from C++20.
#pragma once

#include <sycl/detail/config.hpp>

#include <type_traits>

namespace sycl {
inline namespace ox_v2 {

/// `None` is always empty. It makes a program's own bit_cast the better match, where
/// argument-dependent lookup finds this one too.
template <typename To, typename From, typename... None>
constexpr std::enable_if_t<sizeof...(None) == 0 && sizeof(To) == sizeof(From) &&
                               std::is_trivially_copyable_v<To> &&
                               std::is_trivially_copyable_v<From>,
                           To>
bit_cast(const From &from, None...) noexcept {
  return __builtin_bit_cast(To, from);
}

} // namespace ox_v2
} // namespace sycl
