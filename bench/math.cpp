// Kernels that spend their time in math functions. They are built with precise floating point.
// Usage: math NAME...
#include "streams.hpp"

#include <sycl/sycl.hpp>

#include <cmath>

namespace {

constexpr unsigned repeats = 5;

// Runs `launch` on an array of results, and compares some of them with `exact`.
template <class T, class Launch>
double measure(size_t items, Launch launch, double (*exact)(size_t)) {
  sycl::queue q{sycl::property::queue::in_order()};
  T *data = sycl::malloc_device<T>(items, q);
  const double time = time_each(repeats, [&] { launch(q, data).wait(); });
  std::vector<T> results(items);
  q.copy(data, results.data(), items).wait();
  sycl::free(data, q);
  const double tolerance = sizeof(T) == sizeof(float) ? 1e-4 : 1e-11;
  for (size_t i = 0; i < items; i += 1021)
    check(std::fabs(results[i] - exact(i)) <= tolerance * (1 + std::fabs(exact(i))));
  return time;
}

// The Black-Scholes price of a call option, whose volatility is a power of its moneyness.
template <class T> T option_price(size_t index) {
  const int i = static_cast<int>(index);
  const T strike = T(0.5) + T(i % 1024) / 1024, years = T(0.25) + T(i >> 10) / 512, rate = T(0.03);
  const T spread = T(0.25) * sycl::pow(strike, T(-0.3)) * sycl::sqrt(years);
  const T upper = (rate * years - sycl::log(strike)) / spread + spread / 2;
  const auto normal = [](T x) { return (1 + sycl::erf(x * T(0.7071067811865476))) / 2; };
  return normal(upper) - strike * sycl::exp(-rate * years) * normal(upper - spread);
}

template <class T> double options() {
  constexpr size_t items = 1 << 21;
  const auto launch = [](sycl::queue &q, T *out) {
    return q.parallel_for(sycl::range<1>(items),
                          [=](sycl::id<1> i) { out[i] = option_price<T>(i); });
  };
  return measure<T>(items, launch, option_price<double>);
}

template <class T> T source_position(size_t source) { return T(4) * T(source) / group; }

// The intensity, at one point of a screen, of damped waves from a row of sources.
template <class T, class Position> T intensity(size_t point, Position position) {
  const T x = T(point) / 4096;
  T real = 0, imaginary = 0;
  for (unsigned source = 0; source < group; ++source) {
    const T along = x - position(source), distance = sycl::sqrt(along * along + 1);
    const T amplitude = sycl::exp(-distance / 4) / 16;
    real += amplitude * sycl::cos(5 * distance);
    imaginary += amplitude * sycl::sin(5 * distance);
  }
  return real * real + imaginary * imaginary;
}

template <class T> double waves() {
  constexpr size_t items = 1 << 14;
  const auto launch = [](sycl::queue &q, T *out) {
    return q.submit([&](sycl::handler &h) {
      const sycl::local_accessor<T> positions(group, h);
      h.parallel_for(sycl::nd_range<1>(items, group), [=](sycl::nd_item<1> item) {
        const size_t own = item.get_local_id(0), point = item.get_global_id(0);
        positions[own] = source_position<T>(own);
        sycl::group_barrier(item.get_group());
        out[point] = intensity<T>(point, [&](size_t source) { return positions[source]; });
      });
    });
  };
  return measure<T>(items, launch,
                    [](size_t point) { return intensity<double>(point, source_position<double>); });
}

} // namespace

int main(int argc, char **argv) {
  return run_cases(argc, argv,
                   {{"math_range_float", options<float>},
                    {"math_range_double", options<double>},
                    {"math_nd_range_float", waves<float>},
                    {"math_nd_range_double", waves<double>}});
}
