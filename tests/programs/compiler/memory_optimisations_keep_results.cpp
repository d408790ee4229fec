// compilers: oxsycl-c++

// Kernels stay right when private arrays are unrolled away, copies are widened, loads are marked
// read-only, and a sine and a cosine are computed together.
#include "device_array.hpp"

#include <cmath>
#include <cstdint>

constexpr int count = 64;

template <class T, int N> struct Block {
  T values[N];
};

/// Copies and fills of `N` elements, between global memory and arrays that stay in private memory.
template <class T, int N> static void copies(sycl::queue &q) {
  using B = Block<T, N>;
  B model{};
  for (int k = 0; k < N; ++k) model.values[k] = static_cast<T>(k) + 1;
  const test::device_array<B> blocks(q, 3 * count, model);
  q.parallel_for(count, [all = blocks.get()](size_t i) {
    B own = all[3 * i], filled;
    __builtin_memset(&filled, 0x5a, sizeof filled);
    filled.values[i % N] = own.values[(i + 1) % N];
    own.values[i % N] = 0;
    all[3 * i] = own;
    all[3 * i + 1] = filled;
  });
  const auto after = blocks.read();
  for (int i = 0; i < count; ++i)
    for (int k = 0; k < N; ++k) {
      const bool is_changed = k == i % N;
      const T pattern = static_cast<T>(0x5a5a5a5a5a5a5a5a);
      CHECK(after[3 * i].values[k] == (is_changed ? 0 : model.values[k]));
      CHECK(after[3 * i + 1].values[k] == (is_changed ? model.values[(i + 1) % N] : pattern));
      CHECK(after[3 * i + 2].values[k] == model.values[k]);
    }
}

using Table = Block<int, 25>;
static int look_up(Table table, size_t i) { return table.values[i % 25]; }
static int change(Table table, size_t i) {
  table.values[i % 25] = 0;
  return table.values[i % 2];
}

static void tables_by_value(sycl::queue &q) {
  Table table{};
  for (int k = 0; k < 25; ++k) table.values[k] = k * k + 1;
  const test::device_array<int> results(q, count + count);
  int *out = results.get();
  q.parallel_for(count, [=](size_t i) { out[i] = look_up(table, i); });
  q.parallel_for(count, [=](size_t i) { out[count + i] = change(table, i); });
  const auto after = results.read();
  for (int i = 0; i < count; ++i)
    CHECK(after[i] == look_up(table, i) && after[count + i] == change(table, i));
}

static unsigned triangle(unsigned seed) {
  unsigned rows[12][8], sum = 0;
  for (auto &row : rows)
    for (unsigned &cell : row) cell = seed = seed * 1664525 + 1013904223;
  for (int r = 1; r < 12; ++r)
    for (int c = 0; c < r && c < 8; ++c) sum += rows[r][c] ^= rows[r - 1][7 - c] >> 3;
  return sum;
}

static unsigned mix(const unsigned *values, int length) {
  unsigned sum = 1;
  for (int k = 0; k < length; ++k) {
    sum = (sum ^ values[k]) * 0x9e3779b1;
    sum = (sum ^ sum >> 15) * 0x85ebca6b + k;
    sum = (sum ^ sum >> 13) * 0xc2b2ae35 + (sum >> 7);
  }
  return sum;
}

static void loops(sycl::queue &q) {
  const std::vector<unsigned> same(1003, 77);
  const test::device_array<unsigned> input(q, same.size(), 77), results(q, count);
  const auto work = [](const unsigned *in, int i) {
    return triangle(i) + mix(in, i) + mix(in, 1003);
  };
  q.parallel_for(count, [=, in = input.get(), out = results.get()](size_t i) {
    out[i] = work(in, static_cast<int>(i));
  });
  const auto after = results.read();
  for (int i = 0; i < count; ++i) CHECK(after[i] == work(same.data(), i));
}

static void step(const int *__restrict from, int *__restrict to) { *to = *from + 1; }
static int pass_on(int *__restrict own, const int *__restrict other, sycl::nd_item<1> item) {
  const int before = *other;
  sycl::group_barrier(item.get_group());
  *own = static_cast<int>(item.get_local_id(0));
  sycl::group_barrier(item.get_group());
  return before + *other;
}

/// Each load here is through a `restrict` pointer, and yet reads what the kernel has written.
static void restrict_pointers(sycl::queue &q) {
  const test::device_array<int> first(q, count), second(q, count);
  int *a = first.get(), *b = second.get();
  q.parallel_for(count, [=](size_t i) {
     int *from = a + i, *to = b + i;
     for (size_t turn = 0; turn <= 2 * i + 1; ++turn) {
       step(from, to);
       std::swap(from, to);
     }
   }).wait();
  q.parallel_for(sycl::nd_range<1>(count, count), [=](sycl::nd_item<1> item) {
    const size_t i = item.get_local_id(0);
    b[i] = pass_on(a + i, a + (i ^ 33), item);
  });
  const auto after = second.read();
  for (int i = 0; i < count; ++i) CHECK(after[i] == 3 * (i ^ 33) + 2);
}

static void sines_and_cosines(sycl::queue &q) {
  const test::device_array<sycl::float4> results(q, count);
  const auto angle = [](size_t i) { return static_cast<float>(i * i * i * i) / 8 - 3; };
  q.parallel_for(count, [=, out = results.get()](size_t i) {
    const float x = angle(i);
    out[i] = {sycl::cos(x), sycl::sin(x), sycl::sin(2 * x), sycl::cos(4 * x)};
  });
  const auto after = results.read();
  for (int i = 0; i < count; ++i) {
    const double x = angle(i),
                 exact[] = {std::cos(x), std::sin(x), std::sin(2 * x), std::cos(4 * x)};
    for (int k = 0; k < 4; ++k) CHECK(std::fabs(after[i][k] - exact[k]) < 5e-7);
  }
}

int main() {
  sycl::queue q;
  copies<std::uint8_t, 83>(q);
  copies<std::uint32_t, 45>(q);
  copies<std::uint64_t, 71>(q);
  tables_by_value(q);
  loops(q);
  restrict_pointers(q);
  sines_and_cosines(q);
  std::puts("ok");
}
