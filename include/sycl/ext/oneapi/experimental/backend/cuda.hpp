// Where existing programs look for CUDA interoperability, which <sycl/sycl.hpp> already has.
#pragma once

#include <sycl/sycl.hpp>
