// SYCL 2020: "Exception class interface".
#pragma once

#include <sycl/detail/access.hpp>
#include <sycl/detail/config.hpp>
#include <sycl/detail/runtime/counted.hpp>

#include <cstddef>
#include <exception>
#include <functional>
#include <stdexcept>
#include <string>
#include <system_error>

// Makes all binaries that use the same standard library share one symbol, whatever their
// -fvisibility. This matters because libc++ matches a thrown type by its address.
#ifdef _LIBCPP_VERSION
#define OXSYCL_SHARED __attribute__((visibility("default"), abi_tag("libcxx")))
#else
#define OXSYCL_SHARED __attribute__((visibility("default")))
#endif

namespace sycl {
inline namespace ox_v2 {
class context;
} // namespace ox_v2

// Errors are outside the inline namespace, so that what one release throws, any other catches.

enum class errc : int {
  success = OXSYCL_ERRC_SUCCESS,
  runtime = OXSYCL_ERRC_RUNTIME,
  kernel = OXSYCL_ERRC_KERNEL,
  accessor = OXSYCL_ERRC_ACCESSOR,
  nd_range = OXSYCL_ERRC_ND_RANGE,
  event = OXSYCL_ERRC_EVENT,
  kernel_argument = OXSYCL_ERRC_KERNEL_ARGUMENT,
  build = OXSYCL_ERRC_BUILD,
  invalid = OXSYCL_ERRC_INVALID,
  memory_allocation = OXSYCL_ERRC_MEMORY_ALLOCATION,
  platform = OXSYCL_ERRC_PLATFORM,
  profiling = OXSYCL_ERRC_PROFILING,
  feature_not_supported = OXSYCL_ERRC_FEATURE_NOT_SUPPORTED,
  kernel_not_supported = OXSYCL_ERRC_KERNEL_NOT_SUPPORTED,
  backend_mismatch = OXSYCL_ERRC_BACKEND_MISMATCH
};

} // namespace sycl

template <> struct std::is_error_code_enum<sycl::errc> : std::true_type {};

namespace sycl {
inline namespace ox_v2 {
namespace detail {

class OXSYCL_HIDDEN error_category final : public std::error_category {
public:
  const char *name() const noexcept override { return "sycl"; }
  std::string message(int code) const override {
    // In the order of errc.
    const char *name = "success\0runtime\0kernel\0accessor\0nd_range\0event\0kernel_argument\0"
                       "build\0invalid\0memory_allocation\0platform\0profiling\0"
                       "feature_not_supported\0kernel_not_supported\0backend_mismatch\0";
    for (; code != 0 && *name; --code) name += std::char_traits<char>::length(name) + 1;
    return *name ? name : "unknown SYCL error";
  }

  /// The category is never destroyed, because exceptions may be thrown while static objects are
  /// being destroyed.
  static const error_category &instance() noexcept {
    alignas(error_category) static char storage[sizeof(error_category)];
    static const error_category *const category = ::new (storage) error_category;
    return *category;
  }
};

} // namespace detail
} // namespace ox_v2

// Categories compare by address. The dynamic linker gives all binaries one copy of this function,
// and so one category, without the unique symbol that would stop a library from unloading.
OXSYCL_SHARED __attribute__((noinline)) inline const std::error_category &sycl_category() noexcept {
  return detail::error_category::instance();
}

inline std::error_code make_error_code(errc e) noexcept {
  return {static_cast<int>(e), sycl_category()};
}

class OXSYCL_SHARED exception : public virtual std::exception {
public:
  exception(std::error_code ec, const char *what_arg) : code_(ec), message_(what_arg) {}
  exception(std::error_code ec, const std::string &what_arg) : exception(ec, what_arg.c_str()) {}
  exception(std::error_code ec) : exception(ec, ec.message()) {}
  exception(int ev, const std::error_category &ecat, const std::string &what_arg)
      : exception({ev, ecat}, what_arg) {}
  exception(int ev, const std::error_category &ecat, const char *what_arg)
      : exception({ev, ecat}, what_arg) {}
  exception(int ev, const std::error_category &ecat) : exception(std::error_code(ev, ecat)) {}

  // These, and get_context, are defined in context.hpp.
  inline exception(context ctx, std::error_code ec, const std::string &what_arg);
  inline exception(context ctx, std::error_code ec, const char *what_arg);
  inline exception(context ctx, std::error_code ec);
  inline exception(context ctx, int ev, const std::error_category &ecat,
                   const std::string &what_arg);
  inline exception(context ctx, int ev, const std::error_category &ecat, const char *what_arg);
  inline exception(context ctx, int ev, const std::error_category &ecat);

  const std::error_code &code() const noexcept { return code_; }
  const std::error_category &category() const noexcept { return code_.category(); }
  const char *what() const noexcept override { return message_.what(); }
  bool has_context() const noexcept { return static_cast<bool>(context_); }
  inline context get_context() const;

private:
  std::error_code code_;
  // std::runtime_error serves as a string that can be copied without throwing.
  std::runtime_error message_;
  detail::handle<oxsycl_context> context_;
};

inline namespace ox_v2 {

class exception_list {
public:
  using value_type = std::exception_ptr;
  using reference = value_type &;
  using const_reference = const value_type &;
  using size_type = std::size_t;
  using iterator = const value_type *;
  using const_iterator = const value_type *;

  exception_list() = default;
  exception_list(const exception_list &other) : exception_list(other.size_) {
    for (size_type i = 0; i < size_; ++i) state_[i] = other.state_[i];
  }
  exception_list(exception_list &&other) noexcept
      : state_(detail::replace(other.state_, nullptr)), size_(detail::replace(other.size_, 0)) {}
  exception_list &operator=(exception_list other) noexcept {
    state_ = detail::replace(other.state_, state_);
    size_ = detail::replace(other.size_, size_);
    return *this;
  }
  ~exception_list() { delete[] state_; }

  size_type size() const { return size_; }
  iterator begin() const { return state_; }
  iterator end() const { return state_ + size_; }

private:
  friend struct detail::access;
  explicit exception_list(size_type size) : state_(new value_type[size]), size_(size) {}

  // This avoids std::vector, which every translation unit would have to instantiate.
  value_type *state_ = nullptr;
  size_type size_ = 0;
};

using async_handler = std::function<void(sycl::exception_list)>;

} // namespace ox_v2
} // namespace sycl

#undef OXSYCL_SHARED
