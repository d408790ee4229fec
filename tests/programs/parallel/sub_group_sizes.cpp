// Every sub-group size that the device reports gives exact values, while neighbouring sub-groups
// run other code. On CUDA, those of 8 and 16 are parts of one warp.
// compilers: oxsycl-c++
#include "../../support/device_array.hpp"

#include <algorithm>

namespace oneapi = sycl::ext::oneapi;
namespace syclexp = oneapi::experimental;
using recorder = test::kernel_checks::recorder;
using std::uint64_t;

/// The last sub-group is short for each size above 4, and shares a warp with a full one of 8 or 16.
constexpr unsigned group_size = 84;

/// Where a work-item should be, worked out from its place in the work-group alone.
struct place {
  unsigned me, size;
  unsigned lane = me % size, first = me - lane, index = me / size;
  unsigned count = std::min(size, group_size - first);
  uint64_t present = ~0ULL >> (64 - count);
};

/// Kernels of all sizes share it, and it stays a function of its own.
[[gnu::noinline]] bool has_ids(sycl::sub_group g, const place &at) {
  return g.get_local_linear_id() == at.lane && g.get_group_linear_id() == at.index &&
         g.get_local_linear_range() == at.count && g.get_max_local_range()[0] == at.size &&
         g.get_group_linear_range() == (group_size + at.size - 1) / at.size;
}

/// The sum of the `count` numbers from `first` on.
unsigned sum_from(unsigned first, unsigned count) { return count * (2 * first + count - 1) / 2; }

