// SYCL 2020: "Properties".
#pragma once

#include <sycl/detail/runtime/handle.hpp>

#include <cstdint>
#include <type_traits>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

enum class property_key : unsigned {
  no_init,
  in_order,
  enable_profiling,
  initialize_to_identity,
  buffer_use_host_ptr,
  buffer_use_mutex,
  buffer_context_bound,
  image_use_host_ptr,
  image_use_mutex,
  image_context_bound,
  graph_hint,
  priority_low,
  priority_normal,
  priority_high,
  graph_updatable,
  discard_events,
  immediate_command_list,
  no_immediate_command_list,
  node_depends_on,
  node_depends_on_all_leaves
};

/// A value of any type, which the copies of a property_list share.
class shared_value {
public:
  constexpr shared_value() noexcept = default;
  shared_value(const shared_value &other) noexcept : box_(other.box_) {
    if (box_) __atomic_fetch_add(&box_->owners, 1, __ATOMIC_RELAXED);
  }
  shared_value &operator=(shared_value other) noexcept {
    box_ = detail::replace(other.box_, box_);
    return *this;
  }
  ~shared_value() {
    if (box_ && __atomic_sub_fetch(&box_->owners, 1, __ATOMIC_ACQ_REL) == 0) delete box_;
  }

  template <class T> static shared_value of(const T &value) {
    shared_value made;
    made.box_ = new box_of<T>(value);
    return made;
  }
  explicit operator bool() const noexcept { return box_ != nullptr; }
  /// `T` must be the type that was given to `of`.
  template <class T> const T &get() const { return static_cast<const box_of<T> *>(box_)->value; }

private:
  // This avoids std::shared_ptr, which every translation unit would have to instantiate.
  struct box {
    virtual ~box() = default;
    std::size_t owners = 1;
  };
  template <class T> struct box_of final : box {
    explicit box_of(const T &copied) : value(copied) {}
    T value;
  };

  box *box_ = nullptr;
};

/// Storage for the values of all the properties that have one.
struct property_values {
  void *mutex = nullptr;
  /// The context of a buffer or an image.
  handle<void> object;
  /// The predecessors of a graph's node.
  shared_value other;
};

/// A property with a value keeps it in a private property_values named `state_`, or overloads this.
template <class Property> const property_values &values_of(const Property &property) {
  return access::state(property);
}

struct any_property {};

[[noreturn]] inline void missing_property() {
  fail(errc::invalid, "get_property: the object was not constructed with this property; ask "
                      "has_property first");
}

/// The property interface of a class for which SYCL defines no property.
struct without_properties {
  template <typename Property> bool has_property() const noexcept { return false; }
  template <typename Property> Property get_property() const { missing_property(); }
};

/// The base of each property. One with a value has a private constructor that takes a
/// property_values.
template <property_key Key> struct property_base : any_property {};

template <property_key Key> constexpr std::uint64_t property_bit(const property_base<Key> *) {
  return std::uint64_t{1} << static_cast<unsigned>(Key);
}
constexpr std::uint64_t property_bit(const void *) { return 0; }

} // namespace detail

template <typename Property>
struct is_property : std::bool_constant<std::is_base_of_v<detail::any_property, Property>> {};
template <typename Property> inline constexpr bool is_property_v = is_property<Property>::value;

template <typename Property, typename SyclObject> struct is_property_of : std::false_type {};
template <typename Property, typename SyclObject>
inline constexpr bool is_property_of_v = is_property_of<Property, SyclObject>::value;

class property_list {
public:
  template <typename... Properties, std::enable_if_t<(is_property_v<Properties> && ...), int> = 0>
  property_list(Properties... props) {
    (add(props), ...);
  }

  template <typename Property> bool has_property() const noexcept {
    return (present_ & detail::property_bit(static_cast<const Property *>(nullptr))) != 0;
  }

  template <typename Property> Property get_property() const {
    if (!has_property<Property>()) detail::missing_property();
    if constexpr (std::is_empty_v<Property>)
      return Property();
    else
      return detail::access::make<Property>(values_);
  }

private:
  template <typename Property> void add(const Property &property) {
    present_ |= detail::property_bit(&property);
    if constexpr (!std::is_empty_v<Property>) {
      const detail::property_values &values = values_of(property);
      if (values.mutex) values_.mutex = values.mutex;
      if (values.object) values_.object = values.object;
      if (values.other) values_.other = values.other;
    }
  }

  std::uint64_t present_ = 0;
  detail::property_values values_;
};

} // namespace ox_v2
} // namespace sycl
