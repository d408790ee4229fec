// Reductions of every form give the exact result, over ranges and nd_ranges.
#include "../../support/device_array.hpp"

#include <limits>

using std::size_t;
using sycl::id;
using sycl::range;
using sycl::reduction;

const sycl::property::reduction::initialize_to_identity initialize;

// It has no identity and no default constructor, and is wider than a shuffle.
struct Bounds {
  Bounds(long long low, long long high, char odd) : low(low), high(high), odd(odd) {}
  long long low, high;
  char odd;
};
struct Widen {
  Bounds operator()(const Bounds &a, const Bounds &b) const {
    return {a.low < b.low ? a.low : b.low, a.high > b.high ? a.high : b.high,
            static_cast<char>(a.odd ^ b.odd)};
  }
};

static_assert(sycl::known_identity_v<sycl::bit_and<>, unsigned char> == 255);
static_assert(sycl::known_identity_v<sycl::maximum<int>, int> == std::numeric_limits<int>::min());
static_assert(sycl::known_identity_v<sycl::minimum<>, float> > std::numeric_limits<float>::max());
static_assert(sycl::has_known_identity_v<sycl::plus<>, const sycl::half>);
static_assert(!sycl::has_known_identity_v<sycl::bit_or<>, float>);
static_assert(!sycl::has_known_identity_v<Widen, Bounds>);

void sums_of_any_length(sycl::queue &q) {
  for (const size_t n : {0, 1, 31, 32, 33, 1000, 70001, 3000000}) {
    const test::device_array<unsigned long long> sum(q, 1, 5);
    const test::device_array<float> least(q, 1, -9);
    q.parallel_for(range<1>(n), reduction(sum.get(), sycl::plus<>()),
                   reduction(least.get(), sycl::minimum<>(), initialize),
                   [=](id<1> i, auto &s, auto &l) {
                     s += i + 1;
                     l.combine(static_cast<float>(n - i));
                   });
    CHECK(sum.read()[0] == 5 + n * (n + 1) / 2);
    CHECK(least.read()[0] == (n ? 1 : std::numeric_limits<float>::infinity()));
  }
}

void three_dimensions(sycl::queue &q) {
  for (const range<3> r : {range<3>(7, 11, 45), range<3>(300, 200, 1), range<3>(4, 0, 3)}) {
    unsigned hash = 0, want = 0;
    int count = -1;
    {
      sycl::buffer<unsigned> hash_buffer(&hash, 1);
      sycl::buffer<int, 2> count_buffer(&count, {1, 1});
      q.submit([&](sycl::handler &h) {
        h.parallel_for(r, reduction(hash_buffer, h, sycl::bit_xor<>()),
                       reduction(count_buffer, h, 0, std::plus<>(), initialize),
                       [=](sycl::item<3> it, auto &x, auto &c, sycl::kernel_handler) {
                         x ^= static_cast<unsigned>(it.get_linear_id() * 2654435761U);
                         if (it[1] < r[1] && it[2] < r[2] && it.get_range() == r) ++c;
                       });
      });
    }
    for (size_t i = 0; i < r.size(); ++i) want ^= static_cast<unsigned>(i * 2654435761U);
    CHECK(hash == want && count == static_cast<int>(r.size()));
  }
}

template <class Space> void histogram_and_bounds(sycl::queue &q, Space space, long long n) {
  const Bounds start(500, 500, 0);
  const test::device_array<int> bins(q, 5, 1);
  const test::device_array<Bounds> bounds(q, 2, start);
  q.parallel_for(space, reduction(sycl::span<int, 5>(bins.get(), 5), sycl::plus<int>()),
                 reduction(bounds.get(), Widen()), reduction(bounds.get() + 1, Widen()),
                 [=](auto it, auto &histogram, auto &sparse, auto &) {
                   long long i = 0;
                   if constexpr (std::is_same_v<Space, range<2>>) {
                     i = static_cast<long long>(it.get_linear_id());
                   } else {
                     i = static_cast<long long>(it.get_global_linear_id());
                     sycl::group_barrier(it.get_group());
                   }
                   histogram[i % 5] += 2;
                   if (i % 100 == 7) sparse.combine({i, i, 1});
                 });
  CHECK(bins.read() == std::vector<int>(5, 1 + 2 * static_cast<int>(n) / 5));
  const std::vector<Bounds> got = bounds.read(start);
  CHECK(got[0].low == 7 && got[0].high == n - 93 && got[0].odd == n / 100 % 2);
  CHECK(got[1].low == 500 && got[1].high == 500);
}

