// What attributes and properties require is reported, and enforced at a launch.
// compilers: oxsycl-c++
#include "../../support/check.hpp"

namespace syclexp = sycl::ext::oneapi::experimental;
namespace info = sycl::info::kernel_device_specific;
using sycl::errc;
constexpr auto executable = sycl::bundle_state::executable;

class tiled;
class hinted;
class layered;
class huge;
class odd;

struct needs_custom_device {
  [[sycl::device_has(sycl::aspect::custom)]] void operator()() const {}
};

struct with_properties {
  void operator()(sycl::nd_item<1>) const {}
  auto get(syclexp::properties_tag) const {
    return syclexp::properties{syclexp::work_group_size<4>};
  }
};

template <unsigned Size> struct in_sub_groups {
  unsigned *out;
  [[sycl::reqd_sub_group_size(Size)]] void operator()(sycl::nd_item<1> item) const {
    *out = item.get_sub_group().get_max_local_range()[0];
  }
};

template <class Name> sycl::kernel kernel_of(const sycl::queue &q) {
  return sycl::get_kernel_bundle<Name, executable>(q.get_context()).template get_kernel<Name>();
}

template <class Name, class Launch>
void check_refused(const sycl::queue &q, Launch launch, const char *reason) {
  const sycl::context context = q.get_context();
  CHECK(!sycl::is_compatible<Name>(q.get_device()));
  CHECK(!sycl::has_kernel_bundle<Name, executable>(context));
  CHECK(!sycl::get_kernel_bundle<executable>(context).has_kernel<Name>());
  CHECK_THROWS([&] { kernel_of<Name>(q); }, errc::invalid, {reason});
  CHECK_THROWS(launch, errc::kernel_not_supported,
               {sycl::get_kernel_id<Name>().get_name(), reason});
}

template <unsigned Size> bool check_sub_groups(sycl::queue &q, unsigned *out) {
  using functor = in_sub_groups<Size>;
  if (!sycl::is_compatible<functor>(q.get_device())) return false;
  unsigned size = 0;
  q.parallel_for(sycl::nd_range<1>(64, 64), functor{out}).wait();
  q.copy(out, &size, 1).wait();
  CHECK(size == Size);
  const sycl::kernel kernel = kernel_of<functor>(q);
  CHECK(kernel.get_info<info::compile_sub_group_size>(q.get_device()) == Size);
  q.parallel_for(5, [=](sycl::item<1> item) [[sycl::reqd_sub_group_size(Size)]] {
     if (item == 4) *out = Size + 1;
   }).wait();
  q.copy(out, &size, 1).wait();
  CHECK(size == Size + 1);
  return true;
}

int main() {
  sycl::queue q;
  const sycl::device device = q.get_device();

  const auto run_tiled = [&](sycl::range<2> group) {
    q.parallel_for<tiled>(sycl::nd_range<2>({8, 8}, group),
                          [](sycl::nd_item<2>) [[sycl::reqd_work_group_size(2, 4)]] {});
  };
  run_tiled({2, 4});
  CHECK_THROWS([&] { run_tiled({4, 2}); }, errc::nd_range, {"tiled", "[2, 4]", "[4, 2]"});
  CHECK(kernel_of<tiled>(q).get_info<info::compile_work_group_size>(device) ==
        sycl::range(1, 2, 4));
  CHECK(kernel_of<tiled>(q).get_info<sycl::info::kernel::attributes>() ==
        "reqd_work_group_size(2,4)");

  auto *out = sycl::malloc_device<unsigned>(1, q);
  const auto run_layered = [&](std::size_t size) {
    q.submit([&](sycl::handler &h) {
       h.parallel_for_work_group<layered>(sycl::range(1), sycl::range(size),
                                          [=](sycl::group<1> g) [[sycl::reqd_work_group_size(4)]] {
                                            *out = g.get_local_range(0);
                                          });
     }).wait();
  };
  unsigned size = 0;
  run_layered(4);
  q.copy(out, &size, 1).wait();
  CHECK(size == 4);
  CHECK_THROWS([&] { run_layered(2); }, errc::nd_range, {"layered", "[4]", "[2]"});

  q.parallel_for<hinted>(sycl::nd_range<1>(8, 8),
                         [](sycl::nd_item<1>) [[sycl::work_group_size_hint(2)]] {});
  CHECK(kernel_of<hinted>(q).get_info<sycl::info::kernel::attributes>() ==
        "work_group_size_hint(2)");

  q.parallel_for(sycl::nd_range<1>(8, 4), with_properties{});
  CHECK_THROWS([&] { q.parallel_for(sycl::nd_range<1>(8, 8), with_properties{}); }, errc::nd_range,
               {"with_properties"});

  constexpr std::size_t too_many = SIZE_MAX;
  const auto run_huge = [&] {
    q.parallel_for<huge>(sycl::nd_range<1>(too_many, too_many),
                         [](sycl::nd_item<1>) [[sycl::reqd_work_group_size(too_many)]] {});
  };
  const auto run_odd = [&] {
    q.parallel_for<odd>(sycl::nd_range<1>(3, 3),
                        [](sycl::nd_item<1>) [[sycl::reqd_sub_group_size(3)]] {});
  };
  check_refused<huge>(q, run_huge, "at most");
  check_refused<odd>(q, run_odd, "sub-groups of 3");
  check_refused<needs_custom_device>(
      q, [&] { q.single_task(needs_custom_device{}); }, "aspect::custom");

  const bool narrow = check_sub_groups<8>(q, out), wide = check_sub_groups<32>(q, out);
  CHECK(narrow || wide);
  q.wait();
  sycl::free(out, q);
  std::puts("ok");
}
