// The names that SYCL gives to scalar types.
#pragma once

#include <sycl/detail/config.hpp>
#include <sycl/half.hpp>

#include <cstdint>

// The stem of each vec and marray alias, and its element type.
// clang-format off
#define OXSYCL_ELEMENT_TYPES(EACH)                                                                 \
  EACH(char, std::int8_t) EACH(uchar, std::uint8_t)                                                \
  EACH(short, std::int16_t) EACH(ushort, std::uint16_t)                                            \
  EACH(int, std::int32_t) EACH(uint, std::uint32_t)                                                \
  EACH(long, std::int64_t) EACH(ulong, std::uint64_t)                                              \
  EACH(half, half) EACH(float, float) EACH(double, double)
// clang-format on

namespace sycl {
inline namespace ox_v2 {

using byte OXSYCL_DEPRECATED("use std::byte") = std::uint8_t;

// SYCL 1.2.1 had these, and much code still uses them.
using schar = signed char;
using uchar = unsigned char;
using ushort = unsigned short;
using uint = unsigned int;
using ulong = unsigned long;
using longlong = long long;
using ulonglong = unsigned long long;

namespace opencl {
using cl_bool = bool;
using cl_char = std::int8_t;
using cl_uchar = std::uint8_t;
using cl_short = std::int16_t;
using cl_ushort = std::uint16_t;
using cl_int = std::int32_t;
using cl_uint = std::uint32_t;
using cl_long = std::int64_t;
using cl_ulong = std::uint64_t;
using cl_half = half;
using cl_float = float;
using cl_double = double;
} // namespace opencl

// SYCL 1.2.1 had these names in namespace sycl. Its cl_bool is left out, because it would clash
// with OpenCL's below.
using opencl::cl_char, opencl::cl_uchar, opencl::cl_short, opencl::cl_ushort;
using opencl::cl_half, opencl::cl_float, opencl::cl_double;
using opencl::cl_int, opencl::cl_uint, opencl::cl_long, opencl::cl_ulong;

} // namespace ox_v2
} // namespace sycl

// Programs for the OpenCL backend use OpenCL's own scalar names without including <CL/cl.h>. These
// agree with its definitions, so they may include it too.
using sycl::opencl::cl_char, sycl::opencl::cl_uchar, sycl::opencl::cl_short;
using sycl::opencl::cl_long, sycl::opencl::cl_ulong, sycl::opencl::cl_float,
    sycl::opencl::cl_double;
using sycl::opencl::cl_ushort, sycl::opencl::cl_int, sycl::opencl::cl_uint;
using cl_bool = std::uint32_t;
