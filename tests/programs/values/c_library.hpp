// The checks of <cstring>, <cstdlib> and the rarer parts of <cmath>, which two programs run.
#pragma once

#include "on_both.hpp"

#include <cinttypes>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>

// NOLINTBEGIN(clang-analyzer-security.insecureAPI.strcpy): these functions are what is tested.
namespace test {

inline void memory_functions(checks &c) {
  char text[12] = "abcdefghijk";
  const std::size_t four = c.hide(4);
  EXPECT(std::memcpy(text + 6, text, four) == text + 6 && text[9] == 'd' && text[10] == 'k');
  EXPECT(std::memmove(text + 1, text, four) == text + 1 && text[1] == 'a' && text[4] == 'd');
  EXPECT(std::memset(text + 7, c.hide('\xf0'), four) == text + 7);
  EXPECT(std::memcmp(text, "aabcdfa\xf0\xf0\xf0\xf0", 3 * four) == 0);
  EXPECT(std::memcmp(text + 7, text, four) > 0 && std::memcmp(text, text + 1, four) < 0);
  EXPECT(std::memchr(text, 0xf0, 3 * four) == text + 7 && !std::memchr(text, 'd', four));
}

inline void string_functions(checks &c) {
  char text[16] = "###############", word[4] = {c.hide('a'), 'b', 'c', 0};
  EXPECT(std::strcpy(text, word) == text && std::strlen(text) == 3 && text[4] == '#');
  EXPECT(std::strcat(text, word) == text && std::strcmp(text, "abcabc") == 0);
  EXPECT(std::strncat(text, word, c.hide(2)) == text && std::strcoll(text, "abcabcab") == 0);
  EXPECT(strnlen(text, c.hide(5)) == 5 && strnlen(text, c.hide(12)) == 8);
  EXPECT(std::strcmp(text, word) > 0 && std::strcmp(word, "\xf0") < 0);
  EXPECT(std::strncmp(text, word, c.hide(3)) == 0 && std::strncmp(word, text, c.hide(4)) < 0);
  EXPECT(std::strchr(text, 'c') == text + 2 && std::strrchr(text, 'c') == text + 5);
  EXPECT(std::strchr(text, c.hide(0)) == text + 8 && std::strrchr(text, c.hide(0)) == text + 8);
  EXPECT(!std::strchr(text, '#') && !std::strrchr(text, '#'));
  EXPECT(std::strspn(text, "ba") == 2 && std::strspn(text, word) == 8);
  EXPECT(std::strcspn(text, "xc") == 2 && std::strcspn(text, "xy") == 8);
  EXPECT(std::strpbrk(text, "cb") == text + 1 && !std::strpbrk(text, "xy"));
  EXPECT(std::strstr(text + 1, word) == text + 3 && !std::strstr(text + 4, word));
  EXPECT(std::strstr(text, word + 3) == text);

  char *rest = nullptr;
  EXPECT(strtok_r(text, "ab", &rest) == text + 2 && text[3] == 0);
  EXPECT(strtok_r(nullptr, "ab", &rest) == text + 5 && !strtok_r(nullptr, "ab", &rest));
  EXPECT(std::strncpy(text, word, c.hide(5)) == text && text[4] == 0 && text[5] == 'c');
  EXPECT(std::strxfrm(text + 8, word, c.hide(4)) == 3 && std::strcmp(text + 8, "abc") == 0);
}

/// The optimiser would like to turn these loops over private memory into calls.
inline void string_loops(checks &c) {
  char text[64];
  wchar_t wide[64];
  for (int at = 0; at < 64; ++at) wide[at] = L'a', text[at] = 'a';
  wide[c.hide(7)] = 0, text[c.hide(5)] = 0;
  std::size_t length = 0;
  while (wide[length] != 0) ++length;
  EXPECT(std::strlen(text) == 5 && length == 7);
}

inline void integer_functions(checks &c) {
  const auto narrow = std::div(c.hide(-17), 5);
  const auto wide = std::div(c.hide(5000000003L), -10L);
  const auto wider = std::div(c.hide(-7000000001LL), -7LL);
  const auto widest = std::imaxdiv(c.hide(9000000004L), 9);
  EXPECT(narrow.quot == -3 && narrow.rem == -2 && wide.quot == -500000000 && wide.rem == 3);
  EXPECT(wider.quot == 1000000000 && wider.rem == -1);
  EXPECT(widest.quot == 1000000000 && widest.rem == 4);
  EXPECT(::abs(c.hide(-3)) == 3 && std::labs(c.hide(-4L)) == 4 && std::llabs(c.hide(-5LL)) == 5);
  EXPECT(std::imaxabs(c.hide(-6000000000L)) == 6000000000);
}

/// The C names are used, because the overloads in `std` call built-in functions in any case.
inline void math_functions(checks &c) {
  const char payload[] = {c.hide('1'), 0};
  EXPECT(std::isnan(::nanf(payload)));
  EXPECT(::sqrtf(c.hide(6.25F)) == 2.5F && ::fabsf(c.hide(-2.F)) == 2);
  EXPECT(::floorf(c.hide(-1.5F)) == -2 && ::fmaf(c.hide(2.F), 3, 4) == 10);
}

inline void double_functions(checks &c) {
  const char payload[] = {c.hide('1'), 0};
  EXPECT(std::isnan(::nan(payload)));
  // As a float, this direction would equal 1.
  const double above = c.hide(1 + 1e-12);
  EXPECT(::nexttowardf(1, above) == 1 + std::numeric_limits<float>::epsilon());
  EXPECT(::nexttoward(1, above) == 1 + std::numeric_limits<double>::epsilon());
  EXPECT(::nexttowardf(2, above) == 2 - std::numeric_limits<float>::epsilon());
  EXPECT(::nexttoward(above, above) == above && std::isnan(::nexttowardf(1, ::nan(payload))));
}

/// Clang turns these into operations that a GPU has no instruction for.
inline void math_operations(checks &c) {
  using pair = float __attribute__((vector_size(8)));
  const pair powers = __builtin_elementwise_pow(pair{c.hide(2.F), 3}, pair{3, c.hide(2.F)});
  EXPECT(std::abs(powers[0] - 8) < 1e-4F && std::abs(powers[1] - 9) < 1e-4F);
  EXPECT(std::abs(__builtin_powif(c.hide(2.F), c.hide(-3)) - 0.125F) < 1e-6F);
  EXPECT(std::abs(__builtin_powif(c.hide(-3.F), c.hide(5)) + 243) < 1e-2F);
  float sine = 0, cosine = 0;
  __builtin_sincosf(c.hide(0.5F), &sine, &cosine);
  EXPECT(std::abs(sine - 0.4794255F) < 1e-5F && std::abs(cosine - 0.8775826F) < 1e-5F);
}

/// The standard library's distributions take logarithms of `long double`s.
inline void long_double_functions(checks &c) {
  long double whole = 0;
  EXPECT(::modfl(c.hide(2.5), &whole) == 0.5L && whole == 2 && ::lroundl(c.hide(2.5)) == 3);
  std::minstd_rand engine(c.hide(1000));
  EXPECT(std::abs(std::uniform_real_distribution<float>(0, 100)(engine) - 2.24779F) < 1e-3F);
}

inline void check_c_library() {
  sycl::queue q;
  ON_BOTH(q, [](checks &c) { memory_functions(c); });
  ON_BOTH(q, [](checks &c) { string_functions(c), string_loops(c); });
  ON_BOTH(q, [](checks &c) { integer_functions(c), math_functions(c), math_operations(c); });
  if (q.get_device().has(sycl::aspect::fp64))
    ON_BOTH(q, [](checks &c) { double_functions(c), long_double_functions(c); });
}

} // namespace test
// NOLINTEND(clang-analyzer-security.insecureAPI.strcpy)
