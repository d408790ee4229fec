// A C++ library of the first release, whose interface has SYCL's classes in it. It never changes.
#pragma once

#include <sycl/sycl.hpp>

#include <vector>

template <class... Classes> static std::vector<std::size_t> layouts_of() {
  return {sizeof(Classes)..., alignof(Classes)...};
}

/// As the headers of the calling unit have them.
static inline std::vector<std::size_t> layouts_here() {
  using namespace sycl;
  return layouts_of<platform, device, context, queue, event, handler, interop_handle, exception,
                    exception_list, property_list, kernel, kernel_id, kernel_handler, stream,
                    kernel_bundle<bundle_state::executable>, buffer<int, 3>, accessor<int, 3>,
                    host_accessor<int, 3>, local_accessor<int, 3>,
                    usm_allocator<int, usm::alloc::host>, range<3>, id<3>, item<3>, nd_range<3>,
                    half, vec<float, 3>, marray<float, 3>,
                    ext::oneapi::experimental::command_graph<>>();
}

std::vector<std::size_t> library_layouts();

sycl::queue open_queue(const sycl::property_list &properties);

/// Sets each cell to `factor` times its index, and reverses each run of 16.
void fill_and_reverse(sycl::queue &q, sycl::buffer<int> &cells, int factor);

/// The group's command adds the cells to `*sum`.
void add_up(sycl::handler &h, const sycl::accessor<int> &cells, int *sum);

void clear(sycl::queue &q, int *value);

[[noreturn]] void complain();
