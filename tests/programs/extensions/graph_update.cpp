// sycl_ext_oneapi_graph: every way to update an executable graph, and what is refused.

// compilers: oxsycl-c++
#include "../../support/device_array.hpp"

#include <atomic>
#include <thread>

namespace syclex = sycl::ext::oneapi::experimental;
using sycl::errc;
using sycl::handler;
using numbers = std::vector<int>;

SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((syclex::single_task_kernel))
void add_to(int *cell, int amount) { *cell += amount; }

namespace {

const syclex::property::graph::updatable updatable;

struct add_size {
  int *out;
  void operator()(sycl::item<1> it) const { out[it] += static_cast<int>(it.get_range(0)); }
};

void parameters_change(sycl::queue &q) {
  const auto bundle = syclex::get_kernel_bundle<add_to, sycl::bundle_state::executable>(
      q.get_context(), {q.get_device()});
  const sycl::kernel kernel = bundle.ext_oneapi_get_kernel<add_to>();
  const test::device_array<int> cells(q, 2);
  sycl::buffer<int> first(1), second(1);
  for (auto *buffer : {&first, &second}) sycl::host_accessor{*buffer}[0] = 100;
  syclex::command_graph graph(q);
  syclex::dynamic_parameter where(graph, cells.get());
  syclex::dynamic_parameter amount(1);
  syclex::dynamic_parameter which(sycl::accessor<int>{first});
  const auto launch = [&](auto &target) {
    return [&](handler &h) { syclex::single_task(h, kernel, target, amount); };
  };
  const syclex::node to_usm = graph.add(launch(where)), to_buffer = graph.add(launch(which));
  auto executable = graph.finalize(updatable), fixed = graph.finalize();
  where.update(cells.get() + 1);
  amount.update(10);
  which.update(sycl::accessor<int>{second});
  q.ext_oneapi_graph(executable);
  executable.update(to_usm);
  q.ext_oneapi_graph(executable);
  executable.update({to_usm, to_buffer});
  q.ext_oneapi_graph(executable);
  q.ext_oneapi_graph(fixed);
  q.ext_oneapi_graph(graph.finalize());
  CHECK(cells.read() == numbers{2, 30});
  CHECK(sycl::host_accessor(first)[0] == 103 && sycl::host_accessor(second)[0] == 120);

  CHECK_THROWS([&] { fixed.update(to_usm); }, errc::invalid, {"updatable"});
  CHECK_THROWS([&] { executable.update(graph.add()); }, errc::invalid, {"was not in"});
  CHECK_THROWS([&] { q.submit(launch(where)); }, errc::invalid, {"dynamic parameter"});
  const auto with_functor = [&](handler &h) {
    h.set_arg(0, where);
    h.parallel_for(1, add_size{cells.get()});
  };
  CHECK_THROWS([&] { graph.add(with_functor); }, errc::invalid, {"sycl::kernel"});
}

void ranges_and_commands_change(sycl::queue &q) {
  const test::device_array<int> cells(q, 4);
  int *out = cells.get();
  syclex::command_graph graph(q);
  graph.begin_recording(q);
  const sycl::event start = q.fill(out, 0, 4);
  graph.end_recording();
  const auto over_range = [&](handler &h) {
    h.depends_on(start);
    h.parallel_for(1, add_size{out});
  };
  const auto in_groups = [&](handler &h) {
    h.depends_on(start);
    h.parallel_for(sycl::nd_range<1>(2, 1), [=](sycl::nd_item<1> it) {
      out[it.get_global_id(0)] = -static_cast<int>(it.get_local_range(0));
    });
  };
  syclex::dynamic_command_group choice(graph, {over_range, in_groups});
  syclex::node node = graph.add(choice);
  CHECK(node.get_predecessors().size() == 1 && node.get_type() == syclex::node_type::kernel);
  auto executable = graph.finalize(updatable);
  const auto result = [&] {
    executable.update(node);
    q.ext_oneapi_graph(executable);
    return cells.read();
  };
  CHECK(result() == numbers{1, 0, 0, 0});
  node.update_range(sycl::range<1>(0));
  CHECK(result() == numbers{0, 0, 0, 0});
  node.update_range(sycl::range<1>(3));
  choice.set_active_index(1);
  CHECK(result() == numbers{-1, -1, 0, 0} && choice.get_active_index() == 1);
  node.update_nd_range(sycl::nd_range<1>(4, 2));
  CHECK_THROWS([&] { node.update_nd_range(sycl::nd_range<1>(4, 3)); }, errc::nd_range,
               {"multiple"});
  CHECK_THROWS([&] { node.update_range(sycl::range<2>(1, 1)); }, errc::invalid, {"dimensions"});
  CHECK(result() == numbers{-2, -2, -2, -2});
  choice.set_active_index(0);
  CHECK(result() == numbers{3, 3, 3, 0});

  CHECK_THROWS([&] { choice.set_active_index(2); }, errc::invalid, {"index"});
  CHECK_THROWS([&] { graph.get_nodes()[0].update_range(sycl::range<1>(1)); }, errc::invalid,
               {"no kernel"});
  CHECK_THROWS([&] { syclex::command_graph(q).add(choice); }, errc::invalid, {"another graph"});
  CHECK_THROWS([&] { executable.update(graph); }, errc::invalid, {"only from kernels"});
  const auto unordered = [&](handler &h) { h.parallel_for(1, add_size{out}); };
  CHECK_THROWS([&] { graph.add(syclex::dynamic_command_group(graph, {over_range, unordered})); },
               errc::invalid, {"different nodes"});
  const auto on_host = [](handler &h) { h.host_task([] {}); };
  CHECK_THROWS([&] { syclex::dynamic_command_group(graph, {over_range, on_host}); }, errc::invalid,
               {"host tasks"});
}

// The first replay is held back until after the update, which must neither wait nor affect it.
void whole_graphs_change(sycl::queue &q) {
  const test::device_array<int> cells(q, 3);
  numbers seen;
  const auto record = [&](int size) {
    syclex::command_graph graph(q);
    graph.add([&](handler &h) { h.parallel_for(size, add_size{cells.get()}); });
    graph.add([&](handler &h) { h.host_task([&seen, size] { seen.push_back(size); }); });
    return graph;
  };
  auto executable = record(1).finalize(updatable);
  std::atomic<bool> go{false};
  q.ext_oneapi_graph(executable, q.submit([&](handler &h) {
    h.host_task([&] {
      while (!go) std::this_thread::yield();
    });
  }));
  executable.update(record(3));
  q.ext_oneapi_graph(executable);
  go = true;
  CHECK(cells.read() == numbers{4, 3, 3} && seen == numbers{1, 3});
  CHECK_THROWS([&] { executable.update(syclex::command_graph(q)); }, errc::invalid, {"2 nodes"});
}

} // namespace

int main() {
  sycl::queue q{sycl::property::queue::in_order()};
  CHECK(q.get_device().has(sycl::aspect::ext_oneapi_graph));
  parameters_change(q);
  ranges_and_commands_change(q);
  whole_graphs_change(q);
  std::puts("ok");
}
