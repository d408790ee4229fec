// Asynchronous handlers as the C API calls them.
#pragma once

#include <sycl/detail/runtime/handle.hpp>

#include <cstdio>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

inline oxsycl_error *call_async_handler(void *handler, oxsycl_error *const *errors,
                                        std::size_t count) noexcept {
  return guard([&] {
    auto list = access::make<exception_list>(count);
    for (std::size_t i = 0; i < count; ++i) {
      try {
        rethrow(errors[i]);
      } catch (...) {
        access::state(list)[i] = std::current_exception();
      }
    }
    (*static_cast<async_handler *>(handler))(std::move(list));
  });
}

/// SYCL 2020: "Behavior without an async handler".
inline oxsycl_error *default_async_handler(void *, oxsycl_error *const *errors,
                                           std::size_t count) noexcept {
  for (std::size_t i = 0; i < count; ++i)
    std::fprintf(stderr, "oxsycl: asynchronous error: %s\n", oxsycl_error_get_message(errors[i]));
  std::fputs("oxsycl: terminating; give the queue an async_handler to handle such errors\n",
             stderr);
  std::terminate();
}

/// Puts a copy of `handler`, if it is not empty, in the description of a queue or context.
template <class Desc> void set_async_handler(Desc &desc, const async_handler &handler) {
  if (!handler) return;
  desc.handler = call_async_handler;
  desc.handler_data = owned(new async_handler(handler));
}

} // namespace detail
} // namespace ox_v2
} // namespace sycl
