// Leaves main with work in flight, and uses the device from a static object and a forked child.
// Given an argument, it does all that on another thread, which then calls exit.
#include "../../support/check.hpp"

#include <optional>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace {

// Made before the driver starts, and so destroyed after its exit handlers would have run.
struct Oldest {
  std::optional<sycl::queue> q;
  int *cell = nullptr;
  int written = 0;
  std::optional<sycl::buffer<int>> buffer;

  ~Oldest() {
    if (!q || !buffer) return;
    // This kernel is built, and a queue made, while the process exits.
    q->wait();
    sycl::queue late(q->get_context(), q->get_device());
    late.submit([&](sycl::handler &h) {
      const sycl::accessor out(*buffer, h, sycl::read_write);
      h.single_task([out, cell = cell] { out[0] += *cell; });
    });
    buffer.reset();
    CHECK(written == 200);
    // Nobody waits for this.
    q->single_task([cell = cell] { ++*cell; });
    std::puts("ok");
  }
} oldest;

void a_child_gets_an_error(sycl::queue &q) {
  const pid_t child = fork();
  if (child == 0) {
    CHECK_THROWS([&] { q.memset(oldest.cell, 0, 1).wait(); }, sycl::errc::runtime, {"fork"});
    _exit(0);
  }
  int status = -1;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}

void work() {
  sycl::queue &q = oldest.q.emplace(sycl::property::queue::in_order{});
  int *cell = oldest.cell = sycl::malloc_device<int>(1, q);
  oldest.buffer.emplace(&oldest.written, 1);
  q.memset(cell, 0, sizeof *cell).wait();
  a_child_gets_an_error(q);
  for (int i = 0; i < 200; ++i)
    q.parallel_for(1 << 16, [=](size_t item) {
      if (item == 0) ++*cell;
    });
}

} // namespace

int main(int argc, char **) {
  if (argc == 1) {
    work();
    return 0;
  }
  std::thread([] {
    work();
    std::exit(0);
  }).join();
}
