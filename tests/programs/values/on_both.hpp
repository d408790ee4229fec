// Runs the same checks on the host and in a kernel.
#pragma once

#include "../../support/check.hpp"

namespace test {

struct checks {
  int failed_line = 0;
  /// A value that the compiler cannot see, so that the device does the work.
  int one = 1;

  void expect(bool ok, int line) {
    if (!ok && failed_line == 0) failed_line = line;
  }

  template <class T> T hide(T value) const { return one == 1 ? value : T{}; }
};

template <class F> void on_both(sycl::queue &q, const char *file, F f) {
  checks host;
  f(host);
  if (host.failed_line != 0) fail(file, host.failed_line, "wrong on the host");

  checks device;
  {
    sycl::buffer<checks> buffer(&device, 1);
    q.submit([&](sycl::handler &h) {
      sycl::accessor result(buffer, h);
      h.single_task([=] {
        f(result[0]);
        result[0].one = 2;
      });
    });
  }
  CHECK(device.one == 2);
  if (device.failed_line != 0) fail(file, device.failed_line, "wrong on the device");
}

/// Whether two containers hold equal elements.
template <class A, class B> bool equal(const A &a, const B &b) {
  static_assert(A::size() == B::size() &&
                std::is_same_v<typename A::value_type, typename B::value_type>);
  bool same = true;
  for (int i = 0; i < int(A::size()); ++i) same = same && a[i] == b[i];
  return same;
}

} // namespace test

#define EXPECT(...) c.expect(static_cast<bool>(__VA_ARGS__), __LINE__)
#define ON_BOTH(q, ...) test::on_both(q, __FILE__, __VA_ARGS__)
