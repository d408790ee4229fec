// sycl_ext_oneapi_group_load_store: each placement, for work-groups and sub-groups.
#include "../../support/device_array.hpp"

namespace syclexp = sycl::ext::oneapi::experimental;
using syclexp::group_load;
using syclexp::group_store;
using syclexp::properties;

static_assert(SYCL_EXT_ONEAPI_GROUP_LOAD_STORE == 1);

constexpr long group_size = 64, count = 4, total = group_size * count;

// `in[i]` is `first + i`. Loading blocks and storing stripes transposes the array.
template <class Group>
void move(Group g, const int *in, long first, long *out, test::kernel_checks::recorder expect) {
  const long me = g.get_local_linear_id(), size = g.get_local_linear_range();
  float one = 0;
  group_load(g, in, one);
  sycl::int4 block(0);
  group_load(g, in, block, properties{syclexp::alignment<16>, syclexp::data_placement_blocked});
  short stripe[3] = {};
  group_load(g, std::make_reverse_iterator(in + total), sycl::span<short, 3>(stripe),
             properties{syclexp::data_placement_striped, syclexp::full_group});
  expect(one == static_cast<float>(first + me) && block[0] == first + 4 * me &&
         block[3] == first + 4 * me + 3 && stripe[2] == first + total - 1 - me - 2 * size);

  group_store(g, block, out,
              properties{syclexp::data_placement_striped, syclexp::contiguous_memory});
  sycl::group_barrier(g);
  expect(out[me] == first + 4 * me && out[3 * size + me] == first + 4 * me + 3);
  sycl::group_barrier(g);
  group_store(g, sycl::span<const short, 3>(stripe), out);
  group_store(g, one, out + 3 * size);
  sycl::group_barrier(g);
  expect(out[3 * me + 1] == stripe[1] && out[3 * size + me] == first + me);
}

int main() {
  sycl::queue q{sycl::property::queue::in_order()};
  const test::device_array<int> input(q, 2 * total);
  const test::device_array<long> output(q, total);
  const test::kernel_checks checks(q);
  q.parallel_for(2 * total, [in = input.get()](std::size_t i) { in[i] = static_cast<int>(i); });
  q.submit([&](sycl::handler &h) {
    const sycl::local_accessor<int> tile(group_size, h);
    h.parallel_for(
        sycl::nd_range<2>({2, group_size / 2}, {2, group_size / 2}),
        [=, in = input.get(), out = output.get(), expect = checks.get()](sycl::nd_item<2> it) {
          move(it.get_group(), in, 0, out, expect);
          sycl::group_barrier(it.get_group());
          const sycl::sub_group g = it.get_sub_group();
          const long first = count * g.get_group_linear_id() * g.get_local_linear_range();
          move(g, in + first, first, out + first, expect);

          const int me = static_cast<int>(it.get_local_linear_id());
          group_store(it.get_group(), me, tile.get_multi_ptr<sycl::access::decorated::yes>());
          int back = -1;
          group_load(it.get_group(), tile.begin(), back);
          expect(back == me);
        });
  });
  checks.verify();
  std::puts("ok");
}
