// SYCL 2020: "Command group handler class".
#pragma once

#include <sycl/detail/launch/scratch_memory.hpp>
#include <sycl/detail/runtime/command_parts.hpp>
#include <sycl/event.hpp>
#include <sycl/interop_handle.hpp>
#include <sycl/nd_range.hpp>

#include <memory>

namespace sycl {
inline namespace ox_v2 {

class handler {
  template <class Accessor>
  using if_bound =
      detail::when<detail::argument_kind<Accessor>::value == OXSYCL_ARGUMENT_KIND_ACCESSOR>;
  template <class T, class List> using variable = ext::oneapi::experimental::device_global<T, List>;
  template <class Name, class List, class... Rest>
  using name_for = typename detail::launch_name<Name, List, Rest...>::type;

public:
  handler(const handler &) = delete;
  handler &operator=(const handler &) = delete;
  ~handler() {
    if (handle_.raw) oxsycl_handler_discard(handle_.raw);
  }

  template <typename T, int D, access_mode Mode, target Target, access::placeholder P>
  void require(const accessor<T, D, Mode, Target, P> &acc) {
    if (auto *raw = detail::handle_of(acc)) detail::check(oxsycl_handler_require(handle_.raw, raw));
  }

  /// Takes an event, a vector of events or a braced list of them.
  void depends_on(detail::event_list depEvents) {
    for (const event &e : depEvents)
      detail::check(oxsycl_handler_depend_on(handle_.raw, detail::access::raw(e)));
  }

  template <typename T> void set_arg(int argIndex, T &&arg) {
    if (argIndex < 0)
      detail::fail(errc::kernel_argument,
                   "set_arg: the index is negative; the first argument is 0");
    detail::set_argument(handle_.raw, static_cast<std::size_t>(argIndex), arg);
  }
  template <typename... Ts> void set_args(Ts &&...args) {
    [[maybe_unused]] int index = 0;
    (set_arg(index++, args), ...);
  }

  /// `kernelFunc` may also be a `sycl::kernel`, as may the last argument of `parallel_for`.
  template <typename KernelName = detail::unnamed, typename KernelType>
  void single_task(const KernelType &kernelFunc) {
    if constexpr (std::is_same_v<KernelType, kernel>) {
      detail::check(oxsycl_handler_set_kernel(handle_.raw, detail::access::raw(kernelFunc)));
    } else {
      state_.locals.refuse_in(kernelFunc);
      detail::launch_single_task<KernelName>(handle_.raw, kernelFunc);
    }
  }

  /// sycl_ext_oneapi_kernel_properties. `parallel_for` takes the properties first in `rest`.
  template <typename KernelName = detail::unnamed, typename KernelType, typename PropertyList,
            detail::if_properties<PropertyList> = 0>
  void single_task(const PropertyList &, const KernelType &kernelFunc) {
    single_task<name_for<KernelName, PropertyList, KernelType>>(kernelFunc);
  }

  // There is an overload for each number of dimensions, so that a number or a braced list converts
  // to the range.
  template <typename KernelName = detail::unnamed, typename... Rest>
  void parallel_for(range<1> numWorkItems, Rest &&...rest) {
    over_range<KernelName>(numWorkItems, std::forward<Rest>(rest)...);
  }
  template <typename KernelName = detail::unnamed, typename... Rest>
  void parallel_for(range<2> numWorkItems, Rest &&...rest) {
    over_range<KernelName>(numWorkItems, std::forward<Rest>(rest)...);
  }
  template <typename KernelName = detail::unnamed, typename... Rest>
  void parallel_for(range<3> numWorkItems, Rest &&...rest) {
    over_range<KernelName>(numWorkItems, std::forward<Rest>(rest)...);
  }

  template <typename KernelName = detail::unnamed, int Dimensions, typename... Rest>
  void parallel_for(nd_range<Dimensions> executionRange, Rest &&...rest) {
    if constexpr (detail::starts_with_properties<Rest...>) {
      with_properties<KernelName>(executionRange, std::forward<Rest>(rest)...);
    } else if constexpr (detail::starts_with<kernel, Rest...>) {
      detail::set_nd_range(handle_.raw, executionRange.get_global_range(),
                           executionRange.get_local_range());
      single_task(rest...);
    } else {
      detail::launch_nd_range<KernelName>(handle_.raw, executionRange, std::forward<Rest>(rest)...);
    }
  }

  template <typename KernelName = detail::unnamed, typename WorkgroupFunctionType, int Dimensions>
  void parallel_for_work_group(range<Dimensions> numWorkGroups,
                               const WorkgroupFunctionType &kernelFunc) {
    detail::launch_work_groups<KernelName>(handle_.raw, numWorkGroups, kernelFunc);
  }
  template <typename KernelName = detail::unnamed, typename WorkgroupFunctionType, int Dimensions>
  void parallel_for_work_group(range<Dimensions> numWorkGroups, range<Dimensions> workGroupSize,
                               const WorkgroupFunctionType &kernelFunc) {
    detail::launch_work_groups<KernelName>(handle_.raw, numWorkGroups, workGroupSize, kernelFunc);
  }
  template <typename KernelName = detail::unnamed, typename WorkgroupFunctionType, int Dimensions,
            typename PropertyList, detail::if_properties<PropertyList> = 0>
  void parallel_for_work_group(range<Dimensions> numWorkGroups, const PropertyList &,
                               const WorkgroupFunctionType &kernelFunc) {
    parallel_for_work_group<name_for<KernelName, PropertyList>>(numWorkGroups, kernelFunc);
  }
  template <typename KernelName = detail::unnamed, typename WorkgroupFunctionType, int Dimensions,
            typename PropertyList, detail::if_properties<PropertyList> = 0>
  void parallel_for_work_group(range<Dimensions> numWorkGroups, range<Dimensions> workGroupSize,
                               const PropertyList &, const WorkgroupFunctionType &kernelFunc) {
    parallel_for_work_group<name_for<KernelName, PropertyList>>(numWorkGroups, workGroupSize,
                                                                kernelFunc);
  }

  template <typename T> void host_task(T &&hostTaskCallable) {
    detail::give_host_task(oxsycl_handler_set_host_task, handle_.raw,
                           std::forward<T>(hostTaskCallable));
  }

  /// sycl_ext_codeplay_enqueue_native_command. The callable takes an `interop_handle`.
  template <typename Func> void ext_codeplay_enqueue_native_command(Func &&interopCallable) {
    detail::give_host_task<true>(oxsycl_handler_set_host_task, handle_.raw,
                                 std::forward<Func>(interopCallable));
  }

  void memcpy(void *dest, const void *src, std::size_t numBytes) {
    detail::check(oxsycl_handler_memcpy(handle_.raw, dest, src, numBytes));
  }
  template <typename T> void copy(const T *src, T *dest, std::size_t count) {
    memcpy(dest, src, detail::byte_count(range<1>(count), sizeof(T)));
  }
  void memset(void *ptr, int value, std::size_t numBytes) {
    fill(ptr, static_cast<unsigned char>(value), numBytes);
  }
  template <typename T> void fill(void *ptr, const T &pattern, std::size_t count) {
    fill_region(detail::region_at(ptr, detail::byte_count(range<1>(count), sizeof(T))), pattern);
  }
  void prefetch(const void *ptr, std::size_t numBytes) {
    detail::check(oxsycl_handler_prefetch(handle_.raw, ptr, numBytes));
  }
  void mem_advise(const void *ptr, std::size_t numBytes, int advice) {
    detail::check(oxsycl_handler_advise(handle_.raw, ptr, numBytes, advice));
  }

  template <typename Src, typename DestT, if_bound<Src> = 0>
  void copy(const Src &src, DestT *dest) {
    copy_region(detail::region_at(dest, src.byte_size()), detail::region_of(src));
  }
  template <typename SrcT, typename Dest, if_bound<Dest> = 0>
  void copy(const SrcT *src, const Dest &dest) {
    copy_region(written(dest), detail::region_at(src, dest.byte_size()));
  }
  template <typename Src, typename Dest, if_bound<Src> = 0, if_bound<Dest> = 0>
  void copy(const Src &src, const Dest &dest) {
    copy_region(written(dest), detail::region_of(src));
  }
  template <typename Src, typename DestT, if_bound<Src> = 0>
  void copy(const Src &src, std::shared_ptr<DestT> dest) {
    copy(src, dest.get());
    keep_alive(std::move(dest));
  }
  template <typename SrcT, typename Dest, if_bound<Dest> = 0>
  void copy(std::shared_ptr<SrcT> src, const Dest &dest) {
    copy(src.get(), dest);
    keep_alive(std::move(src));
  }
  template <typename Accessor, if_bound<Accessor> = 0> void update_host(const Accessor &acc) {
    detail::check(oxsycl_handler_update_host(handle_.raw, detail::handle_of(acc)));
  }
  template <typename Dest, if_bound<Dest> = 0>
  void fill(const Dest &dest, const typename Dest::value_type &src) {
    fill_region(written(dest), src);
  }

  /// sycl_ext_oneapi_device_global.
  template <typename T, typename List>
  void memcpy(variable<T, List> &dest, const void *src, std::size_t numBytes = sizeof(T),
              std::size_t offset = 0) {
    detail::check(
        oxsycl_handler_copy_to_variable(handle_.raw, &dest, sizeof(T), offset, src, numBytes));
  }
  template <typename T, typename List>
  void memcpy(void *dest, const variable<T, List> &src, std::size_t numBytes = sizeof(T),
              std::size_t offset = 0) {
    detail::check(
        oxsycl_handler_copy_from_variable(handle_.raw, dest, &src, sizeof(T), offset, numBytes));
  }
  template <typename T, typename List>
  void copy(const std::remove_all_extents_t<T> *src, variable<T, List> &dest,
            std::size_t count = detail::element_count<T>, std::size_t startIndex = 0) {
    memcpy(dest, src, detail::element_bytes<T>(count), detail::element_bytes<T>(startIndex));
  }
  template <typename T, typename List>
  void copy(const variable<T, List> &src, std::remove_const_t<std::remove_all_extents_t<T>> *dest,
            std::size_t count = detail::element_count<T>, std::size_t startIndex = 0) {
    memcpy(dest, src, detail::element_bytes<T>(count), detail::element_bytes<T>(startIndex));
  }

  /// sycl_ext_oneapi_memcpy2d. The templates count pitches and widths in elements.
  void ext_oneapi_memcpy2d(void *dest, std::size_t destPitch, const void *src, std::size_t srcPitch,
                           std::size_t width, std::size_t height) {
    copy_region(detail::rectangle_at(dest, destPitch, width, height, 1),
                detail::rectangle_at(src, srcPitch, width, height, 1));
  }
  template <typename T>
  void ext_oneapi_copy2d(const T *src, std::size_t srcPitch, T *dest, std::size_t destPitch,
                         std::size_t width, std::size_t height) {
    copy_region(detail::rectangle_at(dest, destPitch, width, height, sizeof(T)),
                detail::rectangle_at(src, srcPitch, width, height, sizeof(T)));
  }
  void ext_oneapi_memset2d(void *dest, std::size_t destPitch, int value, std::size_t width,
                           std::size_t height) {
    ext_oneapi_fill2d(dest, destPitch, static_cast<unsigned char>(value), width, height);
  }
  template <typename T>
  void ext_oneapi_fill2d(void *dest, std::size_t destPitch, const T &pattern, std::size_t width,
                         std::size_t height) {
    fill_region(detail::rectangle_at(dest, destPitch, width, height, sizeof(T)), pattern);
  }

  /// sycl_ext_oneapi_enqueue_barrier. With a list, it waits for those events only.
  void ext_oneapi_barrier() { detail::check(oxsycl_handler_set_barrier(handle_.raw)); }
  void ext_oneapi_barrier(detail::event_list waitList) {
    if (waitList.begin() == waitList.end()) return;
    depends_on(waitList);
    ext_oneapi_barrier();
  }

  template <ext::oneapi::experimental::graph_state State>
  void ext_oneapi_graph(const ext::oneapi::experimental::command_graph<State> &graph) {
    static_assert(State == ext::oneapi::experimental::graph_state::executable,
                  "submit what the graph's finalize() returns");
    detail::check(oxsycl_handler_set_graph(handle_.raw, detail::access::raw(graph)));
  }

  // These are defined beside kernel_bundle and specialization_id.
  inline void use_kernel_bundle(const kernel_bundle<bundle_state::executable> &execBundle);
  template <auto &SpecName>
  void set_specialization_constant(
      typename std::remove_reference_t<decltype(SpecName)>::value_type value);
  template <auto &SpecName>
  typename std::remove_reference_t<decltype(SpecName)>::value_type get_specialization_constant();

private:
  friend struct detail::access;
  friend class queue;

  explicit handler(const oxsycl_queue *queue) : state_{queue, {}} {
    detail::check(oxsycl_handler_create(queue, &handle_.raw));
  }

  event submit() {
    return detail::ask_object<event, oxsycl_event>(oxsycl_handler_submit,
                                                   detail::replace(handle_.raw, nullptr));
  }
  void submit_without_event() {
    detail::check(oxsycl_handler_submit(detail::replace(handle_.raw, nullptr), nullptr));
  }

  template <typename KernelName, int D, typename... Rest>
  void over_range(range<D> items, Rest &&...rest) {
    if constexpr (detail::starts_with_properties<Rest...>) {
      with_properties<KernelName>(items, std::forward<Rest>(rest)...);
    } else if constexpr (detail::starts_with<kernel, Rest...>) {
      detail::set_range(handle_.raw, items);
      single_task(rest...);
    } else {
      (state_.locals.refuse_in(rest), ...);
      if constexpr (detail::is_offset_launch<D, Rest...>)
        with_offset<KernelName, D>(items, std::forward<Rest>(rest)...);
      else
        detail::launch_range<KernelName>(handle_.raw, items, std::forward<Rest>(rest)...);
    }
  }
  template <typename KernelName, typename Space, typename List, typename... Rest>
  void with_properties(const Space &space, const List &list, Rest &&...rest) {
    using name = name_for<KernelName, List, Rest...>;
    if constexpr (!detail::asks_for_scratch<List>) {
      parallel_for<name>(space, std::forward<Rest>(rest)...);
    } else {
      static_assert(std::is_same_v<Space, nd_range<Space::dimensions>>,
                    "only an nd_range has work-groups to give scratch memory to");
      const std::size_t bytes = detail::scratch_request<List>(list).bytes;
      if constexpr (detail::starts_with<kernel, Rest...>) {
        detail::launch_with_scratch(handle_.raw, bytes, [&] { parallel_for(space, rest...); });
      } else {
        detail::launch_functor_with_scratch<name>(
            *this, space, bytes, std::index_sequence_for<Rest...>(), std::forward<Rest>(rest)...);
      }
    }
  }
  template <typename KernelName, int D, typename F>
  void with_offset(range<D> items, id<D> offset, const F &f) {
    detail::launch_range_offset<KernelName>(handle_.raw, items, offset, f);
  }

  template <class Accessor> static oxsycl_region written(const Accessor &dest) {
    static_assert(!std::is_const_v<typename Accessor::value_type>,
                  "the destination of a copy or fill cannot be a read-only accessor");
    return detail::region_of(dest);
  }
  void copy_region(const oxsycl_region &dest, const oxsycl_region &src) {
    detail::check(oxsycl_handler_copy(handle_.raw, &dest, &src));
  }
  template <class T> void fill_region(const oxsycl_region &dest, const T &pattern) {
    detail::check(oxsycl_handler_fill(handle_.raw, &dest, __builtin_addressof(pattern), sizeof(T)));
  }
  template <class T> void keep_alive(T object) {
    detail::give_host_task(oxsycl_handler_add_epilogue, handle_.raw, [kept = std::move(object)] {});
  }

  struct {
    oxsycl_handler *raw = nullptr;
    oxsycl_handler *get() const noexcept { return raw; }
  } handle_;
  struct {
    const oxsycl_queue *queue;
    detail::local_accessors locals;
  } state_;
};

} // namespace ox_v2
} // namespace sycl

#define SYCL_EXT_ONEAPI_ENQUEUE_BARRIER 1
#define SYCL_EXT_ONEAPI_ENQUEUE_NATIVE_COMMAND 1
#define SYCL_EXT_ONEAPI_MEMCPY2D 1
