// backends: opencl
// flags: -lOpenCL
// Hand-written OpenCL shares a context, a queue, memory and events with SYCL, in both directions.
#define CL_TARGET_OPENCL_VERSION 300
#include "../check.hpp"

#include <CL/cl.h>

constexpr auto opencl = sycl::backend::opencl;
constexpr std::size_t n = 64;

cl_program build(cl_context ctx) {
  const char *source = "kernel void scale(global int *a, int by) { a[get_global_id(0)] *= by; }";
  cl_program program = clCreateProgramWithSource(ctx, 1, &source, nullptr, nullptr);
  CHECK(clBuildProgram(program, 0, nullptr, nullptr, nullptr, nullptr) == CL_SUCCESS);
  return program;
}

void add_index(sycl::queue &q, sycl::buffer<int> &buf) {
  q.submit([&](sycl::handler &h) {
    sycl::accessor data(buf, h);
    h.parallel_for(n, [=](sycl::id<1> i) { data[i] += int(i); });
  });
}

void from_a_host_task(sycl::queue &q) {
  cl_context ctx = sycl::get_native<opencl>(q.get_context());
  cl_program program = build(ctx);
  cl_kernel scale = clCreateKernel(program, "scale", nullptr);
  sycl::buffer<int> buf(n);
  q.fill(sycl::accessor(buf), 1);
  add_index(q, buf);
  q.submit([&](sycl::handler &h) {
    sycl::accessor data(buf, h);
    h.host_task([=](sycl::interop_handle handle) {
      CHECK(handle.get_native_context<opencl>() == ctx);
      CHECK(sycl::make_device<opencl>(handle.get_native_device<opencl>()) == q.get_device());
      cl_mem memory = handle.get_native_mem<opencl>(data).at(0);
      const int by = 3;
      clSetKernelArg(scale, 0, sizeof(cl_mem), static_cast<const void *>(&memory));
      clSetKernelArg(scale, 1, sizeof by, &by);
      CHECK(clEnqueueNDRangeKernel(handle.get_native_queue<opencl>(), scale, 1, nullptr, &n,
                                   nullptr, 0, nullptr, nullptr) == CL_SUCCESS);
    });
  });
  add_index(q, buf);
  CHECK(buf.get_host_access()[10] == 43);
  q.wait_and_throw();
  clReleaseKernel(scale);
  clReleaseProgram(program);
  clReleaseContext(ctx);
}

void over_native_objects(const sycl::device &dev) {
  cl_device_id id = sycl::get_native<opencl>(dev);
  CHECK(sycl::make_platform<opencl>(sycl::get_native<opencl>(dev.get_platform())) ==
        dev.get_platform());
  cl_context native_context = clCreateContext(nullptr, 1, &id, nullptr, nullptr, nullptr);
  cl_command_queue native_queue =
      clCreateCommandQueueWithProperties(native_context, id, nullptr, nullptr);
  cl_mem memory =
      clCreateBuffer(native_context, CL_MEM_READ_WRITE, n * sizeof(int), nullptr, nullptr);
  cl_program program = build(native_context);
  cl_kernel scale = clCreateKernel(program, "scale", nullptr);
  const int two = 2;
  cl_event filled = nullptr;
  clEnqueueFillBuffer(native_queue, memory, &two, sizeof two, 0, n * sizeof(int), 0, nullptr,
                      &filled);
  {
    const sycl::context ctx = sycl::make_context<opencl>(native_context);
    sycl::queue q = sycl::make_queue<opencl>(native_queue, ctx);
    CHECK(q.get_device() == dev && q.is_in_order());
    const auto before = sycl::opencl::get_reference_count(native_queue);
    CHECK(sycl::get_native<opencl>(q) == native_queue &&
          sycl::opencl::get_reference_count(native_queue) == before + 1);
    clReleaseCommandQueue(native_queue);

    auto buf = sycl::make_buffer<opencl, int>(memory, ctx, sycl::make_event<opencl>(filled, ctx));
    CHECK(buf.size() == n);
    add_index(q, buf);
    const sycl::event scaled = q.submit([&](sycl::handler &h) {
      h.set_args(sycl::accessor(buf, h), 5);
      h.parallel_for(n, sycl::make_kernel<opencl>(scale, ctx));
    });
    for (cl_event e : sycl::get_native<opencl>(scaled))
      CHECK(clWaitForEvents(1, &e) == CL_SUCCESS && clReleaseEvent(e) == CL_SUCCESS);
    const auto bundle =
        sycl::make_kernel_bundle<opencl, sycl::bundle_state::executable>(program, ctx);
    CHECK(sycl::get_native<opencl>(bundle) == std::vector{program});
    clReleaseProgram(program);
    CHECK_THROWS([&] { sycl::get_native<sycl::backend::ext_oneapi_cuda>(q); },
                 sycl::errc::backend_mismatch, {"opencl"});
  }
  int got[n];
  clEnqueueReadBuffer(native_queue, memory, CL_TRUE, 0, sizeof got, got, 0, nullptr, nullptr);
  CHECK(got[0] == 10 && got[n - 1] == 5 * (n + 1));
  clReleaseEvent(filled);
  clReleaseKernel(scale);
  clReleaseProgram(program);
  clReleaseMemObject(memory);
  clReleaseCommandQueue(native_queue);
  clReleaseContext(native_context);
}

int main() {
  sycl::queue q;
  from_a_host_task(q);
  over_native_objects(q.get_device());
  std::puts("ok");
}
