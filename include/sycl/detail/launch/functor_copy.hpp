// Gives each work-item a function object of its own, which it may change.
//
// SYCL leaves such changes undefined, but libraries written for GPUs make them. Function objects
// are device copyable, so a copy of the bytes is as good as the object.
#pragma once

#include <sycl/detail/config.hpp>

#include <cstddef>
#include <type_traits>
#include <utility>

#ifdef __SYCL_DEVICE_ONLY__
/// oxsycl-c++ replaces a call with a copy on the stack if the kernel may write through the result,
/// and otherwise with the original (crates/cpu-lowering/src/functor.rs).
extern "C" SYCL_EXTERNAL const void *__oxsycl_functor_copy(const void *original, std::size_t size,
                                                           std::size_t alignment) noexcept;
#endif

// Clang's `flatten` does not inline the functor. The call is inlined by force, because only then
// can the optimiser remove the checks in the functor's accessors.
#if defined(__clang__) && __clang_major__ >= 15 && defined(__OPTIMIZE__) &&                        \
    !defined(OXSYCL_COMPILER)
#define OXSYCL_INLINE_CALL [[clang::always_inline]]
#else
#define OXSYCL_INLINE_CALL
#endif

namespace sycl {
inline namespace ox_v2 {
namespace detail {

/// A copy of an object's bytes on the stack, where the compiler can see that no other store changes
/// them. Never declare one `const`: GCC 12 would then not split it into registers.
template <class T> class stack_copy {
public:
  OXSYCL_INLINE explicit stack_copy(const void *object) {
    __builtin_memcpy(bytes_, object, sizeof(T));
  }
  OXSYCL_INLINE const T &operator*() const { return *reinterpret_cast<const T *>(bytes_); }

private:
  alignas(T) unsigned char bytes_[sizeof(T)];
};

/// Runs one work-item of a `parallel_for_work_item`. Its function object holds little more than
/// references, so the copy ends up in registers.
template <class F, class Item> OXSYCL_INLINE void call_copy(const F &f, Item &&item) {
  if constexpr (std::is_empty_v<F> || std::is_function_v<F>) {
    f(std::forward<Item>(item));
  } else {
    stack_copy<F> copy(__builtin_addressof(f));
    (*copy)(std::forward<Item>(item));
  }
}

#ifdef OXSYCL_TARGET_HOST
/// Calls `f`, which must lie in a `stack_copy`, and then undoes any change that the call made to
/// it.
///
/// The restore usually costs nothing. The code compares one byte before and after the call, at an
/// index that is hidden from the compiler. The compiler can prove the two equal only if the call
/// writes no byte of `f`, and then it removes both the restore and the saved copy.
template <class F, class... Args> OXSYCL_INLINE void call_and_restore(const F &f, Args &&...args) {
  auto *bytes = reinterpret_cast<unsigned char *>(const_cast<F *>(__builtin_addressof(f)));
  unsigned char saved[sizeof(F)];
  __builtin_memcpy(saved, bytes, sizeof(F));
  std::size_t anywhere = 0;
  __asm__("" : "+r"(anywhere));
  const unsigned char before = bytes[anywhere];
  OXSYCL_INLINE_CALL f(std::forward<Args>(args)...);
  const bool same = before == bytes[anywhere];
  if (!(__builtin_constant_p(same) && same)) __builtin_memcpy(bytes, saved, sizeof(F));
}
#endif

/// Runs one work-item of a kernel. No other work-item sees what it writes to `f`.
template <class F, class... Args> OXSYCL_INLINE void call_own_copy(const F &f, Args &&...args) {
#ifdef OXSYCL_TARGET_HOST
  call_and_restore(f, std::forward<Args>(args)...);
#else
  const void *own = __oxsycl_functor_copy(__builtin_addressof(f), sizeof(F), alignof(F));
  (*static_cast<const F *>(own))(std::forward<Args>(args)...);
#endif
}

} // namespace detail
} // namespace ox_v2
} // namespace sycl

#undef OXSYCL_INLINE_CALL
