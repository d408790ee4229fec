// oneMath's LAPACK under oneMKL's names.
#pragma once

#include <oneapi/math/lapack.hpp>
#include <oneapi/mkl/types.hpp>
