// SYCL 2020: "Queue class".
#pragma once

#include <sycl/context.hpp>
#include <sycl/handler.hpp>

namespace sycl {
inline namespace ox_v2 {

namespace property::queue {
struct in_order : detail::property_base<detail::property_key::in_order> {};
struct enable_profiling : detail::property_base<detail::property_key::enable_profiling> {};
} // namespace property::queue

namespace ext::oneapi::property::queue {
struct priority_low : sycl::detail::property_base<sycl::detail::property_key::priority_low> {};
struct priority_normal : sycl::detail::property_base<sycl::detail::property_key::priority_normal> {
};
struct priority_high : sycl::detail::property_base<sycl::detail::property_key::priority_high> {};
} // namespace ext::oneapi::property::queue

template <> struct is_property_of<property::queue::in_order, queue> : std::true_type {};
template <> struct is_property_of<property::queue::enable_profiling, queue> : std::true_type {};
template <>
struct is_property_of<ext::oneapi::property::queue::priority_low, queue> : std::true_type {};
template <>
struct is_property_of<ext::oneapi::property::queue::priority_normal, queue> : std::true_type {};
template <>
struct is_property_of<ext::oneapi::property::queue::priority_high, queue> : std::true_type {};

namespace info::queue {
struct context {
  using return_type = sycl::context;
  static return_type get(const oxsycl_queue *raw) { return detail::context_of(raw); }
};
struct device {
  using return_type = sycl::device;
  static return_type get(const oxsycl_queue *raw) { return detail::device_of(raw); }
};
} // namespace info::queue

namespace detail {

/// The C API's flag for a property, or 0 if it is not a property of queues.
template <class Property> constexpr std::uint64_t queue_flag() {
  namespace oneapi = ext::oneapi::property::queue;
  if (std::is_same_v<Property, property::queue::in_order>) return OXSYCL_QUEUE_FLAG_IN_ORDER;
  if (std::is_same_v<Property, property::queue::enable_profiling>)
    return OXSYCL_QUEUE_FLAG_PROFILING;
  if (std::is_same_v<Property, oneapi::priority_low>) return OXSYCL_QUEUE_FLAG_PRIORITY_LOW;
  if (std::is_same_v<Property, oneapi::priority_normal>) return OXSYCL_QUEUE_FLAG_PRIORITY_NORMAL;
  if (std::is_same_v<Property, oneapi::priority_high>) return OXSYCL_QUEUE_FLAG_PRIORITY_HIGH;
  return 0;
}

template <class... Properties> std::uint64_t queue_flags(const property_list &properties) {
  return ((properties.has_property<Properties>() ? queue_flag<Properties>() : 0) | ...);
}

/// `on_error` points to an async_handler, or is nullptr. Passing nullptr avoids compiling the code
/// that calls a handler.
template <class OnError>
oxsycl_queue_desc describe_queue(const context *ctx, const device *dev,
                                 [[maybe_unused]] OnError on_error,
                                 const property_list &properties) {
  auto desc = sized<oxsycl_queue_desc>();
  if (ctx) desc.context = access::raw(*ctx);
  if (dev) desc.device = access::raw(*dev);
  if constexpr (std::is_pointer_v<OnError>) set_async_handler(desc, *on_error);
  desc.default_handler = default_async_handler;
  namespace oneapi = ext::oneapi::property::queue;
  desc.flags =
      queue_flags<property::queue::in_order, property::queue::enable_profiling,
                  oneapi::priority_low, oneapi::priority_normal, oneapi::priority_high>(properties);
  return desc;
}

} // namespace detail

class queue : public detail::reference<queue, oxsycl_queue> {
  /// An event, a vector of events or a braced list of them.
  using events = detail::event_list;
  using braced_events = std::initializer_list<event>;
  template <class T, class List> using variable = ext::oneapi::experimental::device_global<T, List>;

public:
  queue() : queue(property_list()) {}
  explicit queue(const property_list &propList) { create(nullptr, nullptr, nullptr, propList); }
  explicit queue(const async_handler &asyncHandler, const property_list &propList = {}) {
    create(nullptr, nullptr, &asyncHandler, propList);
  }
  explicit queue(const device &syclDevice, const property_list &propList = {}) {
    create(nullptr, &syclDevice, nullptr, propList);
  }
  explicit queue(const device &syclDevice, const async_handler &asyncHandler,
                 const property_list &propList = {}) {
    create(nullptr, &syclDevice, &asyncHandler, propList);
  }
  explicit queue(const context &syclContext, const device &syclDevice,
                 const property_list &propList = {}) {
    create(&syclContext, &syclDevice, nullptr, propList);
  }
  explicit queue(const context &syclContext, const device &syclDevice,
                 const async_handler &asyncHandler, const property_list &propList = {}) {
    create(&syclContext, &syclDevice, &asyncHandler, propList);
  }

  template <typename Selector, detail::if_selector<Selector> = 0>
  explicit queue(const Selector &deviceSelector, const property_list &propList = {})
      : queue(device(deviceSelector), propList) {}
  template <typename Selector, detail::if_selector<Selector> = 0>
  explicit queue(const Selector &deviceSelector, const async_handler &asyncHandler,
                 const property_list &propList = {})
      : queue(device(deviceSelector), asyncHandler, propList) {}
  template <typename Selector, detail::if_selector<Selector> = 0>
  explicit queue(const context &syclContext, const Selector &deviceSelector,
                 const property_list &propList = {})
      : queue(syclContext, device(deviceSelector), propList) {}
  template <typename Selector, detail::if_selector<Selector> = 0>
  explicit queue(const context &syclContext, const Selector &deviceSelector,
                 const async_handler &asyncHandler, const property_list &propList = {})
      : queue(syclContext, device(deviceSelector), asyncHandler, propList) {}

  backend get_backend() const noexcept { return get_device().get_backend(); }
  context get_context() const { return detail::context_of(handle_.get()); }
  device get_device() const { return detail::device_of(handle_.get()); }
  bool is_in_order() const { return has_flag(OXSYCL_QUEUE_FLAG_IN_ORDER); }
  OXSYCL_DEPRECATED("SYCL 2020 has no host queue") bool is_host() const { return false; }

  template <typename Param> typename Param::return_type get_info() const {
    return Param::get(handle_.get());
  }
  template <typename Param> typename Param::return_type get_backend_info() const {
    detail::no_backend_info();
  }

  template <typename Property> bool has_property() const noexcept {
    return has_flag(detail::queue_flag<Property>());
  }
  template <typename Property> Property get_property() const {
    return detail::flag_property<Property>(has_property<Property>());
  }

  template <typename T> event submit(T &&cgf) {
    handler group(handle_.get());
    cgf(group);
    return group.submit();
  }
  /// SYCL lets an implementation leave the secondary queue unused, and this one does.
  template <typename T> event submit(T &&cgf, const queue & /*secondaryQueue*/) {
    return submit(cgf);
  }
  template <typename T> void ext_oxsycl_submit_without_event(T &&cgf) const {
    handler group(handle_.get());
    cgf(group);
    group.submit_without_event();
  }

  void wait() const { detail::check(oxsycl_queue_wait(handle_.get())); }
  void throw_asynchronous() const { detail::check(oxsycl_queue_throw_asynchronous(handle_.get())); }
  void wait_and_throw() const {
    wait();
    throw_asynchronous();
  }
  bool khr_empty() const { return detail::ask<bool>(oxsycl_queue_is_empty, handle_.get()); }
  bool ext_oneapi_empty() const { return khr_empty(); }
  /// Commands are issued as soon as their dependencies allow, so none is ever left to flush.
  void khr_flush() const {}

  template <typename KernelName = detail::unnamed, typename KernelType>
  event single_task(const KernelType &kernelFunc) {
    handler group(handle_.get());
    group.single_task<KernelName>(kernelFunc);
    return group.submit();
  }
  template <typename KernelName = detail::unnamed, typename KernelType>
  event single_task(events depEvents, const KernelType &kernelFunc) {
    handler group(handle_.get());
    group.depends_on(depEvents);
    group.single_task<KernelName>(kernelFunc);
    return group.submit();
  }
  /// sycl_ext_oneapi_kernel_properties.
  template <typename KernelName = detail::unnamed, typename KernelType, typename PropertyList,
            detail::if_properties<PropertyList> = 0>
  event single_task(const PropertyList &properties, const KernelType &kernelFunc) {
    return single_task<KernelName>(events(), properties, kernelFunc);
  }
  template <typename KernelName = detail::unnamed, typename KernelType, typename PropertyList,
            detail::if_properties<PropertyList> = 0>
  event single_task(events depEvents, const PropertyList &properties,
                    const KernelType &kernelFunc) {
    handler group(handle_.get());
    group.single_task<KernelName>(properties, kernelFunc);
    return submit_after(group, depEvents);
  }

  // `rest` may start with an event or a vector of them. A braced list needs its own overload.
#define OXSYCL_PARALLEL_FOR(Range, ...)                                                            \
  template <typename KernelName = detail::unnamed, __VA_ARGS__>                                    \
  event parallel_for(Range space, Rest &&...rest) {                                                \
    return launch<KernelName>(space, std::forward<Rest>(rest)...);                                 \
  }                                                                                                \
  template <typename KernelName = detail::unnamed, __VA_ARGS__>                                    \
  event parallel_for(Range space, braced_events depEvents, Rest &&...rest) {                       \
    return launch<KernelName>(space, depEvents, std::forward<Rest>(rest)...);                      \
  }
  OXSYCL_PARALLEL_FOR(range<1>, typename... Rest)
  OXSYCL_PARALLEL_FOR(range<2>, typename... Rest)
  OXSYCL_PARALLEL_FOR(range<3>, typename... Rest)
  OXSYCL_PARALLEL_FOR(nd_range<Dims>, int Dims, typename... Rest)
#undef OXSYCL_PARALLEL_FOR

  event memcpy(void *dest, const void *src, std::size_t numBytes, events depEvents = {}) {
    handler group(handle_.get());
    group.memcpy(dest, src, numBytes);
    return submit_after(group, depEvents);
  }
  template <typename T>
  event copy(const T *src, T *dest, std::size_t count, events depEvents = {}) {
    return memcpy(dest, src, detail::byte_count(range<1>(count), sizeof(T)), depEvents);
  }
  event memset(void *ptr, int value, std::size_t numBytes, events depEvents = {}) {
    return fill(ptr, static_cast<unsigned char>(value), numBytes, depEvents);
  }
  template <typename T>
  event fill(void *ptr, const T &pattern, std::size_t count, events depEvents = {}) {
    handler group(handle_.get());
    group.fill(ptr, pattern, count);
    return submit_after(group, depEvents);
  }
  event prefetch(const void *ptr, std::size_t numBytes, events depEvents = {}) {
    handler group(handle_.get());
    group.prefetch(ptr, numBytes);
    return submit_after(group, depEvents);
  }
  event mem_advise(const void *ptr, std::size_t numBytes, int advice, events depEvents = {}) {
    handler group(handle_.get());
    group.mem_advise(ptr, numBytes, advice);
    return submit_after(group, depEvents);
  }

  /// Copies between a placeholder accessor and another accessor, a pointer or a shared pointer.
  template <typename Src, typename Dest,
            detail::when<!detail::is_device_global<Src> && !detail::is_device_global<Dest>> = 0>
  event copy(Src src, Dest dest) {
    return submit([&](handler &group) { group.copy(src, dest); });
  }
  template <typename T, int D, access_mode Mode, target Target, access::placeholder P>
  event fill(accessor<T, D, Mode, Target, P> dest, const T &src) {
    return submit([&](handler &group) { group.fill(dest, src); });
  }
  template <typename T, int D, access_mode Mode, target Target, access::placeholder P>
  event update_host(accessor<T, D, Mode, Target, P> acc) {
    return submit([&](handler &group) {
      group.require(acc);
      group.update_host(acc);
    });
  }

  /// sycl_ext_oneapi_device_global.
  template <typename T, typename List>
  event memcpy(variable<T, List> &dest, const void *src, std::size_t numBytes = sizeof(T),
               std::size_t offset = 0, events depEvents = {}) {
    handler group(handle_.get());
    group.memcpy(dest, src, numBytes, offset);
    return submit_after(group, depEvents);
  }
  template <typename T, typename List>
  event memcpy(void *dest, const variable<T, List> &src, std::size_t numBytes = sizeof(T),
               std::size_t offset = 0, events depEvents = {}) {
    handler group(handle_.get());
    group.memcpy(dest, src, numBytes, offset);
    return submit_after(group, depEvents);
  }
  template <typename T, typename List>
  event copy(const std::remove_all_extents_t<T> *src, variable<T, List> &dest,
             std::size_t count = detail::element_count<T>, std::size_t startIndex = 0,
             events depEvents = {}) {
    handler group(handle_.get());
    group.copy(src, dest, count, startIndex);
    return submit_after(group, depEvents);
  }
  template <typename T, typename List>
  event copy(const variable<T, List> &src, std::remove_const_t<std::remove_all_extents_t<T>> *dest,
             std::size_t count = detail::element_count<T>, std::size_t startIndex = 0,
             events depEvents = {}) {
    handler group(handle_.get());
    group.copy(src, dest, count, startIndex);
    return submit_after(group, depEvents);
  }

  /// sycl_ext_oneapi_memcpy2d.
  event ext_oneapi_memcpy2d(void *dest, std::size_t destPitch, const void *src,
                            std::size_t srcPitch, std::size_t width, std::size_t height,
                            events depEvents = {}) {
    handler group(handle_.get());
    group.ext_oneapi_memcpy2d(dest, destPitch, src, srcPitch, width, height);
    return submit_after(group, depEvents);
  }
  template <typename T>
  event ext_oneapi_copy2d(const T *src, std::size_t srcPitch, T *dest, std::size_t destPitch,
                          std::size_t width, std::size_t height, events depEvents = {}) {
    handler group(handle_.get());
    group.ext_oneapi_copy2d(src, srcPitch, dest, destPitch, width, height);
    return submit_after(group, depEvents);
  }
  event ext_oneapi_memset2d(void *dest, std::size_t destPitch, int value, std::size_t width,
                            std::size_t height, events depEvents = {}) {
    handler group(handle_.get());
    group.ext_oneapi_memset2d(dest, destPitch, value, width, height);
    return submit_after(group, depEvents);
  }
  template <typename T>
  event ext_oneapi_fill2d(void *dest, std::size_t destPitch, const T &pattern, std::size_t width,
                          std::size_t height, events depEvents = {}) {
    handler group(handle_.get());
    group.ext_oneapi_fill2d(dest, destPitch, pattern, width, height);
    return submit_after(group, depEvents);
  }

  event ext_oneapi_submit_barrier() {
    handler group(handle_.get());
    group.ext_oneapi_barrier();
    return group.submit();
  }
  event ext_oneapi_submit_barrier(events waitList) {
    handler group(handle_.get());
    group.ext_oneapi_barrier(waitList);
    return group.submit();
  }

  template <class Graph> event ext_oneapi_graph(const Graph &graph, events depEvents = {}) {
    handler group(handle_.get());
    group.ext_oneapi_graph(graph);
    return submit_after(group, depEvents);
  }
  ext::oneapi::experimental::queue_state ext_oneapi_get_state() const {
    using state = ext::oneapi::experimental::queue_state;
    return recording() ? state::recording : state::executing;
  }
  template <class Graph = ext::oneapi::experimental::command_graph<>>
  Graph ext_oneapi_get_graph() const {
    auto graph = recording();
    if (!graph)
      detail::fail(
          errc::invalid,
          "ext_oneapi_get_graph: the queue is not recording; ask ext_oneapi_get_state first");
    return detail::access::make<Graph>(std::move(graph));
  }

private:
  friend struct detail::access;
  explicit queue(detail::handle<oxsycl_queue> owner) noexcept : reference(std::move(owner)) {}

  template <class OnError>
  void create(const context *ctx, const device *dev, OnError on_error,
              const property_list &properties) {
    const auto desc = detail::describe_queue(ctx, dev, on_error, properties);
    detail::check(oxsycl_queue_create(&desc, handle_.out()));
  }

  bool has_flag(std::uint64_t flag) const {
    return (detail::ask<std::uint64_t>(oxsycl_queue_get_flags, handle_.get()) & flag) != 0;
  }

  detail::handle<oxsycl_graph> recording() const {
    return detail::handle<oxsycl_graph>(
        detail::ask<oxsycl_graph *>(oxsycl_queue_get_recording, handle_.get()));
  }

  static event submit_after(handler &group, events depEvents) {
    group.depends_on(depEvents);
    return group.submit();
  }

  template <typename KernelName, typename Space, typename First, typename... Rest>
  event launch(const Space &space, First &&first, Rest &&...rest) {
    handler group(handle_.get());
    if constexpr (sizeof...(Rest) > 0 && std::is_convertible_v<First, events>) {
      group.depends_on(first);
      group.parallel_for<KernelName>(space, std::forward<Rest>(rest)...);
    } else {
      group.parallel_for<KernelName>(space, std::forward<First>(first),
                                     std::forward<Rest>(rest)...);
    }
    return group.submit();
  }

  // oneDPL keeps a flag and a function pointer in the place of a queue, so it must have room for
  // both.
  [[maybe_unused]] void *reserved_ = nullptr;
};

} // namespace ox_v2
} // namespace sycl

#define SYCL_KHR_QUEUE_EMPTY_QUERY 1
#define SYCL_KHR_QUEUE_FLUSH 1
#define SYCL_EXT_ONEAPI_QUEUE_EMPTY 1
#define SYCL_EXT_ONEAPI_QUEUE_PRIORITY 1

template <> struct std::hash<sycl::queue> : sycl::detail::reference_hash<sycl::queue> {};
