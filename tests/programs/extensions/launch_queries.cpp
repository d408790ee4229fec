// sycl_ext_oneapi_launch_queries: the answers agree with what launches do.

// compilers: oxsycl-c++
#include "../../support/device_array.hpp"

namespace syclex = sycl::ext::oneapi::experimental;
using namespace syclex::info::kernel;

static_assert(SYCL_EXT_ONEAPI_LAUNCH_QUERIES == 1);
static_assert(std::is_same_v<syclex::info::kernel_queue_specific::num_sub_groups, num_sub_groups>);

template <class Name> sycl::kernel kernel_named(const sycl::queue &q) {
  const sycl::kernel_id id = sycl::get_kernel_id<Name>();
  return sycl::get_kernel_bundle<sycl::bundle_state::executable>(q.get_context(), {q.get_device()},
                                                                 {id})
      .get_kernel(id);
}

struct report {
  unsigned *out;
  void operator()(sycl::nd_item<2> it) const {
    if (it.get_global_linear_id() != 0) return;
    out[0] = it.get_sub_group().get_max_local_range()[0];
    out[1] = it.get_sub_group().get_group_linear_range();
  }
};

int main() {
  sycl::queue q;
  const test::device_array<unsigned> seen(q, 2);
  const sycl::kernel plain = kernel_named<class any_size>(q);
  const std::size_t most = plain.ext_oneapi_get_info<max_work_group_size>(q);
  const std::size_t widest = plain.ext_oneapi_get_info<max_work_item_sizes<2>>(q)[1];
  for (const sycl::range<2> group : {sycl::range<2>(1, widest), {2, 64}, {3, 5}, {2, 48}}) {
    // Unlike a GPU, the Level Zero test driver ends a sub-group with each row, and cannot say so.
    if (group[1] % 64 != 0 && q.get_backend() == sycl::backend::ext_oneapi_level_zero &&
        q.get_device().is_cpu())
      continue;
    q.parallel_for<any_size>(sycl::nd_range<2>(group, group), report{seen.get()});
    CHECK(seen.read() == std::vector{plain.ext_oneapi_get_info<max_sub_group_size>(q, group),
                                     plain.ext_oneapi_get_info<num_sub_groups>(q, group)});
  }
  const std::size_t room = q.get_device().get_info<sycl::info::device::local_mem_size>();
  CHECK(plain.ext_oneapi_get_info<max_num_work_groups>(q, {8}, room / 2) >= 65535);
  CHECK(plain.ext_oneapi_get_info<max_num_work_groups>(q, {8}, room + 1) == 0);
  CHECK(plain.ext_oneapi_get_info<max_num_work_groups>(q, most + 1) == 0);
  CHECK(plain.ext_oneapi_get_info<num_sub_groups>(q, {2, most}) == 0);
  CHECK_THROWS([&] { plain.ext_oneapi_get_info<max_num_work_groups>(q, {4, 0}); },
               sycl::errc::invalid, {"work-group size"});

  const sycl::nd_range<2> space({2, 8}, {2, 8});
  q.parallel_for<class one_size>(space, syclex::properties{syclex::work_group_size<2, 8>},
                                 report{seen.get()})
      .wait();
  const sycl::kernel fixed = kernel_named<one_size>(q);
  CHECK(fixed.ext_oneapi_get_info<max_work_group_size>(q) == 16);
  CHECK(fixed.ext_oneapi_get_info<max_work_item_sizes<3>>(q) == sycl::id<3>(1, 2, 8));
  CHECK(fixed.ext_oneapi_get_info<max_num_work_groups>(q, {2, 8}) != 0);
  CHECK(fixed.ext_oneapi_get_info<max_num_work_groups>(q, {8, 2}) == 0);

  q.parallel_for<class small>(space, syclex::properties{syclex::max_work_group_size<4, 8>},
                              report{seen.get()})
      .wait();
  const sycl::kernel bounded = kernel_named<small>(q);
  CHECK(bounded.ext_oneapi_get_info<max_work_group_size>(q) == 32);
  CHECK(bounded.ext_oneapi_get_info<max_work_item_sizes<2>>(q) == sycl::id<2>(4, 8));
  std::puts("ok");
}
