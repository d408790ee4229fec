// Cases whose cost depends on the code that the compiler makes for a GPU. device_code.cu is their
// twin.
// Usage: device_code NAME...
#include "device_code.hpp"

#include <sycl/sycl.hpp>

namespace {

using sycl::memory_scope;

struct SyclMath {
  static float sincos(float x, float *cosine) { return sycl::sincos(x, cosine); }
  static float exp(float x) { return sycl::exp(x); }
  static float log(float x) { return sycl::log(x); }
  static float erf(float x) { return sycl::erf(x); }
  static float pown(float x, int n) { return sycl::pown(x, n); }
  static float rsqrt(float x) { return sycl::rsqrt(x); }
};

// Zeroed device memory, and the queue that works on it.
template <class T> struct Results {
  sycl::queue q{sycl::property::queue::in_order()};
  std::vector<T> values;
  T *data = sycl::malloc_device<T>(values.size(), q);

  explicit Results(size_t count) : values(count) { q.copy(values.data(), data, count).wait(); }
  Results(const Results &) = delete;
  Results &operator=(const Results &) = delete;
  ~Results() { sycl::free(data, q); }

  const std::vector<T> &read() {
    q.copy(data, values.data(), values.size()).wait();
    return values;
  }
};

template <float (*Function)(unsigned)> void compute(Results<float> &results) {
  const sycl::nd_range<1> space(results.values.size(), group);
  results.q.parallel_for(space, [out = results.data](sycl::nd_item<1> item) {
    const unsigned i = item.get_global_id(0);
    out[i] = Function(i);
  });
  results.q.wait();
}

// From a device that is ready to the end of the process's first kernel.
double first_launch() {
  Results<float> results(group);
  const double time = time_once([&] { compute<mix_functions<SyclMath>>(results); });
  check_close(results.read(), mix_functions<StandardMath>);
  return time;
}

// All work-items in the scope add to one counter.
template <memory_scope Scope> double atomics() {
  using namespace contended;
  constexpr bool by_group = Scope == memory_scope::work_group;
  Results<unsigned> results(by_group ? items / group : 1);
  const double time = time_each(repeats, [&] {
    results.q.parallel_for(
        sycl::nd_range<1>(items, group), [counters = results.data](sycl::nd_item<1> item) {
          const sycl::atomic_ref<unsigned, sycl::memory_order::relaxed, Scope> counter(
              counters[by_group ? item.get_group(0) : 0]);
          for (unsigned step = 0; step < steps; ++step)
            counter += share(item.get_local_id(0), step);
        });
    results.q.wait();
  });
  check_counters(results.read());
  return time;
}

double math_builtins() {
  Results<float> results(math::items);
  const double time = time_each(math::repeats, [&] { compute<mix_functions<SyclMath>>(results); });
  check_close(results.read(), mix_functions<StandardMath>);
  return time;
}

double private_arrays() {
  Results<float> results(arrays::items);
  const double time = time_each(arrays::repeats, [&] { compute<trace_of_power>(results); });
  check_close(results.read(), trace_of_power);
  return time;
}

} // namespace

int main(int argc, char **argv) {
  return run_cases(argc, argv,
                   {{"first_launch", first_launch},
                    {"atomics_work_group", atomics<memory_scope::work_group>},
                    {"atomics_device", atomics<memory_scope::device>},
                    {"atomics_system", atomics<memory_scope::system>},
                    {"math_builtins", math_builtins},
                    {"private_arrays", private_arrays}});
}
