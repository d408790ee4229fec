// The cases of device_code.cpp in CUDA.
// Usage: device_code NAME... Build: nvcc -O3 -std=c++17 -arch=native device_code.cu
#include "device_code.hpp"

namespace {

void call(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

// Zeroed device memory, and the stream that works on it.
template <class T> struct Results {
  cudaStream_t stream{};
  std::vector<T> values;
  T *data = nullptr;

  explicit Results(size_t count) : values(count) {
    call(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    call(cudaMalloc(&data, count * sizeof(T)));
    copy(values.data(), data);
  }
  Results(const Results &) = delete;
  ~Results() { cudaFree(data), cudaStreamDestroy(stream); }

  void wait() const { call(cudaStreamSynchronize(stream)); }
  void copy(const T *from, T *to) const {
    call(cudaMemcpyAsync(to, from, values.size() * sizeof(T), cudaMemcpyDefault, stream));
    wait();
  }
  const std::vector<T> &read() {
    copy(data, values.data());
    return values;
  }
};

__global__ void mix_all(float *out) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = mix_functions<StandardMath>(i);
}

__global__ void trace_all(float *out) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = trace_of_power(i);
}

enum class Scope { block, device, system };

template <Scope Within> __global__ void add_shares(unsigned *counters) {
  for (unsigned step = 0; step < contended::steps; ++step) {
    const unsigned amount = share(threadIdx.x, step);
    if constexpr (Within == Scope::block)
      atomicAdd_block(counters + blockIdx.x, amount);
    else if constexpr (Within == Scope::device)
      atomicAdd(counters, amount);
    else
      atomicAdd_system(counters, amount);
  }
}

void compute(void (*kernel)(float *), Results<float> &results) {
  kernel<<<results.values.size() / group, group, 0, results.stream>>>(results.data);
  results.wait();
}

double first_launch() {
  Results<float> results(group);
  const double time = time_once([&] { compute(mix_all, results); });
  check_close(results.read(), mix_functions<StandardMath>);
  return time;
}

template <Scope Within> double atomics() {
  using namespace contended;
  Results<unsigned> results(Within == Scope::block ? items / group : 1);
  const double time = time_each(repeats, [&] {
    add_shares<Within><<<items / group, group, 0, results.stream>>>(results.data);
    results.wait();
  });
  check_counters(results.read());
  return time;
}

double math_builtins() {
  Results<float> results(math::items);
  const double time = time_each(math::repeats, [&] { compute(mix_all, results); });
  check_close(results.read(), mix_functions<StandardMath>);
  return time;
}

double private_arrays() {
  Results<float> results(arrays::items);
  const double time = time_each(arrays::repeats, [&] { compute(trace_all, results); });
  check_close(results.read(), trace_of_power);
  return time;
}

} // namespace

int main(int argc, char **argv) {
  return run_cases(argc, argv,
                   {{"first_launch", first_launch},
                    {"atomics_work_group", atomics<Scope::block>},
                    {"atomics_device", atomics<Scope::device>},
                    {"atomics_system", atomics<Scope::system>},
                    {"math_builtins", math_builtins},
                    {"private_arrays", private_arrays}});
}
