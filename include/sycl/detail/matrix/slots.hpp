// The elements of a matrix that one work-item holds. Each place for an element is a *slot*.
#pragma once

#include <sycl/detail/config.hpp>

#include <cstdint>
#include <type_traits>

namespace sycl {
inline namespace ox_v2 {
namespace detail::matrix {

template <std::size_t Bytes>
using unsigned_of =
    std::conditional_t<Bytes <= 2, std::conditional_t<Bytes == 1, std::uint8_t, std::uint16_t>,
                       std::conditional_t<Bytes == 4, std::uint32_t, std::uint64_t>>;

#if defined(OXSYCL_TARGET_PTX)
/// Narrow elements stay packed in registers, as `wmma` takes them. With an array of elements, LLVM
/// would unpack and pack an accumulator in every round of a loop.
template <class Element, std::uint32_t Count> struct slots {
  using bits = unsigned_of<sizeof(Element)>;
  using word = unsigned_of<sizeof(Element) == 8 ? 8 : 4>;
  static constexpr std::uint32_t per_word = sizeof(word) / sizeof(Element);

  word words[(Count + per_word - 1) / per_word] = {};

  OXSYCL_INLINE Element get(std::uint32_t slot) const {
    return __builtin_bit_cast(Element, static_cast<bits>(words[slot / per_word] >> shift(slot)));
  }
  OXSYCL_INLINE void set(std::uint32_t slot, Element value) {
    const word others = words[slot / per_word] & ~(word{static_cast<bits>(-1)} << shift(slot));
    words[slot / per_word] = others | word{__builtin_bit_cast(bits, value)} << shift(slot);
  }

private:
  static constexpr std::uint32_t shift(std::uint32_t slot) {
    return slot % per_word * 8 * sizeof(Element);
  }
};
#elif defined(OXSYCL_TARGET_SPIRV)
/// Each slot is a whole word. Intel's CPU runtime reads narrower ones with a branch for each lane,
/// and then needs minutes to compile a tiled product.
template <class Element, std::uint32_t Count> struct slots {
  using bits = unsigned_of<sizeof(Element)>;

  unsigned_of<sizeof(Element) == 8 ? 8 : 4> words[Count];

  OXSYCL_INLINE Element get(std::uint32_t slot) const {
    return __builtin_bit_cast(Element, static_cast<bits>(words[slot]));
  }
  OXSYCL_INLINE void set(std::uint32_t slot, Element value) {
    words[slot] = __builtin_bit_cast(bits, value);
  }
};
#else
template <class Element, std::uint32_t Count> struct slots {
  Element elements[Count];

  OXSYCL_INLINE Element get(std::uint32_t slot) const { return elements[slot]; }
  OXSYCL_INLINE void set(std::uint32_t slot, Element value) { elements[slot] = value; }
};
#endif

} // namespace detail::matrix
} // namespace ox_v2
} // namespace sycl
