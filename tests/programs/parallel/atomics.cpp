// Atomic operations return the right old values, and lose no update under contention.
#define OXSYCL_NO_DEPRECATION_WARNINGS
#include "../../support/device_array.hpp"

#include <climits>
#include <limits>

using sycl::memory_order;
using sycl::memory_scope;
using sycl::access::address_space;

template <class T, memory_order Order = memory_order::relaxed,
          address_space Space = address_space::generic_space>
using Ref = sycl::atomic_ref<T, Order, memory_scope::device, Space>;

static_assert(Ref<int, memory_order::acq_rel>::default_read_order == memory_order::acquire);
static_assert(Ref<int, memory_order::acq_rel>::default_write_order == memory_order::release);
static_assert(std::is_same_v<Ref<int *>::difference_type, std::ptrdiff_t>);

template <class Atomic> void each_operation(Atomic a, test::kernel_checks::recorder expect) {
  using T = typename Atomic::value_type;
  a = 12;
  expect(a.exchange(10) == 12 && a.fetch_add(5) == 10 && a.fetch_sub(3) == 15 && a.load() == 12);
  expect(a.fetch_min(20) == 12 && a.fetch_min(4) == 12 && a.fetch_max(9) == 4 && (a += 1) == 10);
  T guess = 3;
  expect(!a.compare_exchange_strong(guess, 7) && guess == 10);
  expect(a.compare_exchange_strong(guess, 7, memory_order::acq_rel, memory_order::acquire));
  if constexpr (std::is_signed_v<T>) expect(a.fetch_min(-2) == 7 && a.fetch_max(7) == -2);
  if constexpr (std::is_integral_v<T>) {
    expect(a++ == 7);
    expect(--a == 7);
    expect((a &= 5) == 5 && (a |= 8) == 13 && (a ^= 1) == 12);
  }
}

template <class T> void operations(sycl::queue &q) {
  const test::device_array<T> cells(q, 2);
  const test::kernel_checks checks(q);
  q.submit([&](sycl::handler &h) {
    const sycl::local_accessor<T> local(1, h);
    h.parallel_for(sycl::nd_range<1>(1, 1), [=, global = cells.get(),
                                             expect = checks.get()](sycl::nd_item<1>) {
      each_operation(Ref<T>(global[0]), expect);
      each_operation(Ref<T, memory_order::seq_cst, address_space::global_space>(global[1]), expect);
      each_operation(Ref<T, memory_order::acq_rel, address_space::local_space>(local[0]), expect);
    });
  });
  checks.verify();
}

/// On a GPU the order, the scope and the address space each choose other instructions.
template <class T, memory_scope Scope> void orders(sycl::queue &q) {
  const test::device_array<T> cells(q, 1);
  const test::kernel_checks checks(q);
  q.submit([&](sycl::handler &h) {
    const sycl::local_accessor<T> local(1, h);
    h.parallel_for(sycl::nd_range<1>(1, 1), [=, global = cells.get(),
                                             expect = checks.get()](sycl::nd_item<1> it) {
      // The compiler cannot tell which space the pointer is in.
      for (size_t turn = 0; turn < 2 * it.get_local_range(0); ++turn) {
        T &cell = turn == 0 ? *global : local[0];
        each_operation(sycl::atomic_ref<T, memory_order::relaxed, Scope>(cell), expect);
        const sycl::atomic_ref<T, memory_order::acq_rel, Scope> ordered(cell);
        each_operation(ordered, expect);
        ordered.store(1, memory_order::seq_cst);
        expect(ordered.fetch_add(2, memory_order::release) == 1);
        expect(ordered.fetch_add(2, memory_order::acquire) == 3);
        expect(ordered.load(memory_order::seq_cst) == 5);
      }
    });
  });
  checks.verify();
}

/// Minima and maxima of floating-point numbers of either sign, which a GPU compares as integers.
template <class T> void extremes(sycl::queue &q) {
  const test::device_array<T> cells(q, 1);
  const test::kernel_checks checks(q);
  q.single_task([cell = cells.get(), expect = checks.get()] {
    using limits = std::numeric_limits<T>;
    const T values[] = {-limits::infinity(), -2, -limits::min(),    0,
                        limits::min(),       3,  limits::infinity()};
    const Ref<T> a(*cell);
    for (const T old : values) {
      for (const T operand : values) {
        a = old;
        expect(a.fetch_max(operand) == old && a.exchange(old) == (old < operand ? operand : old));
        expect(a.fetch_min(operand) == old && a.load() == (old < operand ? old : operand));
      }
      a = old;
      for (const T no : {limits::quiet_NaN(), -limits::quiet_NaN()})
        expect(a.fetch_max(no) == old && a.fetch_min(no) == old && a.load() == old);
    }
  });
  checks.verify();
}

