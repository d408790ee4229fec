#include "units.hpp"

#include <new>

namespace {

class twin;

struct square : shape {
  CALLABLE int sides(int extra) const override { return 4 + extra; }
};

} // namespace

int shape::sides(int extra) const { return extra; }

static void unnamed_twin(sycl::queue &q, int *cell) {
  q.single_task([=] { *cell *= 10; });
}

sycl::kernel_id second_id() { return sycl::get_kernel_id<twin>(); }

void second_launch(sycl::queue &q, int *cell) {
  q.single_task<twin>([=] { *cell = 2; });
  unnamed_twin(q, cell);
}

void make_square(sycl::queue &q, shape *place) {
  q.single_task([=] { new (place) square; });
}
