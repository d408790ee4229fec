// The integer, common, geometric and relational functions, and the math functions' special cases.
#include "on_both.hpp"

#include <climits>
#include <cmath>
#include <limits>

using namespace sycl;
using test::equal;

static_assert(std::is_same_v<decltype(sqrt(2.0)), double>, "not ambiguous with the C library's");
static_assert(std::is_same_v<decltype(sycl::pow(1.0F, 2)), float>);
static_assert(std::is_same_v<decltype(sycl::sin(float4().lo())), float2>);
static_assert(std::is_same_v<decltype(sycl::isnan(half2())), short2>);
static_assert(std::is_same_v<decltype(sycl::isnan(mhalf2())), mbool2>);
static_assert(std::is_same_v<decltype(sycl::nan(ulong2())), double2>);
static_assert(std::is_same_v<decltype(sycl::upsample(char2(), uchar2())), short2>);

/// Every pair of 8-bit values, against arithmetic in int.
template <class T> void small_integers(test::checks &c) {
  constexpr int low = std::is_signed_v<T> ? -128 : 0, high = low + 255;
  const auto saturate = [=](int x) { return x < low ? low : x > high ? high : x; };
  for (int x = c.hide(low); x <= high; ++x)
    for (int y = low; y <= high; ++y) {
      const T a = T(x), b = T(y);
      EXPECT(add_sat(a, b) == saturate(x + y) && sub_sat(a, b) == saturate(x - y));
      EXPECT(hadd(a, b) == (x + y) >> 1 && rhadd(a, b) == (x + y + 1) >> 1);
      EXPECT(mul_hi(a, b) == (x * y) >> 8 && mad_hi(a, b, a) == T(((x * y) >> 8) + x));
      EXPECT(mad_sat(a, b, T(x ^ y)) == saturate(x * y + T(x ^ y)));
      EXPECT(abs_diff(a, b) == T(x > y ? x - y : y - x));
      EXPECT(rotate(a, b) == T((x & 255) * 257 << (y & 7) >> 8));
    }
}

void integers(test::checks &c) {
  small_integers<std::int8_t>(c);
  small_integers<std::uint8_t>(c);
  const long big = c.hide(LONG_MAX);
  EXPECT(sycl::abs(-big) == big && add_sat(big, 1L) == big && sub_sat(-big, 2L) == LONG_MIN);
  EXPECT(mul_hi(big, -4L) == -2 && mul_hi(c.hide(~0UL), ~0UL) == ~0UL - 1);
  EXPECT(mad_sat(big, 2L, -big) == big && mad_sat(big, -2L, 5L) == LONG_MIN);
  EXPECT(clz(big) == 1 && ctz(~big) == 63 && popcount(big) == 63);
  EXPECT(equal(clz(c.hide(short3(0, -1, 1))), short3(16, 0, 15)) && ctz(c.hide(0)) == 32);
  EXPECT(upsample(c.hide(-1), 2U) == -0xfffffffeL && mad24(c.hide(-3), 4, 5) == -7);
  EXPECT(equal(sycl::clamp(c.hide(mint3(-5, 2, 9)), 0, 4), mint3(0, 2, 4)));
  EXPECT(equal(sycl::max(c.hide(int4(1, 5, 3, 0)).lo(), 2), int2(2, 5)));
}

bool near(float x, float y) { return sycl::fabs(x - y) <= 1e-6F * sycl::fabs(y); }

