// It is in the program several times, with a VALUE from the build folder's config.hpp.
#include "unit.hpp"

#if __has_include(<config.hpp>)
#include <config.hpp>
#else
#define VALUE 0 // For the linters, which have no build folder.
#endif

static constexpr sycl::specialization_id<int> factor{VALUE};
static sycl::ext::oneapi::experimental::device_global<int> counter{VALUE};

namespace {
struct functor {
  int *out;
  void operator()() const { *out = VALUE; }
};
} // namespace

static void set_constant(input_bundle &bundle, int value) {
  bundle.set_specialization_constant<factor>(value);
}

static void launch(sycl::queue &q, const built_bundle &bundle, int *out) {
  q.submit([&](sycl::handler &h) {
    h.use_kernel_bundle(bundle);
    h.single_task([=](sycl::kernel_handler constants) {
      out[0] = constants.get_specialization_constant<factor>();
      out[1] = counter.get()++;
      out[2] = VALUE;
    });
  });
  q.single_task(functor{out + 3});
}

// As if from a header. Each unit has its own `offset`, but the program has one copy of the kernel.
constexpr sycl::specialization_id<int> offset{0};
struct reads_offset {
  int *out;
  void operator()(sycl::kernel_handler h) const { *out = h.get_specialization_constant<offset>(); }
};

static void launch_inline(sycl::queue &q, int value, int *out) {
  q.submit([&](sycl::handler &h) {
    h.set_specialization_constant<offset>(value);
    h.single_task(reads_offset{out});
  });
}

[[maybe_unused]] static const bool added = add_unit({VALUE, set_constant, launch, launch_inline});
