// A host accessor holds back other threads whatever became of the one that made it, and a buffer's
// mutex is held while commands use its memory.
// SYCL 2020: "Buffer properties", "Shared SYCL ownership of the host memory".
#include "check.hpp"

#include <atomic>
#include <chrono>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

namespace {

void pause() { std::this_thread::sleep_for(std::chrono::milliseconds(50)); }

// The system gives the id of a thread that has ended to the next one.
void accessor_outlives_its_thread() {
  int value = 0, seen = -1;
  sycl::buffer<int> buffer(&value, 1);
  std::optional<sycl::host_accessor<int>> writer;
  std::thread([&] { writer.emplace(buffer); }).join();
  std::thread reader([&] { seen = sycl::host_accessor(buffer, sycl::read_only)[0]; });
  pause();
  if (writer) (*writer)[0] = 7;
  writer.reset();
  reader.join();
  CHECK(seen == 7);
}

// Two host tasks in a row run on one thread.
void accessor_outlives_its_host_task() {
  sycl::queue q{sycl::property::queue::in_order{}};
  int value = 0, seen = -1;
  sycl::buffer<int> buffer(&value, 1);
  std::optional<sycl::host_accessor<int>> writer;
  sycl::event made = q.submit([&](sycl::handler &h) {
    h.host_task([&] { pause(), writer.emplace(buffer); });
  });
  q.submit([&](sycl::handler &h) { h.host_task([&] { seen = sycl::host_accessor(buffer)[0]; }); });
  made.wait();
  pause();
  if (writer) (*writer)[0] = 7;
  writer.reset();
  q.wait();
  CHECK(seen == 7);
}

void accessors_of_one_thread_nest() {
  sycl::buffer<int> buffer(1);
  const sycl::host_accessor outer(buffer);
  outer[0] = 0;
  for (int i = 0; i < 3; ++i) ++sycl::host_accessor(buffer)[0];
  CHECK(outer[0] == 3);
}

sycl::event add(sycl::queue &q, sycl::buffer<int> &to, sycl::buffer<int> &from) {
  return q.submit([&](sycl::handler &h) {
    sycl::accessor out(to, h);
    sycl::accessor in(from, h, sycl::read_only);
    h.parallel_for(to.size(), [=](size_t i) { out[i] += in[i]; });
  });
}

void mutex_is_shared_with_commands() {
  sycl::queue q;
  std::mutex mutex;
  const sycl::property::buffer::use_mutex guarded(mutex);
  std::vector<int> sums(2048), steps(2048, 1);
  sycl::buffer<int> sum(sums, {guarded}), step(steps, {guarded});

  // A command waits for the mutex, and sees what was written under it.
  std::unique_lock lock(mutex);
  sycl::event added = add(q, sum, step);
  pause();
  CHECK(sums[0] == 0);
  steps[0] = 10;
  lock.unlock();
  added.wait();
  CHECK(lock.try_lock() && sums[0] == 10 && sums.back() == 1);
  sums.back() = 100;
  lock.unlock();

  sycl::buffer<int> upper(sum, 1024, 1024), lower(sum, 0, 1024);
  add(q, upper, lower).wait();
  CHECK(sums[1024] == 11 && sums.back() == 101 && sums[0] == 10);

  std::atomic<bool> running{false}, finish{false};
  q.submit([&](sycl::handler &h) {
    sycl::accessor cells(sum, h, sycl::read_write_host_task);
    h.host_task([&, cells] {
      for (running = true; !finish;) std::this_thread::yield();
      for (int &cell : cells) cell = 0;
    });
  });
  while (!running) std::this_thread::yield();
  CHECK(!lock.try_lock());
  finish = true;
  q.wait();

  // Whenever the application has the mutex, no command is half done.
  for (int i = 0; i < 100; ++i) add(q, sum, step);
  for (int last = 0; last < 100; std::this_thread::yield()) {
    const std::lock_guard held(mutex);
    last = sums.back();
    CHECK(sums[0] == 10 * last && sums[1] == last);
  }
}

// The application may destroy the mutex right after the buffer.
void buffer_with_a_mutex_waits_for_its_commands() {
  sycl::queue q;
  std::mutex mutex;
  std::atomic<bool> ran{false};
  {
    sycl::buffer<int> buffer(1, {sycl::property::buffer::use_mutex(mutex)});
    q.submit([&](sycl::handler &h) {
      sycl::accessor{buffer, h, sycl::write_only_host_task};
      h.host_task([&] { pause(), ran = true; });
    });
  }
  CHECK(ran && mutex.try_lock());
  mutex.unlock();
}

} // namespace

int main() {
  accessor_outlives_its_thread();
  accessor_outlives_its_host_task();
  accessors_of_one_thread_nest();
  mutex_is_shared_with_commands();
  buffer_with_a_mutex_waits_for_its_commands();
  std::puts("ok");
}
