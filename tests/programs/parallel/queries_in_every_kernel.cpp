// The free function queries work, or throw, in kernels that have no nd_range.
#include "../../support/device_array.hpp"

namespace current = sycl::ext::oneapi::this_work_item;

/// Whether the caller's sub-group is consistent: it holds exactly the work-items that it says.
__attribute__((noinline)) bool sub_group_works() {
  const sycl::sub_group peers = current::get_sub_group();
  const std::uint32_t lane = peers.get_local_linear_id(), size = peers.get_local_linear_range();
  sycl::group_barrier(peers);
  const std::uint32_t count = sycl::reduce_over_group(peers, 1U, sycl::plus<>());
  const std::uint32_t before = sycl::exclusive_scan_over_group(peers, 1U, sycl::plus<>());
  const std::uint32_t last = sycl::select_from_group(peers, lane, size - 1);
  return count == size && before == lane && last == size - 1;
}

template <int D> bool group_works() {
  const sycl::group<D> group = current::get_work_group<D>();
  sycl::group_barrier(group);
  return sycl::reduce_over_group(group, std::size_t{1}, sycl::plus<>()) ==
         group.get_local_linear_range();
}

template <class Launch> void check_kernel(sycl::queue &q, Launch launch) {
  const test::kernel_checks checks(q);
  launch(checks.get());
  checks.verify();
}

template <int D> void check_ids(sycl::queue &q, sycl::range<D> extent) {
  const auto ask = [&] {
    check_kernel(q, [&](auto expect) {
      q.parallel_for(extent, [=](sycl::id<D> index) {
        const sycl::nd_item<D> item = current::get_nd_item<D>();
        const bool works = group_works<D>();
        expect(works && item.get_global_id() == index && item.get_global_range() == extent);
      });
    });
  };
#ifdef OXSYCL_COMPILER
  ask();
#else
  CHECK_THROWS(ask, sycl::errc::kernel, {"get_nd_item", "nd_range"});
#endif
}

int main() {
  sycl::queue q;
  check_kernel(q, [&](auto expect) {
    q.parallel_for(1000, [=](sycl::id<1>) { expect(sub_group_works()); });
  });
  check_ids(q, sycl::range(1000));
  check_ids(q, sycl::range(3, 5, 14));
  check_kernel(q, [&](auto expect) {
    q.single_task([=] {
      expect(sub_group_works() && group_works<1>() &&
             current::get_nd_item<1>().get_global_range(0) == 1);
    });
  });
  check_kernel(q, [&](auto expect) {
    q.submit([&](sycl::handler &h) {
      h.parallel_for_work_group(sycl::range(3), sycl::range(4), [=](sycl::group<1> group) {
        expect(current::get_work_group<1>().get_group_id() == group.get_group_id());
        group.parallel_for_work_item([&](sycl::h_item<1>) { expect(sub_group_works()); });
      });
    });
  });

  const test::device_array<int> count(q, 1);
  q.parallel_for(1000, sycl::reduction(count.get(), sycl::plus<>()), [](sycl::id<1>, auto &sum) {
    const sycl::sub_group peers = current::get_sub_group();
    sum += peers.get_local_linear_id() < peers.get_local_linear_range() ? 1 : 0;
  });
  CHECK(count.read()[0] == 1000);
  std::puts("ok");
}
