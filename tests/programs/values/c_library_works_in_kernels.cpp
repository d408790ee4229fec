// Kernels may call the C library's memory, string and arithmetic functions.
// compilers: oxsycl-c++
#include "c_library.hpp"

int main() {
  test::check_c_library();
  std::puts("ok");
}
