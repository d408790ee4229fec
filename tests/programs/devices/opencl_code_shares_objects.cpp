// Hand-written OpenCL shares queues, memory, events and kernels with SYCL, in both directions.

// compilers: oxsycl-c++
// backends: opencl
// flags: -l:libOpenCL.so.1
#include "../../support/check.hpp"

#include <sycl/backend/opencl.hpp>

namespace {

constexpr auto opencl = sycl::backend::opencl;
constexpr size_t count = 1000;

cl_program source_program(cl_context context) {
  const char *source = "kernel void append(global int *x, int digit) {"
                       "  x[get_global_id(0)] = 10 * x[get_global_id(0)] + digit; }"
                       "kernel void other() {}";
  return clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
}

void append_natively(cl_command_queue queue, cl_kernel kernel, cl_mem memory, int digit) {
  CHECK(clSetKernelArg(kernel, 0, sizeof(cl_mem), static_cast<void *>(&memory)) == CL_SUCCESS);
  CHECK(clSetKernelArg(kernel, 1, sizeof digit, &digit) == CL_SUCCESS);
  CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &count, nullptr, 0, nullptr, nullptr) ==
        0);
}

// Appends the digits 1 to 4: by SYCL, by a host task, by a kernel object and by SYCL again.
void append_in_turns(sycl::queue &q, sycl::buffer<int> &numbers, const sycl::kernel &kernel) {
  const auto append = [&](int digit) {
    return q.submit([&](sycl::handler &h) {
      const sycl::accessor x(numbers, h);
      h.parallel_for(count, [=](size_t i) { x[i] = 10 * x[i] + digit; });
    });
  };
  cl_kernel native = sycl::get_native<opencl>(kernel);
  append(1);
  q.submit([&](sycl::handler &h) {
    const sycl::accessor x(numbers, h);
    h.host_task([=](const sycl::interop_handle &handle) {
      CHECK(sycl::make_device<opencl>(handle.get_native_device<opencl>()) == q.get_device());
      append_natively(handle.get_native_queue<opencl>(), native,
                      handle.get_native_mem<opencl>(x)[0], 2);
    });
  });
  q.submit([&](sycl::handler &h) {
    h.set_args(sycl::accessor(numbers, h), 3);
    h.parallel_for(sycl::range<1>(count), kernel);
  });
  const std::vector<cl_event> last = sycl::get_native<opencl>(append(4));
  CHECK(last.size() == 1 && clWaitForEvents(1, last.data()) == CL_SUCCESS);
  CHECK(clReleaseEvent(last[0]) == CL_SUCCESS && clReleaseKernel(native) == CL_SUCCESS);
}

void sycl_objects_go_out() {
  sycl::queue q;
  cl_context context = sycl::get_native<opencl>(q.get_context());
  cl_program program = source_program(context);
  const auto bundle =
      sycl::make_kernel_bundle<opencl, sycl::bundle_state::executable>(program, q.get_context());
  CHECK(sycl::get_native<opencl>(bundle) == std::vector{program});
  cl_kernel kernel = clCreateKernel(program, "append", nullptr);
  // The first element is skipped, since a driver copies host memory that is not well aligned.
  std::vector<int> values(count + 1, 9);
  {
    sycl::buffer<int> numbers(values.data() + 1, count);
    append_in_turns(q, numbers, sycl::make_kernel<opencl>(kernel, q.get_context()));
  }
  CHECK(values[0] == 9 && values[1] == 91234 && values[count] == 91234);

  cl_command_queue queue = sycl::get_native<opencl>(sycl::queue());
  CHECK(clFinish(queue) == CL_SUCCESS && clReleaseCommandQueue(queue) == CL_SUCCESS);
  const sycl::platform platform = q.get_device().get_platform();
  CHECK(sycl::make_platform<opencl>(sycl::get_native<opencl>(platform)) == platform);
  CHECK(sycl::opencl::has_extension(platform, "cl_khr_icd"));
  CHECK(!sycl::opencl::has_extension(q.get_device(), "cl_khr"));
  CHECK_THROWS([&] { sycl::get_native<sycl::backend::ext_oneapi_cuda>(q); },
               sycl::errc::backend_mismatch, {"opencl", "get_backend"});
}

