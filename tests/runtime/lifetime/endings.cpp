// Ways for a process to end with work outstanding. The first argument names one.
#include "check.hpp"

#include <chrono>
#include <csignal>
#include <mutex>
#include <optional>
#include <pthread.h>
#include <stdexcept>
#include <sys/time.h>
#include <thread>
#include <vector>

namespace {

sycl::event say(sycl::queue &q, const char *text, int after_milliseconds = 0) {
  return q.submit([=](sycl::handler &h) {
    h.host_task([=] {
      std::this_thread::sleep_for(std::chrono::milliseconds(after_milliseconds));
      std::puts(text);
    });
  });
}

void say_with(sycl::queue &q, sycl::buffer<int> &buffer, const char *text) {
  q.submit([&](sycl::handler &h) {
    const sycl::accessor cells{buffer, h, sycl::read_write_host_task};
    h.host_task([=] { std::puts(text); });
  });
}

// Older than the library's exit handler, so it dies after that has run.
struct statics {
  ~statics() {
    if (late) say(*late, "late", 50);
    if (!buffer) return;
    buffer.reset();
    std::puts("ended");
  }
  std::optional<sycl::queue> late;
  std::vector<unsigned> cells = std::vector<unsigned>(64);
  std::optional<sycl::buffer<unsigned>> buffer;
  std::optional<sycl::host_accessor<int>> gate;
} kept;

void slow_host_tasks() {
  sycl::queue q{sycl::property::queue::in_order{}};
  say(q, "slow", 7500);
  q.single_task([] {});
  say(q, "next");
}

void work_of_static_objects() {
  sycl::queue q{sycl::property::queue::in_order{}};
  sycl::buffer<int> buffer(1);
  kept.late = q;
  kept.gate.emplace(buffer);
  say_with(q, buffer, "freed");
}

void task_uses_a_young_static() {
  sycl::queue q;
  static struct witness {
    ~witness() { std::puts("destroyed"); }
  } younger_than_the_queue;
  say(q, "used", 200);
}

[[noreturn]] void with_a_mutex_locked() {
  sycl::queue q;
  std::mutex mutex;
  sycl::buffer<int> buffer(1, {sycl::property::buffer::use_mutex(mutex)});
  mutex.lock();
  say_with(q, buffer, "never");
  std::exit(0);
}

[[noreturn]] void behind_a_host_accessor() {
  sycl::queue q;
  sycl::buffer<int> buffer(1);
  const sycl::host_accessor never_destroyed(buffer);
  say_with(q, buffer, "never");
  say_with(q, buffer, "never");
  q.submit([&](sycl::handler &h) { h.host_task([&] { sycl::host_accessor{buffer}; }); });
  say(q, "free to run", 50);
  std::exit(0);
}

void from_a_host_task() {
  sycl::queue q{sycl::property::queue::in_order{}};
  sycl::buffer<int> buffer(1);
  {
    const sycl::host_accessor until_both_are_submitted(buffer);
    say_with(q, buffer, "first");
    q.submit([](sycl::handler &h) { h.host_task([] { std::exit(0); }); });
    say(q, "never");
  }
  q.wait();
}

[[noreturn]] void with_an_error_unseen() {
  sycl::queue q;
  q.submit([](sycl::handler &h) { h.host_task([] { throw std::runtime_error("unseen"); }); });
  std::exit(0);
}

// The signal finds the thread running a kernel, or with `waits` false inside a submission.
[[noreturn]] void from_a_signal_handler(bool waits) {
  static struct waiting_queue : sycl::queue {
    ~waiting_queue() { wait(); }
  } q;
  sycl::buffer<unsigned> &buffer = kept.buffer.emplace(kept.cells);
  std::signal(SIGALRM, [](int) { std::exit(0); }); // NOLINT(bugprone-signal-handler)
  const itimerval soon{{}, {0, 30'000}};
  setitimer(ITIMER_REAL, &soon, nullptr);
  for (int step = 1;; ++step) {
    if (waits) {
      q.submit([&](sycl::handler &h) {
        sycl::accessor cells(buffer, h);
        h.parallel_for(64, [=](size_t i) {
          for (unsigned k = 0; k < 100'000; ++k) cells[i] = cells[i] * cells[i] + k;
        });
      });
      q.submit([&](sycl::handler &h) {
        const sycl::accessor cells{buffer, h, sycl::read_only_host_task};
        if (step % 2 == 0) h.host_task([] {});
      });
    } else {
      q.single_task([] {});
    }
    if (waits || step % 1000 == 0) q.wait();
  }
}

[[noreturn]] void main_thread_ends_first() {
  std::thread([] {
    sycl::queue q;
    q.parallel_for(1 << 20, [](size_t) {}).wait();
    // By now the library's threads have ended once, for want of work.
    std::this_thread::sleep_for(std::chrono::milliseconds(1200));
    q.submit([&](sycl::handler &h) {
      h.depends_on(q.parallel_for(1 << 20, [](size_t) {}));
      h.host_task([] { std::puts("last"); });
    });
  }).detach();
  pthread_exit(nullptr);
}

} // namespace

int main(int, char **argv) {
  const std::string ending = argv[1];
  if (ending == "slow") slow_host_tasks();
  if (ending == "statics") work_of_static_objects();
  if (ending == "young-static") task_uses_a_young_static();
  if (ending == "mutex") with_a_mutex_locked();
  if (ending == "accessor") behind_a_host_accessor();
  if (ending == "host-task") from_a_host_task();
  if (ending == "error") with_an_error_unseen();
  if (ending == "signal-waiting" || ending == "signal-submitting")
    from_a_signal_handler(ending == "signal-waiting");
  if (ending == "pthread-exit") main_thread_ends_first();
}
