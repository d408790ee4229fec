// A failed assertion is an error of the next wait that covers its kernel, and the queue goes on.
// On CUDA the GPU cannot be used afterwards.
// compilers: oxsycl-c++
// backends: native_cpu opencl level_zero
// flags: -UNDEBUG
#include "check.hpp"

#include <cassert>
#include <new>
#include <vector>

namespace syclexp = sycl::ext::oneapi::experimental;

struct Store {
  SYCL_EXT_ONEAPI_FUNCTION_PROPERTY(syclexp::indirectly_callable)
  virtual int *cell(int *cells, int index) {
    assert(index >= 0);
    return cells + index;
  }
};

namespace {

constexpr int size = 64, groups = 4, items = size * groups, nobody = -1;

template <class Action> void fails(const char *condition, Action action) {
  CHECK_THROWS(action, sycl::errc::kernel, {condition, "failed_assertion_is_an_error.cpp:"});
}

int read(sycl::queue &q, const int *cell) {
  int value = 0;
  q.copy(cell, &value, 1).wait();
  return value;
}

constexpr int line_of_check = __LINE__ + 2;
[[gnu::noinline]] int *checked(int *pointer) {
  assert(pointer != nullptr);
  return pointer;
}

sycl::event increment(sycl::queue &q, int *cell, const std::vector<sycl::event> &after = {}) {
  return q.single_task(after, [=] { ++*checked(cell); });
}

void the_wait_that_covers_the_kernel_throws(sycl::queue &q, int *cell) {
  q.fill(cell, 0, 1);
  sycl::event before = increment(q, cell), failed = increment(q, nullptr);
  before.wait();
  const std::string place = "error.cpp:" + std::to_string(line_of_check) + ": ";
  CHECK_THROWS([&] { failed.wait(); }, sycl::errc::kernel,
               {place.c_str(), "checked(int *)", "Assertion `pointer != nullptr' failed"});
  q.wait_and_throw();

  // There are more launches here than the library's first block of memory has words for.
  for (int i = 0; i < 3000; ++i) increment(q, i == 5 ? nullptr : cell);
  fails("pointer != nullptr", [&] { q.wait(); });
  CHECK(read(q, cell) == 3000);
}

void other_streams_and_the_handler_get_it(const sycl::queue &model, int *cells) {
  std::string heard;
  const auto handler = [&](const sycl::exception_list &errors) {
    CHECK(errors.size() == 1 && heard.empty());
    fails("pointer != nullptr", [&] { std::rethrow_exception(*errors.begin()); });
    heard = "once";
  };
  sycl::queue q(model.get_context(), model.get_device(), handler);
  const std::vector after{increment(q, nullptr), increment(q, cells)};
  fails("pointer != nullptr", [&] { increment(q, cells, after).wait(); });

  const sycl::event failed = increment(q, nullptr);
  q.submit([&](sycl::handler &h) { h.depends_on(failed), h.host_task([] {}); }).wait();
  q.wait_and_throw();
  CHECK(heard == "once");
}

[[gnu::noinline]] void meet(sycl::nd_item<1> item) { sycl::group_barrier(item.get_group()); }

// Rotates each group's ids once in each round, and adds up those that work-items then hold.
void rotate(sycl::queue &q, int *sum, int culprit, int bad_round) {
  q.submit([&](sycl::handler &h) {
    const sycl::local_accessor<int> ring(size, h);
    const auto total =
        sycl::reduction(sum, sycl::plus<>(), sycl::property::reduction::initialize_to_identity());
    h.parallel_for(sycl::nd_range<1>(items, size), total, [=](sycl::nd_item<1> item, auto &part) {
      const int own = int(item.get_local_id(0)), id = int(item.get_global_id(0));
      int held = own;
      for (int round = 0; round < 5 + int(item.get_group(0)); ++round) {
        assert(id != culprit || round != bad_round);
        ring[own] = held;
        meet(item);
        held = ring[(own + 1) % size];
        if (round % 2 == 0) held += sycl::reduce_over_group(item.get_group(), 1, sycl::plus<>());
        sycl::group_barrier(item.get_group());
      }
      assert(id != culprit);
      part += held * own;
    });
  });
}

void barriers_do_not_hang(sycl::queue &q, int *sum) {
  int expected = 0;
  for (int rounds = 5; rounds < 5 + groups; ++rounds)
    for (int own = 0; own < size; ++own)
      expected += ((own + rounds) % size + (rounds + 1) / 2 * size) * own;
  for (const int culprit : {0, 37, items - 1}) {
    for (const int round : {0, 3, nobody}) {
      rotate(q, sum, culprit, round);
      rotate(q, sum, nobody, nobody);
      fails(round == nobody ? "`id != culprit'" : "round != bad_round", [&] { q.wait(); });
      CHECK(read(q, sum) == expected);
    }
  }
}

// No barrier follows this assertion for certain, and no point that the whole group passes once.
void a_barrier_that_may_be_skipped_does_not_hang(sycl::queue &q, int *cell) {
  const auto run = [&](int culprit, int turns) {
    q.parallel_for(sycl::nd_range<1>(size, size), [=](sycl::nd_item<1> item) {
      int sum = 0;
      for (int turn = 0; turn < turns; ++turn) {
        assert(int(item.get_local_id(0)) * turn != culprit);
        if (turn % 3 == 2) sum += sycl::reduce_over_group(item.get_group(), turn, sycl::plus<>());
      }
      if (item.get_group().leader()) *cell = sum;
    });
  };
  run(5 * 61, 9);
  run(nobody, 9);
  fails("turn != culprit", [&] { q.wait(); });
  CHECK(read(q, cell) == size * (2 + 5 + 8));
}

void each_replay_reports_its_own(sycl::queue &q, int *cell) {
  syclexp::command_graph graph(q);
  graph.begin_recording(q);
  increment(q, cell);
  q.parallel_for(1000, [=](sycl::id<1> i) { assert(i != 999 || *cell != 2); });
  graph.end_recording();
  auto executable = graph.finalize();
  const auto replay = [&] { syclexp::execute_graph(q, executable), q.wait(); };
  q.fill(cell, 0, 1);
  replay();
  fails("*cell != 2", replay);
  replay();
}

void the_caller_of_a_virtual_function_stops(sycl::queue &q, int *cell) {
  auto *store = sycl::malloc_device<Store>(1, q);
  q.single_task([=] { new (store) Store; });
  for (const int index : {0, -1}) q.single_task([=] { *store->cell(cell, index) = 7 + index; });
  fails("index >= 0", [&] { q.wait(); });
  CHECK(read(q, cell) == 7);
  sycl::free(store, q);
}

} // namespace

int main() {
  sycl::queue q{sycl::property::queue::in_order()};
  int *cell = sycl::malloc_device<int>(1, q);
  the_wait_that_covers_the_kernel_throws(q, cell);
  other_streams_and_the_handler_get_it(q, cell);
  barriers_do_not_hang(q, cell);
  a_barrier_that_may_be_skipped_does_not_hang(q, cell);
  each_replay_reports_its_own(q, cell);
  if (q.get_device().has(sycl::aspect::ext_oneapi_virtual_functions))
    the_caller_of_a_virtual_function_stops(q, cell);
  q.wait_and_throw();
  sycl::free(cell, q);
  std::puts("ok");
}
