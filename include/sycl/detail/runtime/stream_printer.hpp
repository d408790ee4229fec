// What a kernel records for a sycl::stream, and how the host turns that into text.
//
// Kernels only append values. That keeps their code small, and formats them alike on all devices.
#pragma once

#include <sycl/bit_cast.hpp>
#include <sycl/detail/memory/buffer_access.hpp>

#include <cstdio>
#include <string>
#include <unordered_map>

namespace sycl {
inline namespace ox_v2 {

enum class stream_manipulator {
  flush,
  dec,
  hex,
  oct,
  noshowbase,
  showbase,
  noshowpos,
  showpos,
  endl,
  fixed,
  scientific,
  hexfloat,
  defaultfloat
};

namespace detail {

/// The value of each integer kind is its size in bytes.
enum class stream_item : std::uint8_t {
  int8 = 1,
  int16 = 2,
  int32 = 4,
  int64 = 8,
  natural,
  float32,
  float64,
  pointer,
  characters,
  manipulator,
  precision,
  width
};

struct stream_record {
  /// The low bits hold a stream_item, and the bits above them identify the work-item that wrote it.
  std::uint64_t head;
  std::uint64_t value;
};

/// What one work-item has written since its last flush.
template <class String> struct stream_line {
  using manipulator = stream_manipulator;

  String text;
  char base = 'd', notation = 'g';
  bool showbase = false, showpos = false;
  int precision = -1, width = 0;

  /// Returns whether the item flushes.
  bool add(stream_item kind, std::uint64_t value) {
    switch (kind) {
    case stream_item::manipulator:
      return apply(static_cast<manipulator>(value));
    case stream_item::precision:
      precision = static_cast<int>(value);
      break;
    case stream_item::width:
      width = static_cast<int>(value);
      break;
    case stream_item::float32:
      add_real(bit_cast<float>(static_cast<std::uint32_t>(value)));
      break;
    case stream_item::float64:
      add_real(bit_cast<double>(value));
      break;
    case stream_item::pointer:
      append("%#*llx", width, static_cast<unsigned long long>(value));
      break;
    case stream_item::characters:
      for (; value != 0; value >>= 8) text += static_cast<char>(value);
      break;
    default:
      add_integer(kind, value);
    }
    return false;
  }

private:
  bool apply(manipulator what) {
    switch (what) {
    case manipulator::endl:
      text += '\n';
      return true;
    case manipulator::flush:
      return true;
    case manipulator::dec:
      base = 'd';
      break;
    case manipulator::hex:
      base = 'x';
      break;
    case manipulator::oct:
      base = 'o';
      break;
    case manipulator::noshowbase:
      showbase = false;
      break;
    case manipulator::showbase:
      showbase = true;
      break;
    case manipulator::noshowpos:
      showpos = false;
      break;
    case manipulator::showpos:
      showpos = true;
      break;
    case manipulator::fixed:
      notation = 'f';
      break;
    case manipulator::scientific:
      notation = 'e';
      break;
    case manipulator::hexfloat:
      notation = 'a';
      break;
    case manipulator::defaultfloat:
      notation = 'g';
      break;
    }
    return false;
  }

  void add_integer(stream_item kind, unsigned long long value) {
    const bool is_signed = kind != stream_item::natural;
    if (is_signed && base == 'd')
      return append(showpos ? "%+*lld" : "%*lld", width, static_cast<long long>(value));
    if (is_signed) value &= ~0ULL >> (64 - 8 * static_cast<int>(kind));
    String format = showbase && base != 'd' ? "%#*ll" : "%*ll";
    append((format += base == 'd' ? 'u' : base).c_str(), width, value);
  }

  void add_real(double value) {
    String format = showpos ? "%+*.*" : "%*.*";
    append((format += notation).c_str(), width, precision, value);
  }

  template <class... Args> void append(const char *format, Args... args) {
    const int length = std::snprintf(nullptr, 0, format, args...);
    if (length <= 0) return;
    const std::size_t start = text.size(), size = static_cast<std::size_t>(length);
    text.resize(start + size);
    std::snprintf(&text[start], size + 1, format, args...);
  }
};

/// The records of one launch. The count goes on past `capacity` when they overflow.
struct stream_log {
  binding count, records;
  std::size_t capacity;
};

template <class String> void print_stream(const stream_log &log) {
  // The count is reset so that a graph's next replay starts with an empty log.
  const std::size_t count = std::exchange(*static_cast<std::uint32_t *>(log.count.address()), 0);
  const std::size_t kept = count < log.capacity ? count : log.capacity;
  const auto *records = static_cast<const stream_record *>(log.records.address());
  std::unordered_map<std::uint64_t, stream_line<String>> open;
  String text;
  const auto flush = [&](std::uint64_t writer) {
    if (const auto line = open.find(writer); line != open.end()) {
      text += line->second.text;
      open.erase(line);
    }
  };
  for (std::size_t i = 0; i < kept; ++i) {
    const auto [head, value] = records[i];
    if (open[head >> 8].add(static_cast<stream_item>(head), value)) flush(head >> 8);
  }
  for (std::size_t i = 0; i < kept && !open.empty(); ++i) flush(records[i].head >> 8);
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
  if (count > kept)
    std::fputs("oxsycl: a sycl::stream overflowed and lost output; raise its totalBufferSize\n",
               stderr);
}

} // namespace detail
} // namespace ox_v2
} // namespace sycl
