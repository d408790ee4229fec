// The value types and the built-in functions.
#pragma once

#include <sycl/bit_cast.hpp>
#include <sycl/half.hpp>
#include <sycl/multi_ptr.hpp>

namespace sycl {
inline float rsqrt(float x) { return 1 / __builtin_sqrtf(x); }
} // namespace sycl
