// Prints what becomes of a sound kernel and of one whose captures differ on the device.
#include <sycl/sycl.hpp>

#include <cstdio>

namespace ns {
template <class T> class sound;
class lopsided;
} // namespace ns

template <class Launch> void attempt(Launch launch) {
  try {
    launch().wait();
    std::puts("ran");
  } catch (const sycl::exception &e) {
    std::printf("%s: %s\n", e.code().message().c_str(), e.what());
  }
}

int main(int argc, char **) {
  sycl::queue q;
  int *cell = sycl::malloc_device<int>(1, q);
  attempt([&] {
    return q.single_task<ns::lopsided>([=] {
#ifdef __SYCL_DEVICE_ONLY__
      *cell = argc;
#else
      *cell = 0;
#endif
    });
  });
  attempt([&] { return q.single_task<ns::sound<int>>([=] { *cell = argc; }); });
  attempt([&] { return q.fill(cell, 0, 1); });
  sycl::free(cell, q);
}
