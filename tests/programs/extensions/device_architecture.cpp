// sycl_ext_oneapi_device_architecture: the host's query, and the branch that a kernel takes.
#include "../../support/device_array.hpp"

namespace syclex = sycl::ext::oneapi::experimental;
using arch = syclex::architecture;
using category = syclex::arch_category;

static_assert(SYCL_EXT_ONEAPI_DEVICE_ARCHITECTURE == 1);
static_assert(arch::intel_gpu_dg2_g10 == arch::intel_gpu_12_55_8 &&
              arch::intel_gpu_adl_n < arch::intel_gpu_dg1 &&
              arch::nvidia_gpu_sm_90 < arch::nvidia_gpu_sm_90a &&
              arch::amd_gpu_gfx90c < arch::amd_gpu_gfx940 &&
              arch::amd_gpu_gfx942 < arch::amd_gpu_gfx1010);

// It has no definition, so a branch that calls it must be discarded.
SYCL_EXTERNAL void only_for_amd();

int main() {
  sycl::queue q;
  const sycl::device device = q.get_device();
  const bool is_cuda = q.get_backend() == sycl::backend::ext_oneapi_cuda;
  const bool is_native = q.get_backend() == sycl::backend::ext_oneapi_native_cpu;
  CHECK(device.ext_oneapi_architecture_is(device.get_info<syclex::info::device::architecture>()));
  CHECK(device.ext_oneapi_architecture_is(arch::x86_64) == device.is_cpu());
  CHECK(!is_cuda || device.ext_oneapi_architecture_is(category::nvidia_gpu));
  CHECK(!device.is_cpu() || !device.ext_oneapi_architecture_is(category::intel_gpu));

  const test::device_array<int> taken(q, 2);
  q.single_task([out = taken.get()] {
    syclex::if_architecture_is<category::amd_gpu>([] { only_for_amd(); })
        .else_if_architecture_is_lt<arch::nvidia_gpu_sm_70>([&] { out[0] += 1; })
        .else_if_architecture_is<arch::intel_gpu_pvc, arch::x86_64>([&] { out[0] += 2; })
        .else_if_architecture_is_ge<arch::nvidia_gpu_sm_70>([&] { out[0] += 4; })
        .else_if_architecture_is<category::nvidia_gpu>([&] { out[0] += 8; })
        .otherwise([&] { out[0] += 16; });
    syclex::if_architecture_is_le<arch::x86_64>([&] { out[1] += 1; });
    syclex::if_architecture_is_gt<arch::x86_64>([&] { out[1] += 2; });
    syclex::if_architecture_is_between<arch::x86_64, arch::intel_cpu_gnr>([&] { out[1] += 4; });
  });
  // SPIR-V is built for no architecture.
  CHECK(taken.read() == std::vector{is_native ? 2 : is_cuda ? 4 : 16, is_native ? 5 : 0});
  std::puts("ok");
}
