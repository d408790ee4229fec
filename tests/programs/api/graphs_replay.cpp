// A command graph owns what it recorded, and replays it in order, however it was built.
#include "../../support/check.hpp"

#include <cstdlib>
#include <fstream>
#include <sstream>

#include <unistd.h>

namespace syclex = sycl::ext::oneapi::experimental;
using sycl::errc;
using sycl::handler;

int read(sycl::queue &q, const int *from) {
  int value = 0;
  q.wait_and_throw();
  q.copy(from, &value, 1).wait();
  return value;
}

/// `*x = *x * 10 + digit`, from a functor that is gone when the graph runs.
auto append(int *x, int digit) {
  return [=](handler &h) { h.single_task([=] { *x = *x * 10 + digit; }); };
}

void recorded(sycl::queue &q, int *x) {
  sycl::queue ordered(q.get_context(), q.get_device(), sycl::property::queue::in_order());
  q.fill(x, 0, 1).wait();
  const auto executable = [&] {
    syclex::command_graph graph(ordered);
    graph.begin_recording(ordered);
    CHECK(ordered.ext_oneapi_get_state() == syclex::queue_state::recording &&
          ordered.ext_oneapi_get_graph() == graph);
    const sycl::event first = ordered.submit(append(x, 1));
    ordered.submit(append(x, 2));
    CHECK(syclex::node::get_node_from_event(first) == graph.get_root_nodes().at(0));
    CHECK_THROWS([&] { first.wait(); }, errc::invalid, {"graph"});
    graph.end_recording();
    return graph.finalize();
  }();
  CHECK(ordered.ext_oneapi_get_state() == syclex::queue_state::executing && read(q, x) == 0);
  q.ext_oneapi_graph(executable);
  syclex::execute_graph(q, executable);
  CHECK(read(q, x) == 1212);

  syclex::command_graph outer(q.get_context(), q.get_device());
  const auto clear = outer.add([&](handler &h) { h.fill(x, 0, 1); });
  const auto inner = outer.add([&](handler &h) { h.ext_oneapi_graph(executable); },
                               {syclex::property::node::depends_on(clear)});
  outer.add(append(x, 3), {syclex::property::node::depends_on_all_leaves()});
  CHECK(inner.get_type() == syclex::node_type::subgraph);
  q.ext_oneapi_graph(outer.finalize());
  CHECK(read(q, x) == 123);
}

void explicit_edges(sycl::queue &q, int *x) {
  syclex::command_graph graph(q), other(q);
  const auto last = graph.add(append(x, 5)), first = graph.add(append(x, 4));
  const auto middle = graph.add({syclex::property::node::depends_on(first)});
  graph.make_edge(middle, last);
  CHECK(middle.get_type() == syclex::node_type::empty && last.get_predecessors().at(0) == middle);
  CHECK_THROWS([&] { graph.make_edge(last, first); }, errc::invalid, {"cycle"});
  CHECK_THROWS([&] { other.add({syclex::property::node::depends_on(first)}); }, errc::invalid,
               {"another graph"});
  CHECK_THROWS([&] { syclex::node::get_node_from_event(sycl::event()); }, errc::invalid,
               {"recorded"});
  CHECK_THROWS([&] { q.ext_oneapi_get_graph(); }, errc::invalid, {"not recording"});
  CHECK_THROWS([&] { graph.print_graph("/dev/null/graph.dot"); }, errc::invalid,
               {"/dev/null/graph.dot"});
  CHECK(other.get_nodes().empty());
  q.ext_oneapi_graph(graph.finalize(), q.fill(x, 0, 1));
  CHECK(read(q, x) == 45);

  char path[] = "/tmp/graph-XXXXXX.dot";
  CHECK(close(mkstemps(path, 4)) == 0);
  graph.print_graph(path);
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  std::remove(path);
  CHECK(text.str().find("1 -> 2\n") != std::string::npos &&
        text.str().find("0: kernel") != std::string::npos);
}

void buffers_and_the_host(sycl::queue &q) {
  sycl::buffer<int> data(100), sum(1);
  std::vector<int> sums;
  q.fill(sycl::accessor(data), 0);
  syclex::command_graph graph(q, {syclex::property::graph::assume_buffer_outlives_graph()});
  graph.begin_recording(q);
  q.submit([&](handler &h) {
    sycl::accessor items(data, h);
    h.parallel_for(100, [=](sycl::id<1> i) { items[i] += int(i); });
  });
  q.submit([&](handler &h) {
    sycl::accessor items(data, h, sycl::read_only);
    auto total = sycl::reduction(sum, h, sycl::plus<>(),
                                 sycl::property::reduction::initialize_to_identity());
    h.parallel_for(100, total, [=](sycl::id<1> i, auto &into) { into += items[i]; });
  });
  q.submit([&](handler &h) {
    sycl::accessor total(sum, h, sycl::read_only_host_task);
    h.host_task([=, &sums] { sums.push_back(total[0]); });
  });
  graph.end_recording(q);
  const auto executable = graph.finalize();
  for (int replay = 0; replay < 3; ++replay) q.ext_oneapi_graph(executable);
  CHECK(data.get_host_access()[7] == 21);
  q.wait_and_throw();
  CHECK(sums == std::vector{4950, 9900, 14850});
}

void host_task_errors(const sycl::queue &like) {
  std::size_t errors = 0;
  sycl::queue q(like.get_device(),
                [&](const sycl::exception_list &list) { errors += list.size(); });
  syclex::command_graph graph(q);
  graph.add([](handler &h) { h.host_task([] { throw std::runtime_error("planned"); }); });
  const auto executable = graph.finalize();
  q.ext_oneapi_graph(executable);
  q.ext_oneapi_graph(executable);
  q.wait_and_throw();
  CHECK(errors == 2);
}

int main() {
  sycl::queue q;
  CHECK(q.get_device().has(sycl::aspect::ext_oneapi_limited_graph));
  int *x = sycl::malloc_device<int>(1, q);
  recorded(q, x);
  explicit_edges(q, x);
  buffers_and_the_host(q);
  host_task_errors(q);
  sycl::free(x, q);
  std::puts("ok");
}
