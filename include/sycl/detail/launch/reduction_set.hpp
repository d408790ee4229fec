// Combines the work-items' totals into the results of a kernel's reductions, within the same
// launch.
//
// Each group writes its totals to scratch memory and increments a counter. The last group to finish
// combines all the totals in group order, so identical launches round identically.
#pragma once

#include <sycl/detail/group/collective_cpu.hpp>
#include <sycl/detail/group/collective_gpu.hpp>
#include <sycl/detail/memory/atomic_ops.hpp>
#include <sycl/detail/runtime/handle.hpp>
#include <sycl/id.hpp>
#include <sycl/reducer.hpp>

#include <initializer_list>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

/// The return type of sycl::reduction.
template <class T, class Op, bool HasIdentity, int Dimensions, std::size_t Count, class Target>
struct reduction_variable {
  using total = partial<T, HasIdentity>;
  using reducer = sycl::reducer<T, Op, Dimensions, HasIdentity>;
  static constexpr std::size_t count = Count;
  /// Whether the total is a single number that fits in a vector lane.
  static constexpr bool is_simple =
      HasIdentity && Count == 1 && std::is_arithmetic_v<T> && sizeof(T) <= 8;

  Target target;
  combiner<T, Op, HasIdentity> how;
  bool initialize;

  OXSYCL_INLINE void commit(total *totals) const {
    T *results;
    if constexpr (std::is_pointer_v<Target>)
      results = target;
    else
      results = __builtin_addressof(target[id<decltype(target.get_range())::dimensions>()]);
    for (std::size_t i = 0; i < Count; ++i) {
      total sum = how.empty;
      if (!initialize) how.add(sum, results[i]);
      how.merge(sum, totals[i]);
      results[i] = sum.value();
    }
  }
};

template <std::size_t I, class T> struct nth {
  T value;
};
template <std::size_t I, class T> OXSYCL_INLINE T &get(nth<I, T> &part) { return part.value; }
template <std::size_t I, class T> OXSYCL_INLINE const T &get(const nth<I, T> &part) {
  return part.value;
}

/// One step, between two barriers, of combining a group's totals in local memory. First the
/// work-items merge their totals into the slots, `used` work-items at a time. Then each step halves
/// the number of slots. Finally the first work-item reads the result.
struct tree_step {
  std::uint32_t rank, size, used;
  std::uint32_t filled, left;

  template <class How, class Total>
  OXSYCL_INLINE void take(const How &how, Total &sum, Total *slots) const {
    if (filled == 0) {
      if (rank < used) slots[rank] = sum;
    } else if (filled < size) {
      if (rank - filled < used) how.merge(slots[rank - filled], sum);
    } else if (left > 1) {
      if (rank < left / 2) how.merge(slots[rank], slots[rank + (left + 1) / 2]);
    } else if (rank == 0) {
      sum = slots[0];
    }
  }

  /// Moves to the next step. Returns false if there is none.
  OXSYCL_INLINE bool advance() {
    if (filled < size)
      filled += used;
    else if (left > 1)
      left = (left + 1) / 2;
    else
      return false;
    return true;
  }
};

template <class Indices, class... Variables> struct reduction_set;

