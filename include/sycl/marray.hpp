// marray: an array of any length with element-wise operators, and its aliases.
#pragma once

#include <sycl/detail/math/value_operators.hpp>
#include <sycl/scalars.hpp>

namespace sycl {
inline namespace ox_v2 {

template <typename DataT, std::size_t NumElements>
class marray : detail::elementwise::operators<marray<DataT, NumElements>> {
  static_assert(NumElements > 0, "an marray has at least one element");

public:
  using value_type = DataT;
  using reference = DataT &;
  using const_reference = const DataT &;
  using iterator = DataT *;
  using const_iterator = const DataT *;

  constexpr marray() = default;

  constexpr explicit marray(const DataT &arg) { *this = arg; }

  template <typename... ArgTN,
            std::enable_if_t<(detail::elements_from<detail::value_kind::marray, DataT, ArgTN> +
                              ... + 0) == static_cast<int>(NumElements),
                             int> = 0>
  constexpr marray(const ArgTN &...args) {
    DataT *out = elements_;
    ((out = detail::append_elements(out, args)), ...);
  }

  template <typename T,
            std::enable_if_t<
                std::is_convertible_v<const T &, DataT> && !std::is_base_of_v<marray, T>, int> = 0>
  constexpr marray &operator=(const T &rhs) {
    const auto value = static_cast<DataT>(rhs);
    for (DataT &element : elements_) element = value;
    return *this;
  }

  constexpr operator std::conditional_t<NumElements == 1, DataT, detail::not_a_scalar>() const {
    if constexpr (NumElements == 1)
      return elements_[0];
    else
      return {};
  }

  static constexpr std::size_t size() noexcept { return NumElements; }

  constexpr reference operator[](std::size_t index) { return elements_[index]; }
  constexpr const_reference operator[](std::size_t index) const { return elements_[index]; }

  constexpr iterator begin() { return elements_; }
  constexpr const_iterator begin() const { return elements_; }
  constexpr iterator end() { return elements_ + NumElements; }
  constexpr const_iterator end() const { return elements_ + NumElements; }

private:
  DataT elements_[NumElements]{};
};

template <class T, class... U, class = std::enable_if_t<(std::is_same_v<T, U> && ...)>>
marray(T, U...) -> marray<T, sizeof...(U) + 1>;

#define OXSYCL_MARRAY_ALIASES(name, type)                                                          \
  using m##name##2 = marray<type, 2>;                                                              \
  using m##name##3 = marray<type, 3>;                                                              \
  using m##name##4 = marray<type, 4>;                                                              \
  using m##name##8 = marray<type, 8>;                                                              \
  using m##name##16 = marray<type, 16>;
OXSYCL_ELEMENT_TYPES(OXSYCL_MARRAY_ALIASES)
OXSYCL_MARRAY_ALIASES(bool, bool)
#undef OXSYCL_MARRAY_ALIASES

} // namespace ox_v2
} // namespace sycl
