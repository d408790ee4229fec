// sycl_ext_oneapi_enqueue_functions: submission that makes no event.
#pragma once

#include <sycl/ext/oneapi/properties.hpp>
#include <sycl/queue.hpp>

#define SYCL_EXT_ONEAPI_ENQUEUE_FUNCTIONS 1

namespace sycl {
inline namespace ox_v2 {
namespace detail {

template <class Target>
using if_queue_or_handler =
    when<std::is_same_v<std::decay_t<Target>, queue> || std::is_same_v<Target, handler &>>;

/// Runs `command` on the given handler, or on a new handler of the given queue.
template <class Command> void enqueue(handler &group, Command command) { command(group); }
template <class Command> void enqueue(const queue &q, Command command) {
  q.ext_oxsycl_submit_without_event(command);
}

/// `rest` holds the arguments of a sycl::kernel, or the reductions of a functor.
template <class Name, class Target, class Space, class Kernel, class... Rest>
void enqueue_kernel(Target &target, const Space &space, const Kernel &k, Rest &&...rest) {
  enqueue(target, [&](handler &group) {
    if constexpr (std::is_same_v<Kernel, kernel>) {
      group.set_args(rest...);
      group.parallel_for(space, k);
    } else {
      group.parallel_for<Name>(space, std::forward<Rest>(rest)..., k);
    }
  });
}

} // namespace detail

namespace ext::oneapi::experimental {

template <typename Range, typename Properties = empty_properties_t>
class launch_config : public sycl::detail::scratch_request<Properties> {
public:
  launch_config(Range space, Properties list = {})
      : sycl::detail::scratch_request<Properties>(list), space_(space) {}
  const Range &get_range() const noexcept { return space_; }

private:
  Range space_;
};

template <typename CommandGroupFunc> void submit(const queue &q, CommandGroupFunc &&cgf) {
  q.ext_oxsycl_submit_without_event(cgf);
}
template <typename CommandGroupFunc, typename Properties>
void submit(const queue &q, Properties, CommandGroupFunc &&cgf) {
  q.ext_oxsycl_submit_without_event(cgf);
}
template <typename CommandGroupFunc> event submit_with_event(queue q, CommandGroupFunc &&cgf) {
  return q.submit(cgf);
}
template <typename CommandGroupFunc, typename Properties>
event submit_with_event(queue q, Properties, CommandGroupFunc &&cgf) {
  return q.submit(cgf);
}

// In all of these, `target` is a queue or a handler.
#define OXSYCL_TARGET typename Target, sycl::detail::if_queue_or_handler<Target> = 0
#define OXSYCL_KERNEL                                                                              \
  typename KernelName = sycl::detail::unnamed, OXSYCL_TARGET, typename Kernel, typename... Rest

template <OXSYCL_KERNEL> void single_task(Target &&target, const Kernel &k, Rest &&...args) {
  sycl::detail::enqueue(target, [&](handler &group) {
    group.set_args(args...);
    group.single_task<KernelName>(k);
  });
}

template <OXSYCL_KERNEL>
void parallel_for(Target &&target, range<1> space, const Kernel &k, Rest &&...rest) {
  sycl::detail::enqueue_kernel<KernelName>(target, space, k, std::forward<Rest>(rest)...);
}
template <OXSYCL_KERNEL>
void parallel_for(Target &&target, range<2> space, const Kernel &k, Rest &&...rest) {
  sycl::detail::enqueue_kernel<KernelName>(target, space, k, std::forward<Rest>(rest)...);
}
template <OXSYCL_KERNEL>
void parallel_for(Target &&target, range<3> space, const Kernel &k, Rest &&...rest) {
  sycl::detail::enqueue_kernel<KernelName>(target, space, k, std::forward<Rest>(rest)...);
}
template <OXSYCL_KERNEL, int D, typename Properties>
void parallel_for(Target &&target, launch_config<range<D>, Properties> config, const Kernel &k,
                  Rest &&...rest) {
  using name = typename sycl::detail::launch_name<KernelName, Properties, Kernel>::type;
  sycl::detail::enqueue_kernel<name>(target, config.get_range(), k, std::forward<Rest>(rest)...);
}

template <OXSYCL_KERNEL, int D>
void nd_launch(Target &&target, nd_range<D> space, const Kernel &k, Rest &&...rest) {
  sycl::detail::enqueue_kernel<KernelName>(target, space, k, std::forward<Rest>(rest)...);
}
template <OXSYCL_KERNEL, int D, typename Properties>
void nd_launch(Target &&target, launch_config<nd_range<D>, Properties> config, const Kernel &k,
               Rest &&...rest) {
  using name = typename sycl::detail::launch_name<KernelName, Properties, Kernel>::type;
  if constexpr (!sycl::detail::asks_for_scratch<Properties>) {
    sycl::detail::enqueue_kernel<name>(target, config.get_range(), k, std::forward<Rest>(rest)...);
  } else {
    sycl::detail::enqueue(target, [&](handler &group) {
      if constexpr (std::is_same_v<Kernel, kernel>)
        sycl::detail::launch_with_scratch(
            sycl::detail::access::raw(group), config.bytes,
            [&](auto &&...args) { experimental::nd_launch(group, config.get_range(), k, args...); },
            rest...);
      else
        group.parallel_for<name>(config.get_range(),
                                 properties{work_group_scratch_size(config.bytes)},
                                 std::forward<Rest>(rest)..., k);
    });
  }
}

template <OXSYCL_TARGET>
void memcpy(Target &&target, void *dest, const void *src, std::size_t numBytes) {
  sycl::detail::enqueue(target, [&](handler &group) { group.memcpy(dest, src, numBytes); });
}
template <typename T, OXSYCL_TARGET>
void copy(Target &&target, const T *src, T *dest, std::size_t count) {
  sycl::detail::enqueue(target, [&](handler &group) { group.copy(src, dest, count); });
}
template <OXSYCL_TARGET> void memset(Target &&target, void *ptr, int value, std::size_t numBytes) {
  sycl::detail::enqueue(target, [&](handler &group) { group.memset(ptr, value, numBytes); });
}
template <typename T, OXSYCL_TARGET>
void fill(Target &&target, T *ptr, const T &pattern, std::size_t count) {
  sycl::detail::enqueue(target, [&](handler &group) { group.fill(ptr, pattern, count); });
}
template <OXSYCL_TARGET> void prefetch(Target &&target, const void *ptr, std::size_t numBytes) {
  sycl::detail::enqueue(target, [&](handler &group) { group.prefetch(ptr, numBytes); });
}
template <OXSYCL_TARGET>
void mem_advise(Target &&target, const void *ptr, std::size_t numBytes, int advice) {
  sycl::detail::enqueue(target, [&](handler &group) { group.mem_advise(ptr, numBytes, advice); });
}
template <OXSYCL_TARGET> void barrier(Target &&target) {
  sycl::detail::enqueue(target, [](handler &group) { group.ext_oneapi_barrier(); });
}
template <OXSYCL_TARGET> void partial_barrier(Target &&target, sycl::detail::event_list events) {
  sycl::detail::enqueue(target, [&](handler &group) { group.ext_oneapi_barrier(events); });
}

#undef OXSYCL_KERNEL
#undef OXSYCL_TARGET

} // namespace ext::oneapi::experimental
} // namespace ox_v2
} // namespace sycl
