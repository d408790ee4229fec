// SYCL 2020: "reduction interface".
#pragma once

#include <sycl/access.hpp>
#include <sycl/detail/launch/reduction_launch.hpp>
#include <sycl/property_list.hpp>
#include <sycl/span.hpp>

namespace sycl {
inline namespace ox_v2 {

class handler;

namespace property::reduction {
class initialize_to_identity
    : public detail::property_base<detail::property_key::initialize_to_identity> {};
} // namespace property::reduction

namespace detail {

template <class T> struct same {
  using type = T;
};
template <class T> using not_deduced = typename same<T>::type;

/// `Target` is a pointer or an accessor. `given` is the user's identity, if any.
template <class T, int Dimensions, std::size_t Count, class Target, class Op, class... Given>
auto make_reduction(Target target, Op op, const property_list &properties, const Given &...given) {
  static_assert(Count != dynamic_extent, "a reduction needs a span of fixed size: span<T, N>");
  static_assert(!std::is_const_v<T>, "a reduction variable cannot be const");
  if constexpr (std::is_pointer_v<Target> && Count != 0)
    if (!target)
      fail(errc::invalid, "reduction: its variable is a null pointer; did the allocation fail?");
  constexpr bool has_identity = sizeof...(Given) != 0 || has_known_identity_v<Op, T>;
  const bool initialize = properties.has_property<property::reduction::initialize_to_identity>();
  partial<T, has_identity> empty;
  if constexpr (sizeof...(Given) != 0) {
    ::new (static_cast<void *>(&empty.value())) T(given...);
  } else if constexpr (has_identity) {
    ::new (static_cast<void *>(&empty.value())) T(known_identity_v<Op, T>);
  } else {
    empty.has_value = false;
    if (initialize)
      fail(errc::invalid, "reduction: initialize_to_identity needs an identity, and none is known "
                          "for this operation and type; pass one to sycl::reduction");
  }
  return reduction_variable<T, Op, has_identity, Dimensions, Count, Target>{
      std::move(target), {op, empty}, initialize};
}

template <class Buffer> auto reduction_accessor(Buffer &vars, handler &cgh) {
  if (vars.size() != 1)
    fail(errc::invalid, "reduction: the buffer must hold exactly one element; to reduce into "
                        "several, pass a span of USM");
  return accessor<typename Buffer::value_type, decltype(vars.get_range())::dimensions,
                  access_mode::read_write>(vars, cgh);
}

} // namespace detail

template <typename BufferT, typename BinaryOperation>
auto reduction(BufferT vars, handler &cgh, BinaryOperation combiner,
               const property_list &propList = {}) {
  return detail::make_reduction<typename BufferT::value_type, 0, 1>(
      detail::reduction_accessor(vars, cgh), combiner, propList);
}

template <typename T, typename BinaryOperation>
auto reduction(T *var, BinaryOperation combiner, const property_list &propList = {}) {
  return detail::make_reduction<T, 0, 1>(var, combiner, propList);
}

template <typename T, std::size_t Extent, typename BinaryOperation>
auto reduction(span<T, Extent> vars, BinaryOperation combiner, const property_list &propList = {}) {
  return detail::make_reduction<T, 1, Extent>(vars.data(), combiner, propList);
}

template <typename BufferT, typename BinaryOperation>
auto reduction(BufferT vars, handler &cgh, const typename BufferT::value_type &identity,
               BinaryOperation combiner, const property_list &propList = {}) {
  return detail::make_reduction<typename BufferT::value_type, 0, 1>(
      detail::reduction_accessor(vars, cgh), combiner, propList, identity);
}

template <typename T, typename BinaryOperation>
auto reduction(T *var, const detail::not_deduced<T> &identity, BinaryOperation combiner,
               const property_list &propList = {}) {
  return detail::make_reduction<T, 0, 1>(var, combiner, propList, identity);
}

template <typename T, std::size_t Extent, typename BinaryOperation>
auto reduction(span<T, Extent> vars, const detail::not_deduced<T> &identity,
               BinaryOperation combiner, const property_list &propList = {}) {
  return detail::make_reduction<T, 1, Extent>(vars.data(), combiner, propList, identity);
}

} // namespace ox_v2
} // namespace sycl
