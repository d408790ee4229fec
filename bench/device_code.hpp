// What device_code.cpp and its CUDA twin share: the sizes, the arithmetic and the checks.
#pragma once

#include "streams.hpp"

#include <cmath>

namespace contended {
constexpr unsigned items = 1U << 20, steps = 16, repeats = 10;
}
namespace math {
constexpr unsigned items = 1U << 20, steps = 32, repeats = 10;
}
namespace arrays {
constexpr unsigned items = 1U << 20, order = 5, steps = 16, repeats = 10;
}

// The microseconds that a call takes the first time.
template <class F> double time_once(F call) {
  const auto start = std::chrono::steady_clock::now();
  call();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
      .count();
}

// Every work-item adds this to one counter at each step.
ON_BOTH inline unsigned share(unsigned item, unsigned step) { return (item + step) % 4; }

inline void check_counters(const std::vector<unsigned> &counters) {
  using namespace contended;
  const unsigned adders = items / counters.size();
  const unsigned each = rounds * repeats * adders * (steps / 4 * 6);
  check(std::all_of(counters.begin(), counters.end(), [=](unsigned x) { return x == each; }));
}

ON_BOTH inline float start_of(unsigned item) { return 0.25F + float(item % 1024) / 2048; }

// A mix of the common functions. Each step needs the one before it, and damps its errors.
template <class Math> ON_BOTH float mix_functions(unsigned item) {
  const float start = start_of(item);
  float x = start;
  for (unsigned step = 0; step < math::steps; ++step) {
    float cosine = 0;
    const float sine = Math::sincos(x, &cosine);
    const float growth = Math::exp(-x) + Math::log(1 + x) + Math::pown(x, int(step % 5));
    x = start + (sine * cosine + growth + Math::erf(x) + Math::rsqrt(1 + x)) / 32;
  }
  return x;
}

// The standard library's functions, which are CUDA's own in its kernels.
struct StandardMath {
  ON_BOTH static float sincos(float x, float *cosine) {
    float sine = 0;
    ::sincosf(x, &sine, cosine);
    return sine;
  }
  ON_BOTH static float exp(float x) { return std::exp(x); }
  ON_BOTH static float log(float x) { return std::log(x); }
  ON_BOTH static float erf(float x) { return std::erf(x); }
  ON_BOTH static float pown(float x, int n) { return std::pow(x, float(n)); }
#ifdef __CUDACC__
  ON_BOTH static float rsqrt(float x) { return ::rsqrtf(x); }
#else
  ON_BOTH static float rsqrt(float x) { return 1 / std::sqrt(x); }
#endif
};

using Matrix = float[arrays::order][arrays::order];

ON_BOTH inline void multiply(const Matrix &a, const Matrix &b, Matrix &product) {
  for (unsigned i = 0; i < arrays::order; ++i)
    for (unsigned j = 0; j < arrays::order; ++j) {
      product[i][j] = 0;
      for (unsigned k = 0; k < arrays::order; ++k) product[i][j] += a[i][k] * b[k][j];
    }
}

// The trace of a matrix's power. The arrays stay in registers only if the compiler inlines the
// calls and unrolls the loops.
ON_BOTH inline float trace_of_power(unsigned item) {
  using namespace arrays;
  Matrix base, power, next;
  for (unsigned i = 0; i < order; ++i)
    for (unsigned j = 0; j < order; ++j)
      power[i][j] = base[i][j] = start_of(item + 97 * i + 331 * j) * 0.4F;
  for (unsigned step = 0; step < steps; ++step) {
    multiply(power, base, next);
    multiply(next, base, power);
  }
  float trace = 0;
  for (unsigned i = 0; i < order; ++i) trace += power[i][i];
  return trace;
}

inline void check_close(const std::vector<float> &results, float (*expected)(unsigned)) {
  for (unsigned i = 0; i < results.size(); i += 1021)
    check(std::abs(results[i] - expected(i)) <= 1e-4F * expected(i));
}
