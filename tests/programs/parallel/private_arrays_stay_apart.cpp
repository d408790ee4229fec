// Each work-item sees only its own private arrays, however it reaches their elements.
// backends: native_cpu
// compilers: oxsycl-c++
// flags: -O2
#include "check.hpp"

#include <cstring>

struct pair {
  int first, second;
};

/// `wait` is a barrier or nothing. `length` is at most 12, and `table` has as many elements.
template <class Wait> long work(int id, int length, const int *table, Wait wait) {
  int copied[12], constants[] = {3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8};
  short filled[3][12];
  pair pairs[12];
  double large[100] = {};
  std::memcpy(copied, table, length * sizeof(int));
  std::memset(filled, id, sizeof filled);
  for (int i = 0; i < length; ++i) {
    pairs[i].first = copied[i] * id, pairs[i].second = constants[i] - id;
    filled[(id + i) % 3][i] = static_cast<short>(i);
    large[i * 8L] = id + i;
  }
  wait();
  if (id % 3 != 0) constants[id % length] += id;
  std::memcpy(copied, constants, (id % length) * sizeof(int));
  const int *chosen = id % 2 != 0 ? &copied[id % length] : &copied[length - 1];
  wait();
  long sum = *chosen;
  for (const int *at = copied + length; at > copied + id % 4;) sum = 3 * sum + *--at;
  for (int i = 0; i < length; ++i) {
    sum += pairs[(i + id) % length].first ^ pairs[i].second;
    sum += filled[i % 3][i] * static_cast<long>(large[i * 4L]);
  }
  return sum;
}

int main(int argc, char **) {
  sycl::queue q;
  constexpr int count = 336;
  const int length = 10 + argc;
  int *table = sycl::malloc_shared<int>(length, q);
  long *out = sycl::malloc_shared<long>(count, q);
  for (int i = 0; i < length; ++i) table[i] = 7 * i - 20;
  const auto verify = [&] {
    q.wait();
    for (int id = 0; id < count; ++id) CHECK(out[id] == work(id, length, table, [] {}));
    q.fill(out, 0L, count).wait();
  };
  q.parallel_for(sycl::range<1>(count),
                 [=](sycl::id<1> i) { out[i] = work(static_cast<int>(i), length, table, [] {}); });
  verify();
  for (const size_t size : {48, 21, 3}) {
    q.parallel_for(sycl::nd_range<1>(count, size), [=](sycl::nd_item<1> it) {
      const int id = static_cast<int>(it.get_global_id(0));
      out[id] = work(id, length, table, [&] { sycl::group_barrier(it.get_group()); });
    });
    verify();
  }
  sycl::free(table, q);
  sycl::free(out, q);
  std::puts("ok");
}
