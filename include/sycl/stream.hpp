// SYCL 2020: "Stream class".
#pragma once

#include <sycl/accessor.hpp>
#include <sycl/atomic_ref.hpp>
#include <sycl/detail/math/value_traits.hpp>
#include <sycl/detail/runtime/stream_printer.hpp>
#include <sycl/h_item.hpp>
#include <sycl/half.hpp>
#include <sycl/nd_item.hpp>

namespace sycl {
inline namespace ox_v2 {

constexpr stream_manipulator flush = stream_manipulator::flush;
constexpr stream_manipulator dec = stream_manipulator::dec;
constexpr stream_manipulator hex = stream_manipulator::hex;
constexpr stream_manipulator oct = stream_manipulator::oct;
constexpr stream_manipulator noshowbase = stream_manipulator::noshowbase;
constexpr stream_manipulator showbase = stream_manipulator::showbase;
constexpr stream_manipulator noshowpos = stream_manipulator::noshowpos;
constexpr stream_manipulator showpos = stream_manipulator::showpos;
constexpr stream_manipulator endl = stream_manipulator::endl;
constexpr stream_manipulator fixed = stream_manipulator::fixed;
constexpr stream_manipulator scientific = stream_manipulator::scientific;
constexpr stream_manipulator hexfloat = stream_manipulator::hexfloat;
constexpr stream_manipulator defaultfloat = stream_manipulator::defaultfloat;

namespace detail {

struct stream_setting {
  stream_item kind;
  int value;
};

/// A number that no other work-item has while this one runs.
OXSYCL_INLINE std::uint64_t stream_writer() {
#ifdef OXSYCL_TARGET_GPU
  const hw::work_item w = hw::current_work_item();
  return (hw::global_id(w, 2) * hw::global_size(w, 1) + hw::global_id(w, 1)) *
             hw::global_size(w, 0) +
         hw::global_id(w, 0);
#else
  // A thread runs one work-item at a time, or switches between the work-items of one work-group.
  std::uint64_t item = 0;
#ifdef OXSYCL_TARGET_CPU
  item = hw::ask<hw::query::linear_id>();
#else
  if (const oxsycl_work_items *items = oxsycl_work_items_get_current())
    item = hw::sub_group_id({items, items, items->local_id[0], nullptr});
#endif
  return (reinterpret_cast<std::uintptr_t>(__builtin_thread_pointer()) << 8) + item;
#endif
}

template <class T> inline constexpr bool is_multi_ptr = false;
template <class T, sycl::access::address_space Space, sycl::access::decorated Decorated>
inline constexpr bool is_multi_ptr<multi_ptr<T, Space, Decorated>> = true;

} // namespace detail

constexpr detail::stream_setting setprecision(int precision) {
  return {detail::stream_item::precision, precision};
}
constexpr detail::stream_setting setw(int width) { return {detail::stream_item::width, width}; }

class stream : public detail::without_properties {
  using item_kind = detail::stream_item;

public:
  template <class String = std::string>
  stream(std::size_t totalBufferSize, std::size_t workItemBufferSize, handler &cgh,
         const property_list & = {})
      : total_(totalBufferSize), per_item_(workItemBufferSize) {
    // A record prints at least one character, or is one of the rarer manipulators.
    constexpr std::size_t most = std::size_t{1} << 26;
    state_.capacity = total_ < most ? total_ + total_ / 2 + 256 : most;
    std::uint32_t zero = 0;
    state_.count = memory(sizeof zero, &zero, cgh);
    state_.records = memory(state_.capacity * sizeof(detail::stream_record), nullptr, cgh);
    detail::give_host_task(oxsycl_handler_add_epilogue, detail::access::raw(cgh),
                           [log = state_] { detail::print_stream<String>(log); });
  }

  std::size_t size() const noexcept { return total_; }
  OXSYCL_DEPRECATED("use size()") std::size_t get_size() const { return total_; }
  std::size_t get_work_item_buffer_size() const { return per_item_; }
  OXSYCL_DEPRECATED("use get_work_item_buffer_size()") std::size_t get_max_statement_size() const {
    return per_item_;
  }

  friend bool operator==(const stream &lhs, const stream &rhs) {
    return lhs.state_.count.get() == rhs.state_.count.get();
  }
  friend bool operator!=(const stream &lhs, const stream &rhs) { return !(lhs == rhs); }

private:
  friend struct detail::access;
  template <typename T> friend const stream &operator<<(const stream &os, const T &rhs);

  static detail::binding memory(std::size_t size, void *contents, handler &group) {
    auto desc = detail::sized<oxsycl_buffer_desc>();
    desc.size = size;
    desc.alignment = alignof(detail::stream_record);
    desc.host_memory = contents;
    if (contents) desc.flags = OXSYCL_BUFFER_FLAG_INITIALIZED | OXSYCL_BUFFER_FLAG_COPY;
    const detail::handle<oxsycl_buffer> made(
        detail::ask<oxsycl_buffer *>(oxsycl_buffer_create, &desc));
    return detail::bind(made.get(), OXSYCL_ACCESS_MODE_WRITE, false, false, &group);
  }

  template <class Count = std::uint32_t> void record(item_kind kind, std::uint64_t value) const {
    const atomic_ref<Count, memory_order::relaxed, memory_scope::device,
                     access::address_space::global_space>
        count(*static_cast<Count *>(
            state_.count.checked_address(detail::on_misuse::throw_exception, true)));
    // Checking before the increment keeps the count from overflowing.
    if (count.load() > state_.capacity) return;
    const Count at = count.fetch_add(1);
    if (at < state_.capacity)
      static_cast<detail::stream_record *>(
          state_.records.checked_address(detail::on_misuse::throw_exception, true))[at] = {
          detail::stream_writer() << 8 | static_cast<std::uint64_t>(kind), value};
  }

  template <class Char> void text(const Char *next) const {
    while (*next) {
      std::uint64_t packed = 0;
      for (int shift = 0; shift < 64 && *next; shift += 8)
        packed |= std::uint64_t{static_cast<unsigned char>(*next++)} << shift;
      record(item_kind::characters, packed);
    }
  }

  template <class List> void list(const List &items, int count) const {
    for (int i = 0; i < count; ++i) {
      put(i == 0 ? '{' : ',');
      if (i != 0) put(' ');
      // Elements are printed as numbers, even if their type is a character type.
      if constexpr (sizeof(items[i]) == 1)
        put(static_cast<int>(items[i]));
      else
        put(items[i]);
    }
    put('}');
  }

  template <class... Parts> void all(const Parts &...parts) const { (put(parts), ...); }

  template <int D> void put(const id<D> &at) const { list(at, D); }
  template <int D> void put(const range<D> &extent) const { list(extent, D); }
  template <int D, bool Offset> void put(const item<D, Offset> &it) const {
    all("item(range: ", it.get_range(), ", id: ", it.get_id(), ')');
  }
  template <int D> void put(const nd_range<D> &space) const {
    all("nd_range(global: ", space.get_global_range(), ", local: ", space.get_local_range(), ')');
  }
  template <int D> void put(const nd_item<D> &it) const {
    all("nd_item(global_id: ", it.get_global_id(), ", local_id: ", it.get_local_id(), ')');
  }
  template <int D> void put(const group<D> &g) const {
    all("group(id: ", g.get_group_id(), ", range: ", g.get_group_range(),
        ", local_range: ", g.get_local_range(), ')');
  }
  template <int D> void put(const h_item<D> &it) const {
    all("h_item(global_id: ", it.get_global_id(), ", logical_local_id: ", it.get_logical_local_id(),
        ", physical_local_id: ", it.get_physical_local_id(), ')');
  }

  template <class T> void put(const T &value) const {
    using Plain = std::decay_t<T>;
    if constexpr (std::is_same_v<T, stream_manipulator>) {
      record(item_kind::manipulator, static_cast<std::uint64_t>(value));
    } else if constexpr (std::is_same_v<T, detail::stream_setting>) {
      record(value.kind, static_cast<std::uint64_t>(value.value));
    } else if constexpr (std::is_same_v<Plain, char *> || std::is_same_v<Plain, const char *>) {
      text(value);
    } else if constexpr (std::is_pointer_v<Plain>) {
      record(item_kind::pointer, reinterpret_cast<std::uintptr_t>(value));
    } else if constexpr (detail::is_multi_ptr<T>) {
      record(item_kind::pointer, reinterpret_cast<std::uintptr_t>(value.get()));
    } else if constexpr (std::is_same_v<T, char>) {
      record(item_kind::characters, static_cast<unsigned char>(value));
    } else if constexpr (std::is_same_v<T, bool>) {
      text(value ? "true" : "false");
    } else if constexpr (std::is_integral_v<T>) {
      record(std::is_signed_v<T> ? static_cast<item_kind>(sizeof(T)) : item_kind::natural,
             static_cast<std::uint64_t>(+value));
    } else if constexpr (std::is_enum_v<T>) {
      put(+static_cast<std::underlying_type_t<T>>(value));
    } else if constexpr (std::is_same_v<T, double>) {
      record(item_kind::float64, bit_cast<std::uint64_t>(value));
    } else if constexpr (std::is_same_v<T, float> || detail::is_narrow_float<T>) {
      record(item_kind::float32, bit_cast<std::uint32_t>(static_cast<float>(value)));
    } else {
      static_assert(detail::is_non_scalar<T>, "sycl::stream cannot print this type; define "
                                              "operator<<(const sycl::stream &, const T &) for it");
      list(value, detail::size_of<T>);
    }
  }

  detail::stream_log state_;
  std::size_t total_, per_item_;
};

template <typename T> const stream &operator<<(const stream &os, const T &rhs) {
  os.put(rhs);
  return os; // NOLINT(bugprone-return-const-ref-from-parameter): SYCL's signature.
}

} // namespace ox_v2
} // namespace sycl

template <> struct std::hash<sycl::stream> {
  std::size_t operator()(const sycl::stream &os) const noexcept {
    return reinterpret_cast<std::uintptr_t>(sycl::detail::access::state(os).count.get());
  }
};
