// Every math function with a vector form, on the native device.
// Usage: functions range|nd_range|loop bounds|lanes
//   bounds  results are within SYCL's bounds, and right for zeros, subnormals, infinities and NaNs
//   lanes   results do not depend on a work-item's lane or its neighbours
#include "check.hpp"
#include "math_bounds.hpp"

#include <cstring>
#include <string>

// These are exact, so the host's results are the reference.
// clang-format off
#define SAME_AS_ON_HOST(CASE)                                                                      \
  CASE(std::nextafter(x, y)) CASE(std::scalbn(x, n)) CASE(std::scalbln(x, n * 3L))                 \
  CASE(std::ilogb(x)) CASE(std::frexp(x, &exponent)) CASE(exponent)                                \
  CASE(std::modf(x, &whole)) CASE(whole) CASE(std::remquo(x, y, &quotient))                        \
  CASE(std::isnan(std::remainder(x, y)) ? 0 : quotient % 8)                                        \
  CASE(std::fabs(x) < 1e15 ? std::lround(x) : 0) CASE(std::fabs(x) < 1e15 ? std::llrint(x) : 0)    \
  CASE(sycl::frexp(x, &exponent)) CASE(exponent) CASE(sycl::remquo(x, y, &quotient)) CASE(quotient)
#define OTHER_FORMS(CASE)                                                                          \
  CASE(std::cbrt(x), 2, std::cbrt(x)) CASE(std::exp(y), 3, std::exp(y))                            \
  CASE(std::pow(x, 3), 16, std::pow(x, 3)) CASE(std::pow(x, T(8)), 16, std::pow(x, 8))             \
  CASE(std::pow(x, T(-3.875)), 16, std::pow(x, -3.875L))                                            \
  CASE(sycl::sincos(y, &whole), 4, std::sin(y)) CASE(whole, 4, std::cos(y))
// clang-format on

constexpr int count = 4096, functions = 80;

template <class T> struct arrays {
  T *x, *y;
  int *n;
  T *results;

  void compute(size_t i) const {
    const T x = this->x[i], y = this->y[i];
    const int n = this->n[i];
    T *next = results + i, whole = 0;
    int exponent = 0, quotient = 0;
#define STORE(call) *next = static_cast<T>(call), next += count;
#define STORE_SYCL(call, ulps, exact) STORE(sycl::call)
#define STORE_OTHER(call, ulps, exact) STORE(call)
    FUNCTIONS_OF_C(STORE_SYCL)
    FUNCTIONS_OF_SYCL(STORE_SYCL)
    OTHER_FORMS(STORE_OTHER)
    SAME_AS_ON_HOST(STORE)
  }
};

/// Each pair of awkward numbers, and then random ones.
template <class T> std::vector<sample<T>> arguments() {
  using limits = std::numeric_limits<T>;
  std::vector<T> awkward = {limits::quiet_NaN()};
  const T most = limits::max(), least = limits::denorm_min(), normal = limits::min();
  for (const T size : {T(0),
                       least,
                       normal / 3,
                       normal,
                       T(0.5),
                       1 - limits::epsilon(),
                       T(1),
                       T(1.5),
                       T(2),
                       T(3),
                       T(27),
                       std::log(most),
                       -std::log(least),
                       std::log2(most),
                       std::log10(most),
                       T(1e4),
                       T(1e9),
                       1 / limits::epsilon() + 1,
                       T(1e22),
                       most,
                       limits::infinity()}) {
    awkward.insert(awkward.end(), {size, -size});
  }
  std::vector<sample<T>> all = samples<T>(count);
  const int integers[] = {0, 1, -1, 2, -2, 3, 127, -150, 1024, -1075, 100000};
  size_t next = 0;
  for (const T x : awkward)
    for (const T y : awkward) {
      all[next] = {x, y, integers[next % std::size(integers)]};
      ++next;
    }
  // Here libmvec's own logf, cbrtf, exp10f, log10f, log1pf, exp and log1p are beyond SYCL's bounds.
  for (const double x : {0x1.c3db7ap-1, 0x1.b014f4p+2, 0x1.584312p+1, 0x1.7ff874p-1, 0x1.55a396p-2,
                         -0x1.1594118f691b8p+4, 0x1.000ca51dfd206p-11})
    all[next++].x = T(x);
  return all;
}

