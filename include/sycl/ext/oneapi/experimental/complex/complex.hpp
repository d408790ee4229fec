// sycl_ext_oneapi_complex: complex numbers of half, float and double, and marrays of them.
//
// <sycl/sycl.hpp> leaves this out, because <complex> is slow to compile.
#pragma once

// Programs written for DPC++ define this themselves, to turn the extension on.
#ifndef SYCL_EXT_ONEAPI_COMPLEX
#define SYCL_EXT_ONEAPI_COMPLEX 1
#endif

#include <sycl/detail/hide_letters.hpp>

#include <sycl/ext/oneapi/experimental/complex/functions.hpp>
#include <sycl/ext/oneapi/experimental/complex/marray.hpp>
#include <sycl/ext/oneapi/experimental/complex/number.hpp>

#include <sycl/detail/restore_letters.hpp>
