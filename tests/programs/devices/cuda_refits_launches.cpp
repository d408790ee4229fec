// Launches that other vendors' GPUs take, and that are beyond a plain CUDA launch.

// compilers: oxsycl-c++
// backends: cuda
#include "../../support/device_array.hpp"

namespace {

[[gnu::noinline]] std::size_t position(const sycl::nd_item<3> &it) {
  return it.get_global_linear_id();
}

void covers(sycl::queue &q, sycl::range<3> groups) {
  const sycl::range<3> local(2, 1, 3), global = groups * local;
  const test::device_array<unsigned> found(q, global.size());
  q.parallel_for(sycl::nd_range<3>(global, local), [=, out = found.get()](sycl::nd_item<3> it) {
    if (it.get_group_range() == groups && it.get_local_range() == local)
      out[position(it)] += it.get_group(0) / 7 + it.get_group(1) % 66000 + it.get_group(2) * 5 + 1;
  });
  const auto values = found.read();
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::size_t z = i / global[2] / global[1] / 2, y = i / global[2] % global[1];
    CHECK(values[i] == z / 7 + y % 66000 + i % global[2] / 3 * 5 + 1);
  }
}

// It keeps more values in registers than a thread of the largest work-group has.
unsigned churn(unsigned seed, unsigned rounds) {
  constexpr unsigned count = 96;
  unsigned values[count];
#pragma unroll
  for (unsigned i = 0; i < count; ++i) values[i] = seed * (i + 1);
  for (unsigned round = 0; round < rounds; ++round) {
#pragma unroll
    for (unsigned i = 0; i < count; ++i) values[i] = values[i] * values[(i + 37) % count] + round;
  }
  unsigned sum = 0;
#pragma unroll
  for (const unsigned value : values) sum = sum * 31 + value;
  return sum;
}

class hungry;

void takes_large_groups(sycl::queue &q, unsigned rounds) {
  const auto bundle =
      sycl::get_kernel_bundle<hungry, sycl::bundle_state::executable>(q.get_context());
  const std::size_t limit =
      bundle.get_kernel<hungry>().get_info<sycl::info::kernel_device_specific::work_group_size>(
          q.get_device());
  CHECK(limit < 800);
  for (const std::size_t size : {limit, std::size_t{800}, std::size_t{1024}}) {
    const test::device_array<unsigned> found(q, 2 * size);
    q.parallel_for<hungry>(sycl::nd_range<1>(2 * size, size),
                           [=, out = found.get()](sycl::nd_item<1> it) {
                             out[it.get_global_id(0)] = churn(it.get_global_id(0), rounds);
                           });
    const auto values = found.read();
    for (unsigned i = 0; i < values.size(); ++i) CHECK(values[i] == churn(i, rounds));
  }
}

void rounds_local_memory_up(sycl::queue &q) {
  const test::device_array<unsigned> bytes(q, 1);
  q.submit([&](sycl::handler &h) {
    const sycl::local_accessor<char> local(1030, h);
    h.parallel_for(sycl::nd_range<1>(1, 1),
                   [=, out = bytes.get()](sycl::nd_item<1>) [[sycl::reqd_sub_group_size(16)]] {
                     *out = local.size();
#ifdef __NVPTX__
                     asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(*out));
#endif
                   });
  });
  CHECK(bytes.read()[0] == 2048);
}

} // namespace

int main(int argc, char **) {
  sycl::queue q(sycl::property::queue::in_order{});
  covers(q, {70000, 2, 3});
  covers(q, {2, 70001, 3});
  covers(q, {3, 2, 70002});
  covers(q, {1 << 21, 1, 1});
  for (const auto global : {sycl::range<2>(70000, 70000), sycl::range<2>((1 << 21) + 1, 1)})
    CHECK_THROWS(
        [&] { q.parallel_for(sycl::nd_range<2>(global, {1, 1}), [](sycl::nd_item<2>) {}); },
        sycl::errc::nd_range, {"more than"});
  takes_large_groups(q, argc + 4);
  rounds_local_memory_up(q);
  std::puts("ok");
}
