// sycl_ext_oneapi_filter_selector: each device can be named, and a bad filter is explained.

// compilers: g++
// env: ONEAPI_DEVICE_SELECTOR=*:*
#include "../../support/check.hpp"

#include <map>

using sycl::ext::oneapi::filter_selector;

int main() {
  const std::map<sycl::backend, std::string> names = {
      {sycl::backend::ext_oneapi_native_cpu, "native_cpu"},
      {sycl::backend::opencl, "opencl"},
      {sycl::backend::ext_oneapi_level_zero, "level_zero"},
      {sycl::backend::ext_oneapi_cuda, "cuda"}};
  const auto devices = sycl::device::get_devices();
  std::map<std::string, int> seen;
  for (const sycl::device &device : devices) {
    const std::string backend = names.at(device.get_backend());
    const std::string type = device.is_cpu() ? "cpu" : device.is_gpu() ? "gpu" : "accelerator";
    for (const std::string &start :
         {std::string(), backend + ":", type + ":", (backend + ":").append(type).append(":")}) {
      const filter_selector selector("hip," + start + std::to_string(seen[start]++));
      CHECK(selector.select_device() == device);
      for (const sycl::device &other : devices) CHECK((selector(other) >= 0) == (other == device));
    }
  }
  CHECK(sycl::queue(filter_selector("cpu")).get_device() == sycl::device(sycl::cpu_selector_v));
  CHECK(sycl::device(filter_selector("accelerator, cpu,gpu")) == sycl::device());

  for (const char *absent : {"host", "hip:gpu", "opencl:host", "native_cpu:gpu", "native_cpu:1"}) {
    const filter_selector selector(absent);
    CHECK_THROWS([&] { selector.select_device(); }, sycl::errc::runtime, {"no device"});
  }
  for (const char *bad : {"", "cpu,", "opencl::0", "vulkan", "cpu:opencl", "cpu:gpu", "0:0", "-1"})
    CHECK_THROWS([&] { const filter_selector refused(bad); }, sycl::errc::runtime,
                 {"not valid", bad});
  std::puts("ok");
}
