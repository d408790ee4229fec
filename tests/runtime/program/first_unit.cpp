// Usage: first_unit units | virtual | plugin PATH
#include "../../support/check.hpp"
#include "units.hpp"

#include <dlfcn.h>

namespace {
class twin;
}

static void unnamed_twin(sycl::queue &q, int *cell) {
  q.single_task([=] { *cell *= 7; });
}

static int read(sycl::queue &q, const int *cell) {
  int value = 0;
  q.copy(cell, &value, 1).wait();
  return value;
}

static void equal_names_stay_apart(sycl::queue &q, int *cell) {
  CHECK(sycl::get_kernel_id<twin>() != second_id());
  q.single_task<twin>([=] { *cell = 1; });
  unnamed_twin(q, cell);
  CHECK(read(q, cell) == 7);
  second_launch(q, cell);
  CHECK(read(q, cell) == 20);
}

static void virtual_calls_cross_units(sycl::queue &q, int *cell) {
  if (!q.get_device().has(sycl::aspect::ext_oneapi_virtual_functions))
    test::skip("the device makes no indirect calls");
  auto *object = sycl::malloc_device<shape>(1, q);
  make_square(q, object);
  q.single_task([=] { *cell = object->sides(100); });
  CHECK(read(q, cell) == 104);
  sycl::free(object, q);
}

static void kernels_come_and_go(sycl::queue &q, int *cell, const char *path) {
  const auto own = sycl::get_kernel_ids();
  q.fill(cell, 0, 1);
  for (int round = 1; round <= 20; ++round) {
    void *plugin = dlopen(path, RTLD_NOW);
    CHECK(plugin != nullptr && sycl::get_kernel_ids().size() == own.size() + 1);
    const sycl::kernel_id id = sycl::get_kernel_id<in_plugin>();
    CHECK(sycl::is_compatible({id}, q.get_device()));
    reinterpret_cast<void (*)(sycl::queue &, int *)>(dlsym(plugin, "add_in_plugin"))(q, cell);
    // The kernel may still be running.
    dlclose(plugin);
    CHECK(dlopen(path, RTLD_NOW | RTLD_NOLOAD) == nullptr);
    CHECK(read(q, cell) == round && sycl::get_kernel_ids() == own);
    CHECK(id.get_name() == std::string("in_plugin") && !sycl::is_compatible({id}, q.get_device()));
    CHECK_THROWS([] { sycl::get_kernel_id<in_plugin>(); }, sycl::errc::runtime, {"in_plugin"});
  }
}

int main(int argc, char **argv) {
  sycl::queue q{sycl::property::queue::in_order{}};
  int *cell = sycl::malloc_device<int>(1, q);
  if (argc == 3)
    kernels_come_and_go(q, cell, argv[2]);
  else if (argc == 2 && argv[1] == std::string("virtual"))
    virtual_calls_cross_units(q, cell);
  else
    equal_names_stay_apart(q, cell);
  sycl::free(cell, q);
  std::puts("ok");
}
