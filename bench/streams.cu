// The cases of streams.cpp in CUDA, with streams that are written by hand.
// Usage: streams NAME... Build: nvcc -O3 -std=c++17 -arch=native streams.cu
#include "streams.hpp"

#include <numeric>

namespace {

void call(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

struct Stream {
  cudaStream_t handle{};
  Stream() { call(cudaStreamCreateWithFlags(&handle, cudaStreamNonBlocking)); }
  Stream(const Stream &) = delete;
  ~Stream() { cudaStreamDestroy(handle); }
  void wait() const { call(cudaStreamSynchronize(handle)); }
  void copy(const unsigned *from, unsigned *to, size_t count) const {
    call(cudaMemcpyAsync(to, from, count * sizeof(unsigned), cudaMemcpyDefault, handle));
  }
};

unsigned *zeros(size_t count) {
  unsigned *data = nullptr;
  call(cudaMalloc(&data, count * sizeof(unsigned)));
  call(cudaMemset(data, 0, count * sizeof(unsigned)));
  call(cudaDeviceSynchronize());
  return data;
}

template <unsigned Steps> __global__ void churn_all(unsigned *data) {
  unsigned &x = data[blockIdx.x * blockDim.x + threadIdx.x];
  x = churn(x, Steps);
}

__global__ void increment(unsigned *count) { ++*count; }

__global__ void add_index(unsigned *data) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  data[i] += i;
}

double independent_kernels() {
  using namespace independent;
  const Stream streams[kernels];
  std::vector<unsigned> results(kernels * group);
  unsigned *data = zeros(results.size());
  const double time = time_each(repeats, [&] {
    for (unsigned k = 0; k < kernels; ++k)
      churn_all<steps><<<1, group, 0, streams[k].handle>>>(data + k * group);
    for (const Stream &stream : streams) stream.wait();
  });
  streams[0].copy(data, results.data(), results.size());
  streams[0].wait();
  check_independent(results);
  call(cudaFree(data));
  return time;
}

double copy_pipeline() {
  using namespace pipeline;
  constexpr size_t all = size_t{chunks} * items;
  const Stream streams[chunks];
  unsigned *in = nullptr, *out = nullptr, *data = zeros(all);
  call(cudaMallocHost(&in, all * sizeof(unsigned)));
  call(cudaMallocHost(&out, all * sizeof(unsigned)));
  std::iota(in, in + all, 0U);
  const double time = time_each(repeats, [&] {
    for (size_t k = 0, first = 0; k < chunks; ++k, first += items) {
      streams[k].copy(in + first, data + first, items);
      churn_all<steps><<<items / group, group, 0, streams[k].handle>>>(data + first);
      streams[k].copy(data + first, out + first, items);
    }
    for (const Stream &stream : streams) stream.wait();
  });
  check_pipeline(out);
  call(cudaFreeHost(in));
  call(cudaFreeHost(out));
  call(cudaFree(data));
  return time;
}

double small_copy_back() {
  const Stream stream;
  unsigned *count = zeros(1), expected = 0;
  const double time = time_each(small_result::repeats, [&] {
    unsigned result = 0;
    increment<<<1, 1, 0, stream.handle>>>(count);
    stream.copy(count, &result, 1);
    stream.wait();
    check(result == ++expected);
  });
  call(cudaFree(count));
  return time;
}

double short_lived_buffer() {
  using namespace short_buffer;
  const Stream stream;
  std::vector<unsigned> values(items);
  const double time = time_each(repeats, [&] {
    unsigned *data = nullptr;
    call(cudaMalloc(&data, items * sizeof(unsigned)));
    stream.copy(values.data(), data, items);
    add_index<<<items / group, group, 0, stream.handle>>>(data);
    stream.copy(data, values.data(), items);
    stream.wait();
    call(cudaFree(data));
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
