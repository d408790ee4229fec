// sycl_ext_oneapi_work_group_static: a variable with an instance in each work-group's local memory.
#pragma once

#include <sycl/detail/fwd.hpp>
#include <sycl/detail/hw/hw.hpp>

#ifndef OXSYCL_COMPILER
#include <dlfcn.h>

#include <cstdio>
#include <new>
#endif

#define SYCL_EXT_ONEAPI_WORK_GROUP_STATIC 1

namespace sycl {
inline namespace ox_v2 {
namespace detail {

#ifdef OXSYCL_COMPILER
struct group_static_mark {
  char unused;
};

/// oxsycl-c++ moves the whole variable to local memory, even one that is declared without `static`.
/// See crates/codegen/src/prepare/group_statics.rs.
template <class T> struct group_static {
  mutable T value;
#ifdef __SYCL_DEVICE_ONLY__
  /// The variable is recognised by this member.
  group_static_mark mark[0];
#endif

  OXSYCL_INLINE T *get() const noexcept { return __builtin_addressof(value); }
};
#else
/// A variable on the stack belongs to one work-item, and nothing ties it to those of the others.
inline void refuse_automatic(const void *variable) noexcept {
  Dl_info module;
  if (dladdr(variable, &module)) return;
  static_cast<void>(
      std::fputs("oxsycl: a work_group_static variable was declared without `static`; "
                 "add that keyword, or build with oxsycl-c++\n",
                 stderr));
  __builtin_abort();
}

/// A thread runs one work-group at a time, so each thread that uses the variable gets an instance.
/// Instances are never freed.
template <class T> class group_static {
public:
  OXSYCL_INLINE T *get() const noexcept { return find(lists_, &oxsycl_cxx_local_memory); }

private:
  struct instance {
    const void *thread;
    instance *next;
    // Programs cast arrays of bytes to wider types.
    alignas(16) alignas(T) T value;
  };
  static constexpr int hash_bits = 6;

  /// `thread` is the address of any thread-local variable. This is declared `const` so that
  /// compilers move the call out of a kernel's loops.
  __attribute__((const, noinline, returns_nonnull)) static T *find(instance **lists,
                                                                   const void *thread) noexcept {
    const auto hash = reinterpret_cast<std::uintptr_t>(thread) * 0x9e37'79b9'7f4a'7c15;
    instance **list = lists + (hash >> (64 - hash_bits));
    instance *first = __atomic_load_n(list, __ATOMIC_ACQUIRE);
    for (instance *each = first; each; each = each->next)
      if (each->thread == thread) return __builtin_addressof(each->value);
    if (!first) refuse_automatic(static_cast<const void *>(lists));
    auto *fresh = new instance; // NOLINT(bugprone-unhandled-exception-at-new): kernels cannot throw
    fresh->thread = thread;
    fresh->next = first;
    while (!__atomic_compare_exchange_n(list, &fresh->next, fresh, true, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE)) {
    }
    return __builtin_addressof(fresh->value);
  }

  mutable instance *lists_[1 << hash_bits] = {};
};
#endif

} // namespace detail

namespace ext::oneapi::experimental {

template <typename T> class work_group_static final {
  static_assert(std::is_trivially_default_constructible_v<T> && std::is_trivially_destructible_v<T>,
                "a work_group_static is never constructed or destroyed, so its type must need "
                "neither");

public:
  work_group_static() = default;
  work_group_static(const work_group_static &) = delete;
  work_group_static &operator=(const work_group_static &) = delete;

  OXSYCL_INLINE operator T &() const noexcept { return *storage_.get(); }
  template <class Data = T, sycl::detail::when<!std::is_array_v<Data>> = 0>
  // NOLINTNEXTLINE(misc-unconventional-assign-operator): the extension declares it so
  OXSYCL_INLINE const work_group_static &operator=(const T &value) const noexcept {
    *storage_.get() = value;
    return *this;
  }
  OXSYCL_INLINE T *operator&() const noexcept { return storage_.get(); }

private:
  sycl::detail::group_static<T> storage_;
};

} // namespace ext::oneapi::experimental
} // namespace ox_v2
} // namespace sycl
