// sycl_ext_oneapi_work_group_memory: local memory that is reached through one word, with no sizes.
#pragma once

#include <sycl/detail/launch/scratch_memory.hpp>
#include <sycl/ext/oneapi/properties.hpp>
#include <sycl/local_accessor.hpp>
#include <sycl/multi_ptr.hpp>

#define SYCL_EXT_ONEAPI_WORK_GROUP_MEMORY 1

namespace sycl {
inline namespace ox_v2 {
namespace ext::oneapi::experimental {

struct indeterminate_t {};
inline constexpr indeterminate_t indeterminate;

/// It holds an offset into the group's local memory, so a free function kernel takes it as a plain
/// value. Its base makes launches without work-groups refuse it, as they do a local accessor.
template <typename DataT, typename PropertyListT = empty_properties_t>
class work_group_memory : sycl::detail::local_mark {
  static_assert(std::is_same_v<PropertyListT, empty_properties_t>,
                "work_group_memory has no properties");

  template <class Data>
  static constexpr bool is_unbounded = std::is_array_v<Data> && std::extent_v<Data> == 0;

public:
  using value_type = std::remove_all_extents_t<DataT>;

  work_group_memory(const indeterminate_t &) {}
  template <class Data = DataT, sycl::detail::when<!is_unbounded<Data>> = 0>
  work_group_memory(handler &cgh) {
    allocate(sizeof(Data), cgh);
  }
  template <class Data = DataT, sycl::detail::when<is_unbounded<Data>> = 0>
  work_group_memory(std::size_t num, handler &cgh) {
    allocate(sycl::detail::byte_count(range<1>(num), sizeof(std::remove_extent_t<Data>)), cgh);
  }

  OXSYCL_INLINE operator DataT &() const { return *operator&(); }
  template <class Data = DataT, sycl::detail::when<!std::is_array_v<Data>> = 0>
  // NOLINTNEXTLINE(misc-unconventional-assign-operator): the extension declares it so
  OXSYCL_INLINE const work_group_memory &operator=(const DataT &value) const {
    *operator&() = value;
    return *this;
  }
  OXSYCL_INLINE DataT *operator&() const { return static_cast<DataT *>(address()); }

  template <access::decorated IsDecorated = access::decorated::no>
  OXSYCL_INLINE auto get_multi_ptr() const {
    return multi_ptr<value_type, access::address_space::local_space, IsDecorated>(
        static_cast<value_type *>(address()));
  }

private:
  friend struct sycl::detail::access;

  void allocate(std::size_t bytes, handler &group) {
    using sycl::detail::access;
    sycl::detail::check(
        oxsycl_handler_add_local_memory(access::raw(group), bytes, alignof(value_type), &state_));
    access::state(group).locals.add();
  }

  OXSYCL_INLINE void *address() const {
    const sycl::detail::local_access<1> bytes{state_, 0, range<1>(1)};
    return bytes.base(sycl::detail::on_misuse::throw_exception);
  }

  /// The offset.
  std::size_t state_ = 0;
};

} // namespace ext::oneapi::experimental
} // namespace ox_v2
} // namespace sycl
