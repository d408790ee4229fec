// Kernels that use OpenCL's optional features. With an argument, the driver has no sub-groups.
#include "device_array.hpp"

using space = sycl::access::address_space;
using recorder = test::kernel_checks::recorder;

struct entry {
  char letter;
  const char *name;
  const int *number;
};
constexpr int numbers[] = {3, 5, 8};
constexpr entry entries[] = {{'a', "one", &numbers[2]}, {'b', "other", &numbers[1]}};
sycl::ext::oneapi::experimental::device_global<int> total;

template <class Kernel> void check(sycl::queue &q, Kernel kernel) {
  const test::kernel_checks checks(q);
  const test::device_array<int> global(q, 37, 7);
  q.submit([&](sycl::handler &h) {
    const sycl::local_accessor<int> local(37, h);
    h.parallel_for(sycl::nd_range<1>(37, 37),
                   [=, global = global.get(), expect = checks.get()](sycl::nd_item<1> item) {
                     const int id = static_cast<int>(item.get_local_id(0));
                     kernel(item, id, global + id, &local[id], expect);
                   });
  });
  checks.verify();
}

void variables(sycl::queue &q) {
  for (int round = 1; round <= 2; ++round)
    check(q, [round](auto, int id, int *, int *, recorder expect) {
      const entry &own = entries[id % 2];
      expect(own.letter == 'a' + id % 2 && *own.number == (id % 2 == 0 ? 8 : 5));
      expect(own.name[2] == (id % 2 == 0 ? 'e' : 'h'));
      if (id == 0) expect((total.get() += 4) == 4 * round);
    });
}

template <space Space> bool is_in(int *pointer) {
  return sycl::address_space_cast<Space, sycl::access::decorated::no>(pointer) != nullptr;
}

__attribute__((noinline)) void add(int *to, const int *from) { *to += *from; }

void pointers(sycl::queue &q) {
  check(q, [](auto, int id, int *global, int *local, recorder expect) {
    int own = 9;
    *local = 8;
    int *const places[] = {global, local, &own}, *const chosen = places[id % 3];
    expect(*chosen == 7 + id % 3);
    expect(is_in<space::global_space>(chosen) == (id % 3 == 0));
    expect(is_in<space::local_space>(chosen) == (id % 3 == 1));
    expect(is_in<space::private_space>(chosen) == (id % 3 == 2));
    add(chosen, places[(id + 1) % 3]);
    expect(*global + *local + own == 24 + 7 + (id + 1) % 3);

    int *const shared = places[id % 2];
    const sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::work_group> cell(
        *shared);
    cell.store(id);
    expect(cell.fetch_add(2) == id && cell.load() == id + 2 && *shared == id + 2);
    expect(__atomic_exchange_n(shared, 0, __ATOMIC_RELAXED) == id + 2);
  });
}

void long_copies(sycl::queue &q) {
  using text = std::array<unsigned char, 1003>;
  text letters{};
  for (std::size_t i = 0; i < letters.size(); ++i) letters[i] = i % 251;
  const test::device_array<text> texts(q, 2, letters);
  check(q, [texts = texts.get()](auto, int id, int *, int *, recorder expect) {
    text own = texts[id % 2];
    ++own[id];
    expect(own[1002 - id] == (1002 - id) % 251 && own[id * 9 + 1] == (id * 9 + 1) % 251);
  });
}

void sub_groups(sycl::queue &q) {
  check(q, [](auto item, int, int *, int *, recorder expect) {
    const sycl::sub_group peers = item.get_sub_group();
    expect(sycl::reduce_over_group(peers, 1U, sycl::plus<>()) == peers.get_local_linear_range());
  });
}

void collectives(sycl::queue &q) {
  check(q, [](auto item, int, int *, int *, recorder expect) {
    expect(sycl::reduce_over_group(item.get_group(), 1, sycl::plus<>()) == 37);
  });
}

int main(int argc, char **) {
  sycl::queue q;
  variables(q);
  if (argc > 1) {
    const sycl::errc refused = sycl::errc::kernel_not_supported;
    CHECK_THROWS([&] { sub_groups(q); }, refused, {"uses sub-groups"});
    CHECK_THROWS([&] { collectives(q); }, refused, {"work-group collective"});
  } else {
    sub_groups(q);
    collectives(q);
    pointers(q);
  }
  long_copies(q);
  std::puts("ok");
}
