// Things of one name stay apart: in copies of unit.cpp, and in two blocks of one function.
#include "../../support/check.hpp"
#include "unit.hpp"

#include <array>

namespace syclexp = sycl::ext::oneapi::experimental;

static std::vector<unit> &units() {
  static std::vector<unit> all;
  return all;
}

bool add_unit(const unit &added) {
  units().push_back(added);
  return true;
}

using results = std::array<int, 4>;

static results read(sycl::queue &q, const int *out) {
  results values{};
  q.copy(out, values.data(), values.size()).wait();
  return values;
}

static void units_stay_apart(sycl::queue &q, int *out) {
  CHECK(units().size() == 4 && units()[2].value == 1 && units()[3].value == 2);
  auto input = sycl::get_kernel_bundle<sycl::bundle_state::input>(q.get_context());
  // The last keeps its default.
  for (int i = 0; i < 3; ++i) units()[i].set_constant(input, 100 + i);
  const auto bundle = sycl::build(input);
  for (int i = 0; i < 4; ++i) {
    const unit &each = units()[i];
    each.launch(q, bundle, out);
    CHECK(read(q, out) ==
          results{i < 3 ? 100 + i : each.value, each.value, each.value, each.value});
#ifdef OXSYCL_COMPILER
    each.launch_inline(q, 200 + i, out);
    CHECK(read(q, out)[0] == 200 + i);
#endif
  }
}

static struct {
  int *out;
  void operator()() const { *out = 1; }
} first_unnamed;
static struct {
  int *out;
  void operator()() const { *out = 2; }
} second_unnamed;

static void classes_stay_apart(sycl::queue &q, int *out) {
  first_unnamed.out = out, second_unnamed.out = out + 1;
  q.single_task(first_unnamed);
  q.single_task(second_unnamed);
  {
    struct twin {
      int *out;
      void operator()() const { *out = 3; }
    };
    q.single_task(twin{out + 2});
  }
  {
    struct twin {
      int *out;
      void operator()() const { *out = 4; }
    };
    q.single_task(twin{out + 3});
  }
  CHECK(read(q, out) == results{1, 2, 3, 4});
}

template <auto &Constant> struct reads {
  int *out;
  void operator()(sycl::kernel_handler h) const {
    *out = h.get_specialization_constant<Constant>();
  }
};

template <auto &Constant> static void set_and_read(sycl::queue &q, int value, int *out) {
  q.submit([&](sycl::handler &h) {
    h.set_specialization_constant<Constant>(value);
    h.single_task(reads<Constant>{out});
  });
}

static void variables_stay_apart(sycl::queue &q, int *out) {
  {
    static constexpr sycl::specialization_id<int> twin{1};
    static syclexp::device_global<int> variable{3};
    const int value = 30;
    q.single_task(reads<twin>{out});
    q.copy(&value, variable).wait();
  }
  {
    static constexpr sycl::specialization_id<int> twin{2};
    static syclexp::device_global<int> variable{4};
    const int value = 40;
    set_and_read<twin>(q, 20, out + 1);
    q.single_task([=] { out[2] = variable; });
    q.copy(&value, variable).wait();
    q.single_task([=] { out[3] = variable; });
  }
  CHECK(read(q, out) == results{1, 20, 4, 40});
}

int main() {
  sycl::queue q{sycl::property::queue::in_order{}};
  int *out = sycl::malloc_device<int>(4, q);
  units_stay_apart(q, out);
  classes_stay_apart(q, out);
  variables_stay_apart(q, out);
  sycl::free(out, q);
  std::puts("ok");
}
