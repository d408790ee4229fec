// SYCL 2020: "Unified shared memory (USM)".
#pragma once

#include <sycl/queue.hpp>

namespace sycl {
inline namespace ox_v2 {

namespace usm {
enum class alloc : std::uint32_t {
  host = OXSYCL_USM_KIND_HOST,
  device = OXSYCL_USM_KIND_DEVICE,
  shared = OXSYCL_USM_KIND_SHARED,
  unknown = OXSYCL_USM_KIND_UNKNOWN
};
} // namespace usm

namespace detail {

/// Returns null if the size or the alignment cannot be provided. Other failures throw.
inline void *allocate(const context &ctx, const device *dev, usm::alloc kind, std::size_t size,
                      std::size_t alignment) {
  if ((alignment & (alignment - 1)) != 0) return nullptr;
  void *memory = nullptr;
  handle<oxsycl_error> failure(oxsycl_usm_allocate(
      access::raw(ctx), dev && kind != usm::alloc::host ? access::raw(*dev) : nullptr,
      static_cast<std::uint32_t>(kind), size, alignment, &memory));
  if (failure && oxsycl_error_get_code(failure.get()) != OXSYCL_ERRC_MEMORY_ALLOCATION)
    throw_error(failure.release());
  return memory;
}

inline void *allocate(const queue &q, usm::alloc kind, std::size_t size, std::size_t alignment) {
  const device dev = q.get_device();
  return allocate(q.get_context(), &dev, kind, size, alignment);
}

template <class T, class... Place>
T *allocate_array(std::size_t count, std::size_t alignment, usm::alloc kind,
                  const Place &...place) {
  if ((alignment & (alignment - 1)) == 0 && alignment < alignof(T)) alignment = alignof(T);
  return static_cast<T *>(
      allocate(place..., kind, byte_count(range<1>(count), sizeof(T)), alignment));
}

} // namespace detail

// Memory of the device kind.
inline void *malloc_device(std::size_t numBytes, const device &dev, const context &ctx,
                           const property_list & = {}) {
  return detail::allocate(ctx, &dev, usm::alloc::device, numBytes, 0);
}
template <typename T>
T *malloc_device(std::size_t count, const device &dev, const context &ctx,
                 const property_list & = {}) {
  return detail::allocate_array<T>(count, 0, usm::alloc::device, ctx, &dev);
}
inline void *malloc_device(std::size_t numBytes, const queue &q, const property_list & = {}) {
  return detail::allocate(q, usm::alloc::device, numBytes, 0);
}
template <typename T>
T *malloc_device(std::size_t count, const queue &q, const property_list & = {}) {
  return detail::allocate_array<T>(count, 0, usm::alloc::device, q);
}
inline void *aligned_alloc_device(std::size_t alignment, std::size_t numBytes, const device &dev,
                                  const context &ctx, const property_list & = {}) {
  return detail::allocate(ctx, &dev, usm::alloc::device, numBytes, alignment);
}
template <typename T>
T *aligned_alloc_device(std::size_t alignment, std::size_t count, const device &dev,
                        const context &ctx, const property_list & = {}) {
  return detail::allocate_array<T>(count, alignment, usm::alloc::device, ctx, &dev);
}
inline void *aligned_alloc_device(std::size_t alignment, std::size_t numBytes, const queue &q,
                                  const property_list & = {}) {
  return detail::allocate(q, usm::alloc::device, numBytes, alignment);
}
template <typename T>
T *aligned_alloc_device(std::size_t alignment, std::size_t count, const queue &q,
                        const property_list & = {}) {
  return detail::allocate_array<T>(count, alignment, usm::alloc::device, q);
}

// Memory of the host kind.
inline void *malloc_host(std::size_t numBytes, const context &ctx, const property_list & = {}) {
  return detail::allocate(ctx, nullptr, usm::alloc::host, numBytes, 0);
}
template <typename T>
T *malloc_host(std::size_t count, const context &ctx, const property_list & = {}) {
  return detail::allocate_array<T>(count, 0, usm::alloc::host, ctx, nullptr);
}
inline void *malloc_host(std::size_t numBytes, const queue &q, const property_list & = {}) {
  return detail::allocate(q, usm::alloc::host, numBytes, 0);
}
template <typename T>
T *malloc_host(std::size_t count, const queue &q, const property_list & = {}) {
  return detail::allocate_array<T>(count, 0, usm::alloc::host, q);
}
inline void *aligned_alloc_host(std::size_t alignment, std::size_t numBytes, const context &ctx,
                                const property_list & = {}) {
  return detail::allocate(ctx, nullptr, usm::alloc::host, numBytes, alignment);
}
template <typename T>
T *aligned_alloc_host(std::size_t alignment, std::size_t count, const context &ctx,
                      const property_list & = {}) {
  return detail::allocate_array<T>(count, alignment, usm::alloc::host, ctx, nullptr);
}
inline void *aligned_alloc_host(std::size_t alignment, std::size_t numBytes, const queue &q,
                                const property_list & = {}) {
  return detail::allocate(q, usm::alloc::host, numBytes, alignment);
}
template <typename T>
T *aligned_alloc_host(std::size_t alignment, std::size_t count, const queue &q,
                      const property_list & = {}) {
  return detail::allocate_array<T>(count, alignment, usm::alloc::host, q);
}

// Memory of the shared kind.
inline void *malloc_shared(std::size_t numBytes, const device &dev, const context &ctx,
                           const property_list & = {}) {
  return detail::allocate(ctx, &dev, usm::alloc::shared, numBytes, 0);
}
template <typename T>
T *malloc_shared(std::size_t count, const device &dev, const context &ctx,
                 const property_list & = {}) {
  return detail::allocate_array<T>(count, 0, usm::alloc::shared, ctx, &dev);
}
inline void *malloc_shared(std::size_t numBytes, const queue &q, const property_list & = {}) {
  return detail::allocate(q, usm::alloc::shared, numBytes, 0);
}
template <typename T>
T *malloc_shared(std::size_t count, const queue &q, const property_list & = {}) {
  return detail::allocate_array<T>(count, 0, usm::alloc::shared, q);
}
inline void *aligned_alloc_shared(std::size_t alignment, std::size_t numBytes, const device &dev,
                                  const context &ctx, const property_list & = {}) {
  return detail::allocate(ctx, &dev, usm::alloc::shared, numBytes, alignment);
}
template <typename T>
T *aligned_alloc_shared(std::size_t alignment, std::size_t count, const device &dev,
                        const context &ctx, const property_list & = {}) {
  return detail::allocate_array<T>(count, alignment, usm::alloc::shared, ctx, &dev);
}
inline void *aligned_alloc_shared(std::size_t alignment, std::size_t numBytes, const queue &q,
                                  const property_list & = {}) {
  return detail::allocate(q, usm::alloc::shared, numBytes, alignment);
}
template <typename T>
T *aligned_alloc_shared(std::size_t alignment, std::size_t count, const queue &q,
                        const property_list & = {}) {
  return detail::allocate_array<T>(count, alignment, usm::alloc::shared, q);
}

// Memory of any kind.
inline void *malloc(std::size_t numBytes, const device &dev, const context &ctx, usm::alloc kind,
                    const property_list & = {}) {
  return detail::allocate(ctx, &dev, kind, numBytes, 0);
}
template <typename T>
T *malloc(std::size_t count, const device &dev, const context &ctx, usm::alloc kind,
          const property_list & = {}) {
  return detail::allocate_array<T>(count, 0, kind, ctx, &dev);
}
inline void *malloc(std::size_t numBytes, const queue &q, usm::alloc kind,
                    const property_list & = {}) {
  return detail::allocate(q, kind, numBytes, 0);
}
template <typename T>
T *malloc(std::size_t count, const queue &q, usm::alloc kind, const property_list & = {}) {
  return detail::allocate_array<T>(count, 0, kind, q);
}
inline void *aligned_alloc(std::size_t alignment, std::size_t numBytes, const device &dev,
                           const context &ctx, usm::alloc kind, const property_list & = {}) {
  return detail::allocate(ctx, &dev, kind, numBytes, alignment);
}
template <typename T>
T *aligned_alloc(std::size_t alignment, std::size_t count, const device &dev, const context &ctx,
                 usm::alloc kind, const property_list & = {}) {
  return detail::allocate_array<T>(count, alignment, kind, ctx, &dev);
}
inline void *aligned_alloc(std::size_t alignment, std::size_t numBytes, const queue &q,
                           usm::alloc kind, const property_list & = {}) {
  return detail::allocate(q, kind, numBytes, alignment);
}
template <typename T>
T *aligned_alloc(std::size_t alignment, std::size_t count, const queue &q, usm::alloc kind,
                 const property_list & = {}) {
  return detail::allocate_array<T>(count, alignment, kind, q);
}

inline void free(void *ptr, const context &ctx) {
  if (ptr) detail::check(oxsycl_usm_free(detail::access::raw(ctx), ptr));
}
inline void free(void *ptr, const queue &q) { sycl::free(ptr, q.get_context()); }

inline usm::alloc get_pointer_type(const void *ptr, const context &ctx) {
  if (!ptr) return usm::alloc::unknown;
  return static_cast<usm::alloc>(
      detail::ask<std::uint32_t>(oxsycl_usm_get_kind, detail::access::raw(ctx), ptr));
}

inline device get_pointer_device(const void *ptr, const context &ctx) {
  return detail::ask_object<device, oxsycl_device>(oxsycl_usm_get_device, detail::access::raw(ctx),
                                                   ptr);
}

} // namespace ox_v2
} // namespace sycl
