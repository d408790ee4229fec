// The properties of kernels and device functions: sycl_ext_oneapi_virtual_functions,
// sycl_ext_oneapi_kernel_properties and the marks of free function kernels.
#pragma once

#include <sycl/aspect.hpp>
#include <sycl/detail/config.hpp>
#include <sycl/ext/oneapi/properties.hpp>

#include <array>
#include <cstddef>
#include <cstdint>

#define SYCL_EXT_ONEAPI_KERNEL_PROPERTIES 1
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
inline namespace ox_v2 {
namespace detail {

/// The base of the keys whose properties become part of a kernel when it is compiled.
struct kernel_key_base : extension_key {};

template <std::size_t Size> using size_constant = std::integral_constant<std::size_t, Size>;

template <class Key> struct sizes_key : kernel_key_base {
  template <std::size_t... Sizes>
  using value_t = ext::oneapi::experimental::property_value<Key, size_constant<Sizes>...>;
};

template <class Key, std::size_t First, std::size_t... Rest>
struct property_members<Key, size_constant<First>, size_constant<Rest>...> {
  static_assert(!std::is_base_of_v<kernel_key_base, Key> ||
                    (sizeof...(Rest) < 3 && First != 0 && ((Rest != 0) && ...)),
                "this property takes one to three sizes, none of them zero");

  constexpr std::size_t operator[](int dim) const {
    const std::size_t sizes[] = {First, Rest...};
    return sizes[dim];
  }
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

struct calls_indirectly_key : sycl::detail::kernel_key_base {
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

struct max_work_group_size_key : sycl::detail::sizes_key<max_work_group_size_key> {};
template <std::size_t... Sizes>
inline constexpr max_work_group_size_key::value_t<Sizes...> max_work_group_size{};

struct max_linear_work_group_size_key : sycl::detail::sizes_key<max_linear_work_group_size_key> {};
template <std::size_t Size>
inline constexpr max_linear_work_group_size_key::value_t<Size> max_linear_work_group_size{};

struct sub_group_size_key : sycl::detail::kernel_key_base {
  template <std::uint32_t Size>
  using value_t = property_value<sub_group_size_key, std::integral_constant<std::uint32_t, Size>>;
};
template <std::uint32_t Size> inline constexpr sub_group_size_key::value_t<Size> sub_group_size{};

struct device_has_key : sycl::detail::kernel_key_base {
  template <aspect... Aspects>
  using value_t = property_value<device_has_key, std::integral_constant<aspect, Aspects>...>;
};
template <aspect... Aspects>
struct property_value<device_has_key, std::integral_constant<aspect, Aspects>...> {
  using key_t = device_has_key;
  static constexpr std::array<aspect, sizeof...(Aspects)> value{Aspects...};
};
// A list of one would otherwise match the form for a single value just as well.
template <aspect Aspect>
struct property_value<device_has_key, std::integral_constant<aspect, Aspect>> {
  using key_t = device_has_key;
  static constexpr std::array<aspect, 1> value{Aspect};
};
template <aspect... Aspects> inline constexpr device_has_key::value_t<Aspects...> device_has{};

template <typename> struct has_compile_time_kernel_effect : std::false_type {};
template <class Key, class... Values>
struct has_compile_time_kernel_effect<property_value<Key, Values...>>
    : std::is_base_of<sycl::detail::kernel_key_base, Key> {};
template <typename PropertyT>
inline constexpr bool has_compile_time_kernel_effect_v =
    has_compile_time_kernel_effect<std::remove_const_t<PropertyT>>::value;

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

template <std::size_t... Sizes>
constexpr property_note
note_of(oneapi::property_value<oneapi::work_group_size_key, size_constant<Sizes>...>) {
  return {property_note::group_size, Sizes...};
}

template <std::size_t... Sizes>
constexpr property_note
note_of(oneapi::property_value<oneapi::work_group_size_hint_key, size_constant<Sizes>...>) {
  return {property_note::group_hint, Sizes...};
}

template <std::uint32_t Size>
constexpr property_note note_of(oneapi::sub_group_size_key::value_t<Size>) {
  static_assert(Size != 0, "a sub-group has at least one work-item");
  return {property_note::sub_group_size, Size};
}

/// In the note, `a` has a bit for each core aspect, and `b` is the number of an extension's aspect.
template <aspect... Aspects>
constexpr property_note note_of(
    oneapi::property_value<oneapi::device_has_key, std::integral_constant<aspect, Aspects>...>) {
  static_assert((0 + ... + int{Aspects >= aspect{64}}) <= 1,
                "give each aspect of an extension a SYCL_EXT_ONEAPI_FUNCTION_PROPERTY of its own");
  property_note note{property_note::aspects};
  const std::uint32_t numbers[] = {static_cast<std::uint32_t>(Aspects)..., 0};
  for (std::size_t i = 0; i < sizeof...(Aspects); ++i) {
    if (numbers[i] < 64)
      note.a |= std::uint64_t{1} << numbers[i];
    else
      note.b = numbers[i];
  }
  return note;
}

} // namespace detail
} // namespace ox_v2
} // namespace sycl
