// The properties of a device_global. They tune it for FPGAs, and change nothing here.
#pragma once

#include <sycl/detail/fwd.hpp>
#include <sycl/ext/oneapi/properties.hpp>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

struct variable_key : extension_key {};

template <class Key, class Value> struct variable_key_with : variable_key {
  template <Value V>
  using value_t = ext::oneapi::experimental::property_value<Key, std::integral_constant<Value, V>>;
};

} // namespace detail

namespace ext::oneapi::experimental {

struct device_image_scope_key : sycl::detail::variable_key {
  using value_t = property_value<device_image_scope_key>;
};
inline constexpr device_image_scope_key::value_t device_image_scope{};

enum class host_access_enum { read, write, read_write, none };
struct host_access_key : sycl::detail::variable_key_with<host_access_key, host_access_enum> {};
template <host_access_enum Access> inline constexpr host_access_key::value_t<Access> host_access{};
inline constexpr auto host_access_read = host_access<host_access_enum::read>;
inline constexpr auto host_access_write = host_access<host_access_enum::write>;
inline constexpr auto host_access_read_write = host_access<host_access_enum::read_write>;
inline constexpr auto host_access_none = host_access<host_access_enum::none>;

enum class init_mode_enum { reprogram, reset };
struct init_mode_key : sycl::detail::variable_key_with<init_mode_key, init_mode_enum> {};
template <init_mode_enum Trigger> inline constexpr init_mode_key::value_t<Trigger> init_mode{};
inline constexpr auto init_mode_reprogram = init_mode<init_mode_enum::reprogram>;
inline constexpr auto init_mode_reset = init_mode<init_mode_enum::reset>;

struct implement_in_csr_key : sycl::detail::variable_key_with<implement_in_csr_key, bool> {};
template <bool Enable> inline constexpr implement_in_csr_key::value_t<Enable> implement_in_csr{};
inline constexpr auto implement_in_csr_on = implement_in_csr<true>;
inline constexpr auto implement_in_csr_off = implement_in_csr<false>;

template <class Key, class T, class List>
struct is_property_key_of<Key, device_global<T, List>>
    : std::is_base_of<sycl::detail::variable_key, Key> {};

} // namespace ext::oneapi::experimental
} // namespace ox_v2
} // namespace sycl
