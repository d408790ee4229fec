// sycl_ext_oneapi_local_memory: an object in local memory, declared inside the kernel.
#pragma once

#include <sycl/group_functions.hpp>
#include <sycl/multi_ptr.hpp>

#include <new>

#define SYCL_EXT_ONEAPI_LOCAL_MEMORY 1

#ifdef __SYCL_DEVICE_ONLY__
/// oxsycl-c++ gives each inlined call an array of its own.
extern "C" SYCL_EXTERNAL char *__oxsycl_group_local(std::size_t size, std::size_t alignment);
#endif

#if defined(__SANITIZE_ADDRESS__)
#define OXSYCL_RED_ZONES 1
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define OXSYCL_RED_ZONES 1
#endif
#endif

#if defined(OXSYCL_TARGET_HOST) && defined(OXSYCL_RED_ZONES)
#include <sanitizer/asan_interface.h>
#endif

namespace sycl {
inline namespace ox_v2 {
namespace detail {

#ifdef OXSYCL_TARGET_HOST
/// Allocates from a ring that belongs to the thread, because the headers cannot tell when a group
/// ends. The ring is twice the size of the device's local memory, so one group's objects never
/// overlap.
template <std::size_t Size = std::size_t{512} << 10>
OXSYCL_HIDDEN void *take_from_ring(std::size_t size, std::size_t alignment) {
  alignas(256) static __thread char ring[Size];
  static __thread std::size_t used;
  std::size_t start = (used + alignment - 1) / alignment * alignment;
  if (start + size > Size) start = 0;
  used = start + size;
  return ring + start;
}

#ifdef OXSYCL_RED_ZONES
/// Puts red zones around the object. It uses a larger ring, which has room for them, and which code
/// that is not instrumented does not share.
OXSYCL_HIDDEN inline void *take_with_red_zones(std::size_t size) {
  constexpr std::size_t zone = 256; // It is also the largest alignment.
  auto *start = static_cast<char *>(take_from_ring<std::size_t{640} << 10>(size + 2 * zone, zone));
  __asan_poison_memory_region(start, size + 2 * zone);
  __asan_unpoison_memory_region(start + zone, size);
  return start + zone;
}
#endif
#endif

/// Placement new may put a cookie before an array. Wrapping the array in a struct prevents that.
template <class T> struct boxed {
  T value;
};

template <class T>
using group_local_ptr =
    multi_ptr<T, sycl::access::address_space::local_space, sycl::access::decorated::legacy>;

/// `construct(address)` runs once for the group. If `Writes` is false, the call may be skipped.
template <class T, bool Writes, int D, class Construct>
OXSYCL_INLINE group_local_ptr<T> group_local(const group<D> &g, Construct construct) {
  static_assert(std::is_trivially_destructible_v<T>, "local memory is never destroyed");
  [[maybe_unused]] const auto traits = traits_of(g);
#ifdef OXSYCL_TARGET_HOST
  static_assert(sizeof(T) <= (256 << 10) && alignof(T) <= 256,
                "the object does not fit the CPU's 256 KiB of local memory");
  void *address = collective::shared(traits, [&] {
#ifdef OXSYCL_RED_ZONES
    void *fresh = take_with_red_zones(sizeof(T));
#else
    void *fresh = take_from_ring(sizeof(T), alignof(T));
#endif
    construct(fresh);
    return fresh;
  });
#else
  void *address = __oxsycl_group_local(sizeof(T), alignof(T));
  if constexpr (Writes) {
    if (traits.rank() == 0) construct(address);
    traits.barrier();
  }
#endif
  return group_local_ptr<T>(static_cast<T *>(address));
}

} // namespace detail

namespace ext::oneapi {

template <typename T, typename Group, typename... Args>
OXSYCL_INLINE sycl::detail::group_local_ptr<T> group_local_memory(Group g, Args &&...args) {
  return sycl::detail::group_local<T, true>(g, [&](void *address) {
    if constexpr (std::is_constructible_v<T, Args...> && !std::is_array_v<T>)
      ::new (address) T(std::forward<Args>(args)...);
    else
      ::new (address) sycl::detail::boxed<T>{{std::forward<Args>(args)...}};
  });
}

template <typename T, typename Group>
OXSYCL_INLINE sycl::detail::group_local_ptr<T> group_local_memory_for_overwrite(Group g) {
  return sycl::detail::group_local<T, !std::is_trivially_default_constructible_v<T>>(
      g, [](void *address) { ::new (address) sycl::detail::boxed<T>; });
}

} // namespace ext::oneapi
} // namespace ox_v2
} // namespace sycl

#undef OXSYCL_RED_ZONES
