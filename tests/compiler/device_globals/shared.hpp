// What the units of test_device_globals.py have in common.
#pragma once

#include <sycl/ext/oneapi/device_global/device_global.hpp>

using sycl::ext::oneapi::experimental::device_global;

SYCL_EXTERNAL extern device_global<int> total;
extern device_global<int[2]> from_archive;
inline device_global<int> visits;
// Each unit has its own.
static device_global<int> own{10};
static device_global<int> own_on_device_only{100};

SYCL_EXTERNAL int take_from_other_unit();
void add_in_other_unit(sycl::queue &q);
int read_in_other_unit(sycl::queue &q);
