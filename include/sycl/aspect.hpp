// SYCL 2020: "Aspects", "Aspect traits".
#pragma once

#include <oxsycl/oxsycl.h>

#include <cstdint>
#include <type_traits>

namespace sycl {
inline namespace ox_v2 {

enum class aspect : std::uint32_t {
#pragma push_macro("__SYCL_ASPECT")
#undef __SYCL_ASPECT
// NOLINTNEXTLINE(bugprone-reserved-identifier, bugprone-macro-parentheses): see aspects.def
#define __SYCL_ASPECT(name, number) name = number,
#include <sycl/info/aspects.def>
#pragma pop_macro("__SYCL_ASPECT")
  // Earlier names.
  ext_oneapi_ballot_group = ext_oneapi_fragment,
  ext_oneapi_opportunistic_group = ext_oneapi_fragment,
  ext_oneapi_fixed_size_group = ext_oneapi_chunk,
  ext_oneapi_tangle_group = ext_oneapi_tangle,
};

// Devices are found at run time, and plug-ins add more. So any aspect may be present on some
// device, and none is certain on all.
template <aspect Aspect> struct any_device_has : std::true_type {};
template <aspect Aspect> struct all_devices_have : std::false_type {};

template <aspect A> inline constexpr bool any_device_has_v = any_device_has<A>::value;
template <aspect A> inline constexpr bool all_devices_have_v = all_devices_have<A>::value;

} // namespace ox_v2
} // namespace sycl
