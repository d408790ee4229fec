// SYCL 2020: "Group functions" and "Group algorithms library".
#pragma once

#include <sycl/detail/group/collective_strided.hpp>
#include <sycl/group.hpp>
#include <sycl/sub_group.hpp>

namespace sycl {
inline namespace ox_v2 {
namespace detail::collective {

template <class Ptr>
using pointee = std::remove_cv_t<std::remove_reference_t<decltype(*std::declval<Ptr>())>>;

/// A reduction or scan of a number, or of each element of a vec or an marray.
template <fold_kind Kind, class Group, class T, class Op>
OXSYCL_INLINE T over(const Group &g, T x, Op op) {
  if constexpr (is_plain_number<T>) {
    static_assert(sizeof(T) <= 8, "group algorithms take numbers of up to 8 bytes");
    return fold<Kind>(traits_of(g), x, op);
  } else {
    using Element = std::decay_t<decltype(x[0])>;
    for (int i = 0; i < static_cast<int>(x.size()); ++i)
      x[i] = over<Kind>(g, x[i], typename for_element<Op, Element>::type());
    return x;
  }
}

template <bool Left, class T>
OXSYCL_INLINE T shift([[maybe_unused]] sub_group_traits traits, T x, std::uint32_t delta) {
#ifdef OXSYCL_TARGET_PTX
  const hw::segment among = hw::sub_group_of(hw::lanes_of<hw::members::active>());
  return shuffle<(Left ? hw::source::later : hw::source::earlier)>(among, x, delta);
#else
  const std::uint32_t lane = traits.rank();
  if constexpr (Left)
    return select<hw::members::active>(traits, x,
                                       delta < traits.max_size() - lane ? lane + delta : lane);
  else
    return select<hw::members::active>(traits, x, delta <= lane ? lane - delta : lane);
#endif
}

/// Whether `pred` is `wanted` for any element.
template <class Group, class Ptr, class Predicate>
OXSYCL_INLINE bool joint_find(const Group &g, Ptr first, Ptr last, Predicate pred, bool wanted) {
  auto at = [first, pred, wanted](std::size_t i) {
    auto test = pred;
    return static_cast<bool>(test(first[i])) == wanted;
  };
  return first != last && joint_fold<bool>(traits_of(g), last - first, at, logical_or<bool>());
}

template <fold_kind Kind, class Group, class In, class Out, class T, class Op>
OXSYCL_INLINE Out scan_range(const Group &g, In first, In last, Out result, T init, Op op) {
  joint_scan<Kind>(traits_of(g), first, static_cast<std::size_t>(last - first), result, init, op);
  return result + (last - first);
}

} // namespace detail::collective

template <typename Group>
OXSYCL_INLINE detail::if_group<Group> group_barrier(Group g,
                                                    memory_scope scope = Group::fence_scope) {
  detail::traits_of(g).barrier(scope);
}

template <typename Group, typename T>
OXSYCL_INLINE detail::if_group<Group, T>
group_broadcast(Group g, T x, typename Group::linear_id_type local_linear_id = 0) {
  return detail::collective::broadcast(detail::traits_of(g), x, local_linear_id);
}
template <typename Group, typename T>
OXSYCL_INLINE detail::if_group<Group, T> group_broadcast(Group g, T x,
                                                         typename Group::id_type local_id) {
  return detail::collective::broadcast(detail::traits_of(g), x,
                                       detail::linearize(local_id, g.get_local_range()));
}

// Shuffles. As on GPUs, part of a sub-group may shuffle while the rest runs other code. A work-item
// gets an unspecified value if it reads from one that does not take part, or that is outside its
// sub-group.

template <typename Group, typename T>
OXSYCL_INLINE detail::if_sub_group<Group, T>
select_from_group(Group g, T x, typename Group::id_type remote_local_id) {
  return detail::collective::select<detail::hw::members::active>(
      detail::traits_of(g), x, static_cast<std::uint32_t>(remote_local_id[0]));
}
template <typename Group, typename T>
OXSYCL_INLINE detail::if_sub_group<Group, T>
shift_group_left(Group g, T x, typename Group::linear_id_type delta = 1) {
  return detail::collective::shift</*Left=*/true>(detail::traits_of(g), x, delta);
}
template <typename Group, typename T>
OXSYCL_INLINE detail::if_sub_group<Group, T>
shift_group_right(Group g, T x, typename Group::linear_id_type delta = 1) {
  return detail::collective::shift</*Left=*/false>(detail::traits_of(g), x, delta);
}
template <typename Group, typename T>
OXSYCL_INLINE detail::if_sub_group<Group, T>
permute_group_by_xor(Group g, T x, typename Group::linear_id_type mask) {
  return detail::collective::select_xor<detail::hw::members::active>(detail::traits_of(g), x, mask);
}

// Reductions.

template <typename Group, typename T, typename BinaryOperation>
OXSYCL_INLINE detail::if_group<Group, T> reduce_over_group(Group g, T x,
                                                           BinaryOperation binary_op) {
  return detail::collective::over<detail::fold_kind::reduce>(g, x, binary_op);
}
template <typename Group, typename V, typename T, typename BinaryOperation>
OXSYCL_INLINE detail::if_group<Group, T> reduce_over_group(Group g, V x, T init,
                                                           BinaryOperation binary_op) {
  return static_cast<T>(binary_op(init, sycl::reduce_over_group(g, static_cast<T>(x), binary_op)));
}

template <typename Group, typename Ptr, typename T, typename BinaryOperation>
OXSYCL_INLINE detail::if_group<Group, T> joint_reduce(Group g, Ptr first, Ptr last, T init,
                                                      BinaryOperation binary_op) {
  if (first == last) return init;
  auto at = [first](std::size_t i) { return static_cast<T>(first[i]); };
  return static_cast<T>(binary_op(
      init, detail::collective::joint_fold<T>(detail::traits_of(g), last - first, at, binary_op)));
}
template <typename Group, typename Ptr, typename BinaryOperation>
OXSYCL_INLINE detail::if_group<Group, detail::collective::pointee<Ptr>>
joint_reduce(Group g, Ptr first, Ptr last, BinaryOperation binary_op) {
  using T = detail::collective::pointee<Ptr>;
  return sycl::joint_reduce(g, first, last, detail::collective::identity<T, BinaryOperation>(),
                            binary_op);
}

// Votes.

template <typename Group>
OXSYCL_INLINE detail::if_group<Group, bool> any_of_group(Group g, bool pred) {
#ifdef OXSYCL_TARGET_PTX
  if constexpr (detail::is_partition<decltype(detail::traits_of(g))>)
    return detail::traits_of(g).ballot(pred) != 0;
  else
    return sycl::reduce_over_group(g, pred, logical_or<bool>());
#else
  return sycl::reduce_over_group(g, std::uint32_t{pred}, maximum<std::uint32_t>()) != 0;
#endif
}
template <typename Group>
OXSYCL_INLINE detail::if_group<Group, bool> all_of_group(Group g, bool pred) {
  return !sycl::any_of_group(g, !pred);
}
template <typename Group>
OXSYCL_INLINE detail::if_group<Group, bool> none_of_group(Group g, bool pred) {
  return !sycl::any_of_group(g, pred);
}

template <typename Group, typename T, typename Predicate>
OXSYCL_INLINE detail::if_group<Group, bool> any_of_group(Group g, T x, Predicate pred) {
  return sycl::any_of_group(g, static_cast<bool>(pred(x)));
}
template <typename Group, typename T, typename Predicate>
OXSYCL_INLINE detail::if_group<Group, bool> all_of_group(Group g, T x, Predicate pred) {
  return sycl::all_of_group(g, static_cast<bool>(pred(x)));
}
template <typename Group, typename T, typename Predicate>
OXSYCL_INLINE detail::if_group<Group, bool> none_of_group(Group g, T x, Predicate pred) {
  return sycl::none_of_group(g, static_cast<bool>(pred(x)));
}

template <typename Group, typename Ptr, typename Predicate>
OXSYCL_INLINE detail::if_group<Group, bool> joint_any_of(Group g, Ptr first, Ptr last,
                                                         Predicate pred) {
  return detail::collective::joint_find(g, first, last, pred, true);
}
template <typename Group, typename Ptr, typename Predicate>
OXSYCL_INLINE detail::if_group<Group, bool> joint_all_of(Group g, Ptr first, Ptr last,
                                                         Predicate pred) {
  return !detail::collective::joint_find(g, first, last, pred, false);
}
template <typename Group, typename Ptr, typename Predicate>
OXSYCL_INLINE detail::if_group<Group, bool> joint_none_of(Group g, Ptr first, Ptr last,
                                                          Predicate pred) {
  return !detail::collective::joint_find(g, first, last, pred, true);
}

// Scans.

template <typename Group, typename T, typename BinaryOperation>
OXSYCL_INLINE detail::if_group<Group, T> exclusive_scan_over_group(Group g, T x,
                                                                   BinaryOperation binary_op) {
  return detail::collective::over<detail::fold_kind::exclusive>(g, x, binary_op);
}
template <typename Group, typename V, typename T, typename BinaryOperation>
OXSYCL_INLINE detail::if_group<Group, T> exclusive_scan_over_group(Group g, V x, T init,
                                                                   BinaryOperation binary_op) {
  const T earlier = sycl::exclusive_scan_over_group(g, static_cast<T>(x), binary_op);
  return g.leader() ? init : static_cast<T>(binary_op(init, earlier));
}
template <typename Group, typename T, typename BinaryOperation>
OXSYCL_INLINE detail::if_group<Group, T> inclusive_scan_over_group(Group g, T x,
                                                                   BinaryOperation binary_op) {
  return detail::collective::over<detail::fold_kind::inclusive>(g, x, binary_op);
}
template <typename Group, typename V, typename T, typename BinaryOperation>
OXSYCL_INLINE detail::if_group<Group, T>
inclusive_scan_over_group(Group g, V x, BinaryOperation binary_op, T init) {
  return static_cast<T>(
      binary_op(init, sycl::inclusive_scan_over_group(g, static_cast<T>(x), binary_op)));
}

template <typename Group, typename InPtr, typename OutPtr, typename T, typename BinaryOperation>
OXSYCL_INLINE detail::if_group<Group, OutPtr> joint_exclusive_scan(Group g, InPtr first, InPtr last,
                                                                   OutPtr result, T init,
                                                                   BinaryOperation binary_op) {
  return detail::collective::scan_range<detail::fold_kind::exclusive>(g, first, last, result, init,
                                                                      binary_op);
}
template <typename Group, typename InPtr, typename OutPtr, typename BinaryOperation>
OXSYCL_INLINE detail::if_group<Group, OutPtr>
joint_exclusive_scan(Group g, InPtr first, InPtr last, OutPtr result, BinaryOperation binary_op) {
  using T = detail::collective::pointee<OutPtr>;
  return sycl::joint_exclusive_scan(g, first, last, result,
                                    detail::collective::identity<T, BinaryOperation>(), binary_op);
}
template <typename Group, typename InPtr, typename OutPtr, typename T, typename BinaryOperation>
OXSYCL_INLINE detail::if_group<Group, OutPtr>
joint_inclusive_scan(Group g, InPtr first, InPtr last, OutPtr result, BinaryOperation binary_op,
                     T init) {
  return detail::collective::scan_range<detail::fold_kind::inclusive>(g, first, last, result, init,
                                                                      binary_op);
}
template <typename Group, typename InPtr, typename OutPtr, typename BinaryOperation>
OXSYCL_INLINE detail::if_group<Group, OutPtr>
joint_inclusive_scan(Group g, InPtr first, InPtr last, OutPtr result, BinaryOperation binary_op) {
  using T = detail::collective::pointee<OutPtr>;
  return sycl::joint_inclusive_scan(g, first, last, result, binary_op,
                                    detail::collective::identity<T, BinaryOperation>());
}

} // namespace ox_v2
} // namespace sycl
