// SYCL 2020: "Atomic types (deprecated)".
#pragma once

#include <sycl/atomic_ref.hpp>

namespace sycl {
inline namespace ox_v2 {

template <typename T, access::address_space AddressSpace = access::address_space::global_space>
class atomic {
  using reference = atomic_ref<T, memory_order::relaxed, memory_scope::device, AddressSpace>;
  template <class U> using if_integer = std::enable_if_t<std::is_integral_v<U>, int>;

public:
  template <typename PointerT, access::decorated IsDecorated>
  atomic(multi_ptr<PointerT, AddressSpace, IsDecorated> ptr) : at_(ptr.get()) {}

  void store(T operand, memory_order memoryOrder = memory_order::relaxed) {
    reference(*at_).store(operand, memoryOrder);
  }
  T load(memory_order memoryOrder = memory_order::relaxed) const {
    return reference(*at_).load(memoryOrder);
  }
  T exchange(T operand, memory_order memoryOrder = memory_order::relaxed) {
    return reference(*at_).exchange(operand, memoryOrder);
  }
  template <class U = T, if_integer<U> = 0>
  bool compare_exchange_strong(T &expected, T desired,
                               memory_order successMemoryOrder = memory_order::relaxed,
                               memory_order failMemoryOrder = memory_order::relaxed) {
    return reference(*at_).compare_exchange_strong(expected, desired, successMemoryOrder,
                                                   failMemoryOrder);
  }

#define OXSYCL_EACH_FETCH(X)                                                                       \
  X(fetch_add) X(fetch_sub) X(fetch_and) X(fetch_or) X(fetch_xor) X(fetch_min) X(fetch_max)
#define OXSYCL_FETCH(name)                                                                         \
  template <class U = T, if_integer<U> = 0>                                                        \
  T name(T operand, memory_order memoryOrder = memory_order::relaxed) {                            \
    return reference(*at_).name(operand, memoryOrder);                                             \
  }
  OXSYCL_EACH_FETCH(OXSYCL_FETCH)
#undef OXSYCL_FETCH

private:
  T *at_;
};

template <typename T, access::address_space AddressSpace>
OXSYCL_DEPRECATED("use sycl::atomic_ref")
T atomic_load(atomic<T, AddressSpace> object, memory_order memoryOrder = memory_order::relaxed) {
  return object.load(memoryOrder);
}

template <typename T, access::address_space AddressSpace>
OXSYCL_DEPRECATED("use sycl::atomic_ref")
bool atomic_compare_exchange_strong(atomic<T, AddressSpace> object, T &expected, T desired,
                                    memory_order successMemoryOrder = memory_order::relaxed,
                                    memory_order failMemoryOrder = memory_order::relaxed) {
  return object.compare_exchange_strong(expected, desired, successMemoryOrder, failMemoryOrder);
}

#define OXSYCL_FREE_FORM(name)                                                                     \
  template <typename T, access::address_space AddressSpace>                                        \
  OXSYCL_DEPRECATED("use sycl::atomic_ref")                                                        \
  auto atomic_##name(atomic<T, AddressSpace> object, T operand,                                    \
                     memory_order memoryOrder = memory_order::relaxed) {                           \
    return object.name(operand, memoryOrder);                                                      \
  }
OXSYCL_FREE_FORM(store)
OXSYCL_FREE_FORM(exchange)
OXSYCL_EACH_FETCH(OXSYCL_FREE_FORM)
#undef OXSYCL_FREE_FORM
#undef OXSYCL_EACH_FETCH

} // namespace ox_v2
} // namespace sycl
