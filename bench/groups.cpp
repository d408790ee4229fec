// Kernels that lean on work-group barriers. Usage: groups [name...] (default: all).
// Prints "name value unit": median of 5 after a warm-up, lower is better. Exits 1 on a wrong
// result.
#include <sycl/sycl.hpp>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using std::size_t;
constexpr int runs = 6; // The first is the warm-up.
constexpr size_t group_size = 256;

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

/// Pseudo-random integers of `bits` bits.
template <class T> std::vector<T> noise(size_t n, int bits, unsigned seed) {
  std::vector<T> values(n);
  for (T &value : values) {
    seed = seed * 1664525U + 1013904223U;
    value = static_cast<T>(seed >> (32 - bits));
  }
  return values;
}

template <class T> auto upload(sycl::queue &q, const std::vector<T> &values) {
  auto release = [q](T *p) { sycl::free(p, q); };
  std::unique_ptr<T, decltype(release)> p(sycl::malloc_device<T>(values.size(), q), release);
  if (!p) throw std::bad_alloc();
  q.memcpy(p.get(), values.data(), values.size() * sizeof(T)).wait();
  return p;
}

template <class T> std::vector<T> download(sycl::queue &q, const T *p, size_t n) {
  std::vector<T> values(n);
  q.memcpy(values.data(), p, n * sizeof(T)).wait();
  return values;
}

// Each group's inclusive prefix sums, by doubling the distance.
double group_scan(sycl::queue &q) {
  constexpr size_t n = size_t{1} << 22;
  std::vector<int> want = noise<int>(n, 8, 1);
  auto input = upload(q, want), output = upload(q, want);
  const int *in = input.get();
  int *out = output.get();
  const double t = median_time([&] {
    q.submit([&](sycl::handler &h) {
      sycl::local_accessor<int> sums(group_size, h);
      h.parallel_for(sycl::nd_range<1>(n, group_size), [=](sycl::nd_item<1> it) {
        const unsigned me = it.get_local_id(0), size = it.get_local_range(0);
        sums[me] = in[it.get_global_id(0)];
        for (unsigned distance = 1; distance < size; distance *= 2) {
          sycl::group_barrier(it.get_group());
          const int earlier = me >= distance ? sums[me - distance] : 0;
          sycl::group_barrier(it.get_group());
          sums[me] += earlier;
        }
        out[it.get_global_id(0)] = sums[me];
      });
    });
    q.wait();
  });
  for (size_t i = 0; i < n; i += group_size)
    std::partial_sum(&want[i], &want[i] + group_size, &want[i]);
  check(download(q, out, n) == want);
  return t;
}

// Each group sorts its keys in local memory.
double bitonic_sort(sycl::queue &q) {
  constexpr size_t n = size_t{1} << 20;
  std::vector<unsigned> want = noise<unsigned>(n, 30, 2);
  auto input = upload(q, want), output = upload(q, want);
  const unsigned *in = input.get();
  unsigned *out = output.get();
  const double t = median_time([&] {
    q.submit([&](sycl::handler &h) {
      sycl::local_accessor<unsigned> keys(group_size, h);
      h.parallel_for(sycl::nd_range<1>(n, group_size), [=](sycl::nd_item<1> it) {
        const unsigned me = it.get_local_id(0), size = it.get_local_range(0);
        keys[me] = in[it.get_global_id(0)];
        sycl::group_barrier(it.get_group());
        for (unsigned run = 2; run <= size; run *= 2) {
          for (unsigned distance = run / 2; distance > 0; distance /= 2) {
            const unsigned other = me ^ distance;
            if (other > me) {
              const unsigned a = keys[me], b = keys[other];
              if ((a > b) == ((me & run) == 0)) {
                keys[me] = b;
                keys[other] = a;
              }
            }
            sycl::group_barrier(it.get_group());
          }
        }
        out[it.get_global_id(0)] = keys[me];
      });
    });
    q.wait();
  });
  for (size_t i = 0; i < n; i += group_size) std::sort(&want[i], &want[i] + group_size);
  check(download(q, out, n) == want);
  return t;
}

template <sycl::memory_scope Scope, sycl::access::address_space Space>
using counter = sycl::atomic_ref<unsigned, sycl::memory_order::relaxed, Scope, Space>;