template <class T> bool is_same(T a, T b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

template <class T> bool is_within(T result, real exact, double ulps) {
  using limits = std::numeric_limits<T>;
  if (exact == 0 || !std::isfinite(exact) || std::isnan(result))
    return is_same<real>(result, exact);
  if (std::signbit(result) != std::signbit(exact)) return false;
  if (std::isinf(result)) return std::fabs(exact) > limits::max();
  const int exponent = std::max(std::ilogb(exact) + 1, limits::min_exponent);
  return std::fabs(result - exact) <= std::ldexp(real(ulps), exponent - limits::digits);
}

template <class T> void check_bounds(const arrays<T> &data, int i) {
  const sample<T> given{data.x[i], data.y[i], data.n[i]};
  const T *next = data.results + i;
  const auto verify = [&](const char *call, double ulps, real exact) {
    const T result = *next;
    next += count;
    // fmax and fmin may give either of two zeros.
    const bool may_differ = std::strstr(call, "fmax") || std::strstr(call, "fmin");
    if (is_within(result, exact, ulps) || (may_differ && result == exact)) return;
    std::printf("x = %a, y = %a, n = %d: %a, not %La\n", given.x, given.y, given.n, result, exact);
    test::fail(__FILE__, __LINE__, std::string(call) + " is wrong");
  };
  // Zeros, infinities and NaNs of SYCL's own functions follow rules that the host's forms have too.
  const auto on_host = [&](auto call, real exact) {
    const T result = call(given.x, given.y, given.n);
    return result == 0 || !std::isfinite(result) ? result : exact;
  };
  const int n = given.n;
  {
    const real x = given.x, y = given.y;
#define VERIFY(call, ulps, exact) verify(#call, ulps, exact);
#define VERIFY_SYCL(call, ulps, exact)                                                             \
  verify(#call, ulps, on_host([](T x, T y, int n) { return sycl::call; }, exact));
    FUNCTIONS_OF_C(VERIFY)
    FUNCTIONS_OF_SYCL(VERIFY_SYCL)
    OTHER_FORMS(VERIFY)
  }
  T x = given.x, y = given.y, whole = 0;
  int exponent = 0, quotient = 0;
#define VERIFY_EXACT(call) verify(#call, 0, static_cast<T>(call));
  SAME_AS_ON_HOST(VERIFY_EXACT)
}

template <class T> void check(sycl::queue &q, const std::string &kind, bool for_lanes) {
  const arrays<T> data{sycl::malloc_shared<T>(count, q), sycl::malloc_shared<T>(count, q),
                       sycl::malloc_shared<int>(count, q),
                       sycl::malloc_shared<T>(size_t{count} * functions, q)};
  std::memset(data.results, 0, sizeof(T) * count * functions);
  const std::vector<sample<T>> all = arguments<T>();
  for (int i = 0; i < count; ++i) data.x[i] = all[i].x, data.y[i] = all[i].y, data.n[i] = all[i].n;
  const auto run = [&](size_t first, size_t items, size_t group) {
    const arrays<T> part{data.x + first, data.y + first, data.n + first, data.results + first};
    if (kind == "nd_range")
      q.parallel_for(sycl::nd_range<1>(items, group),
                     [=](sycl::nd_item<1> it) { part.compute(it.get_global_id(0)); });
    else if (kind == "range")
      q.parallel_for(sycl::range<1>(items), [=](sycl::id<1> i) { part.compute(i); });
    else
      q.single_task([=] {
#pragma clang loop vectorize(assume_safety) interleave_count(1)
        for (size_t i = 0; i < items; ++i) part.compute(i);
      });
    q.wait();
  };
  if (for_lanes) {
    // A row of 21 ends in work-items that fill no vector.
    constexpr size_t row = 21;
    const auto run_rows = [&](size_t first) {
      for (; first + row <= count; first += row) run(first, row, row);
      return std::vector<T>(data.results, data.results + size_t{count} * functions);
    };
    const std::vector<T> before = run_rows(0), after = run_rows(7);
    for (size_t i = 0; i < before.size(); ++i) {
      if (i % count >= count / row * row || is_same(before[i], after[i])) continue;
      std::printf("function %zu of %a: %a, then %a\n", i / count, data.x[i % count], before[i],
                  after[i]);
      test::fail(__FILE__, __LINE__, "a result depends on its lane");
    }
  } else {
    run(0, count, 64);
    for (int i = 0; i < count; ++i) check_bounds(data, i);
  }
  for (void *memory : std::initializer_list<void *>{data.x, data.y, data.n, data.results})
    sycl::free(memory, q);
}

int main(int argc, char **argv) {
  CHECK(argc == 3);
  const bool for_lanes = argv[2] == std::string("lanes");
  sycl::queue q;
  check<float>(q, argv[1], for_lanes);
  check<double>(q, argv[1], for_lanes);
  std::puts("ok");
}
