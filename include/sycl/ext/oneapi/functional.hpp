// The names that SYCL's function objects had in DPC++ before SYCL 2020 adopted them.
#pragma once

#include <sycl/functional.hpp>

namespace sycl {
inline namespace ox_v2 {
namespace ext::oneapi {

using sycl::bit_and;
using sycl::bit_or;
using sycl::bit_xor;
using sycl::logical_and;
using sycl::logical_or;
using sycl::maximum;
using sycl::minimum;
using sycl::multiplies;
using sycl::plus;

} // namespace ext::oneapi
} // namespace ox_v2
} // namespace sycl
