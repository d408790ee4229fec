// sycl_ext_oneapi_dot_accumulate: the dot product of four bytes with four bytes, plus a sum.
#pragma once

#include <sycl/detail/config.hpp>
#include <sycl/vec.hpp>

#include <cstdint>

#define SYCL_EXT_ONEAPI_DOT_ACCUMULATE 1

namespace sycl {
inline namespace ox_v2 {
namespace detail {

#ifdef OXSYCL_TARGET_PTX
// Clang has no built-in function for `dp4a`, so these name LLVM's intrinsics.
SYCL_EXTERNAL int dot_of_bytes(int, int, int) __asm__("llvm.nvvm.idp4a.s.s");
SYCL_EXTERNAL int dot_of_bytes(int, unsigned, int) __asm__("llvm.nvvm.idp4a.s.u");
SYCL_EXTERNAL int dot_of_bytes(unsigned, int, int) __asm__("llvm.nvvm.idp4a.u.s");
SYCL_EXTERNAL int dot_of_bytes(unsigned, unsigned, int) __asm__("llvm.nvvm.idp4a.u.u");
#else
/// The byte is signed if the word is.
template <class Word> OXSYCL_INLINE int byte_of(Word word, int index) {
  return static_cast<Word>(static_cast<std::uint32_t>(word) << (24 - 8 * index)) >> 24;
}

template <class First, class Second> OXSYCL_INLINE int dot_of_bytes(First a, Second b, int c) {
  const int dot = byte_of(a, 0) * byte_of(b, 0) + byte_of(a, 1) * byte_of(b, 1) +
                  byte_of(a, 2) * byte_of(b, 2) + byte_of(a, 3) * byte_of(b, 3);
  // The sum wraps, as the hardware's does.
  return static_cast<int>(static_cast<std::uint32_t>(dot) + static_cast<std::uint32_t>(c));
}
#endif

/// A vec that is instantiated only when it is used. `N` is not deduced, so arguments may convert.
template <class T, int N> using four_bytes = typename std::enable_if<N == 4, vec<T, N>>::type;

} // namespace detail

namespace ext::oneapi {

// NOLINTBEGIN(bugprone-macro-parentheses): the parameters are parts of names
#define OXSYCL_DOT_ACC(first, second)                                                              \
  OXSYCL_INLINE std::int32_t dot_acc(std::first##32_t a, std::second##32_t b, std::int32_t c) {    \
    return sycl::detail::dot_of_bytes(a, b, c);                                                    \
  }                                                                                                \
  template <int N = 4>                                                                             \
  OXSYCL_INLINE std::int32_t dot_acc(sycl::detail::four_bytes<std::first##8_t, N> a,               \
                                     sycl::detail::four_bytes<std::second##8_t, N> b,              \
                                     std::int32_t c) {                                             \
    return dot_acc(__builtin_bit_cast(std::first##32_t, a),                                        \
                   __builtin_bit_cast(std::second##32_t, b), c);                                   \
  }
// NOLINTEND(bugprone-macro-parentheses)
OXSYCL_DOT_ACC(int, int)
OXSYCL_DOT_ACC(int, uint)
OXSYCL_DOT_ACC(uint, int)
OXSYCL_DOT_ACC(uint, uint)
#undef OXSYCL_DOT_ACC

} // namespace ext::oneapi
} // namespace ox_v2
} // namespace sycl
