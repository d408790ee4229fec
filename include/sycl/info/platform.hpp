// SYCL 2020: platform "Information descriptors".
#pragma once

#include <sycl/detail/runtime/handle.hpp>

#include <string>
#include <vector>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

/// Converts a string from the C API to one std::string, or to the list of its words.
template <class T> T text_as(const char *text) {
  if constexpr (std::is_same_v<T, std::string>) {
    return text;
  } else {
    T words;
    for (const char *end = text; *text; text = *end ? ++end : end) {
      while (*end && *end != ' ') ++end;
      if (end != text) words.emplace_back(text, end);
    }
    return words;
  }
}

template <class List, class T> bool contains(const List &list, const T &wanted) {
  for (const auto &item : list)
    if (item == wanted) return true;
  return false;
}

template <class T, std::uint32_t Key> struct platform_text {
  using return_type = T;
  static T get(const oxsycl_platform *platform) {
    return text_as<T>(ask<const char *>(oxsycl_platform_get_text, platform, Key));
  }
};

} // namespace detail

namespace info::platform {
struct name : detail::platform_text<std::string, OXSYCL_PLATFORM_INFO_NAME> {};
struct vendor : detail::platform_text<std::string, OXSYCL_PLATFORM_INFO_VENDOR> {};
struct version : detail::platform_text<std::string, OXSYCL_PLATFORM_INFO_VERSION> {};
struct profile : detail::platform_text<std::string, OXSYCL_PLATFORM_INFO_PROFILE> {};
struct extensions
    : detail::platform_text<std::vector<std::string>, OXSYCL_PLATFORM_INFO_EXTENSIONS> {};
} // namespace info::platform
} // namespace ox_v2
} // namespace sycl
