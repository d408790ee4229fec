// A device function that comes from a static library.
#pragma once

#include <sycl/ext/oneapi/bfloat16.hpp>

using sycl::ext::oneapi::bfloat16;

#define SQUARED(x)                                                                                 \
  ((x) * /* a macro of several lines, */                                                           \
   (x))

SYCL_EXTERNAL bfloat16 activation(bfloat16 x);
