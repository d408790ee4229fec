// Kernel ids, bundles in each state, kernel queries, and what their misuse is told.
// flags: -fno-rtti -Wno-unknown-warning-option -Wno-dollar-in-identifier-extension
#include "../../support/check.hpp"

#include <algorithm>
#include <unordered_set>

using sycl::errc;
constexpr auto input = sycl::bundle_state::input;
constexpr auto object = sycl::bundle_state::object;
constexpr auto executable = sycl::bundle_state::executable;

namespace names {
class first;
class price$tag;
template <int N> struct never_run;
template <class T> struct never_defined;
} // namespace names

// Runs before main, and before any launch.
const sycl::kernel_id early = sycl::get_kernel_id<names::first>();

struct any_shape {
  int *cell;
  template <class Item> void operator()(Item) const { *cell += Item::dimensions; }
};

void write_one(sycl::handler &h, int *cell) {
  h.single_task<names::first>([=] { *cell = 1; });
}

void write_two(sycl::handler &h, int *cell) {
  h.single_task<names::price$tag>([=] { *cell = 2; });
}

[[maybe_unused]] void never_called(sycl::queue &q) {
  q.single_task<names::never_run<3>>([] {});
}

void ids(const sycl::device &device) {
  const auto all = sycl::get_kernel_ids();
  const std::unordered_set<sycl::kernel_id> distinct(all.begin(), all.end());
  CHECK(all.size() == 4 && distinct.size() == 4);
  CHECK(early == sycl::get_kernel_id<names::first>() && distinct.count(early) == 1);
  CHECK(early.get_name() == std::string("names::first"));
  CHECK(sycl::get_kernel_id<names::price$tag>().get_name() == std::string("names::price$tag"));
  CHECK(distinct.count(sycl::get_kernel_id<names::never_run<3>>()) == 1);
  CHECK(sycl::is_compatible(all, device) && sycl::is_compatible<any_shape>(device));
  CHECK_THROWS([] { sycl::get_kernel_id<names::never_defined<int>>(); }, errc::runtime,
               {"names::never_defined<int>", "parallel_for or single_task"});
}

void selection(const sycl::context &context, const sycl::device &device) {
  const auto all = sycl::get_kernel_bundle<executable>(context, {device, device});
  CHECK(all.get_devices() == std::vector{device} && all.get_context() == context);
  CHECK(all.get_kernel_ids().size() == 4 && all.get_backend() == context.get_backend());
  CHECK(std::count_if(all.begin(), all.end(), [](auto &i) { return i.has_kernel(early); }) == 1);

  const auto one = sycl::get_kernel_bundle<names::first, executable>(context);
  CHECK(one.has_kernel<names::first>(device) && !one.has_kernel<any_shape>() && one != all);
  const auto chosen = sycl::get_kernel_bundle<executable>(
      context, [&](const auto &image) { return image.has_kernel(early, device); });
  const std::hash<sycl::kernel_bundle<executable>> hash;
  CHECK(chosen == one && hash(chosen) == hash(one) && *chosen.begin() == *one.begin());
  CHECK(sycl::join(std::vector{one, all, chosen}) == all && sycl::join<executable>({}).empty());

  const std::vector<sycl::kernel_id> no_ids;
  const std::vector<sycl::device> no_devices;
  CHECK(sycl::get_kernel_bundle<executable>(context, no_ids).empty());
  CHECK(sycl::has_kernel_bundle<executable>(context, no_ids));
  CHECK(sycl::has_kernel_bundle<any_shape, executable>(context));
  CHECK_THROWS([&] { sycl::get_kernel_bundle<executable>(context, no_devices); }, errc::invalid,
               {"at least one device"});
  CHECK_THROWS([&] { one.get_kernel<any_shape>(); }, errc::invalid, {"any_shape"});
  const auto foreign = sycl::get_kernel_bundle<names::first, executable>(sycl::context(device));
  CHECK_THROWS([&] { sycl::join<executable>({one, foreign}); }, errc::invalid, {"contexts"});
  const auto throwing = [](const auto &) -> bool { throw sycl::exception(errc::event, "mine"); };
  CHECK_THROWS([&] { sycl::get_kernel_bundle<executable>(context, throwing); }, errc::event,
               {"mine"});
}

