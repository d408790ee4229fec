// sycl_ext_intel_device_info, sycl_ext_oneapi_num_compute_units and
// sycl_ext_oneapi_max_work_group_query: a device answers a query just when it has the aspect.

// compilers: oxsycl-c++
// env: ZES_ENABLE_SYSMAN=1
#include "../../support/check.hpp"

using namespace sycl::ext::intel::info::device;
namespace syclex = sycl::ext::oneapi::experimental;
using sycl::aspect;

static_assert(SYCL_EXT_INTEL_DEVICE_INFO == 8);
static_assert(SYCL_EXT_ONEAPI_NUM_COMPUTE_UNITS == 1);
static_assert(SYCL_EXT_ONEAPI_MAX_WORK_GROUP_QUERY == 1);

namespace {

// Programs find an aspect's name in this way.
const char *name_of(aspect which) {
  switch (which) {
// NOLINTNEXTLINE(bugprone-reserved-identifier): the lists ask for this name
#define __SYCL_ASPECT(name, number)                                                                \
  case aspect::name:                                                                               \
    return #name;
#include <sycl/info/aspects.def>
#include <sycl/info/aspects_deprecated.def>
  }
  return nullptr;
}

template <class Query> void agrees(const sycl::device &device, aspect which) {
  bool listed = false;
  for (const aspect own : device.get_info<sycl::info::device::aspects>()) listed |= own == which;
  CHECK(listed == device.has(which));
  if (!listed) {
    CHECK_THROWS([&] { device.get_info<Query>(); }, sycl::errc::feature_not_supported,
                 {name_of(which)});
  } else if constexpr (std::is_same_v<Query, current_clock_throttle_reasons> ||
                       std::is_same_v<Query, fan_speed> || std::is_same_v<Query, min_power_limit>) {
    device.get_info<Query>();
  } else {
    CHECK(device.get_info<Query>() != typename Query::return_type());
  }
}

// The values are those of tests/mocks/level_zero/hardware.hpp.
void check_test_driver(const sycl::device &device) {
  using reason = sycl::ext::intel::throttle_reason;
  CHECK(device.get_info<pci_address>() == "0001:2a:03.4");
  CHECK(device.get_info<uuid>()[15] == 16 && device.get_info<device_id>() == 0x56a0);
  CHECK(device.get_info<luid>()[7] == 8 && device.get_info<node_mask>() == 2);
  CHECK(device.get_info<memory_clock_rate>() == 2000 && device.get_info<memory_bus_width>() == 256);
  CHECK(device.get_info<max_mem_bandwidth>() == 64 * 2'000'000'000ULL);
  CHECK(device.get_info<current_clock_throttle_reasons>() ==
        std::vector{reason::power_cap, reason::thermal_limit});
  CHECK(device.get_info<fan_speed>() == 40);
  CHECK(device.get_info<min_power_limit>() == -1 && device.get_info<max_power_limit>() == 225000);
}

} // namespace

int main() {
  const sycl::device device = sycl::queue().get_device();
  agrees<pci_address>(device, aspect::ext_intel_pci_address);
  agrees<gpu_eu_count>(device, aspect::ext_intel_gpu_eu_count);
  agrees<gpu_eu_simd_width>(device, aspect::ext_intel_gpu_eu_simd_width);
  agrees<gpu_slices>(device, aspect::ext_intel_gpu_slices);
  agrees<gpu_subslices_per_slice>(device, aspect::ext_intel_gpu_subslices_per_slice);
  agrees<gpu_eu_count_per_subslice>(device, aspect::ext_intel_gpu_eu_count_per_subslice);
  agrees<gpu_hw_threads_per_eu>(device, aspect::ext_intel_gpu_hw_threads_per_eu);
  agrees<max_mem_bandwidth>(device, aspect::ext_intel_max_mem_bandwidth);
  agrees<device_id>(device, aspect::ext_intel_device_id);
  agrees<memory_clock_rate>(device, aspect::ext_intel_memory_clock_rate);
  agrees<memory_bus_width>(device, aspect::ext_intel_memory_bus_width);
  agrees<current_clock_throttle_reasons>(device, aspect::ext_intel_current_clock_throttle_reasons);
  agrees<fan_speed>(device, aspect::ext_intel_fan_speed);
  agrees<min_power_limit>(device, aspect::ext_intel_power_limits);
  agrees<max_power_limit>(device, aspect::ext_intel_power_limits);
  agrees<uuid>(device, aspect::ext_intel_device_info_uuid);
  agrees<luid>(device, aspect::ext_intel_device_info_luid);
  agrees<node_mask>(device, aspect::ext_intel_device_info_node_mask);
  CHECK(device.is_gpu() || !device.has(aspect::ext_intel_gpu_slices));
  if (device.get_info<sycl::info::device::name>() == "Level Zero test device")
    check_test_driver(device);
  CHECK(device.get_info<sycl::info::device::reference_count>() == 1);

  const std::size_t units = device.get_info<sycl::ext::oneapi::info::device::num_compute_units>();
  const std::size_t parts = device.has(aspect::ext_intel_gpu_eu_count_per_subslice)
                                ? device.get_info<gpu_eu_count_per_subslice>()
                                : 1;
  CHECK(units >= 1 && units * parts <= device.get_info<sycl::info::device::max_compute_units>());
  CHECK(parts > 1 || units == device.get_info<sycl::info::device::max_compute_units>());

  const sycl::id<3> groups = device.get_info<syclex::info::device::max_work_groups<3>>();
  const auto exact = device.get_info<sycl::khr::info::device::max_work_group_range<3>>();
  for (int d = 0; d < 3; ++d) CHECK(groups[d] == std::min<std::size_t>(exact[d], INT32_MAX));
  CHECK(device.get_info<syclex::info::device::max_work_groups<1>>()[0] == groups[2]);
  CHECK(device.get_info<syclex::info::device::max_global_work_groups>() == INT32_MAX);
  std::puts("ok");
}
