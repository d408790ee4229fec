// Everyday patterns whose cost depends on how a queue uses its streams. streams.cu is their twin.
// Usage: streams NAME...
#include "streams.hpp"

#include <sycl/sycl.hpp>

#include <numeric>

namespace {

// Eight kernels of one work-group each, on one out-of-order queue.
double independent_kernels() {
  using namespace independent;
  sycl::queue q;
  std::vector<unsigned> results(size_t{kernels} * group);
  auto *data = sycl::malloc_device<unsigned>(results.size(), q);
  q.fill(data, 0U, results.size()).wait();
  const double time = time_each(repeats, [&] {
    for (size_t k = 0; k < kernels; ++k) {
      unsigned *own = data + k * group;
      q.parallel_for(sycl::nd_range<1>(group, group), [=](sycl::nd_item<1> item) {
        unsigned &x = own[item.get_local_id(0)];
        x = churn(x, steps);
      });
    }
    q.wait();
  });
  q.copy(data, results.data(), results.size()).wait();
  check_independent(results);
  sycl::free(data, q);
  return time;
}

// Each chunk goes to the device, through a kernel and back, on one out-of-order queue.
double copy_pipeline() {
  using namespace pipeline;
  constexpr size_t all = size_t{chunks} * items;
  sycl::queue q;
  auto *in = sycl::malloc_host<unsigned>(all, q), *out = sycl::malloc_host<unsigned>(all, q);
  auto *data = sycl::malloc_device<unsigned>(all, q);
  std::iota(in, in + all, 0U);
  const double time = time_each(repeats, [&] {
    for (size_t first = 0; first < all; first += items) {
      unsigned *own = data + first;
      const sycl::event there = q.copy(in + first, own, items);
      const sycl::event done =
          q.parallel_for(sycl::nd_range<1>(items, group), there, [=](sycl::nd_item<1> item) {
            unsigned &x = own[item.get_global_id(0)];
            x = churn(x, steps);
          });
      q.copy(own, out + first, items, done);
    }
    q.wait();
  });
  check_pipeline(out);
  for (unsigned *memory : {in, out, data}) sycl::free(memory, q);
  return time;
}

// A kernel, a copy of its four bytes to ordinary memory, and a wait.
double small_copy_back() {
  sycl::queue q(sycl::property::queue::in_order{});
  auto *count = sycl::malloc_device<unsigned>(1, q);
  q.fill(count, 0U, 1).wait();
  unsigned expected = 0;
  const double time = time_each(small_result::repeats, [&] {
    unsigned result = 0;
    q.single_task([=] { ++*count; });
    q.copy(count, &result, 1).wait();
    check(result == ++expected);
  });
  sycl::free(count, q);
  return time;
}

// A buffer of 64 KiB is made, used by one kernel and destroyed.
double short_lived_buffer() {
  using namespace short_buffer;
  sycl::queue q;
  std::vector<unsigned> values(items);
  const double time = time_each(repeats, [&] {
    sycl::buffer buffer(values);
    q.submit([&](sycl::handler &h) {
      const sycl::accessor data(buffer, h);
      h.parallel_for(items, [=](size_t i) { data[i] += i; });
    });
  });
  check_short_buffer(values);
  return time;
}

} // namespace

int main(int argc, char **argv) {
  return run_cases(argc, argv,
                   {{"independent_kernels", independent_kernels},
                    {"copy_pipeline", copy_pipeline},
                    {"small_copy_back", small_copy_back},
                    {"short_lived_buffer", short_lived_buffer}});
}
