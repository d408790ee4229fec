// A fiber runs the same work-item of many groups. Each starts with its own ids and functor, and
// keeps its values at barriers, whether or not those are inlined, and whether or not other groups
// have any.
// compilers: g++ clang++-22
// env: OXSYCL_NUM_THREADS=2
#include "check.hpp"

#include <vector>

constexpr size_t groups = 600, size = 24;

__attribute__((noinline)) static void barrier_in_call(const sycl::group<2> &group) {
  sycl::group_barrier(group);
}

/// Groups have no barrier, inlined ones, ones in a call, or both kinds.
static void wait(const sycl::nd_item<2> &item, size_t round) {
  const size_t kind = item.get_group_linear_id() / 3 % 4;
  if (kind == 1 || (kind == 3 && round % 2 == 0))
    sycl::group_barrier(item.get_group());
  else if (kind != 0)
    barrier_in_call(item.get_group());
}

/// Has more live values of each kind than there are registers that a call keeps. Every step is
/// exact.
template <class Wait> static size_t churn(size_t seed, size_t rounds, Wait wait) {
  size_t a = seed, b = a * 3, c = a * 5, d = a * 7, e = a * 11, f = a * 13, g = a * 17, h = a * 19;
  double x = double(seed), y = x + 1, z = x + 2;
  long double wide = x;
  for (size_t round = 0; round < rounds; ++round) {
    wait(round);
    a += h, b ^= a, c += b, d ^= c, e += d, f ^= e, g += f, h ^= g;
    x += z, y += x, z += y, wide += z;
  }
  return a + b + c + d + e + f + g + h + size_t(x) + size_t(y) + size_t(z) + size_t(wide);
}

struct counting_kernel {
  size_t *out;
  size_t rounds;
  mutable size_t calls;

  void operator()(sycl::nd_item<2> item) const {
    const size_t i = item.get_global_linear_id();
    calls += i + 1;
    const size_t value = churn(i, rounds, [&](size_t round) { wait(item, round); });
    out[item.get_global_linear_id()] += value + calls;
  }
};

static void check_values(sycl::queue &q) {
  std::vector<size_t> out(groups * size);
  const sycl::range<2> local(4, size / 4);
  q.parallel_for(sycl::nd_range<2>(sycl::range<2>(groups / 20, 20) * local, local),
                 counting_kernel{out.data(), 5, 0})
      .wait();
  for (size_t i = 0; i < out.size(); ++i) CHECK(out[i] == churn(i, 5, [](size_t) {}) + i + 1);
}

static void check_collectives(sycl::queue &q) {
  std::vector<size_t> out(groups * size);
  q.parallel_for(sycl::nd_range<1>(groups * size, size), [p = out.data()](sycl::nd_item<1> item) {
     const size_t i = item.get_global_id(0);
     p[i] = sycl::reduce_over_group(item.get_group(), i, sycl::plus<>()) +
            sycl::exclusive_scan_over_group(item.get_group(), size_t{1}, sycl::plus<>());
   }).wait();
  for (size_t i = 0; i < out.size(); ++i)
    CHECK(out[i] == i / size * size * size + size * (size - 1) / 2 + i % size);
}

class late_group_diverges;

int main() {
  sycl::queue q{sycl::property::queue::in_order{}};
  check_values(q);
  check_collectives(q);
  // By group 9, the fibers wait inside the kernel's function for their next work-item.
  for (const size_t leaver : {size_t{0}, size_t{1}, size / 2, size - 1}) {
    const auto diverge = [&] {
      q.parallel_for<late_group_diverges>(sycl::nd_range<1>(groups * size, size),
                                          [=](sycl::nd_item<1> item) {
                                            if (item.get_global_id(0) != 9 * size + leaver)
                                              sycl::group_barrier(item.get_group());
                                          });
      q.wait_and_throw();
    };
    CHECK_THROWS(diverge, sycl::errc::kernel, {"late_group_diverges", "23 of the 24"});
    check_collectives(q);
  }
  std::puts("ok");
}
