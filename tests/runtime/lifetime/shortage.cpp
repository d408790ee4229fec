// The library under a cap on the address space. The first argument names what runs short.
#include "check.hpp"

#include <fstream>
#include <atomic>
#include <optional>
#include <sys/resource.h>
#include <unistd.h>
#include <vector>

namespace syclexp = sycl::ext::oneapi::experimental;

namespace {

class cap {
public:
  explicit cap(size_t spare_mebibytes) {
    getrlimit(RLIMIT_AS, &usual_);
    rlimit tight = usual_;
    std::ifstream("/proc/self/statm") >> tight.rlim_cur;
    tight.rlim_cur = tight.rlim_cur * getpagesize() + (spare_mebibytes << 20);
    CHECK(setrlimit(RLIMIT_AS, &tight) == 0);
  }
  cap(const cap &) = delete;
  cap &operator=(const cap &) = delete;
  ~cap() { setrlimit(RLIMIT_AS, &usual_); }

private:
  rlimit usual_{};
};

/// Repeats `step` until the library or the C++ allocator refuses, and returns how often it worked.
template <class Step> long until_refused(Step step) {
  const cap limit(64);
  for (long done = 0;; ++done) {
    try {
      step();
    } catch (const sycl::exception &error) {
      CHECK(error.code() == sycl::errc::memory_allocation);
      return done;
    } catch (const std::bad_alloc &) {
      return done;
    }
  }
}

void idle_queues_are_small(sycl::queue &q) {
  const cap limit(64);
  std::vector<sycl::queue> queues;
  for (int i = 0; i < 1000; ++i)
    queues.emplace_back(q.get_context(), q.get_device()).single_task([] {}).wait();
}

void every_accepted_command_runs(sycl::queue &q, bool on_the_host) {
  sycl::buffer<long> counter(1);
  std::optional<sycl::host_accessor<long>> closed(counter);
  (*closed)[0] = 0;
  std::atomic<bool> open{false};
  if (!on_the_host) {
    closed.reset();
    q.single_task([gate = &open] {
      while (!gate->load()) usleep(1000);
    });
  }
  const long accepted = until_refused([&] {
    q.submit([&](sycl::handler &h) {
      sycl::accessor count(counter, h);
      h.single_task([=] { ++count[0]; });
    });
  });
  closed.reset(), open = true;
  q.wait();
  CHECK(accepted > 1000 && sycl::host_accessor(counter)[0] == accepted);
}

void graph_and_buffers_are_refused(sycl::queue &q) {
  syclexp::command_graph graph(q);
  const auto node = [](sycl::handler &h) { h.single_task([] {}); };
  const long nodes = until_refused([&] { graph.add(node); });
  CHECK(graph.get_nodes().size() == static_cast<size_t>(nodes));
  std::vector<sycl::buffer<int>> buffers;
  buffers.reserve(2'000'000);
  CHECK(until_refused([&] { buffers.emplace_back(1); }) > 1000);
}

// Each of these needs far more memory than its arguments suggest.
void products_are_refused(sycl::queue &q) {
  syclexp::command_graph seed(q);
  seed.add([](sycl::handler &h) { h.single_task([] {}); });
  auto inner = seed.finalize();
  until_refused([&] {
    syclexp::command_graph outer(q);
    for (int i = 0; i < 50; ++i) outer.add([&](sycl::handler &h) { h.ext_oneapi_graph(inner); });
    inner = outer.finalize();
  });
  constexpr size_t rows = 4'000'000;
  sycl::buffer<char, 2> from({rows, 4}), to({rows, 3});
  const auto copy = [&](sycl::handler &h) {
    h.copy(sycl::accessor(from, h, sycl::range<2>(rows / 2, 3), sycl::read_only),
           sycl::accessor(to, h, sycl::range<2>(rows, 2), sycl::write_only));
  };
  const cap limit(64);
  CHECK_THROWS([&] { q.submit(copy); }, sycl::errc::memory_allocation, {});
}

// There is no room for a thread's stack.
void host_task_needs_a_thread(sycl::queue &q) {
  int runs = 0;
  const auto task = [&](sycl::handler &h) { h.host_task([&] { ++runs; }); };
  {
    const cap limit(2);
    CHECK_THROWS([&] { q.submit(task); }, sycl::errc::runtime, {"cannot start a thread"});
  }
  q.submit(task).wait();
  // The one thread that there is now blocks, so the waiting thread has to run the second task.
  const cap limit(2);
  std::atomic<bool> second_ran{false};
  q.submit([&](sycl::handler &h) {
    h.host_task([&] {
      while (!second_ran) usleep(1000);
    });
  });
  q.submit([&](sycl::handler &h) { h.host_task([&] { second_ran = true; }); });
  q.wait();
  CHECK(runs == 1 && second_ran);
}

} // namespace

int main(int, char **argv) {
  const std::string what = argv[1];
  sycl::queue q;
  q.single_task([] {}).wait();
  if (what == "queues") idle_queues_are_small(q);
  if (what == "held" || what == "issued") every_accepted_command_runs(q, what == "held");
  if (what == "objects") graph_and_buffers_are_refused(q);
  if (what == "products") products_are_refused(q);
  if (what == "threads") host_task_needs_a_thread(q);
  std::puts("ok");
}
