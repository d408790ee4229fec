// Image formats, and reading, writing and sampling an image's memory on the host.
#pragma once

#include <sycl/half.hpp>
#include <sycl/range.hpp>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>

namespace sycl {
inline namespace ox_v2 {

enum class image_format {
  r8g8b8a8_unorm,
  r16g16b16a16_unorm,
  r8g8b8a8_sint,
  r16g16b16a16_sint,
  r32b32g32a32_sint,
  r8g8b8a8_uint,
  r16g16b16a16_uint,
  r32b32g32a32_uint,
  r16b16g16a16_sfloat,
  r32g32b32a32_sfloat,
  b8g8r8a8_unorm
};
enum class addressing_mode { mirrored_repeat, repeat, clamp_to_edge, clamp, none };
enum class filtering_mode { nearest, linear };
enum class coordinate_normalization_mode { normalized, unnormalized };

struct image_sampler {
  addressing_mode addressing;
  coordinate_normalization_mode coordinate;
  filtering_mode filtering;
};

namespace detail {

/// Calls `use(Channel(), normalized)`, where `Channel` is the type of the format's four channels.
template <class Use> auto with_channel(image_format format, Use use) {
  // NOLINTBEGIN(bugprone-branch-clone): the branches differ in their types.
  switch (format) {
  case image_format::r8g8b8a8_unorm:
  case image_format::b8g8r8a8_unorm:
    return use(std::uint8_t(), true);
  case image_format::r16g16b16a16_unorm:
    return use(std::uint16_t(), true);
  case image_format::r8g8b8a8_sint:
    return use(std::int8_t(), false);
  case image_format::r16g16b16a16_sint:
    return use(std::int16_t(), false);
  case image_format::r32b32g32a32_sint:
    return use(std::int32_t(), false);
  case image_format::r8g8b8a8_uint:
    return use(std::uint8_t(), false);
  case image_format::r16g16b16a16_uint:
    return use(std::uint16_t(), false);
  case image_format::r32b32g32a32_uint:
    return use(std::uint32_t(), false);
  case image_format::r16b16g16a16_sfloat:
    return use(half(), false);
  default:
    return use(float(), false);
  }
  // NOLINTEND(bugprone-branch-clone)
}

/// Dimension 0 of an image is its width. A double holds any channel exactly.
template <int D> struct image_layout {
  image_format format;
  range<D> extent;
  image_sampler sampler;
  /// The sizes in bytes of a texel, a row and a slice. `stride[D]` is the size of the whole image.
  std::size_t stride[D + 1];

  image_layout() = default;
  image_layout(image_format f, const range<D> &size, const std::size_t *pitch, image_sampler s)
      : format(f), extent(size), sampler(s) {
    stride[0] = with_channel(f, [](auto channel, bool) { return 4 * sizeof channel; });
    for (int d = 0; d < D; ++d)
      stride[d + 1] = pitch && d < D - 1 && pitch[d] ? pitch[d] : stride[d] * extent[d];
  }

  /// Returns the byte offset of one channel of a texel, or -1 if the texel is outside the image.
  std::ptrdiff_t offset(const long *at, int channel) const {
    if (format == image_format::b8g8r8a8_unorm && channel % 2 == 0) channel = 2 - channel;
    std::size_t bytes = stride[0] / 4 * static_cast<std::size_t>(channel);
    for (int d = 0; d < D; ++d) {
      if (static_cast<std::size_t>(at[d]) >= extent[d]) return -1;
      bytes += static_cast<std::size_t>(at[d]) * stride[d];
    }
    return static_cast<std::ptrdiff_t>(bytes);
  }

  double load(const std::byte *memory, const long *at, int channel) const {
    const std::ptrdiff_t where = offset(at, channel);
    if (where < 0) return 0;
    return with_channel(format, [&](auto stored, bool normalized) {
      __builtin_memcpy(static_cast<void *>(&stored), memory + where, sizeof stored);
      const auto top = static_cast<double>(std::numeric_limits<decltype(stored)>::max());
      return static_cast<double>(stored) / (normalized ? top : 1);
    });
  }

  void store(std::byte *memory, const long *at, int channel, double value) const {
    const std::ptrdiff_t where = offset(at, channel);
    if (where < 0) return;
    with_channel(format, [&](auto stored, [[maybe_unused]] bool normalized) {
      using limits = std::numeric_limits<decltype(stored)>;
      if constexpr (limits::is_integer) {
        const double scaled = std::nearbyint(normalized ? value * limits::max() : value);
        value = std::fmin(std::fmax(scaled, limits::min()), limits::max());
      }
      stored = static_cast<decltype(stored)>(value);
      __builtin_memcpy(memory + where, &stored, sizeof stored);
    });
  }

  double sample(const std::byte *memory, const double *point, int channel) const {
    const bool linear = sampler.filtering == filtering_mode::linear;
    const bool normalized = sampler.coordinate == coordinate_normalization_mode::normalized;
    double sum = 0;
    for (int corner = 0; corner < (linear ? 1 << D : 1) && extent.size() != 0; ++corner) {
      long at[D];
      double weight = 1;
      for (int d = 0; d < D; ++d) {
        const auto size = static_cast<long>(extent[d]);
        const double x =
            point[d] * (normalized ? static_cast<double>(size) : 1) - (linear ? 0.5 : 0);
        const double below = std::floor(x);
        const int upper = corner >> d & 1;
        if (linear) weight *= upper ? x - below : 1 - (x - below);
        at[d] = address(std::lround(below) + upper, size);
      }
      sum += weight * load(memory, at, channel);
    }
    return sum;
  }

  long address(long i, long size) const {
    const auto wrap = [i](long period) { return (i % period + period) % period; };
    switch (sampler.addressing) {
    case addressing_mode::repeat:
      return wrap(size);
    case addressing_mode::mirrored_repeat:
      return wrap(2 * size) < size ? wrap(2 * size) : 2 * size - 1 - wrap(2 * size);
    case addressing_mode::clamp_to_edge:
      return i < 0 ? 0 : i < size ? i : size - 1;
    default:
      return i;
    }
  }
};

} // namespace detail
} // namespace ox_v2
} // namespace sycl
