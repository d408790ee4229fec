// SYCL 2020: "reducer class", and the partial results that it gathers.
#pragma once

#include <sycl/detail/access.hpp>
#include <sycl/functional.hpp>

#include <new>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

/// Trivially copyable room for a T. It starts uninitialised, since T need have no default
/// constructor. A type such as std::pair is device copyable but has copy operations of its own, so
/// it is held as bytes.
template <class T> class room_for {
public:
  room_for() {}
  OXSYCL_INLINE T &value() { return reinterpret_cast<T &>(held_); }
  OXSYCL_INLINE const T &value() const { return reinterpret_cast<const T &>(held_); }

private:
  static constexpr bool is_trivial =
      std::is_trivially_copyable_v<T> && std::is_trivially_copy_assignable_v<T>;
  union {
    alignas(T) std::conditional_t<is_trivial, T, unsigned char[sizeof(T)]> held_;
  };
};

/// A running total.
template <class T, bool HasIdentity> struct partial : room_for<T> {
  partial() {}
};

/// Without an identity, a total may have no value yet.
template <class T> struct partial<T, false> : room_for<T> {
  partial() {}
  bool has_value;
};

/// An operation, with its identity if there is one.
template <class T, class Op, bool HasIdentity> struct combiner {
  using total = partial<T, HasIdentity>;

  Op op;
  total empty;

  OXSYCL_INLINE void add(total &sum, const T &x) const {
    if constexpr (!HasIdentity) {
      if (!sum.has_value) {
        ::new (static_cast<void *>(&sum.value())) T(x);
        sum.has_value = true;
        return;
      }
    }
    Op apply = op; // Its call operator need not be const.
    sum.value() = static_cast<T>(apply(sum.value(), x));
  }

  OXSYCL_INLINE void merge(total &sum, const total &other) const {
    if constexpr (!HasIdentity)
      if (!other.has_value) return;
    add(sum, other.value());
  }
};

} // namespace detail

template <typename T, typename BinaryOperation, int Dimensions, bool HasIdentity> class reducer {
  using combiner = detail::combiner<T, BinaryOperation, HasIdentity>;
  template <int D, detail::op_kind Kind, bool Also = true>
  using if_op = std::enable_if_t<D == 0 && detail::kind_of<BinaryOperation> == Kind && Also, int>;

public:
  using value_type = T;
  using binary_operation = BinaryOperation;
  static constexpr int dimensions = Dimensions;

  reducer(const reducer &) = delete;
  reducer(reducer &&) = delete;
  reducer &operator=(const reducer &) = delete;
  reducer &operator=(reducer &&) = delete;
  ~reducer() = default;

  template <int D = Dimensions, std::enable_if_t<D == 0, int> = 0>
  OXSYCL_INLINE reducer &combine(const T &partial) {
    combiner_.add(*total_, partial);
    return *this;
  }

  template <int D = Dimensions, std::enable_if_t<D != 0, int> = 0>
  OXSYCL_INLINE auto operator[](std::size_t index) {
    return detail::access::make<reducer<T, BinaryOperation, 0, HasIdentity>>(combiner_,
                                                                             total_ + index);
  }

  template <bool Known = HasIdentity, std::enable_if_t<Known, int> = 0> T identity() const {
    return combiner_.empty.value();
  }

  // These operators are members, so that they also work on the temporary that operator[] returns.
#define OXSYCL_SHORTHAND(op, kind, condition)                                                      \
  template <int D = Dimensions, if_op<D, detail::op_kind::kind, condition> = 0>                    \
  OXSYCL_INLINE reducer &operator op(const T &partial) {                                           \
    return combine(partial);                                                                       \
  }
  OXSYCL_SHORTHAND(+=, plus, true)
  OXSYCL_SHORTHAND(*=, multiplies, true)
  OXSYCL_SHORTHAND(&=, bit_and, std::is_integral_v<T>)
  OXSYCL_SHORTHAND(|=, bit_or, std::is_integral_v<T>)
  OXSYCL_SHORTHAND(^=, bit_xor, std::is_integral_v<T>)
#undef OXSYCL_SHORTHAND

  template <int D = Dimensions,
            if_op<D, detail::op_kind::plus, std::is_integral_v<T> && !std::is_same_v<T, bool>> = 0>
  OXSYCL_INLINE reducer &operator++() {
    return combine(1);
  }
  /// SYCL 2020 lacks this operator, but `count++` is common. It has no old value to return.
  template <int D = Dimensions,
            if_op<D, detail::op_kind::plus, std::is_integral_v<T> && !std::is_same_v<T, bool>> = 0>
  OXSYCL_INLINE void operator++(int) {
    combine(1);
  }

private:
  friend struct detail::access;
  reducer(const combiner &how, typename combiner::total *total) : combiner_(how), total_(total) {}

  const combiner &combiner_;
  typename combiner::total *total_;
};

} // namespace ox_v2
} // namespace sycl
