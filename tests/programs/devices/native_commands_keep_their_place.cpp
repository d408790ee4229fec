// A native command's work runs between the commands around it, and submitting it waits for nothing.
#include "check.hpp"
#include "latch.hpp"

#include <sycl/backend/opencl.hpp>
#include <sycl/ext/oneapi/backend/level_zero.hpp>

#include <atomic>
#include <dlfcn.h>
#include <future>
#include <thread>
#include <vector>

static_assert(SYCL_EXT_ONEAPI_ENQUEUE_NATIVE_COMMAND == 1);

namespace {

constexpr auto cuda = sycl::backend::ext_oneapi_cuda, opencl = sycl::backend::opencl;
constexpr auto level_zero = sycl::backend::ext_oneapi_level_zero;
constexpr auto native_cpu = sycl::backend::ext_oneapi_native_cpu;

/// Calls a driver, whose library the test need not be linked with.
template <class Result = int, class... Args>
Result call(const char *library, const char *name, Args... args) {
  void *const function = dlsym(dlopen(library, RTLD_NOW), name);
  CHECK(function != nullptr);
  return reinterpret_cast<Result (*)(Args...)>(function)(args...);
}

/// Adds a copy of one number to the native queue. The native device has none, and copies at once.
void copy_natively(const sycl::interop_handle &native, const sycl::platform &platform, int *to,
                   const int *from) {
  if (native.get_backend() == cuda) {
    CHECK(call("libcuda.so.1", "cuMemcpyAsync", to, from, sizeof *to,
               native.get_native_queue<cuda>()) == 0);
  } else if (native.get_backend() == level_zero) {
    auto *list = std::get<ze_command_list_handle_t>(native.get_native_queue<level_zero>());
    CHECK(call("libze_loader.so.1", "zeCommandListAppendMemoryCopy", list, to, from, sizeof *to,
               nullptr, 0, nullptr) == 0);
    CHECK(call("libze_loader.so.1", "zeCommandListAppendBarrier", list, nullptr, 0, nullptr) == 0);
  } else if (native.get_backend() == opencl) {
    // The copies for Intel's USM and for SVM have the same parameters.
    void *copy = call<void *>("libOpenCL.so.1", "clGetExtensionFunctionAddressForPlatform",
                              sycl::get_native<opencl>(platform), "clEnqueueMemcpyINTEL");
    if (copy == nullptr) copy = dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), "clEnqueueSVMMemcpy");
    CHECK(reinterpret_cast<decltype(&clEnqueueSVMMemcpy)>(copy)(native.get_native_queue<opencl>(),
                                                                CL_FALSE, to, from, sizeof *to, 0,
                                                                nullptr, nullptr) == CL_SUCCESS);
  } else {
    *to = *from;
  }
}

// A kernel writes cells[0], a native command copies it to cells[1], and a kernel reads that.
struct pipeline {
  explicit pipeline(sycl::queue &queue)
      : q(queue), cells(sycl::malloc_host<int>(4, q)), gate(cells + 3),
        relay(sycl::malloc_device<int>(1, q)) {
    q.fill(cells, 0, 4).wait();
  }
  pipeline(const pipeline &) = delete;
  ~pipeline() { sycl::free(cells, q), sycl::free(relay, q); }

  void open() const { __atomic_store_n(gate, 1, __ATOMIC_SEQ_CST); }
  static void spin(int *gate) {
    while (sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::system>(*gate)
               .load() == 0) {
    }
  }

  sycl::event produce() {
    return q.single_task([cells = cells, gate = gate] {
      spin(gate);
      cells[0] += 5;
    });
  }
  sycl::event copy(const sycl::event &after, bool throws = false) {
    return q.submit([&](sycl::handler &h) {
      if (!q.is_in_order()) h.depends_on(after);
      h.ext_codeplay_enqueue_native_command([this, throws](const sycl::interop_handle &native) {
        // CUDA does a copy between two host allocations on the calling thread, after a wait.
        copy_natively(native, q.get_device().get_platform(), relay, cells);
        copy_natively(native, q.get_device().get_platform(), cells + 1, relay);
        ++calls;
        if (throws) throw sycl::exception(sycl::errc::kernel, "from the native command");
      });
    });
  }
  sycl::event consume(const sycl::event &after) {
    return q.submit([&](sycl::handler &h) {
      if (!q.is_in_order()) h.depends_on(after);
      h.single_task([cells = cells] { cells[2] = 2 * cells[1]; });
    });
  }

  sycl::queue &q;
  int *cells, *gate, *relay;
  std::atomic<int> calls{0};
};

// It comes first, since a driver may wait for running kernels while it loads another.
void on_an_idle_queue(sycl::queue &q) {
  pipeline p(q);
  p.open();
  sycl::event produced = p.produce();
  produced.wait();
  p.consume(p.copy(produced)).wait_and_throw();
  CHECK(p.cells[2] == 10 && p.calls == 1);
}

