// A graph has the edges that its buffers and leaves call for, and runs after a refused submission.
#include "check.hpp"

#include <atomic>
#include <csignal>
#include <ctime>
#include <thread>
#include <unistd.h>
#include <vector>

namespace syclexp = sycl::ext::oneapi::experimental;

namespace {

void nothing(sycl::handler &h) {
  h.single_task([] {});
}

void leaves_follow_the_edges(sycl::queue &q) {
  syclexp::command_graph graph(q);
  const syclexp::property::node::depends_on_all_leaves after_leaves;
  const syclexp::node a = graph.add(nothing), b = graph.add(nothing), c = graph.add(nothing);
  graph.make_edge(c, a);
  const syclexp::node joined = graph.add(nothing, {after_leaves});
  CHECK(joined.get_predecessors() == std::vector{a, b});
  CHECK(graph.add(nothing, {after_leaves}).get_predecessors() == std::vector{joined});
  CHECK_THROWS([&] { graph.make_edge(joined, c); }, sycl::errc::invalid, {"cycle"});
}

void edges_follow_the_bytes(sycl::queue &q) {
  sycl::buffer<int> whole(2048), lower(whole, 0, 1024), upper(whole, 1024, 1024);
  syclexp::command_graph graph(q);
  const auto use = [&](sycl::buffer<int> &buffer, auto mode) {
    return graph.add([&](sycl::handler &h) { sycl::accessor{buffer, h, mode}, nothing(h); });
  };
  const syclexp::node first = use(whole, sycl::read_write), left = use(lower, sycl::read_only);
  const syclexp::node right = use(upper, sycl::read_write), both = use(whole, sycl::read_only);
  CHECK(left.get_predecessors() == std::vector{first});
  CHECK(right.get_predecessors() == std::vector{first});
  CHECK(both.get_predecessors() == std::vector{first, right});
  CHECK(use(lower, sycl::read_write).get_predecessors() == std::vector{first, left, both});
}

// Signals stand in for preemption: the main thread stalls, and then the submitter does for longer.
pthread_t submitter_id;
void stall_main(int) { usleep(1), pthread_kill(submitter_id, SIGUSR2), usleep(1); }
void stall_submitter(int) { usleep(100); }

void runs_after_refusals_on_a_busy_queue(sycl::queue &busy) {
  sycl::queue calm(busy.get_context(), busy.get_device());
  syclexp::command_graph graph(calm);
  graph.add(nothing);
  const auto executable = graph.finalize();
  sycl::buffer<char> too_large{sycl::range<1>(size_t{1} << 50)};
  std::atomic<bool> stop{false};
  std::thread submitter([&] {
    for (long i = 1; !stop; ++i) {
      busy.submit(nothing);
      if (i % 1000 == 0) busy.wait();
    }
  });
  submitter_id = submitter.native_handle();
  std::signal(SIGUSR1, stall_main), std::signal(SIGUSR2, stall_submitter);
  sigevent to_main{};
  to_main.sigev_notify = SIGEV_THREAD_ID, to_main.sigev_signo = SIGUSR1;
  to_main._sigev_un._tid = gettid();
  timer_t timer;
  const itimerspec period{{0, 400'000}, {0, 400'000}};
  CHECK(timer_create(CLOCK_MONOTONIC, &to_main, &timer) == 0);
  CHECK(timer_settime(timer, 0, &period, nullptr) == 0);
  for (const std::time_t end = std::time(nullptr) + 2; std::time(nullptr) < end;) {
    const auto refused = [&](sycl::handler &h) {
      sycl::accessor{too_large, h, sycl::write_only, sycl::no_init};
      h.ext_oneapi_graph(executable);
    };
    CHECK_THROWS([&] { busy.submit(refused); }, sycl::errc::memory_allocation, {});
    calm.ext_oneapi_graph(executable).wait();
    calm.submit(nothing).wait();
  }
  timer_delete(timer);
  stop = true;
  submitter.join();
}

} // namespace

int main() {
  sycl::queue q;
  leaves_follow_the_edges(q);
  edges_follow_the_bytes(q);
  runs_after_refusals_on_a_busy_queue(q);
  std::puts("ok");
}
