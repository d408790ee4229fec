// oneMath's sparse BLAS under oneMKL's names.
#pragma once

#include <oneapi/math/sparse_blas.hpp>
#include <oneapi/mkl/types.hpp>
