// sycl_ext_oneapi_graph: arguments and command groups that can be changed after they are recorded.
#pragma once

#include <sycl/queue.hpp>

namespace sycl {
inline namespace ox_v2 {
namespace ext::oneapi::experimental {

template <typename ValueT>
class dynamic_parameter
    : public sycl::detail::reference<dynamic_parameter<ValueT>, oxsycl_dynamic_parameter> {
public:
  dynamic_parameter(const ValueT &initialValue) {
    sycl::detail::with_argument(initialValue, [&](auto... parts) {
      return oxsycl_dynamic_parameter_create(parts..., this->handle_.out());
    });
  }
  /// A parameter may be used in any graph.
  template <graph_state State>
  dynamic_parameter(const command_graph<State> &, const ValueT &initialValue)
      : dynamic_parameter(initialValue) {}

  void update(const ValueT &newValue) {
    sycl::detail::with_argument(newValue, [&](auto... parts) {
      return oxsycl_dynamic_parameter_set(this->handle_.get(), parts...);
    });
  }
};

class dynamic_command_group : public sycl::detail::reference<dynamic_command_group, oxsycl_graph> {
  template <class Dependent>
  using functions = std::vector<std::function<void(sycl::detail::late<handler, Dependent> &)>>;

public:
  /// Calls each of the functions once, now.
  template <graph_state State>
  dynamic_command_group(const command_graph<State> &graph,
                        const functions<command_graph<State>> &cgfList) {
    if (cgfList.empty())
      sycl::detail::fail(errc::invalid, "dynamic_command_group: the list of functions is empty");
    sycl::detail::check(
        oxsycl_graph_create_alternatives(sycl::detail::access::raw(graph), handle_.out()));
    auto recorder =
        sycl::detail::ask_object<queue, oxsycl_queue>(oxsycl_graph_get_queue, handle_.get());
    for (const auto &cgf : cgfList) recorder.submit(cgf);
  }

  std::size_t get_active_index() const {
    return sycl::detail::ask<std::size_t>(oxsycl_graph_get_active, handle_.get());
  }
  void set_active_index(std::size_t cgfIndex) {
    sycl::detail::check(oxsycl_graph_set_active(handle_.get(), cgfIndex));
  }
};

} // namespace ext::oneapi::experimental
} // namespace ox_v2
} // namespace sycl

template <typename ValueT>
struct std::hash<sycl::ext::oneapi::experimental::dynamic_parameter<ValueT>>
    : sycl::detail::reference_hash<sycl::ext::oneapi::experimental::dynamic_parameter<ValueT>> {};

template <>
struct std::hash<sycl::ext::oneapi::experimental::dynamic_command_group>
    : sycl::detail::reference_hash<sycl::ext::oneapi::experimental::dynamic_command_group> {};
