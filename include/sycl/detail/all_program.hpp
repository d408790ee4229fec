// Kernels as objects: ids, bundles, specialization constants and the extensions around them.
#pragma once

#include <sycl/kernel_handler.hpp>

#include <sycl/ext/oneapi/kernel_properties.hpp>
#include <sycl/ext/oneapi/properties.hpp>
