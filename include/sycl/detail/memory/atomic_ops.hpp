// Atomic operations on 4 and 8 bytes, for every target.
//
// The CPU's built-ins take the memory order. So do those of `ptx_atomic`, for the device and the
// system. Any other operation on a GPU is relaxed, between fences.
#pragma once

#include <sycl/detail/group/traits.hpp>
#include <sycl/detail/memory/atomic_ptx.hpp>
#include <sycl/functional.hpp>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

#ifdef OXSYCL_TARGET_SPIRV
#define OXSYCL_ATOMIC(name, ...)                                                                   \
  __scoped_atomic_##name(__VA_ARGS__, scope == memory_scope::system   ? __MEMORY_SCOPE_SYSTEM      \
                                      : scope == memory_scope::device ? __MEMORY_SCOPE_DEVICE      \
                                                                      : __MEMORY_SCOPE_WRKGRP)
#else
#define OXSYCL_ATOMIC(name, ...) __atomic_##name(__VA_ARGS__)
#endif

/// The strongest order that a failed compare-and-exchange can have.
constexpr memory_order failure_order(memory_order order) {
  return order == memory_order::acq_rel   ? memory_order::acquire
         : order == memory_order::release ? memory_order::relaxed
                                          : order;
}

/// One atomic operation on `*at`. Its constructor and destructor are the fences, if any.
template <class T, bool InLocalMemory> class atomic_step {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8, "atomic operations take 4 or 8 bytes");
  using word = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  using cell __attribute__((may_alias)) = word;

#if defined(OXSYCL_TARGET_GPU)
  static constexpr bool unshared = false;
  static constexpr bool fenced = true;
#elif defined(OXSYCL_TARGET_CPU)
  // Several work-items may run as lanes of one vector, so the operation must stay atomic here. The
  // CPU lowering removes the lock from operations on local memory.
  static constexpr bool unshared = false;
  static constexpr bool fenced = false;
#else
  // One thread runs a group's work-items in turn, so its local memory needs no locked instruction.
  static constexpr bool unshared = InLocalMemory;
  static constexpr bool fenced = unshared;
#endif

