// The cases of probe.cpp in CUDA, with the same data, checks and output; dot uses CUB.
// Usage: probe [name...] (default: all). Build: nvcc -O3 -std=c++17 -arch=native probe.cu
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cub/cub.cuh>
#include <future>
#include <iostream>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <string>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <vector>

namespace {

constexpr int runs = 6; // the first is the warm-up
constexpr unsigned block = 256;

template <class F> double median_time(F run) {
  std::vector<double> times(runs);
  for (double &t : times) {
    const auto start = std::chrono::steady_clock::now();
    run();
    t = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(times.begin() + 1, times.end());
  return times[runs / 2];
}

void check(bool ok) {
  if (!ok) throw std::runtime_error("wrong result");
}

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

struct Stream {
  cudaStream_t handle{};
  Stream() { check(cudaStreamCreateWithFlags(&handle, cudaStreamNonBlocking)); }
  Stream(const Stream &) = delete;
  ~Stream() { cudaStreamDestroy(handle); }
  void wait() const { check(cudaStreamSynchronize(handle)); }
};

template <class T> std::vector<T> pattern(size_t n, unsigned seed) {
  std::vector<T> v(n);
  for (size_t i = 0; i < n; ++i) v[i] = T((unsigned(i + 1) * (2654435761u * (2 * seed + 1))) >> 29);
  return v;
}

template <class T> auto upload(const std::vector<T> &v) {
  T *p = nullptr;
  check(cudaMalloc(&p, v.size() * sizeof(T)));
  check(cudaMemcpy(p, v.data(), v.size() * sizeof(T), cudaMemcpyHostToDevice));
  check(cudaDeviceSynchronize());
  return std::unique_ptr<T, decltype(&cudaFree)>(p, cudaFree);
}

template <class T> std::vector<T> download(const T *p, size_t n) {
  std::vector<T> v(n);
  check(cudaMemcpy(v.data(), p, n * sizeof(T), cudaMemcpyDeviceToHost));
  return v;
}

__host__ __device__ constexpr unsigned advance(unsigned x, unsigned i) {
  return x * 1664525u + i + 1;
}

unsigned chain_result(unsigned steps, unsigned x = 0) {
  for (unsigned i = 0; i < runs * steps; ++i) x = advance(x, i % steps);
  return x;
}

__device__ size_t global_x() { return size_t{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ size_t global_y() { return size_t{blockIdx.y} * blockDim.y + threadIdx.y; }

__global__ void step(unsigned *x, unsigned i) { *x = advance(*x, i); }

void chain(const Stream &s, unsigned *x, unsigned n, bool wait_each) {
  for (unsigned i = 0; i < n; ++i) {
    step<<<1, 1, 0, s.handle>>>(x, i);
    if (wait_each || i == n - 1) s.wait();
  }
}

template <unsigned n, bool wait_each> double usm_chain(const Stream &s) {
  auto x = upload<unsigned>({0});
  const double t = median_time([&] { chain(s, x.get(), n, wait_each); });
  check(download(x.get(), 1)[0] == chain_result(n));
  return t / n;
}

double submit_threads(const Stream &s0) {
  constexpr unsigned n = 10000;
  const Stream s1;
  auto x0 = upload<unsigned>({0}), x1 = upload<unsigned>({0});
  const double t = median_time([&] {
    auto other = std::async(std::launch::async, [&] { chain(s1, x1.get(), n, false); });
    chain(s0, x0.get(), n, false);
    other.get();
  });
  check(download(x0.get(), 1)[0] == chain_result(n) && download(x1.get(), 1)[0] == chain_result(n));
  return t / (2 * n);
}

// The twin of graph.cpp.
double graph_replay(const Stream &s) {
  constexpr unsigned kernels = 100, replays = 200;
  auto x = upload<unsigned>({0});
  cudaGraph_t graph{};
  cudaGraphExec_t executable{};
  check(cudaStreamBeginCapture(s.handle, cudaStreamCaptureModeRelaxed));
  for (unsigned i = 0; i < kernels; ++i) step<<<1, 1, 0, s.handle>>>(x.get(), i);
  check(cudaStreamEndCapture(s.handle, &graph));
  check(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  const double t = median_time([&] {
    for (unsigned i = 0; i < replays; ++i) check(cudaGraphLaunch(executable, s.handle));
    s.wait();
  });
  unsigned expected = 0;
  for (unsigned i = 0; i < replays; ++i) expected = chain_result(kernels, expected);
  check(download(x.get(), 1)[0] == expected);
  return t / replays;
}

__global__ void triad_kernel(double *a, const double *b, const double *c) {
  const size_t i = global_x();
  a[i] = b[i] + 3.0 * c[i];
}

double triad(const Stream &s) {
  constexpr size_t n = size_t{1} << 25;
  const auto hb = pattern<double>(n, 1), hc = pattern<double>(n, 2);
  auto a = upload(hb), b = upload(hb), c = upload(hc);
  const double t = median_time([&] {
    triad_kernel<<<n / block, block, 0, s.handle>>>(a.get(), b.get(), c.get());
    s.wait();
  });
  const auto ha = download(a.get(), n);
  for (size_t i = 0; i < n; ++i) check(ha[i] == hb[i] + 3.0 * hc[i]);
  return t;
}

struct Product {
  const double *a, *b;
  __host__ __device__ double operator()(int i) const { return a[i] * b[i]; }
};

double dot(const Stream &s) {
  constexpr int n = 1 << 25;
  const auto ha = pattern<double>(n, 1), hb = pattern<double>(n, 2);
  auto a = upload(ha), b = upload(hb), total = upload<double>({0});
  const auto products =
      thrust::make_transform_iterator(thrust::make_counting_iterator(0), Product{a.get(), b.get()});
  size_t bytes = 0;
  check(cub::DeviceReduce::Sum(nullptr, bytes, products, total.get(), n));
  auto scratch = upload(std::vector<char>(bytes));
  const double t = median_time([&] {
    check(cub::DeviceReduce::Sum(scratch.get(), bytes, products, total.get(), n, s.handle));
    s.wait();
  });
  check(download(total.get(), 1)[0] == std::inner_product(ha.begin(), ha.end(), hb.begin(), 0.0));
  return t;
}

__global__ void stencil_kernel(const float *in, float *out, size_t n, size_t w) {
  const size_t y = global_y(), x = global_x(), c = (y + 1) * w + x + 1;
  out[y * n + x] = 0.5f * in[c] + 0.125f * (in[c - w] + in[c + w] + in[c - 1] + in[c + 1]);
}

double stencil2d(const Stream &s) {
  constexpr size_t n = 4096, w = n + 2; // the input has a one-cell halo
  const auto grid = pattern<float>(w * w, 1);
  auto in = upload(grid), dst = upload(std::vector<float>(n * n));
  const double t = median_time([&] {
    stencil_kernel<<<dim3(n / block, n), block, 0, s.handle>>>(in.get(), dst.get(), n, w);
    s.wait();
  });
  const auto out = download(dst.get(), n * n);
  for (size_t y = 0; y < n; ++y)
    for (size_t x = 0, c = (y + 1) * w + 1; x < n; ++x, ++c)
      check(out[y * n + x] ==
            0.5f * grid[c] + 0.125f * (grid[c - w] + grid[c + w] + grid[c - 1] + grid[c + 1]));
  return t;
}

template <size_t n> __global__ void nbody_kernel(const float *p, float *a) {
  const size_t i = global_x();
  float ax = 0, ay = 0, az = 0;
  for (size_t j = 0; j < n; ++j) {
    const float dx = p[j] - p[i], dy = p[n + j] - p[n + i], dz = p[2 * n + j] - p[2 * n + i];
    const float r = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f), s = p[3 * n + j] * r * r * r;
    ax += s * dx, ay += s * dy, az += s * dz;
  }
  a[i] = ax, a[n + i] = ay, a[2 * n + i] = az;
}

double nbody(const Stream &s) {
  constexpr size_t n = 4096, warp = 32; // small blocks spread so few bodies over the GPU
  std::vector<float> hp(4 * n);
  unsigned seed = 1;
  for (float &v : hp) v = float((seed = advance(seed, 0)) >> 8) / (1 << 24);
  auto p = upload(hp), a = upload(std::vector<float>(3 * n));
  const double t = median_time([&] {
    nbody_kernel<n><<<n / warp, warp, 0, s.handle>>>(p.get(), a.get());
    s.wait();
  });
  const auto ha = download(a.get(), 3 * n);
  for (size_t out = 0; out < 3 * n; out += 7) { // a sample, in double precision
    double want = 0;
    for (size_t i = out % n, j = 0; j < n; ++j) {
      const double d[3] = {hp[j] - hp[i], hp[n + j] - hp[n + i], hp[2 * n + j] - hp[2 * n + i]};
      want += hp[3 * n + j] * d[out / n] /
              std::pow(d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + 0.01, 1.5);
    }
    check(std::abs(ha[out] - want) < 1e-4 * n);
  }
  return t;
}

template <size_t n, size_t tile>
__global__ void matmul_kernel(const float *a, const float *b, float *c) {
  __shared__ float ta[tile][tile], tb[tile][tile];
  const size_t row = global_y(), col = global_x(), y = threadIdx.y, x = threadIdx.x;
  float sum = 0;
  for (size_t base = 0; base < n; base += tile) {
    ta[y][x] = a[row * n + base + x], tb[y][x] = b[(base + y) * n + col];
    __syncthreads();
    for (size_t k = 0; k < tile; ++k) sum += ta[y][k] * tb[k][x];
    __syncthreads();
  }
  c[row * n + col] = sum;
}

double matmul_tiled(const Stream &s) {
  constexpr size_t n = 512, tile = 16;
  std::vector<float> ha = pattern<float>(n * n, 1), hb = pattern<float>(n * n, 2), want(n * n);
  auto a = upload(ha), b = upload(hb), c = upload(want);
  const dim3 groups(n / tile, n / tile), group(tile, tile);
  const double t = median_time([&] {
    matmul_kernel<n, tile><<<groups, group, 0, s.handle>>>(a.get(), b.get(), c.get());
    s.wait();
  });
  for (size_t ik = 0; ik < n * n; ++ik)
    for (size_t j = 0; j < n; ++j) want[ik / n * n + j] += ha[ik] * hb[ik % n * n + j];
  check(download(c.get(), n * n) == want);
  return t;
}

__global__ void group_reduce_kernel(const float *in, float *out) {
  using Reduce = cub::BlockReduce<float, block>;
  __shared__ Reduce::TempStorage storage;
  const float sum = Reduce(storage).Sum(in[global_x()]);
  if (threadIdx.x == 0) out[blockIdx.x] = sum;
}

double group_reduce(const Stream &s) {
  constexpr size_t n = size_t{1} << 22;
  std::vector<float> values = pattern<float>(n, 1), want(n / block);
  auto in = upload(values), out = upload(want);
  const double t = median_time([&] {
    group_reduce_kernel<<<n / block, block, 0, s.handle>>>(in.get(), out.get());
    s.wait();
  });
  for (size_t i = 0; i < n; ++i) want[i / block] += values[i];
  check(download(out.get(), n / block) == want);
  return t;
}

struct Case {
  std::string name, unit;
  double (*run)(const Stream &);
};

} // namespace

int main(int argc, char **argv) {
  const std::vector<Case> all = {{"roundtrip", "us", usm_chain<2000, true>},
                                 {"submit_inorder", "us", usm_chain<20000, false>},
                                 {"submit_threads", "us", submit_threads},
                                 {"graph_replay", "us", graph_replay},
                                 {"triad", "ms", triad},
                                 {"dot", "ms", dot},
                                 {"stencil2d", "ms", stencil2d},
                                 {"nbody", "ms", nbody},
                                 {"matmul_tiled", "ms", matmul_tiled},
                                 {"group_reduce", "ms", group_reduce}};
  std::vector<std::string> names(argv + 1, argv + argc);
  if (names.empty())
    for (const Case &c : all) names.push_back(c.name);
  for (const std::string &name : names) try {
      const auto named = [&](const Case &k) { return k.name == name; };
      const auto c = std::find_if(all.begin(), all.end(), named);
      if (c == all.end()) throw std::runtime_error("unknown case");
      const double t = c->run(Stream()) * (c->unit == "us" ? 1e6 : 1e3);
      std::cout << name << ' ' << std::to_string(t) << ' ' << c->unit << std::endl;
    } catch (const std::exception &e) {
      std::cerr << name << ": " << e.what() << '\n';
      return 1;
    }
}
