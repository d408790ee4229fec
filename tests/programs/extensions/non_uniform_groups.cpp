// sycl_ext_oneapi_non_uniform_groups and sycl_ext_oneapi_tangle: each algorithm over scattered
// lanes and over runs of them, while the other lanes are elsewhere.
#include "../../support/device_array.hpp"

namespace syclexp = sycl::ext::oneapi::experimental;
using recorder = test::kernel_checks::recorder;
using std::uint64_t;

static_assert(SYCL_EXT_ONEAPI_NON_UNIFORM_GROUPS == 1 && SYCL_EXT_ONEAPI_TANGLE == 1);
static_assert(sycl::is_group_v<syclexp::opportunistic_group> &&
              syclexp::is_user_constructed_group_v<syclexp::chunk<4, sycl::sub_group>> &&
              !syclexp::is_fixed_topology_group_v<syclexp::tangle<sycl::sub_group>> &&
              syclexp::is_fixed_topology_group_v<sycl::group<2>>);

// Under a plain compiler a sub-group has one work-item.
#ifdef OXSYCL_COMPILER
constexpr unsigned wide = 4, narrow = 2;
#else
constexpr unsigned wide = 1, narrow = 1;
#endif

constexpr uint64_t pattern = 0xd3a7'41c9'5e82'b6f6;

struct Lane {
  sycl::sub_group g;
  unsigned lane = g.get_local_linear_id();
  uint64_t bit = 1ULL << lane, present = ~0ULL >> (64 - g.get_local_linear_range());
  bool chosen = (pattern & bit) != 0;
};

// Each member contributes its bit, so a sum shows exactly who took part.
template <class Group> bool sums_over(Group g, uint64_t bit, uint64_t members) {
  const uint64_t total = sycl::reduce_over_group(g, bit, sycl::plus<>());
  const uint64_t before = sycl::exclusive_scan_over_group(g, bit, sycl::plus<>());
  return total == members && before == (members & (bit - 1)) &&
         g.get_local_linear_id() == sycl::popcount(before) &&
         g.get_local_linear_range() == sycl::popcount(members);
}

template <class Group> bool shuffles_over(Group g) {
  const unsigned me = g.get_local_linear_id(), size = g.get_local_linear_range();
  const unsigned first = sycl::group_broadcast(g, me + 5), left = sycl::shift_group_left(g, me);
  const unsigned right = sycl::shift_group_right(g, me, 2);
  const unsigned partner = sycl::permute_group_by_xor(g, me, 1);
  const unsigned mirror = sycl::select_from_group(g, me, size - 1 - me);
  const bool any = sycl::any_of_group(g, g.leader());
  return first == 5 && (me + 1 == size || left == me + 1) && (me < 2 || right == me - 2) &&
         ((me ^ 1) >= size || partner == (me ^ 1)) && mirror == size - 1 - me && any;
}

// Each group has its own `data`, with room for 8 numbers.
template <class Group> bool joins_over(Group g, int *data) {
  if (g.get_local_linear_id() + 1 == g.get_local_linear_range())
    for (int i = 0; i < 7; ++i) data[i] = i;
  sycl::group_barrier(g);
  const int sum = sycl::joint_reduce(g, data, data + 7, sycl::plus<>());
  sycl::joint_inclusive_scan(g, data, data + 7, data, sycl::plus<>());
  return sum == 21 && data[3] == 6 && data[6] == 21;
}

// The last sub-group of each work-group is short.
template <class Kernel> void launch(sycl::queue &q, sycl::aspect needed, Kernel kernel) {
  const test::kernel_checks checks(q);
  const auto submit = [&] {
    q.submit([&](sycl::handler &h) {
      const sycl::local_accessor<int, 2> data({68, 8}, h);
      h.parallel_for(sycl::nd_range<1>(136, 68), [=, expect = checks.get()](sycl::nd_item<1> it) {
        const Lane me{it.get_sub_group()};
        kernel(me, &data[it.get_local_id(0) - me.lane][0], expect);
      });
    });
  };
  if (!q.get_device().has(needed))
    return CHECK_THROWS(submit, sycl::errc::kernel_not_supported, {});
  submit();
  checks.verify();
}

int main() {
  sycl::queue q;
  launch(q, sycl::aspect::ext_oneapi_fragment, [](Lane me, int *data, recorder expect) {
    const auto half = syclexp::binary_partition(me.g, me.chosen);
    const auto old = syclexp::get_ballot_group(me.g, me.chosen);
    const uint64_t members = me.present & (me.chosen ? pattern : ~pattern);
    expect(half.get_group_id() == me.chosen && old.get_group_id() == !me.chosen &&
           half.get_group_range() == 2);
    expect(sums_over(old, me.bit, members));
    if (me.chosen) {
      expect(shuffles_over(half));
      const auto quarter = syclexp::binary_partition(half, me.lane % 2 == 0);
      expect(sums_over(quarter, me.bit, members & 0x5555'5555'5555'5555ULL << me.lane % 2));
    } else {
      expect(joins_over(half, data));
      const auto lucky = syclexp::this_kernel::get_opportunistic_group();
      const uint64_t together = sycl::reduce_over_group(lucky, me.bit, sycl::bit_or<>());
      expect((together & me.bit) != 0 && (together & ~members) == 0 &&
             lucky.get_local_linear_range() == sycl::popcount(together));
    }
  });
  launch(q, sycl::aspect::ext_oneapi_chunk, [](Lane me, int *data, recorder expect) {
    const auto run = syclexp::chunked_partition<wide>(me.g);
    const unsigned index = me.lane / wide, first = index * wide;
    expect(run.get_group_id() == index && run.get_group_range() == me.g.get_local_range() / wide &&
           syclexp::get_fixed_size_group<wide>(me.g).get_local_id() == me.lane - first);
    if (index % 2 == 0) {
      expect(sums_over(run, me.bit, ((1ULL << wide) - 1) << first));
      expect(shuffles_over(run));
    } else {
      expect(joins_over(run, data + 8UL * first));
    }
    const auto pair = syclexp::chunked_partition<narrow>(run);
    const syclexp::fragment<std::remove_const_t<decltype(run)>> same = pair;
    expect(same.get_group_id() == me.lane % wide / narrow);
    expect(sums_over(same, me.bit, ((1ULL << narrow) - 1) << me.lane / narrow * narrow));
  });
  launch(q, sycl::aspect::ext_oneapi_tangle, [](Lane me, int *, recorder expect) {
    // Lanes leave the loop at different times.
    uint64_t members = me.present;
    for (unsigned round = 0; round <= me.lane % 4; ++round) {
      if (me.chosen) expect(sums_over(syclexp::entangle(me.g), me.bit, members & pattern));
      members &= ~(0x1111'1111'1111'1111ULL << round);
    }
    expect(syclexp::get_tangle_group(me.g).get_local_range() == me.g.get_local_range());
  });
  std::puts("ok");
}
