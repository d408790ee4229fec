// sycl_ext_oneapi_properties: lists of properties whose kinds are known at compile time.
#pragma once

#include <sycl/detail/config.hpp>

#include <type_traits>
#include <utility>

#define SYCL_EXT_ONEAPI_PROPERTIES 1

namespace sycl {
inline namespace ox_v2 {
namespace detail {

/// A key specialises this to give its values members of their own.
template <class Key, class... Values> struct property_members {};

} // namespace detail

namespace ext::oneapi::experimental {

/// A property whose value is part of its type. A property with a run-time value is its own key.
template <class Key, class... Values>
struct property_value : sycl::detail::property_members<Key, Values...> {
  using key_t = Key;
};
template <class Key, class T, T Value>
struct property_value<Key, std::integral_constant<T, Value>>
    : sycl::detail::property_members<Key, std::integral_constant<T, Value>> {
  using key_t = Key;
  using value_t = T;
  static constexpr T value = Value;
};

template <class Key, class... A, class... B>
constexpr bool operator==(property_value<Key, A...> a, property_value<Key, B...> b) {
  return std::is_same_v<decltype(a), decltype(b)>;
}

template <class Key, class... A, class... B>
constexpr bool operator!=(property_value<Key, A...> a, property_value<Key, B...> b) {
  return !(a == b);
}

} // namespace ext::oneapi::experimental

namespace detail {

/// The base of every key.
struct extension_key {};

template <class Property> struct key_of {
  using type = Property;
};
template <class Key, class... Values>
struct key_of<ext::oneapi::experimental::property_value<Key, Values...>> {
  using type = Key;
};

template <class Key, class Property> struct property_slot {
  Property value;
};

template <class Key, class Property>
constexpr const Property &slot_value(const property_slot<Key, Property> &slot) {
  return slot.value;
}

} // namespace detail

namespace ext::oneapi::experimental {

template <class T> struct is_property_key : std::is_base_of<sycl::detail::extension_key, T> {};
template <class T> inline constexpr bool is_property_key_v = is_property_key<T>::value;

template <class Key, class Object> struct is_property_key_of : std::false_type {};
template <class Key, class Object>
inline constexpr bool is_property_key_of_v = is_property_key_of<Key, Object>::value;

template <class T>
struct is_property_value : is_property_key<typename sycl::detail::key_of<T>::type> {};
template <class T> inline constexpr bool is_property_value_v = is_property_value<T>::value;

template <class... Properties>
class properties
    : sycl::detail::property_slot<typename sycl::detail::key_of<Properties>::type, Properties>... {
  template <class Property> using key = typename sycl::detail::key_of<Property>::type;
  template <class Key>
  static constexpr int count = (0 + ... + int{std::is_same_v<Key, key<Properties>>});

  static_assert((is_property_value_v<Properties> && ...), "properties takes only properties");
  static_assert(((count<key<Properties>> == 1) && ...), "a property may be given only once");

public:
  constexpr properties(Properties... values)
      : sycl::detail::property_slot<key<Properties>, Properties>{std::move(values)}... {}

  template <class Key> static constexpr bool has_property() { return count<Key> != 0; }

  /// A run-time property.
  template <class Key, std::enable_if_t<!std::is_empty_v<Key>, int> = 0>
  constexpr Key get_property() const {
    static_assert(has_property<Key>(), "the list does not have this property");
    return sycl::detail::slot_value<Key>(
        static_cast<const sycl::detail::property_slot<Key, Key> &>(*this));
  }

  /// A compile-time property.
  template <class Key, std::enable_if_t<std::is_empty_v<Key>, int> = 0>
  static constexpr auto get_property() {
    static_assert(has_property<Key>(), "the list does not have this property");
    return find<Key, Properties...>();
  }

private:
  template <class Key, class First, class... Rest> static constexpr auto find() {
    if constexpr (std::is_same_v<Key, key<First>>)
      return First{};
    else
      return find<Key, Rest...>();
  }
};

template <class... Properties> properties(Properties...) -> properties<Properties...>;

using empty_properties_t = properties<>;

template <class T> struct is_property_list : std::false_type {};
template <class... Properties>
struct is_property_list<properties<Properties...>> : std::true_type {};
template <class T> inline constexpr bool is_property_list_v = is_property_list<T>::value;

} // namespace ext::oneapi::experimental
} // namespace ox_v2
} // namespace sycl
