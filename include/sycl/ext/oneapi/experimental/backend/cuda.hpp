// Existing programs include this path for CUDA interoperability, which <sycl/sycl.hpp> provides.
#pragma once

#include <sycl/sycl.hpp>
