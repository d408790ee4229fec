// The parts that the collectives of all targets share.
#pragma once

#include <sycl/detail/group/traits.hpp>
#include <sycl/functional.hpp>

namespace sycl {
inline namespace ox_v2 {
namespace detail {
enum class fold_kind { reduce, inclusive, exclusive }; // In SPIR-V's order.
} // namespace detail
} // namespace ox_v2
} // namespace sycl

namespace sycl {
inline namespace ox_v2 {
namespace detail::collective {

/// The function object that does to elements what `Op` does to vectors.
template <class Op, class Element> struct for_element;
template <template <class> class Op, class T, class Element> struct for_element<Op<T>, Element> {
  using type = Op<Element>;
};

template <class T, class Op, class U> OXSYCL_INLINE T combine(Op op, const T &x, const U &y) {
  return static_cast<T>(op(x, y));
}

template <class T, class Op> constexpr T identity() {
  if constexpr (has_known_identity_v<Op, T>) {
    return known_identity_v<Op, T>;
  } else {
    static_assert(kind_of<Op> != op_kind::other,
                  "this group algorithm needs one of SYCL's function objects, such as sycl::plus");
    return identity_of_kind<kind_of<Op>, T>();
  }
}

/// The same scratch memory holds values of different types in turn, so accesses to it may alias.
template <class T> struct __attribute__((may_alias)) cell {
  T value;
};
template <class T> OXSYCL_INLINE void put(char *slots, std::size_t index, T value) {
  reinterpret_cast<cell<T> *>(slots)[index].value = value;
}
template <class T> OXSYCL_INLINE T take(const char *slots, std::size_t index) {
  return reinterpret_cast<const cell<T> *>(slots)[index].value;
}

/// Passes an object of any size through `exchange`, a word at a time.
template <class Word, class T, class F> OXSYCL_INLINE T by_words(T x, F exchange) {
  static_assert(std::is_trivially_copyable_v<T>,
                "only trivially copyable values can move between work-items");
  Word words[(sizeof(T) + sizeof(Word) - 1) / sizeof(Word)] = {};
  __builtin_memcpy(words, __builtin_addressof(x), sizeof(T));
#pragma GCC unroll 8
  for (Word &word : words) word = exchange(word);
  __builtin_memcpy(static_cast<void *>(__builtin_addressof(x)), words, sizeof(T));
  return x;
}

template <class T>
using word_for = std::conditional_t<sizeof(T) <= 4, std::uint32_t, std::uint64_t>;

} // namespace detail::collective
} // namespace ox_v2
} // namespace sycl
