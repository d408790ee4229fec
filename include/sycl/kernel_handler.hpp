// SYCL 2020: "Specialization constants".
#pragma once

#include <sycl/detail/access.hpp>
#include <sycl/detail/launch/stable_name.hpp>
#include <sycl/detail/runtime/module.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace sycl {
inline namespace ox_v2 {

template <typename T> class specialization_id {
public:
  using value_type = T;

  template <class... Args>
  explicit constexpr specialization_id(Args &&...args)
      : state_(initial(std::forward<Args>(args)...)) {}

  specialization_id(const specialization_id &) = delete;
  specialization_id(specialization_id &&) = delete;
  specialization_id &operator=(const specialization_id &) = delete;
  specialization_id &operator=(specialization_id &&) = delete;

private:
  friend struct detail::access;

  template <class... Args> static constexpr T initial(Args &&...args) {
    if constexpr (std::is_constructible_v<T, Args...>)
      return T(std::forward<Args>(args)...);
    else
      return T{std::forward<Args>(args)...};
  }

  T state_;
};

namespace detail {

template <auto &SpecName>
using constant_t = typename std::remove_reference_t<decltype(SpecName)>::value_type;

template <auto &SpecName> OXSYCL_INLINE constant_t<SpecName> constant_default() {
  constexpr constant_t<SpecName> value = access::state(SpecName);
  return value;
}

#ifdef OXSYCL_COMPILER
template <auto &SpecName> struct constant_name;

template <auto &SpecName> struct constant_keys {
  static constexpr bool is_private = is_private_to_unit<constant_name<SpecName>>();
  static constexpr std::uint64_t name = hash_text(stable_name<constant_name<SpecName>>());
  /// The key by which device code looks up the constant.
  static constexpr std::uint64_t in_image = hash_text(is_private ? OXSYCL_UNIT : "", name);
};

/// The key by which the host sets a constant. It includes the module for a private constant,
/// because one object file may be in several shared libraries, and each then has its own copy.
template <auto &SpecName> OXSYCL_INLINE std::uint64_t constant_key() {
  using keys = constant_keys<SpecName>;
  return keys::in_image ^ (keys::is_private ? reinterpret_cast<std::uintptr_t>(this_module()) : 0);
}

/// The key under which a bundle lists a constant.
template <auto &SpecName> OXSYCL_INLINE std::uint64_t listed_constant_key() {
  return constant_keys<SpecName>::in_image;
}

/// For each kernel that reaches this function, the image lists the constant's key. oxsycl-c++ may
/// change the function to accept more keys; see crates/codegen/src/common/constants.rs.
template <auto &SpecName, class Keys = constant_keys<SpecName>>
__attribute__((annotate("oxsycl.constant", Keys::in_image, Keys::name))) bool
is_constant_key(std::uint64_t key) {
  return key == Keys::in_image;
}
#else
template <auto &SpecName> OXSYCL_INLINE std::uint64_t constant_key() {
  return reinterpret_cast<std::uintptr_t>(&SpecName);
}

template <auto &SpecName> OXSYCL_INLINE std::uint64_t listed_constant_key() {
  return constant_key<SpecName>();
}
template <auto &SpecName> OXSYCL_INLINE bool is_constant_key(std::uint64_t key) {
  return key == constant_key<SpecName>();
}

/// A plain compiler cannot tell which kernel reads a constant, only that one in the module does.
template <auto &SpecName> struct OXSYCL_HIDDEN constant_use {
  __attribute__((constructor(101), cold)) static void add() {
    oxsycl_constant_register(this_module(), constant_key<SpecName>());
  }
};
#endif

} // namespace detail

class kernel_handler {
public:
  template <auto &SpecName>
  OXSYCL_INLINE detail::constant_t<SpecName> get_specialization_constant() const {
#ifndef OXSYCL_COMPILER
    static_cast<void>(&detail::constant_use<SpecName>::add);
#endif
    detail::constant_t<SpecName> value = detail::constant_default<SpecName>();
    for (const oxsycl_constant_entry *entry = table_; entry && entry->size != 0; ++entry)
      if (detail::is_constant_key<SpecName>(entry->key) && entry->size == sizeof value)
        __builtin_memcpy(static_cast<void *>(&value),
                         reinterpret_cast<const char *>(table_) + entry->offset, sizeof value);
    return value;
  }

private:
  friend struct detail::access;
  explicit kernel_handler(const void *table)
      : table_(static_cast<const oxsycl_constant_entry *>(table)) {}

  const oxsycl_constant_entry *table_;
};

} // namespace ox_v2
} // namespace sycl
