// sycl_ext_oneapi_async_memory_alloc: memory pools.
#pragma once

#include <sycl/ext/oneapi/experimental/async_alloc/memory_pool_properties.hpp>
#include <sycl/usm.hpp>

namespace sycl {
inline namespace ox_v2 {
namespace ext::oneapi::experimental {

class memory_pool : public sycl::detail::reference<memory_pool, oxsycl_memory_pool> {
  using access = sycl::detail::access;
  using pool_properties = sycl::detail::pool_properties;

public:
  memory_pool(const context &ctx, usm::alloc kind, pool_properties props = {}) {
    create(ctx, nullptr, kind, props.desc);
  }
  memory_pool(const context &ctx, const device &dev, usm::alloc kind, pool_properties props = {}) {
    create(ctx, access::raw(dev), kind, props.desc);
  }
  memory_pool(const queue &que, usm::alloc kind, pool_properties props = {}) {
    const device dev = que.get_device();
    create(que.get_context(), kind == usm::alloc::host ? nullptr : access::raw(dev), kind,
           props.desc);
  }
  memory_pool(const context &ctx, void *ptr, std::size_t size, pool_properties props = {}) {
    props.desc.memory = ptr;
    props.desc.memory_size = size;
    create(ctx, nullptr, usm::alloc::unknown, props.desc);
  }

  context get_context() const {
    return sycl::detail::ask_object<context, oxsycl_context>(oxsycl_memory_pool_get_context,
                                                             handle_.get());
  }
  device get_device() const {
    return sycl::detail::ask_object<device, oxsycl_device>(oxsycl_memory_pool_get_device,
                                                           handle_.get());
  }
  usm::alloc get_alloc_kind() const {
    return static_cast<usm::alloc>(
        sycl::detail::ask<std::uint32_t>(oxsycl_memory_pool_get_kind, handle_.get()));
  }
  std::size_t get_threshold() const {
    return sycl::detail::ask<std::size_t>(oxsycl_memory_pool_get_threshold, handle_.get());
  }
  std::size_t get_reserved_size_current() const {
    return sycl::detail::ask<std::size_t>(oxsycl_memory_pool_get_reserved_size, handle_.get());
  }
  std::size_t get_used_size_current() const {
    return sycl::detail::ask<std::size_t>(oxsycl_memory_pool_get_used_size, handle_.get());
  }
  void increase_threshold_to(std::size_t newThreshold) {
    sycl::detail::check(oxsycl_memory_pool_raise_threshold(handle_.get(), newThreshold));
  }

private:
  friend struct sycl::detail::access;
  explicit memory_pool(sycl::detail::handle<oxsycl_memory_pool> owner) noexcept
      : reference(std::move(owner)) {}

  void create(const context &ctx, const oxsycl_device *dev, usm::alloc kind,
              oxsycl_memory_pool_desc &desc) {
    desc.context = access::raw(ctx);
    desc.device = dev;
    desc.kind = static_cast<std::uint32_t>(kind);
    sycl::detail::check(oxsycl_memory_pool_create(&desc, handle_.out()));
  }
};

} // namespace ext::oneapi::experimental

inline ext::oneapi::experimental::memory_pool
context::ext_oneapi_get_default_memory_pool(usm::alloc kind) const {
  return detail::ask_object<ext::oneapi::experimental::memory_pool, oxsycl_memory_pool>(
      oxsycl_context_get_default_memory_pool, handle_.get(), nullptr,
      static_cast<std::uint32_t>(kind));
}

inline ext::oneapi::experimental::memory_pool
context::ext_oneapi_get_default_memory_pool(const device &dev, usm::alloc kind) const {
  return detail::ask_object<ext::oneapi::experimental::memory_pool, oxsycl_memory_pool>(
      oxsycl_context_get_default_memory_pool, handle_.get(), detail::access::raw(dev),
      static_cast<std::uint32_t>(kind));
}

} // namespace ox_v2
} // namespace sycl

template <>
struct std::hash<sycl::ext::oneapi::experimental::memory_pool>
    : sycl::detail::reference_hash<sycl::ext::oneapi::experimental::memory_pool> {};
