// The joint algorithms in which a group's work-items stride over the data together. GPUs use them
// for every group, and CPUs for parts of a sub-group.
#pragma once

#include <sycl/detail/group/collective_cpu.hpp>
#include <sycl/detail/group/collective_gpu.hpp>
#include <sycl/detail/group/collective_partition.hpp>

namespace sycl {
inline namespace ox_v2 {
namespace detail::collective {

#ifdef OXSYCL_TARGET_GPU
template <class Traits> using if_strided = int;
#else
template <class Traits> using if_strided = std::enable_if_t<is_partition<Traits>, int>;
#endif

/// Combines `at(0)` to `at(n - 1)`, for n > 0.
template <class T, class Traits, class At, class Op, if_strided<Traits> = 0>
OXSYCL_INLINE T joint_fold(Traits traits, std::size_t n, At at, Op op) {
  traits.barrier();
  T mine = identity<T, Op>();
  // Every work-item runs the same number of iterations. If only some entered the loop, Intel's CPU
  // driver could ignore the required sub-group size and run sub-groups of one.
  for (std::size_t base = 0; base < n; base += traits.size())
    if (base + traits.rank() < n) mine = combine(op, mine, at(base + traits.rank()));
  return fold<fold_kind::reduce>(traits, mine, op);
}

template <fold_kind Kind, class Traits, class In, class Out, class T, class Op,
          if_strided<Traits> = 0>
OXSYCL_INLINE void joint_scan(Traits traits, In first, std::size_t n, Out result, T carry, Op op) {
  traits.barrier();
  for (std::size_t base = 0; base < n; base += traits.size()) {
    const std::size_t i = base + traits.rank();
    const T x = i < n ? static_cast<T>(first[i]) : identity<T, Op>();
    const T mine = combine(op, carry, fold<Kind>(traits, x, op));
    if (i < n) result[i] = mine;
    carry = broadcast(traits, Kind == fold_kind::exclusive ? combine(op, mine, x) : mine,
                      traits.size() - 1);
  }
  traits.barrier();
}

} // namespace detail::collective
} // namespace ox_v2
} // namespace sycl
