// Odd shapes reach each work-item once, on more threads than most machines have cores, and values
// survive barriers. A barrier that only some reach is an error that leaves the queue usable.
// compilers: g++ clang++-22
// env: OXSYCL_NUM_THREADS=40
#include "check.hpp"

#include <vector>

template <int D> static void check_range(sycl::queue &q, sycl::range<D> range) {
  std::vector<size_t> seen(range.size());
  q.parallel_for(range, [out = seen.data()](sycl::item<D> item) {
     // A private array that is indexed by data must stay private when the loop is vectorised.
     size_t own[4] = {};
     const size_t i = item.get_linear_id();
     own[i % 4] = i + 1;
     out[i] += own[0] + own[1] + own[2] + own[3];
   }).wait();
  for (size_t i = 0; i < seen.size(); ++i) CHECK(seen[i] == i + 1);
}

// Each round passes every value on to the next work-item of the group.
template <int D>
static void check_groups(sycl::queue &q, sycl::range<D> groups, sycl::range<D> local,
                         size_t rounds) {
  const size_t size = local.size();
  std::vector<size_t> seen(groups.size() * size);
  q.submit([&](sycl::handler &h) {
     sycl::local_accessor<size_t> ring(size, h);
     h.parallel_for(sycl::nd_range<D>(groups * local, local), [=, out = seen.data()](auto item) {
       const size_t i = item.get_local_linear_id(), base = item.get_group_linear_id() * size;
       size_t value = base + i;
       for (size_t round = 0; round < rounds; ++round) {
         ring[(i + 1) % size] = value;
         sycl::group_barrier(item.get_group());
         value = ring[i];
         sycl::group_barrier(item.get_group());
       }
       out[base + (i + size * rounds - rounds) % size] += value + 1;
     });
   }).wait();
  for (size_t i = 0; i < seen.size(); ++i) CHECK(seen[i] == i + 1);
}

class one_item_leaves_early;

int main() {
  sycl::queue q{sycl::property::queue::in_order{}};
  CHECK(q.get_device().get_info<sycl::info::device::max_compute_units>() == 40);
  for (const size_t n : {1, 2, 39, 41, 1000, 100003}) {
    check_range(q, sycl::range(n));
    check_range(q, sycl::range(n, 3));
    check_range(q, sycl::range(3, n));
    check_range(q, sycl::range(2, n, 5));
  }
  for (const size_t rounds : {0, 1, 3}) {
    check_groups<1>(q, {77}, {1}, rounds);
    check_groups<2>(q, {7, 3}, {5, 9}, rounds);
    check_groups<3>(q, {2, 3, 4}, {4, 3, 2}, rounds);
  }
  // Together these want more stacks than Linux lets a process map.
  check_groups<1>(q, {80}, {1024}, 20);

  for (const size_t leaver : {0, 7, 15}) {
    const auto diverge = [&] {
      q.parallel_for<one_item_leaves_early>(sycl::nd_range<1>(64, 16), [=](sycl::nd_item<1> item) {
        if (item.get_local_id(0) != leaver) sycl::group_barrier(item.get_group());
      });
      q.wait_and_throw();
    };
    CHECK_THROWS(diverge, sycl::errc::kernel, {"one_item_leaves_early", "15 of the 16", "barrier"});
    check_groups<1>(q, {3}, {16}, 1);
  }
  std::puts("ok");
}
