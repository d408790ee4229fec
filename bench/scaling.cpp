// What ten times as many buffers, sub-buffers, graph nodes or graph edges cost. Usage: scaling
// name... Each name has several patterns of use, and gets the worst of their ratios, for time and
// for memory. Prints "name value unit", like probe.cpp. The ratios of each pattern go to standard
// error.
#include <sycl/sycl.hpp>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <numeric>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace syclexp = sycl::ext::oneapi::experimental;

namespace {

constexpr size_t few = 10'000, tile = 32;

void set(sycl::queue &q, sycl::buffer<int> buffer) {
  q.submit([&](sycl::handler &h) {
    sycl::accessor cells(buffer, h, sycl::write_only);
    h.single_task([=] { cells[0] = 1; });
  });
}

void read(sycl::queue &q, sycl::buffer<int> buffer) {
  q.submit([&](sycl::handler &h) {
    sycl::accessor cells(buffer, h, sycl::read_only);
    h.single_task([=] { (void)cells[0]; });
  });
}

void nothing(sycl::handler &h) {
  h.single_task([] {});
}

std::vector<size_t> shuffled(size_t count) {
  std::vector<size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), std::mt19937(count));
  return order;
}

std::vector<sycl::buffer<int>> written_buffers(sycl::queue &q, size_t count) {
  std::vector<sycl::buffer<int>> buffers;
  for (size_t i = 0; i < count; ++i) set(q, buffers.emplace_back(tile));
  return buffers;
}

void buffers_one_by_one(sycl::queue &q, size_t count) {
  const auto buffers = written_buffers(q, count);
  q.wait();
}

void buffers_in_one_command(sycl::queue &q, size_t count) {
  auto buffers = written_buffers(q, count);
  q.submit([&](sycl::handler &h) {
     for (const size_t i : shuffled(count)) sycl::accessor{buffers[i], h, sycl::read_only};
     nothing(h);
   }).wait();
}

void sub_buffers_in_any_order(sycl::queue &q, size_t count) {
  sycl::buffer<int> whole(count * tile);
  for (const size_t i : shuffled(count)) set(q, {whole, i * tile, tile});
  q.wait();
}

template <void (*use)(sycl::queue &, sycl::buffer<int>)>
void sub_buffers_between_whole_uses(sycl::queue &q, size_t count) {
  sycl::buffer<int> whole(2 * count * tile);
  for (size_t i = 0; i < count; ++i) set(q, {whole, 2 * i * tile, tile}), use(q, whole);
  q.wait();
}

void sub_buffers_on_two_queues(sycl::queue &q, size_t count) {
  sycl::queue other(q.get_context(), q.get_device());
  sycl::buffer<int> whole(count * tile);
  for (size_t i = 0; i < count; ++i)
    set(i % 2 ? q : other, {whole, i * tile, tile}), read(q, whole);
  q.wait();
}

void nodes_after_all_leaves(sycl::queue &q, size_t count) {
  syclexp::command_graph graph(q);
  for (size_t i = 0; i < count; ++i)
    graph.add(nothing, {syclexp::property::node::depends_on_all_leaves()});
  q.ext_oneapi_graph(graph.finalize()).wait();
}

template <class Submit> void record_and_run(sycl::queue &q, size_t count, Submit submit) {
  syclexp::command_graph graph(q);
  graph.begin_recording(q);
  for (size_t i = 0; i < count; ++i) submit(i);
  graph.end_recording();
  q.ext_oneapi_graph(graph.finalize()).wait();
}

void nodes_that_read_one_buffer(sycl::queue &q, size_t count) {
  const sycl::buffer<int> table(tile);
  set(q, table);
  record_and_run(q, count, [&](size_t) { read(q, table); });
}

void nodes_that_write_sub_buffers(sycl::queue &q, size_t count) {
  sycl::buffer<int> whole(count * tile);
  record_and_run(q, count, [&](size_t i) { set(q, {whole, i * tile, tile}); });
}

void nodes_that_read_parts_and_all(sycl::queue &q, size_t count) {
  sycl::buffer<int> whole(count * tile);
  record_and_run(q, count, [&](size_t i) {
    read(q, i % 2 ? whole : sycl::buffer<int>(whole, i * tile, tile));
  });
}

/// `edge(i)` gives the ends of an edge for each `i` from 1 up to `count`.
template <class Edge> void connect(sycl::queue &q, size_t count, Edge edge) {
  syclexp::command_graph graph(q);
  std::vector<syclexp::node> nodes;
  nodes.reserve(count);
  for (size_t i = 0; i < count; ++i) nodes.push_back(graph.add(nothing));
  for (size_t i = 1; i < count; ++i) graph.make_edge(nodes[edge(i).first], nodes[edge(i).second]);
  q.ext_oneapi_graph(graph.finalize()).wait();
}

