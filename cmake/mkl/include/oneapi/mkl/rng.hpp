// oneMath's random numbers under oneMKL's names.
#pragma once

#include <oneapi/math/rng.hpp>
#include <oneapi/mkl/types.hpp>
