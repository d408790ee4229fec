// oneMath's BLAS under oneMKL's names.
#pragma once

#include <oneapi/math/blas.hpp>
#include <oneapi/mkl/types.hpp>

// In oneMKL a routine that names no layout is column-major.
namespace oneapi::math::blas {
using namespace column_major;
} // namespace oneapi::math::blas
