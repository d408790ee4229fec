// multi_ptr: its conversions, and its use on global, local and private memory.
#include "on_both.hpp"

using namespace sycl;
using access::decorated;

static_assert(std::is_convertible_v<int *, global_ptr<int>>, "the legacy interface is implicit");
static_assert(!std::is_convertible_v<int *, raw_global_ptr<int>>);
static_assert(std::is_convertible_v<raw_local_ptr<int>, decorated_local_ptr<const void>>);
static_assert(!std::is_convertible_v<raw_local_ptr<void>, raw_local_ptr<int>>);
static_assert(!std::is_constructible_v<raw_local_ptr<int>, raw_local_ptr<const void>>);
static_assert(!std::is_convertible_v<raw_local_ptr<int>, raw_global_ptr<int>>);
static_assert(!std::is_convertible_v<accessor<int, 1, access_mode::read>, raw_global_ptr<int>>);
static_assert(!std::is_convertible_v<local_accessor<int>, raw_global_ptr<int>>);

int main() {
  queue q;
  test::checks verdict;
  int data[4] = {10, 20, 30, 40};
  {
    buffer<test::checks> verdict_buffer(&verdict, 1);
    buffer<int> data_buffer(data, 4);
    q.submit([&](handler &h) {
      accessor result(verdict_buffer, h);
      accessor values(data_buffer, h);
      local_accessor<int> scratch(4, h);
      h.parallel_for(nd_range<1>(1, 1), [=](nd_item<1>) {
        test::checks &c = result[0];
        multi_ptr global = values;
        const multi_ptr local = scratch;
        static_assert(std::is_same_v<decltype(global), raw_global_ptr<int>>);
        int mine = 7;

        const auto first = global++;
        global.prefetch(2);
        EXPECT(*global == 20 && (global + 2)[-1] == 30 && global - first == 1);
        EXPECT(first < global && first != global && first > nullptr && nullptr != first);
        EXPECT(raw_global_ptr<int>() == nullptr && first == &values[0]);
        const std::less_equal<const int *> at_most;
        EXPECT(at_most(nullptr, &mine) && at_most(nullptr, &scratch[0]) &&
               !at_most(&mine, nullptr));

        local[1] = *address_space_cast<addrspace_private, decorated::yes>(&mine);
        raw_generic_ptr<int> generic;
        generic = local + 1;
        EXPECT(static_cast<decorated_local_ptr<const int>>(generic) == &scratch[1]);
        const raw_global_ptr<void> erased = global;
        *static_cast<raw_global_ptr<int>>(erased) = *generic;
        generic = global;
        EXPECT(static_cast<raw_global_ptr<int>>(generic) == global);
      });
    });
  }
  if (verdict.failed_line != 0) test::fail(__FILE__, verdict.failed_line, "wrong on the device");
  CHECK(data[1] == 7);
  std::puts("ok");
}
