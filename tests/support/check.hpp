// What every test program uses. A test exits 0 when right, and 77 when the device lacks a feature.
#pragma once

// The tests include what they use, and so compile sooner.
#define OXSYCL_NO_EXTRA_STD_HEADERS
#include <sycl/sycl.hpp>

#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <string>

namespace test {

[[noreturn]] inline void fail(const char *file, int line, const std::string &what) {
  std::printf("%s:%d: %s\n", file, line, what.c_str());
  std::fflush(stdout);
  std::_Exit(1);
}

[[noreturn]] inline void skip(const char *why) {
  std::printf("skipped: %s\n", why);
  std::fflush(stdout);
  std::_Exit(77);
}

template <class Action>
void check_throws(const char *file, int line, Action action, sycl::errc code,
                  std::initializer_list<const char *> words) {
  try {
    action();
  } catch (const sycl::exception &e) {
    const std::string message = e.what();
    if (e.code() != code) fail(file, line, "wrong errc " + e.code().message() + ": " + message);
    for (const char *word : words)
      if (message.find(word) == std::string::npos)
        fail(file, line, std::string("no \"").append(word).append("\" in: ").append(message));
    return;
  }
  fail(file, line, "nothing was thrown");
}

} // namespace test

#define CHECK(...) ((__VA_ARGS__) ? void() : test::fail(__FILE__, __LINE__, #__VA_ARGS__))

// CHECK_THROWS([&] { ... }, sycl::errc::invalid, {"words", "in the message"})
#define CHECK_THROWS(...) test::check_throws(__FILE__, __LINE__, __VA_ARGS__)
