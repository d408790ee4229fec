// sycl_ext_oneapi_async_memory_alloc: the properties of a memory pool.
#pragma once

#include <sycl/detail/fwd.hpp>
#include <sycl/detail/runtime/handle.hpp>
#include <sycl/ext/oneapi/properties.hpp>

namespace sycl {
inline namespace ox_v2 {
namespace ext::oneapi::experimental {

namespace property::memory_pool {

struct initial_threshold : sycl::detail::extension_key {
  constexpr initial_threshold(std::size_t initialThreshold) : value(initialThreshold) {}
  std::size_t value;
};
struct maximum_size : sycl::detail::extension_key {
  constexpr maximum_size(std::size_t maxSize) : value(maxSize) {}
  std::size_t value;
};
struct read_only : sycl::detail::extension_key {};
struct zero_init : sycl::detail::extension_key {};

using initial_threshold_key = initial_threshold;
using maximum_size_key = maximum_size;
using read_only_key = read_only;
using zero_init_key = zero_init;

} // namespace property::memory_pool

// Programs written for DPC++ use these shorter names too. A `read_only` here would clash with
// `sycl::read_only` in programs that use both namespaces.
using property::memory_pool::initial_threshold;
using property::memory_pool::maximum_size;
using property::memory_pool::zero_init;

template <> struct is_property_key_of<initial_threshold, memory_pool> : std::true_type {};
template <> struct is_property_key_of<maximum_size, memory_pool> : std::true_type {};
template <> struct is_property_key_of<zero_init, memory_pool> : std::true_type {};
template <>
struct is_property_key_of<property::memory_pool::read_only, memory_pool> : std::true_type {};

} // namespace ext::oneapi::experimental
} // namespace ox_v2
} // namespace sycl

namespace sycl {
inline namespace ox_v2 {
namespace detail {

/// The properties of a new pool, from a `properties` object or from a list in braces.
class pool_properties {
  template <class... Keys>
  using if_of_pool = when<(ext::oneapi::experimental::is_property_key_of_v<
                               Keys, ext::oneapi::experimental::memory_pool> &&
                           ...)>;

public:
  template <class... Keys, if_of_pool<Keys...> = 0> pool_properties(const Keys &...values) {
    (add(values), ...);
  }
  template <class... Keys, if_of_pool<Keys...> = 0>
  pool_properties([[maybe_unused]] const ext::oneapi::experimental::properties<Keys...> &list) {
    (add(list.template get_property<Keys>()), ...);
  }

  oxsycl_memory_pool_desc desc = sized<oxsycl_memory_pool_desc>();

private:
  void add(ext::oneapi::experimental::initial_threshold it) { desc.threshold = it.value; }
  void add(ext::oneapi::experimental::maximum_size it) { desc.maximum_size = it.value; }
  void add(ext::oneapi::experimental::zero_init) { desc.flags |= OXSYCL_MEMORY_POOL_FLAG_ZEROED; }
  void add(ext::oneapi::experimental::property::memory_pool::read_only) {
    desc.flags |= OXSYCL_MEMORY_POOL_FLAG_READ_ONLY;
  }
};

} // namespace detail
} // namespace ox_v2
} // namespace sycl
