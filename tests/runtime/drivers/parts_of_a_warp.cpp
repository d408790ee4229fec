// On the mock CUDA driver: what a device and its kernels say about sub-groups. It is linked with
// two other units, of which one has the headers of release 1.0.
#include "../../support/check.hpp"

#include <vector>

SYCL_EXTERNAL unsigned mirrored(unsigned x);
SYCL_EXTERNAL unsigned size_in_first_release();

template <unsigned Size, bool IsOld = false> struct calls {
  unsigned *out;
  [[sycl::reqd_sub_group_size(Size)]] void operator()(sycl::nd_item<1>) const {
    if constexpr (IsOld)
      *out = size_in_first_release();
    else
      *out = mirrored(*out);
  }
};

template <class Kernel> void launch(sycl::queue &q) {
  q.parallel_for(sycl::nd_range<1>(64, 64), Kernel{}).wait_and_throw();
}

template <unsigned Size> void check_queries(sycl::queue &q) {
  namespace info = sycl::info::kernel_device_specific;
  launch<calls<Size>>(q);
  const auto bundle = sycl::get_kernel_bundle<sycl::bundle_state::executable>(q.get_context());
  const sycl::kernel kernel = bundle.get_kernel<calls<Size>>();
  CHECK(kernel.get_info<info::compile_sub_group_size>(q.get_device()) == Size);
  CHECK(kernel.get_info<info::max_sub_group_size>(q.get_device()) == Size);
  CHECK(kernel.get_info<info::max_num_sub_groups>(q.get_device()) == 1024 / Size);
}

int main() {
  sycl::queue q;
  const sycl::device gpu = q.get_device();
  CHECK(gpu.get_info<sycl::info::device::sub_group_sizes>() == std::vector<size_t>{32, 8, 16, 32});
  CHECK(gpu.get_info<sycl::info::device::max_num_sub_groups>() == 128);
  check_queries<8>(q);
  check_queries<16>(q);
  check_queries<32>(q);
  CHECK_THROWS([&] { launch<calls<4>>(q); }, sycl::errc::kernel_not_supported, {"sub-groups of 4"});

  launch<calls<32, true>>(q);
  CHECK(!sycl::is_compatible<calls<16, true>>(gpu));
  CHECK_THROWS([&] { launch<calls<16, true>>(q); }, sycl::errc::kernel_not_supported,
               {"requires sub-groups of 16", "has sub-groups of 32"});
  std::puts("ok");
}
