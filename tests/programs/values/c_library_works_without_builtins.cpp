// Kernels may call the C library even if the compiler must not treat its functions as built-in.
// compilers: oxsycl-c++
// flags: -fno-builtin
#include "c_library.hpp"

int main() {
  test::check_c_library();
  std::puts("ok");
}
