// Checks the kernels that scripts/check/random_kernels.py writes against the host.
//
// A program prints a line for each kernel that differs, throws, crashes or hangs, and then
// "N of M agree".
#pragma once

#include "host.hpp"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

struct kernel_case {
  const char *name;
  u64 seed;
  /// Zero if the kernel does not use its sub-groups.
  u32 sub_group_size;
  bool has_loop_with_entries;
  std::vector<launch> launches;
  void (*submit)(sycl::handler &, const launch &, memory);
  host_function on_host;
};

template <class Kernel>
kernel_case describe(const char *name, u64 seed, u32 sub_group_size, bool has_loop_with_entries,
                     std::initializer_list<launch> launches) {
  return {name,
          seed,
          sub_group_size,
          has_loop_with_entries,
          launches,
          Kernel::template submit<Kernel>,
          Kernel::template run<host_item>};
}

inline void *map(std::size_t bytes, int protection, int sharing) {
  void *start = mmap(nullptr, bytes, protection, sharing | MAP_ANONYMOUS, -1, 0);
  if (start != MAP_FAILED) return start;
  std::perror("mmap");
  std::exit(1);
}

class checker {
public:
  bool agrees(const kernel_case &kernel) {
    constexpr std::size_t trials = 8;
    random.seed(kernel.seed);
    const memory inputs{filled(in_u8), filled(in_i16), filled(in_i32), filled(in_u32),
                        filled(in_i64)};
    for (std::size_t trial = 0; trial < trials; ++trial) {
      const launch &sizes = kernel.launches[trial % kernel.launches.size()];
      memory m = inputs;
      m.size = input_size;
      m.items = sizes.size[0] * sizes.size[1] * sizes.size[2];
      for (i32 *p : {&m.p0, &m.p1, &m.p2}) *p = i32(random() % 49) - 8;
      m.q = trial == 0 ? 32 : random() % 64 + 1;
      m.radius = (m.q + 1) % 4;
      if (is_comparable(kernel, sizes) && !agrees(kernel, sizes, m)) return false;
    }
    return true;
  }

private:
  sycl::queue q;
  const bool is_native = q.get_backend() == sycl::backend::ext_oneapi_native_cpu;
  std::mt19937_64 random;
  u8 *in_u8 = input<u8>();
  i16 *in_i16 = input<i16>();
  i32 *in_i32 = input<i32>();
  u32 *in_u32 = input<u32>();
  i64 *in_i64 = input<i64>();
  outputs &got = *sycl::malloc_shared<outputs>(1, q);
  outputs expected;

  /// On the native device an input lies between guard pages, so a read beyond either end crashes.
  template <class T> T *input() {
    if (!is_native) return sycl::malloc_shared<T>(input_size, q);
    const std::size_t page = sysconf(_SC_PAGESIZE), bytes = input_size * sizeof(T);
    char *start = static_cast<char *>(map(bytes + 2 * page, PROT_NONE, MAP_PRIVATE)) + page;
    mprotect(start, bytes, PROT_READ | PROT_WRITE);
    return reinterpret_cast<T *>(start);
  }

  /// Mostly any bits, but also small numbers and those next to a type's limit.
  template <class T> const T *filled(T *array) {
    std::generate_n(array, input_size, [&] {
      const u64 kind = random() % 8, n = random();
      if (kind == 0) return T(n % 9 - 4);
      return kind == 1 ? T((u64{1} << ((8 << n % 4) - 1)) - n / 4 % 2) : T(n);
    });
    return array;
  }

  /// Other devices may lack the sub-group size, or lay sub-groups out differently where rows are
  /// not whole ones. Intel's CPU runtime also gets sub-group algorithms wrong beside a loop with
  /// several entries.
  bool is_comparable(const kernel_case &kernel, const launch &sizes) const {
    if (is_native || kernel.sub_group_size == 0) return true;
    const auto offered = q.get_device().get_info<sycl::info::device::sub_group_sizes>();
    if (std::count(offered.begin(), offered.end(), kernel.sub_group_size) == 0) return false;
    const bool is_one_row = sizes.group[0] * sizes.group[1] == 1;
    return !kernel.has_loop_with_entries &&
           (is_one_row || sizes.group[2] % kernel.sub_group_size == 0);
  }

  static memory writing_to(outputs &out, memory m) {
    m.result = out.result;
    m.out_u8 = out.out_u8;
    m.out_i16 = out.out_i16;
    m.out_u32 = out.out_u32;
    m.out_i64 = out.out_i64;
    m.cells = m.same_cells = out.cells;
    m.counters = out.counters;
    return m;
  }

  bool agrees(const kernel_case &kernel, const launch &sizes, const memory &m) {
    static_assert(std::has_unique_object_representations_v<outputs>);
    run_on_host(kernel.on_host, sizes, std::max(kernel.sub_group_size, 1U), writing_to(expected, m),
                expected);
    got = {};
    q.submit([&](sycl::handler &h) { kernel.submit(h, sizes, writing_to(got, m)); });
    q.wait_and_throw();
    if (std::memcmp(&got, &expected, sizeof got) == 0) return true;

    std::printf("%s differs with groups of %zu x %zu x %zu, p = %d, %d, %d and q = %d: ",
                kernel.name, sizes.group[0], sizes.group[1], sizes.group[2], m.p0, m.p1, m.p2, m.q);
    const auto [ours, theirs] = std::mismatch(got.result, std::end(got.result), expected.result);
    if (ours == std::end(got.result))
      std::puts("in what it stores");
    else
      std::printf("item %td gives %#lx, not %#lx\n", ours - got.result, *ours, *theirs);
    return false;
  }
};

/// A child runs the kernels, so that the rest still run after one that crashes or hangs.
inline int check_all(const std::vector<kernel_case> &kernels) {
  constexpr unsigned seconds_per_kernel = 60;
  struct progress {
    std::size_t next, agreed;
  };
  auto &at = *static_cast<progress *>(map(sizeof(progress), PROT_READ | PROT_WRITE, MAP_SHARED));
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  while (at.next < kernels.size()) {
    const pid_t child = fork();
    if (child == 0) {
      checker check;
      for (; at.next < kernels.size(); ++at.next) {
        alarm(seconds_per_kernel);
        try {
          at.agreed += check.agrees(kernels[at.next]);
        } catch (const sycl::exception &e) {
          std::printf("%s throws: %.300s\n", kernels[at.next].name, e.what());
        }
      }
      std::_Exit(0);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child) {
      std::perror("cannot run a child");
      return 1;
    }
    if (at.next < kernels.size())
      std::printf("%s %s\n", kernels[at.next++].name,
                  WTERMSIG(status) == SIGALRM ? "hangs" : "crashes");
  }
  std::printf("%zu of %zu agree\n", at.agreed, kernels.size());
  return at.agreed == kernels.size() ? 0 : 1;
}
