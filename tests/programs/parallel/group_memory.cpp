// What a work-group shares: hierarchical kernels' variables, copies to local memory, and objects
// declared in it.
#include "../../support/device_array.hpp"

using std::size_t;
using sycl::id;
using sycl::range;

void hierarchical(sycl::queue &q) {
  const range<2> groups(3, 2), size(4, 5);
  const test::device_array<int> visits(q, 6), output(q, 120);
  const test::kernel_checks checks(q);
  q.submit([&](sycl::handler &h) {
    h.parallel_for_work_group(
        groups, size,
        [=, v = visits.get(), out = output.get(), expect = checks.get()](sycl::group<2> g) {
          ++v[g.get_group_linear_id()];
          expect(g.get_local_range() == size && g.get_group_range() == groups);
          int shared[20], logical[42] = {};
          sycl::private_memory<int, 2> mine(g);
          g.parallel_for_work_item([&](sycl::h_item<2> it) {
            mine(it) = static_cast<int>(it.get_global().get_linear_id());
            shared[it.get_local().get_linear_id()] = 1;
          });
          int total = 0;
          for (const int one : shared) total += one;
          g.parallel_for_work_item({6, 7}, [&](sycl::h_item<2> it) {
            ++logical[it.get_logical_local().get_linear_id()];
            expect(it.get_physical_local_id() == it.get_local_id() % id<2>(size));
            expect(it.get_global_range() == groups * size && it.get_physical_local_range() == size);
          });
          for (const int count : logical) expect(count == 1);
          g.parallel_for_work_item([&](sycl::h_item<2> it) {
            out[it.get_global_id(0) * 10 + it.get_global_id(1)] = mine(it) + total;
          });
        });
  });
  checks.verify();
  CHECK(visits.read() == std::vector<int>(6, 1));
  const std::vector<int> got = output.read();
  for (int i = 0; i < 120; ++i) CHECK(got[i] == i + 20);

  const auto too_large = [](sycl::handler &h) {
    h.parallel_for_work_group(range<2>(1, 1), range<2>(64, 64), [](sycl::group<2>) {});
  };
  CHECK_THROWS([&] { q.submit(too_large); }, sycl::errc::nd_range, {"1024"});
}

void copies(sycl::queue &q) {
  constexpr size_t n = 50;
  std::vector<int> input(2 * n), output(3 * n, -1);
  for (size_t i = 0; i < input.size(); ++i) input[i] = static_cast<int>(i);
  {
    sycl::buffer from(input), to(output);
    q.submit([&](sycl::handler &h) {
      const sycl::accessor in(from, h, sycl::read_only);
      const sycl::accessor out(to, h);
      const sycl::local_accessor<int> tile(n, h);
      h.parallel_for(sycl::nd_range<1>(16, 16), [=](sycl::nd_item<1> it) {
        constexpr auto yes = sycl::access::decorated::yes;
        it.async_work_group_copy(tile.get_multi_ptr<yes>(), in.get_multi_ptr<yes>(), n, 2).wait();
        if (it.get_local_id(0) == 3) tile[n - 1] += tile[n - 2];
        const sycl::group<1> g = it.get_group();
        sycl::group_barrier(g);
        g.wait_for(
            g.async_work_group_copy(out.get_multi_ptr<yes>(), tile.get_multi_ptr<yes>(), n, 3));
      });
    });
  }
  CHECK(output[0] == 0 && output[1] == -1 && output[30] == 20 && output[3 * (n - 1)] == 98 + 96);
}

void declared_objects(sycl::queue &q) {
  struct Pair {
    int first, second;
  };
  const test::kernel_checks checks(q);
  // Enough groups to reuse the memory of earlier ones.
  q.parallel_for(sycl::nd_range<1>(12800, 32), [expect = checks.get()](sycl::nd_item<1> it) {
    namespace oneapi = sycl::ext::oneapi;
    const sycl::group<1> g = it.get_group();
    const int me = static_cast<int>(it.get_local_id(0)), group = static_cast<int>(g[0]);
    auto &zeros = *oneapi::group_local_memory<int[1000]>(g);
    auto &a = *oneapi::group_local_memory_for_overwrite<int[32]>(g);
    auto &b = *oneapi::group_local_memory_for_overwrite<int[32]>(g);
    const Pair &pair = *oneapi::group_local_memory<Pair>(g, group, 7);
    expect(zeros[999 - me] == 0 && pair.first == group && pair.second == 7);
    zeros[999 - me] = 1, a[me] = me, b[me] = -me;
    sycl::group_barrier(g);
    expect(zeros[968 + me] == 1 && a[31 - me] == 31 - me && b[31 - me] == me - 31);
  });
  checks.verify();
}

// Devices may have versions of one kernel for rows of usual lengths and for aligned offsets.
void tiles_of_any_shape(sycl::queue &q) {
  const test::kernel_checks checks(q);
  for (const std::size_t before : {1, 4})
    for (const std::size_t row : {8, 9, 16, 32})
      q.submit([&](sycl::handler &h) {
        const sycl::local_accessor<int> first(before, h);
        const sycl::local_accessor<int, 2> tile({4, row}, h);
        h.parallel_for(sycl::nd_range<2>({8, 8}, {4, 8}),
                       [=, expect = checks.get()](sycl::nd_item<2> it) {
                         const int y = static_cast<int>(it.get_local_id(0)),
                                   x = static_cast<int>(it.get_local_id(1));
                         if (it.get_group().leader()) first[0] = -1;
                         tile[y][x] = 10 * y + x;
                         sycl::group_barrier(it.get_group());
                         int sum = 0;
                         for (int k = 0; k < 8; ++k) sum += tile[3 - y][k];
                         expect(sum == 80 * (3 - y) + 28 && first[0] == -1 &&
                                tile.begin()[row * y + x] == 10 * y + x);
                       });
      });
  checks.verify();
}

void wide_elements_are_aligned(sycl::queue &q) {
  const test::kernel_checks checks(q);
  for (const std::size_t before : {1, 100, 300})
    q.submit([&](sycl::handler &h) {
      const sycl::local_accessor<char> first(before, h);
      const sycl::local_accessor<sycl::long8> wide(1, h);
      h.parallel_for(sycl::nd_range<1>(1, 1), [=, expect = checks.get()](sycl::nd_item<1>) {
        const volatile auto address = reinterpret_cast<std::uintptr_t>(&wide[0]);
        first[0] = 1;
        wide[0] = sycl::long8(7);
        expect(address % alignof(sycl::long8) == 0);
      });
    });
  checks.verify();
}

int main() {
  sycl::queue q;
  hierarchical(q);
  copies(q);
  declared_objects(q);
  tiles_of_any_shape(q);
  wide_elements_are_aligned(q);
  std::puts("ok");
}
