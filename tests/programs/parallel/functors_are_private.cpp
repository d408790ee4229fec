// Each work-item has its own copy of the function object, which it may change, in every launch.
#include "../../support/device_array.hpp"

namespace syclex = sycl::ext::oneapi::experimental;

constexpr int items = 4096, group_size = 64, rounds = 5;
const sycl::nd_range<1> groups(items, group_size);

/// Counts `left` down, and tallies in an array that it indexes with data.
template <int Bins> struct countdown {
  int *out;
  int left = rounds;
  int bins[Bins] = {};

  __attribute__((noinline)) void tally(int bin) { ++bins[bin % Bins]; }

  /// Gives `rounds`, unless it finds what another work-item wrote.
  template <class Pause> int run(int me, Pause pause) const {
    auto &self = *const_cast<countdown *>(this);
    for (; self.left > 0; --self.left) {
      if (Bins > 1) self.tally(me);
      if (Bins == 1) ++self.bins[0];
      pause();
    }
    const int count = bins[me % Bins];
    self.bins[me % Bins] = 1000;
    return count;
  }
  int run(int me) const {
    return run(me, [] {});
  }
};

template <int Bins> struct in_range : countdown<Bins> {
  void operator()(sycl::item<1> i) const { this->out[i] += this->run(static_cast<int>(i)); }
};

template <int Bins> struct in_groups : countdown<Bins> {
  bool waits;
  void operator()(sycl::nd_item<1> item) const {
    const int me = static_cast<int>(item.get_global_id(0));
    this->out[me] += this->run(me, [&] {
      if (waits) sycl::group_barrier(item.get_group());
    });
  }
};

template <int Bins> struct in_reduction : countdown<Bins> {
  template <class Sum> void operator()(sycl::item<1> i, Sum &sum) const {
    sum += this->run(static_cast<int>(i));
  }
  template <class Sum> void operator()(sycl::nd_item<1> item, Sum &sum) const {
    sum += this->run(static_cast<int>(item.get_global_id(0)));
  }
};

struct in_hierarchy : countdown<1> {
  struct work_item : countdown<1> {
    void operator()(sycl::h_item<1> item) const { out[item.get_global_id(0)] += run(0); }
  };
  void operator()(sycl::group<1> group) const {
    group.parallel_for_work_item(work_item{{out, run(0)}});
  }
};

template <int Bins> struct in_task : countdown<Bins> {
  void operator()() const { *this->out += this->run(*this->out); }
};

template <class Launch> void check_each(sycl::queue &q, Launch launch) {
  const test::device_array<int> out(q, items);
  launch(out.get());
  CHECK(out.read() == std::vector<int>(items, rounds));
}

template <int Bins> void check_launches(sycl::queue &q) {
  check_each(q, [&](int *out) { q.parallel_for(items, in_range<Bins>{{out}}); });
  for (const bool waits : {false, true})
    check_each(q, [&](int *out) { q.parallel_for(groups, in_groups<Bins>{{out}, waits}); });

  // Enough that a GPU's threads each run several work-items.
  constexpr int many = 1 << 21;
  const test::device_array<int> sums(q, 2);
  const auto sum = [&](int index) { return sycl::reduction(sums.get() + index, sycl::plus<>()); };
  q.parallel_for(many, sum(0), in_reduction<Bins>{{nullptr}});
  q.parallel_for(groups, sum(1), in_reduction<Bins>{{nullptr}});
  CHECK(sums.read() == std::vector<int>{many * rounds, items * rounds});

  const test::device_array<int> total(q, 1);
  syclex::command_graph graph(q.get_context(), q.get_device());
  graph.add([&](sycl::handler &h) { h.single_task(in_task<Bins>{{total.get()}}); });
  const auto executable = graph.finalize();
  for (int replay = 0; replay < 3; ++replay) q.ext_oneapi_graph(executable);
  CHECK(total.read()[0] == 3 * rounds);
}

/// It has no loop, so a GPU's thread may run it for several work-items.
struct short_kernel {
  int *out;
  mutable int calls;
  void operator()(sycl::id<1> i) const { out[i] = ++calls; }
};

/// Its copy stays in memory and starts with a pointer, which LLVM's SPIR-V generator mistypes.
struct tally {
  long *data;
  long count;
  mutable long bins[4];
  void operator()() const {
    for (long i = 0; i < count; ++i) bins[data[i] & 3] += i;
    data[0] = bins[data[1] & 3];
  }
};

int main() {
  sycl::queue q;
  check_launches<1>(q);
  check_launches<160>(q);
  check_each(q, [&](int *out) {
    q.submit([&](sycl::handler &h) {
      h.parallel_for_work_group(sycl::range(items / group_size), sycl::range(group_size),
                                in_hierarchy{{out}});
    });
  });

  const test::device_array<int> out(q, 1 << 22);
  q.parallel_for(1 << 22, short_kernel{out.get(), 0});
  CHECK(out.read() == std::vector<int>(1 << 22, 1));

  const test::device_array<long> data(q, 8, 1);
  q.single_task(tally{data.get(), 8, {}});
  CHECK(data.read()[0] == 28);
  std::puts("ok");
}