void behind_a_spinning_kernel(sycl::queue &q) {
  pipeline p(q);
  const sycl::event produced = p.produce();
  sycl::event copied = p.copy(produced), consumed = p.consume(copied);
  CHECK(p.calls == (q.get_backend() == native_cpu ? 0 : 1) && !test::is_complete(copied));
  p.open();
  copied.wait();
  CHECK(p.cells[1] == 5);
  consumed.wait_and_throw();
  CHECK(p.cells[2] == 10 && p.calls == 1);
  if (!q.has_property<sycl::property::queue::enable_profiling>()) return;
  using namespace sycl::info::event_profiling;
  const auto start = copied.get_profiling_info<command_start>(),
             end = copied.get_profiling_info<command_end>();
  CHECK(copied.get_profiling_info<command_submit>() <= start && start <= end);
  CHECK(produced.get_profiling_info<command_end>() <= start &&
        end <= consumed.get_profiling_info<command_start>());
}

// With no command after it, the native command's own event must cover its work.
void as_the_last_command(sycl::queue &q) {
  pipeline p(q);
  sycl::event copied = p.copy(p.produce());
  p.open();
  while (!test::is_complete(copied)) std::this_thread::yield();
  CHECK(p.cells[1] == 5);
}

void behind_a_host_task(sycl::queue &q) {
  pipeline p(q);
  std::promise<void> go;
  const sycl::event task = q.submit([&](sycl::handler &h) {
    h.host_task([&p, ready = go.get_future()] {
      ready.wait();
      p.cells[0] = 4;
    });
  });
  p.consume(p.copy(task));
  CHECK(p.calls == 0);
  go.set_value();
  q.wait_and_throw();
  CHECK(p.cells[2] == 8 && p.calls == 1);
}

void with_an_accessor(sycl::queue &q) {
  pipeline p(q);
  sycl::buffer<int> buffer(2);
  // The first round loads the kernel.
  for (int round = 1; round <= 2; ++round) {
    *p.gate = round == 1;
    const auto add_one = [&](sycl::handler &h) {
      const sycl::accessor data(buffer, h);
      h.single_task([data, gate = p.gate] {
        pipeline::spin(gate);
        data[0] += 1;
      });
    };
    q.fill(sycl::accessor(buffer), 10 * round);
    q.submit(add_one);
    q.submit([&](sycl::handler &h) {
      const sycl::accessor data(buffer, h);
      h.ext_codeplay_enqueue_native_command([&, data](const sycl::interop_handle &native) {
        ++p.calls;
        if (q.get_backend() == opencl) {
          cl_mem memory = native.get_native_mem<opencl>(data)[0];
          CHECK(call("libOpenCL.so.1", "clEnqueueCopyBuffer", native.get_native_queue<opencl>(),
                     memory, memory, size_t{0}, sizeof(int), sizeof(int), 0, nullptr,
                     nullptr) == CL_SUCCESS);
          return;
        }
        int *at = q.get_backend() == cuda ? sycl::bit_cast<int *>(native.get_native_mem<cuda>(data))
                  : q.get_backend() == level_zero
                      ? static_cast<int *>(native.get_native_mem<level_zero>(data))
                      : &data[0];
        copy_natively(native, q.get_device().get_platform(), at + 1, at);
      });
    });
    q.submit(add_one);
    const bool is_host_task = q.get_backend() == opencl || q.get_backend() == native_cpu;
    CHECK(round == 1 || p.calls == (is_host_task ? 1 : 2));
    p.open();
    const sycl::host_accessor found(buffer);
    CHECK(found[0] == 10 * round + 2 && found[1] == 10 * round + 1);
  }
}

// The work that it added before it threw keeps its place.
void that_throws(sycl::queue &q) {
  pipeline p(q);
  p.consume(p.copy(p.produce(), true));
  p.open();
  CHECK_THROWS([&] { q.wait_and_throw(); }, sycl::errc::kernel, {"from the native command"});
  q.wait_and_throw();
  CHECK(p.cells[2] == 10);
}

void in_a_graph(sycl::queue &q) {
  pipeline p(q);
  p.open();
  sycl::ext::oneapi::experimental::command_graph graph(q);
  graph.begin_recording(q);
  p.consume(p.copy(p.produce()));
  graph.end_recording();
  const auto executable = graph.finalize();
  CHECK(p.calls == 0);
  for (int i = 0; i < 3; ++i) q.ext_oneapi_graph(executable);
  q.wait_and_throw();
  CHECK(p.cells[2] == 30 && p.calls == 3);
}

// Other threads add commands to a stream while a native command is using it.
void from_several_threads(sycl::queue &q) {
  const auto work = [&] {
    pipeline p(q);
    p.open();
    for (int round = 1; round <= 100; ++round) {
      p.consume(p.copy(p.produce())).wait();
      CHECK(p.cells[2] == 10 * round);
    }
  };
  std::thread other(work);
  work();
  other.join();
}

} // namespace

int main() {
  const auto rethrow = [](const sycl::exception_list &errors) {
    for (const std::exception_ptr &error : errors) std::rethrow_exception(error);
  };
  if (!sycl::device().has(sycl::aspect::usm_host_allocations)) test::skip("no host memory");
  using namespace sycl::property::queue;
  for (const sycl::property_list &properties : std::vector<sycl::property_list>{
           {}, {in_order()}, {enable_profiling()}, {in_order(), enable_profiling()}}) {
    sycl::queue q(rethrow, properties);
    for (auto *check :
         {on_an_idle_queue, behind_a_spinning_kernel, as_the_last_command, behind_a_host_task,
          with_an_accessor, that_throws, in_a_graph, from_several_threads})
      check(q);
    q.wait_and_throw();
  }
  std::puts("ok");
}
