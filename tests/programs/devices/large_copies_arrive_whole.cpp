// Copies of ordinary memory that are large enough for CUDA's backend to share among threads.
// compilers: oxsycl-c++
// backends: cuda
#include "check.hpp"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <thread>
#include <vector>

namespace {

// Neither the addresses nor the sizes are round, and the bytes next to them must stay as they are.
void there_and_back(size_t size, std::uint32_t seed) {
  sycl::queue q(sycl::property::queue::in_order{});
  std::vector<std::uint32_t> words(size / 4 + 2);
  std::iota(words.begin(), words.end(), seed);
  const auto *const sent = reinterpret_cast<const char *>(words.data()) + 1;
  std::vector<char> received(size + 4, 'h');
  char *const device = sycl::malloc_device<char>(size + 2, q);
  q.memset(device, 'd', size + 2);
  q.memcpy(device + 1, sent, size);
  q.memcpy(received.data() + 1, device, size + 2).wait_and_throw();
  CHECK(std::equal(sent, sent + size, received.begin() + 2));
  CHECK(received[0] == 'h' && received[1] == 'd');
  CHECK(received[size + 2] == 'd' && received[size + 3] == 'h');
  sycl::free(device, q);
}

} // namespace

int main() {
  constexpr size_t mebibyte = 1 << 20;
  there_and_back(65 * mebibyte + 3, 1);
  std::thread other(there_and_back, 9 * mebibyte - 2, 1 << 30);
  there_and_back(20 * mebibyte, 1 << 29);
  other.join();
  std::puts("ok");
}
