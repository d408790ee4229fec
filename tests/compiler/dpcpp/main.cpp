// A program written for DPC++, with its include paths, macros and older spellings.
#include <sycl/sycl.hpp>

#include <sycl/ext/oneapi/device_global/device_global.hpp>
#include <sycl/ext/oneapi/experimental/builtins.hpp>
#include <sycl/ext/oneapi/experimental/enqueue_functions.hpp>
#include <sycl/ext/oneapi/experimental/graph.hpp>
#include <sycl/ext/oneapi/experimental/virtual_functions.hpp>
#include <sycl/ext/oneapi/free_function_queries.hpp>
#include <sycl/ext/oneapi/group_local_memory.hpp>
#include <sycl/ext/oneapi/kernel_properties/properties.hpp>
#include <sycl/ext/oneapi/properties/properties.hpp>
#include <sycl/feature_test.hpp>
#include <sycl/half_type.hpp>

#include "activation.hpp"

#if !(SYCL_EXT_ONEAPI_BFLOAT16_MATH_FUNCTIONS && SYCL_EXT_ONEAPI_DEVICE_GLOBAL &&                  \
      SYCL_EXT_ONEAPI_ENQUEUE_BARRIER && SYCL_EXT_ONEAPI_FREE_FUNCTION_QUERIES &&                  \
      SYCL_EXT_ONEAPI_LOCAL_MEMORY)
#error a feature-test macro is missing
#endif

#ifdef __SYCL_DEVICE_ONLY__
#define CONSTANT __attribute__((opencl_constant))
#else
#define CONSTANT
#endif

namespace oneapi = sycl::ext::oneapi;
namespace syclexp = sycl::ext::oneapi::experimental;

static syclexp::device_global<float[2]> sums;

static void sum_group() {
  const auto item = syclexp::this_nd_item<1>();
  auto &tile = *oneapi::group_local_memory_for_overwrite<bfloat16[8]>(syclexp::this_group<1>());
  tile[item.get_local_id(0)] = activation(static_cast<float>(item.get_global_id(0)) - 4);
  sycl::group_barrier(oneapi::this_work_item::get_work_group<1>());
  if (syclexp::this_sub_group().get_group_linear_id() + item.get_local_id(0) != 0) return;
  for (const bfloat16 x : tile) sums[item.get_group(0)] += x;
}

int main() {
  sycl::queue q;
  assert(std::strlen(q.get_device().get_info<sycl::info::device::name>().c_str()) > 0);
  q.parallel_for(sycl::nd_range<1>(16, 8),
                 [](sycl::nd_item<1>) [[intel::kernel_args_restrict]] { sum_group(); });
  q.ext_oneapi_submit_barrier();
  q.parallel_for(1, [](sycl::id<1> i) {
    static const CONSTANT char format[] = "%lu: %.1f %.1f\n";
    syclexp::printf(format, i[0], sums[0], sums[1]);
  });
  q.wait();
}
