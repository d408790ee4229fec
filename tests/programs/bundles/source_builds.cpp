// SYCL source built at run time: names, device functions, options, logs and errors.
// compilers: oxsycl-c++
// flags: -Wno-dollar-in-identifier-extension
#include "../../support/check.hpp"

#include <atomic>
#include <chrono>
#include <thread>

namespace syclexp = sycl::ext::oneapi::experimental;
using sycl::errc;
using syclexp::source_language;

// With a byte order mark and CRLF line ends.
const std::string source = "\xef\xbb\xbf#include <sycl/sycl.hpp>\r\n#include \"dir/step.hpp\"\r\n"
                           R"(
#define TASK SYCL_EXT_ONEAPI_FUNCTION_PROPERTY(sycl::ext::oneapi::experimental::single_task_kernel)
#warning mind the gap
extern "C" SYCL_EXTERNAL int helper(int x) { return 3 * x; }
extern "C" TASK void add(int *value) { *value += step; }
extern "C" TASK void add2(int *value, unsigned long function) {
  *value = reinterpret_cast<int (*)(int)>(function)(*value) + 2;
}
namespace ns {
template <int N> TASK void scale(int *value) { *value *= N * FACTOR; }
}
)";

class keeps$id;

int main() {
  sycl::queue q{sycl::property::queue::in_order{}};
  const sycl::device device = q.get_device();
  CHECK(device.ext_oneapi_can_build(source_language::sycl));
  int *cell = sycl::malloc_device<int>(1, q);
  q.single_task<keeps$id>([=] { *cell = 1; });
  const auto run = [&](const sycl::kernel &kernel, auto... more) {
    q.submit([&](sycl::handler &h) {
      h.set_args(cell, more...);
      h.single_task(kernel);
    });
    int value = 0;
    q.copy(cell, &value, 1).wait();
    return value;
  };

  const std::vector ids{sycl::get_kernel_id<keeps$id>()};
  CHECK(sycl::get_kernel_ids() == ids);
  std::atomic<bool> building{true};
  std::thread watcher([&] {
    while (building) {
      CHECK(sycl::get_kernel_ids() == ids);
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  });
  syclexp::include_files files{"dir/step.hpp", "constexpr int step = 4;"};
  CHECK_THROWS([&] { files.add("dir/step.hpp", ""); }, errc::invalid, {"dir/step.hpp"});
  const auto text = syclexp::create_kernel_bundle_from_source(
      q.get_context(), source_language::sycl, source, syclexp::properties{files});
  std::string log;
  const auto bundle = syclexp::build(
      text, {device},
      syclexp::properties{syclexp::build_options{"-DFACTOR=2"}, syclexp::save_log{&log},
                          syclexp::registered_names{"ns::scale<5>"}});
  building = false;
  watcher.join();
  CHECK(sycl::get_kernel_ids() == ids && bundle.get_kernel_ids().empty() && !bundle.empty());
  CHECK(log.find("mind the gap") != std::string::npos);

  CHECK(bundle.ext_oneapi_has_kernel("add") && bundle.ext_oneapi_has_kernel("add2"));
  CHECK(!bundle.ext_oneapi_has_kernel("ad") && !bundle.ext_oneapi_has_kernel("helper"));
  CHECK(!bundle.ext_oneapi_has_kernel("") && !bundle.ext_oneapi_has_kernel("ns::scale<6>"));
  CHECK_THROWS([&] { bundle.ext_oneapi_get_kernel("ad"); }, errc::invalid, {"\"ad\"", "add2"});
  CHECK(run(bundle.ext_oneapi_get_kernel("add")) == 5);
  CHECK(run(bundle.ext_oneapi_get_kernel("ns::scale<5>")) == 50);
  const std::string symbol = bundle.ext_oneapi_get_raw_kernel_name("ns::scale<5>");
  CHECK(symbol == "_ZN2ns5scaleILi5EEEvPi");
  CHECK(bundle.ext_oneapi_get_kernel(symbol) == bundle.ext_oneapi_get_kernel("ns::scale<5>"));

  const sycl::kernel add2 = bundle.ext_oneapi_get_kernel("add2");
  CHECK(add2.get_info<sycl::info::kernel::num_args>() == 2 && add2.get_kernel_bundle() == bundle);
  if (device.has(sycl::aspect::ext_oneapi_virtual_functions)) {
    for (const char *name : {"add", "add2", "ad", "help"})
      CHECK(bundle.ext_oxsycl_get_function(device, name) == 0);
    CHECK_THROWS([&] { run(add2); }, errc::kernel_argument, {"argument 1", "add2"});
    CHECK(run(add2, bundle.ext_oxsycl_get_function(device, "helper")) == 152);
  } else {
    CHECK_THROWS([&] { bundle.ext_oxsycl_get_function(device, "helper"); },
                 errc::feature_not_supported, {"helper"});
    CHECK_THROWS([&] { run(add2, 0UL); }, errc::kernel_not_supported, {"virtual_functions"});
  }

  const auto with_option = [&](const char *option) {
    syclexp::build(text, syclexp::properties{syclexp::build_options{option}});
  };
  CHECK_THROWS([&] { with_option("--no-such-option"); }, errc::invalid, {"--no-such-option"});
  const auto broken = syclexp::create_kernel_bundle_from_source(
      q.get_context(), source_language::sycl, "\nint x = missing_name;");
  CHECK_THROWS([&] { syclexp::build(broken); }, errc::build, {":2:", "missing_name"});
  const bool builds_opencl = device.ext_oneapi_can_build(source_language::opencl);
  const bool has_double = builds_opencl && device.has(sycl::aspect::fp64);
  syclexp::cl_version version{};
  CHECK(device.ext_oneapi_supports_cl_c_version(syclexp::opencl_c_1_2) == builds_opencl);
  CHECK(!device.ext_oneapi_supports_cl_c_version({1, 3, 0}));
  CHECK(device.ext_oneapi_supports_cl_c_feature("__opencl_c_fp64") == has_double);
  CHECK(device.ext_oneapi_supports_cl_extension("cl_khr_fp64", &version) == has_double);
  CHECK(version.major == (has_double ? 1 : 0) && version.minor == 0);
  CHECK(!device.ext_oneapi_supports_cl_extension("cl_khr_fp"));
  CHECK(device.ext_oneapi_cl_profile() == (builds_opencl ? "FULL_PROFILE" : ""));
  if (!builds_opencl)
    CHECK_THROWS(
        [&] {
          syclexp::create_kernel_bundle_from_source(q.get_context(), source_language::opencl, ";");
        },
        errc::invalid, {"cannot build OpenCL C"});

  sycl::free(cell, q);
  std::puts("ok");
}
