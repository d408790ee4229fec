// What first_unit.cpp, second_unit.cpp and plugin.cpp share.
#pragma once

#include <sycl/sycl.hpp>

#define CALLABLE                                                                                   \
  SYCL_EXT_ONEAPI_FUNCTION_PROPERTY(sycl::ext::oneapi::experimental::indirectly_callable)

struct shape {
  CALLABLE virtual int sides(int extra) const;
};

// Each defines names that first_unit.cpp has too.
sycl::kernel_id second_id();
void second_launch(sycl::queue &q, int *cell);
// The derived class, and every vtable, are in second_unit.cpp alone.
void make_square(sycl::queue &q, shape *place);

class in_plugin;
