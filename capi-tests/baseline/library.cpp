// It is built against the first release's headers, and library.o.xz is what that release's
// oxsycl-c++ made of it. Its kernels reach what a later link step must still understand.
#include "library.hpp"

namespace {
constexpr sycl::specialization_id<int> scale{1};
sycl::ext::oneapi::experimental::device_global<int> nothing{-1};
} // namespace

std::vector<std::size_t> library_layouts() { return layouts_here(); }

sycl::queue open_queue(const sycl::property_list &properties) { return sycl::queue(properties); }

void fill_and_reverse(sycl::queue &q, sycl::buffer<int> &cells, int factor) {
  q.submit([&](sycl::handler &h) {
    sycl::accessor out(cells, h, sycl::write_only, sycl::no_init);
    h.set_specialization_constant<scale>(factor);
    h.parallel_for(cells.get_range(), [=](sycl::item<1> i, sycl::kernel_handler k) {
      out[i] = int(sycl::fabs(float(i[0]))) * k.get_specialization_constant<scale>();
    });
  });
  q.submit([&](sycl::handler &h) {
    sycl::accessor all(cells, h);
    sycl::local_accessor<int> tile(16, h);
    h.parallel_for(sycl::nd_range<1>(cells.size(), 16), [=](sycl::nd_item<1> i) {
      tile[i.get_local_id(0)] = all[i.get_global_id()];
      sycl::group_barrier(i.get_group());
      const int last =
          sycl::reduce_over_group(i.get_group(), int(i.get_local_id(0)), sycl::maximum<>());
      all[i.get_global_id()] = tile[last - i.get_local_id(0)];
    });
  });
}

void add_up(sycl::handler &h, const sycl::accessor<int> &cells, int *sum) {
  h.parallel_for(cells.get_range(), sycl::reduction(sum, sycl::plus<>()),
                 [=](sycl::id<1> i, auto &total) { total += cells[i]; });
}

void clear(sycl::queue &q, int *value) {
  q.memset(value, 1, sizeof *value).wait();
  q.copy(nothing, value, 1, 0, q.single_task([] { nothing += 1; })).wait();
}

void complain() { throw sycl::exception(sycl::errc::profiling, "complaint"); }
