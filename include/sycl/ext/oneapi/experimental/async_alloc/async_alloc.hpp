// sycl_ext_oneapi_async_memory_alloc: commands that allocate and free USM.
#pragma once

#include <sycl/ext/oneapi/experimental/async_alloc/memory_pool.hpp>

#define SYCL_EXT_ONEAPI_ASYNC_MEMORY_ALLOC 1

namespace sycl {
inline namespace ox_v2 {
namespace ext::oneapi::experimental {

inline void *async_malloc(handler &cgh, usm::alloc kind, std::size_t size) {
  return sycl::detail::ask<void *>(oxsycl_handler_allocate, sycl::detail::access::raw(cgh),
                                   static_cast<std::uint32_t>(kind), size);
}
inline void *async_malloc(const queue &que, usm::alloc kind, std::size_t size) {
  void *ptr = nullptr;
  que.ext_oxsycl_submit_without_event([&](handler &cgh) { ptr = async_malloc(cgh, kind, size); });
  return ptr;
}

inline void *async_malloc_from_pool(handler &cgh, std::size_t size, const memory_pool &pool) {
  return sycl::detail::ask<void *>(oxsycl_handler_allocate_from_pool,
                                   sycl::detail::access::raw(cgh), sycl::detail::access::raw(pool),
                                   size);
}
inline void *async_malloc_from_pool(const queue &que, std::size_t size, const memory_pool &pool) {
  void *ptr = nullptr;
  que.ext_oxsycl_submit_without_event(
      [&](handler &cgh) { ptr = async_malloc_from_pool(cgh, size, pool); });
  return ptr;
}

inline void async_free(handler &cgh, void *ptr) {
  sycl::detail::check(oxsycl_handler_free(sycl::detail::access::raw(cgh), ptr));
}
inline void async_free(const queue &que, void *ptr) {
  que.ext_oxsycl_submit_without_event([&](handler &cgh) { async_free(cgh, ptr); });
}

} // namespace ext::oneapi::experimental
} // namespace ox_v2
} // namespace sycl