void reals(test::checks &c) {
  const float inf = c.hide(std::numeric_limits<float>::infinity()), no = sycl::nan(c.hide(1U));
  const float one = c.hide(1.0F);
  const float3 p = c.hide(float3(3, 4, 12));

  EXPECT(near(degrees(radians(90 * one)), 90) && mix(one, 5.0F, 0.25F) == 2);
  EXPECT(equal(step(4.0F, p), float3(0, 1, 1)) && equal(smoothstep(3, 5, p), float3(0, 0.5, 1)));
  // A tie between constants, which are left for the device's compiler to fold.
  EXPECT(sycl::fdim(0x1.cc9006p-1F, 0x1.558d6cp-3F) == 0x1.772cacp-1F && sycl::fdim(one, inf) == 0);
  EXPECT(equal(sign(float3(-2 * one, no, inf)), float3(-1, 0, 1)) &&
         sycl::signbit(sign(-0.0F * one)));

  EXPECT(dot(p, p) == 169 && near(length(p), 13) && near(distance(p.lo(), float2(0)), 5));
  EXPECT(near(length(p * 1e30F), 13e30F) && near(length(p * 1e-30F), 13e-30F));
  EXPECT(near(normalize(p * 1e30F).z(), 12.0F / 13) && equal(normalize(p * 0), float3(0)));
  EXPECT(equal(normalize(float2(-inf, 7)), float2(-1, 0)) && near(fast_length(p), 13));
  EXPECT(equal(cross(mfloat4(one, 0, 0, 9), mfloat4(0, 1, 0, 9)), mfloat4(0, 0, 1, 0)));

  const float4 odd(no, inf, 1e-40F, -one);
  EXPECT(equal(sycl::isnan(odd), int4(-1, 0, 0, 0)) &&
         equal(sycl::isnormal(odd), int4(0, 0, 0, -1)));
  EXPECT(equal(isnotequal(odd, odd), sycl::isunordered(odd, odd)) && !sycl::islessgreater(no, one));
  EXPECT(any(odd > 1) == 1 && all(odd > 1) == 0 && any(int2(c.one, 1)) == 0 && all(mbool2(true)));
  EXPECT(equal(select(p, -p, uint3(1, 0x80000000, 0)), float3(3, -4, 12)));
  EXPECT(select(one, 2.0F, true) == 2 && bitselect(one, -2.0F, -0.0F) == -1);

  EXPECT(sycl::fmax(no, one) == 1 && sycl::fmin(one, no) == 1 && maxmag(-3 * one, 2.0F) == -3);
  EXPECT(sinpi(3 * one) == 0 && cospi(1e20F * one) == 1 && tanpi(one / 2) == inf);
  EXPECT(sycl::isnan(powr(-one, 2.0F)) && sycl::isnan(powr(one, inf)) &&
         sycl::isnan(rootn(-one, 2)));
  EXPECT(near(rootn(-8 * one, 3), -2) && near(pown(-one, 0x1000001), -1));
  EXPECT(sycl::nextafter(one, inf) == 1 + 0x1p-23F && sycl::ilogb(p).z() == 3);

  float whole = 0;
  int count = 0;
  EXPECT(fract(-1e-9F * one, &whole) == 1 - 0x1p-24F && whole == -1);
  EXPECT(sycl::modf(-inf, &whole) == 0 && whole == -inf);
  EXPECT(sycl::remquo(-201.5F * one, 2.0F, &count) == 0.5F && count == -101);
  EXPECT(near(sycl::lgamma_r(-0.5F * one, &count), 1.2655121F) && count == -1);
  int3 exponents;
  EXPECT(equal(sycl::frexp(p, raw_private_ptr<int3>(&exponents)), float3(0.75, 0.5, 0.75)));
  EXPECT(equal(exponents, int3(2, 3, 4)) &&
         equal(sycl::ldexp(p, -exponents), float3(0.75, 0.5, 0.75)));
  EXPECT(sycl::fabs(native::sin(p).x() - 0.14112F) < 1e-3F);
  EXPECT(sycl::fabs(native::powr(p, float3(2)).y() - 16) < 0.1F);
  EXPECT(near(half_precision::divide(p, p * 2).x(), 0.5F) && near(half_precision::exp10(one), 10));
}

int main() {
  queue q;
  ON_BOTH(q, [](test::checks &c) { integers(c); });
  ON_BOTH(q, [](test::checks &c) { reals(c); });
  std::puts("ok");
}
