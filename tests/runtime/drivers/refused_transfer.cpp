// A host write waits for a kernel that still reads the buffer, though a later reader has failed for
// a refused transfer. The program stands in for the OpenCL loader, to pose as a GPU and refuse a
// copy.
#include "check.hpp"

#include <atomic>
#include <chrono>
#include <cstring>
#include <dlfcn.h>
#include <thread>

namespace {

using copy_function = int(void *, unsigned, void *, const void *, size_t, unsigned, void *, void *);
copy_function *real_copy;
std::atomic<bool> refuse;

int copy(void *queue, unsigned blocks, void *to, const void *from, size_t size, unsigned wait_count,
         void *waits, void *event) {
  constexpr int out_of_resources = -5;
  if (refuse.exchange(false)) return out_of_resources;
  return real_copy(queue, blocks, to, from, size, wait_count, waits, event);
}

template <class Function> Function *real(Function *, const char *name) {
  return reinterpret_cast<Function *>(dlsym(RTLD_NEXT, name));
}

} // namespace

extern "C" void *clGetExtensionFunctionAddressForPlatform(void *platform, const char *name) {
  void *found = real(clGetExtensionFunctionAddressForPlatform, __func__)(platform, name);
  if (std::strcmp(name, "clEnqueueMemcpyINTEL") != 0) return found;
  real_copy = reinterpret_cast<copy_function *>(found);
  return reinterpret_cast<void *>(copy);
}

// As a GPU, the device gets copies of buffers.
extern "C" int clGetDeviceInfo(void *device, unsigned name, size_t room, void *out, size_t *size) {
  constexpr unsigned device_type = 0x1000, gpu = 4;
  const int status = real(clGetDeviceInfo, __func__)(device, name, room, out, size);
  if (name == device_type && out && status == 0) *static_cast<std::uint64_t *>(out) = gpu;
  return status;
}

int main() {
  // The empty name loads this program.
  setenv("OPENCL_DYLIB_PATH", "", 1);
  size_t errors = 0;
  const auto count = [&](const sycl::exception_list &list) { errors += list.size(); };
  sycl::queue cpu(sycl::cpu_selector_v, count), gpu(sycl::gpu_selector_v, count);
  int first = 1;
  sycl::buffer<int> x(&first, 1), y(1);
  gpu.submit([&](sycl::handler &h) { h.fill(sycl::accessor(y, h, sycl::no_init), 7); }).wait();

  std::atomic<bool> open{false};
  int seen = 0;
  cpu.submit([&](sycl::handler &h) {
    sycl::accessor in(x, h, sycl::read_only);
    h.single_task([in, open = &open, seen = &seen] {
      while (!open->load()) std::this_thread::yield();
      *seen = in[0];
    });
  });
  std::thread opener([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    open = true;
  });
  refuse = true;
  cpu.submit([&](sycl::handler &h) {
    sycl::accessor{x, h, sycl::read_only}, sycl::accessor{y, h, sycl::read_only};
    h.single_task([] {});
  });
  // Neither write needs anything from the reader that fails.
  cpu.submit([&](sycl::handler &h) { h.fill(sycl::accessor(x, h), 2); });
  CHECK(++sycl::host_accessor{x}[0] == 3);
  opener.join();
  cpu.wait_and_throw();
  CHECK(!refuse && errors == 1 && seen == 1);
  std::puts("ok");
}
