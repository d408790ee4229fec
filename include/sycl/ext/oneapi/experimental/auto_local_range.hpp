// sycl_ext_oneapi_auto_local_range: an nd_range whose work-group size the library chooses.
#pragma once

#include <oxsycl/oxsycl.h>
#include <sycl/range.hpp>

#define SYCL_EXT_ONEAPI_AUTO_LOCAL_RANGE 1

namespace sycl {
inline namespace ox_v2 {
namespace ext::oneapi::experimental {

template <int Dimensions> range<Dimensions> auto_range() {
  return range<Dimensions>() + std::size_t{OXSYCL_GROUP_SIZE_AUTO};
}

} // namespace ext::oneapi::experimental
} // namespace ox_v2
} // namespace sycl
