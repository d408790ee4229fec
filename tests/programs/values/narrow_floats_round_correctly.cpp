// half and bfloat16: rounding, arithmetic and limits.
#include "on_both.hpp"

#include <limits>
#include <sstream>

using sycl::half;
using sycl::ext::oneapi::bfloat16;
using limits = std::numeric_limits<half>;

static_assert(sizeof(half) == 2 && std::is_trivial_v<half> && std::is_trivial_v<bfloat16>);
static_assert(std::is_same_v<decltype(half() + 1), half>);
static_assert(std::is_same_v<decltype(2.0F * half()), float>);
static_assert(std::is_same_v<decltype(2.0F * bfloat16()), bfloat16>);
static_assert(limits::max() == 65504 && limits::min() == 0x1p-14F && limits::epsilon() == 0x1p-10F);
static_assert(std::numeric_limits<bfloat16>::max() == 0x1.fep127F &&
              bfloat16(1) + std::numeric_limits<bfloat16>::epsilon() > 1 &&
              bfloat16(1) + std::numeric_limits<bfloat16>::epsilon() / 2 == 1);
static_assert(sycl::known_identity_v<sycl::multiplies<>, bfloat16> == 1);

template <class T> T from_bits(int bits) { return sycl::bit_cast<T>(std::uint16_t(bits)); }
template <class T> int bits_of(T x) { return sycl::bit_cast<std::uint16_t>(x); }

/// Each number in the range survives float, and each midpoint goes to the even neighbour.
template <class T> void rounding(test::checks &c, int first, int last) {
  for (int bits = c.hide(first); bits < last; ++bits) {
    const float low = from_bits<T>(bits), high = from_bits<T>(bits + 1);
    const float middle = low + (high - low) / 2;
    EXPECT(low < high && bits_of(T(low)) == bits && bits_of(T(-low)) == (bits | 0x8000));
    EXPECT(bits_of(T(middle)) == bits + bits % 2);
    EXPECT(bits_of(T(sycl::nextafter(middle, low))) == bits);
    EXPECT(bits_of(T(sycl::nextafter(middle, high))) == bits + 1);
  }
}

void halves(test::checks &c) {
  rounding<half>(c, 0, 0x7bff);
  EXPECT(sycl::isinf(half(c.hide(65520.0F))) && half(c.hide(65519)) == 65504);
  EXPECT(sycl::isnan(half(sycl::nan(c.hide(0U)))) &&
         sycl::isnan(float(c.hide(limits::quiet_NaN()))));

  half x = c.hide(half(2048));
  EXPECT(x + 1 == 2048 && x + 1.0F == 2049 && -x / 4 == -512);
  EXPECT(x++ == 2048);
  EXPECT(--x == 2047);
  EXPECT(sycl::nextafter(x, half(0)) == 2046 && !sycl::isnormal(limits::min() / 2));
  // Through a float rounded to nearest, this would land on a tie and go down.
  EXPECT(sycl::fma(c.hide(half(683)), half(3), half(0x1p-14F)) == 2050);
  for (half at = c.hide(half(0.25F)); at < 0.75F; at += 0.0625F) {
    const half low = 0.1F, high = 0.9F, t = (at - low) / (high - low);
    EXPECT(sycl::smoothstep(low, high, at) == t * t * (3 - 2 * t));
  }

  const sycl::float4 f = c.hide(sycl::float4(2049, -2049, 1e6F, 1e-9F));
  EXPECT(
      test::equal(f.convert<half, sycl::rounding_mode::rtz>(), sycl::half4(2048, -2048, 65504, 0)));
  EXPECT(test::equal(f.convert<half, sycl::rounding_mode::rtp>(),
                     sycl::half4(2050, -2048, limits::infinity(), limits::denorm_min())));
}

void brain_floats(test::checks &c) {
  namespace ext = sycl::ext::oneapi;
  rounding<bfloat16>(c, 0x0800, 0x7f7f);
  bfloat16 x = c.hide(256.0F);
  EXPECT(x + 1 == 256 && 3 + x == 260 && -x / x == -1);
  EXPECT(x-- == 256);
  EXPECT((x *= 2) == 510);
  EXPECT(ext::isnan(bfloat16(sycl::nan(c.hide(0xffffU)))) && !ext::isnan(x));
  EXPECT(ext::fma(bfloat16(c.hide(37.0F)), bfloat16(7), bfloat16(-0x1p-30F)) == 258);
  const sycl::marray<bfloat16, 2> pair(x - 254, 9);
  EXPECT(ext::sqrt(pair)[0] == 16 && ext::fmin(pair, pair * 2)[1] == 9);
  const auto four = c.hide(sycl::float4(-257, 259, -1.5F, 0)).convert<bfloat16>();
  const sycl::float4 sizes = ext::experimental::fabs(four + four).convert<float>();
  EXPECT(test::equal(sizes, sycl::float4(512, 520, 3, 0)));
  const auto up = c.hide(sycl::int2(257, -259)).convert<bfloat16, sycl::rounding_mode::rtp>();
  EXPECT(test::equal(up.convert<int>(), sycl::int2(258, -258)));
}

int main() {
  // Through float, this would land on a tie and go down.
  CHECK(half(2049.0000001) == 2050);
  CHECK(std::hash<half>()(half(0)) == std::hash<half>()(-half(0)));
  const half narrowed = bfloat16(half(1.5));
  std::stringstream text;
  half parsed = 0;
  text << narrowed;
  text >> parsed;
  CHECK(text.str() == "1.5" && parsed == 1.5);
  bfloat16 rounded = 0;
  std::istringstream("259") >> rounded;
  CHECK(rounded == 260 && std::hash<bfloat16>()(rounded) == std::hash<float>()(260));

  sycl::queue q;
  ON_BOTH(q, [](test::checks &c) { brain_floats(c); });
  if (!q.get_device().has(sycl::aspect::fp16)) test::skip("the device has no fp16");
  ON_BOTH(q, [](test::checks &c) { halves(c); });
  std::puts("ok");
}
