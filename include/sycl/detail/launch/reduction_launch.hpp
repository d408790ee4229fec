// The Bodies of kernels with reductions, and their launches.
#pragma once

#include <sycl/detail/launch/launch.hpp>
#include <sycl/detail/launch/reduction_set.hpp>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

template <class... V> using reductions_of = reduction_set<std::index_sequence_for<V...>, V...>;

/// The Body of a range kernel with reductions. It is launched over the nd_range that the library
/// plans, and each of those work-items runs many of the user's work-items.
template <class F, int D, class... V> struct range_reduction_body {
  static constexpr oxsycl_shape shape = OXSYCL_SHAPE_ND_RANGE;
  static constexpr int dimensions = 1;
  static constexpr bool hides_groups = true;
#ifndef OXSYCL_TARGET_GPU
  /// For the native CPU, the library always plans groups of one work-item.
  static constexpr bool one_item_groups = true;
#endif
  using functor = F;
  using point = item_for<F, D, typename V::reducer...>;
  using set = reductions_of<V...>;

  F f;
  caller<F, point, typename V::reducer...> call;
  range<D> extent;
  /// The length of a contiguous block.
  std::size_t block;
  set reductions;

  OXSYCL_INLINE void operator()(hw::work_item w) const {
    typename set::totals sums;
    reductions.clear(sums);
    const std::size_t group = hw::group_id(w, 0), groups = hw::group_count(w, 0);
#ifdef OXSYCL_TARGET_GPU
#ifdef OXSYCL_TARGET_SPIRV
    if (hw::local_size(w, 0) == 1)
      run_block(group, sums);
    else
#endif
      run_strided(w, sums);
    reductions.finish(group_traits<1>{w}, sums, group, groups);
#else
    run_block(group, sums);
    reductions.finish_alone(sums, group, groups);
#endif
  }

private:
  template <class Totals>
  OXSYCL_INLINE void run(const id<D> &at, Totals &sums, std::size_t lane = 0) const {
    reductions.run(call, f, access::make<point>(at, extent), sums, lane);
  }

#ifdef OXSYCL_TARGET_GPU
  OXSYCL_INLINE void run_strided(hw::work_item w, typename set::totals &sums) const {
    // Within a tile of the usual group size, the addresses that a work-item loads differ by
    // constants. So several loads can be in flight at once without needing more registers.
    constexpr std::size_t usual = 256, depth = 4;
    const std::size_t items = extent.size(), stride = hw::global_size(w, 0);
    std::size_t done = 0;
    if (hw::local_size(w, 0) == usual) {
      const std::size_t mine = hw::group_id(w, 0) * (usual * depth) + hw::local_id(w, 0);
#pragma nounroll
      for (; items - done >= stride * depth; done += stride * depth) {
#pragma unroll
        for (std::size_t k = 0; k < depth; ++k)
          run(delinearize(done + mine + k * usual, extent), sums);
      }
    }
#pragma nounroll
    for (std::size_t i = done + hw::global_id(w, 0); i < items; i += stride)
      run(delinearize(i, extent), sums);
  }
  static constexpr std::size_t lanes = 1;
#else
  // Consecutive work-items add to separate totals, so the loop vectorises for any operation and
  // without -ffast-math.
  static constexpr std::size_t lanes = set::all_simple ? 32 : 1;
#endif

  OXSYCL_INLINE void run_block(std::size_t index, typename set::totals &sums) const {
    const std::size_t items = extent.size(), first = index * block;
    if (first >= items) return;
    const std::size_t count = items - first < block ? items - first : block;
    if constexpr (lanes == 1) {
      run_rows(first, count, sums);
    } else {
      typename set::template totals_in<lanes> wide;
      reductions.clear(wide);
      run_rows(first, count, wide);
      reductions.merge(sums, wide);
    }
  }

  template <class Totals>
  OXSYCL_INLINE void run_rows(std::size_t first, std::size_t count, Totals &sums) const {
    for (id<D> row = delinearize(first, extent); count != 0;) {
      auto at = [&row](std::size_t x) {
        return make_index<id<D>>([&](int d) { return d == D - 1 ? x : row[d]; });
      };
      std::size_t x = row[D - 1];
      const std::size_t end = D == 1 || count < extent[D - 1] - x ? x + count : extent[D - 1];
      count -= end - x;
      if constexpr (lanes > 1) {
        for (; end - x >= lanes; x += lanes) {
#ifdef __clang__
#pragma clang loop unroll(disable)
#else
#pragma GCC ivdep
#pragma GCC unroll 1
#endif
          for (std::size_t lane = 0; lane < lanes; ++lane) run(at(x + lane), sums, lane);
        }
      }
      for (; x < end; ++x) run(at(x), sums);

      row[D - 1] = 0;
      if constexpr (D > 1) ++row[D - 2];
      if constexpr (D > 2) {
        if (row[1] == extent[1]) row = {row[0] + 1, 0, 0};
      }
    }
  }
};

