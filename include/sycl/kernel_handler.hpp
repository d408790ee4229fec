// SYCL 2020: "Specialization constants".
#pragma once

#include <sycl/detail/access.hpp>
#include <sycl/detail/module.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace sycl {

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

/// FNV-1a, which goes on from `hash`.
constexpr std::uint64_t hash_text(const char *text, std::uint64_t hash) {
  for (; *text; ++text) hash = (hash ^ static_cast<unsigned char>(*text)) * 0x100000001b3;
  return hash;
}

constexpr bool in_unnamed_namespace(const char *symbol) {
  for (; *symbol; ++symbol)
    if (*symbol == '_' && __builtin_strncmp(symbol, "_GLOBAL__N_", 11) == 0) return true;
  return false;
}

/// The number by which the host and the device both know a constant.
template <auto &SpecName> constexpr std::uint64_t constant_key() {
  constexpr const char *symbol = __builtin_sycl_unique_stable_name(constant_name<SpecName>);
  constexpr std::uint64_t key = hash_text(in_unnamed_namespace(symbol) ? OXSYCL_UNIT : "",
                                          hash_text(symbol, 0xcbf29ce484222325));
  return key;
}

/// The image lists the key for each kernel that reaches this function.
template <std::uint64_t Key>
__attribute__((annotate("oxsycl.constant", Key))) void reads_constant() {}
#else
template <auto &SpecName> OXSYCL_INLINE std::uint64_t constant_key() {
  return reinterpret_cast<std::uintptr_t>(&SpecName);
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
    const std::uint64_t key = detail::constant_key<SpecName>();
#ifdef __SYCL_DEVICE_ONLY__
    detail::reads_constant<detail::constant_key<SpecName>()>();
#elif !defined(OXSYCL_COMPILER)
    static_cast<void>(&detail::constant_use<SpecName>::add);
#endif
    detail::constant_t<SpecName> value = detail::constant_default<SpecName>();
    for (const oxsycl_constant_entry *entry = table_; entry && entry->size != 0; ++entry)
      if (entry->key == key && entry->size == sizeof value)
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

} // namespace sycl
