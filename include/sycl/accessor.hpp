// SYCL 2020: "Buffer accessor for commands".
#pragma once

#include <sycl/detail/memory/buffer_access.hpp>
#include <sycl/handler.hpp>
#include <sycl/host_accessor.hpp>
#include <sycl/local_accessor.hpp>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

template <class Derived, class DataT, int Dimensions, access_mode Mode, target Target>
using command_view = accessor_view<
    Derived, accessed_type<DataT, Mode>, Dimensions,
    command_access<rank_of(Dimensions), Target == target::host_task>,
    element_for<accessed_type<DataT, Mode>, Mode, sycl::access::address_space::global_space>>;

/// Makes an accessor that `group` requires, or a placeholder accessor if `group` is null.
inline binding bind(const oxsycl_buffer *buffer, std::uint32_t mode, bool host_task, bool no_init,
                    handler *group) {
  handle<oxsycl_accessor> made;
  check(oxsycl_accessor_create(buffer, mode, host_task ? OXSYCL_ACCESSOR_FLAG_HOST_TASK : 0,
                               made.out()));
  if (group) check(oxsycl_handler_require(access::raw(*group), made.get()));
  return {made.release(), (no_init ? std::uintptr_t{binding::no_init} : 0) |
                              (group ? 0 : std::uintptr_t{binding::placeholder})};
}

} // namespace detail

template <typename DataT, int Dimensions, access_mode AccessMode, target AccessTarget,
          access::placeholder IsPlaceholder>
class accessor : public detail::command_view<
                     accessor<DataT, Dimensions, AccessMode, AccessTarget, IsPlaceholder>, DataT,
                     Dimensions, AccessMode, AccessTarget> {
  static_assert(AccessMode == access_mode::read || !std::is_const_v<DataT>,
                "an accessor to const data must have access_mode::read");
  static_assert(
      AccessTarget < target::image,
      "SYCL 2020 has no such target: use unsampled_image_accessor or sampled_image_accessor");

  static constexpr int D = detail::rank_of(Dimensions);
  static constexpr auto space = AccessTarget == target::constant_buffer
                                    ? access::address_space::constant_space
                                    : access::address_space::global_space;
  using base = detail::command_view<accessor, DataT, Dimensions, AccessMode, AccessTarget>;
  using element = detail::accessed_type<DataT, AccessMode>;
  template <class T> using if_from = detail::if_accessible<T, DataT, AccessMode>;
  template <target Target> using tag = mode_target_tag_t<AccessMode, Target>;

public:
  template <access::decorated IsDecorated>
  using accessor_ptr = multi_ptr<element, space, IsDecorated>;

  accessor() = default;

  template <class T, class A, if_from<T> = 0>
  accessor(buffer<T, D, A> &from, const property_list &propList = {})
      : accessor(nullptr, from, all(from), {}, propList) {}
  template <class T, class A, if_from<T> = 0>
  accessor(buffer<T, D, A> &from, range<D> extent, const property_list &propList = {})
      : accessor(nullptr, from, extent, {}, propList) {}
  template <class T, class A, if_from<T> = 0>
  accessor(buffer<T, D, A> &from, range<D> extent, id<D> offset, const property_list &propList = {})
      : accessor(nullptr, from, extent, offset, propList) {}
  template <class T, class A, if_from<T> = 0>
  accessor(buffer<T, D, A> &from, handler &group, const property_list &propList = {})
      : accessor(&group, from, all(from), {}, propList) {}
  template <class T, class A, if_from<T> = 0>
  accessor(buffer<T, D, A> &from, handler &group, range<D> extent,
           const property_list &propList = {})
      : accessor(&group, from, extent, {}, propList) {}
  template <class T, class A, if_from<T> = 0>
  accessor(buffer<T, D, A> &from, handler &group, range<D> extent, id<D> offset,
           const property_list &propList = {})
      : accessor(&group, from, extent, offset, propList) {}

  template <class T, class A, target To, if_from<T> = 0>
  accessor(buffer<T, D, A> &from, tag<To>, const property_list &propList = {})
      : accessor(nullptr, from, all(from), {}, propList) {}
  template <class T, class A, target To, if_from<T> = 0>
  accessor(buffer<T, D, A> &from, range<D> extent, tag<To>, const property_list &propList = {})
      : accessor(nullptr, from, extent, {}, propList) {}
  template <class T, class A, target To, if_from<T> = 0>
  accessor(buffer<T, D, A> &from, range<D> extent, id<D> offset, tag<To>,
           const property_list &propList = {})
      : accessor(nullptr, from, extent, offset, propList) {}
  template <class T, class A, target To, if_from<T> = 0>
  accessor(buffer<T, D, A> &from, handler &group, tag<To>, const property_list &propList = {})
      : accessor(&group, from, all(from), {}, propList) {}
  template <class T, class A, target To, if_from<T> = 0>
  accessor(buffer<T, D, A> &from, handler &group, range<D> extent, tag<To>,
           const property_list &propList = {})
      : accessor(&group, from, extent, {}, propList) {}
  template <class T, class A, target To, if_from<T> = 0>
  accessor(buffer<T, D, A> &from, handler &group, range<D> extent, id<D> offset, tag<To>,
           const property_list &propList = {})
      : accessor(&group, from, extent, offset, propList) {}

  /// Converts to a read-only accessor, or between the two values of `IsPlaceholder`, which mean the
  /// same.
  template <class T, access_mode Mode, access::placeholder P,
            detail::when<detail::accessor_converts<T, Mode, DataT, AccessMode>() ||
                         (std::is_same_v<T, DataT> && Mode == AccessMode)> = 0>
  accessor(const accessor<T, Dimensions, Mode, AccessTarget, P> &other)
      : base(detail::access::state(other)) {}

  using base::operator=;

  bool is_placeholder() const { return this->state_.bound.has(detail::binding::placeholder); }

  auto get_pointer() const noexcept {
    if constexpr (AccessTarget == target::host_task)
      return this->data(detail::on_misuse::terminate);
    else if constexpr (AccessTarget == target::constant_buffer)
      // The conformance tests call this one on the host, where it gives null.
      return multi_ptr<DataT, space>(static_cast<DataT *>(this->state_.bound.address()));
    else
      return multi_ptr<element, space>(this->data(detail::on_misuse::terminate));
  }
  template <access::decorated IsDecorated>
  accessor_ptr<IsDecorated> get_multi_ptr() const noexcept {
    return accessor_ptr<IsDecorated>(this->data(detail::on_misuse::terminate));
  }

  template <typename Property> bool has_property() const noexcept {
    return std::is_same_v<Property, property::no_init> &&
           this->state_.bound.has(detail::binding::no_init);
  }
  template <typename Property> Property get_property() const {
    return detail::flag_property<Property>(has_property<Property>());
  }

private:
  template <class Buffer> static range<D> all(const Buffer &from) {
    return detail::default_extent<Dimensions>(from.get_range());
  }

  template <class Buffer>
  accessor(handler *group, Buffer &from, range<D> extent, id<D> offset,
           const property_list &propList)
      : base(bind(group, from, {extent, offset, from.get_range()}, propList)) {}

  template <class Buffer>
  static detail::command_access<D, AccessTarget == target::host_task>
  bind(handler *group, Buffer &from, const detail::window<D> &part, const property_list &propList) {
    const bool discard = propList.has_property<property::no_init>();
    const std::uint32_t mode = detail::checked_mode(AccessMode, part, discard);
    return {detail::bind(detail::access::raw(from), mode, AccessTarget == target::host_task,
                         discard, group),
            part};
  }
};

