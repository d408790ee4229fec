// Runs the case that the argument names, on the mock CUDA driver or the Level Zero test driver.
#include "../../support/check.hpp"
#include "../../support/mock_driver.hpp"

#include <array>
#include <vector>

namespace syclexp = sycl::ext::oneapi::experimental;

class marks;

namespace {

using mock::ask_cuda;
using mock::call;

size_t ask_level_zero(const char *name) {
  return call<size_t>(std::getenv("ZE_ENABLE_ALT_DRIVERS"), name);
}

sycl::event mark(sycl::queue &q, int *cell) {
  return q.single_task<marks>([=] { *cell = 1; });
}

// The large copy is left for whoever waits, and a small one that overwrites its start follows it.
void downloads_keep_their_order() {
  constexpr size_t count = 1 << 16;
  sycl::queue q(sycl::property::queue::in_order{});
  int *const cells = sycl::malloc_device<int>(count + 1, q);
  q.fill(cells, 1, count).wait();
  q.fill(cells + count, 2, 1).wait();
  for (const bool is_overwritten : {false, true}) {
    std::vector<int> got(count), expected(count, 1);
    mark(q, cells);
    sycl::event last = q.copy(cells, got.data(), count);
    if (is_overwritten) last = q.copy(cells + count, got.data(), 1), expected[0] = 2;
    last.wait_and_throw();
    CHECK(got == expected && ask_cuda("mockCudaBusyStreams") == 0);
  }
  sycl::free(cells, q);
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

struct alignas(512) Large {
  std::array<int, 2048> values;
  void operator()(sycl::id<2>) const {}
};

// The mock runs no kernel, so this notes the last value that each launch would have read.
std::vector<int> last_values;
void note_last_value(void **parameters) {
  const Large *functor = *static_cast<const Large **>(parameters[0]);
  constexpr int memory_type = 2, on_device = 2;
  unsigned type = 0;
  call<int>("libcuda.so.1", "cuPointerGetAttribute", &type, memory_type, functor);
  CHECK(type == on_device && reinterpret_cast<uintptr_t>(functor) % alignof(Large) == 0);
  last_values.push_back(functor->values.back());
}

void large_functors_are_in_device_memory() {
  sycl::queue q(sycl::property::queue::in_order{});
  call<void>("libcuda.so.1", "mockCudaObserveLaunches", note_last_value);
  const auto launch = [&](int value, size_t rows = 1) {
    Large functor{};
    functor.values.back() = value;
    q.parallel_for(sycl::range<2>(rows, 1024), functor);
  };
  size_t allocations = 0;
  for (int round = 0; round < 5; ++round) {
    for (int i = 0; i < 100; ++i) launch(i);
    q.wait();
    for (int i = 0; i < 100; ++i) CHECK(last_values.at(i) == i);
    last_values.clear();
    if (round == 1) allocations = ask_cuda("mockCudaAllocations");
  }
  // A round needs one more block if it starts near the end of one.
  CHECK(ask_cuda("mockCudaAllocations") <= allocations + 1);

  // The pieces of a split launch share one copy.
  const size_t copies = copies_with_sides_on_gpus(1);
  launch(7, size_t{1} << 24);
  CHECK(last_values.size() > 1 && last_values == std::vector(last_values.size(), 7));
  CHECK(copies_with_sides_on_gpus(1) == copies + 1);
  last_values.clear();

  // The mock refuses to capture a graph, so this also shows that none is made of these kernels.
  syclexp::command_graph graph(q);
  graph.begin_recording(q);
  launch(1), launch(2);
  graph.end_recording();
  auto executable = graph.finalize();
  for (int replay = 0; replay < 2; ++replay) syclexp::execute_graph(q, executable);
  q.wait_and_throw();
  CHECK(last_values == std::vector{1, 2, 1, 2});
}

void a_failed_assertion_is_an_error_of_the_kernel() {
  constexpr int assertion_failed = 710;
  sycl::queue q;
  mark(q, nullptr);
  call<void>("libcuda.so.1", "mockCudaSetFault", assertion_failed);
  CHECK_THROWS([&] { q.wait(); }, sycl::errc::kernel, {"failed the assertion"});
}

namespace priority = sycl::ext::oneapi::property::queue;

void every_cuda_stream_has_the_priority() {
  const auto busy = [](int number) {
    return call<size_t>("libcuda.so.1", "mockCudaBusyStreamsOfPriority", number);
  };
  sycl::queue high(priority::priority_high{}), low(priority::priority_low{}), plain;
  for (int i = 0; i < 3; ++i) mark(high, nullptr);
  mark(low, nullptr);
  mark(plain, nullptr);
  CHECK(busy(-5) == 3 && busy(0) == 2);
}

void every_list_has_the_priority() {
  constexpr int low = 1, high = 2;
  const auto lists = [](int number) {
    return call<size_t>(std::getenv("ZE_ENABLE_ALT_DRIVERS"), "zeTestListsOfPriority", number);
  };
  sycl::queue urgent(priority::priority_high{}), patient(priority::priority_low{});
  int *cells = sycl::malloc_device<int>(3, urgent);
  for (int i = 0; i < 3; ++i) mark(urgent, cells + i);
  CHECK(lists(high) == 3 && lists(low) == 1);
  urgent.wait();
  sycl::free(cells, urgent);
}

void a_running_kernel_holds_up_no_other_of_its_module() {
  sycl::queue q;
  const auto bundle = syclexp::build(syclexp::create_kernel_bundle_from_source(
      q.get_context(), syclexp::source_language::ext_oxsycl_ptx,
      ".version 7.8\n.target sm_70\n.visible .entry a() { ret; }\n.visible .entry b() { ret; }"));
  for (const char *name : {"a", "b"})
    q.submit([&](sycl::handler &h) { h.single_task(bundle.ext_oneapi_get_kernel(name)); });
  CHECK(ask_cuda("mockCudaBusyStreams") == 2 && ask_cuda("mockCudaStalls") == 0);
}

// The library cannot tell it from ordinary host memory, but only the driver may write to it.
void a_copy_into_native_memory_is_left_to_the_driver() {
  sycl::queue q(sycl::property::queue::in_order{});
  int *cell = sycl::malloc_device<int>(1, q), *native = nullptr;
  CHECK(call<int>("libcuda.so.1", "cuMemAlloc_v2", &native, sizeof(int)) == 0);
  q.fill(cell, 7, 1);
  mark(q, nullptr);
  q.copy(cell, native, 1).wait();
  CHECK(*native == 7 && copies_with_sides_on_gpus(2) == 1 && copies_with_sides_on_gpus(1) == 0);
  sycl::free(cell, q);
}

void native_commands_leave_the_context_as_it_was() {
  const auto gpus = sycl::device::get_devices();
  const auto current = [] {
    int device = -1;
    CHECK(call<int>("libcuda.so.1", "cuCtxGetDevice", &device) == 0);
    return device;
  };
  const auto enter = [&](int device) {
    auto *context =
        sycl::get_native<sycl::backend::ext_oneapi_cuda>(sycl::context(gpus.at(device)));
    call<int>("libcuda.so.1", "cuCtxSetCurrent", context);
  };
  sycl::queue q(gpus.at(1));
  for (const int outside : {0, 1}) {
    enter(outside);
    int inside = -1;
    q.submit([&](sycl::handler &h) {
      h.ext_codeplay_enqueue_native_command([&](const sycl::interop_handle &) {
        inside = current();
        enter(1 - outside);
      });
    });
    CHECK(inside == 1 && current() == outside);
  }
}

int link_between_gpus() { return *std::getenv("MOCK_CUDA_LINK") - '0'; }

void peer_access_follows_the_driver() {
  const auto reaches = [](int device) {
    return call<bool>("libcuda.so.1", "mockCudaReachesPeer", device);
  };
  const auto gpus = sycl::device::get_devices();
  const sycl::device &a = gpus.at(0), &b = gpus.at(1);
  sycl::queue q(a);
  CHECK(a.ext_oneapi_can_access_peer(b) == (link_between_gpus() >= 1));
  CHECK(a.ext_oneapi_can_access_peer(b, sycl::ext::oneapi::peer_access::atomics_supported) ==
        (link_between_gpus() == 2));
  if (link_between_gpus() == 0) {
    CHECK_THROWS([&] { a.ext_oneapi_enable_peer_access(b); }, sycl::errc::feature_not_supported,
                 {"cuda:1"});
    return;
  }
  a.ext_oneapi_enable_peer_access(b);
  CHECK(reaches(0) && !reaches(1));
  CHECK_THROWS([&] { a.ext_oneapi_enable_peer_access(b); }, sycl::errc::invalid, {"already"});
  CHECK_THROWS([&] { b.ext_oneapi_disable_peer_access(a); }, sycl::errc::invalid, {"not enabled"});
  a.ext_oneapi_disable_peer_access(b);
  CHECK(!reaches(0));

  // A copy enables it in the driver. The application does not see that, and cannot undo it.
  int *here = sycl::malloc_device<int>(1, q),
      *there = sycl::malloc_device<int>(1, b, q.get_context());
  q.copy(here, there, 1).wait();
  CHECK_THROWS([&] { a.ext_oneapi_disable_peer_access(b); }, sycl::errc::invalid, {"not enabled"});
  a.ext_oneapi_enable_peer_access(b);
  a.ext_oneapi_disable_peer_access(b);
  CHECK(reaches(0));
  for (int *cell : {here, there}) sycl::free(cell, q);
}

void data_moves_between_gpus_in_one_copy(sycl::queue a, sycl::queue b) {
  const size_t direct = copies_with_sides_on_gpus(2), with_host = copies_with_sides_on_gpus(1);
  const size_t relayed = ask_cuda("mockCudaRelayedCopies");
  const auto copies_were = [&](size_t count) {
    return copies_with_sides_on_gpus(2) == direct + count &&
           copies_with_sides_on_gpus(1) == with_host &&
           ask_cuda("mockCudaRelayedCopies") == relayed + (link_between_gpus() == 0 ? count : 0);
  };
  sycl::buffer<int> numbers(100);
  const auto fill = [&](sycl::queue &q, size_t count, int value) {
    q.submit([&](sycl::handler &h) {
       h.fill(sycl::accessor(numbers, h, sycl::range(count)), value);
     }).wait_and_throw();
  };
  fill(a, 100, 1);
  fill(b, 50, 2);
  CHECK(copies_were(1));
  fill(a, 25, 3);
  CHECK(copies_were(2));

  int *on_a = sycl::malloc_device<int>(4, a), *on_b = sycl::malloc_device<int>(4, b);
  a.copy(on_a, on_b, 4, {a.fill(on_a, 5, 4), mark(a, nullptr)}).wait();
  b.ext_oneapi_copy2d(on_a, 2, on_b, 2, 1, 2, a.fill(on_a, 6, 4)).wait();
  CHECK(copies_were(4));

  std::array<int, 4> found{};
  b.copy(on_b, found.data(), 4).wait_and_throw();
  CHECK(found == std::array{6, 5, 6, 5});
  const sycl::host_accessor all(numbers);
  for (int i = 0; i < 100; ++i) CHECK(all[i] == 1 + (i < 50) + (i < 25));
  sycl::free(on_a, a);
  sycl::free(on_b, b);
}

void data_moves_between_gpus() {
  const auto gpus = sycl::device::get_devices();
  const auto alone = [&](int index) {
    return sycl::queue(sycl::context(gpus.at(index)), gpus.at(index));
  };
  data_moves_between_gpus_in_one_copy(alone(0), alone(1));
  data_moves_between_gpus_in_one_copy(sycl::queue(gpus.at(0)), sycl::queue(gpus.at(1)));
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

// The second GPU is newer than any architecture that has a name.
void gpus_describe_their_hardware() {
  namespace intel = sycl::ext::intel::info::device;
  using namespace sycl::ext::oneapi::experimental;
  const auto gpus = sycl::device::get_devices();
  CHECK(
      sycl::queue(gpus[0]).get_device().ext_oneapi_architecture_is(architecture::nvidia_gpu_sm_86));
  CHECK(gpus[1].ext_oneapi_architecture_is(architecture::unknown) &&
        gpus[1].ext_oneapi_architecture_is(arch_category::nvidia_gpu));
  CHECK(gpus[1].get_info<intel::pci_address>() == "0000:18:00.0");
  CHECK(gpus[1].get_info<intel::uuid>()[15] == 2 && gpus[1].get_info<intel::device_id>() == 0x2330);
  CHECK(gpus[1].get_info<intel::memory_clock_rate>() == 2619);
  CHECK(gpus[1].get_info<intel::max_mem_bandwidth>() == 3'352'320'000'000);
  CHECK(!gpus[1].has(sycl::aspect::ext_intel_gpu_eu_count));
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
  else if (name == "downloads")
    downloads_keep_their_order();
  else if (name == "host-fills")
    host_memory_is_filled();
  else if (name == "shared-atomics")
    CHECK(sycl::queue().get_device().has(sycl::aspect::usm_atomic_shared_allocations));
  else if (name == "cuda-rectangles")
    rectangles_are_not_split_into_rows(
        [] { return ask_cuda("mockCudaFills") + copies_with_sides_on_gpus(1); }, 1);
  else if (name == "level-zero-rectangles")
    rectangles_are_not_split_into_rows([] { return ask_level_zero("zeTestCommands"); }, 11);
  else if (name == "cuda-priorities")
    every_cuda_stream_has_the_priority();
  else if (name == "level-zero-priorities")
    every_list_has_the_priority();
  else if (name == "loading")
    a_running_kernel_holds_up_no_other_of_its_module();
  else if (name == "native-memory")
    a_copy_into_native_memory_is_left_to_the_driver();
  else if (name == "native-commands")
    native_commands_leave_the_context_as_it_was();
  else if (name == "large-functors")
    large_functors_are_in_device_memory();
  else if (name == "assertion")
    a_failed_assertion_is_an_error_of_the_kernel();
  else if (name == "hardware")
    gpus_describe_their_hardware();
  else if (name == "peer-access")
    peer_access_follows_the_driver();
  else if (name == "peer-copies")
    data_moves_between_gpus();
  else if (name == "text")
    text_is_printed_by_any_wait();
  else
    fill_patterns_are_freed();
  std::puts("ok");
}
