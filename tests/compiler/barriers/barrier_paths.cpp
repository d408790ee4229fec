// One kernel for each way that oxsycl-c++ can run it on the CPU. test_barriers.py builds this.
#include "check.hpp"

class tree_sum;
class warp_sum;
class ragged;
class endless;
class escape_time;
class recursive;
class large_private;
class lock_in_loop;
template <class T> class math;
class half_arrive;
class half_of_sub_groups;

namespace {

constexpr int items = 2048;

template <class Name, class F> void run(sycl::queue &q, int group, F f) {
  q.submit([&](sycl::handler &h) {
    const sycl::local_accessor<int> local(group, h);
    h.parallel_for<Name>(sycl::nd_range<1>(items, group),
                         [=](sycl::nd_item<1> it) { f(it, &local[0]); });
  });
  q.wait_and_throw();
}

void splits(sycl::queue &q, int *out) {
  for (const int group : {4, 8, 256}) {
    run<tree_sum>(q, group, [=](sycl::nd_item<1> it, int *sums) {
      const std::size_t me = it.get_local_id(0);
      int *mine = out + it.get_global_id(0);
      sums[me] = static_cast<int>(me);
      sycl::group_barrier(it.get_group());
      for (std::size_t half = it.get_local_range(0) / 2; half != 0; half /= 2) {
        if (me < half) sums[me] += sums[me + half];
        sycl::group_barrier(it.get_group());
      }
      *mine = sums[0];
    });
    for (int i = 0; i < items; ++i) CHECK(out[i] == group * (group - 1) / 2);
  }
}

void honours_the_sub_group_size(sycl::queue &q, int *out) {
  for (const int group : {64, 40}) {
    q.parallel_for<warp_sum>(sycl::nd_range<1>(group, group),
                             [=](sycl::nd_item<1> it) [[sycl::reqd_sub_group_size(32)]] {
                               out[it.get_global_id(0)] =
                                   sycl::reduce_over_group(it.get_sub_group(), 1, sycl::plus<>());
                             })
        .wait_and_throw();
    for (int i = 0; i < group; ++i) CHECK(out[i] == (i < 32 ? 32 : group - 32));
  }
}

// Rows of 12 end in the middle of a vector, and vectors hold parts of two sub-groups.
void counts_sub_groups_across_rows(sycl::queue &q, int *out) {
  q.parallel_for<ragged>(sycl::nd_range<2>({3, 12}, {3, 12}), [=](sycl::nd_item<2> it) {
    const sycl::sub_group lanes = it.get_sub_group();
    out[it.get_local_linear_id()] =
        static_cast<int>(lanes.get_group_linear_id() * 10000 +
                         lanes.get_local_linear_range() * 100 + lanes.get_local_linear_id());
  });
  q.wait_and_throw();
  for (int i = 0; i < 36; ++i) CHECK(out[i] == i / 16 * 10000 + (i < 32 ? 1600 : 400) + i % 16);
}

void splits_beside_an_endless_loop(sycl::queue &q, int *out, bool stuck) {
  run<endless>(q, 16, [=](sycl::nd_item<1> it, int *) {
    if (stuck)
      for (;;) sycl::group_barrier(it.get_group());
    out[it.get_global_id(0)] = 7;
  });
  for (int i = 0; i < items; ++i) CHECK(out[i] == 7);
}

int collatz_steps(unsigned n) {
  int steps = 0;
  for (; n > 1; ++steps) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
  return steps;
}

void widens_a_divergent_loop(sycl::queue &q, int *out) {
  q.parallel_for<escape_time>(sycl::range<1>(items - 3), [=](sycl::id<1> i) {
     out[i] = collatz_steps(i);
   }).wait_and_throw();
  for (int i = 0; i < items - 3; ++i) CHECK(out[i] == collatz_steps(i));
}

/// The value of the work-item 2^depth places on.
int pass_along(sycl::nd_item<1> it, int *slots, int value, int depth) {
  if (depth > 0) return pass_along(it, slots, pass_along(it, slots, value, depth - 1), depth - 1);
  slots[it.get_local_id(0)] = value;
  sycl::group_barrier(it.get_group());
  value = slots[(it.get_local_id(0) + 1) % it.get_local_range(0)];
  sycl::group_barrier(it.get_group());
  return value;
}

void falls_back_to_fibers(sycl::queue &q, int *out, int depth) {
  run<recursive>(q, 32, [=](sycl::nd_item<1> it, int *slots) {
    out[it.get_global_id(0)] = pass_along(it, slots, static_cast<int>(it.get_local_id(0)), depth);
  });
  for (int i = 0; i < items; ++i) CHECK(out[i] == (i + (1 << depth)) % 32);

  for (const int group : {16, 1024}) {
    run<large_private>(q, group, [=](sycl::nd_item<1> it, int *) {
      const int me = static_cast<int>(it.get_global_id(0));
      int own[items];
      for (int k = 0; k < items; ++k) own[k] = me + k;
      sycl::group_barrier(it.get_group());
      out[me] = own[me];
    });
    for (int i = 0; i < items; ++i) CHECK(out[i] == 2 * i);
  }
}

// SYCL does not promise that this ends, but code that was written for CPUs expects it to.
void spins_without_deadlock(sycl::queue &q, int *out) {
  out[0] = out[1] = 0;
  run<lock_in_loop>(q, 64, [=](sycl::nd_item<1> it, int *) {
    const sycl::atomic_ref<int, sycl::memory_order::acq_rel, sycl::memory_scope::device> lock(
        out[0]);
    while (lock.exchange(1) != 0) continue;
    const int ticket = out[1]++; // One address, and yet another value for each work-item.
    lock.store(0);
    sycl::group_barrier(it.get_group());
    if (ticket >= 2) out[ticket] = -ticket;
  });
  CHECK(out[1] == items);
  for (int i = 2; i < items; ++i) CHECK(out[i] == -i);
}

template <class T> void vectorises_math(sycl::queue &q) {
  constexpr int n = 100;
  T *values = sycl::malloc_shared<T>(n, q);
  const auto formula = [](T x) {
    return x < 3 ? sycl::sin(x) + sycl::cos(x + 1) : sycl::pow(sycl::log(x), sycl::exp(1 / x));
  };
  for (int i = 0; i < n; ++i) values[i] = T(i) / 8;
  q.parallel_for<math<T>>(sycl::range<1>(n),
                          [=](sycl::id<1> i) { values[i] = formula(values[i]); });
  q.wait_and_throw();
  for (int i = 0; i < n; ++i) CHECK(sycl::fabs(values[i] - formula(T(i) / 8)) < T(1e-5));
  sycl::free(values, q);
}

void names_a_divergent_kernel(sycl::queue &q, int *out) {
  const auto some_return = [=](sycl::nd_item<1> it, int *) {
    if (it.get_local_id(0) % 2 == 0) return;
    sycl::group_barrier(it.get_group());
    out[it.get_global_id(0)] = 1;
  };
  CHECK_THROWS([&] { run<half_arrive>(q, 64, some_return); }, sycl::errc::kernel,
               {"kernel half_arrive: ", "barrier"});
  const auto some_skip = [=](sycl::nd_item<1> it, int *) {
    out[it.get_global_id(0)] = sycl::reduce_over_group(it.get_sub_group(), 1, sycl::plus<>());
    if (it.get_sub_group().get_group_linear_id() == 1) sycl::group_barrier(it.get_group());
  };
  CHECK_THROWS([&] { run<half_of_sub_groups>(q, 64, some_skip); }, sycl::errc::kernel,
               {"half_of_sub_groups", "barrier"});
}

} // namespace

int main() {
  sycl::queue q([](const sycl::exception_list &errors) {
    for (const auto &error : errors) std::rethrow_exception(error);
  });
  int *out = sycl::malloc_shared<int>(items, q);
  names_a_divergent_kernel(q, out);
  splits(q, out);
  honours_the_sub_group_size(q, out);
  counts_sub_groups_across_rows(q, out);
  splits_beside_an_endless_loop(q, out, false);
  widens_a_divergent_loop(q, out);
  falls_back_to_fibers(q, out, 3);
  spins_without_deadlock(q, out);
  vectorises_math<float>(q);
  vectorises_math<double>(q);
  sycl::free(out, q);
  std::puts("ok");
}
