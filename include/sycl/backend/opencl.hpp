// SYCL 2020: "OpenCL backend specification". A program that includes this links OpenCL itself.
#pragma once

#include <sycl/sycl.hpp>

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#endif
#include <CL/cl.h>

#include <cstdlib>
#include <cstring>

namespace sycl::opencl {

/// The library's message for a failed call reads "clCall failed with CL_NAME (code)".
inline ::cl_int get_error_code(const sycl::exception &error) {
  const char *failure = std::strstr(error.what(), " failed with CL_");
  const char *code = failure ? std::strchr(failure, '(') : nullptr;
  return code ? static_cast<::cl_int>(std::strtol(code + 1, nullptr, 10)) : CL_SUCCESS;
}

} // namespace sycl::opencl
