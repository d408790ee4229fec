// Makes oneMath's names those of namespace oneapi::mkl too.
#pragma once

#include <oneapi/math/types.hpp>

namespace oneapi::mkl {
using namespace math;
} // namespace oneapi::mkl
