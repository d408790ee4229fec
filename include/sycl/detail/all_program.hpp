// Kernels as objects: ids, bundles, specialization constants and the extensions around them.
#pragma once

#include <sycl/kernel.hpp>
#include <sycl/kernel_bundle.hpp>
#include <sycl/kernel_bundle_functions.hpp>
#include <sycl/kernel_handler.hpp>

#include <sycl/ext/oneapi/free_function_kernels.hpp>
#include <sycl/ext/oneapi/kernel_compiler.hpp>
#include <sycl/ext/oneapi/kernel_properties.hpp>
#include <sycl/ext/oneapi/properties.hpp>
