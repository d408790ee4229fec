// SYCL 2020: "Buffer accessor for host code", and the deprecated accessor with target::host_buffer.
#pragma once

#include <sycl/detail/memory/buffer_access.hpp>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

template <class Derived, class DataT, int Dimensions, access_mode Mode>
class host_view : public accessor_view<Derived, accessed_type<DataT, Mode>, Dimensions,
                                       host_access<rank_of(Dimensions)>> {
  static_assert(Mode == access_mode::read || !std::is_const_v<DataT>,
                "an accessor to const data must have access_mode::read");

  static constexpr int D = rank_of(Dimensions);
  using base = accessor_view<Derived, accessed_type<DataT, Mode>, Dimensions, host_access<D>>;
  using tag = mode_tag_t<Mode>;

public:
  host_view() = default;
  template <class T, class A, if_accessible<T, DataT, Mode> = 0>
  host_view(buffer<T, D, A> &from, const property_list &propList = {})
      : host_view(from, default_extent<Dimensions>(from.get_range()), id<D>(), propList) {}
  template <class T, class A, if_accessible<T, DataT, Mode> = 0>
  host_view(buffer<T, D, A> &from, tag, const property_list &propList = {})
      : host_view(from, propList) {}
  template <class T, class A, if_accessible<T, DataT, Mode> = 0>
  host_view(buffer<T, D, A> &from, range<D> extent, const property_list &propList = {})
      : host_view(from, extent, id<D>(), propList) {}
  template <class T, class A, if_accessible<T, DataT, Mode> = 0>
  host_view(buffer<T, D, A> &from, range<D> extent, tag, const property_list &propList = {})
      : host_view(from, extent, id<D>(), propList) {}
  template <class T, class A, if_accessible<T, DataT, Mode> = 0>
  host_view(buffer<T, D, A> &from, range<D> extent, id<D> offset, tag,
            const property_list &propList = {})
      : host_view(from, extent, offset, propList) {}
  template <class T, class A, if_accessible<T, DataT, Mode> = 0>
  host_view(buffer<T, D, A> &from, range<D> extent, id<D> offset,
            const property_list &propList = {})
      : base(host_access<D>(access::raw(from), Mode, {extent, offset, from.get_range()},
                            propList)) {}
  template <class Other, class T, access_mode OtherMode,
            when<accessor_converts<T, OtherMode, DataT, Mode>()> = 0>
  host_view(const host_view<Other, T, Dimensions, OtherMode> &other) : base(access::state(other)) {}

  using base::operator=;

  accessed_type<DataT, Mode> *get_pointer() const noexcept { return this->data(); }

  template <typename Property> bool has_property() const noexcept {
    return std::is_same_v<Property, property::no_init> && this->state_.no_init;
  }
  template <typename Property> Property get_property() const {
    return flag_property<Property>(has_property<Property>());
  }
};

} // namespace detail

template <typename DataT, int Dimensions, access_mode AccessMode>
class host_accessor : public detail::host_view<host_accessor<DataT, Dimensions, AccessMode>, DataT,
                                               Dimensions, AccessMode> {
  using base = detail::host_view<host_accessor, DataT, Dimensions, AccessMode>;

public:
  host_accessor() = default;
  using base::base;
  using base::operator=;
};

template <typename DataT, int Dimensions, access_mode AccessMode, access::placeholder IsPlaceholder>
class accessor<DataT, Dimensions, AccessMode, target::host_buffer, IsPlaceholder>
    : public detail::host_view<
          accessor<DataT, Dimensions, AccessMode, target::host_buffer, IsPlaceholder>, DataT,
          Dimensions, AccessMode> {
  using base = detail::host_view<accessor, DataT, Dimensions, AccessMode>;

public:
  accessor() = default;
  using base::base;
  using base::operator=;

  bool is_placeholder() const { return false; }
};

/// The deduction guides for one list of parameters after the buffer, without and with a tag.
#define OXSYCL_HOST_ACCESSOR_GUIDES(...)                                                           \
  template <class T, int D, class A>                                                               \
  host_accessor(__VA_ARGS__, const property_list & = {}) -> host_accessor<T, D>;                   \
  template <class T, int D, class A, access_mode Mode>                                             \
  host_accessor(__VA_ARGS__, mode_tag_t<Mode>, const property_list & = {})                         \
      ->host_accessor<T, D, Mode>

OXSYCL_HOST_ACCESSOR_GUIDES(buffer<T, D, A> &);
OXSYCL_HOST_ACCESSOR_GUIDES(buffer<T, D, A> &, range<detail::rank_of(D)>);
OXSYCL_HOST_ACCESSOR_GUIDES(buffer<T, D, A> &, range<detail::rank_of(D)>, id<detail::rank_of(D)>);
#undef OXSYCL_HOST_ACCESSOR_GUIDES

template <typename T, int D, access_mode Mode>
struct is_property_of<property::no_init, host_accessor<T, D, Mode>> : std::true_type {};

} // namespace ox_v2
} // namespace sycl

template <typename T, int D, sycl::access_mode Mode>
struct std::hash<sycl::host_accessor<T, D, Mode>>
    : sycl::detail::accessor_hash<sycl::host_accessor<T, D, Mode>> {};
