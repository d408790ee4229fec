// Profiling, event status, the route of asynchronous errors, and what devices say of themselves.
#include "../../support/check.hpp"

#include <future>
#include <unordered_set>

namespace info = sycl::info;

void events(const sycl::device &dev) {
  sycl::queue q(dev,
                {sycl::property::queue::enable_profiling(), sycl::property::queue::in_order()});
  CHECK(q.is_in_order() && q.has_property<sycl::property::queue::enable_profiling>());
  CHECK(!sycl::queue(dev).has_property<sycl::property::queue::in_order>());
  const auto complete = [](const sycl::event &e) {
    return e.get_info<info::event::command_execution_status>() ==
           info::event_command_status::complete;
  };
  CHECK(complete(sycl::event()) && sycl::event() != sycl::event());

  int *data = sycl::malloc_device<int>(1000, q);
  std::promise<void> open;
  const sycl::event gate = q.submit(
      [&](sycl::handler &h) { h.host_task([opened = open.get_future()] { opened.wait(); }); });
  const sycl::event fill = q.fill(data, 1, 1000, gate);
  const sycl::event kernel = q.parallel_for(1000, [=](sycl::id<1> i) { data[i] += 1; });
  CHECK(!complete(kernel) && !q.khr_empty() && fill.get_wait_list().at(0) == gate);
  open.set_value();
  sycl::event::wait({kernel, fill});
  for (const sycl::event &e : {gate, fill, kernel}) {
    const auto submit = e.get_profiling_info<info::event_profiling::command_submit>();
    const auto start = e.get_profiling_info<info::event_profiling::command_start>();
    CHECK(complete(e) && submit > 0 && submit <= start);
    CHECK(start <= e.get_profiling_info<info::event_profiling::command_end>());
  }
  CHECK(fill.get_profiling_info<info::event_profiling::command_start>() <=
        kernel.get_profiling_info<info::event_profiling::command_end>());
  sycl::free(data, q);
}

struct Mine {
  int value;
};

void asynchronous_errors(const sycl::device &dev) {
  int by_context = 0, by_queue = 0;
  const auto into = [](int &sum) {
    return [&sum](const sycl::exception_list &errors) {
      for (const std::exception_ptr &error : errors) {
        try {
          std::rethrow_exception(error);
        } catch (const Mine &mine) {
          sum += mine.value;
        }
      }
    };
  };
  const auto failing = [](auto error) {
    return [=](sycl::handler &h) { h.host_task([=] { throw decltype(error)(error); }); };
  };
  const sycl::context ctx(dev, into(by_context));
  sycl::queue plain(ctx, dev), own(ctx, dev, into(by_queue));
  plain.submit(failing(Mine{1}));
  own.submit(failing(Mine{10}), plain).wait_and_throw();
  CHECK(by_context == 0 && by_queue == 10);
  plain.wait_and_throw();
  CHECK(by_context == 1 && by_queue == 10);

  // What the handler lets escape comes out of the call that ran it.
  own.submit(failing(sycl::exception(ctx, sycl::errc::event, "escapes")));
  try {
    own.wait_and_throw();
    CHECK(false);
  } catch (const sycl::exception &e) {
    CHECK(e.code() == sycl::errc::event && e.get_context() == ctx);
  }
}

void queries(const sycl::queue &q) {
  const sycl::device dev = q.get_device();
  const sycl::platform platform = dev.get_platform();
  CHECK(dev == sycl::device() && platform == sycl::platform() &&
        platform == q.get_context().get_platform());
  CHECK(q.get_context() == platform.khr_get_default_context() &&
        q.get_context() != sycl::context(platform));
  const auto all = sycl::device::get_devices();
  CHECK(std::unordered_set<sycl::device>(all.begin(), all.end()).count(dev) == 1);
  CHECK(!platform.get_devices(dev.get_info<info::device::device_type>()).empty());
  CHECK(!dev.get_info<info::device::name>().empty() &&
        !platform.get_info<info::platform::name>().empty());
  const auto user_sync = [&] { return dev.get_info<info::device::preferred_interop_user_sync>(); };
  if (dev.get_backend() == sycl::backend::opencl)
    CHECK(user_sync());
  else
    CHECK_THROWS(user_sync, sycl::errc::invalid, {"only OpenCL"});

  const auto aspects = dev.get_info<info::device::aspects>();
  for (sycl::aspect aspect : aspects) CHECK(dev.has(aspect));
  CHECK(sycl::device(sycl::aspect_selector(aspects)).is_cpu() == dev.has(sycl::aspect::cpu));
  CHECK(sycl::device(dev.is_gpu() ? sycl::gpu_selector_v : sycl::cpu_selector_v) == dev);
  CHECK(dev.get_info<info::device::max_work_item_sizes<1>>()[0] ==
        dev.get_info<info::device::max_work_item_sizes<3>>()[2]);
  CHECK(dev.get_info<info::device::double_fp_config>().empty() != dev.has(sycl::aspect::fp64));
  CHECK(sycl::context(dev).get_info<info::context::atomic_memory_order_capabilities>() ==
        dev.get_info<info::device::atomic_memory_order_capabilities>());
}

int main() {
  const sycl::queue q;
  events(q.get_device());
  asynchronous_errors(q.get_device());
  queries(q);
  std::puts("ok");
}