/// The deduction guides for one list of parameters, without and with a tag.
#define OXSYCL_ACCESSOR_GUIDES(...)                                                                \
  template <class T, int D, class A>                                                               \
  accessor(__VA_ARGS__, const property_list & = {}) -> accessor<T, D>;                             \
  template <class T, int D, class A, access_mode Mode, target Target>                              \
  accessor(__VA_ARGS__, mode_target_tag_t<Mode, Target>, const property_list & = {})               \
      ->accessor<T, D, Mode, Target>

OXSYCL_ACCESSOR_GUIDES(buffer<T, D, A> &);
OXSYCL_ACCESSOR_GUIDES(buffer<T, D, A> &, range<detail::rank_of(D)>);
OXSYCL_ACCESSOR_GUIDES(buffer<T, D, A> &, range<detail::rank_of(D)>, id<detail::rank_of(D)>);
OXSYCL_ACCESSOR_GUIDES(buffer<T, D, A> &, handler &);
OXSYCL_ACCESSOR_GUIDES(buffer<T, D, A> &, handler &, range<detail::rank_of(D)>);
OXSYCL_ACCESSOR_GUIDES(buffer<T, D, A> &, handler &, range<detail::rank_of(D)>,
                       id<detail::rank_of(D)>);
#undef OXSYCL_ACCESSOR_GUIDES

template <typename T, int D, access_mode Mode, target Target, access::placeholder P>
struct is_property_of<property::no_init, accessor<T, D, Mode, Target, P>> : std::true_type {};

} // namespace ox_v2
} // namespace sycl

template <typename T, int D, sycl::access_mode Mode, sycl::target Target,
          sycl::access::placeholder P>
struct std::hash<sycl::accessor<T, D, Mode, Target, P>>
    : sycl::detail::accessor_hash<sycl::accessor<T, D, Mode, Target, P>> {};
