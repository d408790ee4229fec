// Kernels that break what a vectoriser is tempted to assume must give the host's results.
// compilers: oxsycl-c++
#include "../../support/check.hpp"

#include <algorithm>
#include <climits>
#include <vector>

namespace {

// Kernels must not know these numbers when they are compiled.
const volatile int runtime_one = 1;
int failures = 0;

bool is_native(const sycl::queue &q) {
  return q.get_backend() == sycl::backend::ext_oneapi_native_cpu;
}

void report(const char *name, std::size_t at, long got, long expected) {
  std::printf("%s: element %zu is %ld, not %ld\n", name, at, got, expected);
  std::fflush(stdout);
  ++failures;
}

template <class T, class F> void expect(const char *name, const T *out, int count, F expected) {
  for (int i = 0; i < count; ++i)
    if (out[i] != expected(i)) return report(name, i, out[i], expected(i));
}

/// Runs `value` for each id of a group, and of a range.
template <class F> void compare(sycl::queue &q, const char *name, F value) {
  constexpr int items = 64;
  long *out = sycl::malloc_shared<long>(items, q);
  q.parallel_for(sycl::nd_range<1>(items, items), [=](sycl::nd_item<1> it) {
     out[it.get_global_id(0)] = value(static_cast<int>(it.get_local_id(0)));
   }).wait();
  expect(name, out, items, value);
  std::fill_n(out, items, 0);
  q.parallel_for(items, [=](std::size_t i) { out[i] = value(static_cast<int>(i)); }).wait();
  expect(name, out, items, value);
  sycl::free(out, q);
}

// LLVM moves this arithmetic out of its tests, with flags that hold only inside them.
void guarded_arithmetic(sycl::queue &q) {
  const int shift = 4 + runtime_one, top = INT_MAX - 5 * runtime_one;
  compare(q, "not negative",
          [=](int id) { return id - shift >= 0 ? long{id - shift} * 3 + shift : 77; });
  compare(q, "no unsigned overflow", [=](int id) {
    const unsigned low = shift, mine = id;
    return mine >= low ? long{mine - low} * 3 + shift : 77;
  });
  compare(q, "counter of a loop", [=](int id) {
    long sum = 0;
    for (int i = id - shift, n = 0; n < shift; ++n, i += shift - 3)
      sum = sum * 3 + (i >= 0 ? long{i} * 5 + n : 1);
    return sum;
  });
  if (!is_native(q))
    return; // Intel's OpenCL runtime for CPUs has this fault in its own vectoriser.
  compare(q, "no signed overflow", [=](int id) {
    const int falling = 10 - id;
    long sum = 0;
    for (int i = 0; i < shift; ++i)
      if (falling + i < shift) sum += long{falling + top} * i;
    return sum;
  });
}

void box_blur(sycl::queue &q) {
  const int radius = runtime_one, width = 64 * radius, height = 32 * radius, size = width * height;
  float *in = sycl::malloc_shared<float>(size, q), *out = sycl::malloc_shared<float>(size, q);
  for (int i = 0; i < size; ++i) in[i] = static_cast<float>(i % 17);
  const auto blur = [=](int y, int x) {
    float sum = 0;
    for (int dx = -radius; dx <= radius; ++dx)
      for (int dy = -radius; dy <= radius; ++dy) {
        const int xx = x + dx, yy = y + dy;
        if (xx >= 0 && xx < width && yy >= 0 && yy < height)
          sum += in[static_cast<std::size_t>(yy) * width + xx];
      }
    return sum;
  };
  q.parallel_for(sycl::range<2>(height, width), [=](sycl::id<2> at) {
     out[at[0] * width + at[1]] = blur(static_cast<int>(at[0]), static_cast<int>(at[1]));
   }).wait();
  expect("box blur", out, size, [&](int i) { return blur(i / width, i % width); });
  sycl::free(in, q);
  sycl::free(out, q);
}

unsigned walk(const unsigned *in, int id) {
  unsigned a = in[id], b = id;
  int outer = static_cast<int>(in[id] % 3), inner = 0;
  if (id < 8) goto outer_tail;
outer_head:
  inner = static_cast<int>(b % 3);
  if (id == 0) goto inner_tail;
inner_head:
  a = a * 3 + 1;
inner_tail:
  b += in[a % 100];
  if (inner-- > 0) goto inner_head;
outer_tail:
  a = a * 5 + in[b % 100];
  if (outer-- > 0) goto outer_head;
  return a + 3 * b;
}

void loops(sycl::queue &q, const unsigned *in) {
  compare(q, "loops with two entries", [=](int id) { return long{walk(in, id)}; });
  // Both exits test uniform values, but work-items come to those tests in different iterations.
  compare(q, "uniform exits of a divergent loop", [=](int id) {
    unsigned sum = 0, exit = 0;
    for (std::size_t i = 0;; ++i) {
      sum = sum * sum + in[i + id];
      if (sum % 3 != 0 && i < 30) continue;
      if (in[i] % 2 != 0) {
        exit = in[90] % in[1];
        break;
      }
      if (in[i + 20] % 2 != 0 || i >= 30) {
        exit = in[91] / in[2];
        break;
      }
    }
    return long{sum} + exit;
  });
}

// Each sub-group has a bound of its own, so one that is past its bound says nothing about the next.
void bound_of_each_sub_group(sycl::queue &q, unsigned *out) {
  constexpr unsigned items = 64;
  unsigned *bounds = sycl::malloc_shared<unsigned>(4, q);
  for (unsigned i = 0; i < 4; ++i) bounds[i] = 16 * i + 5;
  std::fill_n(out, items, 0);
  q.parallel_for(sycl::nd_range<1>(items, items), [=](sycl::nd_item<1> it) {
     const std::size_t id = it.get_local_id(0), bound = bounds[id / 16];
     sycl::group_barrier(it.get_sub_group());
     sycl::group_barrier(it.get_group());
     if (id < bound) out[id] = 1;
   }).wait();
  expect("bound of each sub-group", out, items, [](int i) { return i % 16 < 5 ? 1U : 0U; });
  sycl::free(bounds, q);
}

unsigned add_if(bool wanted, unsigned sum, const unsigned &place) {
  if (wanted) sum += place;
  return sum;
}

// Only the first work-item reads the word that it then changes, though LLVM would let all read it.
void read_by_one_item(sycl::queue &q, unsigned *out) {
  constexpr int items = 32;
  unsigned *word = out + items;
  const std::size_t reader = runtime_one - 1;
  *word = 7;
  q.parallel_for(sycl::nd_range<1>(items, items), [=](sycl::nd_item<1> it) {
     const std::size_t id = it.get_local_id(0);
     const unsigned old = add_if(id == reader, id, *word);
     if (id >= reader && id < reader + 1) *word = 100;
     sycl::group_barrier(it.get_group());
     out[id] = old;
   }).wait();
  expect("read by one item", out, items, [](unsigned i) { return i == 0 ? 7U : i; });
}

unsigned sum_of_turns(sycl::nd_item<1> it, unsigned *__restrict word) {
  unsigned sum = 0;
  for (unsigned turn = 0; turn < 3; ++turn) {
    if (it.get_local_id(0) == turn) *word = turn + 5;
    sycl::group_barrier(it.get_group());
    sum += *word;
    sycl::group_barrier(it.get_group());
  }
  return sum;
}

// Other work-items change memory at a barrier, even behind a restrict pointer.
void restrict_across_barriers(sycl::queue &q, unsigned *out) {
  constexpr int items = 32;
  q.submit([&](sycl::handler &h) {
     const sycl::local_accessor<unsigned> word(1, h);
     h.parallel_for(sycl::nd_range<1>(items, items), [=](sycl::nd_item<1> it) {
       out[it.get_local_id(0)] = sum_of_turns(it, &word[0]);
     });
   }).wait();
  expect("restrict across barriers", out, items, [](int) { return 18U; });
}

// The two pointers are equal, so each work-item reads back what it has just stored.
void accesses_keep_their_order(sycl::queue &q, unsigned *out) {
  constexpr int items = 256;
  const unsigned *same = out + runtime_one - 1;
  std::fill_n(out, 2 * items, 0);
  q.parallel_for(items, [=](std::size_t i) {
     out[2 * i] = i + 1;
     out[2 * i + 1] = same[2 * i] * 2;
   }).wait();
  expect("order of accesses", out, 2 * items, [](unsigned i) { return (i / 2 + 1) << i % 2; });
}

using lock_word =
    sycl::atomic_ref<unsigned, sycl::memory_order::acq_rel, sycl::memory_scope::device>;

[[gnu::noinline]] void lock(unsigned &word) {
  while (lock_word(word).exchange(1) != 0) {
  }
}

// In lockstep, the first lane would hold the lock while the second waits for it.
void lock_in_a_called_function(sycl::queue &q, const unsigned *in, unsigned *out) {
  const int rounds = 20 * runtime_one;
  const auto work = [=](std::size_t id) {
    unsigned sum = id;
    for (int i = 0; i < rounds; ++i) sum = sum * sum + in[i];
    return sum;
  };
  out[0] = out[1] = 0;
  q.parallel_for(sycl::nd_range<1>(32, 32), [=](sycl::nd_item<1> it) {
     const unsigned mine = work(it.get_local_id(0));
     lock(out[0]);
     out[1] += mine;
     lock_word(out[0]).store(0);
   }).wait();
  unsigned total = 0;
  for (std::size_t id = 0; id < 32; ++id) total += work(id);
  CHECK(out[1] == total);
}

// A 64-bit step is added to a 32-bit counter, which wraps in some lanes before it does in others.
template <class Counter> void narrow_counter(sycl::queue &q, const unsigned *in, size_t start) {
  const size_t step = (size_t{1} << 32) + size_t{7} * runtime_one;
  compare(q, "narrow counter", [=](int id) {
    long sum = 0;
    for (Counter i = start + id; static_cast<Counter>(i - start) < 90; i += step)
      sum += in[static_cast<Counter>(i - start)] + static_cast<long>(i);
    return sum;
  });
}

} // namespace

int main() {
  sycl::queue q;
  unsigned *in = sycl::malloc_shared<unsigned>(100, q),
           *out = sycl::malloc_shared<unsigned>(512, q);
  for (unsigned i = 0; i < 100; ++i) in[i] = i * 2654435761U >> 7;
  guarded_arithmetic(q);
  loops(q, in);
  narrow_counter<int>(q, in, INT_MAX - 20);
  narrow_counter<unsigned>(q, in, UINT_MAX - 20);
  bound_of_each_sub_group(q, out);
  read_by_one_item(q, out);
  restrict_across_barriers(q, out);
  accesses_keep_their_order(q, out);
  // SYCL does not promise that such a lock makes progress, but the native device does.
  if (q.get_backend() == sycl::backend::ext_oneapi_native_cpu)
    lock_in_a_called_function(q, in, out);
  box_blur(q);
  CHECK(failures == 0);
  sycl::free(in, q);
  sycl::free(out, q);
  std::puts("ok");
}
