// Each math function is within the error that SYCL allows, against long double on the host.
#include "../../support/check.hpp"
#include "../../support/math_bounds.hpp"

#define FUNCTIONS(CASE) FUNCTIONS_OF_C(CASE) FUNCTIONS_OF_SYCL(CASE) AS_IN_C(CASE, tgamma(x), 16)

template <class T> bool is_within(T result, real exact, double ulps) {
  using limits = std::numeric_limits<T>;
  if (std::isnan(exact) || sycl::isnan(result)) return std::isnan(exact) && sycl::isnan(result);
  // Subnormal results may be flushed.
  if (std::fabs(exact) < limits::min()) return sycl::fabs(result) <= limits::min();
  if (std::isinf(exact)) return result == exact;
  if (sycl::isinf(result)) return std::fabs(exact) > limits::max() && (result > 0) == (exact > 0);
  return std::fabs(result - exact) <=
         std::ldexp(real(ulps), std::ilogb(exact) + 1 - limits::digits);
}

template <class T> void check_accuracy(sycl::queue &q, const char *type) {
  constexpr int count = 2000, stride = 64;
  const std::vector<sample<T>> inputs = samples<T>(count);
  sycl::buffer<sample<T>> input_buffer(inputs.data(), count);
  sycl::buffer<T, 2> result_buffer(sycl::range<2>(count, stride));
  q.submit([&](sycl::handler &h) {
    sycl::accessor in(input_buffer, h, sycl::read_only);
    sycl::accessor out(result_buffer, h, sycl::write_only, sycl::no_init);
    h.parallel_for(sycl::range<1>(count), [=](sycl::id<1> i) {
      const auto [x, y, n] = in[i];
      T *next = &out[i[0]][0];
#define COMPUTE(call, ulps, exact) *next++ = sycl::call;
      FUNCTIONS(COMPUTE)
    });
  });

  const sycl::host_accessor results(result_buffer, sycl::read_only);
  for (int i = 0; i < count; ++i) {
    const real x = inputs[i].x, y = inputs[i].y;
    const int n = inputs[i].n;
    const T *next = &results[i][0];
    const auto verify = [&](const char *call, double ulps, real exact) {
      const T result = *next++;
      if (is_within(result, exact, ulps)) return;
      std::printf("x = %La, y = %La, n = %d: %La, not %La\n", x, y, n, real(result), exact);
      test::fail(__FILE__, __LINE__, std::string(call) + " is inaccurate for " + type);
    };
#define VERIFY(call, ulps, exact) verify(#call, ulps, exact);
    FUNCTIONS(VERIFY)
  }
}

int main() {
  sycl::queue q;
  check_accuracy<float>(q, "float");
  if (q.get_device().has(sycl::aspect::fp64)) check_accuracy<double>(q, "double");
  if (q.get_device().has(sycl::aspect::fp16)) check_accuracy<sycl::half>(q, "half");
  std::puts("ok");
}
