// SYCL 2020: "OpenCL backend specification". A program that includes this links OpenCL itself.
#pragma once

#include <sycl/sycl.hpp>

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#endif
#include <CL/cl.h>

#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

namespace sycl::detail {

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

template <typename T>
T opencl_build_info(::cl_program program, ::cl_device_id dev, ::cl_program_build_info name) {
  T value{};
  clGetProgramBuildInfo(program, dev, name, sizeof value, &value, nullptr);
  return value;
}

/// Throws with the log of `program`, which may be null.
inline void check_opencl_build(const char *call, ::cl_int status, ::cl_program program,
                               ::cl_device_id dev) {
  if (status == CL_SUCCESS) return;
  std::size_t size = 0;
  if (program) clGetProgramBuildInfo(program, dev, CL_PROGRAM_BUILD_LOG, 0, nullptr, &size);
  std::string log(size, '\0');
  if (size) clGetProgramBuildInfo(program, dev, CL_PROGRAM_BUILD_LOG, size, log.data(), nullptr);
  const std::string message =
      call + (" failed with OpenCL error (" + std::to_string(status) + ")\n" + log);
  fail(errc::build, message.c_str());
}

/// Compiles the parts that need it, and links them all into one executable.
template <bundle_state State>
kernel_bundle<State> link_opencl(const context &ctxt, ::cl_device_id dev,
                                 const std::vector<::cl_program> &parts) {
  for (::cl_program part : parts) {
    if (opencl_build_info<::cl_program_binary_type>(part, dev, CL_PROGRAM_BINARY_TYPE) !=
        CL_PROGRAM_BINARY_TYPE_NONE)
      continue;
    const ::cl_int status = clCompileProgram(part, 0, nullptr, "-cl-kernel-arg-info", 0, nullptr,
                                             nullptr, nullptr, nullptr);
    check_opencl_build("clCompileProgram", status, part, dev);
  }
  struct owner {
    ::cl_program program;
    ~owner() {
      if (program) clReleaseProgram(program);
    }
  };
  ::cl_context native = get_native<backend::opencl>(ctxt);
  ::cl_int status = CL_SUCCESS;
  const owner linked{clLinkProgram(native, 0, nullptr, "", static_cast<::cl_uint>(parts.size()),
                                   parts.data(), nullptr, nullptr, &status)};
  clReleaseContext(native);
  check_opencl_build("clLinkProgram", status, linked.program, dev);
  return make_kernel_bundle<backend::opencl, State>(linked.program, ctxt);
}

} // namespace sycl::detail

namespace sycl::opencl {

/// The programs that are not executables yet are linked together.
template <bundle_state State>
kernel_bundle<State> create_bundle(const context &ctxt, const std::vector<device> &devs,
                                   const std::vector<::cl_program> &clPrograms) {
  detail::check_bundle_inputs(ctxt, devs, clPrograms.empty());
  ::cl_device_id dev = get_native<backend::opencl>(ctxt.get_devices().front());
  // It is a root device, which lives without a reference.
  clReleaseDevice(dev);
  std::vector<kernel_bundle<State>> bundles;
  std::vector<::cl_program> parts;
  for (::cl_program program : clPrograms) {
    if (State == bundle_state::executable &&
        detail::opencl_build_info<::cl_program_binary_type>(program, dev, CL_PROGRAM_BINARY_TYPE) !=
            CL_PROGRAM_BINARY_TYPE_EXECUTABLE)
      parts.push_back(program);
    else
      bundles.push_back(make_kernel_bundle<backend::opencl, State>(program, ctxt));
  }
  if (!parts.empty()) bundles.push_back(detail::link_opencl<State>(ctxt, dev, parts));
  return join(bundles);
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

} // namespace sycl::opencl
