// sycl_ext_oneapi_device_global: first values, sharing, copies, contexts and graphs.
#include "../../support/check.hpp"

#include <array>
#include <cstdint>
#include <numeric>

namespace syclexp = sycl::ext::oneapi::experimental;
using syclexp::device_global;

static_assert(SYCL_EXT_ONEAPI_DEVICE_GLOBAL == 1);

struct point {
  int x;
  float y;
};
struct alignas(256) aligned {
  char bytes[256];
};
using one_image = decltype(syclexp::properties(syclexp::device_image_scope));
using read_only = decltype(syclexp::properties{syclexp::host_access_read});

device_global<int> counter;
static device_global<int[64], one_image> table;
inline device_global<point *> target;
namespace {
device_global<point, read_only> origin;
device_global<aligned> wide;
} // namespace
struct holder {
  static device_global<int[2][3]> grid;
};
device_global<int[2][3]> holder::grid{1, 2, 3, 4, 5, 6};
device_global<const int[4]> weights;
// Host code never names these three.
static device_global<float> half_and_half{4.5};
template <int N> inline device_global<int[100]> sparse{N, N + 1};
const device_global<point> corner{7, 8.0F};

static_assert(decltype(table)::has_property<syclexp::device_image_scope_key>());
static_assert(!decltype(counter)::has_property<syclexp::device_image_scope_key>());
static_assert(decltype(origin)::get_property<syclexp::host_access_key>() ==
              syclexp::host_access_read);
static_assert(std::is_same_v<decltype(table)::element_type, int>);

__attribute__((noinline)) static int add_to(device_global<int> &variable, int amount) {
  return variable += amount;
}

static int read_counter(sycl::queue &q) {
  int value = -1;
  q.copy(counter, &value).wait();
  return value;
}

static sycl::event count_items(sycl::queue &q, std::size_t items) {
  return q.parallel_for(items, [](sycl::id<1>) {
    sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::device>(counter)++;
  });
}

static void first_values(sycl::queue &q) {
  CHECK(read_counter(q) == 0);
  int *seen = sycl::malloc_device<int>(6, q);
  q.single_task([=] {
    seen[0] = table[63] + origin.get().x;
    seen[1] = holder::grid[1][2];
    seen[2] = static_cast<int>(half_and_half * 2);
    seen[3] = sparse<10>[1] + sparse<200>[0] + sparse<10>[99]++;
    seen[4] = corner.get().x;
    seen[5] = static_cast<int>(reinterpret_cast<std::uintptr_t>(&wide.get()) % alignof(aligned));
  });
  std::array<int, 6> got{};
  q.copy(seen, got.data(), got.size()).wait();
  CHECK(got == std::array{0, 6, 9, 211, 7, 0});
  sycl::free(seen, q);
}

static void kernels_share(sycl::queue &q) {
  count_items(q, 1000);
  // Its required size puts this kernel into an image of its own.
  q.parallel_for(sycl::nd_range<1>(64, 4),
                 [](sycl::nd_item<1> item) [[sycl::reqd_work_group_size(4)]] {
                   const std::size_t i = item.get_global_id(0);
                   table[i] = counter + static_cast<int>(i);
                   sycl::group_barrier(item.get_group());
                   if (i == 0) target = origin.get_multi_ptr<sycl::access::decorated::no>().get();
                 });
  q.single_task([] {
    target->x = add_to(counter, 5) + table[63];
    counter = 7;
  });
  point result{};
  q.memcpy(&result, origin).wait();
  CHECK(result.x == 1005 + 1063 && read_counter(q) == 7);
}

static void copies(sycl::queue &q) {
  std::array<int, 64> values{}, back{};
  std::iota(values.begin(), values.end(), 100);
  const std::array factors{2, 3, 4, 5};
  const sycl::event filled = q.copy(values.data(), table);
  q.copy(factors.data(), weights);
  q.memcpy(table, values.data(), 2 * sizeof(int), 62 * sizeof(int), filled);
  q.parallel_for(64, [](sycl::id<1> i) { table[i] *= weights[i % 4]; });
  q.copy(table, back.data(), 3, 61, {filled}).wait();
  CHECK(back[0] == 161 * 3 && back[1] == 100 * 4 && back[2] == 101 * 5 && back[3] == 0);

  int *usm = sycl::malloc_device<int>(6, q);
  q.submit([&](sycl::handler &h) { h.copy(holder::grid, usm); });
  q.submit([&](sycl::handler &h) { h.memcpy(table, usm + 4, 2 * sizeof(int)); });
  q.submit([&](sycl::handler &h) { h.copy(usm, table, 1, 2); });
  q.submit([&](sycl::handler &h) { h.memcpy(back.data(), table); }).wait();
  CHECK(back[0] == 5 && back[1] == 6 && back[2] == 1 && back[3] == 103 * 5);
  sycl::free(usm, q);

  const auto invalid = sycl::errc::invalid;
  CHECK_THROWS([&] { q.copy(values.data(), table, 2, 63); }, invalid, {"8 bytes", "252", "256"});
  CHECK_THROWS([&] { q.copy(table, back.data(), 1, SIZE_MAX / 4 + 1); }, invalid, {"only 256"});
  CHECK_THROWS([&] { q.memcpy(back.data(), counter, 5); }, invalid, {"5 bytes", "only 4"});
  CHECK_THROWS([&] { q.memcpy(counter, nullptr); }, invalid, {"null"});
  device_global<int> automatic{};
  CHECK_THROWS([&] { q.copy(values.data(), automatic); }, invalid, {"static"});
  q.memcpy(counter, values.data(), 0, sizeof(int)).wait();
  CHECK(read_counter(q) == 7);
}

static void contexts(sycl::queue &q) {
  sycl::queue sibling(q.get_context(), q.get_device());
  count_items(sibling, 3).wait();
  for (int round = 0; round < 2; ++round) {
    sycl::queue apart(sycl::context(q.get_device()), q.get_device());
    count_items(apart, 40).wait();
    CHECK(read_counter(apart) == 40);
    // This outlives its queue and context.
    count_items(apart, 100000);
  }
  CHECK(read_counter(q) == 10);
}

static void graphs(sycl::queue &q) {
  int start = 0, end = 0;
  syclexp::command_graph graph(q.get_context(), q.get_device());
  graph.begin_recording(q);
  q.copy(&start, counter);
  count_items(q, 20);
  count_items(q, 3);
  q.copy(counter, &end);
  graph.end_recording();
  auto executable = graph.finalize();
  CHECK(read_counter(q) == 10);
  for (const int first : {100, 200}) {
    start = first;
    q.ext_oneapi_graph(executable).wait();
    CHECK(end == first + 23);
  }
}

int main() {
  sycl::queue q{sycl::property::queue::in_order()};
  first_values(q);
  kernels_share(q);
  copies(q);
  contexts(q);
  graphs(q);
  std::puts("ok");
}