// An out-of-order queue is left to a mock, since Intel's CPU runtime can deadlock on those.
void native_objects_come_in(cl_mem_flags access) {
  cl_device_id device = sycl::get_native<opencl>(sycl::device());
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, nullptr, nullptr);
  std::vector<int> values(count, 7);
  const size_t bytes = count * sizeof(int);
  cl_mem memory =
      clCreateBuffer(context, CL_MEM_COPY_HOST_PTR | access, bytes, values.data(), nullptr);
  cl_program program = source_program(context);
  CHECK(clBuildProgram(program, 0, nullptr, nullptr, nullptr, nullptr) == CL_SUCCESS);
  cl_kernel kernel = clCreateKernel(program, "append", nullptr);
  CHECK(clReleaseProgram(program) == CL_SUCCESS);
  {
    const sycl::context shared = sycl::make_context<opencl>(context);
    sycl::queue q = sycl::make_queue<opencl>(queue, shared);
    CHECK(q.is_in_order());
    CHECK_THROWS([&] { sycl::make_queue<opencl>(queue, sycl::context()); }, sycl::errc::invalid,
                 {"another context"});
    CHECK_THROWS([&] { (sycl::make_buffer<opencl, int>(memory, sycl::context())); },
                 sycl::errc::invalid, {"cl_mem", "another context"});

    cl_event gate = clCreateUserEvent(context, nullptr);
    const sycl::event opened = sycl::make_event<opencl>(std::vector{gate}, shared);
    CHECK(sycl::get_native<opencl>(opened) == std::vector{gate});
    sycl::event after = q.single_task(opened, [] {});
    CHECK(after.get_info<sycl::info::event::command_execution_status>() !=
          sycl::info::event_command_status::complete);
    clSetUserEventStatus(gate, CL_COMPLETE);
    after.wait();

    auto numbers = sycl::make_buffer<opencl, int>(memory, shared, opened);
    CHECK(numbers.size() == count && sycl::opencl::get_reference_count(memory) == 2);
    append_in_turns(q, numbers, sycl::make_kernel<opencl>(kernel, shared));
  }
  append_natively(queue, kernel, memory, 5);
  cl_mem open = clCreateBuffer(context, 0, bytes, nullptr, nullptr);
  clEnqueueCopyBuffer(queue, memory, open, 0, 0, bytes, 0, nullptr, nullptr);
  clEnqueueReadBuffer(queue, open, CL_TRUE, 0, bytes, values.data(), 0, nullptr, nullptr);
  CHECK(values == std::vector<int>(count, 712345));
}

cl_program program_of(cl_context context, const char *source) {
  return clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
}

// A program with the binary of `append`, which has not been built.
cl_program binary_program(cl_context context, cl_device_id device) {
  cl_program source = source_program(context);
  CHECK(clBuildProgram(source, 0, nullptr, nullptr, nullptr, nullptr) == CL_SUCCESS);
  size_t size = 0;
  clGetProgramInfo(source, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr);
  std::vector<unsigned char> binary(size);
  const unsigned char *start = binary.data();
  clGetProgramInfo(source, CL_PROGRAM_BINARIES, sizeof start, static_cast<void *>(&start), nullptr);
  return clCreateProgramWithBinary(context, 1, &device, &size, &start, nullptr, nullptr);
}

