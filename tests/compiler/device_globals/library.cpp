// A library with a variable of its own, whose kernel also uses one of the program's.
#include <sycl/ext/oneapi/device_global/device_global.hpp>
#include <sycl/queue.hpp>

using sycl::ext::oneapi::experimental::device_global;

extern device_global<int> total;
static device_global<int> calls{5};

extern "C" void call(sycl::queue &q) {
  q.single_task([] { total += ++calls; });
}

extern "C" void read_calls(sycl::queue &q, int *value) { q.copy(calls, value); }
