// DPC++'s queue properties that only tune its submission. A queue takes them and does not keep
// them: it makes a native event only for an event that is used, and it never batches commands.
#pragma once

#include <sycl/detail/fwd.hpp>
#include <sycl/property_list.hpp>

namespace sycl {
inline namespace ox_v2 {

namespace ext::oneapi::property::queue {
struct discard_events : sycl::detail::property_base<sycl::detail::property_key::discard_events> {};
} // namespace ext::oneapi::property::queue

namespace ext::intel::property::queue {
struct immediate_command_list
    : sycl::detail::property_base<sycl::detail::property_key::immediate_command_list> {};
struct no_immediate_command_list
    : sycl::detail::property_base<sycl::detail::property_key::no_immediate_command_list> {};
} // namespace ext::intel::property::queue

template <>
struct is_property_of<ext::oneapi::property::queue::discard_events, queue> : std::true_type {};
template <>
struct is_property_of<ext::intel::property::queue::immediate_command_list, queue> : std::true_type {
};
template <>
struct is_property_of<ext::intel::property::queue::no_immediate_command_list, queue>
    : std::true_type {};

} // namespace ox_v2
} // namespace sycl
