// The words of sycl_ext_oneapi_matrix, and the products that NVIDIA's tensor cores compute.
#pragma once

#include <sycl/half.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace sycl {
inline namespace ox_v2 {
namespace ext::oneapi::experimental::matrix {

enum class use { a, b, accumulator };
enum class layout { row_major, col_major, dynamic };

enum class matrix_type {
  bf16,
  fp16,
  tf32,
  fp32,
  fp64,
  sint8,
  sint16,
  sint32,
  sint64,
  uint8,
  uint16,
  uint32,
  uint64
};

namespace precision {
class tf32;
} // namespace precision

} // namespace ext::oneapi::experimental::matrix

namespace detail::matrix {

using ext::oneapi::experimental::matrix::layout;
using ext::oneapi::experimental::matrix::matrix_type;
using ext::oneapi::experimental::matrix::use;
using ext::oneapi::experimental::matrix::precision::tf32;

/// The type that holds an element in memory.
template <class T> using storage_t = std::conditional_t<std::is_same_v<T, tf32>, float, T>;

template <class T>
inline constexpr bool is_element =
    std::is_same_v<T, tf32> || is_narrow_float<T> ||
    (std::is_arithmetic_v<T> && !std::is_same_v<T, bool> && sizeof(storage_t<T>) <= 8);

template <class T> constexpr matrix_type type_of() {
  if constexpr (std::is_same_v<T, tf32>) {
    return matrix_type::tf32;
  } else if constexpr (is_narrow_float<T>) {
    return std::is_same_v<T, half> ? matrix_type::fp16 : matrix_type::bf16;
  } else {
    if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? matrix_type::fp32 : matrix_type::fp64;
    const auto narrowest = std::is_signed_v<T> ? matrix_type::sint8 : matrix_type::uint8;
    return static_cast<matrix_type>(static_cast<int>(narrowest) + __builtin_ctz(sizeof(T)));
  }
}

/// Whether a product of these types has a meaning.
template <class Ta, class Tb, class Tc, class Td>
inline constexpr bool can_multiply =
    std::is_integral_v<Ta>
        ? std::is_integral_v<Tb> && std::is_integral_v<Tc> && std::is_integral_v<Td>
        : std::is_same_v<Ta, Tb> && !std::is_integral_v<Tc> && !std::is_integral_v<Td>;

/// A product that has a `wmma.mma` instruction.
struct product {
  matrix_type ab, c, d;
  std::size_t m, n, k;
  /// The first compute capability that has it, as 700 for sm_70.
  std::uint64_t since;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define OXSYCL_PRODUCT(ab, c, d, m, n, k, since)                                                   \
  {matrix_type::ab, matrix_type::c, matrix_type::d, m, n, k, since}
// NOLINTEND(bugprone-macro-parentheses)
#define OXSYCL_THREE_SHAPES(ab, c, d, since)                                                       \
  OXSYCL_PRODUCT(ab, c, d, 16, 16, 16, since), OXSYCL_PRODUCT(ab, c, d, 8, 32, 16, since),         \
      OXSYCL_PRODUCT(ab, c, d, 32, 8, 16, since)
/// The first shape of each set of types is its default. Each unit has its own copy of the table,
/// because an inline variable would keep a library from unloading.
constexpr product products[] = {OXSYCL_THREE_SHAPES(fp16, fp32, fp32, 700),
                                OXSYCL_THREE_SHAPES(fp16, fp16, fp16, 700),
                                OXSYCL_THREE_SHAPES(fp16, fp32, fp16, 700),
                                OXSYCL_THREE_SHAPES(fp16, fp16, fp32, 700),
                                OXSYCL_THREE_SHAPES(sint8, sint32, sint32, 720),
                                OXSYCL_THREE_SHAPES(uint8, sint32, sint32, 720),
                                OXSYCL_THREE_SHAPES(bf16, fp32, fp32, 800),
                                OXSYCL_PRODUCT(tf32, fp32, fp32, 16, 16, 8, 800),
                                OXSYCL_PRODUCT(fp64, fp64, fp64, 8, 8, 4, 800)};
#undef OXSYCL_THREE_SHAPES
#undef OXSYCL_PRODUCT

/// Returns the product of these types and sizes, or one whose sizes are 0 if the compute capability
/// has none. If `m` is 0, any sizes match.
template <class Ta, class Tb, class Tc, class Td>
constexpr product find_product(std::uint64_t capability, std::size_t m, std::size_t n,
                               std::size_t k) {
  for (const product &p : products)
    if (p.since <= capability && p.ab == type_of<Ta>() && p.ab == type_of<Tb>() &&
        p.c == type_of<Tc>() && p.d == type_of<Td>() &&
        (m == 0 || (p.m == m && p.n == n && p.k == k)))
      return p;
  return {};
}

} // namespace detail::matrix
} // namespace ox_v2
} // namespace sycl
