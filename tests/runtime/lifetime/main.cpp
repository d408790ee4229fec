// The awkward moments of a process's life. The first argument names one.
#include "check.hpp"

#include <dlfcn.h>
#include <optional>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

namespace {

void increment(sycl::queue &q, sycl::buffer<int> &buffer) {
  q.submit([&](sycl::handler &h) {
    sycl::accessor cells(buffer, h);
    h.parallel_for<class Increment>(buffer.size(), [=](size_t i) { ++cells[i]; });
  });
}

constexpr int rounds = 20;

// Made before any driver starts, so it dies after the handlers that drivers register.
struct statics {
  ~statics() {
    if (!queue || !buffer) return;
    increment(*queue, *buffer);
    buffer.reset();
    CHECK(cells.back() == 2 * rounds + 1);
    std::puts("ok");
  }
  std::vector<int> cells = std::vector<int>(4096);
  std::optional<sycl::queue> queue;
  std::optional<sycl::buffer<int>> buffer;
  std::optional<sycl::kernel_bundle<sycl::bundle_state::executable>> bundle;
} kept;

// From PTX on a GPU machine that has no compiler.
sycl::kernel_bundle<sycl::bundle_state::executable> build_set(const sycl::queue &q) {
  namespace experimental = sycl::ext::oneapi::experimental;
  using experimental::source_language;
  const auto build = [&](source_language language, const char *source) {
    return experimental::build(
        experimental::create_kernel_bundle_from_source(q.get_context(), language, source));
  };
  const sycl::device device = q.get_device();
  if (!device.ext_oneapi_can_build(source_language::ext_oxsycl_ptx) ||
      device.ext_oneapi_can_build(source_language::sycl))
    return build(source_language::sycl, R"(
      #include <sycl/sycl.hpp>
      extern "C" SYCL_EXT_ONEAPI_FUNCTION_PROPERTY(
          (sycl::ext::oneapi::experimental::single_task_kernel)) void set(int *p) { *p = 1; })");
  return build(source_language::ext_oxsycl_ptx, R"(
    .version 6.0
    .target sm_50
    .address_size 64
    .visible .entry set(.param .u64 p) {
      .reg .u64 %p;
      ld.param.u64 %p, [p];
      st.u32 [%p], 1;
      ret;
    })");
}

void exit_with_work_in_flight(bool with_source) {
  sycl::queue &q = kept.queue.emplace();
  sycl::buffer<int> &buffer = kept.buffer.emplace(kept.cells.data(), kept.cells.size());
  if (with_source) kept.bundle = build_set(q);
  sycl::queue dropped;
  int *never_freed = sycl::malloc_device<int>(1 << 16, dropped);
  for (int i = 0; i < rounds; ++i) {
    increment(q, buffer);
    q.submit([&](sycl::handler &h) {
      sycl::accessor cells(buffer, h, sycl::read_write_host_task);
      h.host_task([=] {
        for (int &cell : cells) ++cell;
      });
    });
    dropped.parallel_for(1 << 16, [=](size_t j) { never_freed[j] = i; });
  }
  if (kept.bundle) {
    const sycl::kernel set = kept.bundle->ext_oneapi_get_kernel("set");
    dropped.submit([&](sycl::handler &h) {
      h.set_args(never_freed);
      h.single_task(set);
    });
  }
}

void load_and_unload(const char *path) {
  sycl::queue q{sycl::property::queue::in_order{}};
  int *cell = sycl::malloc_host<int>(1, q);
  *cell = 0;
  const size_t own_kernels = sycl::get_kernel_ids().size();
  for (int i = 1; i <= rounds; ++i) {
    void *library = dlopen(path, RTLD_NOW);
    CHECK(library != nullptr && sycl::get_kernel_ids().size() == own_kernels + 1);
    reinterpret_cast<void (*)(sycl::queue &, int *)>(dlsym(library, "add_two"))(q, cell);
    CHECK(dlclose(library) == 0 && dlopen(path, RTLD_NOW | RTLD_NOLOAD) == nullptr);
    CHECK(sycl::get_kernel_ids().size() == own_kernels);
    q.wait();
    CHECK(*cell == 2 * i);
  }
  sycl::free(cell, q);
  std::puts("ok");
}

void unload_while_graphs_hold_its_code(const char *path) {
  namespace experimental = sycl::ext::oneapi::experimental;
  sycl::queue q{sycl::property::queue::in_order{}};
  int *cell = sycl::malloc_host<int>(1, q);
  *cell = 0;
  void *library = dlopen(path, RTLD_NOW);
  CHECK(library != nullptr);
  experimental::command_graph graph(q), outer(q), own(q);
  graph.begin_recording(q);
  reinterpret_cast<void (*)(sycl::queue &, int *)>(dlsym(library, "add_two"))(q, cell);
  graph.end_recording();
  const auto executable = graph.finalize();
  outer.add([&](sycl::handler &h) { h.ext_oneapi_graph(executable); });
  const auto nested = outer.finalize();
  own.add([&](sycl::handler &h) { h.single_task([=] { *cell += 10; }); });

  sycl::buffer<int> filled(1);
  sycl::event fill;
  reinterpret_cast<void (*)(sycl::buffer<int> &, sycl::event &)>(
      dlsym(library, "fill_with_own_queue"))(filled, fill);

  q.ext_oneapi_graph(executable), q.ext_oneapi_graph(nested);
  CHECK(dlclose(library) == 0 && dlopen(path, RTLD_NOW | RTLD_NOLOAD) == nullptr);
  CHECK_THROWS([&] { q.ext_oneapi_graph(executable); }, sycl::errc::invalid, {"unloaded"});
  CHECK_THROWS([&] { q.ext_oneapi_graph(nested); }, sycl::errc::invalid, {"unloaded"});
  CHECK_THROWS([&] { graph.finalize(); }, sycl::errc::invalid, {"unloaded"});
  q.ext_oneapi_graph(own.finalize()).wait();
  CHECK(*cell == 14 && sycl::host_accessor(filled)[0] == 5);
  sycl::free(cell, q);
  std::puts("ok");
}

template <class Body> void in_child(Body body) {
  const pid_t child = fork();
  if (child == 0) {
    body();
    std::exit(0);
  }
  int status = -1;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}

void fork_before_and_after() {
  const auto compute = [] {
    sycl::queue q;
    int cell = 0;
    sycl::buffer<int> buffer(&cell, 1);
    increment(q, buffer);
    CHECK(sycl::host_accessor(buffer)[0] == 1);
  };
  in_child(compute);
  static sycl::queue q;
  static std::vector<int> cells(1 << 20);
  static sycl::buffer<int> buffer(cells);
  increment(q, buffer);
  const bool has_driver = q.get_backend() != sycl::backend::ext_oneapi_native_cpu;
  in_child([&] {
    CHECK_THROWS([] { q.wait(); }, sycl::errc::runtime, {"forked", "before the first SYCL call"});
    CHECK_THROWS(compute, sycl::errc::runtime, {"forked"});
    // A driver's own exit handlers would go on with the parent's work.
    if (has_driver) _exit(0);
  });
  compute();
  std::puts("ok");
}

// The accessor is given up once a byte arrives on standard input.
void wait_behind_own_accessor() {
  sycl::queue q;
  sycl::buffer<int> buffer(1);
  std::optional<sycl::host_accessor<int>> held(buffer);
  (*held)[0] = 1;
  increment(q, buffer);
  increment(q, buffer);
  std::thread rescuer([&] {
    std::getchar();
    held.reset();
  });
  q.wait();
  rescuer.join();
  CHECK(sycl::host_accessor(buffer)[0] == 3);
  std::puts("ok");
}

void buffer_dies_in_its_host_task() {
  static int cell = 0;
  sycl::queue q;
  sycl::buffer<int> gate(1);
  std::optional<sycl::host_accessor<int>> closed(gate);
  sycl::event event;
  {
    sycl::buffer<int> buffer(&cell, 1);
    event = q.submit([&](sycl::handler &h) {
      sycl::accessor passage(gate, h, sycl::read_write_host_task);
      sycl::accessor value(buffer, h, sycl::read_write_host_task);
      h.host_task([buffer, value] { value[0] = static_cast<int>(buffer.size()); });
    });
  }
  closed.reset();
  event.wait();
  CHECK(cell == 1);
  std::puts("ok");
}

void a_little_of_everything() {
  sycl::queue q;
  std::vector<int> cells(256), copy(256);
  sycl::buffer<int> buffer(cells);
  increment(q, buffer);
  q.submit([&](sycl::handler &h) { h.copy(sycl::accessor(buffer, h), copy.data()); });
  q.submit([](sycl::handler &h) { h.host_task([] {}); });
  q.wait();
  CHECK(copy[255] == 1);
  std::puts("ok");
}

} // namespace

int main(int, char **argv) {
  const std::string moment = argv[1];
  if (moment == "exit" || moment == "exit-source") exit_with_work_in_flight(moment != "exit");
  if (moment == "unload") load_and_unload(argv[2]);
  if (moment == "unload-graph") unload_while_graphs_hold_its_code(argv[2]);
  if (moment == "fork") fork_before_and_after();
  if (moment == "own-accessor") wait_behind_own_accessor();
  if (moment == "last-owner") buffer_dies_in_its_host_task();
  if (moment == "everything") a_little_of_everything();
}
