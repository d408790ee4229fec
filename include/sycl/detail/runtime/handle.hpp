// Calling the C API: errors in both directions, lists, and the base of reference-like classes.
#pragma once

#include <sycl/detail/access.hpp>
#include <sycl/detail/runtime/counted.hpp>
#include <sycl/exception.hpp>

#include <cstddef>
#include <cstdint>
#include <new>
#include <vector>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

/// Marks an error's payload as an exception_ptr of this standard library. One from another standard
/// library cannot be rethrown here.
#ifdef _LIBCPP_VERSION
constexpr std::uint32_t exception_payload = OXSYCL_PAYLOAD_KIND_RESERVED + 2;
#else
constexpr std::uint32_t exception_payload = OXSYCL_PAYLOAD_KIND_RESERVED + 1;
#endif

[[noreturn]] __attribute__((cold, noinline)) inline void fail(errc code, const char *message) {
  throw exception(code, message);
}

/// Throws the exception that a borrowed error carries, or else a sycl::exception.
[[noreturn]] inline void rethrow(const oxsycl_error *error) {
  if (void *payload = oxsycl_error_get_payload(error, exception_payload))
    std::rethrow_exception(*static_cast<std::exception_ptr *>(payload));
  fail(static_cast<errc>(oxsycl_error_get_code(error)), oxsycl_error_get_message(error));
}

[[noreturn]] __attribute__((cold, noinline)) inline void throw_error(oxsycl_error *error) {
  const handle<oxsycl_error> owner(error);
  rethrow(error);
}

/// If `error` is not null, releases it and throws its exception.
inline void check(oxsycl_error *error) {
  if (__builtin_expect(error != nullptr, 0)) throw_error(error);
}

template <class T> void destroy(void *object) { delete static_cast<T *>(object); }

/// Hands an object made with `new` to the library.
template <class T> oxsycl_owned owned(T *object) noexcept { return {object, &destroy<T>}; }

/// The exception being handled, as an error that carries it. Call it only inside a catch block.
__attribute__((cold, noinline)) inline oxsycl_error *current_error() noexcept {
  errc code = errc::runtime;
  const char *message = "a C++ exception that is not a std::exception";
  try {
    throw;
  } catch (const exception &e) {
    if (e.category() == sycl_category() && e.code()) code = static_cast<errc>(e.code().value());
    message = e.what();
  } catch (const std::exception &e) {
    message = e.what();
  } catch (...) { // NOLINT(bugprone-empty-catch): the defaults describe it
  }
  auto *payload = new (std::nothrow) std::exception_ptr(std::current_exception());
  return oxsycl_error_create(static_cast<std::uint32_t>(code), message,
                             payload ? exception_payload : 0, owned(payload));
}

/// Runs the body of a callback, so that no exception unwinds into the library.
template <class F> oxsycl_error *guard(F &&body) noexcept {
  try {
    body();
    return nullptr;
  } catch (...) {
    return current_error();
  }
}

/// A struct of the C API, with its size set and every other field at its default.
template <class T> T sized() noexcept {
  T value{};
  value.struct_size = sizeof(T);
  return value;
}

/// Calls `query(args..., &value)`, a C function with one output, and returns the value.
template <class T, class Query, class... Args> T ask(Query query, Args... args) {
  T value{};
  check(query(args..., &value));
  return value;
}

/// Like `ask`, for a new handle. The private constructor `Object(handle<Raw>)` wraps it.
template <class Object, class Raw, class Query, class... Args>
Object ask_object(Query query, Args... args) {
  return access::make<Object>(handle<Raw>(ask<Raw *>(query, args...)));
}

/// Calls `query(args..., items, capacity, &count)`, and returns the list of plain values. The list
/// must not grow between calls.
template <class T, class Query, class... Args> std::vector<T> ask_list(Query query, Args... args) {
  std::vector<T> items(ask<std::size_t>(query, args..., nullptr, std::size_t{0}));
  const auto count = ask<std::size_t>(query, args..., items.data(), items.size());
  if (count < items.size()) items.resize(count);
  return items;
}

/// Like `ask_list`, for a list of new handles.
template <class Object, class Raw, class Query, class... Args>
std::vector<Object> ask_objects(Query query, Args... args) {
  // This avoids a second std::vector type, which every source file would have to instantiate.
  const auto room = ask<std::size_t>(query, args..., nullptr, std::size_t{0});
  const struct list {
    Raw **items;
    ~list() { delete[] items; }
  } raw{new Raw *[room]};
  const auto count = ask<std::size_t>(query, args..., raw.items, room);
  std::vector<Object> objects;
  for (std::size_t i = 0; i < count && i < room; ++i)
    objects.emplace_back(access::make<Object>(handle<Raw>(raw.items[i])));
  return objects;
}

/// SYCL 2020: "Common reference semantics", for a class that is one handle.
template <class Derived, class Raw> class reference {
public:
  friend bool operator==(const Derived &lhs, const Derived &rhs) noexcept {
    return access::raw(lhs) == access::raw(rhs);
  }
  friend bool operator!=(const Derived &lhs, const Derived &rhs) noexcept { return !(lhs == rhs); }

protected:
  friend struct access;
  reference() = default;
  explicit reference(handle<Raw> owner) noexcept : handle_(std::move(owner)) {}

  handle<Raw> handle_;
};

/// The base of std::hash for such a class.
template <class T> struct reference_hash {
  std::size_t operator()(const T &object) const noexcept {
    return reinterpret_cast<std::uintptr_t>(access::raw(object));
  }
};

} // namespace detail
} // namespace ox_v2
} // namespace sycl
