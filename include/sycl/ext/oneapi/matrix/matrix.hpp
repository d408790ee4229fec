// sycl_ext_oneapi_matrix, under the name of DPC++'s header.
#pragma once

#include <sycl/ext/oneapi/matrix/joint_matrix.hpp>
#include <sycl/ext/oneapi/matrix/queries.hpp>

#define SYCL_EXT_ONEAPI_MATRIX 1