/// Whoever draws the last ticket sees what all the others wrote before they drew theirs.
template <memory_scope Scope> void publication(sycl::queue &q) {
  constexpr int n = 4096;
  const test::device_array<int> values(q, n), state(q, 2);
  q.parallel_for(sycl::range<1>(n), [v = values.get(), s = state.get()](sycl::id<1> i) {
    v[i] = 3;
    if (sycl::atomic_ref<int, memory_order::acq_rel, Scope>(s[0])++ == n - 1)
      for (int k = 0; k < n; ++k) s[1] += v[k];
  });
  CHECK(state.read() == std::vector<int>{n, 3 * n});
}

void contention(sycl::queue &q) {
  constexpr int n = 64 * 500;
  const test::device_array<int> integers(q, 4), tickets(q, n);
  const test::device_array<float> real(q, 1);
  q.submit([&](sycl::handler &h) {
    const sycl::local_accessor<int> local(1, h);
    h.parallel_for(sycl::nd_range<1>(n, 64),
                   [=, i = integers.get(), t = tickets.get(), r = real.get()](sycl::nd_item<1> it) {
                     if (it.get_group().leader()) local[0] = 0;
                     it.barrier();
                     Ref<int, memory_order::relaxed, address_space::local_space>(local[0]) += 1;
                     ++t[Ref<int>(i[0])++];
                     Ref<float>(*r) += 0.5F;
                     Ref<int>(i[1]).fetch_max(static_cast<int>(it.get_global_id(0)));
                     sycl::atomic<int> old_style{sycl::global_ptr<int>(i + 2)};
                     sycl::atomic_fetch_sub(old_style, 2);
                     sycl::atomic_fence(memory_order::acq_rel, memory_scope::device);
                     it.barrier();
                     if (it.get_group().leader()) Ref<int>(i[3]) += local[0];
                   });
  });
  CHECK(integers.read() == std::vector<int>{n, n - 1, -2 * n, n});
  CHECK(tickets.read() == std::vector<int>(n, 1));
  CHECK(real.read()[0] == 0.5F * n);
}

void pointers(sycl::queue &q) {
  const test::device_array<short> marks(q, 1000);
  const test::device_array<short *> cursor(q, 1, marks.get());
  q.parallel_for(sycl::range<1>(1000),
                 [c = cursor.get()](sycl::id<1>) { *Ref<short *>(*c)++ = 1; });
  CHECK(marks.read() == std::vector<short>(1000, 1) && cursor.read()[0] == marks.get() + 1000);
}

void host_and_device_together(sycl::queue &q) {
  using Shared = sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::system>;
  constexpr int turns = 20000;
  int *count = sycl::malloc_shared<int>(1, q);
  *count = 0;
  const sycl::event kernel = q.single_task([=] {
    for (int i = 0; i < turns; ++i) Shared{*count}.fetch_add(1);
  });
  int own = 0;
  for (; kernel.get_info<sycl::info::event::command_execution_status>() !=
         sycl::info::event_command_status::complete;
       ++own)
    Shared{*count}.fetch_add(1);
  CHECK(*count == turns + own);
  sycl::free(count, q);
}

int main() {
  int wraps = INT_MAX;
  CHECK(++Ref<int>(wraps) == INT_MIN);
  CHECK((Ref<int>(wraps) -= INT_MIN) == 0);

  sycl::queue q;
  operations<int>(q);
  operations<float>(q);
  orders<unsigned, memory_scope::work_group>(q);
  orders<int, memory_scope::system>(q);
  orders<float, memory_scope::system>(q);
  extremes<float>(q);
  publication<memory_scope::device>(q);
  publication<memory_scope::system>(q);
  contention(q);
  if (q.get_device().has(sycl::aspect::usm_atomic_shared_allocations)) host_and_device_together(q);
  if (q.get_device().has(sycl::aspect::atomic64)) {
    operations<unsigned long long>(q);
    orders<long, memory_scope::system>(q);
    if (q.get_device().has(sycl::aspect::fp64)) operations<double>(q), extremes<double>(q);
    pointers(q);
  }
  std::puts("ok");
}
