// compilers: oxsycl-c++
// flags: -std=c++20 -Xclang -fexperimental-max-bitint-width=256
// Integers of any width, the operations that LLVM has intrinsics for, and constant tables of any
// shape give the host's results on every device.
#include "compare.hpp"

#include <array>
#include <cstring>

namespace {

using u8 = std::uint8_t;

/// A number in which every bit depends on `x`.
template <class T> T spread(u64 x) {
  unsigned _BitInt(256) all = 0;
  for (int word = 0; word < 4; ++word) all = all << 64 | (x = x * 0xd1342543de82ef95 + 1);
  return T(all);
}

template <class T> u64 digest(T value) {
  const auto all = static_cast<unsigned _BitInt(256)>(value);
  return u64(all) + 3 * u64(all >> 64) + 5 * u64(all >> 128) + 7 * u64(all >> 192);
}

template <class T> [[gnu::noinline]] T twice(T value) { return value + value; }

template <int N> void width(sycl::queue &q) {
  using U = unsigned _BitInt(N);
  using S = _BitInt(N);
  compare(q, "arithmetic of one width", [](u64 x, u64 *) {
    const U a = spread<U>(x), b = spread<U>(~x) >> x % N | U(2), count = U(x * 7 % N);
    const S c = S(a) | S(1), d = S(b) ^ -S(x & 1);
    u64 hash = 0;
    for (const U each : {U(a * b + twice(a) - b), U(a << count), U(c >> count), U(a / b), U(a % b),
                         U(d == 0 ? d : c / d), U(d == 0 ? d : c % d), U(a < b), U(c < d)})
      hash = hash * 31 + digest(each);
    return hash;
  });
  compare(q, "intrinsics of one width", [](u64 x, u64 *) {
    const U a = spread<U>(x), b = U(spread<U>(~x) >> x % N) << x % 5;
    const S c = S(a), d = S(b) ^ -S(x & 1);
    // LLVM cannot build a wide funnel shift by a variable count for the host.
    const U count = N <= 64 ? U(x) : U(67);
    U sum, product;
    S difference;
    u64 hash = int(__builtin_add_overflow(a, b, &sum)) +
               2 * int(__builtin_sub_overflow(c, d, &difference)) +
               4 * int(__builtin_mul_overflow(U(a >> N / 2), b, &product)) +
               8 * __builtin_popcountg(a) + 999 * __builtin_clzg(b, N) + 77 * __builtin_ctzg(b, N);
    for (const U each :
         {sum, product, U(difference), __builtin_elementwise_bitreverse(a),
          __builtin_elementwise_fshl(a, b, count), __builtin_elementwise_fshr(a, b, count),
          __builtin_elementwise_add_sat(a, b), U(__builtin_elementwise_sub_sat(c, d)),
          U(__builtin_elementwise_max(c, d)), U(__builtin_elementwise_abs(S(d | S(1))))})
      hash = hash * 31 + digest(each);
    return hash;
  });
}

struct [[gnu::packed]] Twelve {
  u64 a : 30, b : 41;
  std::int64_t c : 25;
};
struct [[gnu::packed]] Sixteen {
  u64 a : 45, b : 50;
  std::int64_t c : 33;
};

template <class T> void bit_fields(sycl::queue &q) {
  compare(q, "a long run of bit fields", [](u64 x, u64 *) {
    T all[3] = {{123456789, 0x1234567890, -5}, {1, 2, 3}, {}};
    T &one = all[x % 3];
    one.b = one.b + one.a * 3;
    one.c = one.c - int(x & 255);
    one.a = x;
    const T &other = all[x / 2 % 3];
    return u64(other.a) + 3 * u64(other.b) + 5 * u64(other.c);
  });
}

void idioms(sycl::queue &q) {
  compare(q, "bit reversal by hand", [](u64 x, u64 *) -> u64 {
    u8 y = x;
    y = u8(y >> 4 | y << 4);
    y = (y & 0xcc) >> 2 | (y & 0x33) << 2;
    return u8((y & 0xaa) >> 1 | (y & 0x55) << 1);
  });
  compare(q, "a checked sum of narrowed values", [](u64 x, u64 *) -> u64 {
    const auto pixel = unsigned(x);
    u8 red;
    return __builtin_add_overflow(u8(pixel), u8(x >> 32), &red) ? 255 - (pixel >> 31) : red;
  });
  compare(q, "wide integers and floats", [](u64 x, u64 *) {
    using S = _BitInt(160);
    const auto rounded = float(S(spread<__int128>(x) >> (1 + x % 127)));
    return digest(S(rounded * 0.75F)) + sycl::bit_cast<std::uint32_t>(rounded);
  });
  compare(q, "a switch on 128 bits", [](u64 x, u64 *) -> u64 {
    switch (__uint128_t(x & 3) << 64 | x >> 2) {
    case __uint128_t(1) << 64:
      return 11;
    case __uint128_t(2) << 64 | 5:
      return x * 3;
    case 4:
      return x / 3;
    default:
      return 0;
    }
  });
  compare(q, "whole vectors", [](u64 x, u64 *) {
    using vector = unsigned __attribute__((ext_vector_type(4)));
    const auto a = __builtin_bit_cast(vector, spread<__uint128_t>(x));
    const vector b = x & 1 ? __builtin_elementwise_bitreverse(a) : a * a;
    return digest(__builtin_bit_cast(__uint128_t, b) >> 3) + __builtin_reduce_max(b);
  });
  compare(q, "signed zeros and NaNs", [](u64 x, u64 *) -> u64 {
    const float values[] = {0.0F, -0.0F, 2.0F, __builtin_nanf("")};
    const float least = __builtin_elementwise_minimum(values[x % 4], values[x / 4 % 4]);
    return __builtin_isnan(least) ? 1 : sycl::bit_cast<std::uint32_t>(least);
  });
  compare(q, "a large fill", [](u64 x, u64 *) -> u64 {
    u8 bytes[5000];
    std::memset(bytes, 7, sizeof bytes);
    bytes[x % 5000] = 1;
    return bytes[x / 2 % 5000];
  });
}

struct Code {
  unsigned length : 5, bits : 11;
};
constexpr Code codes[] = {{3, 6}, {9, 300}};

union Either {
  char letter;
  float real;
  __int128 wide;
};
constexpr Either mixed[] = {{.letter = 'x'}, {.real = 1.5F}, {.wide = -(__int128(5) << 70)}};

struct Row {
  const int *first, *end;
  char tag;
};
constexpr int weights[] = {1, 1, 1, 1, 2, 1, 1, 3, 3, 1};
constexpr Row rows[] = {{weights, weights + 1, 'a'},
                        {weights + 1, weights + 3, 'b'},
                        {nullptr, nullptr, 'c'},
                        {weights + 6, weights + 10, 'd'}};

struct Node {
  int value;
  const Node *next;
  const Row *row;
};
constexpr Node ring[3] = {{5, ring + 2, rows}, {7, ring, rows + 1}, {11, ring + 1, rows + 3}};

constexpr auto many = [] {
  std::array<u8, 70001> bytes{};
  u8 *next = bytes.data();
  for (unsigned i = 0; i < 70001; ++i) next[i] = i * i >> 5;
  return bytes;
}();

u64 sum_of(const Row &row) {
  u64 sum = u8(row.tag);
  for (const int *each = row.first; each != row.end; ++each) sum = sum * 5 + *each;
  return sum;
}

void tables(sycl::queue &q) {
  compare(q, "a table with padding",
          [](u64 x, u64 *) -> u64 { return codes[x % 2].bits + codes[x % 2].length; });
  compare(q, "a table of unions", [](u64 x, u64 *) -> u64 {
    const Either &one = mixed[x % 3];
    return x % 3 == 0 ? u8(one.letter) : x % 3 == 1 ? u64(one.real * 4) : digest(one.wide);
  });
  compare(q, "a table that points into another", [](u64 x, u64 *) { return sum_of(rows[x % 4]); });
  compare(q, "a table that points into itself", [](u64 x, u64 *) {
    const Node *node = &ring[x % 3];
    for (u64 step = 0; step < x % 7; ++step) node = node->next;
    return node->value + sum_of(*node->row);
  });
  compare(q, "a table too long for one instruction",
          [](u64 x, u64 *) -> u64 { return many[x % many.size()] + 256 * many[70000 - x % 9]; });
}

} // namespace

int main() {
  sycl::queue q;
  width<24>(q);
  width<64>(q);
  width<72>(q);
  width<200>(q);
  bit_fields<Twelve>(q);
  bit_fields<Sixteen>(q);
  idioms(q);
  tables(q);
  std::puts("ok");
}
