// Host code that uses a command's accessor gets an error, and only a real local accessor stops a
// launch.
#include "../../support/check.hpp"

#include <cstring>
#include <functional>
#include <sys/wait.h>
#include <unistd.h>

using sycl::errc;
using sycl::handler;

/// `action` is `noexcept`, so the error can only reach the terminate handler.
template <class Action> static bool terminates_with_the_error(Action action) {
  const pid_t child = fork();
  if (child == 0) {
    std::set_terminate([] {
      CHECK_THROWS([] { throw; }, errc::accessor, {"outside"});
      std::_Exit(42);
    });
    action();
    std::_Exit(0);
  }
  int status = 0;
  return waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 42;
}

static void host_code_is_refused(sycl::queue &q) {
  sycl::buffer<int> line(4);
  sycl::buffer<int, 2> square({2, 2});
  // This leaves the thread as a kernel with local memory leaves it.
  q.submit([&](handler &h) {
     const sycl::local_accessor<int> local(4, h);
     h.parallel_for(sycl::nd_range<1>(1, 1), [=](sycl::nd_item<1>) { local[0] = 1; });
   }).wait();

  const sycl::accessor placeholder(line);
  CHECK_THROWS([&] { placeholder[0] = 1; }, errc::accessor, {"outside", "host_accessor"});
  q.submit([&](handler &h) {
    const sycl::accessor rows(square, h);
    const sycl::accessor<int, 0> single(line, h);
    const sycl::accessor for_task(line, h, sycl::read_write_host_task);
    const sycl::local_accessor<int> local(4, h);
    const sycl::stream out(64, 16, h);
    CHECK_THROWS([&] { rows[1][1] = 1; }, errc::accessor, {"host_accessor"});
    CHECK_THROWS([&] { rows[{1, 1}] = 1; }, errc::accessor, {"host_accessor"});
    CHECK_THROWS([&] { single = 1; }, errc::accessor, {"host_accessor"});
    CHECK_THROWS([&] { for_task[0] = 1; }, errc::accessor, {"host_accessor"});
    CHECK_THROWS([&] { local[0] = 1; }, errc::accessor, {"local accessor", "outside a kernel"});
    CHECK_THROWS([&] { out << 1; }, errc::accessor, {"outside"});

    constexpr auto plain = sycl::access::decorated::no;
    CHECK(terminates_with_the_error([&] { *rows.begin() = 1; }));
    CHECK(terminates_with_the_error([&] { *rows.get_multi_ptr<plain>() = 1; }));
    CHECK(terminates_with_the_error([&] { *for_task.get_pointer() = 1; }));
    CHECK(terminates_with_the_error([&] { *local.rbegin() = 1; }));
    CHECK(terminates_with_the_error([&] { *local.get_pointer() = 1; }));

    // Where there is no data, there is no mistake.
    const sycl::accessor none(line, h, sycl::range<1>(0));
    const sycl::local_accessor<int> no_local;
    CHECK(none.begin() == none.end() && no_local.begin() == no_local.end());
  });
}

static void a_host_task_may_keep_its_accessor_on_the_heap(sycl::queue &q) {
  sycl::buffer<int> cell(1);
  q.submit([&](handler &h) {
    const sycl::accessor data(cell, h);
    h.host_task(std::function<void()>([=] { data[0] = 7; }));
  });
  CHECK(sycl::host_accessor(cell)[0] == 7);
}

/// Its padding has room for a whole local accessor.
struct padded {
  int *out;
  alignas(64) int value;
  void operator()() const { *out += value; }
  void operator()(sycl::id<1>) const { *out += value; }
};

struct nested {
  char before[100];
  struct {
    sycl::local_accessor<int, 2> tiles[2];
  } inner;
  char after[300];
  void operator()(sycl::id<1>) const {}
};

static void only_a_local_accessor_stops_a_launch(sycl::queue &q) {
  int *out = sycl::malloc_device<int>(1, q), sum = 0;
  q.fill(out, 0, 1).wait();
  for (const bool over_range : {false, true})
    q.submit([&](handler &h) {
       const sycl::local_accessor<int> unused(4, h);
       padded kernel{out, 21};
       std::memcpy(reinterpret_cast<char *>(&kernel) + sizeof out, &unused, sizeof unused);
       over_range ? h.parallel_for(1, kernel) : h.single_task(kernel);
     }).wait();
  q.copy(out, &sum, 1).wait();
  CHECK(sum == 42);
  sycl::free(out, q);

  const auto deep_inside = [](handler &h) {
    nested kernel{};
    kernel.inner.tiles[1] = sycl::local_accessor<int, 2>({2, 2}, h);
    h.parallel_for(1, kernel);
  };
  CHECK_THROWS([&] { q.submit(deep_inside); }, errc::kernel_argument, {"local accessor"});
  q.parallel_for(1, nested{}).wait();
}

int main() {
  sycl::queue q;
  only_a_local_accessor_stops_a_launch(q);
  host_code_is_refused(q);
  a_host_task_may_keep_its_accessor_on_the_heap(q);
  std::puts("ok");
}
