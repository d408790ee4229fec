// A limit on the size of files (ulimit -f) keeps code out of the cache; it does not kill the process.
// compilers: oxsycl-c++
// backends: opencl level_zero cuda
#include "../../support/check.hpp"

#include <filesystem>
#include <sys/resource.h>

int main() {
  std::string folder = std::filesystem::temp_directory_path() / "cacheXXXXXX";
  CHECK(mkdtemp(folder.data()) != nullptr);
  setenv("SYCL_CACHE_DIR", folder.c_str(), 1);
  unsetenv("SYCL_CACHE_PERSISTENT");
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  limit.rlim_cur = 4096;
  setrlimit(RLIMIT_FSIZE, &limit);

  sycl::queue q;
  int *value = sycl::malloc_shared<int>(1, q);
  q.single_task([=] { *value = 7; }).wait();
  std::filesystem::remove_all(folder);
  CHECK(*value == 7);
  sycl::free(value, q);
  std::puts("ok");
}
