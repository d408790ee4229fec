// sycl_ext_oneapi_profiling_tag: timing commands in a queue that need not be profiling.
#pragma once

#include <sycl/queue.hpp>

#define SYCL_EXT_ONEAPI_PROFILING_TAG 1

namespace sycl {
inline namespace ox_v2 {
namespace ext::oneapi::experimental {

inline event submit_profiling_tag(const queue &q) {
  return sycl::detail::ask_object<event, oxsycl_event>(oxsycl_queue_submit_profiling_tag,
                                                       sycl::detail::access::raw(q));
}

} // namespace ext::oneapi::experimental
} // namespace ox_v2
} // namespace sycl
