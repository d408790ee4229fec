// Every kind of launch gives each work-item its own indices, and a bad nd_range is refused.
#define OXSYCL_NO_DEPRECATION_WARNINGS
#include "../../support/device_array.hpp"

#include <variant>

using std::size_t;
using sycl::id;
using sycl::range;

static_assert(id<2>(1, 2) + 1 == id<2>(2, 3) && 12 / range<2>(3, 4) == range<2>(4, 3));
static_assert((id<3>(1, 5, 9) < 5) == id<3>(1, 0, 0) && range(2, 3, 4).size() == 24);
static_assert(id<1>(3) == 3 && 3U == id<1>(3) && id<1>(3) * 0.5F == 1.5F && id<1>(3) < 3.5);
static_assert(!std::is_convertible_v<id<2>, size_t> && std::is_convertible_v<sycl::item<1>, int>);
static_assert(sycl::nd_range<2>({8, 6}, {4, 2}).get_group_range() == range<2>(2, 3));

struct Named {
  Named(const Named &) {}
};
template <> struct sycl::is_device_copyable<Named> : std::true_type {};
static_assert(sycl::is_device_copyable_v<const std::pair<Named, int>[2]>);
static_assert(sycl::is_device_copyable_v<std::variant<std::optional<Named>, std::tuple<Named>>>);
static_assert(!sycl::is_device_copyable_v<std::tuple<int, std::string>>);
static_assert(sycl::is_device_copyable_v<std::array<std::string, 0>>);

void spans() {
  int values[] = {1, 2, 3, 4, 5};
  const sycl::span all(values);
  static_assert(decltype(all)::extent == 5 && decltype(all.subspan<1>())::extent == 4);
  CHECK(all.subspan<1, 2>().back() == 3 && all.last(2).front() == 4 && *all.rbegin() == 5);
  const std::vector<int> vector(3, 7);
  const sycl::span view(vector);
  static_assert(std::is_same_v<decltype(view), const sycl::span<const int>>);
  CHECK(sycl::as_bytes(view).size() == 3 * sizeof(int) && sycl::span<int>().empty());
  CHECK(sycl::span<const int>(all).size() == 5 && sycl::span(values + 1, values + 3)[1] == 3);
}

void functor_forms(sycl::queue &q) {
  const test::device_array<int> counts(q, 1000);
  int *c = counts.get();
  const range<1> n(1000);
  q.parallel_for(n, [=](id<1> i) { c[i] += 1; });
  q.parallel_for(n, [=](int i) { c[i] += 2; });
  q.parallel_for(n, [=](sycl::item<1, false> i) { c[i.get_linear_id()] += 4; });
  q.parallel_for(n, [=](auto i) { c[i] += i.get_range(0) == 1000 ? 8 : 0; });
  q.parallel_for(n, [=](size_t i, sycl::kernel_handler) { c[i] += 16; });
  q.parallel_for(range<3>(10, 4, 25), [=](id<3> i) { c[i[0] * 100 + i[1] * 25 + i[2]] += 32; });
  q.submit([&](sycl::handler &h) {
    h.parallel_for(range<2>(20, 50), id<2>(3, 7), [=](sycl::item<2> i) {
      const bool right = i.get_offset() == id<2>(3, 7) && i.get_range() == range<2>(20, 50) &&
                         i.get_linear_id() == (i[0] - 3) * 50 + i[1] - 7;
      if (right) c[i.get_linear_id()] += 64;
    });
  });
  CHECK(counts.read() == std::vector<int>(1000, 127));
}

void nd_items(sycl::queue &q) {
  const range<3> global(4, 15, 14), local(2, 3, 7);
  const id<3> offset(1, 20, 300);
  const test::device_array<int> counts(q, global.size());
  const test::kernel_checks checks(q);
  q.parallel_for(sycl::nd_range<3>(global, local, offset), [=, c = counts.get(),
                                                            expect = checks.get()](auto it) {
    const sycl::group<3> g = it.get_group();
    const id<3> l = it.get_local_id(), at = g.get_group_id() * id<3>(local) + l;
    expect(it.get_global_id() == at + offset && it.get_offset() == offset);
    expect(it.get_nd_range() == sycl::nd_range<3>(global, local, offset));
    expect(it.get_global_linear_id() == (at[0] * 15 + at[1]) * 14 + at[2]);
    expect(it.get_local_linear_id() == (l[0] * 3 + l[1]) * 7 + l[2]);
    expect(it.get_group_linear_id() == (g[0] * 5 + g[1]) * 2 + g[2]);
    expect(g.get_group_linear_range() == 20 && g.leader() == (l == id<3>()));

    const sycl::sub_group s = it.get_sub_group();
    expect(s.get_local_linear_id() < s.get_local_linear_range());
    expect(s.get_group_linear_id() < s.get_group_linear_range());
    expect(sycl::reduce_over_group(g, s.leader() ? s.get_local_linear_range() : 0,
                                   sycl::plus<>()) == 42);

    namespace self = sycl::ext::oneapi::this_work_item;
    expect(self::get_nd_item<3>().get_local_id() == l && self::get_work_group<3>() == g);
    expect(self::get_sub_group() == s);
    ++c[it.get_global_linear_id()];
  });
  checks.verify();
  CHECK(counts.read() == std::vector<int>(global.size(), 1));
}

void bad_nd_ranges(sycl::queue &q) {
  const test::device_array<int> ran(q, 1);
  const auto launch = [&q, r = ran.get()](range<2> global, range<2> local) {
    q.parallel_for(sycl::nd_range<2>(global, local), [=](sycl::nd_item<2> it) {
      if (it.get_global_linear_id() == 0) ++*r;
    });
  };
  const size_t most = q.get_device().get_info<sycl::info::device::max_work_group_size>();
  CHECK_THROWS([&] { launch({8, 10}, {4, 4}); }, sycl::errc::nd_range, {"10", "4"});
  CHECK_THROWS([&] { launch({8, 8}, {0, 4}); }, sycl::errc::nd_range, {});
  CHECK_THROWS([&] { launch({2, most}, {2, most}); }, sycl::errc::nd_range,
               {std::to_string(most).c_str()});
  launch({0, 8}, {4, 4});
  launch({8, 8}, {4, 4});
  CHECK(ran.read()[0] == 1);
}

// Enough work-items for a GPU's threads to run several each, and no multiple of any group size.
template <int D> void large_range(sycl::queue &q, sycl::range<D> extent) {
  const test::device_array<unsigned char> visits(q, extent.size() + 1);
  q.parallel_for(extent, [count = visits.get()](sycl::item<D> it) {
    if (it.get_linear_id() % 5 == 0) return;
    ++count[it.get_linear_id()];
  });
  const std::vector<unsigned char> counts = visits.read();
  for (std::size_t i = 0; i < counts.size(); ++i)
    CHECK(counts[i] == (i % 5 != 0 && i < extent.size()));
}

int main() {
  sycl::queue q{sycl::property::queue::in_order()};
  spans();
  functor_forms(q);
  nd_items(q);
  bad_nd_ranges(q);
  large_range(q, sycl::range(5000011));
  large_range(q, sycl::range(2239, 2237));
  large_range(q, sycl::range(331, 499, 31));
  std::puts("ok");
}
