// sycl_ext_oneapi_dot_accumulate: each pairing of signed and unsigned bytes.
#include "../../support/device_array.hpp"

using sycl::ext::oneapi::dot_acc;

static_assert(SYCL_EXT_ONEAPI_DOT_ACCUMULATE == 1);

template <class FirstByte, class SecondByte, class First, class Second>
bool agrees(First a, Second b, int c) {
  sycl::vec<FirstByte, 4> x(0);
  sycl::vec<SecondByte, 4> y(0);
  long sum = c;
  for (int i = 0; i < 4; ++i) {
    x[i] = static_cast<FirstByte>(a >> 8 * i);
    y[i] = static_cast<SecondByte>(b >> 8 * i);
    sum += long{x[i]} * y[i];
  }
  return dot_acc(a, b, c) == static_cast<int>(sum) && dot_acc(x, y, c) == static_cast<int>(sum);
}

int main() {
  CHECK(dot_acc(sycl::char4(1, -2, 3, -128), sycl::uchar4(5, 6, 7, 255), 10) == -32616);
  sycl::queue q;
  const test::kernel_checks checks(q);
  q.parallel_for(1000, [expect = checks.get()](std::size_t i) {
    const auto a = static_cast<unsigned>(i * 0x9e3779b9),
               b = static_cast<unsigned>(~i * 0x85ebca6b);
    const int c = i % 2 ? 0x7fffffff : -7, sa = static_cast<int>(a), sb = static_cast<int>(b);
    expect(agrees<std::int8_t, std::int8_t>(sa, sb, c));
    expect(agrees<std::int8_t, std::uint8_t>(sa, b, c));
    expect(agrees<std::uint8_t, std::int8_t>(a, sb, c));
    expect(agrees<std::uint8_t, std::uint8_t>(a, b, c));
  });
  checks.verify();
  std::puts("ok");
}
