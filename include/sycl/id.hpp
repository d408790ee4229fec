// SYCL 2020: "id class".
#pragma once

#include <sycl/range.hpp>

namespace sycl {
inline namespace ox_v2 {

template <int Dimensions = 1, bool WithOffset = true> class item;

template <int Dimensions = 1> class id : public detail::index_array<id<Dimensions>, Dimensions> {
  using base = detail::index_array<id, Dimensions>;

public:
  constexpr id() noexcept : base() {}
  template <int D = Dimensions, std::enable_if_t<D == 1, int> = 0>
  constexpr id(std::size_t dim0) noexcept : base(dim0) {}
  template <int D = Dimensions, std::enable_if_t<D == 2, int> = 0>
  constexpr id(std::size_t dim0, std::size_t dim1) noexcept : base(dim0, dim1) {}
  template <int D = Dimensions, std::enable_if_t<D == 3, int> = 0>
  constexpr id(std::size_t dim0, std::size_t dim1, std::size_t dim2) noexcept
      : base(dim0, dim1, dim2) {}
  constexpr id(const range<Dimensions> &extent) noexcept
      : id(detail::make_index<id>([&](int d) { return extent[d]; })) {}
  template <bool WithOffset>
  constexpr id(const item<Dimensions, WithOffset> &point) noexcept : id(point.get_id()) {}

  constexpr operator detail::index_conversion<Dimensions>() const noexcept {
    if constexpr (Dimensions == 1)
      return this->get(0);
    else
      return {};
  }
};

id(std::size_t) -> id<1>;
id(std::size_t, std::size_t) -> id<2>;
id(std::size_t, std::size_t, std::size_t) -> id<3>;

// An id<1> converts to a number and a number to an id<1>, so `i == 0` and `i * 0.5f` would be
// ambiguous. They mean what they mean for a size_t.
// NOLINTBEGIN(bugprone-macro-parentheses): the parameters are operators and types
#define OXSYCL_ID_AS_NUMBER(op, Result, Number, constraint)                                        \
  template <int D, class T, std::enable_if_t<D == 1 && constraint, int> = 0>                       \
  constexpr Result operator op(const id<D> &lhs, const T &rhs) noexcept {                          \
    return static_cast<Number>(lhs[0]) op static_cast<Number>(rhs);                                \
  }                                                                                                \
  template <int D, class T, std::enable_if_t<D == 1 && constraint, int> = 0>                       \
  constexpr Result operator op(const T &lhs, const id<D> &rhs) noexcept {                          \
    return static_cast<Number>(lhs) op static_cast<Number>(rhs[0]);                                \
  }
#define OXSYCL_ID_WITH_REAL(op, Result)                                                            \
  OXSYCL_ID_AS_NUMBER(op, Result, T, std::is_floating_point_v<T>)
#define OXSYCL_ID_EQUALITY(op)                                                                     \
  OXSYCL_ID_WITH_REAL(op, bool)                                                                    \
  OXSYCL_ID_AS_NUMBER(op, bool, std::size_t, sizeof(detail::if_index<T>) != 0)

OXSYCL_ID_EQUALITY(==)
OXSYCL_ID_EQUALITY(!=)
OXSYCL_ID_WITH_REAL(+, T)
OXSYCL_ID_WITH_REAL(-, T)
OXSYCL_ID_WITH_REAL(*, T)
OXSYCL_ID_WITH_REAL(/, T)
OXSYCL_ID_WITH_REAL(<, bool)
OXSYCL_ID_WITH_REAL(>, bool)
OXSYCL_ID_WITH_REAL(<=, bool)
OXSYCL_ID_WITH_REAL(>=, bool)

#undef OXSYCL_ID_EQUALITY
#undef OXSYCL_ID_WITH_REAL
#undef OXSYCL_ID_AS_NUMBER
// NOLINTEND(bugprone-macro-parentheses)

namespace detail {

/// SYCL 2020: "Linearization".
template <int D> constexpr std::size_t linearize(const id<D> &at, const range<D> &extent) noexcept {
  std::size_t linear = at[0];
  if constexpr (D > 1) linear = linear * extent[1] + at[1];
  if constexpr (D > 2) linear = linear * extent[2] + at[2];
  return linear;
}

template <int D> constexpr id<D> delinearize(std::size_t linear, const range<D> &extent) noexcept {
  if constexpr (D == 1)
    return {linear};
  else if constexpr (D == 2)
    return {linear / extent[1], linear % extent[1]};
  else
    return {linear / extent[2] / extent[1], linear / extent[2] % extent[1], linear % extent[2]};
}

} // namespace detail
} // namespace ox_v2
} // namespace sycl
