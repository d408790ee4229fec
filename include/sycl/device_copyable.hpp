// SYCL 2020: "Device copyable".
#pragma once

#include <sycl/detail/standard_parts.hpp>

#include <array>
#include <cstddef>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>

namespace sycl {
inline namespace ox_v2 {

template <typename T> struct is_device_copyable : std::is_trivially_copyable<T> {};
template <typename T> inline constexpr bool is_device_copyable_v = is_device_copyable<T>::value;

namespace detail {
template <typename... T>
using all_device_copyable = std::bool_constant<(is_device_copyable_v<T> && ...)>;
} // namespace detail

template <typename T> struct is_device_copyable<const T> : is_device_copyable<T> {};
template <typename T> struct is_device_copyable<volatile T> : is_device_copyable<T> {};
template <typename T> struct is_device_copyable<const volatile T> : is_device_copyable<T> {};

// An array of const is also a const array, so each qualifier needs a form of its own.
template <typename T, std::size_t N> struct is_device_copyable<T[N]> : is_device_copyable<T> {};
template <typename T, std::size_t N>
struct is_device_copyable<const T[N]> : is_device_copyable<T> {};
template <typename T, std::size_t N>
struct is_device_copyable<volatile T[N]> : is_device_copyable<T> {};
template <typename T, std::size_t N>
struct is_device_copyable<const volatile T[N]> : is_device_copyable<T> {};

template <typename T, std::size_t N>
struct is_device_copyable<std::array<T, N>>
    : std::bool_constant<N == 0 || is_device_copyable_v<T>> {};
template <typename T> struct is_device_copyable<std::optional<T>> : is_device_copyable<T> {};
template <typename T, typename U>
struct is_device_copyable<std::pair<T, U>> : detail::all_device_copyable<T, U> {};
template <typename... T>
struct is_device_copyable<std::tuple<T...>> : detail::all_device_copyable<T...> {};
template <typename... T>
struct is_device_copyable<std::variant<T...>> : detail::all_device_copyable<T...> {};

} // namespace ox_v2
} // namespace sycl
