// A kernel or host task that is held back sees its functor as it was at submission, whatever the
// caller then does to its own, and every copy of the functor is destroyed exactly once.
#include "../../support/check.hpp"

#include <future>
#include <memory>
#include <mutex>
#include <set>

std::mutex mutex;
std::set<const void *> alive;

// Host-only members are fine in a device-copyable type: a device never calls them.
struct Counted {
  Counted() { born(); }
  Counted(const Counted &) { born(); }
  Counted &operator=(const Counted &) = default;
  ~Counted() {
#ifndef __SYCL_DEVICE_ONLY__
    const std::lock_guard lock(mutex);
    CHECK(alive.erase(this) == 1);
#endif
  }
  void born() const {
#ifndef __SYCL_DEVICE_ONLY__
    const std::lock_guard lock(mutex);
    CHECK(alive.insert(this).second);
#endif
  }
};
template <> struct sycl::is_device_copyable<Counted> : std::true_type {};

struct Plain {};

template <int Count, int Alignment, class Extra> struct alignas(Alignment) Sum {
  int *out;
  int terms[Count];
  Extra extra;

  void set(int *to, int term) {
    out = to;
    for (int &t : terms) t = term;
  }
  void operator()() const {
    int total = 0;
    for (int t : terms) total += t;
    *out = total;
  }
};

template <int Count, int Alignment, class Extra> void held_back(sycl::queue &q) {
  using Functor = Sum<Count, Alignment, Extra>;
  constexpr int launches = 4;
  int *out = sycl::malloc_device<int>(launches, q), by_host = 0;
  std::promise<void> open;
  const sycl::event gate = q.submit(
      [&](sycl::handler &h) { h.host_task([opened = open.get_future()] { opened.wait(); }); });

  auto mine = std::make_unique<Functor>();
  mine->set(out, 1);
  q.single_task(gate, *mine);
  Functor moved = std::move(*mine);
  mine = std::make_unique<Functor>();
  moved.set(out + 1, 2);
  q.single_task(gate, moved);
  *mine = moved;
  moved.set(nullptr, -1);
  mine->set(out + 2, 3);
  q.single_task(gate, *mine);
  mine->set(out + 3, 4);
  q.single_task(gate, *mine);
  mine->set(&by_host, 5);
  q.submit([&](sycl::handler &h) {
    h.depends_on(gate);
    h.host_task([copy = *mine] {
      const void *volatile address = &copy;
      CHECK(reinterpret_cast<std::uintptr_t>(address) % Alignment == 0);
      copy();
    });
    mine.reset();
  });

  open.set_value();
  q.wait_and_throw();
  int got[launches];
  q.copy(out, got, launches).wait();
  for (int k = 0; k < launches; ++k) CHECK(got[k] == Count * (k + 1));
  CHECK(by_host == Count * 5);
  sycl::free(out, q);
}

template <class Extra> void all_sizes(sycl::queue &q) {
  held_back<1, 8, Extra>(q);
  held_back<512, 8, Extra>(q);
  held_back<3, 256, Extra>(q);
}

int main() {
  sycl::queue q;
  all_sizes<Plain>(q);
  all_sizes<Counted>(q);

  // Nor is a copy left behind by a command group that fails, before or after it was made.
  const auto fails = [&](std::size_t global, bool by_throwing) {
    q.submit([&](sycl::handler &h) {
      h.parallel_for(sycl::nd_range<1>(global, 4),
                     [counted = Counted()](sycl::nd_item<1>) { (void)counted; });
      if (by_throwing) throw sycl::exception(sycl::errc::kernel, "planned");
    });
  };
  CHECK_THROWS([&] { fails(10, false); }, sycl::errc::nd_range, {});
  CHECK_THROWS([&] { fails(8, true); }, sycl::errc::kernel, {"planned"});
  q.wait();
  const std::lock_guard lock(mutex);
  CHECK(alive.empty());
  std::puts("ok");
}