template <class F, int D, class... V> struct nd_range_reduction_body {
  static constexpr oxsycl_shape shape = OXSYCL_SHAPE_ND_RANGE;
  static constexpr int dimensions = D;
  using functor = F;
  using set = reductions_of<V...>;

  F f;
  caller<F, nd_item<D>, typename V::reducer...> call;
  id<D> offset;
  /// An empty nd_range is launched as one idle group, which initialises the results.
  bool idle;
  set reductions;

  OXSYCL_INLINE void operator()(hw::work_item w) const {
    // Not const: GCC 12 keeps a const object of class type in memory.
    auto point = access::make<nd_item<D>>(w, offset);
    group_traits<D> traits{w};
    reductions.start(traits, point.get_group_linear_id());
    typename set::totals sums;
    reductions.clear(sums);
    if (!idle) reductions.run(call, f, point, sums);
    reductions.finish(traits, sums, point.get_group_linear_id(), point.get_group_range().size());
  }
};

template <class Name> struct reduction_launcher {
  template <int D, class F, class... V>
  static void launch(oxsycl_handler *h, const range<D> &extent, F &&f, const V &...variables) {
    using Body = range_reduction_body<std::decay_t<F>, D, V...>;
    set_range(h, extent);
    const oxsycl_reduction_plan plan = Body::set::plan(h);
    set_kernel<Name>(h, [&] {
      return Body{std::forward<F>(f), {}, extent, plan.block, Body::set::of(plan, variables...)};
    });
  }

  template <int D, class F, class... V>
  static void launch(oxsycl_handler *h, const nd_range<D> &space, F &&f, const V &...variables) {
    using Body = nd_range_reduction_body<std::decay_t<F>, D, V...>;
    range<D> global = space.get_global_range(), local = space.get_local_range();
    // The size is needed now, because the reductions' memory depends on it.
    if (local[0] == OXSYCL_GROUP_SIZE_AUTO)
      check(oxsycl_handler_choose_group_size(h, registered_kernel<Name, Body>(), D, &global[0],
                                             &local[0]));
    const bool idle = is_empty(global);
    if (idle) global = local = is_empty(local) ? unit_range<D>() : local;
    set_nd_range(h, global, local);
    const oxsycl_reduction_plan plan = Body::set::plan(h);
    set_kernel<Name>(h, [&] {
      return Body{
          std::forward<F>(f), {}, access::state(space), idle, Body::set::of(plan, variables...)};
    });
  }

private:
  // This does not test `size() == 0`, because a product that overflows can be zero too.
  template <int D> static bool is_empty(const range<D> &extent) {
    return extent[0] == 0 || extent[D / 2] == 0 || extent[D - 1] == 0;
  }
};

} // namespace detail
} // namespace ox_v2
} // namespace sycl
