// The properties of sycl_ext_oneapi_prefetch, which joint_matrix_prefetch takes.
#pragma once

#include <sycl/ext/oneapi/properties.hpp>

namespace sycl {
inline namespace ox_v2 {
namespace ext::oneapi::experimental {

enum class cache_level { L1, L2, L3, L4 };

struct nontemporal;

struct prefetch_hint_key : sycl::detail::extension_key {
  template <cache_level Level, typename Hint>
  using value_t =
      property_value<prefetch_hint_key, std::integral_constant<cache_level, Level>, Hint>;
};

} // namespace ext::oneapi::experimental

namespace detail {
template <class Level, class Hint>
struct property_members<ext::oneapi::experimental::prefetch_hint_key, Level, Hint> {
  static constexpr ext::oneapi::experimental::cache_level level = Level::value;
};
} // namespace detail

namespace ext::oneapi::experimental {

template <cache_level Level, typename Hint>
inline constexpr prefetch_hint_key::value_t<Level, Hint> prefetch_hint;

inline constexpr prefetch_hint_key::value_t<cache_level::L1, void> prefetch_hint_L1;
inline constexpr prefetch_hint_key::value_t<cache_level::L2, void> prefetch_hint_L2;
inline constexpr prefetch_hint_key::value_t<cache_level::L3, void> prefetch_hint_L3;
inline constexpr prefetch_hint_key::value_t<cache_level::L4, void> prefetch_hint_L4;
inline constexpr prefetch_hint_key::value_t<cache_level::L1, nontemporal> prefetch_hint_L1_nt;
inline constexpr prefetch_hint_key::value_t<cache_level::L2, nontemporal> prefetch_hint_L2_nt;
inline constexpr prefetch_hint_key::value_t<cache_level::L3, nontemporal> prefetch_hint_L3_nt;
inline constexpr prefetch_hint_key::value_t<cache_level::L4, nontemporal> prefetch_hint_L4_nt;

} // namespace ext::oneapi::experimental
} // namespace ox_v2
} // namespace sycl
