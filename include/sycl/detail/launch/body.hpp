// A Body is a kernel object that wraps the user's functor with the data that its launch needs.
//
// A Body has `shape`, `dimensions` and `functor`, its first member is the functor `f`, and its call
// operator takes nothing (a single task), an index3 (a range) or a hw::work_item (an nd_range).
#pragma once

#include <oxsycl/oxsycl.h>
#include <sycl/detail/launch/functor_copy.hpp>
#include <sycl/item.hpp>
#include <sycl/kernel_handler.hpp>
#include <sycl/nd_item.hpp>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

struct nothing {};

/// Calls a functor with `Args`, and with a kernel_handler after them if it needs one.
template <class F, class... Args> struct caller {
  // The call without a kernel_handler is tried first, because `auto &...` would accept both calls.
  static constexpr bool takes_handler =
      std::conjunction_v<std::negation<std::is_invocable<const F &, Args &...>>,
                         std::is_invocable<const F &, Args &..., kernel_handler>>;
  static constexpr bool fits = takes_handler || std::is_invocable_v<const F &, Args &...>;

  /// The library points this at the specialization constants.
  std::conditional_t<takes_handler, const void *, nothing> constants{};

  OXSYCL_INLINE void operator()(const F &f, Args &&...args) const {
    static_assert(fits, "the kernel cannot be called with the arguments of this launch: it must be "
                        "const (no `mutable`) and take nothing for single_task, an item, id or "
                        "integer for a range, an nd_item for an nd_range or a group for "
                        "parallel_for_work_group, of the same dimensions, then one `auto &` for "
                        "each reduction");
    if constexpr (takes_handler)
      call_own_copy(f, args..., access::make<kernel_handler>(constants));
    else if constexpr (fits)
      call_own_copy(f, args...);
  }
};

/// The argument of a range kernel: an item<D>, or an item without an offset if the kernel accepts
/// only that.
template <class F, int D, class... Reducers>
using item_for = item<D, caller<F, item<D>, Reducers...>::fits>;

template <int D> OXSYCL_INLINE id<D> id_of(const index3 &index) {
  return make_index<id<D>>([&](int d) { return index.v[d]; });
}

template <class F> struct task_body {
  static constexpr oxsycl_shape shape = OXSYCL_SHAPE_SINGLE_TASK;
  static constexpr int dimensions = 1;
  using functor = F;

  F f;
  caller<F> call;

  OXSYCL_INLINE void operator()() const { call(f); }
};

template <class F, int D> struct range_body {
  static constexpr oxsycl_shape shape = OXSYCL_SHAPE_RANGE;
  static constexpr int dimensions = D;
  using functor = F;

  F f;
  caller<F, item_for<F, D>> call;
  range<D> extent;

  OXSYCL_INLINE void operator()(index3 index) const {
    call(f, access::make<item_for<F, D>>(id_of<D>(index), extent));
  }
};

template <class F, int D> struct offset_range_body {
  static constexpr oxsycl_shape shape = OXSYCL_SHAPE_RANGE;
  static constexpr int dimensions = D;
  using functor = F;

  F f;
  caller<F, item<D>> call;
  range<D> extent;
  id<D> offset;

  OXSYCL_INLINE void operator()(index3 index) const {
    call(f, access::make<item<D>>(id_of<D>(index) + offset, extent, offset));
  }
};

template <class F, int D> struct nd_range_body {
  static constexpr oxsycl_shape shape = OXSYCL_SHAPE_ND_RANGE;
  static constexpr int dimensions = D;
  using functor = F;

  F f;
  caller<F, nd_item<D>> call;
  id<D> offset;

  OXSYCL_INLINE void operator()(hw::work_item w) const {
    call(f, access::make<nd_item<D>>(w, offset));
  }
};

/// The Body of a hierarchical kernel. Each group is launched with one work-item, which does the
/// work of `size` logical work-items.
template <class F, int D> struct work_groups_body {
  static constexpr oxsycl_shape shape = OXSYCL_SHAPE_ND_RANGE;
  static constexpr int dimensions = D;
  static constexpr bool one_item_groups = true;
  using functor = F;

  F f;
  caller<F, group<D>> call;
  range<D> size;

  OXSYCL_INLINE void operator()(hw::work_item w) const { call(f, access::make<group<D>>(w, size)); }
};

} // namespace detail
} // namespace ox_v2
} // namespace sycl
