// Ranged, placeholder, scalar, local, host-task and legacy accessors reach the right elements.
#define OXSYCL_NO_DEPRECATION_WARNINGS
#include "../../support/check.hpp"

#include <CL/sycl.hpp>

#include <algorithm>
#include <numeric>
#include <unordered_set>

using mode = cl::sycl::access::mode;
using ints = std::vector<int>;

void ranged(sycl::queue &q) {
  ints data(60);
  std::iota(data.begin(), data.end(), 0);
  sycl::buffer<int, 3> cube(data.data(), {3, 4, 5});
  sycl::buffer<int> copy(8);
  q.submit([&](sycl::handler &h) {
    sycl::accessor part(cube, h, {2, 2, 2}, {1, 1, 2});
    sycl::accessor out(copy, h, sycl::write_only, sycl::no_init);
    CHECK(out.has_property<sycl::property::no_init>() && !out.is_placeholder());
    h.single_task([=] {
      const sycl::accessor<const int, 3> readable = part;
      int *next = out.begin();
      for (int value : readable) *next++ = value;
      part[1][0][1] = -1;
      part[{0, 1, 0}] = -2;
      *part.rbegin() = *part.get_pointer() - 3;
    });
  });
  const sycl::host_accessor got(copy);
  CHECK(ints(got.begin(), got.end()) == ints{27, 28, 32, 33, 47, 48, 52, 53});
  const sycl::host_accessor part(cube, sycl::range(2, 2, 2), sycl::id(1, 1, 2));
  CHECK(part.get_pointer()[48] == -1 && part.get_pointer()[32] == -2 && part[1][1][1] == -3);
  std::sort(part.begin(), part.end());
  CHECK(ints(part.cbegin(), part.cend()) == ints{-3, -2, -1, 27, 28, 33, 47, 52} &&
        part.get_pointer()[29] == 29);
}

void placeholders_and_scalars(sycl::queue &q) {
  sycl::buffer<int> buf(4);
  sycl::accessor<int, 0> first(buf), copy = first, none;
  CHECK(first.is_placeholder() && first.size() == 1 && none.empty() && first == copy &&
        first != none);
  CHECK(std::unordered_set<sycl::accessor<int, 0>>{first, copy, none}.size() == 2);
  none.swap(copy);
  CHECK(none == first && copy.empty());
  q.fill(sycl::accessor(buf), 3);
  for (int round = 0; round < 2; ++round)
    q.submit([&](sycl::handler &h) {
      h.require(first);
      h.single_task([=] { first = first * 2 + int(copy.size()); });
    });
  CHECK(sycl::host_accessor<int, 0>(buf) == 12);

  // The second host task reaches its accessor through the heap.
  q.submit([&](sycl::handler &h) {
    sycl::accessor data(buf, h, sycl::read_write_host_task);
    h.host_task([=, expected = q.get_backend()](sycl::interop_handle handle) {
      data[1] = handle.get_backend() == expected;
    });
  });
  q.submit([&](sycl::handler &h) {
    h.host_task(
        [data = std::make_shared<sycl::accessor<int, 1, mode::read_write, sycl::target::host_task>>(
             buf, h)] { (*data)[2] += (*data)[1]; });
  });
  const auto got = buf.get_host_access(sycl::read_only);
  CHECK(ints(got.begin(), got.end()) == ints{12, 1, 4, 3});
}

void local_and_legacy(sycl::queue &q) {
  const ints weights{1, 2, 3, 4};
  sycl::buffer<int> constants(weights.data(), 4), transposed(4), total(1);
  total.get_access<mode::discard_write>()[0] = 0;
  q.submit([&](sycl::handler &h) {
    auto in = constants.get_access<mode::read, sycl::target::constant_buffer>(h);
    auto out = transposed.get_access<mode::discard_write>(h);
    auto sum = total.get_access<mode::atomic>(h);
    sycl::local_accessor<char> unaligned(3, h);
    sycl::local_accessor<int, 2> tile({2, 2}, h);
    sycl::local_accessor<int, 0> scale(h);
    sycl::accessor<int, 1, mode::read_write, sycl::target::local> old(4, h);
    CHECK(tile == tile && tile != sycl::local_accessor<int, 2>({2, 2}, h) &&
          tile.byte_size() == 16);
    h.parallel_for(sycl::nd_range<2>({2, 2}, {2, 2}), [=](sycl::nd_item<2> it) {
      const std::size_t i = it.get_local_linear_id();
      if (i == 0) scale = 10, unaligned[2] = 1;
      tile[it.get_local_id()] = old[i] = in[i];
      sycl::group_barrier(it.get_group());
      const sycl::local_accessor<const int, 2> readable = tile;
      out[i] = readable[it.get_local_id(1)][it.get_local_id(0)] * scale + unaligned[2];
      sum[0].fetch_add(old.get_pointer()[3 - int(i)]);
    });
  });
  const auto got = transposed.get_access<mode::read>(sycl::range(3), sycl::id(1));
  CHECK(got.get_count() == 3 && got[0] == 31 && got[1] == 21 && got[2] == 41);
  CHECK(total.get_host_access()[0] == 10);
}

int main() {
  sycl::queue q;
  ranged(q);
  placeholders_and_scalars(q);
  local_and_legacy(q);
  std::puts("ok");
}
