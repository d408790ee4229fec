// Usage: main units | host | unload LIBRARY
#include "../../support/check.hpp"
#include "shared.hpp"

#include <dlfcn.h>
#include <future>

namespace {

int read(sycl::queue &q, const device_global<int> &variable) {
  int value = 0;
  q.copy(variable, &value).wait();
  return value;
}

void units(sycl::queue &q) {
  add_in_other_unit(q);
  q.single_task([] {
    own += 1;
    total += take_from_other_unit() + own_on_device_only + 10000 * ++visits;
  });
  CHECK(read(q, total) == 2000 + 12 + 120 + 100 + 20000);
  CHECK(read(q, own) == 11 && read_in_other_unit(q) == 12);
}

void unload(sycl::queue &q, const char *path) {
  for (int round = 1; round <= 5; ++round) {
    void *library = dlopen(path, RTLD_NOW);
    CHECK(library != nullptr);
    const auto call = reinterpret_cast<void (*)(sycl::queue &)>(dlsym(library, "call"));
    const auto read_calls =
        reinterpret_cast<void (*)(sycl::queue &, int *)>(dlsym(library, "read_calls"));
    call(q);
    call(q);
    // The copy is held back until its variable's library has gone.
    std::promise<void> closed;
    const std::future<void> gate = closed.get_future();
    q.submit([&](sycl::handler &h) { h.host_task([&] { gate.wait(); }); });
    int calls = 0;
    read_calls(q, &calls);
    CHECK(dlclose(library) == 0 && dlopen(path, RTLD_NOW | RTLD_NOLOAD) == nullptr);
    closed.set_value();
    q.wait();
    CHECK(calls == 7 && read(q, total) == round * (6 + 7));
  }
}

} // namespace

int main(int, char **argv) {
  sycl::queue q{sycl::property::queue::in_order()};
  const std::string what = argv[1];
  if (what == "host") return total;
  if (what == "units") units(q);
  if (what == "unload") unload(q, argv[2]);
  std::puts("ok");
}
