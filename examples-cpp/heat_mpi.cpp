// Heat spreading through a plate whose rows are shared among MPI ranks, with one device for each.
// Edge rows travel as USM while the device works on the rest. Run: mpirun -n 4 heat_mpi
#include <sycl/sycl.hpp>

// NOLINTBEGIN(bugprone-casting-through-void): Open MPI's constants are such casts.
#define OMPI_SKIP_MPICXX
#include <mpi.h>

#include <cinttypes>
#include <cstdio>
#include <stdexcept>
#include <utility>

namespace {

constexpr std::size_t width = 512, height = 510;
constexpr int steps = 200;

// Fixed point, so that the result is the same on any devices and any number of ranks.
using heat = std::uint32_t;

// The ranks of one machine take the default platform's devices in turn.
sycl::device choose_device() {
  MPI_Comm machine;
  int local_rank = 0;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, &local_rank);
  MPI_Comm_free(&machine);
  const auto devices = sycl::device().get_platform().get_devices();
  return devices[local_rank % devices.size()];
}

// Row 0 and the row after this rank's last are copies of its neighbours', or the cold border.
void relax(sycl::queue &q, const heat *from, heat *to, std::size_t first, std::size_t rows) {
  q.parallel_for(sycl::range<2>(rows, width - 2), [=](sycl::id<2> p) {
    const std::size_t i = (first + p[0]) * width + p[1] + 1;
    to[i] = (4 * from[i] + from[i - 1] + from[i + 1] + from[i - width] + from[i + width]) / 8;
  });
}

std::uint64_t simulate(int rank, int ranks) {
  sycl::queue q(choose_device(), sycl::property::queue::in_order{});
  const std::size_t top = height * rank / ranks, rows = height * (rank + 1) / ranks - top;
  const std::size_t cells = (rows + 2) * width;
  heat *now = sycl::malloc_device<heat>(cells, q), *next = sycl::malloc_device<heat>(cells, q);
  // Host USM works with any MPI. One that knows the device could be given `now` itself.
  heat *edges = sycl::malloc_host<heat>(4 * width, q);
  auto *checksum = sycl::malloc_shared<std::uint64_t>(1, q);
  if (!now || !next || !edges || !checksum) throw std::bad_alloc();
  heat *to_above = edges, *to_below = edges + width;
  heat *from_above = edges + 2 * width, *from_below = edges + 3 * width;
  const int above = rank > 0 ? rank - 1 : MPI_PROC_NULL;
  const int below = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;

  q.fill(edges, heat{0}, 4 * width);
  q.fill(now, heat{0}, cells);
  q.fill(next, heat{0}, cells);
  q.parallel_for(sycl::range<2>(rows, width - 2), [=](sycl::id<2> p) {
    const bool hot = ((top + p[0]) / 37 + p[1] / 41) % 3 == 0;
    now[(p[0] + 1) * width + p[1] + 1] = hot ? 1 << 24 : 0;
  });

  for (int step = 0; step < steps; ++step) {
    q.copy(now + width, to_above, width);
    sycl::event edges_ready = q.copy(now + rows * width, to_below, width);
    if (rows > 2) relax(q, now, next, 2, rows - 2);
    edges_ready.wait();
    MPI_Sendrecv(to_above, width, MPI_UINT32_T, above, 0, from_below, width, MPI_UINT32_T, below, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(to_below, width, MPI_UINT32_T, below, 1, from_above, width, MPI_UINT32_T, above, 1,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    q.copy(from_above, now, width);
    q.copy(from_below, now + (rows + 1) * width, width);
    relax(q, now, next, 1, 1);
    relax(q, now, next, rows, 1);
    std::swap(now, next);
  }

  *checksum = 0;
  q.parallel_for(sycl::range<1>(rows * width), sycl::reduction(checksum, sycl::plus<>()),
                 [=](sycl::id<1> i, auto &sum) {
                   sum += std::uint64_t{now[width + i[0]]} * (top * width + i[0]);
                 })
      .wait_and_throw();
  const std::uint64_t result = *checksum;
  for (void *memory : std::initializer_list<void *>{now, next, edges, checksum})
    sycl::free(memory, q);
  return result;
}

} // namespace

int main(int argc, char **argv) {
  // The runtime has threads of its own, but only this one calls MPI.
  int provided = 0, rank = 0, ranks = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  try {
    if (static_cast<std::size_t>(ranks) > height)
      throw std::invalid_argument("more ranks than rows");
    std::uint64_t own = simulate(rank, ranks), total = 0;
    MPI_Reduce(&own, &total, 1, MPI_UINT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0) std::printf("checksum %" PRIu64 "\n", total);
  } catch (const std::exception &e) {
    std::fprintf(stderr, "rank %d: %s\n", rank, e.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}
// NOLINTEND(bugprone-casting-through-void)
