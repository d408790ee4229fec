// For every half and bfloat16, a device's own instructions give what the host computes in float.
// So do its conversions in each rounding mode.
#include "../../support/device_array.hpp"

#include <array>
#include <cmath>

using sycl::half;
using sycl::rounding_mode;
using sycl::ext::oneapi::bfloat16;
namespace ext = sycl::ext::oneapi;

/// Counts the representable numbers between two, and all NaNs as one.
template <class T> std::uint64_t apart(T x, T y) {
  const bool lacks_x = std::isnan(double(x)), lacks_y = std::isnan(double(y));
  if (lacks_x || lacks_y) return lacks_x == lacks_y ? 0 : ~0U;
  using bits = std::conditional_t<sizeof(T) == 2, std::uint16_t,
                                  std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>;
  const std::uint64_t a = sycl::bit_cast<bits>(x), b = sycl::bit_cast<bits>(y);
  return a < b ? b - a : a - b;
}

/// `f` gives an array of results for each 16-bit number.
template <class F> void compare(sycl::queue &q, const char *what, unsigned allowed, F f) {
  constexpr unsigned count = 1 << 16;
  const test::device_array<decltype(f(0))> results(q, count);
  q.parallel_for(count, [f, out = results.get()](std::size_t i) { out[i] = f(i); });
  const auto all = results.read();
  for (unsigned i = 0; i < count; ++i) {
    const auto expected = f(i);
    for (std::size_t k = 0; k < expected.size(); ++k) {
      if (apart(all[i][k], expected[k]) <= allowed) continue;
      std::printf("result %zu for %#x: %a, not %a\n", k, i, double(all[i][k]), double(expected[k]));
      test::fail(__FILE__, __LINE__, what);
    }
  }
}

template <class T> T from_bits(unsigned bits) { return sycl::bit_cast<T>(std::uint16_t(bits)); }

template <class T> auto arithmetic(unsigned i) {
  const T x = from_bits<T>(i), y = from_bits<T>(i * 40503 + 7);
  const sycl::vec<T, 2> pair(x, y), other(y, T(3));
  return std::array<T, 6>{x + y, x - y, x * y, -x, (pair + other)[1], (pair * other)[0]};
}

template <class To, class From> auto roundings(From x) {
  const sycl::vec<From, 1> v(x);
  return std::array<To, 4>{v.template convert<To, rounding_mode::rte>()[0],
                           v.template convert<To, rounding_mode::rtz>()[0],
                           v.template convert<To, rounding_mode::rtp>()[0],
                           v.template convert<To, rounding_mode::rtn>()[0]};
}

/// Fills the lower bits too, so that most conversions are inexact.
template <class T> T spread(unsigned i) {
  const std::uint64_t bits = std::uint64_t{i} << 48 | 0x9e3779b9ULL * i * (i % 4) >> 2;
  if constexpr (sizeof(T) == 8)
    return sycl::bit_cast<T>(bits);
  else
    return sycl::bit_cast<T>(std::uint32_t(bits >> 32));
}

template <class To, class From> void conversions(sycl::queue &q, const char *what) {
  compare(q, what, 0, [](unsigned i) { return roundings<To>(spread<From>(i)); });
}

void halves(sycl::queue &q) {
  compare(q, "half arithmetic", 0, [](unsigned i) { return arithmetic<half>(i); });
  compare(q, "exact half functions", 0, [](unsigned i) {
    const half x = from_bits<half>(i), y = from_bits<half>(i * 40503 + 7);
    return std::array<half, 6>{x / y, x / half(6),   half(3) / x,
                               x / x, sycl::sqrt(x), sycl::fma(x, y, from_bits<half>(i * 77))};
  });
  compare(q, "half functions", 1, [](unsigned i) {
    const half x = from_bits<half>(i);
    return std::array<half, 7>{sycl::exp(x),  sycl::exp2(x),  sycl::exp10(x), sycl::log(x),
                               sycl::log2(x), sycl::log10(x), sycl::rsqrt(x)};
  });
  conversions<half, float>(q, "float to half");
  compare(q, "int to half", 0, [](unsigned i) { return roundings<half>(3 * int(i) - 99999); });
  if (q.get_device().has(sycl::aspect::fp64)) conversions<half, double>(q, "double to half");
}

void brain_floats(sycl::queue &q) {
  compare(q, "bfloat16 arithmetic", 0, [](unsigned i) { return arithmetic<bfloat16>(i); });
  compare(q, "exact bfloat16 functions", 0, [](unsigned i) {
    // Both are between 2^-31 and 2^33, where the host's product is exact.
    const auto x = from_bits<bfloat16>((i & 0x9fff) + 0x3000),
               y = from_bits<bfloat16>((i * 40503 >> 3 & 0x9fff) + 0x3000);
    return std::array<bfloat16, 4>{x / y, ext::fma(x, y, x), ext::sqrt(x), spread<float>(i)};
  });
  compare(q, "bfloat16 functions", 1, [](unsigned i) {
    const auto x = from_bits<bfloat16>(i), y = from_bits<bfloat16>(i * 40503 + 7);
    return std::array<bfloat16, 7>{x / y,       ext::sqrt(x), ext::exp(x),  ext::exp10(x),
                                   ext::log(x), ext::log2(x), ext::log10(x)};
  });
}

int main() {
  sycl::queue q;
  brain_floats(q);
  conversions<float, int>(q, "int to float");
  conversions<float, unsigned>(q, "unsigned to float");
  conversions<float, long>(q, "long to float");
  conversions<float, unsigned long>(q, "unsigned long to float");
  if (q.get_device().has(sycl::aspect::fp64)) {
    conversions<float, double>(q, "double to float");
    conversions<double, long>(q, "long to double");
    conversions<double, unsigned long>(q, "unsigned long to double");
  }
  if (q.get_device().has(sycl::aspect::fp16)) halves(q);
  std::puts("ok");
}
