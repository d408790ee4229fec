// Ownership of the C API's counted handles.
#pragma once

#include <oxsycl/oxsycl.h>
#include <sycl/detail/config.hpp>

#include <utility>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

/// Stands in for std::exchange and std::swap, which are slow to instantiate. Every source file
/// would need dozens of their instances.
template <class T> T replace(T &place, decltype(+place) value) noexcept {
  const T old = place;
  place = value;
  return old;
}

/// Owns one reference to a handle, or is empty.
template <class T> class handle {
public:
  constexpr handle() noexcept = default;
  /// Takes over a reference that the caller owns.
  explicit handle(T *owned) noexcept : raw_(owned) {}
  handle(const handle &other) noexcept : raw_(other.raw_) {
    if (raw_) oxsycl_handle_retain(raw_);
  }
  handle(handle &&other) noexcept : raw_(other.release()) {}
  handle &operator=(handle other) noexcept {
    raw_ = detail::replace(other.raw_, raw_);
    return *this;
  }
  ~handle() {
    if (raw_) oxsycl_handle_release(raw_);
  }

  /// Makes a new reference to a borrowed handle.
  static handle share(const T *borrowed) noexcept {
    if (borrowed) oxsycl_handle_retain(borrowed);
    return handle(const_cast<T *>(borrowed));
  }

  T *get() const noexcept { return raw_; }
  explicit operator bool() const noexcept { return raw_ != nullptr; }
  /// Returns the place for a C function to write a new handle. This object must be empty.
  T **out() noexcept { return &raw_; }
  T *release() noexcept { return detail::replace(raw_, nullptr); }

private:
  T *raw_ = nullptr;
};

} // namespace detail
} // namespace ox_v2
} // namespace sycl
