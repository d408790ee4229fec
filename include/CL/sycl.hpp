// SYCL 1.2.1's header: the same API, also under the name cl::sycl.
#pragma once

#include <sycl/sycl.hpp>

// Programs of that time expect these to come with it.
#include <algorithm>
#include <cassert>
#include <iostream>

namespace cl {
namespace sycl = ::sycl;
}
