// What launches cost under pressure, and what an idle program costs. Usage: pressure name...
// Prints "name value unit", like probe.cpp.
#include <sycl/sycl.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace {

template <class F> double seconds(F run) {
  const auto start = std::chrono::steady_clock::now();
  run();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

template <class F> double median(F measure) {
  std::array<double, 5> values{};
  for (double &value : values) value = measure();
  std::sort(values.begin(), values.end());
  return values[2];
}

struct counter {
  sycl::queue q{sycl::property::queue::in_order{}};
  unsigned *count = sycl::malloc_shared<unsigned>(1, q), expected = *count = 0;

  void submit(unsigned commands) {
    for (unsigned i = 0; i < commands; ++i) q.single_task([count = count] { ++*count; });
    expected += commands;
  }
  void wait() {
    q.wait();
    if (*count != expected) throw std::runtime_error("wrong result");
  }
  double roundtrip(unsigned commands) {
    const auto each = [&] { submit(1), wait(); };
    return seconds([&] {
             for (unsigned i = 0; i < commands; ++i) each();
           }) /
           commands;
  }
  // A kernel holds the queue until all are pending.
  double pending(unsigned commands) {
    std::atomic<bool> open{false};
    q.single_task([gate = &open] {
      while (!gate->load()) std::this_thread::yield();
    });
    return seconds([&] { submit(commands), open = true, wait(); }) / commands;
  }
};

// The cost of a command with 1,000,000 pending, over the cost with 10,000.
double backlog(counter &c) {
  const double few = median([&] { return c.pending(10000); });
  return median([&] { return c.pending(1000000); }) / few;
}

// The mean round trip beside twice as many busy processes as cores, over the usual one.
double crowded(counter &c) {
  const double usual = median([&] { return c.roundtrip(20000); });
  std::vector<pid_t> rivals(2 * std::size_t{std::thread::hardware_concurrency()});
  for (pid_t &rival : rivals) {
    rival = fork();
    if (rival < 0) throw std::runtime_error("cannot fork");
    if (rival > 0) continue;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (;;) getppid();
  }
  const double cost = c.roundtrip(500000);
  for (const pid_t rival : rivals) kill(rival, SIGKILL), waitpid(rival, nullptr, 0);
  return cost / usual;
}

// The share of a core used from 10 ms after the last kernel on, in percent.
double idle(counter &c) {
  c.q.parallel_for(sycl::range<1>(1 << 20), [](sycl::id<1>) {}).wait();
  std::this_thread::sleep_for(std::chrono::milliseconds(10));
  const std::clock_t start = std::clock();
  const double time = seconds([] { std::this_thread::sleep_for(std::chrono::milliseconds(200)); });
  return 100 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / time;
}

// Resident memory gained over 10,000,000 commands, in MiB.
double growth(counter &c) {
  const auto resident_after = [&](unsigned commands) {
    for (unsigned i = 0; i < commands; i += 1000) c.submit(1000), c.wait();
    double size = 0, pages = 0;
    std::ifstream("/proc/self/statm") >> size >> pages;
    return pages * getpagesize() / (1 << 20);
  };
  const double before = resident_after(100000);
  return resident_after(10000000) - before;
}

} // namespace

int main(int argc, char **argv) try {
  for (const std::string &name : std::vector<std::string>(argv + 1, argv + argc)) {
    counter c;
    if (name == "backlog")
      std::printf("backlog %f x\n", backlog(c));
    else if (name == "crowded")
      std::printf("crowded %f x\n", crowded(c));
    else if (name == "idle")
      std::printf("idle %f %%\n", idle(c));
    else if (name == "growth")
      std::printf("growth %f MiB\n", growth(c));
    else
      throw std::runtime_error("unknown case " + name);
    sycl::free(c.count, c.q);
  }
} catch (const std::exception &e) {
  std::fprintf(stderr, "%s\n", e.what());
  return 1;
}
