// A path that programs written for DPC++ include.
#pragma once

#include <sycl/ext/oneapi/kernel_properties.hpp>