// Each group counts its bytes in local memory, and adds that to the whole.
double local_histogram(sycl::queue &q) {
  constexpr size_t n = size_t{1} << 23, per_item = 32, bins = 256;
  const auto bytes = noise<unsigned char>(n, 8, 3);
  std::vector<unsigned> want(bins);
  auto input = upload(q, bytes);
  auto output = upload(q, want);
  const unsigned char *in = input.get();
  unsigned *out = output.get();
  const double t = median_time([&] { // Every run adds to the output.
    q.submit([&](sycl::handler &h) {
      sycl::local_accessor<unsigned> counts(bins, h);
      h.parallel_for(sycl::nd_range<1>(n / per_item, group_size), [=](sycl::nd_item<1> it) {
        using sycl::access::address_space;
        const size_t me = it.get_local_id(0), size = it.get_local_range(0);
        for (size_t bin = me; bin < bins; bin += size) counts[bin] = 0;
        sycl::group_barrier(it.get_group());
        const unsigned char *mine = in + it.get_group(0) * size * per_item + me;
        for (size_t k = 0; k < per_item; ++k)
          ++counter<sycl::memory_scope::work_group, address_space::local_space>(
              counts[mine[k * size]]);
        sycl::group_barrier(it.get_group());
        for (size_t bin = me; bin < bins; bin += size)
          counter<sycl::memory_scope::device, address_space::global_space>{out[bin]} += counts[bin];
      });
    });
    q.wait();
  });
  for (const unsigned char byte : bytes) want[byte] += runs;
  check(download(q, out, bins) == want);
  return t;
}

// Rows are read and rows are written; the turn happens in a padded tile.
double transpose_tiled(sycl::queue &q) {
  constexpr size_t n = 2048, tile = 16;
  const auto matrix = noise<float>(n * n, 20, 4);
  auto input = upload(q, matrix), output = upload(q, matrix);
  const float *in = input.get();
  float *out = output.get();
  const double t = median_time([&] {
    q.submit([&](sycl::handler &h) {
      sycl::local_accessor<float, 2> block({tile, tile + 1}, h);
      h.parallel_for(sycl::nd_range<2>({n, n}, {tile, tile}), [=](sycl::nd_item<2> it) {
        const size_t y = it.get_local_id(0), x = it.get_local_id(1);
        block[y][x] = in[it.get_global_id(0) * n + it.get_global_id(1)];
        sycl::group_barrier(it.get_group());
        out[(it.get_group(1) * tile + y) * n + it.get_group(0) * tile + x] = block[x][y];
      });
    });
    q.wait();
  });
  const auto turned = download(q, out, n * n);
  for (size_t y = 0; y < n; ++y)
    for (size_t x = 0; x < n; ++x) check(turned[y * n + x] == matrix[x * n + y]);
  return t;
}

// Each sub-group takes whole rows. The values are small integers, so their sums are exact.
double sub_group_matvec(sycl::queue &q) {
  constexpr size_t rows = 16384, columns = 512, rows_per_group = 16;
  const auto matrix = noise<float>(rows * columns, 3, 5), vector = noise<float>(columns, 3, 6);
  std::vector<float> want(rows);
  auto da = upload(q, matrix), dx = upload(q, vector), dy = upload(q, want);
  const float *a = da.get(), *x = dx.get();
  float *y = dy.get();
  const double t = median_time([&] {
    const sycl::nd_range<1> space(rows / rows_per_group * group_size, group_size);
    q.parallel_for(space, [=](sycl::nd_item<1> it) {
      const sycl::sub_group lanes = it.get_sub_group();
      const size_t lane = lanes.get_local_linear_id(), width = lanes.get_local_linear_range();
      for (size_t r = lanes.get_group_linear_id(); r < rows_per_group;
           r += lanes.get_group_linear_range()) {
        const size_t row = it.get_group(0) * rows_per_group + r;
        float sum = 0;
        for (size_t k = lane; k < columns; k += width) sum += a[row * columns + k] * x[k];
        sum = sycl::reduce_over_group(lanes, sum, sycl::plus<float>());
        if (lanes.leader()) y[row] = sum;
      }
    });
    q.wait();
  });
  for (size_t i = 0; i < rows * columns; ++i) want[i / columns] += matrix[i] * vector[i % columns];
  check(download(q, y, rows) == want);
  return t;
}

struct Case {
  const char *name;
  double (*run)(sycl::queue &);
};

constexpr Case cases[] = {{"group_scan", group_scan},
                          {"bitonic_sort", bitonic_sort},
                          {"local_histogram", local_histogram},
                          {"transpose_tiled", transpose_tiled},
                          {"sub_group_matvec", sub_group_matvec}};

} // namespace

int main(int argc, char **argv) {
  std::vector<std::string> names(argv + 1, argv + argc);
  if (names.empty())
    for (const Case &c : cases) names.emplace_back(c.name);
  for (const std::string &name : names) {
    try {
      const auto *found = std::find_if(std::begin(cases), std::end(cases),
                                       [&](const Case &c) { return name == c.name; });
      if (found == std::end(cases)) throw std::runtime_error("unknown case");
      sycl::queue q(sycl::property::queue::in_order{});
      std::printf("%s %f ms\n", found->name, found->run(q) * 1e3);
      std::fflush(stdout);
    } catch (const std::exception &e) {
      std::fprintf(stderr, "%s: %s\n", name.c_str(), e.what());
      return 1;
    }
  }
}
