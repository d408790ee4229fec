// A SYCL program of the first release. It is built against that release's headers, and never
// changes. It reaches all that those headers compile into a program: loops, fibers, scratch and
// constants.
#include <sycl/sycl.hpp>

#include <cstdio>
#include <stdexcept>
#include <vector>

class Fill;
constexpr sycl::specialization_id<int> factor{1};

int main() {
  int reported = 0;
  sycl::queue q([&](const sycl::exception_list &errors) { reported += int(errors.size()); });
  std::vector<int> cells(64);
  int *sum = sycl::malloc_shared<int>(1, q);
  *sum = 0;
  {
    sycl::buffer<int> buffer(cells);
    q.submit([&](sycl::handler &h) {
      sycl::accessor out(buffer, h, sycl::write_only, sycl::no_init);
      h.set_specialization_constant<factor>(3);
      h.parallel_for<Fill>(sycl::range(64), [=](sycl::item<1> i, sycl::kernel_handler k) {
        out[i] = int(i[0]) * k.get_specialization_constant<factor>();
      });
    });
    q.submit([&](sycl::handler &h) {
      sycl::accessor all(buffer, h);
      sycl::local_accessor<int> tile(16, h);
      h.parallel_for(sycl::nd_range<1>(64, 16), [=](sycl::nd_item<1> i) {
        tile[i.get_local_id(0)] = all[i.get_global_id()];
        sycl::group_barrier(i.get_group());
        all[i.get_global_id()] = tile[15 - i.get_local_id(0)];
      });
    });
    q.submit([&](sycl::handler &h) {
      sycl::accessor in(buffer, h, sycl::read_only);
      h.parallel_for(sycl::range(64), sycl::reduction(sum, sycl::plus<>()),
                     [=](sycl::id<1> i, auto &total) { total += in[i]; });
    });
  }
  q.submit([](sycl::handler &h) { h.host_task([] { throw std::runtime_error("complaint"); }); });
  q.wait_and_throw();
  const auto bundle = sycl::get_kernel_bundle<sycl::bundle_state::executable>(q.get_context());
  const bool right = cells[0] == 45 && *sum == 3 * 63 * 32 && reported == 1 &&
                     bundle.has_kernel(sycl::get_kernel_id<Fill>());
  sycl::free(sum, q);
  std::puts(right ? "ok" : "wrong result");
}
