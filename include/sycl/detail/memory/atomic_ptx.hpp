// PTX's atomic instructions that carry an order and a scope, for global memory. Clang's built-ins
// give them neither.
#pragma once

#include <sycl/detail/hw/hw.hpp>
#include <sycl/functional.hpp>

#ifdef OXSYCL_TARGET_PTX
namespace sycl {
inline namespace ox_v2 {
namespace detail::ptx_atomic {

OXSYCL_INLINE auto global(const void *at) {
  return (const __attribute__((opencl_global)) void *)at; // Only this cast changes the space.
}

// This writes `head.scope tail` for the variable `scope`, which is the device or the system.
#define OXSYCL_SCOPED(head, tail, ...)                                                             \
  if (scope == memory_scope::system) {                                                             \
    asm volatile(head ".sys.global" tail __VA_ARGS__ : "memory");                                  \
  } else {                                                                                         \
    asm volatile(head ".gpu.global" tail __VA_ARGS__ : "memory");                                  \
  }
// An update has the system's scope, which costs no more and makes it atomic with the host's too.
// Only a release is dearer there, so that is a fence of the scope that was asked for. After the
// caller's fence for seq_cst, acquiring is enough.
#define OXSYCL_ORDERED(tail, ...)                                                                  \
  const bool releases = order == memory_order::release || order == memory_order::acq_rel;          \
  const bool acquires = order != memory_order::relaxed && order != memory_order::release;          \
  if (releases && scope == memory_scope::system) {                                                 \
    asm volatile("fence.acq_rel.sys;" ::: "memory");                                               \
  } else if (releases) {                                                                           \
    asm volatile("fence.acq_rel.gpu;" ::: "memory");                                               \
  }                                                                                                \
  if (acquires) {                                                                                  \
    asm volatile("atom.acquire.sys.global" tail __VA_ARGS__ : "memory");                           \
  } else {                                                                                         \
    asm volatile("atom.relaxed.sys.global" tail __VA_ARGS__ : "memory");                           \
  }
// The instruction `name`, which ends in the letter of its type, for either size of `T`.
#define OXSYCL_UPDATE(name, narrow, wide)                                                          \
  if constexpr (sizeof(T) == 4) {                                                                  \
    OXSYCL_ORDERED(name "32 %0, [%1], %2;", : "=" narrow(old) : "l"(global(at)), narrow(x))        \
  } else {                                                                                         \
    OXSYCL_ORDERED(name "64 %0, [%1], %2;", : "=" wide(old) : "l"(global(at)), wide(x))            \
  }

/// A load that acquires.
template <class T> OXSYCL_INLINE T load(const void *at, memory_scope scope) {
  T value;
  if constexpr (sizeof(T) == 4) {
    OXSYCL_SCOPED("ld.acquire", ".b32 %0, [%1];", : "=r"(value) : "l"(global(at)))
  } else {
    OXSYCL_SCOPED("ld.acquire", ".b64 %0, [%1];", : "=l"(value) : "l"(global(at)))
  }
  return value;
}

/// A store that releases.
template <class T> OXSYCL_INLINE void store(void *at, T x, memory_scope scope) {
  if constexpr (sizeof(T) == 4) {
    OXSYCL_SCOPED("st.release", ".b32 [%0], %1;", : : "l"(global(at)), "r"(x))
  } else {
    OXSYCL_SCOPED("st.release", ".b64 [%0], %1;", : : "l"(global(at)), "l"(x))
  }
}

template <class T> OXSYCL_INLINE T exchange(void *at, T x, memory_order order, memory_scope scope) {
  T old;
  OXSYCL_UPDATE(".exch.b", "r", "l")
  return old;
}

/// Returns the old value.
template <class T>
OXSYCL_INLINE T compare_exchange(void *at, T expected, T x, memory_order order,
                                 memory_scope scope) {
  T old;
  if constexpr (sizeof(T) == 4) {
    OXSYCL_ORDERED(".cas.b32 %0, [%1], %2, %3;", : "=r"(old) : "l"(global(at)), "r"(expected),
                   "r"(x))
  } else {
    OXSYCL_ORDERED(".cas.b64 %0, [%1], %2, %3;", : "=l"(old) : "l"(global(at)), "l"(expected),
                   "l"(x))
  }
  return old;
}

template <op_kind Kind, class T>
inline constexpr bool has_fetch =
    Kind == op_kind::plus ||
    (std::is_integral_v<T> &&
     (Kind == op_kind::bit_and || Kind == op_kind::bit_or || Kind == op_kind::bit_xor ||
      Kind == op_kind::minimum || Kind == op_kind::maximum));

template <op_kind Kind, class T>
OXSYCL_INLINE T fetch(void *at, T x, memory_order order, memory_scope scope) {
  static_assert(has_fetch<Kind, T>);
  T old;
  if constexpr (std::is_floating_point_v<T>) {
    OXSYCL_UPDATE(".add.f", "f", "d")
  } else if constexpr (Kind == op_kind::plus) {
    OXSYCL_UPDATE(".add.u", "r", "l")
  } else if constexpr (Kind == op_kind::bit_and) {
    OXSYCL_UPDATE(".and.b", "r", "l")
  } else if constexpr (Kind == op_kind::bit_or) {
    OXSYCL_UPDATE(".or.b", "r", "l")
  } else if constexpr (Kind == op_kind::bit_xor) {
    OXSYCL_UPDATE(".xor.b", "r", "l")
  } else if constexpr (Kind == op_kind::minimum && std::is_signed_v<T>) {
    OXSYCL_UPDATE(".min.s", "r", "l")
  } else if constexpr (Kind == op_kind::minimum) {
    OXSYCL_UPDATE(".min.u", "r", "l")
  } else if constexpr (std::is_signed_v<T>) {
    OXSYCL_UPDATE(".max.s", "r", "l")
  } else {
    OXSYCL_UPDATE(".max.u", "r", "l")
  }
  return old;
}

#undef OXSYCL_SCOPED
#undef OXSYCL_ORDERED
#undef OXSYCL_UPDATE

} // namespace detail::ptx_atomic
} // namespace ox_v2
} // namespace sycl
#endif
