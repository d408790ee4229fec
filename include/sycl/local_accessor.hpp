// SYCL 2020: "Local accessor", and the deprecated accessor with target::local.
#pragma once

#include <sycl/detail/hw/hw.hpp>
#include <sycl/detail/memory/accessor_view.hpp>
#include <sycl/handler.hpp>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

template <int D> struct local_access {
  static constexpr bool ranged = false;
  std::size_t offset = 0;
  std::uint64_t serial = 0;
  range<D> extent;

  std::uintptr_t identity() const noexcept { return serial; }

#ifdef OXSYCL_TARGET_PTX
  OXSYCL_INLINE window<D> shape() const noexcept {
    window<D> all{extent, {}, extent};
    if constexpr (D > 1) all.whole[D - 1] = __oxsycl_local_row(extent[D - 1]);
    return all;
  }
  OXSYCL_INLINE void *base(on_misuse) const noexcept {
    return hw::local_memory() + __oxsycl_local_offset(offset);
  }
#else
  /// A window that covers the whole array.
  struct all {
    const range<D> &extent, &whole;
    id<D> offset;
  };

  OXSYCL_INLINE all shape() const noexcept { return {extent, extent, {}}; }
  OXSYCL_INLINE void *base([[maybe_unused]] on_misuse action) const {
#ifdef OXSYCL_TARGET_HOST
    if (!is_known_kernel_code() && !hw::local_memory() && extent.size() != 0)
      report_misuse(action, "a local accessor's data was used outside a kernel; it exists only in "
                            "the work-groups of an nd_range or hierarchical kernel");
#endif
    return hw::local_memory() + offset;
  }
#endif
};

template <class Derived, class T, int Dimensions, class Element>
class local_view
    : public accessor_view<Derived, T, Dimensions, local_access<rank_of(Dimensions)>, Element>,
      public without_properties,
      local_mark {
  static constexpr int D = rank_of(Dimensions);
  using base = accessor_view<Derived, T, Dimensions, local_access<D>, Element>;

public:
  template <sycl::access::decorated IsDecorated>
  using accessor_ptr = multi_ptr<T, sycl::access::address_space::local_space, IsDecorated>;

  local_view() = default;
  template <int N = Dimensions, when<N == 0> = 0>
  local_view(handler &group, const property_list & = {}) : base(allocate(1, group)) {}
  template <int N = Dimensions, when<(N > 0)> = 0>
  local_view(range<D> allocationSize, handler &group, const property_list & = {})
      : base(allocate(allocationSize, group)) {}
  template <class Other, class U, when<std::is_same_v<const U, T>> = 0>
  local_view(const local_view<Other, U, Dimensions, plain_element<U>> &other)
      : base(access::state(other)) {}

  using base::operator=;

  accessor_ptr<sycl::access::decorated::legacy> get_pointer() const noexcept {
    return accessor_ptr<sycl::access::decorated::legacy>(this->data(on_misuse::terminate));
  }
  template <sycl::access::decorated IsDecorated>
  accessor_ptr<IsDecorated> get_multi_ptr() const noexcept {
    return accessor_ptr<IsDecorated>(this->data(on_misuse::terminate));
  }

private:
  static local_access<D> allocate(const range<D> &extent, handler &group) {
    std::size_t offset = 0;
    check(oxsycl_handler_add_local_memory(access::raw(group), byte_count(extent, sizeof(T)),
                                          alignof(T), &offset));
    return {offset, access::state(group).locals.add(), extent};
  }
};

} // namespace detail

template <typename DataT, int Dimensions>
class local_accessor : public detail::local_view<local_accessor<DataT, Dimensions>, DataT,
                                                 Dimensions, detail::plain_element<DataT>> {
  using base = detail::local_view<local_accessor, DataT, Dimensions, detail::plain_element<DataT>>;

public:
  local_accessor() = default;
  using base::base;
  using base::operator=;
};

template <typename DataT, int Dimensions, access_mode AccessMode, access::placeholder IsPlaceholder>
class accessor<DataT, Dimensions, AccessMode, target::local, IsPlaceholder>
    : public detail::local_view<
          accessor<DataT, Dimensions, AccessMode, target::local, IsPlaceholder>, DataT, Dimensions,
          detail::element_for<DataT, AccessMode, access::address_space::local_space>> {
  using base = detail::local_view<
      accessor, DataT, Dimensions,
      detail::element_for<DataT, AccessMode, access::address_space::local_space>>;

public:
  accessor() = default;
  using base::base;
  using base::operator=;
};

} // namespace ox_v2
} // namespace sycl

template <typename T, int D>
struct std::hash<sycl::local_accessor<T, D>>
    : sycl::detail::accessor_hash<sycl::local_accessor<T, D>> {};