void edges_of_a_chain_from_its_end(sycl::queue &q, size_t count) {
  connect(q, count, [=](size_t i) { return std::pair(count - i - 1, count - i); });
}

void edges_against_the_order_of_nodes(sycl::queue &q, size_t count) {
  connect(q, count, [](size_t i) { return std::pair(i, i - 1); });
}

void edges_into_one_node(sycl::queue &q, size_t count) {
  connect(q, count, [=](size_t i) { return std::pair(i - 1, count - 1); });
}

void edges_between_two_chains(sycl::queue &q, size_t count) {
  const size_t length = count / 3;
  connect(q, 3 * length, [=](size_t i) {
    const size_t rung = i - 2 * length;
    if (i >= 2 * length) return std::pair(length + rung, rung);
    return i == length ? std::pair<size_t, size_t>(0, 1) : std::pair(i - 1, i);
  });
}

struct pattern {
  const char *group, *name;
  void (*run)(sycl::queue &, size_t);
};

constexpr pattern patterns[] = {
    {"scale_buffers", "one by one", buffers_one_by_one},
    {"scale_buffers", "in one command", buffers_in_one_command},
    {"scale_sub_buffers", "in any order", sub_buffers_in_any_order},
    {"scale_sub_buffers", "between writes of the whole", sub_buffers_between_whole_uses<set>},
    {"scale_sub_buffers", "between reads of the whole", sub_buffers_between_whole_uses<read>},
    {"scale_sub_buffers", "on two queues", sub_buffers_on_two_queues},
    {"scale_graph_nodes", "after all leaves", nodes_after_all_leaves},
    {"scale_graph_nodes", "that read one buffer", nodes_that_read_one_buffer},
    {"scale_graph_nodes", "that write sub-buffers", nodes_that_write_sub_buffers},
    {"scale_graph_nodes", "that read parts and all", nodes_that_read_parts_and_all},
    {"scale_graph_edges", "between two chains", edges_between_two_chains},
    {"scale_graph_edges", "of a chain, from its end", edges_of_a_chain_from_its_end},
    {"scale_graph_edges", "against the order of nodes", edges_against_the_order_of_nodes},
    {"scale_graph_edges", "into one node", edges_into_one_node},
};

struct cost {
  double seconds, kibibytes;
};

cost so_far() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return {std::chrono::duration<double>(now).count(), static_cast<double>(usage.ru_maxrss)};
}

// In a new process, so that no run uses the memory that an earlier one gave back.
cost once(const pattern &what, size_t count) {
  int ends[2];
  if (pipe(ends) != 0) throw std::runtime_error("cannot make a pipe");
  cost spent{};
  if (fork() == 0) {
    sycl::queue q{sycl::property::queue::in_order{}};
    what.run(q, 100);
    const cost before = so_far();
    what.run(q, count);
    const cost after = so_far();
    spent = {after.seconds - before.seconds, after.kibibytes - before.kibibytes};
    _exit(write(ends[1], &spent, sizeof spent) != sizeof spent);
  }
  close(ends[1]);
  const bool arrived = ::read(ends[0], &spent, sizeof spent) == sizeof spent;
  close(ends[0]);
  wait(nullptr);
  if (!arrived) throw std::runtime_error(std::string("failed: ") + what.name);
  return spent;
}

cost least(const pattern &what, size_t count) {
  cost best = once(what, count);
  for (int i = 1; i < 5; ++i) {
    const cost next = once(what, count);
    best = {std::min(best.seconds, next.seconds), std::min(best.kibibytes, next.kibibytes)};
  }
  // The peak is known only to some pages, and a pattern may need no memory at all.
  best.kibibytes = std::max(best.kibibytes, 1024.0);
  return best;
}

} // namespace

int main(int argc, char **argv) try {
  for (const std::string &name : std::vector<std::string>(argv + 1, argv + argc)) {
    double worst_time = 0, worst_memory = 0;
    for (const pattern &each : patterns) {
      if (name != each.group) continue;
      const cost small = least(each, few), large = least(each, 10 * few);
      const double time = large.seconds / small.seconds, memory = large.kibibytes / small.kibibytes;
      std::fprintf(stderr, "%s, %s: time %.1f, memory %.1f\n", each.group, each.name, time, memory);
      worst_time = std::max(worst_time, time), worst_memory = std::max(worst_memory, memory);
    }
    if (worst_time == 0) throw std::runtime_error("unknown case " + name);
    std::printf("%s %f x\n%s_memory %f x\n", name.c_str(), worst_time, name.c_str(), worst_memory);
    std::fflush(stdout);
  }
} catch (const std::exception &e) {
  std::fprintf(stderr, "%s\n", e.what());
  return 1;
}
