// multi_ptr: a pointer that carries its address space in its type.
//
// It holds a generic pointer in every pass, decorated or not, so it has one layout everywhere. The
// optimiser recovers the address space.
#pragma once

#include <sycl/access.hpp>
#include <sycl/detail/config.hpp>
#include <sycl/detail/memory/address_space.hpp>

#include <cstddef>
#include <string> // the cheapest header that declares the iterator tags
#include <type_traits>

namespace sycl {
inline namespace ox_v2 {

using addrspace = access::address_space;
inline constexpr addrspace addrspace_global = addrspace::global_space;
inline constexpr addrspace addrspace_local = addrspace::local_space;
inline constexpr addrspace addrspace_private = addrspace::private_space;
inline constexpr addrspace addrspace_generic = addrspace::generic_space;

template <typename T> struct remove_decoration {
  using type = T;
};
template <typename T> using remove_decoration_t = typename remove_decoration<T>::type;

namespace detail {

/// Whether a multi_ptr to `To` may implicitly point at a `From`.
template <class From, class To>
inline constexpr bool points_at =
    (std::is_void_v<To> || std::is_same_v<std::remove_cv_t<From>, std::remove_cv_t<To>>) &&
    std::is_convertible_v<From *, To *>;

constexpr bool encloses(addrspace outer, addrspace inner) {
  return outer == inner || (outer == addrspace_generic && inner != addrspace::constant_space);
}

constexpr bool is_part_of_global(addrspace outer, addrspace inner) {
  return outer == addrspace_global && inner != outer && is_global(inner);
}

} // namespace detail

template <typename ElementType, access::address_space Space, access::decorated DecorateAddress>
class multi_ptr {
  static constexpr bool is_legacy = DecorateAddress == access::decorated::legacy;

  template <class From, addrspace FromSpace>
  using if_reaches =
      std::enable_if_t<detail::points_at<From, ElementType> && detail::encloses(Space, FromSpace),
                       int>;
  template <class From, addrspace FromSpace>
  static constexpr bool is_in_part =
      detail::points_at<From, ElementType> && detail::is_part_of_global(Space, FromSpace);

  /// Buffers are in the device space, which is part of the global one.
  static constexpr addrspace buffer_space =
      Space == addrspace::ext_intel_global_device_space ? Space : addrspace_global;

public:
  static constexpr bool is_decorated = DecorateAddress == access::decorated::yes;
  static constexpr access::address_space address_space = Space;

  using value_type = ElementType;
  using pointer = ElementType *;
  using reference = std::add_lvalue_reference_t<ElementType>;
  using iterator_category = std::random_access_iterator_tag;
  using difference_type = std::ptrdiff_t;

  // The names of SYCL 1.2.1.
  using element_type = ElementType;
  using pointer_t = pointer;
  using const_pointer_t = const ElementType *;
  using reference_t = reference;
  using const_reference_t = std::add_lvalue_reference_t<const ElementType>;

  constexpr multi_ptr() = default;
  constexpr multi_ptr(std::nullptr_t) {}

  template <bool Legacy = is_legacy, std::enable_if_t<!Legacy, int> = 0>
  constexpr explicit multi_ptr(pointer address) : address_(address) {}
  template <bool Legacy = is_legacy, std::enable_if_t<Legacy, int> = 0>
  constexpr multi_ptr(pointer address) : address_(address) {}

  /// Converts to const, to void, to the generic space, or to another decoration.
  template <class T, addrspace S, access::decorated D, if_reaches<T, S> = 0>
  constexpr multi_ptr(const multi_ptr<T, S, D> &other) : address_(other.get()) {}

  /// Converts from the device or host space to the global one. Only a legacy pointer, which takes
  /// any address, does so implicitly.
  template <class T, addrspace S, access::decorated D,
            std::enable_if_t<is_in_part<T, S> && is_legacy, short> = 0>
  constexpr multi_ptr(const multi_ptr<T, S, D> &other) : address_(other.get()) {}
  template <class T, addrspace S, access::decorated D,
            std::enable_if_t<is_in_part<T, S> && !is_legacy, bool> = false>
  constexpr explicit multi_ptr(const multi_ptr<T, S, D> &other) : address_(other.get()) {}

  /// Converts from a pointer to void.
  template <class T, access::decorated D,
            std::enable_if_t<std::is_void_v<T> && !std::is_void_v<ElementType> &&
                                 std::is_convertible_v<pointer, const volatile T *> &&
                                 (std::is_const_v<ElementType> || !std::is_const_v<T>),
                             long> = 0>
  explicit multi_ptr(const multi_ptr<T, Space, D> &other)
      : address_(static_cast<pointer>(other.get())) {}

  /// Converts from the generic space. The result is null if the address is not in `Space`.
  template <class T, access::decorated D,
            std::enable_if_t<detail::points_at<T, ElementType> && Space != addrspace_generic &&
                                 Space != addrspace::constant_space,
                             char> = 0>
  explicit multi_ptr(const multi_ptr<T, addrspace_generic, D> &other)
      : address_(detail::null_unless_in<Space>(other.get())) {}

  template <class T, int Dims, access_mode Mode, access::placeholder P,
            if_reaches<std::conditional_t<Mode == access_mode::read, const T, T>, buffer_space> = 0>
  multi_ptr(const accessor<T, Dims, Mode, target::device, P> &from)
      : address_(from.template get_multi_ptr<access::decorated::no>().get()) {}

  template <class T, int Dims, if_reaches<T, addrspace_local> = 0>
  multi_ptr(const local_accessor<T, Dims> &from)
      : address_(from.template get_multi_ptr<access::decorated::no>().get()) {}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  template <class T, int Dims, access_mode Mode, access::placeholder P,
            if_reaches<T, addrspace_local> = 0>
  multi_ptr(const accessor<T, Dims, Mode, target::local, P> &from)
      : address_(from.get_pointer().get()) {}

  template <class T, int Dims, access_mode Mode, access::placeholder P,
            if_reaches<T, addrspace::constant_space> = 0>
  multi_ptr(const accessor<T, Dims, Mode, target::constant_buffer, P> &from)
      : address_(const_cast<T *>(from.get_pointer().get())) {}
#pragma GCC diagnostic pop

  reference operator*() const { return *address_; }
  reference operator[](difference_type index) const { return address_[index]; }
  constexpr pointer operator->() const { return address_; }
  constexpr pointer get() const { return address_; }
  constexpr pointer get_raw() const { return address_; }
  constexpr pointer get_decorated() const { return address_; }
  constexpr operator pointer() const { return address_; }

  void prefetch([[maybe_unused]] std::size_t numElements) const {
#if defined(OXSYCL_TARGET_HOST) || defined(OXSYCL_TARGET_CPU)
    // Fetching the first cache line is enough to start the hardware's own prefetcher.
    if (numElements != 0) __builtin_prefetch(address_);
#endif
  }

  friend multi_ptr &operator++(multi_ptr &p) { return p += 1; }
  friend multi_ptr &operator--(multi_ptr &p) { return p -= 1; }
  friend multi_ptr operator++(multi_ptr &p, int) { return multi_ptr(p.address_++); }
  friend multi_ptr operator--(multi_ptr &p, int) { return multi_ptr(p.address_--); }
  friend multi_ptr &operator+=(multi_ptr &p, difference_type n) { return p = p + n; }
  friend multi_ptr &operator-=(multi_ptr &p, difference_type n) { return p = p - n; }
  friend multi_ptr operator+(const multi_ptr &p, difference_type n) {
    return multi_ptr(p.address_ + n);
  }
  friend multi_ptr operator+(difference_type n, const multi_ptr &p) { return p + n; }
  friend multi_ptr operator-(const multi_ptr &p, difference_type n) {
    return multi_ptr(p.address_ - n);
  }

  // Two multi_ptrs are compared and subtracted through their conversion to `pointer`. Only
  // comparisons with null need operators of their own.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators or names
#define OXSYCL_COMPARE_WITH_NULL(op)                                                               \
  friend bool operator op(const multi_ptr &p, std::nullptr_t) { return p.as_integer() op 0; }      \
  friend bool operator op(std::nullptr_t, const multi_ptr &p) { return 0 op p.as_integer(); }
  OXSYCL_COMPARE_WITH_NULL(==)
  OXSYCL_COMPARE_WITH_NULL(!=)
  OXSYCL_COMPARE_WITH_NULL(<)
  OXSYCL_COMPARE_WITH_NULL(>)
  OXSYCL_COMPARE_WITH_NULL(<=)
  OXSYCL_COMPARE_WITH_NULL(>=)
#undef OXSYCL_COMPARE_WITH_NULL
  // NOLINTEND(bugprone-macro-parentheses)

private:
  /// Null is below every other address.
  int as_integer() const { return address_ != nullptr; }

  pointer address_ = nullptr;
};

template <class T, int Dims, access_mode Mode, access::placeholder P>
multi_ptr(accessor<T, Dims, Mode, target::device, P>)
    -> multi_ptr<std::conditional_t<Mode == access_mode::read, const T, T>, addrspace_global,
                 access::decorated::no>;
template <class T, int Dims, access::placeholder P>
multi_ptr(accessor<T, Dims, access_mode::read, target::constant_buffer, P>)
    -> multi_ptr<const T, addrspace::constant_space, access::decorated::no>;
template <class T, int Dims, access_mode Mode, access::placeholder P>
multi_ptr(accessor<T, Dims, Mode, target::local, P>)
    -> multi_ptr<T, addrspace_local, access::decorated::no>;
template <class T, int Dims>
multi_ptr(local_accessor<T, Dims>) -> multi_ptr<T, addrspace_local, access::decorated::no>;

template <access::address_space Space, access::decorated DecorateAddress, typename ElementType>
multi_ptr<ElementType, Space, DecorateAddress> address_space_cast(ElementType *pointer) {
  return multi_ptr<ElementType, Space, DecorateAddress>(detail::null_unless_in<Space>(pointer));
}

template <typename ElementType, access::address_space Space,
          access::decorated DecorateAddress = access::decorated::legacy>
OXSYCL_DEPRECATED("use address_space_cast")
multi_ptr<ElementType, Space, DecorateAddress> make_ptr(ElementType *pointer) {
  return address_space_cast<Space, DecorateAddress>(pointer);
}

template <typename T, access::decorated D = access::decorated::legacy>
using global_ptr = multi_ptr<T, addrspace_global, D>;
template <typename T, access::decorated D = access::decorated::legacy>
using local_ptr = multi_ptr<T, addrspace_local, D>;
template <typename T, access::decorated D = access::decorated::legacy>
using private_ptr = multi_ptr<T, addrspace_private, D>;
template <typename T, access::decorated D = access::decorated::legacy>
using generic_ptr = multi_ptr<T, addrspace_generic, D>;
template <typename T>
using constant_ptr = multi_ptr<T, addrspace::constant_space, access::decorated::legacy>;

template <typename T> using raw_global_ptr = global_ptr<T, access::decorated::no>;
template <typename T> using raw_local_ptr = local_ptr<T, access::decorated::no>;
template <typename T> using raw_private_ptr = private_ptr<T, access::decorated::no>;
template <typename T> using raw_generic_ptr = generic_ptr<T, access::decorated::no>;

template <typename T> using decorated_global_ptr = global_ptr<T, access::decorated::yes>;
template <typename T> using decorated_local_ptr = local_ptr<T, access::decorated::yes>;
template <typename T> using decorated_private_ptr = private_ptr<T, access::decorated::yes>;
template <typename T> using decorated_generic_ptr = generic_ptr<T, access::decorated::yes>;

} // namespace ox_v2
} // namespace sycl
