// Functions that random kernels call. Most are idioms that LLVM turns into an intrinsic.
#pragma once

#include <sycl/sycl.hpp>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

using i8 = std::int8_t;
using i16 = std::int16_t;
using i32 = std::int32_t;
using i64 = std::int64_t;
using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
template <class T> using bits = std::make_unsigned_t<T>;

struct record {
  i8 a;
  u16 b;
  i32 c;
  i64 d;
  u8 e[3];
  i32 f : 5;
  u32 g : 11;
};

inline record stirred(record r, u64 n) {
  r.a ^= n;
  r.b += n >> 2;
  r.c ^= r.e[n % 3];
  r.d ^= n * 77;
  r.e[1] += n;
  r.f = n >> 1;
  r.g ^= n;
  return r;
}

inline u64 digest(const record &r) {
  return u64(r.d) + r.a + r.b * 3 + r.c + r.e[0] + r.e[1] * 5 + r.e[2] * 7 + r.f + r.g;
}

template <class T> [[gnu::noinline]] void bump(T *p, u64 n) { *p = T(u64(*p) * 5 + n); }

template <class T, class I> T guarded(const T *p, I i, i32 size) {
  return i >= 0 && i < I(size) ? p[i] : T(9);
}

template <class T> bool can_divide(T a, T b) {
  return b != 0 && !(std::is_signed_v<T> && b == T(-1) && a == std::numeric_limits<T>::min());
}
template <class T> T quotient(T a, T b) { return can_divide(a, b) ? a / b : a; }
template <class T> T modulo(T a, T b) { return can_divide(a, b) ? a % b : a; }

template <class T> T distance(T a, T b) { return a > b ? T(u64(a) - u64(b)) : T(u64(b) - u64(a)); }
template <class T> T compared(T a, T b) { return (a > b) - (a < b); }

template <class T> T rotated(bits<T> a, u32 n) {
  return a << n % (8 * sizeof a) | a >> -n % (8 * sizeof a);
}

template <class T> T saturated(bits<T> a, bits<T> b) {
  return bits<T>(a + b) < a ? bits<T>(-1) : bits<T>(a + b);
}

template <class T> T overflows(bits<T> a, bits<T> b) {
  return a != 0 && bits<T>(u64(a) * b) / a != b;
}

template <class T> T limited(T a, T b) {
  return std::clamp<i64>(i64(i32(a)) + i32(b), std::numeric_limits<T>::min() >> 1, 127);
}

template <class T> T swapped(u32 a, u32 b) {
  return (a << 24 | (a & 0xff00) << 8 | (a >> 8 & 0xff00) | a >> 24) +
         u16(u16(b) << 8 | u16(b) >> 8);
}

template <class T> T high_half(std::common_type_t<T> a, std::common_type_t<T> b) {
  using wide = std::conditional_t<std::is_signed_v<T>, __int128, unsigned __int128>;
  return wide(a) * b >> 8 * sizeof(T);
}

template <class T> T wide_sum(u64 a, u64 b) {
  return ((static_cast<unsigned __int128>(a) << b % 61) + b) >> 33;
}

template <class T> T series(u8 n, u32 step) {
  u64 sum = 0;
  for (u32 i = 0; i < n; ++i) sum += T(u64(i) * i + step);
  return sum;
}

template <class T> T flags(u32 a, u32 b) {
  bool f[5] = {a > b, bool(a & 1), bool(b & 2)};
  f[a % 5] ^= true;
  return f[b % 5] + 2 * (f[0] != f[3]);
}

template <class T> T bytes_moved(T a, u64 b) {
  u8 raw[16] = {};
  std::memcpy(raw + b % 5, &b, 7);
  std::memcpy(&a, raw + u8(a) % 8, sizeof a);
  return a;
}

template <class T> T looked_up(u32 key, T otherwise) {
  switch (key % 9) {
  case 0:
    return 7;
  case 1:
    return -3;
  case 2:
    return 90;
  case 4:
    return 11;
  case 5:
    return 0;
  default:
    return otherwise;
  }
}

/// Floating-point arithmetic whose every result is exact.
template <class T, int Variant> T real(i8 a, u8 b) {
  const std::conditional_t<Variant & 1, float, double> x = a, y = b;
  if (Variant < 2) return i64(x * y + 0.5F);
  if (Variant < 4) return i64(sycl::floor(x * 0.25F) - sycl::fabs(x));
  if (Variant < 6) return i64(sycl::fmin(x, y) * 3);
  return i64(x < y ? -x : y);
}

template <class T, int Variant> T vectors(bits<T> a, bits<T> b) {
  using four = sycl::vec<bits<T>, 4>;
  four v(a, b, bits<T>(a ^ b), bits<T>(3));
  const four w(b);
  if (Variant & 1)
    v = four(v.template swizzle<3, 0, 1, 2>()) + w;
  else
    v = (v >> four(1)) ^ w;
  if (Variant & 2)
    v[b % 4] = a;
  else
    v = v & (v < w).template as<four>();
  if (Variant & 4) v = sycl::max(v, w.template convert<u8>().template convert<bits<T>>());
  return u64(v[a % 4]) + v.x() - v.w();
}
