// Runs the case that the argument names, on the mock CUDA driver or the Level Zero test driver.
#include "../../support/check.hpp"

#include <array>
#include <dlfcn.h>
#include <vector>

namespace syclexp = sycl::ext::oneapi::experimental;

class marks;

namespace {

template <class Result, class... Args>
Result call(const char *library, const char *name, Args... args) {
  void *const function = dlsym(dlopen(library, RTLD_NOW), name);
  CHECK(function != nullptr);
  return reinterpret_cast<Result (*)(Args...)>(function)(args...);
}

size_t ask_cuda(const char *name) { return call<size_t>("libcuda.so.1", name); }
size_t ask_level_zero(const char *name) {
  return call<size_t>(std::getenv("ZE_ENABLE_ALT_DRIVERS"), name);
}

sycl::event mark(sycl::queue &q, int *cell) {
  return q.single_task<marks>([=] { *cell = 1; });
}

// Prints the default device, and then whether each GPU can run the program's kernel.
void selection() {
  sycl::queue chosen;
  CHECK(sycl::is_compatible<marks>(chosen.get_device()));
  int *cell = sycl::malloc_shared<int>(1, chosen);
  mark(chosen, cell).wait_and_throw();
  sycl::free(cell, chosen);
  for (const sycl::device &gpu : sycl::device::get_devices(sycl::info::device_type::gpu)) {
    sycl::queue q(gpu);
    const bool runs = sycl::is_compatible<marks>(gpu);
    CHECK(runs == sycl::has_kernel_bundle<sycl::bundle_state::executable>(q.get_context(), {gpu}));
    try {
      if (!runs) mark(q, nullptr);
      std::puts(gpu == chosen.get_device() ? "chosen" : "runs");
    } catch (const sycl::exception &refusal) {
      CHECK(refusal.code() == sycl::errc::kernel_not_supported && gpu != chosen.get_device());
      const std::string message = refusal.what();
      std::puts(message.substr(0, message.find('\n')).c_str());
    }
  }
}

// A chain of host tasks stays on one thread, which therefore meets both GPUs.
void host_tasks_have_their_own_context() {
  const auto gpus = sycl::device::get_devices();
  std::array queues{sycl::queue(gpus.at(0)), sycl::queue(gpus.at(1))};
  sycl::event last;
  for (int turn = 0; turn < 40; ++turn)
    last = queues[turn % 2].submit([&](sycl::handler &h) {
      h.depends_on(last);
      h.host_task([&queues, turn](const sycl::interop_handle &native) {
        if (turn % 4 < 2) native.get_native_queue<sycl::backend::ext_oneapi_cuda>();
        // Nor does using the other GPU through SYCL change the context.
        sycl::free(sycl::malloc_device(1, queues[1 - turn % 2]), queues[1 - turn % 2]);
        int device = -1;
        CHECK(call<int>("libcuda.so.1", "cuCtxGetDevice", &device) == 0 && device == turn % 2);
      });
    });
  last.wait_and_throw();
}

void released_modules_are_unloaded() {
  const auto modules = [] { return ask_cuda("mockCudaModules"); };
  const auto gpus = sycl::device::get_devices();
  sycl::queue q(gpus.at(1)), neighbour(gpus.at(1)), elsewhere(gpus.at(0));
  const auto ptx = syclexp::source_language::ext_oxsycl_ptx;
  const auto launch_and_release = [&](bool waits) {
    const auto source = syclexp::create_kernel_bundle_from_source(
        q.get_context(), ptx, ".version 7.8\n.target sm_70\n.visible .entry k() { ret; }");
    const sycl::kernel kernel = syclexp::build(source, {gpus[1]}).ext_oneapi_get_kernel("k");
    sycl::event done = q.submit([&](sycl::handler &h) { h.single_task(kernel); });
    if (waits) done.wait();
    return done;
  };
  mark(neighbour, nullptr).wait();
  mark(elsewhere, nullptr);
  const size_t before = modules();

  launch_and_release(true);
  CHECK(modules() == before);

  sycl::event running = launch_and_release(false);
  CHECK(modules() == before + 1 && ask_cuda("mockCudaBusyStreams") == 2);
  running.wait();
  CHECK(modules() == before);

  // Neither the release nor a wait for one queue waits for the work of another.
  mark(neighbour, nullptr);
  launch_and_release(true);
  CHECK(ask_cuda("mockCudaBusyStreams") == 2);
  neighbour.wait();
  CHECK(modules() == before && ask_cuda("mockCudaBusyStreams") == 1);
}

void host_memory_is_filled() {
  sycl::queue q;
  std::vector<int> words(50000);
  q.fill(words.data(), 0x01020304, words.size()).wait_and_throw();
  CHECK(words == std::vector<int>(words.size(), 0x01020304));
  const std::array<int, 3> wide = {1, 2, 3};
  q.fill(words.data(), wide, 10000).wait_and_throw();
  for (int i = 0; i < 50000; ++i) CHECK(words[i] == (i < 30000 ? 1 + i % 3 : 0x01020304));
}

size_t copies_with_sides_on_gpus(int sides) {
  return call<size_t>("libcuda.so.1", "mockCudaCopies", sides);
}

// `commands` counts what the driver was given. A fill may take `most` of them.
void rectangles_are_not_split_into_rows(size_t (*commands)(), size_t most) {
  sycl::queue q(sycl::property::queue::in_order{});
  constexpr size_t rows = 1000;
  int *grid = sycl::malloc_device<int>(rows * 5, q);
  q.memset(grid, 0, rows * 5 * sizeof(int));
  const size_t before = commands();
  q.ext_oneapi_fill2d(grid + 1, 5, 0x01020304, 2, rows).wait();
  const size_t filled = commands();
  std::vector<int> found(rows * 4, -1);
  q.ext_oneapi_copy2d(grid, 5, found.data(), 4, 3, rows).wait();
  CHECK(filled - before <= most && commands() == filled + 1);
  q.ext_oneapi_fill2d(found.data() + 3, 4, 9, 1, rows).wait_and_throw();
  for (size_t i = 0; i < found.size(); ++i)
    CHECK(found[i] == std::array{0, 0x01020304, 0x01020304, 9}[i % 4]);
  sycl::free(grid, q);
}

void text_is_printed_by_any_wait() {
  const auto unprinted = [] { return ask_level_zero("zeTestUnprintedLaunches"); };
  sycl::queue q(sycl::property::queue::in_order{});
  int *cell = sycl::malloc_device<int>(1, q);
  // The command that is waited for is never the kernel itself.
  const auto launch = [&] {
    mark(q, cell);
    mark(q, cell);
    return q.memset(cell, 0, sizeof *cell);
  };
  launch();
  q.wait();
  CHECK(unprinted() == 0);
  launch().wait();
  CHECK(unprinted() == 0);
  sycl::queue(q.get_context(), q.get_device()).memset(cell, 0, sizeof *cell, launch()).wait();
  CHECK(unprinted() == 0);
  sycl::free(cell, q);
}

void fill_patterns_are_freed() {
  sycl::queue q(sycl::property::queue::in_order{});
  constexpr int count = 2500;
  int *cells = sycl::malloc_host<int>(count, q);
  // Each fill overwrites the rest of the one before it, so they must run in order.
  for (int i = 0; i < count; ++i) {
    q.fill(cells + i, 1000 + i, count - i);
    if (i < count / 2) q.wait();
  }
  q.wait_and_throw();
  for (int i = 0; i < count; ++i) CHECK(cells[i] == 1000 + i);
  CHECK(ask_level_zero("zeTestFillPatterns") <= 512);
  sycl::free(cells, q);
}

} // namespace

int main(int, char **argv) {
  const std::string name = argv[1];
  if (name == "selection")
    selection();
  else if (name == "contexts")
    host_tasks_have_their_own_context();
  else if (name == "modules")
    released_modules_are_unloaded();
  else if (name == "host-fills")
    host_memory_is_filled();
  else if (name == "shared-atomics")
    CHECK(sycl::queue().get_device().has(sycl::aspect::usm_atomic_shared_allocations));
  else if (name == "cuda-rectangles")
    rectangles_are_not_split_into_rows(
        [] { return ask_cuda("mockCudaFills") + copies_with_sides_on_gpus(1); }, 1);
  else if (name == "level-zero-rectangles")
    rectangles_are_not_split_into_rows([] { return ask_level_zero("zeTestCommands"); }, 11);
  else if (name == "text")
    text_is_printed_by_any_wait();
  else
    fill_patterns_are_freed();
  std::puts("ok");
}
