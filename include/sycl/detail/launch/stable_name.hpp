// Names for types, on which the host pass and the device passes of oxsycl-c++ agree.
//
// Clang's stable name is a type's mangled name. A type that is private to its translation unit can
// share that name with one of another unit. It can share it within the unit too: local classes in
// two blocks of a function do, and so do unnamed classes.
#pragma once

#include <sycl/detail/config.hpp>

#ifdef OXSYCL_COMPILER
#include <cstdint>
#include <type_traits>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

/// FNV-1a. Pass an earlier result as `hash` to go on from it.
constexpr std::uint64_t hash_text(const char *text, std::uint64_t hash = 0xcbf29ce484222325) {
  for (; *text; ++text) hash = (hash ^ static_cast<unsigned char>(*text)) * 0x100000001b3;
  return hash;
}

template <class T> struct linkage_probe {
  struct {
  } member;
};

/// Clang's mangled name for an unnamed class is `Ut_` if and only if other translation units can
/// refer to the class.
template <class T> constexpr bool is_private_to_unit() {
  const char *name = __builtin_sycl_unique_stable_name(decltype(linkage_probe<T>::member));
  return __builtin_strcmp(name + __builtin_strlen(name) - 4, "Ut_E") != 0;
}

/// `is_taken` has no definition until a `take_slot` is instantiated for the slot.
template <std::uint64_t Hash, int Number> struct name_slot {
  friend auto is_taken(name_slot);
};
template <std::uint64_t Hash, int Number> struct take_slot {
  friend auto is_taken(name_slot<Hash, Number>) {}
};

/// Counts the earlier types that have the same name as `T`. Every compiler pass meets them in the
/// same order, so the passes agree.
template <class T, std::uint64_t Hash, int Number = 0, class = void>
struct earlier_namesakes : take_slot<Hash, Number>, std::integral_constant<int, Number> {};
template <class T, std::uint64_t Hash, int Number>
struct earlier_namesakes<T, Hash, Number, decltype(is_taken(name_slot<Hash, Number>{}))>
    : earlier_namesakes<T, Hash, Number + 1> {};

template <class T, int Number> struct namesake;

template <class T, bool = is_private_to_unit<T>()> struct unique_in_unit {
  using type = T;
};
template <class T> struct unique_in_unit<T, true> {
  static constexpr int number =
      earlier_namesakes<T, hash_text(__builtin_sycl_unique_stable_name(T))>::value;
  using type = std::conditional_t<number == 0, T, namesake<T, number>>;
};

/// Returns a name for `T` that no other type in this translation unit has.
template <class T> constexpr const char *stable_name() {
  return __builtin_sycl_unique_stable_name(typename unique_in_unit<T>::type);
}

} // namespace detail
} // namespace ox_v2
} // namespace sycl
#endif