void launches(sycl::queue &q, int *cell) {
  const sycl::context context = q.get_context();
  const auto run = [&](const sycl::kernel_bundle<executable> &bundle, auto command) {
    q.submit([&](sycl::handler &h) {
      h.use_kernel_bundle(bundle);
      command(h, cell);
    });
    int value = 0;
    q.copy(cell, &value, 1).wait();
    return value;
  };
  const auto first = sycl::get_kernel_bundle<names::first, input>(context);
  const auto second = sycl::get_kernel_bundle<names::price$tag, object>(context);
  const auto linked = sycl::link({sycl::compile(first), second});
  CHECK(run(linked, write_one) == 1 && run(linked, write_two) == 2);
  CHECK(sycl::build(first) == sycl::link(sycl::compile(first, {q.get_device()})));
  CHECK_THROWS([&] { run(sycl::build(first), write_two); }, errc::kernel_not_supported,
               {"names::price$tag", "use_kernel_bundle"});
  const auto foreign = sycl::get_kernel_bundle<executable>(sycl::context(q.get_device()));
  CHECK_THROWS([&] { run(foreign, write_one); }, errc::invalid, {"context"});

  // One id covers every shape that a functor is launched in.
  const auto shapes = sycl::get_kernel_bundle<any_shape, executable>(context);
  run(shapes, [](auto &h, int *c) { h.parallel_for(sycl::range(1), any_shape{c}); });
  CHECK(run(shapes, [](auto &h, int *c) { h.parallel_for(sycl::range(1, 1), any_shape{c}); }) == 5);

  const sycl::kernel kernel = linked.get_kernel(early);
  CHECK_THROWS([&] { q.submit([&](sycl::handler &h) { h.single_task(kernel); }); }, errc::invalid,
               {"names::first", "use_kernel_bundle"});
  CHECK(run(linked, write_one) == 1);
}

void queries(const sycl::context &context, const sycl::device &device) {
  namespace info = sycl::info::kernel_device_specific;
  const auto bundle = sycl::get_kernel_bundle<executable>(context);
  const sycl::kernel kernel = bundle.get_kernel(early);
  CHECK(kernel == bundle.get_kernel<names::first>() && kernel != bundle.get_kernel<any_shape>());
  CHECK(kernel.get_kernel_bundle() == bundle && kernel.get_context() == context);
  const auto most = kernel.get_info<info::work_group_size>(device);
  CHECK(most >= 1 && most <= device.get_info<sycl::info::device::max_work_group_size>());
  CHECK(kernel.get_info<info::preferred_work_group_size_multiple>(device) <= most);
  CHECK(std::size_t{kernel.get_info<info::max_num_sub_groups>(device)} *
            kernel.get_info<info::max_sub_group_size>(device) >=
        most);
  CHECK(kernel.get_info<info::compile_work_group_size>(device) == sycl::range(0, 0, 0));
  CHECK(kernel.get_info<info::compile_sub_group_size>(device) == 0);
  CHECK(kernel.get_info<sycl::info::kernel::attributes>().empty());
  CHECK_THROWS([&] { kernel.get_info<sycl::info::kernel::num_args>(); }, errc::invalid,
               {"names::first"});
  CHECK_THROWS([&] { kernel.get_info<info::global_work_size>(device); }, errc::invalid,
               {"built-in"});
}

static_assert(std::is_function_v<decltype(sycl::get_kernel_ids)>);

int main() {
  sycl::queue q{sycl::property::queue::in_order{}};
  int *cell = sycl::malloc_device<int>(1, q);
  ids(q.get_device());
  selection(q.get_context(), q.get_device());
  launches(q, cell);
  queries(q.get_context(), q.get_device());
  sycl::free(cell, q);
  std::puts("ok");
}
