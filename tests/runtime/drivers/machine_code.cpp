// Uses its kernels on the mock CUDA driver, and prints how much was left to do once it had a queue.
// With an argument it builds SYCL source instead.
#include "../../support/check.hpp"
#include "../../support/mock_driver.hpp"

#include <array>

namespace {

sycl::ext::oneapi::experimental::device_global<int> counter;

using mock::ask_cuda;

// It needs a version of PTX that sm_90 alone does not.
void use_new_instruction() {
#if defined(NEW_INSTRUCTION) && defined(__NVPTX__)
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; }");
#endif
}

// The string has several lines, which must not shift the numbers of the kernels' lines below.
void build_source(const sycl::context &context, const sycl::device &device) {
  namespace syclexp = sycl::ext::oneapi::experimental;
  const std::string source = R"(
    #include <sycl/sycl.hpp>
    extern "C" SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((sycl::ext::oneapi::experimental::single_task_kernel))
    void answer(int *out) { *out = __SYCL_CUDA_ARCH__; })";
  syclexp::build(
      syclexp::create_kernel_bundle_from_source(context, syclexp::source_language::sycl, source),
      {device}, syclexp::properties{syclexp::build_options{"--maxrregcount=48"}});
}

} // namespace

int main(int argc, char **) {
  sycl::queue q(sycl::property::queue::in_order{});
  if (argc > 1) {
    build_source(q.get_context(), q.get_device());
    return 0;
  }
  CHECK(ask_cuda("mockCudaCompilations") == 0);
  auto *cells = sycl::malloc_device<std::array<int, 3>>(8, q);
  const size_t calls = ask_cuda("mockCudaLoadingCalls"),
               allocations = ask_cuda("mockCudaAllocations");

  q.parallel_for(sycl::range(8), [=](sycl::id<1> i) { cells[i][0] = 1; });
  q.single_task([=] {
    use_new_instruction();
    cells[0][1] = 2;
  });
  q.fill(cells, std::array{1, 2, 3}, 8);
  int result = 0;
  q.memcpy(&result, cells, sizeof result).wait_and_throw();
  const bool was_ready =
      ask_cuda("mockCudaLoadingCalls") == calls && ask_cuda("mockCudaAllocations") == allocations;

  // Its image is told where the variable is only now, by one more launch.
  const size_t allocations_without_variable = ask_cuda("mockCudaAllocations");
  q.single_task([] { counter = 1; }).wait_and_throw();
  CHECK(ask_cuda("mockCudaAllocations") > allocations_without_variable);

  std::printf("%s, %zu compiled\n", was_ready ? "ready" : "late", ask_cuda("mockCudaCompilations"));
  sycl::free(cells, q);
}
