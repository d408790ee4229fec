// sycl_ext_oneapi_group_load_store: a group moves an array to or from its work-items' variables.
//
// Each work-item moves its own elements, and waits for no other.
#pragma once

#include <sycl/detail/fwd.hpp>
#include <sycl/ext/oneapi/properties.hpp>
#include <sycl/group.hpp>
#include <sycl/span.hpp>
#include <sycl/sub_group.hpp>
#include <sycl/vec.hpp>

#define SYCL_EXT_ONEAPI_GROUP_LOAD_STORE 1

namespace sycl {
inline namespace ox_v2 {
namespace ext::oneapi::experimental {

enum class data_placement_enum { blocked, striped };

struct data_placement_key : sycl::detail::extension_key {
  template <data_placement_enum Placement>
  using value_t =
      property_value<data_placement_key, std::integral_constant<data_placement_enum, Placement>>;
};
template <data_placement_enum Placement>
inline constexpr data_placement_key::value_t<Placement> data_placement;
inline constexpr data_placement_key::value_t<data_placement_enum::blocked> data_placement_blocked;
inline constexpr data_placement_key::value_t<data_placement_enum::striped> data_placement_striped;

struct contiguous_memory_key : sycl::detail::extension_key {
  using value_t = property_value<contiguous_memory_key>;
};
inline constexpr contiguous_memory_key::value_t contiguous_memory;

struct full_group_key : sycl::detail::extension_key {
  using value_t = property_value<full_group_key>;
};
inline constexpr full_group_key::value_t full_group;

struct alignment_key : sycl::detail::extension_key {
  template <int Bytes>
  using value_t = property_value<alignment_key, std::integral_constant<int, Bytes>>;
};
template <int Bytes> inline constexpr alignment_key::value_t<Bytes> alignment;

} // namespace ext::oneapi::experimental

namespace detail::transfer {

namespace api = ext::oneapi::experimental;

template <class Iterator> using element = typename std::iterator_traits<Iterator>::value_type;

template <class T>
inline constexpr bool is_plain =
    std::is_trivially_copyable_v<T> && std::is_default_constructible_v<std::remove_const_t<T>>;

template <class Group, class From, class To, class Properties>
using if_allowed = when<is_group_v<Group> && std::is_convertible_v<From, To> && is_plain<From> &&
                        is_plain<To> && api::is_property_list_v<Properties>>;

template <class Properties> constexpr bool is_striped() {
  if constexpr (Properties::template has_property<api::data_placement_key>())
    return Properties::template get_property<api::data_placement_key>() ==
           api::data_placement_striped;
  return false;
}

/// Knowing the alignment lets a GPU move neighbouring elements with one wide access.
template <class Properties, class Iterator> OXSYCL_INLINE Iterator aligned(Iterator start) {
  if constexpr (Properties::template has_property<api::alignment_key>()) {
    static_assert(std::is_pointer_v<Iterator>, "the alignment property is only for pointers");
    constexpr int bytes = Properties::template get_property<api::alignment_key>().value;
    return static_cast<Iterator>(__builtin_assume_aligned(start, bytes));
  }
  return start;
}

/// Calls `move(i, element)` for each of the calling work-item's `Count` elements of the array.
template <std::size_t Count, class Properties, class Group, class Iterator, class Move>
OXSYCL_INLINE void for_each(const Group &g, Iterator start, Move move) {
  static_assert(Count != dynamic_extent, "a group moves only spans whose size is in their type");
  constexpr int count = static_cast<int>(Count);
  std::ptrdiff_t first = g.get_local_linear_id(), step = 1;
  if constexpr (!is_striped<Properties>())
    first *= count;
  else if constexpr (std::is_same_v<Group, sub_group> &&
                     Properties::template has_property<api::full_group_key>())
    step = g.get_max_local_range()[0]; // This is a constant on most targets.
  else
    step = g.get_local_linear_range();
  start = transfer::aligned<Properties>(start);
  OXSYCL_FOR_EACH(i, count) move(i, start[first + i * step]);
}

template <std::size_t Count, class Properties, class Group, class Iterator, class Values>
OXSYCL_INLINE void load(const Group &g, Iterator start, Values &&out) {
  transfer::for_each<Count, Properties>(g, start, [&](int i, const element<Iterator> &value) {
    out[i] = static_cast<std::decay_t<decltype(out[i])>>(value);
  });
}

template <std::size_t Count, class Properties, class Group, class Values, class Iterator>
OXSYCL_INLINE void store(const Group &g, const Values &in, Iterator start) {
  transfer::for_each<Count, Properties>(
      g, start, [&](int i, auto &&place) { place = static_cast<element<Iterator>>(in[i]); });
}

} // namespace detail::transfer

namespace ext::oneapi::experimental {

#define OXSYCL_LOAD                                                                                \
  typename Properties = empty_properties_t,                                                        \
           sycl::detail::transfer::if_allowed<Group, sycl::detail::transfer::element<Iterator>,    \
                                              Value, Properties> = 0
#define OXSYCL_STORE                                                                               \
  typename Properties = empty_properties_t,                                                        \
           sycl::detail::transfer::if_allowed<                                                     \
               Group, Value, sycl::detail::transfer::element<Iterator>, Properties> = 0

template <typename Group, typename Iterator, typename Value, OXSYCL_LOAD>
OXSYCL_INLINE void group_load(Group g, Iterator in_iter, Value &out, Properties = {}) {
  sycl::detail::transfer::load<1, Properties>(g, in_iter, __builtin_addressof(out));
}
template <typename Group, typename Iterator, typename Value, int Count, OXSYCL_LOAD>
OXSYCL_INLINE void group_load(Group g, Iterator in_iter, vec<Value, Count> &out, Properties = {}) {
  sycl::detail::transfer::load<Count, Properties>(g, in_iter, out);
}
template <typename Group, typename Iterator, typename Value, std::size_t Count, OXSYCL_LOAD>
OXSYCL_INLINE void group_load(Group g, Iterator in_iter, span<Value, Count> out, Properties = {}) {
  sycl::detail::transfer::load<Count, Properties>(g, in_iter, out);
}

template <typename Group, typename Value, typename Iterator, OXSYCL_STORE>
OXSYCL_INLINE void group_store(Group g, const Value &in, Iterator out_iter, Properties = {}) {
  sycl::detail::transfer::store<1, Properties>(g, __builtin_addressof(in), out_iter);
}
template <typename Group, typename Value, int Count, typename Iterator, OXSYCL_STORE>
OXSYCL_INLINE void group_store(Group g, const vec<Value, Count> &in, Iterator out_iter,
                               Properties = {}) {
  sycl::detail::transfer::store<Count, Properties>(g, in, out_iter);
}
template <typename Group, typename Iterator, typename Value, std::size_t Count, OXSYCL_STORE>
OXSYCL_INLINE void group_store(Group g, span<Value, Count> in, Iterator out_iter, Properties = {}) {
  sycl::detail::transfer::store<Count, Properties>(g, in, out_iter);
}

#undef OXSYCL_LOAD
#undef OXSYCL_STORE

} // namespace ext::oneapi::experimental
} // namespace ox_v2
} // namespace sycl
