// What streams.cpp and its CUDA twin share: the sizes, the arithmetic, the timing and the checks.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#ifdef __CUDACC__
#define ON_BOTH __host__ __device__
#else
#define ON_BOTH
#endif

// The first round is the warm-up.
constexpr unsigned rounds = 6;
constexpr unsigned group = 256;

namespace independent {
constexpr unsigned kernels = 8, steps = 20000, repeats = 100;
}
namespace pipeline {
constexpr unsigned chunks = 8, items = 1U << 20, steps = 400, repeats = 10;
}
namespace small_result {
constexpr unsigned repeats = 2000;
}
namespace short_buffer {
constexpr unsigned items = 16384, repeats = 200;
}

// Each step needs the one before it, so a compiler cannot shorten the loop.
ON_BOTH inline unsigned churn(unsigned x, unsigned steps) {
  for (unsigned i = 0; i < steps; ++i) x = (x ^ (x >> 7)) * 1664525U + 1;
  return x;
}

inline void check(bool right) {
  if (!right) throw std::runtime_error("wrong result");
}

// The microseconds that one call takes, as the median of the rounds.
template <class F> double time_each(unsigned repeats, F call) {
  double times[rounds];
  for (double &time : times) {
    const auto start = std::chrono::steady_clock::now();
    for (unsigned i = 0; i < repeats; ++i) call();
    const auto took = std::chrono::steady_clock::now() - start;
    time = std::chrono::duration<double, std::micro>(took).count();
  }
  std::sort(times + 1, times + rounds);
  return times[rounds / 2] / repeats;
}

inline void check_independent(const std::vector<unsigned> &results) {
  const unsigned steps = rounds * independent::repeats * independent::steps;
  const unsigned expected = churn(0, steps);
  check(std::all_of(results.begin(), results.end(), [=](unsigned x) { return x == expected; }));
}

inline void check_pipeline(const unsigned *results) {
  for (unsigned i = 0; i < pipeline::chunks * pipeline::items; i += 1021)
    check(results[i] == churn(i, pipeline::steps));
}

inline void check_short_buffer(const std::vector<unsigned> &results) {
  for (unsigned i = 0; i < short_buffer::items; ++i)
    check(results[i] == i * rounds * short_buffer::repeats);
}

// Runs the cases that the command line names, and prints "name value us" for each.
inline int run_cases(int argc, char **argv, const std::map<std::string, double (*)()> &cases) {
  for (int i = 1; i < argc; ++i) {
    try {
      std::printf("%s %f us\n", argv[i], cases.at(argv[i])());
    } catch (const std::exception &error) {
      std::fprintf(stderr, "%s: %s\n", argv[i], error.what());
      return 1;
    }
  }
  return 0;
}
