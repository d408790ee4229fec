// sycl_ext_intel_usm_address_spaces: device and host pointers, and what they convert to.

// compilers: oxsycl-c++
#include "../../support/device_array.hpp"

using namespace sycl::ext::intel;
using space = sycl::access::address_space;

static_assert(SYCL_EXT_INTEL_USM_ADDRESS_SPACES == 2);
static_assert(std::is_constructible_v<sycl::raw_global_ptr<int>, raw_host_ptr<int>> &&
              !std::is_convertible_v<raw_host_ptr<int>, sycl::raw_global_ptr<int>> &&
              !std::is_convertible_v<raw_host_ptr<int>, raw_device_ptr<int>> &&
              std::is_convertible_v<decorated_device_ptr<int>, sycl::raw_generic_ptr<const int>>);
static_assert(std::is_constructible_v<raw_device_ptr<int>, sycl::accessor<int>> &&
              !std::is_constructible_v<raw_host_ptr<int>, sycl::accessor<int>>);

int main() {
  sycl::queue q;
  const test::device_array<int> cells(q, 2, 5);
  const test::kernel_checks checks(q);
  const device_ptr<void> untyped = cells.get();
  const auto on_device = static_cast<device_ptr<int>>(untyped);
  const host_ptr<int> on_host = sycl::malloc_host<int>(1, q);
  if (!on_host) test::skip("no host allocations");
  sycl::buffer<int> buffer(1);
  q.submit([&](sycl::handler &h) {
    const sycl::accessor all(buffer, h, sycl::write_only);
    h.single_task([=, expect = checks.get()] {
      const sycl::global_ptr<int> global = on_device;
      global[1] = *on_device + 1;
      *sycl::raw_global_ptr<int>(raw_host_ptr<int>(on_host)) = 7;
      *decorated_device_ptr<int>(all) = 8;
      int *const second = on_device.get() + (*on_device - 4);
      expect(*sycl::address_space_cast<space::ext_intel_global_device_space,
                                       sycl::access::decorated::no>(second) == 6);
    });
  });
  checks.verify();
  CHECK(cells.read()[1] == 6 && *on_host == 7 && sycl::host_accessor(buffer)[0] == 8);
  sycl::free(on_host, q);
  std::puts("ok");
}
