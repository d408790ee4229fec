// sycl_ext_oneapi_device_global: a variable with an instance for each device of each context.
//
// The object on the host holds only the initial value, and its address identifies the variable.
#pragma once

#include <sycl/detail/fwd.hpp>
#include <sycl/detail/runtime/module.hpp>
#include <sycl/ext/oneapi/device_global/properties.hpp>
#include <sycl/multi_ptr.hpp>

#include <cstddef>

#define SYCL_EXT_ONEAPI_DEVICE_GLOBAL 1

#if defined(OXSYCL_TARGET_SPIRV) || defined(OXSYCL_TARGET_PTX)
/// crates/codegen/src/gpu/variables.rs defines it.
extern "C" SYCL_EXTERNAL void *__oxsycl_variable_instance(const void *variable) noexcept;
#endif

namespace sycl {
inline namespace ox_v2 {
namespace detail {

#if defined(OXSYCL_TARGET_SPIRV) || defined(OXSYCL_TARGET_PTX)
OXSYCL_INLINE void *variable_instance(const void *variable, std::size_t) noexcept {
  return __oxsycl_variable_instance(variable);
}
#else
/// This is declared `const` so that compilers move the call out of a kernel's loops.
__attribute__((const)) void *variable_instance(const void *variable, std::size_t size) noexcept
    __asm__("oxsycl_variable_get_instance");
#endif

struct variable_mark {
  char unused;
};

template <class T> struct variable_storage {
  T value;
#ifdef __SYCL_DEVICE_ONLY__
  /// oxsycl-c++ recognises a device_global by this member.
  variable_mark mark[0];
#endif
};

} // namespace detail

namespace ext::oneapi::experimental {

template <typename T, typename PropertyListT = empty_properties_t> class device_global {
  static_assert(std::is_trivially_destructible_v<T>, "a device_global is never destroyed");
  static_assert(alignof(T) <= 4096, "a device_global can be aligned to at most 4096 bytes");
  static_assert(is_property_list_v<std::remove_const_t<PropertyListT>>,
                "a device_global's second argument is the type of a list of properties");

  template <class U> using indexed = std::remove_reference_t<decltype(std::declval<U &>()[0])>;
  template <access::decorated IsDecorated, class U>
  using pointer = multi_ptr<U, access::address_space::global_space, IsDecorated>;

public:
  using element_type = std::remove_extent_t<T>;

  device_global() = default;

// The values may be narrowed, and may leave out the braces of inner arrays and the last elements.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wnarrowing"
#pragma GCC diagnostic ignored "-Wmissing-braces"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#ifdef __clang__
#pragma GCC diagnostic ignored "-Wbraced-scalar-init"
#endif
  template <typename First, typename... Rest,
            sycl::detail::when<!sycl::detail::is_device_global<std::decay_t<First>>> = 0>
  constexpr explicit device_global(First &&first, Rest &&...rest)
      : storage_{{std::forward<First>(first), std::forward<Rest>(rest)...}} {}

  /// These two constructors make a separate variable with the same initial value.
  constexpr device_global(const device_global &) = default;
  template <typename OtherT, typename OtherProps,
            sycl::detail::when<std::is_convertible_v<OtherT, T>> = 0>
  constexpr device_global(const device_global<OtherT, OtherProps> &other)
      : storage_{static_cast<T>(other.storage_.value)} {}
#pragma GCC diagnostic pop

  device_global &operator=(const device_global &) = delete;

  OXSYCL_INLINE T &get() noexcept {
    return *static_cast<T *>(sycl::detail::variable_instance(this, sizeof(T)));
  }
  OXSYCL_INLINE const T &get() const noexcept {
    return *static_cast<const T *>(sycl::detail::variable_instance(this, sizeof(T)));
  }
  OXSYCL_INLINE operator T &() noexcept { return get(); }
  OXSYCL_INLINE operator const T &() const noexcept { return get(); }

  OXSYCL_INLINE device_global &operator=(const T &value) noexcept {
    get() = value;
    return *this;
  }

  template <access::decorated IsDecorated> pointer<IsDecorated, T> get_multi_ptr() noexcept {
    return pointer<IsDecorated, T>(__builtin_addressof(get()));
  }
  template <access::decorated IsDecorated>
  pointer<IsDecorated, const T> get_multi_ptr() const noexcept {
    return pointer<IsDecorated, const T>(__builtin_addressof(get()));
  }

  /// This template matches any index that converts to `ptrdiff_t` exactly, so a call is never
  /// ambiguous with the built-in subscript.
  template <class Index, class U = T,
            sycl::detail::when<std::is_convertible_v<Index, std::ptrdiff_t>> = 0>
  OXSYCL_INLINE indexed<U> &operator[](const Index &index) noexcept {
    return get()[static_cast<std::ptrdiff_t>(index)];
  }
  template <class Index, class U = T,
            sycl::detail::when<std::is_convertible_v<Index, std::ptrdiff_t>> = 0>
  OXSYCL_INLINE const indexed<U> &operator[](const Index &index) const noexcept {
    return get()[static_cast<std::ptrdiff_t>(index)];
  }

  OXSYCL_INLINE T &operator->() noexcept { return get(); }
  OXSYCL_INLINE const T &operator->() const noexcept { return get(); }

  template <typename Key> static constexpr bool has_property() {
    return PropertyListT::template has_property<Key>();
  }
  template <typename Key> static constexpr auto get_property() {
    return PropertyListT::template get_property<Key>();
  }

private:
  template <typename, typename> friend class device_global;

  sycl::detail::variable_storage<std::remove_const_t<T>> storage_;
};

} // namespace ext::oneapi::experimental
} // namespace ox_v2
} // namespace sycl
