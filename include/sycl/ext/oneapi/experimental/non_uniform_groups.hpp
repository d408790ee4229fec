// sycl_ext_oneapi_non_uniform_groups and sycl_ext_oneapi_tangle: groups that are part of a
// sub-group.
//
// The extension has renamed its classes, and programs use both sets of names.
#pragma once

#include <oxsycl/oxsycl.h>
#include <sycl/group_functions.hpp>

#define SYCL_EXT_ONEAPI_NON_UNIFORM_GROUPS 1
#define SYCL_EXT_ONEAPI_TANGLE 1

namespace sycl {
inline namespace ox_v2 {
namespace detail {

/// Groups of different kinds are different types, even if they work alike.
enum class partition_kind { fragment, chunk, tangle, ballot_group };

/// Makes the calling kernel require the aspect.
template <std::uint32_t Aspect>
#ifdef __SYCL_DEVICE_ONLY__
[[clang::annotate("oxsycl.device_has", Aspect)]]
#endif
OXSYCL_INLINE void require_aspect() {
}

template <partition_kind Kind, class Parent, std::size_t Chunk = 0> class partition {
  using as_fragment = partition<partition_kind::fragment, Parent>;

public:
  using id_type = id<1>;
  using range_type = range<1>;
  using linear_id_type = std::uint32_t;
  static constexpr int dimensions = 1;
  static constexpr memory_scope fence_scope = Parent::fence_scope;

  id<1> get_group_id() const { return index_; }
  id<1> get_local_id() const { return state_.rank(); }
  range<1> get_group_range() const { return count_; }
  range<1> get_local_range() const { return state_.size(); }
  std::uint32_t get_group_linear_id() const { return index_; }
  std::uint32_t get_local_linear_id() const { return state_.rank(); }
  std::uint32_t get_group_linear_range() const { return count_; }
  std::uint32_t get_local_linear_range() const { return state_.size(); }
  bool leader() const { return state_.rank() == 0; }

  /// A chunk converts to a fragment.
  template <class Fragment,
            std::enable_if_t<Chunk != 0 && std::is_same_v<Fragment, as_fragment>, int> = 0>
  operator Fragment() const {
    return access::make<Fragment>(state_.w, state_.members, index_, count_);
  }

private:
  friend struct access;
  OXSYCL_INLINE partition(hw::work_item w, std::uint64_t members, std::uint32_t index,
                          std::uint32_t count)
      : state_{w, members}, index_(index), count_(count) {
    require_aspect<Kind == partition_kind::chunk    ? OXSYCL_ASPECT_EXT_ONEAPI_CHUNK
                   : Kind == partition_kind::tangle ? OXSYCL_ASPECT_EXT_ONEAPI_TANGLE
                                                    : OXSYCL_ASPECT_EXT_ONEAPI_FRAGMENT>();
  }

  partition_traits<static_cast<std::uint32_t>(Chunk)> state_;
  std::uint32_t index_, count_;
};

template <class Group, partition_kind Kind>
inline constexpr bool splits_into = std::is_same_v<Group, sub_group>;
template <partition_kind Kind, class Parent, std::size_t Chunk>
inline constexpr bool splits_into<partition<Kind, Parent, Chunk>, Kind> = true;

/// Splits a group in two. The part in which `predicate` is true gets the index `if_true`.
template <class Result, class Parent>
OXSYCL_INLINE Result split_by(Parent parent, bool predicate, std::uint32_t if_true) {
  const auto whole = traits_of(parent);
  std::uint64_t all = 0, chosen = 0;
  whole.barrier();
  if constexpr (std::is_same_v<Parent, sub_group>)
    all = ~std::uint64_t{0} >> (64 - whole.size()), chosen = collective::ballot(whole, predicate);
  else
    all = whole.members, chosen = whole.ballot(predicate);
  return access::make<Result>(whole.w, predicate ? chosen : all & ~chosen,
                              predicate ? if_true : 1 - if_true, 2U);
}

template <std::size_t Chunk, class Parent> OXSYCL_INLINE auto split_evenly(Parent parent) {
  static_assert(Chunk != 0 && (Chunk & (Chunk - 1)) == 0 && Chunk <= 64,
                "the size of a chunk is a power of two, and no more than that of a sub-group");
  constexpr std::uint32_t size = Chunk;
  const auto whole = traits_of(parent);
  const std::uint32_t first = hw::sub_group_local_id(whole.w) & ~(size - 1);
  return access::make<partition<partition_kind::chunk, Parent, Chunk>>(
      whole.w, ~std::uint64_t{0} >> (64 - size) << first, whole.rank() / size, whole.size() / size);
}

} // namespace detail

template <detail::partition_kind Kind, class Parent, std::size_t Chunk>
struct is_group<detail::partition<Kind, Parent, Chunk>> : std::true_type {};

namespace ext::oneapi::experimental {

template <typename ParentGroup>
using fragment = sycl::detail::partition<sycl::detail::partition_kind::fragment, ParentGroup>;
template <std::size_t ChunkSize, typename ParentGroup>
using chunk = sycl::detail::partition<sycl::detail::partition_kind::chunk, ParentGroup, ChunkSize>;
template <typename ParentGroup>
using tangle = sycl::detail::partition<sycl::detail::partition_kind::tangle, ParentGroup>;

template <class T> struct is_user_constructed_group : std::false_type {};
template <sycl::detail::partition_kind Kind, class Parent, std::size_t Chunk>
struct is_user_constructed_group<sycl::detail::partition<Kind, Parent, Chunk>> : std::true_type {};
template <class T>
inline constexpr bool is_user_constructed_group_v = is_user_constructed_group<T>::value;

template <class T>
struct is_fixed_topology_group
    : std::bool_constant<is_group_v<T> && !is_user_constructed_group_v<T>> {};
template <class T>
inline constexpr bool is_fixed_topology_group_v = is_fixed_topology_group<T>::value;

template <typename ParentGroup>
OXSYCL_INLINE
    std::enable_if_t<sycl::detail::splits_into<ParentGroup, sycl::detail::partition_kind::fragment>,
                     fragment<ParentGroup>>
    binary_partition(ParentGroup parent, bool predicate) {
  return sycl::detail::split_by<fragment<ParentGroup>>(parent, predicate, 1);
}

template <std::size_t ChunkSize, typename ParentGroup>
OXSYCL_INLINE
    std::enable_if_t<sycl::detail::splits_into<ParentGroup, sycl::detail::partition_kind::chunk>,
                     chunk<ChunkSize, ParentGroup>>
    chunked_partition(ParentGroup parent) {
  sycl::group_barrier(parent);
  return sycl::detail::split_evenly<ChunkSize>(parent);
}

template <typename ParentGroup>
OXSYCL_INLINE sycl::detail::if_sub_group<ParentGroup, tangle<ParentGroup>>
entangle(ParentGroup parent) {
  const auto whole = sycl::detail::traits_of(parent);
  const auto here = sycl::detail::access::make<tangle<ParentGroup>>(
      whole.w, sycl::detail::collective::ballot(whole, true), 0U, 1U);
  sycl::group_barrier(here);
  return here;
}

namespace this_kernel {

/// It is a template so that only programs that call it spend time compiling it.
template <class Fragment = fragment<sub_group>> OXSYCL_INLINE Fragment get_opportunistic_group() {
  const sycl::detail::hw::work_item w = sycl::detail::hw::find_work_item(false);
#ifdef OXSYCL_TARGET_GPU
  const std::uint64_t members = sycl::detail::hw::active_lanes();
#else
  const std::uint64_t members = sycl::detail::collective::ballot({w}, true);
#endif
  return sycl::detail::access::make<Fragment>(w, members, 0U, 1U);
}

} // namespace this_kernel

// The earlier names.

template <typename ParentGroup>
using ballot_group =
    sycl::detail::partition<sycl::detail::partition_kind::ballot_group, ParentGroup>;
template <std::size_t PartitionSize, typename ParentGroup>
using fixed_size_group = chunk<PartitionSize, ParentGroup>;
template <typename ParentGroup> using tangle_group = tangle<ParentGroup>;
using opportunistic_group = fragment<sub_group>;

/// Its index is the opposite of that of `binary_partition`.
template <typename Group>
OXSYCL_INLINE sycl::detail::if_sub_group<Group, ballot_group<Group>>
get_ballot_group(Group group, bool predicate) {
  return sycl::detail::split_by<ballot_group<Group>>(group, predicate, 0);
}

template <std::size_t PartitionSize, typename Group>
OXSYCL_INLINE sycl::detail::if_sub_group<Group, fixed_size_group<PartitionSize, Group>>
get_fixed_size_group(Group group) {
  return sycl::detail::split_evenly<PartitionSize>(group);
}

template <typename Group>
OXSYCL_INLINE sycl::detail::if_sub_group<Group, tangle_group<Group>> get_tangle_group(Group group) {
  return experimental::entangle(group);
}

} // namespace ext::oneapi::experimental

// Shuffles. A work-item gets an unspecified value if it reads from outside its group.

#define OXSYCL_SHUFFLE(name, parameter, source)                                                    \
  template <detail::partition_kind Kind, class Parent, std::size_t Chunk, typename T>              \
  OXSYCL_INLINE T name(detail::partition<Kind, Parent, Chunk> g, T x, parameter) {                 \
    return detail::collective::broadcast(detail::traits_of(g), x, source);                         \
  }
OXSYCL_SHUFFLE(select_from_group, id<1> remote_local_id, remote_local_id[0])
OXSYCL_SHUFFLE(shift_group_left, std::uint32_t delta = 1, g.get_local_linear_id() + delta)
OXSYCL_SHUFFLE(shift_group_right, std::uint32_t delta = 1, g.get_local_linear_id() - delta)
OXSYCL_SHUFFLE(permute_group_by_xor, std::uint32_t mask, g.get_local_linear_id() ^ mask)
#undef OXSYCL_SHUFFLE

} // namespace ox_v2
} // namespace sycl
