// sycl_ext_oneapi_graph: commands recorded once and replayed.
#pragma once

#include <sycl/ext/oneapi/enqueue_functions.hpp>
#include <sycl/ext/oneapi/graph_dynamic.hpp>

#include <cerrno>
#include <cstdio>

#define SYCL_EXT_ONEAPI_GRAPH 1

namespace sycl {
inline namespace ox_v2 {
namespace ext::oneapi::experimental {

enum class node_type : std::uint32_t {
  empty = OXSYCL_NODE_KIND_EMPTY,
  subgraph = OXSYCL_NODE_KIND_GRAPH,
  kernel = OXSYCL_NODE_KIND_KERNEL,
  memcpy = OXSYCL_NODE_KIND_COPY,
  memfill = OXSYCL_NODE_KIND_FILL,
  prefetch = OXSYCL_NODE_KIND_PREFETCH,
  memadvise = OXSYCL_NODE_KIND_ADVISE,
  ext_oneapi_barrier = OXSYCL_NODE_KIND_BARRIER,
  host_task = OXSYCL_NODE_KIND_HOST_TASK,
  async_malloc = OXSYCL_NODE_KIND_ALLOCATE,
  async_free = OXSYCL_NODE_KIND_FREE,
  /// No node reports this type, because a memset is recorded as a fill of bytes.
  memset = 1000
};

class node {
public:
  node() = delete;

  node_type get_type() const {
    return static_cast<node_type>(
        sycl::detail::ask<std::uint32_t>(oxsycl_graph_get_node_kind, handle_.get(), state_));
  }
  template <class Node = node> std::vector<Node> get_predecessors() const {
    return neighbours<Node>(oxsycl_graph_get_predecessors);
  }
  template <class Node = node> std::vector<Node> get_successors() const {
    return neighbours<Node>(oxsycl_graph_get_successors);
  }

  static node get_node_from_event(const event &nodeEvent) {
    node found({}, 0);
    sycl::detail::check(oxsycl_event_get_node(sycl::detail::access::raw(nodeEvent),
                                              found.handle_.out(), &found.state_));
    return found;
  }

  template <int Dimensions> void update_nd_range(nd_range<Dimensions> executionRange) {
    auto global = executionRange.get_global_range(), local = executionRange.get_local_range();
    sycl::detail::check(
        oxsycl_graph_set_node_range(handle_.get(), state_, Dimensions, &global[0], &local[0]));
  }
  template <int Dimensions> void update_range(range<Dimensions> executionRange) {
    sycl::detail::check(oxsycl_graph_set_node_range(handle_.get(), state_, Dimensions,
                                                    &executionRange[0], nullptr));
  }

  friend bool operator==(const node &lhs, const node &rhs) {
    return lhs.handle_.get() == rhs.handle_.get() && lhs.state_ == rhs.state_;
  }
  friend bool operator!=(const node &lhs, const node &rhs) { return !(lhs == rhs); }

private:
  friend struct sycl::detail::access;
  node(sycl::detail::handle<oxsycl_graph> graph, std::size_t index)
      : handle_(std::move(graph)), state_(index) {}

  template <class Node, class Query> std::vector<Node> neighbours(Query query) const {
    std::vector<Node> nodes;
    for (std::size_t index : sycl::detail::ask_list<std::size_t>(query, handle_.get(), state_))
      nodes.push_back(node(handle_, index));
    return nodes;
  }

  sycl::detail::handle<oxsycl_graph> handle_;
  std::size_t state_;
};

namespace property::graph {
struct updatable : sycl::detail::property_base<sycl::detail::property_key::graph_updatable> {};
// These ask for checks to be skipped, or promise what is always required, so they change nothing.
struct no_cycle_check : sycl::detail::property_base<sycl::detail::property_key::graph_hint> {};
struct assume_buffer_outlives_graph
    : sycl::detail::property_base<sycl::detail::property_key::graph_hint> {};
struct enable_profiling : sycl::detail::property_base<sycl::detail::property_key::graph_hint> {};
} // namespace property::graph

namespace property::node {
/// It takes nodes, or one vector of them.
template <class... Nodes>
struct depends_on : sycl::detail::property_base<sycl::detail::property_key::node_depends_on> {
  depends_on(Nodes... predecessors) : nodes{std::move(predecessors)...} {}
  std::vector<sycl::detail::late<experimental::node, void(Nodes...)>> nodes;

private:
  friend struct sycl::detail::access;
  using list = decltype(nodes);

  friend sycl::detail::property_values values_of(const depends_on &property) {
    return {nullptr, {}, sycl::detail::shared_value::of(property.nodes)};
  }
  explicit depends_on(const sycl::detail::property_values &values)
      : nodes(values.other.get<list>()) {}
};
struct depends_on_all_leaves
    : sycl::detail::property_base<sycl::detail::property_key::node_depends_on_all_leaves> {};
} // namespace property::node

} // namespace ext::oneapi::experimental
} // namespace ox_v2
} // namespace sycl

