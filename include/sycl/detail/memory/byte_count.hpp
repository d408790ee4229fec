// Sizes that cannot wrap round.
#pragma once

#include <sycl/range.hpp>

#include <cstdint>

namespace sycl::detail {

/// The size of an array. It saturates, so that whatever is asked for that size refuses it.
template <int D> std::size_t byte_count(const range<D> &extent, std::size_t element) noexcept {
  std::size_t bytes = element;
  for (int d = 0; d < D; ++d)
    if (__builtin_mul_overflow(bytes, extent[d], &bytes)) bytes = SIZE_MAX;
  return bytes;
}

/// These two see a `T` as one run of its innermost elements.
template <class T> inline constexpr std::size_t element_count = 1;
template <class T, std::size_t N>
inline constexpr std::size_t element_count<T[N]> = N * element_count<T>;
template <class T> std::size_t element_bytes(std::size_t count) noexcept {
  return byte_count(range<1>(count), sizeof(std::remove_all_extents_t<T>));
}

} // namespace sycl::detail
