// oneMath's Fourier transforms under oneMKL's names.
#pragma once

#include <oneapi/math/dft.hpp>
#include <oneapi/mkl/types.hpp>
