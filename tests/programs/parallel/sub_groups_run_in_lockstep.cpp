// compilers: oxsycl-c++
// backends: native_cpu

// A sub-group's work-items see each other's stores to local memory as on a GPU, whatever the shape
// of the group. SYCL calls this a race, but the reductions of Kokkos's teams rely on it.
#include "check.hpp"

#include <vector>

static void rotate_and_sum(sycl::queue &q, sycl::range<3> shape) {
  const sycl::nd_range<3> space(shape * sycl::range(2, 1, 3), shape);
  const size_t size = shape.size(), count = space.get_global_range().size();
  int *out = sycl::malloc_shared<int>(2 * count, q);
  q.submit([&](sycl::handler &h) {
     const sycl::local_accessor<int> cells(size, h);
     h.parallel_for(space, [=](sycl::nd_item<3> item) {
       const sycl::sub_group sg = item.get_sub_group();
       const size_t own = item.get_local_linear_id(), lane = sg.get_local_linear_id();
       const size_t lanes = sg.get_local_linear_range(), at = item.get_global_linear_id();
       cells[own] = static_cast<int>(at);
       for (size_t stride = 1; stride < lanes; stride *= 2) {
         if (lane + stride < lanes) cells[own] += cells[own + stride];
         sycl::group_barrier(sg);
       }
       const int next = sycl::select_from_group(sg, static_cast<int>(at), (lane + 1) % lanes);
       sycl::group_barrier(item.get_group());
       out[2 * at] = cells[size - 1 - own];
       out[2 * at + 1] = next;
     });
   }).wait();

  const sycl::range<3> global = space.get_global_range();
  for (size_t group = 0; group < 6; ++group) {
    std::vector<int> ids;
    for (size_t i = 0; i < size; ++i) {
      const size_t z = group / 3 * shape[0] + i / (shape[1] * shape[2]);
      const size_t y = i / shape[2] % shape[1], x = group % 3 * shape[2] + i % shape[2];
      ids.push_back(static_cast<int>((z * global[1] + y) * global[2] + x));
    }
    const auto end_of = [&](size_t i) { return sycl::min(i / 16 * 16 + 16, size); };
    for (size_t i = 0; i < size; ++i) {
      const size_t mirror = size - 1 - i, at = ids[i];
      int sum = 0;
      for (size_t k = mirror; k < end_of(mirror); ++k) sum += ids[k];
      CHECK(out[2 * at] == sum);
      CHECK(out[2 * at + 1] == ids[i + 1 < end_of(i) ? i + 1 : i / 16 * 16]);
    }
  }
  sycl::free(out, q);
}

int main() {
  sycl::queue q;
  if (!__builtin_cpu_supports("avx2")) test::skip("without AVX2, work-items run one at a time");
  for (const sycl::range<3> shape : {sycl::range(1, 2, 32),
                                     {1, 64, 1},
                                     {1024, 1, 1},
                                     {1, 1, 4},
                                     {1, 1, 1023},
                                     {3, 7, 5},
                                     {1, 341, 3},
                                     {2, 8, 8},
                                     {1, 1, 1}})
    rotate_and_sum(q, shape);
  std::puts("ok");
}
