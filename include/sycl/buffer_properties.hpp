// SYCL 2020: buffer and image "Properties", "Default allocators".
#pragma once

#include <sycl/context.hpp>
#include <sycl/detail/standard_parts.hpp>
#include <new>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

template <property_key Key> class mutex_property : public property_base<Key> {
public:
  mutex_property(std::mutex &mutexRef) { state_.mutex = &mutexRef; }
  std::mutex *get_mutex_ptr() const { return static_cast<std::mutex *>(state_.mutex); }

private:
  friend struct access;
  explicit mutex_property(property_values values) : state_(std::move(values)) {}
  property_values state_;
};

template <property_key Key> class context_property : public property_base<Key> {
public:
  context_property(const context &boundContext) {
    state_.object = handle<void>::share(access::raw(boundContext));
  }
  context get_context() const {
    return access::make<context>(
        handle<oxsycl_context>::share(static_cast<oxsycl_context *>(state_.object.get())));
  }

private:
  friend struct access;
  explicit context_property(property_values values) : state_(std::move(values)) {}
  property_values state_;
};

} // namespace detail

namespace property::buffer {
using use_host_ptr = detail::property_base<detail::property_key::buffer_use_host_ptr>;
using use_mutex = detail::mutex_property<detail::property_key::buffer_use_mutex>;
using context_bound = detail::context_property<detail::property_key::buffer_context_bound>;
} // namespace property::buffer

namespace property::image {
using use_host_ptr = detail::property_base<detail::property_key::image_use_host_ptr>;
using use_mutex = detail::mutex_property<detail::property_key::image_use_mutex>;
using context_bound = detail::context_property<detail::property_key::image_context_bound>;
} // namespace property::image

template <typename T, int D, typename A>
struct is_property_of<property::buffer::use_host_ptr, buffer<T, D, A>> : std::true_type {};
template <typename T, int D, typename A>
struct is_property_of<property::buffer::use_mutex, buffer<T, D, A>> : std::true_type {};
template <typename T, int D, typename A>
struct is_property_of<property::buffer::context_bound, buffer<T, D, A>> : std::true_type {};

/// A buffer with this allocator leaves allocation to the library, which defers it until needed.
template <typename T> class buffer_allocator {
public:
  using value_type = T;

  constexpr buffer_allocator() noexcept = default;
  template <typename U> constexpr buffer_allocator(const buffer_allocator<U> &) noexcept {}

  T *allocate(std::size_t count) {
    if (count > PTRDIFF_MAX / sizeof(T)) throw std::bad_array_new_length();
    return static_cast<T *>(::operator new(count * sizeof(T), alignment));
  }
  void deallocate(T *memory, std::size_t) noexcept {
    ::operator delete(const_cast<void *>(static_cast<const void *>(memory)), alignment);
  }

  friend bool operator==(buffer_allocator, buffer_allocator) noexcept { return true; }
  friend bool operator!=(buffer_allocator, buffer_allocator) noexcept { return false; }

private:
  static constexpr std::align_val_t alignment{alignof(T) > 128 ? alignof(T) : 128};
};

} // namespace ox_v2
} // namespace sycl
