// A path that programs written for DPC++ include.
#pragma once

#include <sycl/ext/oneapi/experimental/complex/complex.hpp>
