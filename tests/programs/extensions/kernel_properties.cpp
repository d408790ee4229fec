// sycl_ext_oneapi_kernel_properties: each form of launch takes properties, and they hold.
#include "../../support/device_array.hpp"

namespace syclex = sycl::ext::oneapi::experimental;
using sycl::aspect;
using sycl::errc;
using syclex::properties;

static_assert(SYCL_EXT_ONEAPI_KERNEL_PROPERTIES == 1);
static_assert(syclex::work_group_size<2, 8>[1] == 8 && syclex::work_group_size_hint<4>[0] == 4 &&
              syclex::sub_group_size<8>.value == 8 &&
              syclex::device_has<aspect::fp16>.value[0] == aspect::fp16);
static_assert(syclex::has_compile_time_kernel_effect_v<syclex::sub_group_size_key::value_t<8>> &&
              !syclex::has_compile_time_kernel_effect_v<syclex::single_task_kernel_key::value_t>);

struct sub_group_width {
  int *out;
  void operator()(sycl::nd_item<1> it) const {
    const int width = sycl::reduce_over_group(it.get_sub_group(), 1, sycl::plus<>());
    if (it.get_global_id(0) == 0) *out = width;
  }
  static auto get(syclex::properties_tag) { return properties{syclex::work_group_size<64>}; }
};

template <unsigned Size> void sub_groups_have(sycl::queue &q) {
  const test::device_array<int> width(q, 1);
  const auto launch = [&](std::size_t group) {
    syclex::nd_launch(q,
                      syclex::launch_config(sycl::nd_range<1>(128, group),
                                            properties{syclex::sub_group_size<Size>}),
                      sub_group_width{width.get()});
  };
#ifdef OXSYCL_COMPILER
  for (const std::size_t size : q.get_device().get_info<sycl::info::device::sub_group_sizes>()) {
    if (size != Size) continue;
    launch(64);
    CHECK(width.read()[0] == Size);
    return CHECK_THROWS([&] { launch(32); }, errc::nd_range, {"64"});
  }
#endif
  CHECK_THROWS([&] { launch(64); }, errc::kernel_not_supported, {"sub-groups"});
}

int main() {
  sycl::queue q;
  sub_groups_have<8>(q);
  sub_groups_have<32>(q);

  const test::device_array<int> cells(q, 18);
  int *out = cells.get();
  const auto count = [=](sycl::nd_item<2> it) { ++out[it.get_global_linear_id()]; };
  const auto bounded = [&](sycl::range<2> group) {
    q.parallel_for(
         sycl::nd_range<2>({4, 4}, group),
         properties{syclex::max_work_group_size<2, 4>, syclex::max_linear_work_group_size<4>},
         count)
        .wait();
  };
  bounded({2, 2});
  CHECK_THROWS([&] { bounded({4, 1}); }, errc::nd_range, {"[2, 4]"});
  CHECK_THROWS([&] { bounded({2, 4}); }, errc::nd_range, {"4 work-items"});
  sycl::event last = q.parallel_for(sycl::nd_range<2>({4, 4}, {4, 4}), count);
  const properties in_fours{syclex::work_group_size<4>, syclex::work_group_size_hint<4>};
  last = q.parallel_for<class fours>(15, last, in_fours, [=](std::size_t i) { ++out[i]; });
  last = q.parallel_for(999, {last}, in_fours, sycl::reduction(out + 16, sycl::plus<>()),
                        [](sycl::id<1>, auto &sum) { sum += 1; });
  const auto in_groups = [&](std::size_t size) {
    return q.submit([&](sycl::handler &h) {
      h.parallel_for_work_group(sycl::range<1>(1), sycl::range<1>(size), in_fours,
                                [=](sycl::group<1>) { ++out[17]; });
    });
  };
  last = in_groups(4);
  CHECK_THROWS([&] { in_groups(2); }, errc::nd_range, {"[4]"});
  q.single_task(last, properties{syclex::device_has<aspect::usm_device_allocations>},
                [=] { ++out[17]; });
  const auto found = cells.read();
  CHECK(found[0] == 3 && found[14] == 3 && found[15] == 2 && found[16] == 999 && found[17] == 2);

  const properties too_much{
      syclex::device_has<aspect::ext_oneapi_limited_graph, aspect::ext_oneapi_async_memory_alloc,
                         aspect::image>};
  CHECK_THROWS([&] { q.single_task(too_much, [] {}); }, errc::kernel_not_supported,
               {"aspect::image"});
  const sycl::kernel_id id = sycl::get_kernel_id<fours>();
  const auto bundle = sycl::get_kernel_bundle<sycl::bundle_state::executable>(
      q.get_context(), {q.get_device()}, {id});
  CHECK(bundle.get_kernel(id).get_info<sycl::info::kernel::attributes>() ==
        "reqd_work_group_size(4) work_group_size_hint(4)");
  std::puts("ok");
}
