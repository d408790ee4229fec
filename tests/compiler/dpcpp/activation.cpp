#include "activation.hpp"

#include <sycl/ext/oneapi/experimental/bfloat16_math.hpp>

SYCL_EXTERNAL bfloat16 activation(bfloat16 x) {
  namespace syclexp = sycl::ext::oneapi::experimental;
  return syclexp::sqrt(SQUARED(syclexp::fmax(x, bfloat16(0.0F))));
}
