// sycl_ext_oneapi_work_group_memory: every shape of type, in lambdas and in a free function.
#include "../../support/device_array.hpp"

namespace syclexp = sycl::ext::oneapi::experimental;
using syclexp::work_group_memory;
using recorder = test::kernel_checks::recorder;

static_assert(SYCL_EXT_ONEAPI_WORK_GROUP_MEMORY == 1);
static_assert(sizeof(work_group_memory<int[4]>) == sizeof(void *));
static_assert(!std::is_constructible_v<work_group_memory<int[]>, sycl::handler &>);
static_assert(!std::is_constructible_v<work_group_memory<int[4]>, std::size_t, sycl::handler &>);

SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((syclexp::nd_range_kernel<1>))
void reverse(work_group_memory<char[32]> bytes, work_group_memory<int[]> ints, int *state) {
  const recorder expect{state};
  const auto it = sycl::ext::oneapi::this_work_item::get_nd_item<1>();
  const int me = static_cast<int>(it.get_local_id(0));
  bytes[me] = static_cast<char>(me), ints[me] = -me;
  sycl::group_barrier(it.get_group());
  expect(bytes[31 - me] == 31 - me && ints[31 - me] == me - 31);
}

int main() {
  sycl::queue q;
  const sycl::nd_range<1> space(640, 32);
  const test::kernel_checks checks(q), free_checks(q);
  q.submit([&](sycl::handler &h) {
    const work_group_memory<char> flag(h);
    const sycl::local_accessor<short> accessor(32, h);
    const work_group_memory<long> scalar(h);
    work_group_memory<int[][3]> rows(syclexp::indeterminate);
    rows = work_group_memory<int[][3]>(32, h);
    h.parallel_for(space, [=, expect = checks.get()](sycl::nd_item<1> it) {
      const int me = static_cast<int>(it.get_local_id(0));
      const auto group = static_cast<long>(it.get_group(0));
      if (me == 5) flag = 'x', scalar = group, scalar += 2, ++scalar;
      rows[me][2] = me, accessor[me] = -1;
      sycl::group_barrier(it.get_group());
      expect(flag == 'x' && *&scalar == group + 3 && accessor[31 - me] == -1 &&
             rows.get_multi_ptr()[3 * (31 - me) + 2] == 31 - me);
    });
  });
  checks.verify();

  q.submit([&](sycl::handler &h) {
    syclexp::nd_launch(h, space, syclexp::kernel_function<reverse>, work_group_memory<char[32]>(h),
                       work_group_memory<int[]>(32, h), free_checks.get().state);
  });
  free_checks.verify();

  const auto without_groups = [](sycl::handler &h) {
    const work_group_memory<int> scalar(h);
    h.single_task([=] { scalar = 1; });
  };
  CHECK_THROWS([&] { q.submit(without_groups); }, sycl::errc::kernel_argument, {"nd_range"});
  const auto too_much = [&](sycl::handler &h) {
    const work_group_memory<int[]> ints(std::size_t{1} << 30, h);
    h.parallel_for(space, [=](sycl::nd_item<1>) { ints[0] = 1; });
  };
  CHECK_THROWS([&] { q.submit(too_much); }, sycl::errc::memory_allocation, {"local_mem_size"});
  std::puts("ok");
}
