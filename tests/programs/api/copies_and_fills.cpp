// Explicit memory operations on USM and on parts of buffers, with and without events.
#include "../../support/check.hpp"

#include <numeric>

namespace syclex = sycl::ext::oneapi::experimental;
using ints = std::vector<int>;

struct Triple {
  char bytes[3];
};

void usm(sycl::queue &q) {
  int *a = sycl::aligned_alloc_device<int>(256, 6, q),
      *b = sycl::malloc<int>(6, q, sycl::usm::alloc::device);
  CHECK(reinterpret_cast<std::uintptr_t>(a) % 256 == 0);
  CHECK(sycl::get_pointer_type(a + 5, q.get_context()) == sycl::usm::alloc::device);
  CHECK(sycl::get_pointer_device(a, q.get_context()) == q.get_device());
  ints got(6);
  CHECK(sycl::get_pointer_type(got.data(), q.get_context()) == sycl::usm::alloc::unknown);

  const sycl::event low = q.memset(a, 1, 2 * sizeof(int)), high = q.fill(a + 2, 7, 4);
  std::vector<sycl::event> done{q.copy(a, b, 6, {low, high})};
  done[0] = q.parallel_for(3, done, [=](sycl::id<1> i) { b[3 + i] += int(i); });
  done[0] = q.parallel_for({1, 1}, {done[0]}, [=](sycl::id<2>) { b[0] = 0; });
  q.memcpy(got.data(), b, 6 * sizeof(int), done).wait();
  CHECK(got == ints{0, 0x01010101, 7, 7, 8, 9});
  char text[7] = {};
  q.memcpy(text, a, 6, q.fill(a, Triple{{'a', 'b', 'c'}}, 2)).wait();
  CHECK(std::string(text) == "abcabc");
  q.memcpy(nullptr, nullptr, 0).wait();

  // Barriers order an out-of-order queue.
  syclex::fill(q, a, 1, 6);
  syclex::barrier(q);
  syclex::parallel_for(q, 6, [=](sycl::id<1> i) { a[i] += int(i); });
  syclex::partial_barrier(q, q.ext_oneapi_submit_barrier());
  syclex::nd_launch(q, syclex::launch_config(sycl::nd_range<1>(6, 2)),
                    [=](sycl::nd_item<1> it) { a[it.get_global_id()] *= 2; });
  syclex::barrier(q);
  syclex::submit(q, [&](sycl::handler &h) { syclex::copy(h, a, got.data(), 6); });
  q.wait();
  CHECK(got == ints{2, 4, 6, 8, 10, 12} && q.khr_empty());
  sycl::free(a, q);
  sycl::free(b, q.get_context());

  if (!q.get_device().has(sycl::aspect::usm_shared_allocations)) return;
  std::vector<int, sycl::usm_allocator<int, sycl::usm::alloc::shared>> shared(4, 5, q);
  q.single_task({q.prefetch(shared.data(), 16), q.mem_advise(shared.data(), 16, 0)},
                [data = shared.data()] { data[3] += data[0]; })
      .wait();
  CHECK(shared[3] == 10);
}

void buffers(sycl::queue &q) {
  ints data(24), line(6), eight(8);
  std::iota(data.begin(), data.end(), 0);
  sycl::buffer<int, 3> cube(data.data(), {2, 3, 4});
  q.copy(sycl::accessor(cube, {2, 2, 2}, {0, 1, 1}, sycl::read_only), eight.data()).wait();
  CHECK(eight == ints{5, 6, 9, 10, 17, 18, 21, 22});

  // Between two shapes, into a destination with room to spare.
  sycl::buffer<int, 2> grid({3, 4});
  q.fill(sycl::accessor(grid, sycl::no_init), -1);
  q.copy(sycl::accessor(cube, {1, 2, 2}, {1, 0, 0}, sycl::read_only),
         sycl::accessor(grid, {2, 3}, {1, 1}));
  q.fill(sycl::accessor(grid, {2, 1}, {0, 0}), 8);
  q.fill(sycl::accessor(grid, {0, 2}), 9);
  std::shared_ptr<int> out(new int[12], std::default_delete<int[]>());
  q.copy(sycl::accessor(grid, sycl::read_only), out).wait();
  CHECK(ints(out.get(), out.get() + 12) == ints{8, -1, -1, -1, 8, 12, 13, 16, -1, 17, -1, -1});

  // The source lives as long as the copy is held back.
  sycl::buffer target(line);
  {
    const sycl::host_accessor hold(target);
    q.copy(std::exchange(out, nullptr), sycl::accessor(target, sycl::range(2), sycl::id(4)));
  }
  q.update_host(sycl::accessor(target, sycl::read_only)).wait();
  CHECK(line == ints{0, 0, 0, 0, 8, -1});
}

int main() {
  sycl::queue q;
  usm(q);
  buffers(q);
  std::puts("ok");
}
