// The properties of kernels and device functions: sycl_ext_oneapi_virtual_functions,
// sycl_ext_oneapi_kernel_properties and the marks of free function kernels.
#pragma once

#include <sycl/aspect.hpp>
#include <sycl/detail/config.hpp>
#include <sycl/ext/oneapi/properties.hpp>

#include <cstddef>
#include <cstdint>

#define SYCL_EXT_ONEAPI_VIRTUAL_FUNCTIONS 1

// To a plain compiler, every function may be a kernel and may be called indirectly.
#ifdef __SYCL_DEVICE_ONLY__
#define OXSYCL_ANNOTATE(note)                                                                      \
  __attribute__((annotate("oxsycl.property", +(note).kind, +(note).a, +(note).b, +(note).c)))
#else
#define OXSYCL_ANNOTATE(note)
#endif

#define SYCL_EXT_ONEAPI_FUNCTION_PROPERTY(...) OXSYCL_ANNOTATE(::sycl::detail::note_of(__VA_ARGS__))

namespace sycl {
namespace detail {

template <class Key> struct sizes_key : extension_key {
  template <std::size_t... Sizes>
  using value_t = ext::oneapi::experimental::property_value<Key, std::index_sequence<Sizes...>>;
};

} // namespace detail

namespace ext::oneapi::experimental {

struct properties_tag {};

struct nd_range_kernel_key : sycl::detail::extension_key {
  template <int Dims>
  using value_t = property_value<nd_range_kernel_key, std::integral_constant<int, Dims>>;
};
template <int Dims> struct property_value<nd_range_kernel_key, std::integral_constant<int, Dims>> {
  static_assert(Dims >= 1 && Dims <= 3, "a kernel has one to three dimensions");
  using key_t = nd_range_kernel_key;
  static constexpr int dimensions = Dims;
};
template <int Dims> inline constexpr nd_range_kernel_key::value_t<Dims> nd_range_kernel{};

struct single_task_kernel_key : sycl::detail::extension_key {
  using value_t = property_value<single_task_kernel_key>;
};
inline constexpr single_task_kernel_key::value_t single_task_kernel{};

struct indirectly_callable_key : sycl::detail::extension_key {
  template <class Set> using value_t = property_value<indirectly_callable_key, Set>;
};
template <class Set>
inline constexpr indirectly_callable_key::value_t<Set> indirectly_callable_in{};
inline constexpr indirectly_callable_key::value_t<void> indirectly_callable{};

struct calls_indirectly_key : sycl::detail::extension_key {
  template <class... Sets> using value_t = property_value<calls_indirectly_key, Sets...>;
};
template <class... Sets>
inline constexpr calls_indirectly_key::value_t<Sets...> assume_indirect_calls_to{};
inline constexpr calls_indirectly_key::value_t<void> assume_indirect_calls{};

struct work_group_size_key : sycl::detail::sizes_key<work_group_size_key> {};
template <std::size_t... Sizes>
inline constexpr work_group_size_key::value_t<Sizes...> work_group_size{};

struct work_group_size_hint_key : sycl::detail::sizes_key<work_group_size_hint_key> {};
template <std::size_t... Sizes>
inline constexpr work_group_size_hint_key::value_t<Sizes...> work_group_size_hint{};

struct sub_group_size_key : sycl::detail::sizes_key<sub_group_size_key> {};
template <std::uint32_t Size> inline constexpr sub_group_size_key::value_t<Size> sub_group_size{};

struct device_has_key : sycl::detail::extension_key {
  template <aspect... Aspects>
  using value_t =
      property_value<device_has_key,
                     std::integer_sequence<unsigned, static_cast<unsigned>(Aspects)...>>;
};
template <aspect... Aspects> inline constexpr device_has_key::value_t<Aspects...> device_has{};

} // namespace ext::oneapi::experimental

namespace detail {

namespace oneapi = ext::oneapi::experimental;

/// A property as oxsycl-c++ reads it.
struct property_note {
  enum : std::uint64_t { none, kernel, callable, group_size, group_hint, sub_group_size, aspects };
  std::uint64_t kind = none;
  std::uint64_t a = 0;
  std::uint64_t b = 0;
  std::uint64_t c = 0;
};

template <class Key, class... Values>
constexpr property_note note_of(oneapi::property_value<Key, Values...>) {
  if (std::is_same_v<Key, oneapi::indirectly_callable_key>) return {property_note::callable};
  if (std::is_same_v<Key, oneapi::calls_indirectly_key>)
    return {property_note::aspects, 0, OXSYCL_ASPECT_EXT_ONEAPI_VIRTUAL_FUNCTIONS};
  const bool kernel = std::is_same_v<Key, oneapi::nd_range_kernel_key> ||
                      std::is_same_v<Key, oneapi::single_task_kernel_key>;
  return {kernel ? property_note::kernel : property_note::none};
}

template <class Key, std::size_t... Sizes>
constexpr property_note note_of(oneapi::property_value<Key, std::index_sequence<Sizes...>>) {
  static_assert(sizeof...(Sizes) >= 1 && sizeof...(Sizes) <= 3 && ((Sizes != 0) && ...),
                "this property takes one to three sizes, none of them zero");
  if (std::is_same_v<Key, oneapi::work_group_size_key>)
    return {property_note::group_size, Sizes...};
  if (std::is_same_v<Key, oneapi::sub_group_size_key>)
    return {property_note::sub_group_size, Sizes...};
  return {property_note::group_hint, Sizes...};
}

/// In the note, `a` has a bit for each core aspect, and `b` is the number of an extension's aspect.
template <unsigned... Aspects>
constexpr property_note note_of(
    oneapi::property_value<oneapi::device_has_key, std::integer_sequence<unsigned, Aspects...>>) {
  return {property_note::aspects, (0 | ... | (Aspects < 64 ? std::uint64_t{1} << Aspects % 64 : 0)),
          (0 | ... | (Aspects < 64 ? 0 : Aspects))};
}

/// What a functor returns from `get(properties_tag)`.
template <class F, class = void> struct properties_of {
  using type = oneapi::empty_properties_t;
};
template <class F>
struct properties_of<F, std::enable_if_t<oneapi::is_property_list_v<std::decay_t<
                            decltype(std::declval<F &>().get(oneapi::properties_tag{}))>>>> {
  using type = std::decay_t<decltype(std::declval<F &>().get(oneapi::properties_tag{}))>;
};

} // namespace detail
} // namespace sycl
