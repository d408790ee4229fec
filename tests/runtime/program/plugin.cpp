#include "units.hpp"

extern "C" __attribute__((visibility("default"))) void add_in_plugin(sycl::queue &q, int *cell) {
  q.single_task<in_plugin>([=] { *cell += 1; });
}
