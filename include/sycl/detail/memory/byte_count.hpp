// Size calculations that cannot overflow.
#pragma once

#include <sycl/range.hpp>

#include <cstdint>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

/// Returns the size of an array in bytes. On overflow it saturates, so that any request for that
/// size is refused.
template <int D> std::size_t byte_count(const range<D> &extent, std::size_t element) noexcept {
  std::size_t bytes = element;
  for (int d = 0; d < D; ++d)
    if (__builtin_mul_overflow(bytes, extent[d], &bytes)) bytes = SIZE_MAX;
  return bytes;
}

/// These two treat a `T`, which may be a nested array, as a flat run of its innermost elements.
template <class T> inline constexpr std::size_t element_count = 1;
template <class T, std::size_t N>
inline constexpr std::size_t element_count<T[N]> = N * element_count<T>;
template <class T> std::size_t element_bytes(std::size_t count) noexcept {
  return byte_count(range<1>(count), sizeof(std::remove_all_extents_t<T>));
}

} // namespace detail
} // namespace ox_v2
} // namespace sycl
