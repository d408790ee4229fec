// sycl_ext_oneapi_profiling_tag: a tag is a barrier, with the time at which it was reached.

// compilers: oxsycl-c++
#include "../../support/check.hpp"

#include <atomic>
#include <thread>

namespace syclex = sycl::ext::oneapi::experimental;
using namespace sycl::info::event_profiling;

static_assert(SYCL_EXT_ONEAPI_PROFILING_TAG == 1);

void time_a_pause(sycl::queue q) {
  std::atomic<int> stage{0};
  const sycl::event start = syclex::submit_profiling_tag(q);
  const std::uint64_t began = start.get_profiling_info<command_end>();
  q.submit([&](sycl::handler &h) {
    h.host_task([&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      stage = 1;
    });
  });
  const sycl::event end = syclex::submit_profiling_tag(q);
  q.submit([&](sycl::handler &h) { h.host_task([&] { stage = stage * 2; }); });
  const std::uint64_t ended = end.get_profiling_info<command_submit>();
  CHECK(end.get_profiling_info<command_start>() == ended &&
        end.get_profiling_info<command_end>() == ended);
  CHECK(ended - began > 15'000'000 && ended - began < 60'000'000'000);
  q.wait_and_throw();
  CHECK(stage == 2);
}

int main() {
  sycl::queue plain;
  if (plain.get_device().has(sycl::aspect::ext_oneapi_queue_profiling_tag)) {
    time_a_pause(plain);
    time_a_pause(sycl::queue(sycl::property::queue::in_order()));
    CHECK_THROWS([&] { plain.ext_oneapi_submit_barrier().get_profiling_info<command_end>(); },
                 sycl::errc::invalid, {"enable_profiling"});
  } else {
    CHECK_THROWS([&] { syclex::submit_profiling_tag(plain); }, sycl::errc::invalid,
                 {"enable_profiling"});
  }
  const sycl::queue profiling{sycl::property::queue::enable_profiling()};
  time_a_pause(profiling);

  syclex::command_graph graph(profiling);
  graph.begin_recording(profiling);
  CHECK_THROWS([&] { syclex::submit_profiling_tag(profiling); }, sycl::errc::invalid, {"graph"});
  std::puts("ok");
}
