// The process exits while an OpenCL user event from make_event is not complete.
// The argument is "alone", "needed" or "late".
#include <sycl/backend/opencl.hpp>

#include <chrono>
#include <cstdio>
#include <string>
#include <thread>

int main(int, char **argv) {
  constexpr auto opencl = sycl::backend::opencl;
  const std::string mode = argv[1];
  sycl::queue q;
  cl_event gate = clCreateUserEvent(sycl::get_native<opencl>(q.get_context()), nullptr);
  const sycl::event opened = sycl::make_event<opencl>(std::vector{gate}, q.get_context());
  if (mode != "alone")
    q.submit([&](sycl::handler &h) {
      h.depends_on(opened);
      h.host_task([] { std::puts("ran"); });
    });
  if (mode == "late")
    std::thread([gate] {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
      clSetUserEventStatus(gate, CL_COMPLETE);
    }).detach();
}
