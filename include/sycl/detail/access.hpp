// The one friend of every SYCL class. The headers use it to reach members that are private to
// users.
#pragma once

#include <sycl/detail/config.hpp>

#include <utility>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

struct access {
  /// Calls a private constructor.
  template <class T, class... Args> static constexpr T make(Args &&...args) {
    return T(std::forward<Args>(args)...);
  }

  /// The C handle behind an object, borrowed.
  template <class T> static auto *raw(const T &object) noexcept { return object.handle_.get(); }

  /// The private `state_` of an object.
  template <class T> static constexpr auto &state(T &object) noexcept { return object.state_; }
};

} // namespace detail
} // namespace ox_v2
} // namespace sycl