bool shuffles(sycl::sub_group g, const place &at) {
  const unsigned mirror = sycl::select_from_group(g, at.me, at.count - 1 - at.lane);
  const unsigned left = sycl::shift_group_left(g, at.me, 3);
  const unsigned right = sycl::shift_group_right(g, at.me, 2);
  const unsigned partner = sycl::permute_group_by_xor(g, at.me, at.size / 2);
  uint64_t thirds = 0;
  const oneapi::sub_group_mask votes = oneapi::group_ballot(g, at.me % 3 == 0);
  votes.extract_bits(thirds);
  return mirror == at.first + at.count - 1 - at.lane &&
         (at.lane + 3 >= at.count || left == at.me + 3) && (at.lane < 2 || right == at.me - 2) &&
         ((at.lane ^ at.size / 2) >= at.count || partner == (at.me ^ at.size / 2)) &&
         votes.size() == at.size &&
         thirds == (0x9249'2492'4924'9249ULL << (3 - at.first % 3) % 3 & at.present);
}

bool folds(sycl::sub_group g, const place &at) {
  const unsigned total = sycl::reduce_over_group(g, at.me, sycl::plus<>());
  const unsigned before = sycl::exclusive_scan_over_group(g, at.me, sycl::plus<>());
  const unsigned last = sycl::group_broadcast(g, at.me, at.count - 1);
  const bool has_it = sycl::any_of_group(g, at.me == 41);
  return total == sum_from(at.first, at.count) && before == sum_from(at.first, at.lane) &&
         last == at.first + at.count - 1 && has_it == (at.index == 41 / at.size);
}

/// `cells` has two for each work-item of the sub-group.
bool shares_memory(sycl::sub_group g, const place &at, unsigned *cells) {
  syclexp::group_store(g, sycl::uint2(2 * at.me, 2 * at.me + 1), cells);
  sycl::group_barrier(g);
  return sycl::joint_reduce(g, cells, cells + 2UL * at.count, sycl::plus<>()) ==
         sum_from(2 * at.first, 2 * at.count);
}

template <unsigned Size, class Body> void launch(sycl::queue &q, Body body) {
  const test::kernel_checks checks(q);
  q.parallel_for(sycl::nd_range<1>(2UL * group_size, group_size),
                 syclexp::properties{syclexp::sub_group_size<Size>},
                 [=, expect = checks.get()](sycl::nd_item<1> it) {
                   body(it, place{static_cast<unsigned>(it.get_local_id(0)), Size}, expect);
                 });
  checks.verify();
}

template <unsigned Size> class with_reduction;

template <unsigned Size> void check_work_groups(sycl::queue &q) {
  const auto kernel = sycl::get_kernel_bundle<with_reduction<Size>, sycl::bundle_state::executable>(
                          q.get_context(), {q.get_device()})
                          .template get_kernel<with_reduction<Size>>();
  namespace info = sycl::info::kernel_device_specific;
  const sycl::device device = q.get_device();
  const auto most = kernel.template get_info<info::max_num_sub_groups>(device);
  CHECK(kernel.template get_info<info::compile_sub_group_size>(device) == Size &&
        kernel.template get_info<info::max_sub_group_size>(device) == Size &&
        most == kernel.template get_info<info::work_group_size>(device) / Size);

  // Whole warps take a shorter way.
  for (const unsigned items : {group_size, 128U}) {
    const test::device_array<unsigned> sum(q, 1);
    const test::kernel_checks checks(q);
    q.parallel_for<with_reduction<Size>>(
        sycl::nd_range<1>(2UL * items, items), sycl::reduction(sum.get(), sycl::plus<>()),
        [=, expect = checks.get()](sycl::nd_item<1> it, auto &all)
            [[sycl::reqd_sub_group_size(Size)]] {
              const unsigned me = it.get_local_id(0);
              const unsigned bits = sycl::reduce_over_group(it.get_group(), me, sycl::bit_or<>());
              const unsigned before =
                  sycl::exclusive_scan_over_group(it.get_group(), me, sycl::plus<>());
              expect(bits == 127 && before == sum_from(0, me));
              all += me;
            });
    checks.verify();
    CHECK(sum.read()[0] == 2 * sum_from(0, items));
  }
}

template <unsigned Size> void check_partitions(sycl::queue &q) {
  launch<Size>(q, [](sycl::nd_item<1> it, place at, recorder expect) {
    const sycl::sub_group g = it.get_sub_group();
    const uint64_t bit = 1ULL << at.lane, even = 0x5555'5555'5555'5555ULL & at.present;
    const auto half = syclexp::binary_partition(g, at.lane % 2 == 0);
    if (at.lane % 2 == 0) {
      expect(sycl::reduce_over_group(half, bit, sycl::plus<>()) == even);
      uint64_t here = 0;
      oneapi::group_ballot(g).extract_bits(here);
      expect(here == even);
    } else {
      const auto lucky = syclexp::this_kernel::get_opportunistic_group();
      const uint64_t together = sycl::reduce_over_group(lucky, bit, sycl::plus<>());
      expect((together & bit) != 0 && (together & (even | ~at.present)) == 0);
    }
    expect(sycl::reduce_over_group(syclexp::chunked_partition<4>(g), at.me, sycl::plus<>()) ==
           sum_from(at.me - at.me % 4, 4));
  });
}

template <unsigned Size> void check_size(sycl::queue &q) {
  const test::device_array<unsigned> cells(q, 4UL * group_size);
  launch<Size>(q, [all = cells.get()](sycl::nd_item<1> it, place at, recorder expect) {
    const sycl::sub_group g = it.get_sub_group();
    expect(has_ids(g, at));
    // Neighbours take different branches, and go round a different number of times.
    for (unsigned round = 0; round < 2 + at.index % 3; ++round) {
      if ((at.index + round) % 2 == 0) {
        expect(shuffles(g, at));
      } else {
        expect(folds(g, at));
        expect(shares_memory(g, at, all + 2 * (it.get_global_id(0) - at.lane)));
      }
    }
  });
  // These are slow to compile, and other programs check them with each device's usual size.
  if constexpr (Size == 8 || Size == 16) {
    if (q.get_device().has(sycl::aspect::ext_oneapi_fragment)) check_partitions<Size>(q);
    check_work_groups<Size>(q);
  }
}

template <unsigned... Sizes> void check_sizes(sycl::queue &q) {
  const auto sizes = q.get_device().get_info<sycl::info::device::sub_group_sizes>();
  for (const std::size_t size : sizes) CHECK(((size == Sizes) || ...));
  const auto has = [&](unsigned size) { return std::count(sizes.begin(), sizes.end(), size) > 0; };
  ((has(Sizes) ? check_size<Sizes>(q) : void()), ...);
}

int main() {
  sycl::queue q;
  check_sizes<1, 4, 8, 16, 32, 64>(q);
  std::puts("ok");
}