void nd_ranges(sycl::queue &q) {
  for (const auto &[global, local] :
       {std::pair<size_t, size_t>{0, 8}, {1, 1}, {256, 256}, {37 * 300, 37}, {64 * 999, 64}}) {
    const test::device_array<int> count(q, 1, 99);
    const test::device_array<short> product(q, 1, 3);
    q.parallel_for(sycl::nd_range<1>(global, local),
                   reduction(count.get(), sycl::plus<>(), initialize),
                   reduction(product.get(), 1, [](short a, short b) { return a * b; }),
                   [=](sycl::nd_item<1> it, auto &c, auto &p) {
                     c += p.identity();
                     if (it.get_global_id(0) + 1 == it.get_global_range(0)) p.combine(7);
                   });
    CHECK(count.read()[0] == static_cast<int>(global));
    CHECK(product.read()[0] == (global ? 21 : 3));
  }
}

// std::pair is device copyable, but its assignment is not trivial.
void pairs(sycl::queue &q) {
  using best = std::pair<int, int>;
  const test::device_array<best> most(q, 1, {-1, -1}), least(q, 1, {50, 50});
  q.parallel_for(range<1>(1000), reduction(most.get(), best{-1, -1}, sycl::maximum<best>()),
                 reduction(least.get(), sycl::minimum<best>()),
                 [](sycl::id<1> at, auto &high, auto &low) {
                   const int i = static_cast<int>(at[0]);
                   high.combine(best{i * 37 % 100, i});
                   low.combine(best{i * 37 % 100, -i});
                 });
  CHECK(most.read()[0] == best(99, 927) && least.read()[0] == best(0, -900));
}

void mistakes(sycl::queue &q) {
  Bounds bounds(0, 0, 0);
  CHECK_THROWS([&] { reduction(&bounds, Widen(), initialize); }, sycl::errc::invalid, {"identity"});
  Bounds *absent = nullptr;
  CHECK_THROWS([&] { reduction(absent, Widen()); }, sycl::errc::invalid, {"null pointer"});
  const test::device_array<int> sum(q, 1, 3);
  const auto count = [&](auto space) {
    q.parallel_for(space, reduction(sum.get(), sycl::plus<>()), [](auto, auto &s) { ++s; });
  };
  const range<2> vast(size_t{1} << 32, size_t{1} << 32);
  CHECK_THROWS([&] { count(vast); }, sycl::errc::nd_range, {"size_t"});
  CHECK_THROWS([&] { count(sycl::nd_range<1>(10, 4)); }, sycl::errc::nd_range, {"10", "4"});
  count(sycl::nd_range<1>(8, 4));
  CHECK(sum.read()[0] == 11);

  sycl::buffer<int> two{range<1>(2)};
  CHECK_THROWS([&] { q.submit([&](sycl::handler &h) { reduction(two, h, sycl::plus<>()); }); },
               sycl::errc::invalid, {"one element"});
}

int main() {
  sycl::queue q;
  mistakes(q);
  sums_of_any_length(q);
  three_dimensions(q);
  histogram_and_bounds(q, range<2>(70, 110), 7700);
  histogram_and_bounds(q, sycl::nd_range<2>({70, 110}, {7, 10}), 7700);
  histogram_and_bounds(q, sycl::nd_range<2>({80, 80}, {8, 16}), 6400);
  nd_ranges(q);
  pairs(q);
  std::puts("ok");
}
