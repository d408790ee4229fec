// oneMath's random numbers for kernels, under oneMKL's names.
#pragma once

#include <oneapi/math/rng/device.hpp>
#include <oneapi/mkl/types.hpp>
