// Turns a handler's kernel calls into a Body that the library owns.
#pragma once

#include <sycl/detail/launch/body.hpp>
#include <sycl/detail/runtime/handle.hpp>
#include <sycl/detail/runtime/kernel_registry.hpp>
#include <sycl/private_memory.hpp>

#include <new>
#include <tuple>
#include <utility>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

struct unnamed;

template <class Body, class = void> inline constexpr bool has_scratch = false;
template <class Body>
inline constexpr bool has_scratch<Body, std::void_t<decltype(Body::reductions)>> = true;

/// Lists the members of a Body that the library fills in. Accessors are not listed, because they
/// report themselves when they are copied.
template <class Body>
void describe_body(const void *object, std::size_t index, oxsycl_argument *argument) noexcept {
  const Body &body = *static_cast<const Body *>(object);
  const void *member = &body.call.constants;
  argument->kind = OXSYCL_ARGUMENT_KIND_CONSTANTS;
  argument->size = sizeof(void *);
  if constexpr (has_scratch<Body>) {
    if (index == 0) {
      member = &body.reductions.scratch;
      argument->kind = OXSYCL_ARGUMENT_KIND_SCRATCH;
      argument->size = body.reductions.scratch_size;
    }
  }
  argument->offset = static_cast<std::size_t>(static_cast<const char *>(member) -
                                              static_cast<const char *>(object));
}

/// Sets the handler's kernel to the Body that `make` returns. A Body that is not trivially copyable
/// is built directly in the library's storage, so the functor is copied or moved exactly once.
template <class Name, class Make> OXSYCL_INLINE void set_kernel(oxsycl_handler *h, Make make) {
  using Body = decltype(make());
  const oxsycl_kernel *kernel = registered_kernel<Name, Body>();
  oxsycl_host_kernel object{};
  object.struct_size = sizeof object;
  object.size = sizeof(Body);
  object.alignment = alignof(Body);
  constexpr std::size_t described = decltype(Body::call)::takes_handler + has_scratch<Body>;
  if constexpr (described != 0) {
    object.argument_count = described;
    object.describe = &describe_body<Body>;
  }
  if constexpr (std::is_trivially_copyable_v<Body>) {
    Body body = make();
    object.source = &body;
    check(oxsycl_handler_set_kernel_info_v2(h, kernel, &object));
  } else {
    object.source = &make;
    object.construct = [](void *destination, void *source) noexcept {
      return guard([&] { ::new (destination) Body((*static_cast<Make *>(source))()); });
    };
    object.destroy = [](void *body) noexcept { static_cast<Body *>(body)->~Body(); };
    check(oxsycl_handler_set_kernel_info_v2(h, kernel, &object));
  }
}

template <int D> void set_range(oxsycl_handler *h, range<D> global) {
  check(oxsycl_handler_set_range(h, OXSYCL_SHAPE_RANGE, D, &global[0], nullptr, nullptr));
}

template <int D> void set_nd_range(oxsycl_handler *h, range<D> global, range<D> local) {
  check(oxsycl_handler_set_range(h, OXSYCL_SHAPE_ND_RANGE, D, &global[0], &local[0], nullptr));
}

template <int D> constexpr range<D> unit_range() { return range<D>() + 1; }

/// Its `launch` takes the functor before the reductions. See detail/launch/reduction_launch.hpp.
template <class Name> struct reduction_launcher;

template <class Name, class Space, class Rest, std::size_t... I>
void launch_reductions(oxsycl_handler *h, const Space &space, Rest rest,
                       std::index_sequence<I...>) {
  reduction_launcher<Name>::launch(h, space, std::get<sizeof...(I)>(std::move(rest)),
                                   std::get<I>(rest)...);
}

template <class Name, class F> void launch_single_task(oxsycl_handler *h, F &&f) {
  set_kernel<Name>(h, [&] { return task_body<std::decay_t<F>>{std::forward<F>(f), {}}; });
}

template <class Name, int D, class F, class... Rest>
void launch_range(oxsycl_handler *h, range<D> extent, F &&f, Rest &&...rest) {
  if constexpr (sizeof...(Rest) == 0) {
    set_range(h, extent);
    set_kernel<Name>(
        h, [&] { return range_body<std::decay_t<F>, D>{std::forward<F>(f), {}, extent}; });
  } else {
    launch_reductions<Name>(h, extent, std::forward_as_tuple(f, std::forward<Rest>(rest)...),
                            std::index_sequence_for<Rest...>());
  }
}

template <class Name, int D, class F>
void launch_range_offset(oxsycl_handler *h, range<D> extent, id<D> offset, F &&f) {
  set_range(h, extent);
  set_kernel<Name>(h, [&] {
    return offset_range_body<std::decay_t<F>, D>{std::forward<F>(f), {}, extent, offset};
  });
}

template <class Name, int D, class F, class... Rest>
void launch_nd_range(oxsycl_handler *h, nd_range<D> space, F &&f, Rest &&...rest) {
  if constexpr (sizeof...(Rest) == 0) {
    set_nd_range(h, space.get_global_range(), space.get_local_range());
    set_kernel<Name>(h, [&] {
      return nd_range_body<std::decay_t<F>, D>{std::forward<F>(f), {}, access::state(space)};
    });
  } else {
    launch_reductions<Name>(h, space, std::forward_as_tuple(f, std::forward<Rest>(rest)...),
                            std::index_sequence_for<Rest...>());
  }
}

template <class Name, int D, class F>
void set_work_groups(oxsycl_handler *h, range<D> groups, range<D> size, F &&f) {
  set_nd_range(h, groups, unit_range<D>());
  set_kernel<Name>(
      h, [&] { return work_groups_body<std::decay_t<F>, D>{std::forward<F>(f), {}, size}; });
}

template <class Name, int D, class F>
void launch_work_groups(oxsycl_handler *h, range<D> groups, range<D> size, F &&f) {
  const oxsycl_kernel *kernel = registered_kernel<Name, work_groups_body<std::decay_t<F>, D>>();
  check(oxsycl_handler_check_group_size(h, kernel, D, &size[0]));
  std::size_t room = max_hierarchical_group;
  for (int d = 0; d < D && groups.size() != 0; room /= size[d++])
    if (size[d] == 0 || size[d] > room)
      fail(errc::nd_range, "parallel_for_work_group: the work-group size must be 1 to 1024 "
                           "work-items; give parallel_for_work_item a range to run more");
  set_work_groups<Name>(h, groups, size, std::forward<F>(f));
}

template <class Name, int D, class F>
void launch_work_groups(oxsycl_handler *h, range<D> groups, F &&f) {
  set_work_groups<Name>(h, groups, unit_range<D>(), std::forward<F>(f));
}

} // namespace detail
} // namespace ox_v2
} // namespace sycl
