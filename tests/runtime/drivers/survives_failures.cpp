// Uses every kind of command in a context of its own, and prints the errors that it meets.
// Then the native device has to work.
#include "../../support/check.hpp"

#include <memory>

namespace {

int errors = 0;

void report(const sycl::exception &error) {
  ++errors;
  std::printf("%s: %s\n", error.code().message().c_str(), error.what());
}

void report_all(const sycl::exception_list &list) {
  for (const auto &error : list) try {
      std::rethrow_exception(error);
    } catch (const sycl::exception &e) {
      report(e);
    }
}

int compute(sycl::backend backend) {
  const sycl::device device(
      [&](const sycl::device &d) { return d.get_backend() == backend ? 1 : -1; });
  const sycl::context context(device, report_all);
  sycl::queue timed(context, device, sycl::property::queue::enable_profiling{});
  sycl::queue q(context, device, sycl::property::queue::in_order{});
  const auto release = [&](int *pointer) {
    // Work may still be running when an error unwinds to here.
    for (sycl::queue *each : {&timed, &q}) try {
        each->wait_and_throw();
      } catch (const sycl::exception &e) {
        report(e);
      }
    sycl::free(pointer, q);
  };
  const std::unique_ptr<int, decltype(release)> terms(sycl::malloc_device<int>(64, q), release);
  if (!terms) throw sycl::exception(sycl::errc::memory_allocation, "malloc_device gave null");

  int sums[64] = {1};
  sycl::buffer<int> buffer(static_cast<const int *>(sums), 64);
  const sycl::event filled = timed.fill(terms.get(), 41, 64);
  q.submit([&](sycl::handler &h) {
    const sycl::accessor sum(buffer, h, sycl::read_write);
    h.depends_on(filled);
    h.parallel_for(64, [sum, term = terms.get()](size_t i) { sum[i] += term[i]; });
  });
  CHECK(filled.get_profiling_info<sycl::info::event_profiling::command_end>() > 0);
  return sycl::host_accessor(buffer, sycl::read_only)[0];
}

} // namespace

int main() {
  try {
    const int result = compute(sycl::backend::ext_oneapi_level_zero);
    CHECK(result == 42 || errors > 0);
  } catch (const sycl::exception &error) {
    report(error);
  }
  std::printf("%d errors\n", errors);
  errors = 0;
  CHECK(compute(sycl::backend::ext_oneapi_native_cpu) == 42 && errors == 0);
  std::puts("ok");
}
