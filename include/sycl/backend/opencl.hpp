// SYCL 2020: "OpenCL backend specification". A program that includes this links OpenCL itself.
#pragma once

#include <sycl/sycl.hpp>

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#endif
#include <CL/cl.h>

#include <cstdlib>
#include <cstring>
#include <vector>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

inline void check_bundle_inputs(const context &ctxt, const std::vector<device> &devs, bool empty) {
  require_opencl(ctxt.get_backend());
  if (empty) fail(errc::invalid, "create_bundle: pass at least one program or kernel");
  const std::vector<device> members = ctxt.get_devices();
  for (const device &dev : devs) {
    bool found = false;
    for (const device &member : members) found = found || member == dev;
    if (!found) fail(errc::invalid, "create_bundle: pass only devices of the context");
  }
}

} // namespace detail
} // namespace ox_v2
} // namespace sycl

namespace sycl {
inline namespace ox_v2 {
namespace opencl {

/// When making an executable bundle, this links together the programs that are not yet executables.
template <bundle_state State>
kernel_bundle<State> create_bundle(const context &ctxt, const std::vector<device> &devs,
                                   const std::vector<::cl_program> &clPrograms) {
  detail::check_bundle_inputs(ctxt, devs, clPrograms.empty());
  std::vector<const oxsycl_device *> devices;
  devices.reserve(devs.size());
  for (const device &dev : devs) devices.push_back(detail::access::raw(dev));
  std::vector<std::uintptr_t> natives;
  natives.reserve(clPrograms.size());
  for (::cl_program program : clPrograms) natives.push_back(detail::native_bits(program));
  auto desc = detail::sized<oxsycl_build_desc>();
  desc.devices = devices.data();
  desc.device_count = devices.size();
  return detail::ask_object<kernel_bundle<State>, oxsycl_bundle>(
      oxsycl_bundle_import, detail::backend_code<backend::opencl>(), detail::access::raw(ctxt),
      natives.data(), natives.size(), oxsycl_owned{}, static_cast<std::uint32_t>(State), &desc);
}

inline kernel_bundle<bundle_state::executable>
create_bundle(const context &ctxt, const std::vector<device> &devs,
              const std::vector<::cl_kernel> &clKernels) {
  detail::check_bundle_inputs(ctxt, devs, clKernels.empty());
  std::vector<kernel_bundle<bundle_state::executable>> bundles;
  bundles.reserve(clKernels.size());
  for (::cl_kernel native : clKernels)
    bundles.push_back(make_kernel<backend::opencl>(native, ctxt).get_kernel_bundle());
  return join(bundles);
}

/// The library's message for a failed call reads "clCall failed with CL_NAME (code)".
inline ::cl_int get_error_code(const sycl::exception &error) {
  const char *failure = std::strstr(error.what(), " failed with CL_");
  if (!failure) failure = std::strstr(error.what(), " failed with OpenCL error ");
  const char *code = failure ? std::strchr(failure, '(') : nullptr;
  return code ? static_cast<::cl_int>(std::strtol(code + 1, nullptr, 10)) : CL_SUCCESS;
}

} // namespace opencl
} // namespace ox_v2
} // namespace sycl
