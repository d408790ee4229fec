// sycl_ext_oneapi_complex: kernels agree with the host's std::complex, special values included.
#include "../../support/device_array.hpp"

#include <sycl/ext/oneapi/experimental/complex/complex.hpp>

#include <sstream>

namespace syclexp = sycl::ext::oneapi::experimental;
using syclexp::complex;
using pair = sycl::marray<complex<float>, 2>;

static_assert(SYCL_EXT_ONEAPI_COMPLEX == 1);
static_assert(std::is_trivially_copyable_v<pair> &&
              sycl::is_device_copyable_v<complex<sycl::half>>);
static_assert(syclexp::imag(complex<double>(complex<float>(1, 2))) == 2 && syclexp::real(3) == 3);
static_assert(std::is_same_v<decltype(pow(complex<sycl::half>(), 1.0F)), complex<float>>);
static_assert(std::is_same_v<decltype(pow(complex<float>(), complex<double>())), complex<double>>);
static_assert(std::is_invocable_v<std::divides<>, pair, pair>);
static_assert(!std::is_invocable_v<std::modulus<>, pair, pair>);
static_assert(!std::is_invocable_v<std::less<>, pair, complex<float>>);

// Unqualified calls find the functions of either class.
#define FUNCTIONS(EACH) OXSYCL_EACH_COMPLEX_FUNCTION(EACH) EACH(conj) EACH(abs) EACH(arg)
#define NAME(name) #name,
#define CALL(name) *out++ = name(z);
constexpr const char *names[] = {FUNCTIONS(NAME)};
template <class Complex> void call_all(Complex z, Complex *out) { FUNCTIONS(CALL) }

// C leaves the sign of some results open, but only if the argument is not finite.
bool same(float got, float wanted, bool is_finite) {
  if (std::isnan(wanted)) return std::isnan(got);
  if (!is_finite && (wanted == 0 || std::isinf(wanted))) return std::abs(got) == std::abs(wanted);
  return std::signbit(got) == std::signbit(wanted) &&
         (got == wanted ||
          (std::isfinite(wanted) && std::abs(got - wanted) <= 2e-6F * std::abs(wanted)));
}

void functions(sycl::queue &q) {
  constexpr float parts[] = {0.0F, -0.0F, 1, -1, 0.3F, -2.5F, 30, INFINITY, -INFINITY, NAN};
  constexpr std::size_t n = std::size(parts), count = std::size(names);
  const test::device_array<complex<float>> results(q, n * n * count);
  q.parallel_for(n * n, [=, out = results.get()](std::size_t i) {
    call_all(complex<float>(parts[i / n], parts[i % n]), out + i * count);
  });
  const std::vector<complex<float>> got = results.read();
  int wrong = 0;
  for (std::size_t i = 0; i < n * n; ++i) {
    const std::complex<float> z(parts[i / n], parts[i % n]);
    const bool is_finite = std::isfinite(z.real()) && std::isfinite(z.imag());
    std::complex<float> wanted[count];
    call_all(z, wanted);
    for (std::size_t f = 0; f < count; ++f) {
      const complex<float> w = got[i * count + f];
      if (same(w.real(), wanted[f].real(), is_finite) &&
          same(w.imag(), wanted[f].imag(), is_finite))
        continue;
      std::printf("%s(%g, %g) is (%g, %g), not (%g, %g)\n", names[f], z.real(), z.imag(), w.real(),
                  w.imag(), wanted[f].real(), wanted[f].imag());
      ++wrong;
    }
  }
  CHECK(wrong == 0);
}

template <class T> void arithmetic(sycl::queue &q) {
  const test::kernel_checks checks(q);
  q.single_task([z = complex<T>(3, 4), w = complex<T>(1, -2), expect = checks.get()] {
    const auto near = [](complex<T> x, float re, float im) {
      return abs(complex<float>(x) - complex<float>(re, im)) < (sizeof(T) == 2 ? 0.05F : 1e-4F);
    };
    const T two = 2;
    expect(z + w == complex<T>(4, 2) && z - w == complex<T>(2, 6) && z * w == complex<T>(11, -2));
    expect(near(z / w, -1, 2) && near(two / w, 0.4F, 0.8F) && z / two == complex<T>(1.5F, 2));
    expect(two - z == complex<T>(-1, -4) && two * z == z + z && z + -z == T(0) && two != z);
    complex<T> x = z;
    x *= complex<float>(w), x += two, x -= w, x /= two;
    expect(x == T(6) && norm(z) == 25 && syclexp::conj(two) == two);
    expect(near(pow(z, 2), -7, 24) && near(pow(two, w), 0.366914F, -1.966055F));

    sycl::marray<complex<T>, 2> both(z, w);
    const sycl::marray<T, 2> reals(two, T(1));
    both = both * w + both, both -= z;
    expect(both[0] == z * w && (both == z * w)[0] && (both != z * w)[1] && imag(-both)[0] == 2);
    both = {z, w};
    expect(near(sqrt(both)[0], 2, 1) && near(abs(both)[0], 5, 0) &&
           near(pow(both, reals)[1], 1, -2));
    expect(near(pow(both, two)[1], -3, -4) && near(pow(z, reals)[0], -7, 24) &&
           near(pow(reals, w)[1], 1, 0) && near(pow(both, complex<T>(1))[0], 3, 4));
    expect(near(syclexp::polar(reals, T(1))[0], 1.080605F, 1.682942F) &&
           syclexp::polar(reals)[1] == T(1) && syclexp::proj(reals)[0] == two &&
           proj(both)[1] == w);
  });
  checks.verify();
}

int main() {
  std::stringstream text;
  complex<sycl::half> read;
  text << complex<double>(1.5, -2);
  CHECK(text.str() == "(1.5,-2)" && text >> read && read == complex<sycl::half>(1.5F, -2));
  const std::complex<double> standard = read;
  CHECK(standard == std::complex<double>(1.5, -2));

  sycl::queue q;
  functions(q);
  arithmetic<float>(q);
  if (q.get_device().has(sycl::aspect::fp16)) arithmetic<sycl::half>(q);
  if (q.get_device().has(sycl::aspect::fp64)) arithmetic<double>(q);
  std::puts("ok");
}
