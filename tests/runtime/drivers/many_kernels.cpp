// Has more kernels than are loaded ahead, and shows on the mock CUDA driver that the rest wait.
#include "../../support/check.hpp"
#include "../../support/mock_driver.hpp"

#include <utility>

namespace {

template <int N> struct store {
  int *cell;
  void operator()() const { *cell = N; }
};

template <int... N> void launch(sycl::queue &q, int *cell, std::integer_sequence<int, N...>) {
  (q.single_task(store<N>{cell}), ...);
}

using mock::ask_cuda;

} // namespace

extern "C" int use_kernels() {
  sycl::queue q(sycl::property::queue::in_order{});
  const size_t ahead = ask_cuda("mockCudaModules");
  const sycl::queue other(sycl::context(q.get_device()), q.get_device());
  CHECK(ahead > 0 && ask_cuda("mockCudaModules") == ahead);
  launch(q, nullptr, std::make_integer_sequence<int, 129>{});
  q.wait_and_throw();
  CHECK(ask_cuda("mockCudaModules") > ahead && ask_cuda("mockCudaCompilations") == 0);
  return 0;
}
