// Loops whose counters start at a work-item's id give the host's results, in rows of any length.

// compilers: oxsycl-c++
#include "../../support/check.hpp"

#include <vector>

namespace {

constexpr unsigned size = 1000;

// The inner counter starts at the outer one, and is read after its loop.
unsigned nested(const unsigned *words, int id, int step) {
  unsigned sum = 0;
  for (int outer = id; outer < 300; outer += 3 * step) {
    int inner = outer;
    for (; inner < static_cast<int>(size) && words[inner] % 29 != 0; inner += step)
      sum = 3 * sum + words[inner];
    sum += inner;
  }
  return sum;
}

// Neighbours start at neighbouring bytes, except where the remainder starts again.
unsigned by_pointer(const unsigned char *bytes, int id, int step) {
  unsigned sum = 0;
  for (const unsigned char *at = bytes + id % (step + 7); at < bytes + size - step; at += step)
    sum = 5 * sum + *at;
  return sum;
}

// The counter wraps below zero, in a different turn for each work-item.
unsigned downwards(const unsigned *words, unsigned id, unsigned step) {
  unsigned sum = 0;
  for (unsigned at = id + 500; at < size; at -= step) sum = 7 * sum + words[at];
  return sum;
}

// Each address depends on the previous load.
unsigned chain(const unsigned *words, unsigned id, unsigned step) {
  for (unsigned turn = 0; turn < step; ++turn) id = words[id] % size;
  return id;
}

template <class Loop> void check_loop(sycl::queue &q, Loop loop) {
  for (const size_t row : {16, 24, 43})
    for (const int step : {1, 13, 64}) {
      std::vector<unsigned> results(3 * row);
      auto *out = sycl::malloc_device<unsigned>(results.size(), q);
      q.parallel_for(sycl::nd_range<1>(results.size(), row), [=](sycl::nd_item<1> item) {
         const int id = static_cast<int>(item.get_global_id(0));
         if (id != 37) out[id] = loop(id, step);
       }).wait();
      q.copy(out, results.data(), results.size()).wait();
      sycl::free(out, q);
      for (int id = 0; id < static_cast<int>(results.size()); ++id)
        CHECK(id == 37 || results[id] == loop(id, step));
    }
}

} // namespace

int main() {
  sycl::queue q;
  auto *words = sycl::malloc_host<unsigned>(size, q);
  auto *bytes = sycl::malloc_host<unsigned char>(size, q);
  for (unsigned i = 0; i < size; ++i) {
    words[i] = i * 2654435761U;
    bytes[i] = words[i] >> 13;
  }
  check_loop(q, [=](int id, int step) { return nested(words, id, step); });
  check_loop(q, [=](int id, int step) { return by_pointer(bytes, id, step); });
  check_loop(q, [=](int id, int step) { return downwards(words, id, step); });
  check_loop(q, [=](int id, int step) { return chain(words, id, step); });
  sycl::free(words, q);
  sycl::free(bytes, q);
  std::puts("ok");
}