namespace sycl {
inline namespace ox_v2 {
namespace detail {

/// The property list of a new node.
template <class Node> struct node_properties {
  std::vector<Node> predecessors;
  bool after_all_leaves = false;

  template <class... Properties> node_properties(const Properties &...properties) {
    (add(properties), ...);
  }

private:
  void add(ext::oneapi::experimental::property::node::depends_on_all_leaves) {
    after_all_leaves = true;
  }
  template <class... Nodes>
  void add(const ext::oneapi::experimental::property::node::depends_on<Nodes...> &more) {
    predecessors.insert(predecessors.end(), more.nodes.begin(), more.nodes.end());
  }
  void add(const property_list &list) {
    namespace property = ext::oneapi::experimental::property::node;
    using depends_on = property::depends_on<Node>;
    if (list.has_property<depends_on>()) add(list.get_property<depends_on>());
    if (list.has_property<property::depends_on_all_leaves>()) after_all_leaves = true;
  }
};

template <ext::oneapi::experimental::graph_state State>
using raw_graph = std::conditional_t<State == ext::oneapi::experimental::graph_state::modifiable,
                                     oxsycl_graph, oxsycl_executable_graph>;

} // namespace detail
} // namespace ox_v2
} // namespace sycl

namespace sycl {
inline namespace ox_v2 {
namespace ext::oneapi::experimental {

/// An executable graph can only be copied, submitted and updated.
template <graph_state State>
class command_graph
    : public sycl::detail::reference<command_graph<State>, sycl::detail::raw_graph<State>> {
  using access = sycl::detail::access;
  using base = sycl::detail::reference<command_graph, sycl::detail::raw_graph<State>>;
  using nodes = std::vector<sycl::detail::late<node, command_graph>>;
  using properties = sycl::detail::node_properties<typename nodes::value_type>;

public:
  command_graph(const context &syclContext, const device &syclDevice, const property_list & = {}) {
    sycl::detail::check(oxsycl_graph_create(access::raw(syclContext), access::raw(syclDevice), 0,
                                            this->handle_.out()));
  }
  explicit command_graph(const queue &syclQueue, const property_list & = {})
      : command_graph(syclQueue.get_context(), syclQueue.get_device()) {}
  explicit command_graph(const device &syclDevice, const property_list & = {})
      : command_graph(syclDevice.get_platform().khr_get_default_context(), syclDevice) {}

  auto finalize(const property_list &propList = {}) const {
    const std::uint64_t flags =
        propList.has_property<property::graph::updatable>() ? OXSYCL_FINALIZE_FLAG_UPDATABLE : 0;
    using executable = sycl::detail::late<command_graph<graph_state::executable>, command_graph>;
    return sycl::detail::ask_object<executable, oxsycl_executable_graph>(oxsycl_graph_finalize,
                                                                         raw(), flags);
  }

  // A braced list of one node goes to this overload.
  void update(const node &changed) { update(nodes{changed}); }
  void update(const nodes &changed) {
    std::vector<sycl::detail::late<std::size_t, command_graph>> numbers;
    for (const node &n : changed) {
      if (access::raw(n) != access::raw(changed[0]))
        sycl::detail::fail(errc::invalid, "update: the nodes are of different graphs");
      numbers.push_back(access::state(n));
    }
    if (changed.empty()) return;
    sycl::detail::check(oxsycl_executable_graph_update_nodes(
        this->handle_.get(), access::raw(changed[0]), numbers.data(), numbers.size()));
  }
  template <graph_state Source> void update(const command_graph<Source> &source) {
    sycl::detail::check(oxsycl_executable_graph_update(this->handle_.get(), access::raw(source)));
  }

  /// The size of the graph's own allocations. Only an executable graph has it.
  std::size_t get_required_mem_size() const {
    return sycl::detail::ask<std::size_t>(oxsycl_executable_graph_get_memory_size,
                                          this->handle_.get());
  }

  void begin_recording(const queue &recordingQueue, const property_list & = {}) {
    sycl::detail::check(oxsycl_graph_begin_recording(raw(), access::raw(recordingQueue)));
  }
  template <class Queue = queue>
  void begin_recording(const std::vector<Queue> &recordingQueues, const property_list & = {}) {
    for (const queue &q : recordingQueues) begin_recording(q);
  }
  void end_recording() { sycl::detail::check(oxsycl_graph_end_recording(raw(), nullptr)); }
  void end_recording(const queue &recordingQueue) {
    sycl::detail::check(oxsycl_graph_end_recording(raw(), access::raw(recordingQueue)));
  }
  template <class Queue = queue> void end_recording(const std::vector<Queue> &recordingQueues) {
    for (const queue &q : recordingQueues) end_recording(q);
  }

  node add(properties propList = {}) {
    return add([](handler &) {}, std::move(propList));
  }
  template <typename T, sycl::detail::when<std::is_invocable_v<T &, handler &>> = 0>
  node add(T cgf, properties propList = {}) {
    return add_after(propList, [&] {
      auto recorder = sycl::detail::ask_object<queue, oxsycl_queue>(oxsycl_graph_get_queue, raw());
      return node::get_node_from_event(recorder.submit(cgf));
    });
  }
  node add(const sycl::detail::late<dynamic_command_group, command_graph> &dynamicCG,
           properties propList = {}) {
    return add_after(propList, [&] {
      return access::make<node>(this->handle_,
                                sycl::detail::ask<std::size_t>(oxsycl_graph_add_alternatives, raw(),
                                                               access::raw(dynamicCG)));
    });
  }
  void make_edge(const node &src, const node &dest) {
    sycl::detail::check(oxsycl_graph_add_edge(raw(), index_of(src), index_of(dest)));
  }

  nodes get_nodes() const {
    nodes all;
    const auto count = sycl::detail::ask<std::size_t>(oxsycl_graph_get_node_count, raw());
    for (std::size_t i = 0; i < count; ++i) all.push_back(access::make<node>(this->handle_, i));
    return all;
  }
  nodes get_root_nodes() const {
    nodes roots;
    for (const auto &n : get_nodes())
      if (n.get_predecessors().empty()) roots.push_back(n);
    return roots;
  }

  /// Writes the graph in Graphviz's DOT language.
  void print_graph(const std::string &path, bool /*verbose*/ = false) const {
    if (path.size() < 4 || path.compare(path.size() - 4, 4, ".dot") != 0)
      sycl::detail::fail(errc::invalid, "print_graph: the path must end in .dot");
    const char *const kinds[] = {"empty",  "graph",   "kernel",    "copy",     "fill", "prefetch",
                                 "advise", "barrier", "host task", "allocate", "free"};
    std::string text = "digraph {\n";
    for (const auto &n : get_nodes()) {
      const std::string name = std::to_string(access::state(n));
      const auto kind = static_cast<std::size_t>(n.get_type());
      text.append("  ").append(name).append(" [label=\"").append(name).append(": ");
      text.append(kind < std::size(kinds) ? kinds[kind] : "command").append("\"]\n");
      for (const node &next : n.get_successors())
        text.append("  ")
            .append(name)
            .append(" -> ")
            .append(std::to_string(access::state(next)))
            .append("\n");
    }
    std::FILE *file = std::fopen(path.c_str(), "w");
    const bool written = file && std::fprintf(file, "%s}\n", text.c_str()) >= 0;
    if (!file || std::fclose(file) != 0 || !written)
      throw exception(errc::invalid, "print_graph: cannot write " + path + ": " +
                                         std::generic_category().message(errno));
  }

private:
  friend struct sycl::detail::access;
  explicit command_graph(sycl::detail::handle<sycl::detail::raw_graph<State>> owner)
      : base(std::move(owner)) {}

  auto *raw() const {
    static_assert(State == graph_state::modifiable, "call this on the graph that was finalized");
    return this->handle_.get();
  }

  template <class Make> node add_after(properties &propList, Make make) {
    for (const node &before : propList.predecessors) index_of(before);
    if (propList.after_all_leaves)
      for (std::size_t leaf : sycl::detail::ask_list<std::size_t>(oxsycl_graph_get_leaves, raw()))
        propList.predecessors.push_back(access::make<node>(this->handle_, leaf));
    node added = make();
    for (const node &before : propList.predecessors) make_edge(before, added);
    return added;
  }

  std::size_t index_of(const node &n) const {
    if (access::raw(n) != raw())
      sycl::detail::fail(
          errc::invalid,
          "command_graph: the node is another graph's; add that graph as a sub-graph instead");
    return access::state(n);
  }
};

template <class Target, graph_state State, sycl::detail::if_queue_or_handler<Target> = 0>
void execute_graph(Target &&target, const command_graph<State> &graph) {
  sycl::detail::enqueue(target, [&](handler &group) { group.ext_oneapi_graph(graph); });
}

} // namespace ext::oneapi::experimental
} // namespace ox_v2
} // namespace sycl

template <sycl::ext::oneapi::experimental::graph_state State>
struct std::hash<sycl::ext::oneapi::experimental::command_graph<State>>
    : sycl::detail::reference_hash<sycl::ext::oneapi::experimental::command_graph<State>> {};

template <> struct std::hash<sycl::ext::oneapi::experimental::node> {
  std::size_t operator()(const sycl::ext::oneapi::experimental::node &n) const noexcept {
    return reinterpret_cast<std::uintptr_t>(sycl::detail::access::raw(n)) +
           sycl::detail::access::state(n);
  }
};
