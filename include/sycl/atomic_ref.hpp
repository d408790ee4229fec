// SYCL 2020: "Atomic references" and "Barriers and fences".
#pragma once

#include <sycl/access.hpp>
#include <sycl/detail/memory/atomic_ops.hpp>

namespace sycl {
inline namespace ox_v2 {

OXSYCL_INLINE void atomic_fence(memory_order order, memory_scope scope) {
  detail::fence(order, scope);
}

namespace detail {

/// The members that atomic_ref has for every type.
template <class T, memory_order Order, memory_scope Scope, bool Local> class atomic_base {
public:
  using value_type = T;
  static constexpr std::size_t required_alignment = sizeof(T);
  static constexpr bool is_always_lock_free = true;
  static constexpr memory_order default_read_order = failure_order(Order);
  static constexpr memory_order default_write_order =
      Order == memory_order::acq_rel ? memory_order::release : Order;
  static constexpr memory_order default_read_modify_write_order = Order;
  static constexpr memory_scope default_scope = Scope;

  explicit atomic_base(T &ref) noexcept : at_(&ref) {}

  bool is_lock_free() const noexcept { return true; }

  OXSYCL_INLINE void store(T operand, memory_order order = default_write_order,
                           memory_scope scope = Scope) const noexcept {
    step(at_, order, scope).store(operand);
  }
  OXSYCL_INLINE T load(memory_order order = default_read_order,
                       memory_scope scope = Scope) const noexcept {
    return step(at_, order, scope).load();
  }
  OXSYCL_INLINE operator T() const noexcept { return load(); }
  OXSYCL_INLINE T exchange(T operand, memory_order order = Order,
                           memory_scope scope = Scope) const noexcept {
    return step(at_, order, scope).exchange(operand);
  }

  OXSYCL_INLINE bool compare_exchange_strong(T &expected, T desired, memory_order order = Order,
                                             memory_scope scope = Scope) const noexcept {
    return step(at_, order, scope).compare_exchange(expected, desired);
  }
  OXSYCL_INLINE bool compare_exchange_strong(T &expected, T desired, memory_order success,
                                             memory_order failure,
                                             memory_scope scope = Scope) const noexcept {
    const bool both = success == memory_order::release && failure == memory_order::acquire;
    const memory_order stronger = success > failure ? success : failure;
    return compare_exchange_strong(expected, desired, both ? memory_order::acq_rel : stronger,
                                   scope);
  }
  OXSYCL_INLINE bool compare_exchange_weak(T &expected, T desired, memory_order order = Order,
                                           memory_scope scope = Scope) const noexcept {
    return compare_exchange_strong(expected, desired, order, scope);
  }
  OXSYCL_INLINE bool compare_exchange_weak(T &expected, T desired, memory_order success,
                                           memory_order failure,
                                           memory_scope scope = Scope) const noexcept {
    return compare_exchange_strong(expected, desired, success, failure, scope);
  }

protected:
  using step = atomic_step<T, Local>;

  T *at_;
};

#define OXSYCL_FETCH(name, function, value)                                                        \
  OXSYCL_INLINE T name(T operand, memory_order order = Order, memory_scope scope = Scope)          \
      const noexcept {                                                                             \
    return atomic_step<T, Local>(this->at_, order, scope).fetch(sycl::function<T>(), value);       \
  }

template <class T, memory_order Order, memory_scope Scope, bool Local>
class atomic_number : public atomic_base<T, Order, Scope, Local> {
public:
  using difference_type = T;
  using atomic_base<T, Order, Scope, Local>::atomic_base;

  OXSYCL_FETCH(fetch_add, plus, operand)
  OXSYCL_FETCH(fetch_sub, plus, negated(operand))
  OXSYCL_FETCH(fetch_min, minimum, operand)
  OXSYCL_FETCH(fetch_max, maximum, operand)

  OXSYCL_INLINE T operator+=(T operand) const noexcept {
    const T old = fetch_add(operand);
    if constexpr (std::is_integral_v<T>)
      return static_cast<T>(static_cast<std::make_unsigned_t<T>>(old) + operand);
    else
      return old + operand;
  }
  OXSYCL_INLINE T operator-=(T operand) const noexcept { return *this += negated(operand); }
};

template <class T, memory_order Order, memory_scope Scope, bool Local>
class atomic_integer : public atomic_number<T, Order, Scope, Local> {
public:
  using atomic_number<T, Order, Scope, Local>::atomic_number;

  OXSYCL_FETCH(fetch_and, bit_and, operand)
  OXSYCL_FETCH(fetch_or, bit_or, operand)
  OXSYCL_FETCH(fetch_xor, bit_xor, operand)

  OXSYCL_INLINE T operator++(int) const noexcept { return this->fetch_add(1); }
  OXSYCL_INLINE T operator--(int) const noexcept { return this->fetch_sub(1); }
  OXSYCL_INLINE T operator++() const noexcept { return *this += 1; }
  OXSYCL_INLINE T operator--() const noexcept { return *this -= 1; }
  OXSYCL_INLINE T operator&=(T operand) const noexcept { return fetch_and(operand) & operand; }
  OXSYCL_INLINE T operator|=(T operand) const noexcept { return fetch_or(operand) | operand; }
  OXSYCL_INLINE T operator^=(T operand) const noexcept { return fetch_xor(operand) ^ operand; }
};

#undef OXSYCL_FETCH

template <class T, memory_order Order, memory_scope Scope, bool Local>
class atomic_pointer : public atomic_base<T, Order, Scope, Local> {
public:
  using difference_type = std::ptrdiff_t;
  using atomic_base<T, Order, Scope, Local>::atomic_base;

  OXSYCL_INLINE T fetch_add(difference_type operand, memory_order order = Order,
                            memory_scope scope = Scope) const noexcept {
    using address = std::uintptr_t;
    const address bytes = static_cast<address>(operand) * sizeof(std::remove_pointer_t<T>);
    const atomic_step<address, Local> add(reinterpret_cast<address *>(this->at_), order, scope);
    return __builtin_bit_cast(T, add.fetch(sycl::plus<address>(), bytes));
  }
  OXSYCL_INLINE T fetch_sub(difference_type operand, memory_order order = Order,
                            memory_scope scope = Scope) const noexcept {
    return fetch_add(-operand, order, scope);
  }

  OXSYCL_INLINE T operator++(int) const noexcept { return fetch_add(1); }
  OXSYCL_INLINE T operator--(int) const noexcept { return fetch_sub(1); }
  OXSYCL_INLINE T operator++() const noexcept { return *this += 1; }
  OXSYCL_INLINE T operator--() const noexcept { return *this -= 1; }
  OXSYCL_INLINE T operator+=(difference_type n) const noexcept { return fetch_add(n) + n; }
  OXSYCL_INLINE T operator-=(difference_type n) const noexcept { return fetch_sub(n) - n; }
};

template <class T, memory_order Order, memory_scope Scope, sycl::access::address_space Space,
          bool Local = Space == sycl::access::address_space::local_space>
using atomic_for = std::conditional_t<
    std::is_pointer_v<T>, atomic_pointer<T, Order, Scope, Local>,
    std::conditional_t<std::is_integral_v<T>, atomic_integer<T, Order, Scope, Local>,
                       atomic_number<T, Order, Scope, Local>>>;

} // namespace detail

template <typename T, memory_order DefaultOrder, memory_scope DefaultScope,
          access::address_space AddressSpace = access::address_space::generic_space>
class atomic_ref : public detail::atomic_for<T, DefaultOrder, DefaultScope, AddressSpace> {
  static_assert((std::is_arithmetic_v<T> || std::is_pointer_v<T>) && !std::is_const_v<T> &&
                    (sizeof(T) == 4 || sizeof(T) == 8),
                "atomic_ref takes int, long, long long, their unsigned forms, float, double or a "
                "pointer");
  static_assert(DefaultOrder != memory_order::acquire && DefaultOrder != memory_order::release,
                "the default order of an atomic_ref is relaxed, acq_rel or seq_cst");
  static_assert(AddressSpace != access::address_space::constant_space &&
                    AddressSpace != access::address_space::private_space,
                "an atomic_ref refers to global_space, local_space or generic_space");

public:
  explicit atomic_ref(T &ref)
      : detail::atomic_for<T, DefaultOrder, DefaultScope, AddressSpace>(ref) {}
  atomic_ref(const atomic_ref &) noexcept = default;
  atomic_ref &operator=(const atomic_ref &) = delete;

  OXSYCL_INLINE T operator=(T desired) const noexcept {
    this->store(desired);
    return desired;
  }
};

} // namespace ox_v2
} // namespace sycl
