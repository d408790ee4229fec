// Work put on a queue's CUDA stream runs between the kernels around it, and CUDA's objects wrap.

// backends: cuda
#include "../../support/check.hpp"

#include <dlfcn.h>

constexpr auto cuda = sycl::backend::ext_oneapi_cuda;
using address = unsigned long long;

/// Calls the driver, which needs neither its header nor its library to build.
template <class... Args> void call(const char *name, Args... args) {
  static void *const driver = dlopen("libcuda.so.1", RTLD_NOW);
  const auto function = reinterpret_cast<int (*)(Args...)>(dlsym(driver, name));
  CHECK(function && function(args...) == 0);
}

void from_a_host_task(sycl::queue &q) {
  sycl::buffer<int> buf(8);
  const auto add_index = [&](sycl::handler &h) {
    sycl::accessor data(buf, h);
    h.parallel_for(8, [=](sycl::id<1> i) { data[i] += int(i); });
  };
  q.fill(sycl::accessor(buf), 100);
  q.submit(add_index);
  q.submit([&](sycl::handler &h) {
    sycl::accessor data(buf, h);
    h.host_task([=](sycl::interop_handle handle) {
      CHECK(sycl::make_device<cuda>(handle.get_native_device<cuda>()) == q.get_device());
      call("cuCtxSetCurrent", handle.get_native_context<cuda>());
      const address at = handle.get_native_mem<cuda>(data);
      call("cuMemcpyAsync", at, at + 4 * sizeof(int), 4 * sizeof(int),
           handle.get_native_queue<cuda>());
    });
  });
  q.submit(add_index);
  const sycl::host_accessor got(buf);
  CHECK(got[1] == 106 && got[7] == 114);
}

void over_native_objects(const sycl::queue &like) {
  auto *native_context = sycl::get_native<cuda>(sycl::context(like.get_device()));
  call("cuCtxSetCurrent", native_context);
  sycl::backend_input_t<cuda, sycl::queue> stream = nullptr, other = nullptr;
  sycl::backend_input_t<cuda, sycl::event> set = nullptr;
  call("cuStreamCreate", &stream, 1U);
  call("cuStreamCreate", &other, 1U);
  call("cuEventCreate", &set, 0U);
  {
    const sycl::context ctx = sycl::make_context<cuda>(native_context);
    sycl::queue q = sycl::make_queue<cuda>(stream, ctx);
    CHECK(sycl::get_native<cuda>(q) == stream);
    int *x = sycl::malloc_device<int>(1, q), got = 0;
    call("cuMemsetD32Async", reinterpret_cast<address>(x), 20U, std::size_t{1}, other);
    call("cuEventRecord", set, other);
    const sycl::event done = q.single_task(sycl::make_event<cuda>(set, ctx), [=] { *x += 1; });
    call("cuEventSynchronize", sycl::get_native<cuda>(done));
    call("cuMemcpyDtoH_v2", &got, reinterpret_cast<address>(x), sizeof got);
    CHECK(got == 21);
    q.wait_and_throw();
    sycl::free(x, q);
    CHECK_THROWS([&] { sycl::get_native<sycl::backend::opencl>(q); }, sycl::errc::backend_mismatch,
                 {"cuda"});
  }
  call("cuEventDestroy_v2", set);
  call("cuStreamDestroy_v2", other);
  call("cuStreamDestroy_v2", stream);
}

void kernels_have_handles(const sycl::queue &q) {
  const auto bundle = sycl::get_kernel_bundle<sycl::bundle_state::executable>(q.get_context());
  const sycl::kernel kernel = bundle.get_kernel(bundle.get_kernel_ids().front());
  constexpr int max_threads_per_block = 0;
  int threads = 0;
  call("cuFuncGetAttribute", &threads, max_threads_per_block, sycl::get_native<cuda>(kernel));
  CHECK(threads > 0 && !sycl::get_native<cuda>(bundle).empty());
}

int main() {
  sycl::queue q;
  from_a_host_task(q);
  over_native_objects(q);
  kernels_have_handles(q);
  q.wait_and_throw();
  std::puts("ok");
}
