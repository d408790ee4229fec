// The cases of test_native_cpu.py, chosen by the argument.
#include "check.hpp"

#include <csignal>
#include <cstring>

#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

namespace {

constexpr size_t items = 8, words = 48 << 10;
const volatile unsigned *canaries[items];

void inspect_neighbours(int) {
  for (const volatile unsigned *canary : canaries)
    for (size_t i = 0; i < words; ++i)
      if (canary[i] != i) _exit(1);
  const char verdict[] = "neighbours intact\n";
  if (write(STDOUT_FILENO, verdict, sizeof verdict - 1) < 0) _exit(1);
}

// Uses about `kib` of stack, a little at a time.
__attribute__((noinline)) int recurse(size_t kib) {
  volatile char frame[1024];
  for (volatile char &byte : frame) byte = 1;
  return kib ? recurse(kib - 1) + frame[kib % 1024] : 0;
}

// One frame that reaches past the guard, to the middle of the next stack, and is written only
// there.
__attribute__((noinline)) int leap() {
  volatile char frame[2240 << 10];
  frame[0] = 1;
  return frame[0];
}

void overflow(sycl::queue &q, bool in_one_frame) {
  struct sigaction action = {};
  action.sa_handler = inspect_neighbours;
  action.sa_flags = static_cast<int>(SA_ONSTACK | SA_RESETHAND);
  CHECK(sigaction(SIGSEGV, &action, nullptr) == 0);
  q.parallel_for(sycl::nd_range<1>(items, items), [=](sycl::nd_item<1> item) {
     volatile unsigned canary[words];
     for (unsigned i = 0; i < words; ++i) canary[i] = i;
     canaries[item.get_local_id(0)] = canary;
     sycl::group_barrier(item.get_group());
     if (item.get_local_id(0) == items / 2) {
       static char handler_stack[64 << 10];
       const stack_t stack{handler_stack, 0, sizeof handler_stack};
       sigaltstack(&stack, nullptr);
       canary[0] += in_one_frame ? leap() : recurse(3000);
     }
     sycl::group_barrier(item.get_group());
   }).wait();
}

void count_items(sycl::queue &q) {
  int count = 0;
  q.parallel_for(100000, sycl::reduction(&count, sycl::plus<>()), [](auto, auto &sum) { ++sum; });
  q.wait();
  CHECK(count == 100000);
}

void use_after_fork(sycl::queue &q) {
  count_items(q);
  const pid_t child = fork();
  if (child == 0) {
    CHECK_THROWS([&] { count_items(q); }, sycl::errc::runtime, {"forked"});
    _exit(0);
  }
  int status = -1;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
  count_items(q);
}

// A worker that did not block the signal would take it, and end the process.
void take_signal(sycl::queue &q) {
  sycl::event done = q.single_task([] {});
  while (done.get_info<sycl::info::event::command_execution_status>() !=
         sycl::info::event_command_status::complete) {
  }
  sigset_t set;
  int taken = 0;
  CHECK(sigemptyset(&set) == 0 && sigaddset(&set, SIGTERM) == 0);
  CHECK(pthread_sigmask(SIG_BLOCK, &set, nullptr) == 0 && kill(getpid(), SIGTERM) == 0);
  CHECK(sigwait(&set, &taken) == 0 && taken == SIGTERM);
}

// A waiting thread lends its stack to kernels only if they will fit.
void wait_on_small_stack(sycl::queue &q) {
  const auto body = [](void *queue) -> void * {
    for (int i = 0; i < 100; ++i)
      static_cast<sycl::queue *>(queue)->single_task([] { recurse(3000); }).wait();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_t thread;
  CHECK(pthread_attr_init(&attributes) == 0 &&
        pthread_attr_setstacksize(&attributes, 1 << 18) == 0);
  CHECK(pthread_create(&thread, &attributes, body, &q) == 0 && pthread_join(thread, nullptr) == 0);
}

// The library's handler must leave a fault that is no stack overflow to the program's own.
void install_earlier_handler() {
  const auto on_fault = [](int) {
    const char verdict[] = "earlier handler\n";
    _exit(write(STDOUT_FILENO, verdict, sizeof verdict - 1) < 0 ? 1 : 0);
  };
  CHECK(std::signal(SIGSEGV, on_fault) != SIG_ERR);
}

void write_to_protected_page(sycl::queue &q) {
  void *page = mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(page != MAP_FAILED);
  q.single_task([page] { *static_cast<volatile int *>(page) = 1; }).wait();
}

} // namespace

int main(int, char **argv) {
  const std::string name = argv[1];
  if (name == "handled_fault") install_earlier_handler();
  sycl::queue q;
  if (name == "threads") {
    count_items(q);
    std::printf("%u\n", q.get_device().get_info<sycl::info::device::max_compute_units>());
    return 0;
  }
  if (name == "fuses") {
    float v[] = {1 + 0x1p-20f, 1 - 0x1p-20f, -1};
    q.parallel_for(1, [p = &v[0]](sycl::id<1>) { p[0] = p[0] * p[1] + p[2]; }).wait();
    std::printf("%d\n", v[0] != 0);
    return 0;
  }
  if (name == "fork")
    use_after_fork(q);
  else if (name == "signal")
    take_signal(q);
  else if (name == "fault" || name == "handled_fault")
    write_to_protected_page(q);
  else if (name == "sent_fault")
    CHECK(raise(SIGSEGV) == 0);
  else if (name == "small_stack")
    wait_on_small_stack(q);
  else
    overflow(q, name == "leap");
  std::puts("ok");
}