public:
  OXSYCL_INLINE atomic_step(T *target, memory_order wanted, memory_scope reach)
      : at(target), order(wanted), scope(needed(target, wanted, reach)) {
    if (carries_order() ? order == memory_order::seq_cst : fenced && order != memory_order::acquire)
      fence(order, scope);
  }
  atomic_step(const atomic_step &) = delete;
  atomic_step &operator=(const atomic_step &) = delete;
  OXSYCL_INLINE ~atomic_step() {
    if (fenced && !carries_order() && failure_order(order) != memory_order::relaxed)
      fence(memory_order::acquire, scope);
  }

  OXSYCL_INLINE T load() const {
#ifdef OXSYCL_TARGET_PTX
    if (carries_order()) return value_of(ptx_atomic::load<word>(at, scope));
#endif
    return value_of(read(failure_order(order)));
  }
  OXSYCL_INLINE void store(T value) const {
#ifdef OXSYCL_TARGET_PTX
    // A seq_cst store has had its fence, and needs no other.
    if (carries_order() && order != memory_order::seq_cst)
      return ptx_atomic::store(at, word_of(value), scope);
#endif
#ifdef OXSYCL_TARGET_SPIRV
    hw::atomic_store<word>(bits(), word_of(value), scope);
#else
    const bool valid = order != memory_order::acquire && order != memory_order::acq_rel;
    __atomic_store_n(bits(), word_of(value), builtin(valid ? order : memory_order::release));
#endif
  }
  OXSYCL_INLINE bool compare_exchange(T &expected, T desired) const {
    word old = word_of(expected);
    const bool done = swap_if(old, word_of(desired));
    if (!done) expected = value_of(old);
    return done;
  }
  OXSYCL_INLINE T exchange(T value) const {
#ifdef OXSYCL_TARGET_PTX
    if (needs_assembly()) return value_of(ptx_atomic::exchange(at, word_of(value), order, scope));
#endif
    if (!unshared)
      return value_of(OXSYCL_ATOMIC(exchange_n, bits(), word_of(value), builtin(order)));
    return update([value](T) { return value; });
  }

  /// `*at = op(*at, operand)`, which returns the old value.
  template <class Op> OXSYCL_INLINE T fetch(Op op, T operand) const {
    constexpr op_kind kind = kind_of<Op>;
#ifdef OXSYCL_TARGET_PTX
    if constexpr (ptx_atomic::has_fetch<kind, T>) {
      if (needs_assembly()) return ptx_atomic::fetch<kind>(at, operand, order, scope);
    } else if constexpr (kind == op_kind::minimum || kind == op_kind::maximum) {
      return fetch_extreme<kind == op_kind::maximum>(operand);
    }
#endif
    if (!unshared) {
      if constexpr (std::is_integral_v<T>) {
        if constexpr (kind == op_kind::plus)
          return OXSYCL_ATOMIC(fetch_add, at, operand, builtin(order));
        if constexpr (kind == op_kind::bit_and)
          return OXSYCL_ATOMIC(fetch_and, at, operand, builtin(order));
        if constexpr (kind == op_kind::bit_or)
          return OXSYCL_ATOMIC(fetch_or, at, operand, builtin(order));
        if constexpr (kind == op_kind::bit_xor)
          return OXSYCL_ATOMIC(fetch_xor, at, operand, builtin(order));
#ifdef __SYCL_DEVICE_ONLY__
        if constexpr (kind == op_kind::minimum)
          return OXSYCL_ATOMIC(fetch_min, at, operand, builtin(order));
        if constexpr (kind == op_kind::maximum)
          return OXSYCL_ATOMIC(fetch_max, at, operand, builtin(order));
#endif
      }
#if defined(OXSYCL_TARGET_SPIRV) || defined(OXSYCL_TARGET_CPU)
      if constexpr (std::is_floating_point_v<T> && kind == op_kind::minimum)
        return OXSYCL_ATOMIC(fetch_min, at, operand, builtin(order));
      if constexpr (std::is_floating_point_v<T> && kind == op_kind::maximum)
        return OXSYCL_ATOMIC(fetch_max, at, operand, builtin(order));
#endif
#ifdef __SYCL_DEVICE_ONLY__
      // For a SPIR-V driver that lacks floating-point atomics, the library makes loops of them.
      if constexpr (std::is_floating_point_v<T> && kind == op_kind::plus)
        return OXSYCL_ATOMIC(fetch_add, at, operand, builtin(order));
#endif
    }
    if constexpr (std::is_integral_v<T> && kind == op_kind::plus) // Signed sums wrap.
      return update([operand](T old) { return value_of(word_of(old) + word_of(operand)); });
    else
      return update([op, operand](T old) -> T { return op(old, operand); });
  }

private:
  static OXSYCL_INLINE word word_of(T value) { return __builtin_bit_cast(word, value); }
  static OXSYCL_INLINE T value_of(word value) { return __builtin_bit_cast(T, value); }
  OXSYCL_INLINE cell *bits() const { return reinterpret_cast<cell *>(at); }

  static constexpr int builtin(memory_order order) {
    return fenced || order == memory_order::relaxed ? __ATOMIC_RELAXED
           : order == memory_order::acquire         ? __ATOMIC_ACQUIRE
           : order == memory_order::release         ? __ATOMIC_RELEASE
           : order == memory_order::acq_rel         ? __ATOMIC_ACQ_REL
                                                    : __ATOMIC_SEQ_CST;
  }

  static OXSYCL_INLINE memory_scope needed([[maybe_unused]] T *target,
                                           [[maybe_unused]] memory_order wanted,
                                           memory_scope reach) {
#ifdef OXSYCL_TARGET_PTX
    // Only global memory can be seen from outside the work-group. Mostly LLVM knows the answer.
    const bool matters = reach == memory_scope::system ||
                         (reach == memory_scope::device && wanted != memory_order::relaxed);
    return matters && (InLocalMemory || !__nvvm_isspacep_global(target)) ? memory_scope::work_group
                                                                         : reach;
#else
    return unshared ? memory_scope::work_group : reach;
#endif
  }

