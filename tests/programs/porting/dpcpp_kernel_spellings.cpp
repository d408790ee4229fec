// Kernel code that DPC++ accepts.
// flags: -Werror -DSYCL2020_DISABLE_DEPRECATION_WARNINGS
#include "../../support/device_array.hpp"

namespace oneapi = sycl::ext::oneapi;
namespace syclex = oneapi::experimental;

SYCL_EXTERNAL extern "C" int twice(int x) { return 2 * x; }
extern SYCL_EXTERNAL int thrice(int x);
int SYCL_EXTERNAL thrice(int x) { return 3 * x; }

struct lanes : sycl::sub_group {
  lanes() : sycl::sub_group() {}

  /// Passes each work-item's value to the one before it, through memory.
  int rotate(int *slots, int value) const {
    slots[get_local_linear_id()] = value;
    barrier();
    return slots[(get_local_linear_id() + 1) % get_local_linear_range()];
  }
};
static_assert(!std::is_default_constructible_v<sycl::sub_group>);

bool braces_work(int one) {
  sycl::float4 colour{1, 1, 1, 1};
  colour += {2, 2, 2, 6 * one};
  colour.lo() *= {2, 3};
  sycl::marray<int, 2> pair{5, 6};
  pair -= {one, 2};
  const sycl::vec<float, 1> from_int{one + 4};
  const sycl::vec<char, 1> from_float{from_int[0] / 2};
  return colour.x() == 6 && colour.y() == 9 && colour.w() == 7 && pair[0] == 4 && pair[1] == 4 &&
         from_int[0] == 5 && from_float[0] == 2;
}

int main(int argc, char **) {
  constexpr int size = 32;
  sycl::nd_range<1> space;
  CHECK(space.get_global_range().size() == 0 && space.get_group_range().size() == 0);
  space = {std::size_t{2} * size, size};

  sycl::queue q;
  const test::device_array<int> memory(q, std::size_t{2} * size);
  const test::kernel_checks checks(q);
  q.parallel_for(space, [=, expect = checks.get(), slots = memory.get()](sycl::nd_item<1> item) {
    const int id = static_cast<int>(item.get_global_id(0));
    expect(twice(id) + thrice(id) == 5 * id);
    expect(braces_work(argc));

    const int sum = sycl::reduce_over_group(item.get_group(), 2, oneapi::plus<>());
    const int last = sycl::reduce_over_group(item.get_group(), id, oneapi::maximum<int>());
    expect(sum == 2 * size && last == (id | (size - 1)));

    expect(syclex::this_nd_item<1>() == item && syclex::this_id<1>() == item.get_global_id());
    const sycl::item<1, false> plain = syclex::this_item<1>();
    expect(plain.get_id() == item.get_global_id() && plain.get_range() == item.get_global_range());

    const sycl::sub_group peers = syclex::this_sub_group();
    const int lane = static_cast<int>(peers.get_local_linear_id());
    const int next = (lane + 1) % static_cast<int>(peers.get_local_linear_range());
    expect(lanes().rotate(slots + id - lane, id) == id - lane + next);
  });
  checks.verify();
  std::puts("ok");
}
