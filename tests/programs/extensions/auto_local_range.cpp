// sycl_ext_oneapi_auto_local_range: the library finds a valid work-group size for any range.

// compilers: oxsycl-c++
#include "../../support/device_array.hpp"

namespace syclex = sycl::ext::oneapi::experimental;

static_assert(SYCL_EXT_ONEAPI_AUTO_LOCAL_RANGE == 1);

// Returns the work-group size, after checking that each work-item ran once.
template <int D, class... Properties>
std::size_t launch(sycl::queue &q, sycl::range<D> global, Properties... properties) {
  const test::device_array<std::size_t> sizes(q, global.size() + 1);
  q.parallel_for(sycl::nd_range<D>(global, syclex::auto_range<D>()),
                 syclex::properties{properties...}, [out = sizes.get()](sycl::nd_item<D> it) {
                   out[it.get_global_linear_id()] += it.get_local_range().size();
                 });
  const auto found = sizes.read();
  for (std::size_t i = 0; i < global.size(); ++i) CHECK(found[i] == found[0] && found[0] != 0);
  CHECK(found.back() == 0);
  return found[0];
}

int main() {
  sycl::queue q;
  const std::size_t units = q.get_device().get_info<sycl::info::device::max_compute_units>();
  const sycl::range<1> plenty(units * 1024);
  CHECK(launch(q, plenty) == 256);
  CHECK(launch(q, sycl::range<1>(10007)) == 1);
  CHECK(launch(q, sycl::range<1>(0)) == 0);
  CHECK(launch(q, sycl::range<3>(units * 64, 6, 4)) > 24);
  // Level Zero and CUDA have at most 65,535 groups along the first of two dimensions.
  CHECK(launch(q, sycl::range<2>(65536, 2)) > 2);
  CHECK(launch(q, plenty, syclex::work_group_size<2>) == 2);
  // Sizes above 64 divide the range only for some numbers of compute units.
  const std::size_t bounded = launch(q, plenty, syclex::max_linear_work_group_size<100>);
  CHECK(bounded >= 64 && bounded <= 100);

  const test::device_array<int> sum(q, 1);
  q.parallel_for(sycl::nd_range<2>({30, 100}, syclex::auto_range<2>()),
                 sycl::reduction(sum.get(), sycl::plus<>()),
                 [](sycl::nd_item<2>, auto &total) { total += 1; });
  CHECK(sum.read()[0] == 3000);
  std::puts("ok");
}
