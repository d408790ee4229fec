// A 2-D copy or fill writes its rectangle and nothing around it, in every kind of memory.
#include "../../support/check.hpp"

#include <array>
#include <cstdint>
#include <vector>

static_assert(SYCL_EXT_ONEAPI_MEMCPY2D == 1);

namespace {

using bytes = std::vector<unsigned char>;
using sycl::usm::alloc;

// Memory of one kind, and what it should hold. `alloc::unknown` stands for ordinary host memory.
struct memory {
  memory(sycl::queue &queue, alloc kind, size_t size, unsigned seed) : q(queue), expected(size) {
    for (size_t i = 0; i < size; ++i) expected[i] = static_cast<unsigned char>(seed + i % 251);
    if (kind == alloc::unknown) ordinary.resize(size);
    data = ordinary.empty() ? sycl::malloc<unsigned char>(size, q, kind) : ordinary.data();
    q.copy(expected.data(), data, size).wait();
  }
  memory(const memory &) = delete;
  ~memory() {
    if (ordinary.empty()) sycl::free(data, q);
  }

  bool is_right_after(const sycl::event &done) {
    bytes found(expected.size());
    q.copy(data, found.data(), found.size(), done).wait_and_throw();
    return found == expected;
  }

  sycl::queue &q;
  bytes expected, ordinary;
  unsigned char *data;
};

void check_copy(sycl::queue &q, alloc to_kind, size_t to_pitch, alloc from_kind, size_t from_pitch,
                size_t width, size_t height) {
  // The source ends with its last row, which has no padding.
  memory to(q, to_kind, 3 + to_pitch * height, 0),
      from(q, from_kind, 1 + from_pitch * (height - 1) + width, 99);
  for (size_t row = 0; row < height; ++row)
    std::memcpy(&to.expected[3 + row * to_pitch], &from.expected[1 + row * from_pitch], width);
  CHECK(to.is_right_after(
      q.ext_oneapi_memcpy2d(to.data + 3, to_pitch, from.data + 1, from_pitch, width, height)));
}

template <size_t Size>
void check_fill(sycl::queue &q, alloc kind, size_t offset, size_t pitch, size_t width,
                size_t height) {
  std::array<unsigned char, Size> pattern{};
  for (size_t i = 0; i < Size; ++i) pattern[i] = static_cast<unsigned char>(200 + 7 * i);
  memory to(q, kind, offset + pitch * height * Size, 0);
  for (size_t row = 0; row < height; ++row)
    for (size_t i = 0; i < width * Size; ++i)
      to.expected[offset + row * pitch * Size + i] = pattern[i % Size];
  CHECK(to.is_right_after(q.ext_oneapi_fill2d(to.data + offset, pitch, pattern, width, height)));
}

void commands_wait_for_their_dependencies(sycl::queue &q) {
  int *grid = sycl::malloc_device<int>(20, q);
  const sycl::event numbered = q.parallel_for(20, [=](sycl::id<1> i) { grid[i] = int(i); });
  const sycl::event filled = q.ext_oneapi_fill2d(grid + 6, 5, 70, 1, 2, numbered);
  const sycl::event set = q.submit([&](sycl::handler &h) {
    h.depends_on(numbered);
    h.ext_oneapi_memset2d(grid + 12, 5 * sizeof(int), 0x1ff, sizeof(int), 2);
  });
  std::array<int, 9> part{};
  q.ext_oneapi_copy2d(grid + 6, 5, part.data(), 3, 2, 3, std::vector{filled, set}).wait();
  CHECK(part == std::array{70, 7, 0, 70, -1, 0, 16, -1, 0});
  sycl::free(grid, q);
}

void empty_and_bad_rectangles_write_nothing(sycl::queue &q) {
  memory to(q, alloc::device, 64, 0), from(q, alloc::device, 64, 99);
  q.ext_oneapi_memcpy2d(to.data, 8, from.data, 8, 4, 0);
  q.ext_oneapi_memcpy2d(to.data, 8, from.data, 8, 0, 4);
  q.ext_oneapi_memcpy2d(nullptr, 0, nullptr, 0, 0, 0);
  q.ext_oneapi_memset2d(to.data, 8, 1, 4, 0);
  q.ext_oneapi_fill2d(to.data, 0, 1.5, 0, 4);
  const auto invalid = sycl::errc::invalid;
  for (const size_t height : {0, 1, 2}) {
    CHECK_THROWS([&] { q.ext_oneapi_memcpy2d(to.data, 3, from.data, 8, 4, height); }, invalid,
                 {"pitch"});
    CHECK_THROWS([&] { q.ext_oneapi_copy2d(from.data, 0, to.data, 8, 4, height); }, invalid,
                 {"pitch"});
    CHECK_THROWS([&] { q.ext_oneapi_memset2d(to.data, 3, 1, 4, height); }, invalid, {"pitch"});
    CHECK_THROWS([&] { q.ext_oneapi_fill2d(to.data, 1, 1.5, 2, height); }, invalid, {"pitch"});
  }
  CHECK_THROWS([&] { q.ext_oneapi_memset2d(to.data, 8, 1, 1, 9); }, invalid, {"only 64"});
  CHECK_THROWS([&] { q.ext_oneapi_memset2d(nullptr, 8, 1, 1, 2); }, invalid, {"null"});
  CHECK_THROWS([&] { q.ext_oneapi_memset2d(to.data, 8, 1, 1, SIZE_MAX); }, invalid, {});
  CHECK_THROWS([&] { q.ext_oneapi_fill2d(to.data, SIZE_MAX / 8 + 2, 1.5, 1, 2); }, invalid, {});
  CHECK(to.is_right_after(q.ext_oneapi_submit_barrier()));
}

} // namespace

int main() {
  sycl::queue q;
  std::vector kinds = {alloc::unknown, alloc::device};
  if (q.get_device().has(sycl::aspect::usm_host_allocations)) kinds.push_back(alloc::host);
  if (q.get_device().has(sycl::aspect::usm_shared_allocations)) kinds.push_back(alloc::shared);
  for (const alloc kind : kinds) {
    for (const alloc source : kinds) {
      check_copy(q, kind, 17, source, 23, 13, 7);
      check_copy(q, kind, 8, source, 32, 8, 5);
      check_copy(q, kind, 9, source, 5, 5, 3);
      check_copy(q, kind, 6, source, 6, 6, 4);
      check_copy(q, kind, 9, source, 7, 4, 1);
    }
    for (const size_t offset : {0, 1}) {
      check_fill<1>(q, kind, offset, 7, 5, 11);
      check_fill<2>(q, kind, offset, 7, 1, 3);
      check_fill<3>(q, kind, offset, 200, 150, 6);
      check_fill<4>(q, kind, offset, 9, 8, 5);
      check_fill<4>(q, kind, offset, 4, 4, 5);
      check_fill<8>(q, kind, offset, 3, 2, 9);
      check_fill<300>(q, kind, offset, 3, 2, 3);
    }
  }
  // These are large enough for the native device's threads to share, in parts that split rows.
  check_copy(q, alloc::device, 9001, alloc::device, 8999, 8191, 67);
  check_fill<12>(q, alloc::device, 0, 1001, 997, 67);
  // This has more rows than one CUDA launch has work-groups in its second dimension.
  if (q.get_backend() == sycl::backend::ext_oneapi_cuda)
    check_fill<8>(q, alloc::device, 0, 3, 2, 70000);
  commands_wait_for_their_dependencies(q);
  empty_and_bad_rectangles_write_nothing(q);
  std::puts("ok");
}
