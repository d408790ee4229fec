// compilers: oxsycl-c++
// Ordinary C++ that the optimiser turns into unusual IR gives the host's results on every device.
#include "compare.hpp"

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <tuple>
#include <variant>

namespace {

constexpr int primes[] = {2, 3, 5, 7, 11, 13, 17, 19};
constexpr const char *words[] = {"zero", "one", "two", "three"};

struct Bits {
  unsigned low : 3, middle : 14;
  int high : 7;
};
struct Rgb {
  unsigned char r, g, b;
};
struct Wide {
  u64 values[20];
};

__attribute__((noinline)) Wide spread(u64 x) {
  Wide wide{};
  for (int i = 0; i < 20; i += 2) wide.values[i] = x * i;
  return wide;
}

__attribute__((noinline)) void bump(u64 *where, Rgb by) { *where += by.r + 2 * by.g + 3 * by.b; }

void integers(sycl::queue &q) {
  compare(q, "a switch on two bits", [](u64 x, u64 *) -> u64 {
    switch (x & 3) {
    case 0:
      return x / 7;
    case 1:
      return x * x;
    case 2:
      return x % 13;
    default:
      return ~x;
    }
  });
  compare(q, "a sum with a closed form", [](u64 x, u64 *) {
    u64 sum = 0;
    for (u64 i = 0; i < (x & 1023); ++i) sum += i * i;
    unsigned narrow = 0;
    for (unsigned i = 0; i < (x & 255); ++i) narrow += i;
    return sum + narrow;
  });
  compare(q, "bit fields", [](u64 x, u64 *out) {
    Bits bits[2]{};
    bits[x & 1] = {unsigned(x & 7), unsigned(x >> 3 & 0x3fff), int(x >> 20 & 63) - 32};
    std::memcpy(out, &x, 3);
    return u64(bits[0].low + bits[1].middle) + bits[*out & 1].high;
  });
  compare(q, "bit idioms", [](u64 x, u64 *) {
    const auto y = std::uint32_t(x);
    return __builtin_bswap64(x) + (x << 13 | x >> 51) + __builtin_popcountll(x) +
           __builtin_ctzll(x | 256) + (y > 9 ? y - 9 : 0) + ((y > 20) - (y < 20));
  });
  compare(q, "overflow", [](u64 x, u64 *) {
    u64 product = 0, sum = 0;
    int narrow = 0;
    const int flags = int(__builtin_mul_overflow(x, x >> 20, &product)) +
                      2 * int(__builtin_add_overflow(x, x, &sum)) +
                      4 * int(__builtin_add_overflow(int(x), int(x >> 32), &narrow)) +
                      8 * int(__builtin_mul_overflow(int(x), 77, &narrow));
    return product + sum + narrow + flags;
  });
  compare(q, "a 128-bit product", [](u64 x, u64 *) {
    const auto product = __uint128_t(x) * (x + 12345);
    return u64(product >> 64) ^ u64(product);
  });
}

void memory(sycl::queue &q) {
  compare(q, "constant tables", [](u64 x, u64 *) {
    u64 length = 0;
    for (const char *c = words[x % 4]; *c; ++c) length += *c;
    const std::array<int, 5> local{9, 8, 7, 6, 5};
    return length + primes[x % 8] + local[x % 5];
  });
  compare(q, "calls with structs", [](u64 x, u64 *out) {
    Wide wide = spread(x);
    const Rgb rgb{std::uint8_t(x), std::uint8_t(x >> 8), 3};
    bump(&wide.values[x % 20], rgb);
    bump(out, rgb);
    return wide.values[x % 20] + *out;
  });
  compare(q, "pointers into either space", [](u64 x, u64 *out) {
    u64 own[2] = {5, 6};
    u64 *chosen = x % 3 == 0 ? out : x % 3 == 1 ? &own[x & 1] : nullptr;
    if (chosen) *chosen += 2;
    return own[0] + own[1] + *out + (chosen == out);
  });
  compare(q, "floats that pass through a pointer", [](u64 x, u64 *) {
    const sycl::marray<float, 2> pair(float(x & 255), 42.0F);
    const auto back = sycl::bit_cast<sycl::marray<float, 2>>(sycl::bit_cast<int *>(pair));
    return u64(back[0]) * 1000 + u64(back[1]);
  });
  compare(q, "filling and moving", [](u64 x, u64 *) {
    char text[40];
    std::memset(text, int(x & 63), sizeof text);
    std::memset(text + 3, 1, x % 30);
    std::memmove(text + 1, text + x % 4, 20 + x % 9);
    std::memcpy(text + 30, text, x % 10);
    u64 hash = std::memcmp(text, text + 8, 8) == 0;
    for (const char c : text) hash = hash * 31 + c;
    return hash;
  });
  compare(q, "the standard vocabulary", [](u64 x, u64 *) {
    const std::optional<int> maybe = x & 1 ? std::optional<int>(int(x)) : std::nullopt;
    std::variant<int, float> either = 1.5F;
    if (x & 2) either = int(x & 255);
    const auto [a, b] =
        std::tuple(maybe.value_or(3), std::visit([](auto v) { return int(v); }, either));
    return u64(a) + b;
  });
  compare(q, "a loop with two entries", [](u64 x, u64 *) {
    u64 count = x & 15;
    if (x & 16) goto second;
  first:
    x = x * 3 + 1;
  second:
    x ^= x >> 5;
    if (count-- > 0) goto first;
    return x;
  });
}

// Each work-item chooses between two results that are the same for all of them.
void uniform_arms(sycl::queue &q) {
  int *table = sycl::malloc_shared<int>(64, q);
  for (int i = 0; i < 64; ++i) table[i] = 300 + i * i;
  compare(q, "a branch on an unchanging flag", [=](u64 x, u64 *) {
    u64 sum = 0;
    for (int k = 0; k < table[0]; ++k)
      if (x % 3 == 0)
        sum += table[k & 63];
      else
        sum ^= table[k * 3 & 63] * u64{7};
    return sum;
  });
  compare(q, "a choice by an unchanging flag", [=](u64 x, u64 *) {
    u64 sum = 0;
    for (int k = 0; k < table[0]; ++k) {
      const u64 added = sum + table[k & 63], mixed = sum ^ table[k & 63] * u64{7};
      sum = x % 3 == 0 ? added : mixed;
    }
    return sum;
  });
  compare(q, "a loop in each arm", [=](u64 x, u64 *) {
    u64 at = 1;
    if (x % 3 == 0) {
      do at += table[at & 63];
      while (at < 5000);
    } else {
      do at = at * 3 + table[at & 31];
      while (at < 9000);
    }
    return at;
  });
  sycl::free(table, q);
}

template <class T, int N> void short_vectors(sycl::queue &q) {
  compare(q, "vectors compared by element", [](u64 x, u64 *slot) {
    typedef T vector __attribute__((ext_vector_type(N)));
    vector a, b;
    for (int i = 0; i < N; ++i) a[i] = T(x >> i & 1), b[i] = T(*slot >> (i + 1) & 1);
    return u64(__builtin_reduce_or(a == b) != 0) + 2 * u64(__builtin_reduce_and(a <= b) != 0);
  });
}

template <class Real> void floats_in_pieces(sycl::queue &q) {
  compare(q, "a float stored as bytes", [](u64 x, u64 *slot) {
    const Real sum = static_cast<Real>(x & 0xfff) * Real(0.25) + Real(1.5);
    const auto bits = sycl::bit_cast<std::conditional_t<sizeof sum == 4, std::uint32_t, u64>>(sum);
    *reinterpret_cast<volatile unsigned char *>(slot) = static_cast<unsigned char>(bits);
    return *static_cast<volatile u64 *>(slot);
  });
}

void functors(sycl::queue &q) {
  Wide large{};
  for (int i = 0; i < 20; ++i) large.values[i] = 100 + i;
  compare(q, "indexing a capture", [=](u64 x, u64 *) { return large.values[x % 20]; });
  const struct alignas(64) {
    int value;
  } aligned{41};
  compare(q, "an over-aligned capture", [=](u64 x, u64 *) { return x + aligned.value; });
  compare(q, "over-aligned variables", [](u64 x, u64 *slot) {
    alignas(128) volatile u64 hidden[4] = {1, 2, 3, 4};
    alignas(256) u64 seen[4] = {5, 6, 7, 8};
    *static_cast<volatile u64 *>(slot) = reinterpret_cast<u64>(seen);
    return *static_cast<volatile u64 *>(slot) % 256 + hidden[x % 4] * seen[x / 4 % 4];
  });
}

} // namespace

int main() {
  sycl::queue q;
  integers(q);
  memory(q);
  uniform_arms(q);
  floats_in_pieces<float>(q);
  if (q.get_device().has(sycl::aspect::fp64)) floats_in_pieces<double>(q);
  short_vectors<char, 8>(q);
  short_vectors<int, 5>(q);
  functors(q);
  std::puts("ok");
}
