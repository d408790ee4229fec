// The functions that have their own code on a GPU, for zeros, infinities, NaNs and the ends of the
// range, against long double on the host.
#include "../../support/device_array.hpp"

#include <climits>
#include <cmath>
#include <limits>

using real = long double;
constexpr real pi = 3.141592653589793238462643383279502884L;

real root_n(real x, int n) {
  if (n == 0 || (x < 0 && n % 2 == 0)) return NAN;
  const real size = std::pow(std::fabs(x), 1.0L / n);
  return n % 2 != 0 ? std::copysign(size, x) : size;
}
real fraction(real x) {
  int exponent = 0;
  return std::frexp(x, &exponent);
}
real exponent_of(real x) { return x == 0 || !std::isfinite(x) ? 0 : std::ilogb(x) + 1; }

// The call, the allowed error in units of the last place, and the exact result.
// clang-format off
#define OF_ANY_TYPE(CASE)                                                                          \
  CASE(sycl::pown(x, n), 16, std::pow(x, real(n))) CASE(sycl::pown(x, 5), 16, std::pow(x, 5))      \
  CASE(sycl::rootn(x, n), 16, root_n(x, n)) CASE(sycl::pow(T(2), x), 16, std::exp2(x))             \
  CASE(sycl::pow(x, T(0)), 0, 1) CASE(sycl::pow(x, T(-1)), 16, 1 / x)                              \
  CASE(std::pow(x, T(2)), 16, x * x) CASE(sycl::pow(x, T(3)), 16, x * x * x)                       \
  CASE(sycl::pow(x, T(8)), 16, std::pow(x, 8)) CASE(std::pow(x, T(0.5)), 16, std::pow(x, 0.5L))    \
  CASE(sycl::acospi(x), 5, std::acos(x) / pi) CASE(sycl::atanpi(x), 5, std::atan(x) / pi)          \
  CASE(sycl::sincos(x, &other), 4, std::sin(x)) CASE(other, 4, std::cos(x))                        \
  CASE(sycl::frexp(x, &count), 0, fraction(x)) CASE(T(count), 0, exponent_of(x))                   \
  CASE(std::frexp(x, &count), 0, fraction(x)) CASE(T(sycl::isnan(x)), 0, std::isnan(x))            \
  CASE(T(sycl::isinf(x)), 0, std::isinf(x)) CASE(T(sycl::isfinite(x)), 0, std::isfinite(x))
#define OF_FLOAT(CASE)                                                                             \
  CASE(rough::exp(x), 8192, std::exp(x)) CASE(rough::exp10(x), 8192, std::pow(10.0L, x))           \
  CASE(rough::log(x), 8192, std::log(x)) CASE(rough::log2(x), 8192, std::log2(x))                  \
  CASE(rough::log10(x), 8192, std::log10(x)) CASE(rough::sqrt(x), 8192, std::sqrt(x))              \
  CASE(rough::recip(x), 8192, 1 / x) CASE(rough::divide(3e38F, x), 8192, 3e38F / x)
// clang-format on
namespace rough = sycl::half_precision;

template <class T> bool is_within(T result, real exact, double ulps) {
  using limits = std::numeric_limits<T>;
  if (std::isnan(exact) || std::isnan(result)) return std::isnan(exact) && std::isnan(result);
  if (std::signbit(result) != std::signbit(exact)) return false;
  if (exact == 0 || std::isinf(exact)) return result == exact;
  const int exponent = std::max(std::ilogb(exact), limits::min_exponent - 1);
  const real allowed = std::ldexp(real(ulps), exponent + 1 - limits::digits);
  if (std::isinf(result)) return std::fabs(exact) + allowed > limits::max();
  return std::fabs(result - exact) <= allowed;
}

template <class T> std::vector<std::pair<T, int>> samples() {
  using limits = std::numeric_limits<T>;
  const T step = limits::epsilon();
  std::vector<std::pair<T, int>> all;
  for (const T size : {T(0),
                       limits::denorm_min(),
                       limits::min() / 3,
                       limits::min(),
                       T(1e-20),
                       T(0.3),
                       T(0.984),
                       T(0.985),
                       1 - 5 * step,
                       1 - step / 2,
                       T(1),
                       1 + step,
                       T(1.001),
                       T(1.016),
                       T(2),
                       T(3),
                       T(38.3),
                       T(88.5),
                       T(1e6),
                       T(1e30),
                       limits::max() / 2,
                       limits::max(),
                       limits::infinity(),
                       limits::quiet_NaN()})
    for (const int n :
         {0, 1, -1, 2, -2, 3, -3, 7, 100, -101, 0x1000001, 700000063, -700000063, INT_MAX, INT_MIN})
      all.insert(all.end(), {{size, n}, {-size, n}});
  return all;
}

template <class T> int count_wrong(sycl::queue &q) {
  constexpr std::size_t stride = 32;
  const auto inputs = samples<T>();
  const test::device_array<std::pair<T, int>> arguments(q, inputs.size());
  const test::device_array<T> results(q, inputs.size() * stride);
  q.copy(inputs.data(), arguments.get(), inputs.size()).wait();
  q.parallel_for(inputs.size(), [in = arguments.get(), out = results.get()](std::size_t i) {
    const auto [x, n] = in[i];
    T *next = out + i * stride, other = 0;
    int count = 0;
#define COMPUTE(call, ulps, exact) *next++ = call;
    OF_ANY_TYPE(COMPUTE)
    if constexpr (sizeof(T) == 4) {
      OF_FLOAT(COMPUTE)
    }
  });

  const std::vector<T> all = results.read();
  int wrong = 0;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const real x = inputs[i].first;
    const int n = inputs[i].second;
    const T *next = &all[i * stride];
    const auto verify = [&](const char *call, double ulps, real exact) {
      const T result = *next++;
      if (!is_within(result, exact, ulps) && ++wrong < 20)
        std::printf("%s for x = %Lg, n = %d: %La, not %La\n", call, x, n, real(result), exact);
    };
#define VERIFY(call, ulps, exact) verify(#call, ulps, exact);
    OF_ANY_TYPE(VERIFY)
    if constexpr (sizeof(T) == 4) {
      OF_FLOAT(VERIFY)
    }
  }
  return wrong;
}

int main() {
  sycl::queue q;
  CHECK(count_wrong<float>(q) == 0);
  if (q.get_device().has(sycl::aspect::fp64)) CHECK(count_wrong<double>(q) == 0);
  std::puts("ok");
}
