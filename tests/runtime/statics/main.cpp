// Makes static objects in the executable and in four libraries by turns, before and after the
// driver starts. Some use the device as they die. The arguments name two libraries to open.
#include "../../support/check.hpp"
#include "witness.hpp"

#include <dlfcn.h>

using Maker = void(int number, void (*last_wish)());
extern "C" Maker plain, with_sycl;

namespace {

template <int Value> void use_device() {
  sycl::queue q;
  int result = 0;
  {
    sycl::buffer<int> buffer(&result, 1);
    q.submit([&](sycl::handler &h) {
      const sycl::accessor out(buffer, h);
      h.single_task([=] { out[0] = Value; });
    });
  }
  CHECK(result == Value);
}

template <int Number> void own(void (*last_wish)() = nullptr) {
  static const Witness witness(last_wish);
}

Maker *open(const char *path) {
  void *const library = dlopen(path, RTLD_NOW);
  CHECK(library != nullptr);
  return reinterpret_cast<Maker *>(dlsym(library, "opened"));
}

const Witness at_load(use_device<1>);

} // namespace

int main(int, char **argv) {
  plain(1, use_device<2>);
  Maker *const early = open(argv[1]);
  own<1>([] { own<4>(use_device<3>); });
  with_sycl(1, nullptr);
  early(1, nullptr);
  std::puts("made function");
  CHECK(on_exit([](int status, void *) { std::puts(status == 0 ? "died function" : "failed"); },
                nullptr) == 0);

  use_device<4>();

  Maker *const late = open(argv[2]);
  own<2>();
  plain(2, nullptr);
  late(1, use_device<5>);
  with_sycl(2, nullptr);
  early(2, nullptr);
  own<3>();
  late(2, nullptr);
}
