// Free function kernels: ids, each way to launch one, barriers, and bad arguments.
#include "../../support/check.hpp"

namespace syclexp = sycl::ext::oneapi::experimental;
namespace current = sycl::ext::oneapi::this_work_item;
using sycl::errc;

struct line {
  short slope;
  long long offset;
};

SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((syclexp::nd_range_kernel<2>))
void draw(int *out, line shape) {
  const auto item = current::get_nd_item<2>();
  out[item.get_global_linear_id()] =
      static_cast<int>(shape.slope * item.get_global_id(0) + item.get_global_id(1) + shape.offset);
}

namespace kernels {

template <class T>
SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((syclexp::nd_range_kernel<1>))
void reverse_groups(T *values) noexcept {
  const auto before = current::get_nd_item<1>();
  const std::size_t size = before.get_local_range(0), start = before.get_group(0) * size;
  const T mirrored = values[start + size - 1 - before.get_local_id(0)];
  sycl::group_barrier(before.get_group());
  values[current::get_nd_item<1>().get_global_id(0)] = mirrored;
}

SYCL_EXT_ONEAPI_FUNCTION_PROPERTY(syclexp::single_task_kernel)
static void store(int *out, char small, float real) { *out = small + static_cast<int>(real); }

// No host code names this one.
SYCL_EXT_ONEAPI_FUNCTION_PROPERTY(syclexp::single_task_kernel)
void unnamed(int *out) { *out = 77; }

} // namespace kernels

int main() {
  constexpr auto executable = sycl::bundle_state::executable;
  sycl::queue q{sycl::property::queue::in_order{}};
  int *out = sycl::malloc_device<int>(8, q);
  const auto results = [&] {
    std::vector<int> values(8);
    q.copy(out, values.data(), 8).wait();
    return values;
  };

  const auto ids = sycl::get_kernel_ids();
#ifdef OXSYCL_COMPILER
  CHECK(ids.size() == 4 && ids[3].get_name() == std::string("kernels::unnamed(int*)"));
  const auto last = sycl::get_kernel_bundle<executable>(q.get_context(), {ids[3]});
  syclexp::single_task(q, last.get_kernel(ids[3]), out);
  CHECK(results()[0] == 77);
#else
  CHECK(ids.size() == 3);
#endif
  CHECK(syclexp::get_kernel_id<draw>() == syclexp::get_kernel_id<&draw>());
  CHECK(syclexp::get_kernel_id<draw>().get_name() == std::string("draw"));
  CHECK(syclexp::is_compatible<draw>(q.get_device()));
  CHECK(syclexp::has_kernel_bundle<draw, executable>(q.get_context()));
  CHECK(syclexp::get_kernel_info<kernels::store, sycl::info::kernel::num_args>(q.get_context()) ==
        3);
  CHECK(syclexp::get_kernel_info<draw, sycl::info::kernel_device_specific::work_group_size>(q) >=
        2);

  const auto bundle = syclexp::get_kernel_bundle<draw, executable>(q.get_context());
  CHECK(bundle.ext_oneapi_has_kernel<draw>() && !bundle.ext_oneapi_has_kernel<kernels::store>());
  CHECK(!bundle.ext_oneapi_has_kernel("draw"));
  const auto launch = [&](auto set_arguments) {
    q.submit([&](sycl::handler &h) {
      set_arguments(h);
      h.parallel_for(sycl::nd_range<2>({2, 4}, {1, 2}), bundle.ext_oneapi_get_kernel<draw>());
    });
  };
  launch([&](sycl::handler &h) { h.set_args(out, line{10, 1}); });
  CHECK(results() == std::vector{1, 2, 3, 4, 11, 12, 13, 14});

  syclexp::nd_launch(q, sycl::nd_range<1>(8, 4),
                     syclexp::kernel_function<kernels::reverse_groups<int>>, out);
  // The arguments convert to the parameters' types.
  syclexp::single_task(q, syclexp::kernel_function<kernels::store>, out + 7, 2, 40);
  CHECK(results() == std::vector{4, 3, 2, 1, 14, 13, 12, 42});

  CHECK_THROWS([&] { launch([&](sycl::handler &h) { h.set_arg(0, out); }); }, errc::kernel_argument,
               {"argument 1", "draw"});
  CHECK_THROWS([&] { launch([&](sycl::handler &h) { h.set_args(out, 'x'); }); },
               errc::kernel_argument, {"argument 1", "draw"});
  CHECK_THROWS([&] { launch([&](sycl::handler &h) { h.set_args(out, line{}, 3); }); },
               errc::kernel_argument, {"draw"});

  // An accessor may stand for a pointer.
  std::vector<int> drawn(8);
  {
    sycl::buffer buffer(drawn);
    launch([&](sycl::handler &h) { h.set_args(sycl::accessor(buffer, h), line{4, 0}); });
  }
  CHECK(drawn == std::vector{0, 1, 2, 3, 4, 5, 6, 7});

  sycl::free(out, q);
  std::puts("ok");
}
