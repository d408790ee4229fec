// sycl_ext_oneapi_work_group_static: each declaration is one object for each work-group.
#include "../../support/device_array.hpp"

using sycl::ext::oneapi::experimental::work_group_static;

static_assert(SYCL_EXT_ONEAPI_WORK_GROUP_STATIC == 1);

// Only oxsycl-c++ lets a variable at block scope leave the keyword out.
#ifdef OXSYCL_COMPILER
#define MAYBE_STATIC
#else
#define MAYBE_STATIC static
#endif

work_group_static<int> counter;
work_group_static<int[32]> tiles[2];
struct Owner {
  static inline const work_group_static<long> member{};
};

template <int Tag> __attribute__((noinline)) int *own_array() {
  MAYBE_STATIC const work_group_static<int[32]> array{};
  return array;
}

int main() {
  sycl::queue q;
  const test::kernel_checks checks(q);
  // There are enough groups for several threads.
  q.parallel_for(sycl::nd_range<1>(12800, 32), [expect = checks.get()](sycl::nd_item<1> it) {
    MAYBE_STATIC work_group_static<char[33]> first, second;
    static work_group_static<int> declared_static;
    const int me = static_cast<int>(it.get_local_id(0)), other = 31 - me;
    const int group = static_cast<int>(it.get_group(0));
    if (me == 3) counter = group, counter += 2, Owner::member = -group, declared_static = 7;
    first[me] = static_cast<char>(me), second[me] = static_cast<char>(me + 40);
    tiles[1][me] = group + me, tiles[group & 0][me] = -1;
    own_array<0>()[me] = group - me, own_array<1>()[me] = me;
    sycl::group_barrier(it.get_group());
    expect(*&counter == group + 2 && Owner::member == -group && declared_static == 7);
    expect(first[other] == other && second[other] == other + 40);
    expect(tiles[1][other] == group + other && tiles[0][other] == -1);
    expect(own_array<0>()[other] == group - other && own_array<1>()[other] == other);
    const volatile auto address = reinterpret_cast<std::uintptr_t>(&second);
    expect(address % 16 == 0);
  });
  checks.verify();

#ifdef OXSYCL_COMPILER
  const auto too_much = [&, expect = checks.get()](sycl::handler &h) {
    const sycl::local_accessor<char> all(
        q.get_device().get_info<sycl::info::device::local_mem_size>(), h);
    h.parallel_for(sycl::nd_range<1>(32, 32), [=](sycl::nd_item<1> it) {
      tiles[0][it.get_local_id(0)] = all[it.get_local_id(0)] =
          static_cast<char>(it.get_local_id(0));
      sycl::group_barrier(it.get_group());
      expect(tiles[0][5] == all[5]);
    });
  };
  CHECK_THROWS([&] { q.submit(too_much); }, sycl::errc::memory_allocation, {"local_mem_size"});
#endif
  std::puts("ok");
}
