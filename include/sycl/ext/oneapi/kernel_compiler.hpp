// sycl_ext_oneapi_kernel_compiler, with its OpenCL C and SPIR-V extensions.
#pragma once

#include <sycl/ext/oneapi/properties.hpp>
#include <sycl/kernel_bundle_functions.hpp>

#include <cstddef>
#include <string>
#include <vector>

#define SYCL_EXT_ONEAPI_KERNEL_COMPILER 1
#define SYCL_EXT_ONEAPI_KERNEL_COMPILER_OPENCL 1
#define SYCL_EXT_ONEAPI_KERNEL_COMPILER_SPIRV 1

namespace sycl {
inline namespace ox_v2 {
namespace detail {

// These are templates so that only the programs that use them pay to compile them.

/// Build options, or registered names.
template <class Kind> class text_list : extension_key {
  using text = late<std::string, Kind>;

public:
  text_list() = default;
  text_list(const std::string &one) { add(one); }
  text_list(const std::vector<text> &several) : state_(several) {}

  void add(const std::string &one) { state_.push_back(one); }

private:
  friend struct access;
  std::vector<text> state_;
};

template <class Text> class file_list : extension_key {
public:
  file_list() = default;
  file_list(const Text &name, const Text &content) { add(name, content); }

  void add(const Text &name, const Text &content) {
    for (const auto &file : state_)
      if (file.first == name)
        fail(errc::invalid, ("the include file \"" + name + "\" is given twice").c_str());
    state_.emplace_back(name, content);
  }

private:
  friend struct access;
  std::vector<std::pair<Text, Text>> state_;
};

} // namespace detail

namespace ext::oneapi::experimental {

enum class source_language : std::uint32_t {
  sycl = OXSYCL_LANGUAGE_SYCL,
  opencl = OXSYCL_LANGUAGE_OPENCL_C,
  spirv = OXSYCL_LANGUAGE_SPIRV,
  ext_oxsycl_ptx = OXSYCL_LANGUAGE_PTX
};

using include_files = sycl::detail::file_list<std::string>;
using include_files_key = include_files;

using build_options = sycl::detail::text_list<struct build_options_tag>;
using build_options_key = build_options;

using registered_names = sycl::detail::text_list<struct registered_names_tag>;
using registered_names_key = registered_names;

struct save_log : sycl::detail::extension_key {
  std::string *log;
  save_log(std::string *to) : log(to) {}
};
using save_log_key = save_log;

} // namespace ext::oneapi::experimental

namespace detail {

template <class Key, class List> Key property_or(const List &props, Key otherwise) {
  if constexpr (List::template has_property<Key>())
    return props.template get_property<Key>();
  else
    return otherwise;
}

template <class Property, class... Keys>
inline constexpr bool is_one_of = (std::is_same_v<Property, Keys> || ...);

template <class List, class... Keys> inline constexpr bool has_only = false;
template <class... Properties, class... Keys>
inline constexpr bool has_only<oneapi::properties<Properties...>, Keys...> =
    (is_one_of<Properties, Keys...> && ...);

template <class List> using if_source_properties = when<has_only<List, oneapi::include_files>>;
template <class List>
using if_build_properties =
    when<has_only<List, oneapi::build_options, oneapi::registered_names, oneapi::save_log>>;

template <class List>
using source_bundle = late<kernel_bundle<bundle_state::ext_oneapi_source>, List>;
template <class List> using built_bundle = late<kernel_bundle<bundle_state::executable>, List>;

template <class List>
source_bundle<List> create_source(const context &ctxt, oneapi::source_language lang,
                                  const void *source, std::size_t size, const List &props) {
  const auto files = property_or<late<oneapi::include_files, List>>(props, {});
  std::vector<late<oxsycl_include_file, List>> includes;
  for (const auto &[name, content] : access::state(files))
    includes.push_back({name.c_str(), content.c_str()});
  auto desc = sized<oxsycl_source_desc>();
  desc.source = size == 0 ? "" : source;
  desc.size = size;
  desc.includes = includes.data();
  desc.include_count = includes.size();
  return ask_object<source_bundle<List>, oxsycl_bundle>(
      oxsycl_bundle_create_from_source, access::raw(ctxt), static_cast<std::uint32_t>(lang), &desc);
}

template <class Texts> auto c_strings(const Texts &texts) {
  std::vector<late<const char *, Texts>> pointers;
  for (const std::string &text : access::state(texts)) pointers.push_back(text.c_str());
  return pointers;
}

} // namespace detail

namespace ext::oneapi::experimental {

template <typename PropertyListT = empty_properties_t,
          sycl::detail::if_source_properties<PropertyListT> = 0>
sycl::detail::source_bundle<PropertyListT>
create_kernel_bundle_from_source(const context &ctxt, source_language lang,
                                 const std::string &source, PropertyListT props = {}) {
  return sycl::detail::create_source(ctxt, lang, source.data(), source.size(), props);
}

template <typename PropertyListT = empty_properties_t,
          sycl::detail::if_source_properties<PropertyListT> = 0>
sycl::detail::source_bundle<PropertyListT> create_kernel_bundle_from_source(
    const context &ctxt, source_language lang,
    const std::vector<sycl::detail::late<std::byte, PropertyListT>> &bytes,
    PropertyListT props = {}) {
  return sycl::detail::create_source(ctxt, lang, bytes.data(), bytes.size(), props);
}

template <typename PropertyListT = empty_properties_t,
          sycl::detail::if_build_properties<PropertyListT> = 0>
sycl::detail::built_bundle<PropertyListT>
build(const sycl::detail::source_bundle<PropertyListT> &sourceBundle,
      const std::vector<sycl::detail::late<device, PropertyListT>> &devs,
      PropertyListT props = {}) {
  using namespace sycl::detail;
  const auto options = property_or<late<build_options, PropertyListT>>(props, {});
  const auto names = property_or<late<registered_names, PropertyListT>>(props, {});
  const auto option_texts = c_strings(options), name_texts = c_strings(names);
  oxsycl_build_desc desc{};
  desc.options = option_texts.data();
  desc.option_count = option_texts.size();
  desc.names = name_texts.data();
  desc.name_count = name_texts.size();
  auto bundle = advance<built_bundle<PropertyListT>>(devs, desc, oxsycl_bundle_build,
                                                     sycl::detail::access::raw(sourceBundle));
  if (std::string *log = property_or<save_log>(props, nullptr).log)
    *log = ask<const char *>(oxsycl_bundle_get_log, sycl::detail::access::raw(bundle));
  return bundle;
}

template <typename PropertyListT = empty_properties_t,
          sycl::detail::if_build_properties<PropertyListT> = 0>
sycl::detail::built_bundle<PropertyListT>
build(const sycl::detail::source_bundle<PropertyListT> &sourceBundle, PropertyListT props = {}) {
  return build(sourceBundle, sourceBundle.get_devices(), std::move(props));
}

struct cl_version {
  unsigned major : 10;
  unsigned minor : 10;
  unsigned patch : 12;
};

inline constexpr cl_version opencl_c_1_0 = {1, 0, 0};
inline constexpr cl_version opencl_c_1_1 = {1, 1, 0};
inline constexpr cl_version opencl_c_1_2 = {1, 2, 0};
inline constexpr cl_version opencl_c_2_0 = {2, 0, 0};
inline constexpr cl_version opencl_c_3_0 = {3, 0, 0};

} // namespace ext::oneapi::experimental

inline bool
device::ext_oneapi_can_build(ext::oneapi::experimental::source_language language) const {
  return detail::ask<bool>(oxsycl_device_can_build, detail::access::raw(*this),
                           static_cast<std::uint32_t>(language));
}

inline bool
device::ext_oneapi_can_compile(ext::oneapi::experimental::source_language language) const {
  return ext_oneapi_can_build(language);
}

inline std::string device::ext_oneapi_cl_profile() const {
  if (!ext_oneapi_can_build(ext::oneapi::experimental::source_language::opencl)) return {};
  return detail::ask<const char *>(oxsycl_device_get_text, handle_.get(),
                                   OXSYCL_DEVICE_INFO_PROFILE);
}

template <class Late>
bool device::ext_oneapi_supports_cl_c_version(
    const ext::oneapi::experimental::cl_version &version) const {
  const auto all = detail::ask_list<detail::late<std::uint64_t, Late>>(
      oxsycl_device_get_list, handle_.get(), OXSYCL_DEVICE_INFO_OPENCL_C_VERSIONS);
  return detail::contains(all,
                          std::uint64_t{version.major} << 22 | version.minor << 12 | version.patch);
}

template <class Late> bool device::ext_oneapi_supports_cl_c_feature(const std::string &name) const {
  const auto *all = detail::ask<const char *>(oxsycl_device_get_text, handle_.get(),
                                              OXSYCL_DEVICE_INFO_OPENCL_C_FEATURES);
  return detail::contains(detail::text_as<std::vector<detail::late<std::string, Late>>>(all), name);
}

template <class Late>
bool device::ext_oneapi_supports_cl_extension(
    const std::string &name, ext::oneapi::experimental::cl_version *version) const {
  const auto names = get_info<detail::late<info::device::extensions, Late>>();
  // Only an OpenCL device has these.
  const auto versions = detail::ask_list<detail::late<std::uint64_t, Late>>(
      oxsycl_device_get_list, handle_.get(), OXSYCL_DEVICE_INFO_OPENCL_EXTENSION_VERSIONS);
  for (std::size_t i = 0; i < versions.size(); ++i) {
    if (names.at(i) != name) continue;
    const auto packed = static_cast<unsigned>(versions[i]);
    if (version) *version = {packed >> 22, packed >> 12 & 0x3ff, packed & 0xfff};
    return true;
  }
  return false;
}

} // namespace ox_v2
} // namespace sycl
