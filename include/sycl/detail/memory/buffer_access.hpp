// How an accessor binds to a buffer: the tags, `no_init`, the checks, and the accessor's state.
#pragma once

#include <sycl/detail/memory/accessor_view.hpp>
#include <sycl/property_list.hpp>

#include <new>

namespace sycl {
inline namespace ox_v2 {

template <access_mode Mode, target Target> struct mode_target_tag_t {
  explicit mode_target_tag_t() = default;
};
template <access_mode Mode> using mode_tag_t = mode_target_tag_t<Mode, target::device>;

OXSYCL_HIDDEN inline constexpr mode_tag_t<access_mode::read> read_only{};
OXSYCL_HIDDEN inline constexpr mode_tag_t<access_mode::read_write> read_write{};
OXSYCL_HIDDEN inline constexpr mode_tag_t<access_mode::write> write_only{};
OXSYCL_HIDDEN inline constexpr mode_target_tag_t<access_mode::read, target::host_task>
    read_only_host_task{};
OXSYCL_HIDDEN inline constexpr mode_target_tag_t<access_mode::read_write, target::host_task>
    read_write_host_task{};
OXSYCL_HIDDEN inline constexpr mode_target_tag_t<access_mode::write, target::host_task>
    write_only_host_task{};

namespace property {
struct no_init : detail::property_base<detail::property_key::no_init> {};
} // namespace property

OXSYCL_HIDDEN inline constexpr property::no_init no_init{};

namespace detail {

template <int D> bool fits(const window<D> &part) noexcept {
  for (int d = 0; d < D; ++d)
    if (part.extent[d] > part.whole[d] || part.offset[d] > part.whole[d] - part.extent[d])
      return false;
  return true;
}

/// Checks an access, and gives its `oxsycl_access_mode`.
template <int D> std::uint32_t checked_mode(access_mode mode, const window<D> &part, bool no_init) {
  if (!fits(part))
    fail(errc::invalid, "accessor: its range and offset reach past the end of the buffer; make "
                        "their sum at most the buffer's range in each dimension");
  if (mode == access_mode::read) {
    if (no_init)
      fail(errc::invalid, "accessor: no_init would discard the data that a read-only accessor is "
                          "to read; remove it, or use write_only");
    return OXSYCL_ACCESS_MODE_READ;
  }
  no_init |= mode == access_mode::discard_write || mode == access_mode::discard_read_write;
  return no_init && part.extent.size() == part.whole.size() ? OXSYCL_ACCESS_MODE_DISCARD
                                                            : OXSYCL_ACCESS_MODE_WRITE;
}

/// All of a buffer, or for a 0-dimensional accessor its first element.
template <int Dimensions, int D> range<D> default_extent(const range<D> &whole) noexcept {
  if constexpr (Dimensions == 0)
    return whole[0] == 0 ? 0 : 1;
  else
    return whole;
}

/// Whether an accessor of `DataT` may be made from a buffer of `T`.
template <class T, class DataT, access_mode Mode>
using if_accessible = when<std::is_same_v<const T, const DataT> &&
                           (Mode == access_mode::read || !std::is_const_v<T>)>;

/// Whether an accessor converts to another: to read-only, from one that can read.
template <class From, access_mode FromMode, class To, access_mode ToMode>
constexpr bool accessor_converts() {
  return std::is_same_v<const From, const To> && ToMode == access_mode::read &&
         (FromMode == access_mode::read || FromMode == access_mode::read_write);
}

#ifdef OXSYCL_TARGET_HOST
/// Returns the address of the accessor's data, or null if no host task that requires the accessor
/// has started. It is declared pure so that the compiler can move the call out of loops.
__attribute__((pure, noinline)) inline void *
address_in_host_task(const oxsycl_accessor *accessor) noexcept {
  void *address = nullptr;
  oxsycl_handle_release(oxsycl_accessor_get_address(accessor, &address));
  return address;
}
#endif

/// A buffer's address as a command sees it, and the accessor's handle.
///
/// When a binding is copied into the library's copy of a kernel object, it tells the library where
/// to write the address. The library's copy does not own the handle, so copying it again in a
/// kernel copies only plain data.
class binding {
public:
  enum flag : std::uintptr_t { owner = 1, no_init = 2, placeholder = 4 };

  binding() = default;
  binding(oxsycl_accessor *owned, std::uintptr_t flags) noexcept
      : handle_(owned), flags_(flags | owner) {}

#ifndef __SYCL_DEVICE_ONLY__
  OXSYCL_INLINE binding(const binding &other) noexcept
      : address_(other.address_), handle_(other.handle_), flags_(other.flags_) {
    if (has(owner) && !lend()) oxsycl_handle_retain(handle_);
  }
  OXSYCL_INLINE binding(binding &&other) noexcept
      : address_(other.address_), handle_(other.handle_), flags_(other.flags_) {
    if (has(owner) && !lend()) other.handle_ = nullptr, other.flags_ = 0;
  }
  binding &operator=(binding other) noexcept {
    this->~binding();
    return *::new (this) binding(std::move(other));
  }
  OXSYCL_INLINE ~binding() {
    if (has(owner)) oxsycl_handle_release(handle_);
  }
#endif

  OXSYCL_INLINE bool has(flag wanted) const noexcept { return (flags_ & wanted) != 0; }
  OXSYCL_INLINE void *address() const noexcept { return address_; }
  oxsycl_accessor *get() const noexcept { return handle_; }

  /// Returns the address for code that is about to use the data. Such a use outside a command is
  /// reported as a mistake, unless the accessor has no data.
  OXSYCL_INLINE void *checked_address([[maybe_unused]] on_misuse action,
                                      [[maybe_unused]] bool has_data) const {
#ifdef OXSYCL_TARGET_HOST
    // A host task may reach its accessor by reference or through the heap. The library writes no
    // address into such an accessor, so the address is looked up.
    if (!is_known_kernel_code() && __builtin_expect(has(owner), 0)) {
      void *address = address_in_host_task(handle_);
      if (!address && has_data)
        report_misuse(action,
                      "an accessor's data was used outside its command; capture the accessor by "
                      "value in the kernel or host task, or make a host_accessor");
      return address;
    }
#endif
    return address_;
  }

private:
  OXSYCL_INLINE bool lend() noexcept {
    if (!oxsycl_accessor_report(handle_, static_cast<void *>(&address_))) return false;
    flags_ &= ~std::uintptr_t{owner};
    return true;
  }

  void *address_ = nullptr;
  oxsycl_accessor *handle_ = nullptr;
  std::uintptr_t flags_ = 0;
};

/// The `HostTask` parameter must stay, because it is part of the symbols in compiled programs.
template <int D, bool HostTask> struct command_access {
  static constexpr bool ranged = true;
  binding bound;
  window<D> part;

  OXSYCL_INLINE const window<D> &shape() const noexcept { return part; }
  std::uintptr_t identity() const noexcept { return reinterpret_cast<std::uintptr_t>(bound.get()); }
  OXSYCL_INLINE void *base(on_misuse action) const {
    return bound.checked_address(action, part.extent.size() != 0);
  }
};

template <int D> struct host_access {
  static constexpr bool ranged = true;
  handle<oxsycl_accessor> lock;
  void *address = nullptr;
  window<D> part;
  bool no_init = false;

  host_access() = default;
  host_access(const oxsycl_buffer *buffer, access_mode mode, const window<D> &wanted,
              const property_list &properties)
      : part(wanted), no_init(properties.has_property<property::no_init>()) {
    check(oxsycl_accessor_create_host(buffer, checked_mode(mode, part, no_init), lock.out()));
    check(oxsycl_accessor_get_address(lock.get(), &address));
  }

  OXSYCL_INLINE const window<D> &shape() const noexcept { return part; }
  std::uintptr_t identity() const noexcept { return reinterpret_cast<std::uintptr_t>(lock.get()); }
  OXSYCL_INLINE void *base(on_misuse) const noexcept { return address; }
};

/// `get_property` for a class whose properties carry no value.
template <class Property> Property flag_property(bool present) {
  if constexpr (std::is_empty_v<Property>)
    if (present) return Property();
  missing_property();
}

} // namespace detail
} // namespace ox_v2
} // namespace sycl