void several_objects_make_one_bundle() {
  constexpr auto executable = sycl::bundle_state::executable;
  const sycl::device device;
  const sycl::context shared(device);
  sycl::queue q(shared, device);
  cl_context context = sycl::get_native<opencl>(shared);
  const char *caller = "int seed(void); kernel void start(global int *x) { *x = seed(); }";
  cl_program binary = binary_program(context, sycl::get_native<opencl>(device));
  const auto programs = sycl::opencl::create_bundle<executable>(
      shared, {device},
      {program_of(context, caller), binary, program_of(context, "int seed(void) { return 4; }")});
  const auto kernels = sycl::opencl::create_bundle(
      shared, {device},
      {sycl::get_native<opencl>(programs.ext_oneapi_get_kernel("start")),
       clCreateKernel(binary, "append", nullptr)});
  CHECK(programs.ext_oneapi_has_kernel("other") && !kernels.ext_oneapi_has_kernel("other"));
  for (const auto &bundle : {programs, kernels}) {
    sycl::buffer<int> number(1);
    q.submit([&](sycl::handler &h) {
      h.set_args(sycl::accessor(number, h));
      h.single_task(bundle.ext_oneapi_get_kernel("start"));
    });
    q.submit([&](sycl::handler &h) {
      h.set_args(sycl::accessor(number, h), 2);
      h.single_task(bundle.ext_oneapi_get_kernel("append"));
    });
    CHECK(sycl::host_accessor(number)[0] == 42);
  }
  CHECK_THROWS(
      [&] {
        sycl::opencl::create_bundle<executable>(
            shared, {device}, {program_of(context, "nonsense"), source_program(context)});
      },
      sycl::errc::build, {"clCompileProgram", "nonsense"});
}

void programs_go_through_the_states() {
  using sycl::bundle_state;
  sycl::queue q;
  const sycl::context shared = q.get_context();
  cl_context context = sycl::get_native<opencl>(shared);
  cl_program caller =
      program_of(context, "int seed(void); kernel void start(global int *x) { *x = seed(); }");
  cl_program callee = program_of(context, "int seed(void) { return 4; }");
  cl_program whole = source_program(context);
  {
    const auto input = sycl::make_kernel_bundle<opencl, bundle_state::input>(caller, shared);
    const auto object = sycl::make_kernel_bundle<opencl, bundle_state::object>(callee, shared);
    CHECK(sycl::get_native<opencl>(object) == std::vector{callee});
    CHECK_THROWS([&] { (sycl::make_kernel_bundle<opencl, bundle_state::input>(callee, shared)); },
                 sycl::errc::invalid, {"Object", "Input"});
    const auto linked = sycl::link({sycl::compile(input), object});
    sycl::buffer<int> number(1);
    q.submit([&](sycl::handler &h) {
      h.set_args(sycl::accessor(number, h));
      h.single_task(linked.ext_oneapi_get_kernel("start"));
    });
    CHECK(sycl::host_accessor(number)[0] == 4);

    const auto built =
        sycl::build(sycl::make_kernel_bundle<opencl, bundle_state::input>(whole, shared));
    CHECK(built.ext_oneapi_has_kernel("append"));
    CHECK_THROWS([&] { (sycl::make_kernel_bundle<opencl, bundle_state::object>(whole, shared)); },
                 sycl::errc::invalid, {"Executable", "Object"});
    // One is ours, and one came from get_native.
    CHECK(sycl::opencl::get_reference_count(callee) > 2);
  }
  CHECK(sycl::opencl::get_reference_count(callee) == 2);
}

void a_failure_keeps_its_code() {
  const sycl::context context;
  const char *source = "nonsense";
  cl_program program =
      clCreateProgramWithSource(sycl::get_native<opencl>(context), 1, &source, nullptr, nullptr);
  cl_int code = CL_SUCCESS;
  try {
    sycl::make_kernel_bundle<opencl, sycl::bundle_state::executable>(program, context);
  } catch (const sycl::exception &error) {
    CHECK(error.code() == sycl::errc::invalid);
    code = sycl::opencl::get_error_code(error);
  }
  CHECK(code == CL_BUILD_PROGRAM_FAILURE);
}

} // namespace

int main() {
  sycl_objects_go_out();
  native_objects_come_in(0);
  native_objects_come_in(CL_MEM_HOST_NO_ACCESS);
  programs_go_through_the_states();
  several_objects_make_one_bundle();
  a_failure_keeps_its_code();
  std::puts("ok");
}
