// Part of a sub-group can shuffle while the rest has left the loop or taken another branch, and
// the parts meet again afterwards.
// compilers: oxsycl-c++
#include "../../support/device_array.hpp"

#include <cstdint>

/// Work-items work in fours, and each four takes its own way through the kernel.
struct quartet {
  sycl::sub_group peers;
  std::uint32_t lane = peers.get_local_linear_id(), place = lane % 4, first = lane - place;
  std::uint32_t number = lane / 4;

  /// The sum of `x` over the four, by way of each shuffle in turn.
  template <class T> T sum(T x, std::uint32_t steps) const {
    T left = x, right = x;
    for (std::uint32_t step = steps; step > 0; step /= 2) {
      left += sycl::shift_group_left(peers, left, step);
      right += sycl::shift_group_right(peers, right, step);
      x += sycl::permute_group_by_xor(peers, x, step);
    }
    left = sycl::select_from_group(peers, left, first);
    right = sycl::select_from_group(peers, right, first + 3);
    return left == x && right == x ? x : T(-1);
  }
};

template <class T> __attribute__((noinline)) T sum_if(const quartet &four, bool wanted, T x) {
  if (!wanted) return 0;
  return four.sum(x, 2);
}

template <int D> void check_shapes(sycl::queue &q, sycl::range<D> local, std::uint32_t two) {
  const test::kernel_checks checks(q);
  q.parallel_for(sycl::nd_range<D>(local * 2, local), [=, expect = checks.get()](auto item) {
    const quartet four{item.get_sub_group()};
    const std::uint32_t size = four.peers.get_local_linear_range();
    bool right = size % 4 == 0;

    // Each four goes round a different number of times, and then all exchange their totals.
    std::uint32_t total = 0;
    for (std::uint32_t row = 0; row < four.number; ++row) total += four.sum(row + four.place, two);
    const std::uint32_t other = (size - 1 - four.lane) / 4;
    right &=
        sycl::select_from_group(four.peers, total, size - 1 - four.lane) == 2 * other * (other + 2);

    // Those that skip a branch wait at the end of the iteration for those that take it.
    for (std::uint32_t round = 0; round < two + 1; ++round) {
      right &= sycl::shift_group_left(four.peers, 100 * round + four.lane, 4) ==
                   100 * round + four.lane + 4 ||
               four.lane + 4 >= size;
      if ((four.number + round) % 2 == 0) right &= four.sum(round, two) == 4 * round;
    }

    // Values of different widths, in the two arms of a branch and then in a group algorithm.
    if (four.number % 2 == 0)
      right &= four.sum(std::uint64_t{four.place} << 40, two) == std::uint64_t{6} << 40;
    else
      right &= four.sum(four.number, two) == 4 * four.number;
    // Both arms start alike here, which invites the compiler to merge their first steps.
    if (four.number % 2 == 0) {
      right &= sycl::permute_group_by_xor(four.peers, four.lane, 1) == (four.lane ^ 1);
      right &= sycl::permute_group_by_xor(four.peers, ~std::uint64_t{0}, 1) == ~std::uint64_t{0};
    } else {
      right &= sycl::permute_group_by_xor(four.peers, four.lane, 2) == (four.lane ^ 2);
      right &= sycl::permute_group_by_xor(four.peers, ~std::uint64_t{1}, 2) == ~std::uint64_t{1};
    }
    const std::uint32_t lowest = sum_if(four, four.number == 0, 1U);
    right &=
        sycl::reduce_over_group(four.peers, std::uint64_t{lowest} + 1, sycl::plus<>()) == size + 16;

    sycl::group_barrier(item.get_group());
    expect(right);
  });
  checks.verify();
}

/// A barrier is not a shuffle: every work-item of the sub-group must still reach it.
void check_partial_barrier_fails(sycl::queue &q) {
  const auto diverge = [&] {
    q.parallel_for(sycl::nd_range<2>({8, 4}, {8, 4}), [](sycl::nd_item<2> item) {
       const quartet four{item.get_sub_group()};
       if (four.number == 0 && four.sum(1, 2) == 4) sycl::group_barrier(four.peers);
     }).wait_and_throw();
  };
  CHECK_THROWS(diverge, sycl::errc::kernel, {"barrier"});
}

int main(int argc, char **) {
  sycl::queue q;
  check_shapes(q, sycl::range(64), argc + 1);
  if (q.get_backend() == sycl::backend::ext_oneapi_native_cpu ||
      q.get_backend() == sycl::backend::ext_oneapi_cuda) {
    // Sub-groups span rows here, and the last one is short. Other drivers may lay them out anyhow.
    check_shapes(q, sycl::range(10, 4), argc + 1);
  }
  if (q.get_backend() == sycl::backend::ext_oneapi_native_cpu) check_partial_barrier_fails(q);
  std::puts("ok");
}
