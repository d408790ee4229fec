// The SYCL 2020 API.
#pragma once

#include <sycl/detail/config.hpp>
#include <sycl/detail/hide_letters.hpp>
#include <sycl/detail/runtime/module.hpp>

#include <sycl/accessor.hpp>
#include <sycl/buffer.hpp>
#include <sycl/context.hpp>
#include <sycl/device.hpp>
#include <sycl/device_selector.hpp>
#include <sycl/event.hpp>
#include <sycl/exception.hpp>
#include <sycl/handler.hpp>
#include <sycl/image.hpp>
#include <sycl/interop.hpp>
#include <sycl/platform.hpp>
#include <sycl/property_list.hpp>
#include <sycl/queue.hpp>
#include <sycl/stream.hpp>
#include <sycl/usm.hpp>
#include <sycl/usm_allocator.hpp>

#include <sycl/ext/intel/usm_pointers.hpp>
#include <sycl/ext/oneapi/enqueue_functions.hpp>
#include <sycl/ext/oneapi/experimental/async_alloc/async_alloc.hpp>
#include <sycl/ext/oneapi/functional.hpp>
#include <sycl/ext/oneapi/graph.hpp>
#include <sycl/ext/oneapi/matrix/matrix.hpp>
#include <sycl/ext/oneapi/queue_hints.hpp>

#include <sycl/detail/all_kernels.hpp>
#include <sycl/detail/all_math.hpp>
#include <sycl/detail/all_program.hpp>
#include <sycl/detail/all_queries.hpp>

#include <sycl/detail/restore_letters.hpp>

#include <sycl/detail/standard_headers.hpp>
