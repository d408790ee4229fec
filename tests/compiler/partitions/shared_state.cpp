// Has enough kernels for several partitions on every target. They use one device variable and one
// specialization constant, and the first takes the address of a function that the last one calls.
#include "../../support/check.hpp"

#include <utility>

namespace syclexp = sycl::ext::oneapi::experimental;

namespace {

constexpr int kernels = 36;
syclexp::device_global<int> total;
constexpr sycl::specialization_id<int> step{0};

struct Shape {
  SYCL_EXT_ONEAPI_FUNCTION_PROPERTY(syclexp::indirectly_callable) virtual int area() const {
    return total;
  }
};

struct Measure {
  Shape *shape;
  int *out;
  void operator()() const { *out = shape->area(); }
  auto get(syclexp::properties_tag) const {
    return syclexp::properties{syclexp::assume_indirect_calls};
  }
};

template <int N> void add(sycl::queue &q) {
  q.submit([](sycl::handler &h) {
    h.set_specialization_constant<step>(3);
    h.single_task([](sycl::kernel_handler constants) {
      total.get() += N * constants.get_specialization_constant<step>();
    });
  });
}

template <int... N> void add_all(sycl::queue &q, std::integer_sequence<int, N...>) {
  (add<N>(q), ...);
}

} // namespace

int main() {
  sycl::queue q{sycl::property::queue::in_order{}};
  const bool has_pointers = q.get_device().has(sycl::aspect::ext_oneapi_virtual_functions);
  auto *shape = sycl::malloc_shared<Shape>(1, q);
  int *out = sycl::malloc_shared<int>(2, q);
  if (has_pointers) q.single_task([=] { new (shape) Shape; });
  add_all(q, std::make_integer_sequence<int, kernels>{});
  q.single_task([=] { out[0] = total; });
  if (has_pointers) q.single_task(Measure{shape, out + 1});
  q.wait_and_throw();
  CHECK(out[0] == 3 * kernels * (kernels - 1) / 2);
  CHECK(!has_pointers || out[1] == out[0]);
  sycl::free(shape, q);
  sycl::free(out, q);
  std::puts("ok");
}
