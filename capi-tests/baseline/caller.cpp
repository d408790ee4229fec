// A program that is built against a later release's headers, and linked with library.cpp.
#include "library.hpp"

#include <cstdio>
#include <cstring>

static bool complains() {
  try {
    complain();
  } catch (const sycl::exception &e) {
    return e.code() == sycl::errc::profiling && std::strcmp(e.what(), "complaint") == 0;
  }
}

int main() {
  const sycl::property_list in_order{sycl::property::queue::in_order{}};
  sycl::queue q = open_queue(in_order);
  sycl::queue own(in_order);
  int *sum = sycl::malloc_shared<int>(1, q);
  // This fill and the one in `clear` are two functions, and call one copy of the same helpers.
  own.fill(sum, 7, 1).wait();
  clear(q, sum);
  std::vector<int> cells(64);
  {
    sycl::buffer<int> buffer(cells);
    fill_and_reverse(q, buffer, 3);
    q.submit([&](sycl::handler &h) { add_up(h, sycl::accessor(buffer, h), sum); }).wait();
  }
  const bool right = library_layouts() == layouts_here() && q.is_in_order() && cells[0] == 45 &&
                     *sum == 3 * 63 * 32 && complains();
  sycl::free(sum, q);
  std::puts(right ? "ok" : "wrong result");
}
