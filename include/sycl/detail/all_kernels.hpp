// Everything that runs inside a kernel, apart from math.
#pragma once

#include <sycl/id.hpp>
#include <sycl/item.hpp>
#include <sycl/memory_model.hpp>
#include <sycl/nd_range.hpp>
#include <sycl/range.hpp>
