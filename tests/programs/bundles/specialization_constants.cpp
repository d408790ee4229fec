// Specialization constants take their default, a handler's value or a bundle's, and no other.
#include "../../support/check.hpp"

using sycl::errc;

struct weights {
  char sign;
  float scale[3];
};

constexpr sycl::specialization_id<int> count(4);
constexpr sycl::specialization_id<int> unused(9);
constexpr sycl::specialization_id<weights> mix(weights{-1, {1, 2, 3}});
template <int N> constexpr sycl::specialization_id<short> numbered(N);

class reader;

void read_all(sycl::handler &h, int *out) {
  h.parallel_for<reader>(sycl::range(1), [=](sycl::item<1>, sycl::kernel_handler constants) {
    const weights w = constants.get_specialization_constant<mix>();
    out[0] = constants.get_specialization_constant<count>();
    out[1] = w.sign * static_cast<int>(w.scale[2]);
    out[2] = constants.get_specialization_constant<numbered<1>>();
    out[3] = constants.get_specialization_constant<numbered<2>>();
  });
}

int main() {
  sycl::queue q{sycl::property::queue::in_order{}};
  int *out = sycl::malloc_device<int>(8, q);
  const auto results = [&](const int *from) {
    std::vector<int> values(4);
    q.copy(from, values.data(), 4).wait();
    return values;
  };
  const auto run = [&](auto prepare) {
    q.submit([&](sycl::handler &h) {
      prepare(h);
      read_all(h, out);
    });
    return results(out);
  };
  const std::vector defaults{4, -3, 1, 2};
  CHECK(run([](sycl::handler &) {}) == defaults);
  CHECK(run([](sycl::handler &h) {
          CHECK(h.get_specialization_constant<count>() == 4);
          h.set_specialization_constant<count>(5);
          h.set_specialization_constant<count>(6);
          h.set_specialization_constant<mix>({2, {0, 0, 50}});
          h.set_specialization_constant<numbered<2>>(20);
          CHECK(h.get_specialization_constant<count>() == 6);
        }) == std::vector{6, 100, 1, 20});
  CHECK(run([](sycl::handler &) {}) == defaults);

  // Two launches in flight each keep their own value, which may be set after the kernel.
  for (const int at : {0, 4})
    q.submit([&](sycl::handler &h) {
      read_all(h, out + at);
      h.set_specialization_constant<count>(70 + at);
    });
  CHECK(results(out)[0] == 70 && results(out + 4)[0] == 74);

  auto input = sycl::get_kernel_bundle<reader, sycl::bundle_state::input>(q.get_context());
  CHECK(input.contains_specialization_constants() && input.has_specialization_constant<mix>());
  CHECK(!input.has_specialization_constant<unused>());
  input.set_specialization_constant<count>(11);
  const auto built = sycl::build(input);
  input.set_specialization_constant<count>(12);
  const auto linked = sycl::link(sycl::compile(input));
  CHECK(built.get_specialization_constant<count>() == 11);
  CHECK(built.get_specialization_constant<unused>() == 9);
  CHECK(run([&](sycl::handler &h) { h.use_kernel_bundle(built); }) == std::vector{11, -3, 1, 2});
  CHECK(run([&](sycl::handler &h) { h.use_kernel_bundle(linked); })[0] == 12);

  const auto set_after = [&](sycl::handler &h) {
    h.use_kernel_bundle(built);
    h.set_specialization_constant<count>(1);
  };
  const auto set_before = [&](sycl::handler &h) {
    h.set_specialization_constant<count>(1);
    h.use_kernel_bundle(built);
  };
  const auto get_after = [&](sycl::handler &h) {
    h.use_kernel_bundle(built);
    h.get_specialization_constant<count>();
  };
  CHECK_THROWS([&] { run(set_after); }, errc::invalid, {"bundle"});
  CHECK_THROWS([&] { run(set_before); }, errc::invalid, {"bundle"});
  CHECK_THROWS([&] { run(get_after); }, errc::invalid, {"bundle"});

  sycl::free(out, q);
  std::puts("ok");
}
