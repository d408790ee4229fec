// Replays a graph of 100 small kernels. Prints "graph_replay value us" for one replay: the median
// of 5 rounds after a warm-up. probe.cu has the same case as a CUDA graph.
#include <sycl/sycl.hpp>

#include <algorithm>
#include <chrono>
#include <cstdio>

constexpr unsigned kernels = 100, replays = 200, rounds = 6;

// Steps do not commute, so a chain reveals lost or reordered commands.
constexpr unsigned advance(unsigned x, unsigned i) { return x * 1664525u + i + 1; }

int main() {
  sycl::queue q(sycl::property::queue::in_order{});
  auto *x = sycl::malloc_device<unsigned>(1, q);
  q.fill(x, 0U, 1).wait();
  sycl::ext::oneapi::experimental::command_graph graph(q);
  graph.begin_recording(q);
  for (unsigned i = 0; i < kernels; ++i) q.single_task([=] { *x = advance(*x, i); });
  graph.end_recording();
  const auto executable = graph.finalize();

  double times[rounds];
  for (double &time : times) {
    const auto start = std::chrono::steady_clock::now();
    for (unsigned i = 0; i < replays; ++i) q.ext_oneapi_graph(executable);
    q.wait();
    time =
        std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(times + 1, times + rounds);

  unsigned result = 0, expected = 0;
  q.copy(x, &result, 1).wait();
  for (unsigned i = 0; i < rounds * replays * kernels; ++i)
    expected = advance(expected, i % kernels);
  if (result != expected) return std::fputs("graph_replay: wrong result\n", stderr), 1;
  std::printf("graph_replay %f us\n", times[rounds / 2] / replays);
}
