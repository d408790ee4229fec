// Launches a kernel on the mock CUDA driver until it is hot, and counts the launches that get
// specialized code.
#include "../../support/check.hpp"
#include "../../support/mock_driver.hpp"

#include <chrono>
#include <thread>

namespace {

using mock::ask_cuda;

constexpr size_t group_size = 64, groups = 1 << 16;

void launch(sycl::queue &queue, float *data, int steady, float changing) {
  queue.submit([&](sycl::handler &handler) {
    const sycl::local_accessor<float> tile(group_size, handler);
    handler.parallel_for(sycl::nd_range<1>(groups * group_size, group_size), [=](auto item) {
      const size_t own = item.get_local_id(0);
      tile[own] = sycl::native::exp2(static_cast<float>(steady)) * data[own] + changing;
      sycl::group_barrier(item.get_group());
      data[item.get_global_id(0)] = tile[group_size - 1 - own];
    });
  });
}

} // namespace

// The arguments are the steady value, and `patient` to wait for a new specialization.
int main(int count, char **arguments) {
  sycl::queue queue(sycl::property::queue::in_order{});
  auto *const data = sycl::malloc_device<float>(groups * group_size, queue);
  const int steady = std::stoi(arguments[1]);
  const auto round = [&] {
    const size_t before = ask_cuda("mockCudaAssembledLaunches"),
                 early = ask_cuda("mockCudaEarlyLaunches");
    for (int step = 0; step < 20; ++step) launch(queue, data, steady, static_cast<float>(step));
    queue.wait();
    // All but the first follow a launch.
    CHECK(ask_cuda("mockCudaEarlyLaunches") - early == 19);
    return ask_cuda("mockCudaAssembledLaunches") - before;
  };
  const size_t modules = ask_cuda("mockCudaModules"), first = round();
  // The code is loaded by a wait, once the other thread has compiled it.
  while (count > 2 && ask_cuda("mockCudaModules") == modules) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    launch(queue, data, steady, 0);
    queue.wait();
  }
  const size_t second = round();
  const size_t total = ask_cuda("mockCudaAssembledLaunches");
  launch(queue, data, steady + 1, 0);
  CHECK(ask_cuda("mockCudaAssembledLaunches") == total);
  CHECK(ask_cuda("mockCudaStalls") == 0);
  std::printf("%zu then %zu, %zu compiled\n", first, second, ask_cuda("mockCudaCompilations"));
  queue.wait();
  sycl::free(data, queue);
}