template <std::size_t... I, class... V> struct reduction_set<std::index_sequence<I...>, V...> {
  /// `Lanes` separate totals for each variable.
  template <std::size_t Lanes>
  struct totals_in : nth<I, typename V::total[V::count == 0 ? 1 : V::count * Lanes]>... {};
  using totals = totals_in<1>;
  struct variable_list : nth<I, V>... {};

  static constexpr bool all_simple = (V::is_simple && ...);
  /// The size of the scratch memory's header, which counts the groups that have finished. The
  /// library keeps it zero for the start of each launch.
  static constexpr std::size_t header = 128;
  static_assert(alignof(totals) <= header, "a reduction variable is aligned to more than 128");

  // Local memory has one word, then `slots` places for one total of any variable.
  static constexpr std::size_t slots_offset = alignof(totals) > 16 ? alignof(totals) : 16;
  static constexpr std::size_t slot_size() {
    std::size_t largest = 0;
    for (std::size_t size : {sizeof(typename V::total)...})
      if (size > largest) largest = size;
    return largest;
  }
  /// On a CPU, simple totals are spread over this many slots, so that an addition does not wait for
  /// the previous one.
  static constexpr std::size_t turn_totals = all_simple ? 8 : 1;

  /// Has the library choose the work-groups and the memory, for the range that is set.
  static oxsycl_reduction_plan plan(oxsycl_handler *h) {
    auto desc = sized<oxsycl_reduction_desc>();
    desc.slot_size = slot_size();
    desc.totals_size = sizeof(totals);
    desc.scratch_header = header;
    desc.local_header = slots_offset;
    desc.least_slot_bytes = all_simple ? turn_totals * sizeof(totals) : 0;
    return ask<oxsycl_reduction_plan>(oxsycl_handler_plan_reduction, h, &desc);
  }

  static reduction_set of(const oxsycl_reduction_plan &chosen, const V &...each) {
    return {{{each}...},
            nullptr,
            chosen.scratch_size,
            chosen.local_offset,
            static_cast<std::uint32_t>(chosen.slots)};
  }

  variable_list variables;
  char *scratch;
  std::size_t scratch_size;
  std::size_t local_offset;
  std::uint32_t slots;

  template <std::size_t Lanes> OXSYCL_INLINE void clear(totals_in<Lanes> &sums) const {
    (for_each<V::count * Lanes>(
         [&](std::size_t k) { detail::get<I>(sums)[k] = detail::get<I>(variables).how.empty; }),
     ...);
  }

  template <std::size_t Lanes>
  OXSYCL_INLINE void merge(totals &sums, const totals_in<Lanes> &other) const {
    (for_each<V::count * Lanes>([&](std::size_t k) {
       detail::get<I>(variables).how.merge(detail::get<I>(sums)[k / Lanes],
                                           detail::get<I>(other)[k]);
     }),
     ...);
  }

  /// Runs one work-item of the user's kernel.
  template <class Caller, class F, class Item, std::size_t Lanes>
  OXSYCL_INLINE void run(const Caller &call, const F &f, Item point, totals_in<Lanes> &sums,
                         std::size_t lane = 0) const {
    call(f, std::move(point),
         access::make<typename V::reducer>(detail::get<I>(variables).how,
                                           detail::get<I>(sums) + lane)...);
  }

#ifdef OXSYCL_TARGET_GPU
  template <int D> OXSYCL_INLINE void start(group_traits<D>, std::size_t) const {}

  template <int D>
  OXSYCL_INLINE void finish(group_traits<D> traits, totals &sums, std::size_t group,
                            std::size_t groups) const {
    for (bool whole = groups == 1;; whole = true) {
      gather(traits, sums);
      if (whole) break;
      if (traits.rank() == 0) {
        group_totals()[group] = sums;
        *local_word() = is_last(groups);
      }
      traits.barrier();
      if (!*local_word()) return;
      clear(sums);
      merge_groups(sums, traits.rank(), traits.size(), groups);
    }
    if (traits.rank() == 0) commit(sums);
  }
#else
  // One thread runs the group's work-items in order, so each can add to the group's totals in turn.
  // Under oxsycl-c++ barriers are cheap, so simple totals are folded as vectors instead.
#ifdef OXSYCL_TARGET_CPU
  static constexpr bool folds = all_simple;
#else
  static constexpr bool folds = false;
#endif

  template <int D> OXSYCL_INLINE void start(group_traits<D> traits, std::size_t group) const {
    if (folds || traits.rank() != 0) return;
    for (std::size_t turn = 0; turn < turn_totals; ++turn) clear(shared_totals(group)[turn]);
  }

  template <int D>
  OXSYCL_INLINE void finish(group_traits<D> traits, totals &sums, std::size_t group,
                            std::size_t groups) const {
    if constexpr (folds) {
      ((detail::get<I>(sums)->value() = collective::fold<fold_kind::reduce>(
            traits, detail::get<I>(sums)->value(), detail::get<I>(variables).how.op)),
       ...);
      if (traits.rank() == 0) finish_alone(sums, group, groups);
    } else {
#ifdef OXSYCL_TARGET_CPU
      hw::take_turns(traits.w);
#endif
      totals *shared = shared_totals(group);
      merge(shared[traits.rank() % turn_totals], sums);
      fence(memory_order::acq_rel, memory_scope::work_group);
      if (traits.rank() + 1 != traits.size()) return;
      for (std::size_t turn = 1; turn < turn_totals; ++turn) merge(*shared, shared[turn]);
      finish_alone(*shared, group, groups);
    }
  }

  /// Finishes a group. Only the work-item that holds the whole group's totals calls this.
  OXSYCL_INLINE void finish_alone(const totals &sums, std::size_t group, std::size_t groups) const {
    group_totals()[group] = sums;
    finish_group(groups);
  }
#endif

private:
  template <std::size_t N, class F> static OXSYCL_INLINE void for_each(F f) {
    if constexpr (N == 1)
      f(0);
    else
      for (std::size_t k = 0; k != N; ++k) f(k);
  }

  OXSYCL_INLINE totals *group_totals() const {
    return reinterpret_cast<totals *>(scratch + header);
  }
  OXSYCL_INLINE std::uint32_t *local_word() const {
    return reinterpret_cast<std::uint32_t *>(hw::local_memory() + local_offset);
  }

  /// Publishes this group's totals, and returns whether it is the last group to do so. The last
  /// group can then read the totals of all the others.
  OXSYCL_INLINE bool is_last(std::size_t groups) const {
    using step = atomic_step<std::uint32_t, false>;
    auto *count = reinterpret_cast<std::uint32_t *>(scratch);
    if (step(count, memory_order::acq_rel, memory_scope::device).fetch(plus<>(), 1) != groups - 1)
      return false;
    *count = 0;
    return true;
  }

  OXSYCL_INLINE void commit(totals &sums) const {
    (detail::get<I>(variables).commit(detail::get<I>(sums)), ...);
  }

#ifdef OXSYCL_TARGET_GPU
  template <class Total> OXSYCL_INLINE Total *slots_for(const Total &) const {
    return reinterpret_cast<Total *>(hw::local_memory() + local_offset + slots_offset);
  }

  OXSYCL_INLINE void merge_groups(totals &sums, std::uint32_t rank, std::uint32_t size,
                                  std::uint32_t groups) const {
    const std::uint32_t turns = rank < groups ? (groups - rank - 1) / size + 1 : 0;
#pragma unroll 4
    for (std::uint32_t turn = 0; turn < turns; ++turn)
      merge(sums, group_totals()[rank + turn * size]);
  }

  /// Combines the totals of the whole group into `sums` of its first work-item.
  template <int D> OXSYCL_INLINE void gather(group_traits<D> traits, totals &sums) const {
    const std::uint32_t rank = traits.rank(), size = traits.size();
#ifdef OXSYCL_TARGET_PTX
    if (size % hw::warp_size == 0 && size / hw::warp_size <= slots) {
      (for_each<V::count>([&](std::size_t k) {
         gather_warps(traits, detail::get<I>(variables).how, detail::get<I>(sums)[k]);
       }),
       ...);
      return;
    }
#endif
    // One loop with one barrier serves every variable: the time that a CPU driver takes to compile
    // a kernel can double with each barrier that might be skipped.
    const std::uint32_t used = size < slots ? size : slots;
    const tree_step first{rank, size, used, 0, used};
    tree_step step = first;
    std::size_t element = 0;
    do {
      std::size_t k = element;
      ((k < V::count
            ? step.take(detail::get<I>(variables).how, detail::get<I>(sums)[V::count > 1 ? k : 0],
                        slots_for(*detail::get<I>(sums)))
            : void(),
        k -= V::count),
       ...);
      traits.barrier();
      if (!step.advance()) step = first, ++element;
    } while (element < (V::count + ...));
  }

#ifdef OXSYCL_TARGET_PTX
  template <int D, class How, class Total>
  OXSYCL_INLINE void gather_warps(group_traits<D> traits, const How &how, Total &sum) const {
    const std::uint32_t rank = traits.rank(), size = traits.size(), lane = rank % hw::warp_size;
    const auto over_warp = [&] {
#pragma unroll
      for (std::uint32_t mask = hw::warp_size / 2; mask != 0; mask /= 2)
        how.merge(sum, collective::select_xor(collective::warp_traits{traits.w}, sum, mask));
    };
    over_warp();
    if (lane == 0) slots_for(sum)[rank / hw::warp_size] = sum;
    traits.barrier();
    if (rank < hw::warp_size) {
      sum = how.empty;
      if (lane < size / hw::warp_size) sum = slots_for(sum)[lane];
      over_warp();
    }
    traits.barrier();
  }
#endif
#else
  OXSYCL_INLINE totals *shared_totals(std::size_t group) const {
    if constexpr (all_simple)
      return reinterpret_cast<totals *>(hw::local_memory() + local_offset + slots_offset);
    else
      return group_totals() + group;
  }

  OXSYCL_INLINE void finish_group(std::size_t groups) const {
    if (!is_last(groups)) return;
    for (std::size_t g = 1; g < groups; ++g) merge(group_totals()[0], group_totals()[g]);
    commit(group_totals()[0]);
  }
#endif
};

} // namespace detail
} // namespace ox_v2
} // namespace sycl
