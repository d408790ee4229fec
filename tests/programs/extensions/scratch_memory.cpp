// sycl_ext_oneapi_work_group_scratch_memory: alone, and beside every other kind of local memory.
#include "../../support/device_array.hpp"

namespace syclexp = sycl::ext::oneapi::experimental;
using syclexp::work_group_memory;
using recorder = test::kernel_checks::recorder;

static_assert(SYCL_EXT_ONEAPI_WORK_GROUP_SCRATCH_MEMORY == 1);

__attribute__((noinline)) int *scratch() {
  return static_cast<int *>(syclexp::get_work_group_scratch_memory());
}

// `other` is null, or has a byte for each work-item.
void share(sycl::nd_item<1> it, char *other, recorder expect) {
  const int me = static_cast<int>(it.get_local_id(0)), group = static_cast<int>(it.get_group(0));
  scratch()[me] = group - me;
  if (other) other[me] = static_cast<char>(me);
  sycl::group_barrier(it.get_group());
  expect(scratch()[39 - me] == group - 39 + me && (!other || other[39 - me] == 39 - me));
}

SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((syclexp::nd_range_kernel<1>))
void free_kernel(work_group_memory<char[40]> bytes, int *state) {
  share(sycl::ext::oneapi::this_work_item::get_nd_item<1>(), bytes, {state});
}

int main() {
  sycl::queue q{sycl::property::queue::in_order()};
  const sycl::nd_range<1> space(800, 40);
  const syclexp::properties size{syclexp::work_group_scratch_size(40 * sizeof(int))};
  const syclexp::launch_config config(space, size);
  const auto verify = [&](auto group) {
    const test::kernel_checks checks(q);
    q.submit([&](sycl::handler &h) { group(h, checks.get()); });
    checks.verify();
  };

  const test::device_array<int> count(q, 1);
  verify([&](sycl::handler &h, recorder expect) {
    const sycl::local_accessor<char> bytes(40, h);
    h.parallel_for(space, size, sycl::reduction(count.get(), sycl::plus<>()),
                   [=](sycl::nd_item<1> it, auto &sum) { share(it, &bytes[0], expect), ++sum; });
  });
  CHECK(count.read()[0] == 800);
  verify([&](sycl::handler &h, recorder expect) {
    const work_group_memory<char[40]> bytes(h);
    syclexp::nd_launch(h, config, [=](sycl::nd_item<1> it) { share(it, bytes, expect); });
  });
  const auto alone = [](recorder expect) {
    return [=](sycl::nd_item<1> it) { share(it, nullptr, expect); };
  };
  verify([&](sycl::handler &h, recorder expect) { syclexp::nd_launch(h, config, alone(expect)); });

  sycl::get_kernel_id<decltype(alone({}))>(); // It throws if the kernel has lost its name.

  verify([&](sycl::handler &h, recorder expect) {
    syclexp::nd_launch(h, config, syclexp::kernel_function<free_kernel>,
                       work_group_memory<char[40]>(h), expect.state);
  });
  const sycl::kernel kernel =
      syclexp::get_kernel_bundle<free_kernel, sycl::bundle_state::executable>(q.get_context())
          .ext_oneapi_get_kernel<free_kernel>();
  verify([&](sycl::handler &h, recorder expect) {
    syclexp::nd_launch(h, config, kernel, work_group_memory<char[40]>(h), expect.state);
  });

  const auto set_earlier = [&](sycl::handler &h) {
    h.set_args(work_group_memory<char[40]>(h), count.get());
    h.parallel_for(space, size, kernel);
  };
  CHECK_THROWS([&] { q.submit(set_earlier); }, sycl::errc::feature_not_supported, {"nd_launch"});
  const syclexp::properties huge{syclexp::work_group_scratch_size(1U << 30)};
  CHECK_THROWS([&] { q.parallel_for(space, huge, alone({count.get()})); },
               sycl::errc::memory_allocation, {"local_mem_size"});
  std::puts("ok");
}
