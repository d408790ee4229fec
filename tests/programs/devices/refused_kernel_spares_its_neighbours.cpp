// When a driver refuses one kernel of an image, the others still run, with their tables, local
// memory and variables.
// compilers: oxsycl-c++
// backends: opencl level_zero
// env: REFUSED_KERNELS=2
#include "../../support/device_array.hpp"

namespace oneapi = sycl::ext::oneapi::experimental;

// The compiler leaves names like this one to the driver, which has no such function.
SYCL_EXTERNAL int absent__spirv_function(int);

struct step {
  const int *size;
};
constexpr int sizes[] = {3, 5};
constexpr step steps[] = {{&sizes[1]}, {&sizes[0]}};
oneapi::device_global<int> total;

void unknown_function([[maybe_unused]] int *at) {
#ifdef OXSYCL_TARGET_SPIRV
  *at = absent__spirv_function(*at);
#endif
}

int main() {
  sycl::queue q{sycl::property::queue::in_order()};
  const test::device_array<int> values(q, 3, 1);
  int *const at = values.get();

  q.single_task([=] { at[0] = *steps[at[0]].size; });
  CHECK_THROWS([&] { q.single_task<class refused>([=] { unknown_function(at); }); },
               sycl::errc::build, {"refused"});
  q.submit([&](sycl::handler &h) {
    const sycl::local_accessor<int> ids(64, h);
    h.parallel_for(sycl::nd_range<1>(64, 64), [=](sycl::nd_item<1> item) {
      const std::size_t id = item.get_local_id(0);
      ids[id] = static_cast<int>(id);
      sycl::group_barrier(item.get_group());
      at[1] = sycl::reduce_over_group(item.get_group(), ids[63 - id], sycl::plus<>());
    });
  });

  CHECK_THROWS([&] { q.single_task([=] { unknown_function(&total.get()); }); }, sycl::errc::build,
               {});
  q.single_task([=] { total.get() += 7; });
  q.single_task([=] { at[2] = total.get(); });
  CHECK(values.read() == std::vector<int>{3, 63 * 64 / 2, 7});
  std::puts("ok");
}
