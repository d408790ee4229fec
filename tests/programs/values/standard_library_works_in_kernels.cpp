// <cmath> and std::complex give in a kernel what they give on the host.
#include "../../support/check.hpp"

#include <cassert>
#include <cmath>
#include <complex>
#include <limits>

// clang-format off
#define EXPRESSIONS(E)                                                                             \
  E(acos(x / 4)) E(acosh(1 + x * x)) E(asin(x / 4)) E(asinh(x)) E(atan(x)) E(atan2(x, y))          \
  E(atanh(x / 4)) E(cbrt(x)) E(ceil(x)) E(copysign(x, y)) E(cos(x)) E(cosh(x)) E(erf(x))           \
  E(erfc(x)) E(exp(x)) E(exp2(x)) E(expm1(x)) E(fabs(x)) E(fdim(x, y)) E(floor(x))                 \
  E(fma(x, y, x)) E(fmax(x, y)) E(fmin(x, y)) E(fmod(x, y)) E(frexp(x, &n)) E(abs(n))              \
  E(hypot(x, y)) E(ilogb(x)) E(ldexp(x, n)) E(lgamma(x + 9)) E(log(x * x)) E(log10(x * x))         \
  E(log1p(x * x)) E(log2(x * x)) E(logb(x)) E(lrint(x)) E(llround(x)) E(modf(x, &t)) E(abs(t))     \
  E(nearbyint(x)) E(nextafter(x, y)) E(pow(x * x, y)) E(remainder(x, y)) E(remquo(x, y, &n))       \
  E(abs(n % 8)) E(rint(x)) E(round(x)) E(scalbn(x, 3)) E(sin(x)) E(sinh(x)) E(sqrt(x * x + 1))     \
  E(tan(x)) E(tanh(x)) E(tgamma(x)) E(trunc(x)) E(isfinite(x / (y - y))) E(signbit(x))             \
  E(conj(z * w)) E(conj(z / w)) E(abs(z)) E(arg(z)) E(norm(z)) E(proj(z)) E(polar(x * x, y))       \
  E(exp(z)) E(log(z)) E(log10(z)) E(pow(z, w)) E(pow(z, 3)) E(sqrt(z)) E(sin(z)) E(cos(z))         \
  E(tan(z)) E(sinh(z)) E(cosh(z)) E(tanh(z)) E(asin(z)) E(acos(z)) E(atan(z)) E(asinh(z))          \
  E(acosh(z)) E(atanh(z)) E(isinf(abs(endless * w))) E(abs(w / endless))                           \
  E(hypot(x, y, x)) E(scalbln(x, 2L)) E(llrint(x)) E(lround(x)) E(fpclassify(x))
// clang-format on

#define NAME(call) #call,
const char *const names[] = {EXPRESSIONS(NAME)};
constexpr int count = std::size(names);

template <class T> void evaluate(T x, T y, std::complex<T> *out) {
  assert(y != 0);
  const T inf = std::numeric_limits<T>::infinity();
  const std::complex<T> z(x, y), w(y, T(0.5F)), endless(inf * x, inf);
  int n = 0;
  T t = 0;
#define STORE(call) *out++ = std::call;
  EXPRESSIONS(STORE)
}

template <class T> void compare(sycl::queue &q) {
  constexpr int points = 8;
  const auto x_of = [](std::size_t i) { return T(i & 1 ? -1 : 1) * T(i & 4 ? 0.375F : 2.75F); };
  const auto y_of = [](std::size_t i) { return T(i & 2 ? -1.25F : 0.625F); };
  sycl::buffer<std::complex<T>, 2> buffer(sycl::range<2>(points, count));
  q.submit([&](sycl::handler &h) {
    sycl::accessor out(buffer, h, sycl::write_only);
    h.parallel_for(sycl::range<1>(points),
                   [=](sycl::id<1> i) { evaluate(x_of(i), y_of(i), &out[i[0]][0]); });
  });

  const sycl::host_accessor results(buffer);
  for (int i = 0; i < points; ++i) {
    std::complex<T> expected[count];
    evaluate(x_of(i), y_of(i), expected);
    for (int k = 0; k < count; ++k) {
      const T allowed = 32 * std::numeric_limits<T>::epsilon() * std::abs(expected[k]);
      if (!(std::abs(results[i][k] - expected[k]) <= allowed))
        test::fail(__FILE__, __LINE__, std::string(names[k]) + " differs at " + std::to_string(i));
    }
  }
}

int main() {
  sycl::queue q;
  compare<float>(q);
  if (q.get_device().has(sycl::aspect::fp64)) compare<double>(q);
  std::puts("ok");
}
