// SYCL 1.2.1's header: the same API, also under the name cl::sycl.
#pragma once

#include <sycl/sycl.hpp>

namespace cl {
namespace sycl = ::sycl;
}
