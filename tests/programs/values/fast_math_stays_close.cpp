// Under -ffast-math a GPU approximates these functions. They stay close for moderate arguments.
// compilers: oxsycl-c++
// flags: -ffast-math
#include "on_both.hpp"

#include <cmath>

bool near(float x, float y) { return sycl::fabs(x - y) <= 1e-5F * sycl::fabs(y); }

void functions(test::checks &c) {
  const float x = c.hide(0.7F), three = c.hide(3.0F);
  EXPECT(near(sycl::exp(x), 2.0137527F) && near(std::exp2(x), 1.6245048F));
  EXPECT(near(sycl::exp10(x), 5.0118723F) && near(std::log(x), -0.35667494F));
  EXPECT(near(sycl::log2(x), -0.51457317F) && near(sycl::log10(x), -0.15490196F));
  float cosine = 0;
  EXPECT(near(sycl::sincos(x, &cosine), 0.64421769F) && near(cosine, 0.76484219F));
  EXPECT(near(std::tan(x), 0.84228838F) && near(sycl::rsqrt(x), 1.1952286F));
  EXPECT(near(sycl::native::sqrt(x), 0.83666003F) &&
         near(sycl::native::divide(x, three), 0.7F / 3));
  EXPECT(near(sycl::pow(three, x), 2.1576693F) && near(std::pow(-x, three), -0.343F));
  EXPECT(near(sycl::pow(-x, three - 1), 0.49F) && sycl::pow(c.hide(0.0F), three - 3) == 1);
  EXPECT(near(sycl::pown(-x, c.hide(-3)), -2.9154519F) && near(sycl::rootn(-x, 3), -0.887904F));
  EXPECT(near(sycl::pow(2.0F, x), 1.6245048F) && near(sycl::pow(x, 2.0F), 0.49F));
}

int main() {
  sycl::queue q;
  ON_BOTH(q, [](test::checks &c) { functions(c); });
  std::puts("ok");
}