#ifdef OXSYCL_TARGET_PTX
  /// Within a work-group fences are cheap, and the built-ins work in any address space.
  OXSYCL_INLINE bool carries_order() const {
    return order != memory_order::relaxed && scope > memory_scope::work_group;
  }
  /// LLVM gives the scope of the system only to loads, stores and compare-and-exchange.
  OXSYCL_INLINE bool needs_assembly() const {
    return carries_order() || scope == memory_scope::system;
  }

  /// Floating-point numbers are ordered as signed integers if one of the two is positive, and
  /// otherwise in the reverse order of unsigned integers. A NaN as the operand changes nothing.
  template <bool Greatest> OXSYCL_INLINE T fetch_extreme(T operand) const {
    using signed_word = std::make_signed_t<word>;
    const word bits = operand == operand ? word_of(operand) : Greatest ? ~word(0) : ~word(0) >> 1;
    const auto number = static_cast<signed_word>(bits);
    return value_of(number >= 0 ? fetch_extreme_bits<Greatest>(number)
                                : fetch_extreme_bits<!Greatest>(bits));
  }
  template <bool Greatest, class Integer> OXSYCL_INLINE word fetch_extreme_bits(Integer x) const {
    constexpr op_kind kind = Greatest ? op_kind::maximum : op_kind::minimum;
    if (needs_assembly()) return ptx_atomic::fetch<kind>(at, x, order, scope);
    auto *integer = reinterpret_cast<Integer *>(at);
    return Greatest ? __atomic_fetch_max(integer, x, __ATOMIC_RELAXED)
                    : __atomic_fetch_min(integer, x, __ATOMIC_RELAXED);
  }
#else
  static constexpr bool carries_order() { return false; }
#endif

  OXSYCL_INLINE word read([[maybe_unused]] memory_order wanted) const {
#ifdef OXSYCL_TARGET_SPIRV
    return hw::atomic_load<word>(bits(), scope);
#else
    return __atomic_load_n(bits(), builtin(wanted));
#endif
  }

  OXSYCL_INLINE bool swap_if(word &expected, word desired) const {
#ifdef OXSYCL_TARGET_SPIRV
    const word old = hw::compare_exchange<word>(bits(), expected, desired, scope);
    return std::exchange(expected, old) == old;
#else
#ifdef OXSYCL_TARGET_PTX
    if (carries_order()) {
      const word old = ptx_atomic::compare_exchange(at, expected, desired, order, scope);
      return std::exchange(expected, old) == old;
    }
#endif
    if constexpr (unshared) {
      const word old = __atomic_load_n(bits(), __ATOMIC_RELAXED);
      if (old == expected) __atomic_store_n(bits(), desired, __ATOMIC_RELAXED);
      return std::exchange(expected, old) == old;
    } else {
      return __atomic_compare_exchange_n(bits(), &expected, desired, false, builtin(order),
                                         builtin(failure_order(order)));
    }
#endif
  }

  template <class F> OXSYCL_INLINE T update(F next) const {
    word old = read(memory_order::relaxed);
    if constexpr (unshared)
      __atomic_store_n(bits(), word_of(next(value_of(old))), __ATOMIC_RELAXED);
    else
      while (!swap_if(old, word_of(next(value_of(old))))) continue;
    return value_of(old);
  }

  T *at;
  memory_order order;
  memory_scope scope;
};

#undef OXSYCL_ATOMIC

/// `-x`, wrapping for the most negative integer.
template <class T> constexpr T negated(T x) {
  if constexpr (std::is_integral_v<T>)
    return static_cast<T>(0 - static_cast<std::make_unsigned_t<T>>(x));
  else
    return -x;
}

} // namespace detail
} // namespace ox_v2
} // namespace sycl
