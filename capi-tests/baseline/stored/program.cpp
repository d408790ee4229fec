// The source of program.xz, whose kernels between them use each field of an image's table.
#include <sycl/sycl.hpp>

#include <cstdio>
#include <new>

namespace syclexp = sycl::ext::oneapi::experimental;

class tiled;
class lopsided;
class odd;
constexpr sycl::specialization_id<int> factor(1);
static syclexp::device_global<int> visits;

SYCL_EXT_ONEAPI_FUNCTION_PROPERTY(syclexp::single_task_kernel)
void store(int *out, short value) { *out = value; }

struct step {
  SYCL_EXT_ONEAPI_FUNCTION_PROPERTY(syclexp::indirectly_callable) virtual int next(int x) {
    return x + 1;
  }
};

namespace {

struct halve {
  int *out;
  [[sycl::work_group_size_hint(2)]] void operator()(sycl::nd_item<1> item) const {
    out[item.get_global_id(0)] = static_cast<int>(out[item.get_global_id(0)] * 0.51);
  }
};

struct advance {
  step *object;
  int *out;
  void operator()() const { *out = object->next(*out); }
  auto get(syclexp::properties_tag) const {
    return syclexp::properties{syclexp::assume_indirect_calls};
  }
};

template <class Launch> bool is_refused(sycl::errc code, Launch launch) {
  try {
    launch();
  } catch (const sycl::exception &e) {
    return e.code() == code;
  }
  return false;
}

} // namespace

int main(int argc, char **) {
  sycl::queue q{sycl::property::queue::in_order{}};
  int *out = sycl::malloc_shared<int>(4, q);
  const auto reverse = [&](std::size_t group) {
    q.submit([&](sycl::handler &h) {
      const sycl::local_accessor<int, 2> tile({4, 4}, h);
      h.parallel_for<tiled>(sycl::nd_range<1>(4, group),
                            [=](sycl::nd_item<1> item) [[sycl::reqd_work_group_size(4)]] {
                              const std::size_t i = item.get_local_id(0);
                              for (int j = 0; j < 4; ++j) tile[i][j] = out[i] * (j - 1);
                              sycl::group_barrier(item.get_group());
                              const auto row = tile[3 - i];
                              out[i] = (row[0] + row[1] + row[2] + row[3]) / 2;
                            });
    });
  };

  q.submit([&](sycl::handler &h) {
    h.set_specialization_constant<factor>(10);
    h.parallel_for(sycl::range(4), [=](sycl::item<1> i, sycl::kernel_handler constants) {
      out[i] = static_cast<int>(i[0]) * constants.get_specialization_constant<factor>();
    });
  });
  syclexp::single_task(q, syclexp::kernel_function<store>, out, 8);
  reverse(4);
  q.parallel_for(sycl::nd_range<1>(2, 2), halve{out});

  int bonus = 100;
  if (q.get_backend() != sycl::backend::ext_oxsycl_plugin) {
    q.single_task([] { visits += 50; });
    q.single_task([] { visits += 50; });
    bonus = 0;
    q.copy(visits, &bonus).wait();
  }
  q.parallel_for(sycl::range(4), [=](sycl::id<1> i) { out[i] += bonus; });

  step *object = sycl::malloc_device<step>(1, q);
  if (q.get_device().has(sycl::aspect::ext_oneapi_virtual_functions)) {
    q.single_task([=] { new (object) step; });
    q.single_task(advance{object, out + 3});
  } else {
    q.single_task([=] { ++out[3]; });
  }

  const auto run_lopsided = [&] {
    q.single_task<lopsided>([=] {
#ifdef __SYCL_DEVICE_ONLY__
      *out = argc;
#else
      *out = 0;
#endif
    });
  };
  const auto run_odd = [&] {
    q.parallel_for<odd>(sycl::nd_range<1>(3, 3),
                        [](sycl::nd_item<1>) [[sycl::reqd_sub_group_size(3)]] {});
  };
  const bool refused = is_refused(sycl::errc::nd_range, [&] { reverse(2); }) &&
                       is_refused(sycl::errc::kernel_argument, run_lopsided) &&
                       is_refused(sycl::errc::kernel_not_supported, run_odd);
  q.wait();
  std::printf("%d %d %d %d %s\n", out[0], out[1], out[2], out[3], refused ? "refused" : "ran");
  sycl::free(object, q);
  sycl::free(out, q);
}
