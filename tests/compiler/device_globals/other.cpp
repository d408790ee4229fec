#include "shared.hpp"

#include <sycl/queue.hpp>

SYCL_EXTERNAL device_global<int> total;

SYCL_EXTERNAL int take_from_other_unit() { return own + own_on_device_only; }

void add_in_other_unit(sycl::queue &q) {
  q.single_task([] {
    own += 2;
    own_on_device_only += 20;
    total += from_archive[1];
    ++visits;
  });
}

int read_in_other_unit(sycl::queue &q) {
  int value = 0;
  q.copy(own, &value).wait();
  return value;
}
