// Collectives agree with serial loops, over groups and sub-groups that are full or short.
#include "../../support/device_array.hpp"

using std::size_t;
using Expect = test::kernel_checks::recorder;

struct Wide {
  long long a;
  short b[5];
};

template <class T> T value_at(size_t rank) { return static_cast<T>((rank * 37 + 11) % 23) - T(4); }

template <class T, class Group, class Op> void folds(Group g, Op op, Expect expect) {
  const size_t rank = g.get_local_linear_id(), size = g.get_local_linear_range();
  const T x = value_at<T>(rank);
  T before = sycl::known_identity_v<Op, T>, all = before;
  for (size_t i = 0; i < size; ++i) {
    if (i == rank) before = all;
    all = static_cast<T>(op(all, value_at<T>(i)));
  }
  expect(sycl::reduce_over_group(g, x, op) == all);
  expect(sycl::exclusive_scan_over_group(g, x, op) == before);
  expect(sycl::inclusive_scan_over_group(g, x, op, T(3)) == T(op(T(3), T(op(before, x)))));
}

template <class Group> void collectives(Group g, Expect expect) {
  const auto rank = g.get_local_linear_id(), size = g.get_local_linear_range();
  folds<float>(g, sycl::plus<>(), expect);
  folds<int>(g, sycl::plus<>(), expect);
  folds<unsigned>(g, sycl::maximum<>(), expect);
  folds<signed char>(g, sycl::minimum<>(), expect);
  folds<unsigned long long>(g, sycl::bit_xor<>(), expect);
  expect(sycl::reduce_over_group(g, 1, 10LL, sycl::plus<>()) == 10LL + static_cast<int>(size));
  expect(sycl::exclusive_scan_over_group(g, 2, 5, std::plus<>()) == 5 + 2 * static_cast<int>(rank));

  const Wide mine{static_cast<long long>(rank) << 40, {1, 2, 3, 4, static_cast<short>(rank)}};
  const Wide last = sycl::group_broadcast(g, mine, size - 1);
  expect(last.a >> 40 == static_cast<long long>(size - 1) && last.b[4] == last.a >> 40);
  expect(sycl::group_broadcast(g, rank) == 0);
  expect(sycl::group_broadcast(g, rank, typename Group::id_type(g.get_local_range() - 1)) ==
         size - 1);

  expect(sycl::reduce_over_group(g, rank != size - 1, sycl::logical_and<>()) == false);
  expect(sycl::reduce_over_group(g, true, sycl::logical_and<>()));
  expect(sycl::exclusive_scan_over_group(g, rank == 2, sycl::logical_or<>()) == (rank > 2));
  expect(sycl::any_of_group(g, rank == size - 1) && sycl::none_of_group(g, false));
  expect(sycl::all_of_group(g, rank, [](size_t r) { return r == 0; }) == (size == 1));
}

void shuffles(sycl::sub_group s, Expect expect) {
  const unsigned lane = s.get_local_linear_id(), size = s.get_local_linear_range();
  const Wide mine{lane, {0, 0, 0, 0, static_cast<short>(lane)}};
  expect(sycl::select_from_group(s, mine, size - 1 - lane).b[4] == short(size - 1 - lane));
  const unsigned left = sycl::shift_group_left(s, lane, 2);
  const auto right = sycl::shift_group_right(s, static_cast<char>(lane));
  const long long other = sycl::permute_group_by_xor(s, mine, 3).a;
  expect(lane + 2 >= size || left == lane + 2);
  expect(lane == 0 || right == static_cast<char>(lane - 1));
  expect((lane ^ 3) >= size || other == (lane ^ 3));
}

template <class Group> void joint(Group g, const short *in, int *out, int n, Expect expect) {
  const auto is_two = [](short x) { return x == 2; };
  expect(sycl::joint_reduce(g, in, in + n, 1000, sycl::plus<>()) == 1000 + 2 * n + 3);
  expect(sycl::joint_reduce(g, in, in + n, sycl::maximum<>()) == 5);
  expect(sycl::joint_reduce(g, in, in, 7, sycl::plus<>()) == 7);
  expect(sycl::joint_all_of(g, in, in + n - 1, is_two) &&
         !sycl::joint_all_of(g, in, in + n, is_two));
  expect(sycl::joint_none_of(g, in + n - 1, in + n, is_two) &&
         !sycl::joint_any_of(g, in, in, is_two));

  expect(sycl::joint_exclusive_scan(g, in, in + n, out, 10, sycl::plus<>()) == out + n);
  expect(out[0] == 10 && out[n - 1] == 10 + 2 * (n - 1));
  sycl::joint_inclusive_scan(g, out, out + n, out, sycl::plus<>());
  expect(out[0] == 10 && out[n - 1] == 10 * n + n * (n - 1));
}

int main() {
  sycl::queue q{sycl::property::queue::in_order()};
  constexpr int n = 150;
  const test::device_array<short> input(q, n, 2);
  const short five = 5;
  q.copy(&five, input.get() + n - 1, 1);

  for (const sycl::range<2> local :
       {sycl::range<2>(1, 1), {1, 5}, {1, 43}, {3, 32}, {1, 256}, {7, 47}}) {
    if (local.size() > q.get_device().get_info<sycl::info::device::max_work_group_size>()) continue;
    const sycl::nd_range<2> space(local * 2, local);
    const test::device_array<int> output(q, space.get_global_range().size() * n);
    const test::kernel_checks checks(q);
    q.parallel_for(space, [expect = checks.get()](sycl::nd_item<2> it) {
      collectives(it.get_group(), expect);
      const sycl::int2 sum =
          sycl::reduce_over_group(it.get_group(), sycl::int2(1, 2), sycl::plus<>());
      expect(sum[1] == 2 * sum[0] && sum[0] == static_cast<int>(it.get_local_range().size()));
    });
    q.parallel_for(space, [expect = checks.get()](sycl::nd_item<2> it) {
      collectives(it.get_sub_group(), expect);
      shuffles(it.get_sub_group(), expect);
    });
    q.parallel_for(space, [=, in = input.get(), out = output.get(),
                           expect = checks.get()](sycl::nd_item<2> it) {
      int *mine = out + it.get_group_linear_id() * local.size() * n;
      joint(it.get_group(), in, mine, n, expect);
      sycl::group_barrier(it.get_group());
      const sycl::sub_group s = it.get_sub_group();
      joint(s, in, mine + static_cast<size_t>(n) * s.get_group_linear_id(), n, expect);
    });
    checks.verify();
  }
  std::puts("ok");
}
