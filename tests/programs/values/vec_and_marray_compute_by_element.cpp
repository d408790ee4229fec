// vec, its swizzles and marray: layout, construction, operators, conversions, loads and stores.
#define SYCL_SIMPLE_SWIZZLES
#include "on_both.hpp"

#include <utility>

using namespace sycl;
using test::equal;

static_assert(sizeof(float3) == 16 && alignof(float3) == 16 && alignof(double16) == 64);
static_assert(sizeof(char2) == 2 && alignof(half4) == 8 && std::is_trivial_v<float4>);
static_assert(sizeof(::cl_bool) == 4 && std::is_same_v<::cl_long, opencl::cl_long>);
static_assert(sizeof(mfloat3) == 12 && alignof(mfloat3) == 4 && sizeof(marray<mint2, 3>) == 24);
static_assert(std::is_same_v<sycl::cl_half4, vec<sycl::cl_half, 4>> && sizeof(cl_int) == 4);
static_assert(std::is_same_v<decltype(vec(1.0F, 2.0F)), float2>);
static_assert(std::is_same_v<decltype(double2() < 1), long2>);
static_assert(std::is_same_v<decltype(!mint3()), mbool3>);
static_assert(!std::is_convertible_v<float, float4> && std::is_convertible_v<float, vec<float, 1>>);
static_assert(!std::is_constructible_v<float4, float2, float3>);
static_assert(!std::is_constructible_v<float4, int2, int2>);
static_assert(!std::is_convertible_v<float2, float>);
static_assert(int4(int2(1, 2), 3, 4).w() == 4 && (mint2(3, 4) * 2)[1] == 8);

template <class A, class B, class = void> constexpr bool has_remainder = false;
template <class A, class B>
constexpr bool has_remainder<A, B, std::void_t<decltype(std::declval<A>() %= std::declval<B>())>> =
    true;
static_assert(has_remainder<int2 &, int> && has_remainder<decltype(int2().yx()), int2>);
static_assert(!has_remainder<float2 &, int> && !has_remainder<const int2 &, int>);
static_assert(!has_remainder<int2 &, int3> && !has_remainder<decltype(int2().xx()), int2>);

struct colour : float4 {
  using float4::float4;
};

void operators(test::checks &c) {
  const int4 a = c.hide(int4(1, -2, 3, 8));
  EXPECT(equal(a + a * 2, int4(3, -6, 9, 24)) && equal(10 - a, int4(9, 12, 7, 2)));
  EXPECT(equal(a % 3, int4(1, -2, 0, 2)) && equal(a >> 1, int4(0, -1, 1, 4)));
  EXPECT(equal(a > 1, int4(0, 0, -1, -1)) && equal(!(a - 3), int4(0, 0, -1, 0)));
  EXPECT(equal(~a, -a - 1) && equal((a & 1) && a, int4(-1, 0, -1, 0)));
  int4 b = a;
  b += b[0]; // the scalar is read once
  EXPECT(equal(b++, int4(2, -1, 4, 9)));
  EXPECT(equal(--b, a + 1));
  EXPECT(equal(colour(1, 2, 3, 4) * 0.5, float4(0.5, 1, 1.5, 2)));

  const vec<std::byte, 2> bytes(std::byte{3}, std::byte{5});
  EXPECT((bytes ^ std::byte{1})[1] == std::byte{4});
  const vec<float, 1> single = c.hide(2.5F);
  EXPECT(float(single * 2) == 5 && static_cast<int>(single) == 2);

  marray<int, 5> m(c.hide(mint2(1, 2)), 3, mint2(4, 5));
  m <<= 1;
  EXPECT(equal(m - 1, marray<int, 5>(1, 3, 5, 7, 9)) && m.end() - m.begin() == 5);
  EXPECT(equal(m > 6, marray<bool, 5>(false, false, false, true, true)));
  EXPECT(equal(mint3(), mint3(0)) && marray<int, 1>(7) + 1 == 8);
}

void swizzles(test::checks &c) {
  int4 v = c.hide(int4(1, 2, 3, 4));
  EXPECT(equal(v.wzyx(), int4(4, 3, 2, 1)) && equal(v.rrb(), int3(1, 1, 3)));
  EXPECT(equal(v.wzyx().lo().yx(), int2(3, 4)) && v.hi().x() == 3);
  EXPECT(equal(int4(v.odd(), v.even()), int4(2, 4, 1, 3)));
  EXPECT(equal(v.xy() * v.zw() + 1, int2(4, 9)) && equal(std::as_const(v).zx() < 2, int2(0, -1)));
  v.xy() = v.yx(); // both sides view the same elements
  EXPECT(equal(v, int4(2, 1, 3, 4)));
  v.wzyx() += v;
  EXPECT(equal(v, int4(6, 4, 4, 6)));
  v.even() = 0;
  v.swizzle<elem::w>()++;
  v.lo() = v.hi();
  v.z() = v.swizzle<1>();
  EXPECT(equal(v, int4(0, 7, 7, 7)));

  const int16 wide(v, v + 1, v + 2, v + 3);
  EXPECT(wide.sF() == 10 && wide.hi().odd()[c.one] == 9 && int3(1, 2, 3).hi().x() == 3);

  int memory[7] = {0, 1, 2, 3, 4, 5, 6};
  int3 loaded;
  loaded.load(c.one, memory);
  loaded.zyx().store(0, raw_private_ptr<int>(memory));
  v.wx().load(0, raw_private_ptr<const int>(memory));
  EXPECT(equal(loaded, int3(3, 4, 5)) && memory[3] == 3 && equal(v, int4(4, 7, 7, 5)));
}

void conversions(test::checks &c) {
  using mode = rounding_mode;
  const float4 f = c.hide(float4(2.5F, -2.5F, 3.5F, -0.75F));
  EXPECT(equal(f.convert<int, mode::rte>(), int4(2, -2, 4, -1)));
  EXPECT(equal(f.convert<int, mode::rtz>(), int4(2, -2, 3, 0)));
  EXPECT(equal(f.convert<int, mode::rtp>(), int4(3, -2, 4, 0)));
  EXPECT(equal(f.xyzw().convert<int, mode::rtn>(), int4(2, -3, 3, -1)));
  EXPECT(equal(f.convert<int>(), f.convert<int, mode::rte>()));

  const int4 i = c.hide(int4(0x1000003, -0x1000003, 0x7fffffff, 5));
  EXPECT(equal(i.convert<float>(), float4(0x1000004, -0x1000004, 0x1p31F, 5)));
  EXPECT(equal(i.convert<float, mode::rtz>(), float4(0x1000002, -0x1000002, 0x7fffff80, 5)));
  EXPECT(equal(i.convert<float, mode::rtp>(), float4(0x1000004, -0x1000002, 0x1p31F, 5)));
  EXPECT(equal(i.convert<float, mode::rtn>(), float4(0x1000002, -0x1000004, 0x7fffff80, 5)));
  EXPECT(f.as<uint4>().x() == 0x40200000 && f.yx().as<uint2>().x() == 0xc0200000);
}

int main() {
  queue q;
  ON_BOTH(q, [](test::checks &c) { operators(c); });
  ON_BOTH(q, [](test::checks &c) { swizzles(c); });
  ON_BOTH(q, [](test::checks &c) { conversions(c); });
  std::puts("ok");
}
