// Gives a launch the local memory that `work_group_scratch_size` asks for.
//
// Local accessors already have their offsets by the time of the launch, so scratch memory goes
// after them. A wrapper around the functor tells the kernel where that is.
#pragma once

#include <sycl/detail/hw/hw.hpp>
#include <sycl/detail/launch/launch_properties.hpp>
#include <sycl/detail/launch/local_accessors.hpp>

#ifdef __SYCL_DEVICE_ONLY__
// See crates/cpu-lowering/src/scratch.rs.
extern "C" SYCL_EXTERNAL std::size_t __oxsycl_scratch_offset() noexcept;
extern "C" SYCL_EXTERNAL void __oxsycl_set_scratch_offset(std::size_t) noexcept;
#endif

namespace sycl {
inline namespace ox_v2 {
namespace ext::oneapi::experimental {

struct work_group_scratch_size : sycl::detail::extension_key {
  constexpr work_group_scratch_size(std::size_t bytes) : value(bytes) {}
  std::size_t value;
};
using work_group_scratch_size_key = work_group_scratch_size;

template <typename DataT, typename PropertyListT> class work_group_memory;

} // namespace ext::oneapi::experimental

namespace detail {

/// The largest alignment that local memory can have.
inline constexpr std::size_t scratch_alignment = 128;

template <class List> inline constexpr bool asks_for_scratch = false;
template <class... Properties>
inline constexpr bool asks_for_scratch<oneapi::properties<Properties...>> =
    (std::is_same_v<Properties, oneapi::work_group_scratch_size> || ...);

/// What a launch must keep of a list of properties until it runs.
template <class List, bool = asks_for_scratch<List>> struct scratch_request {
  explicit scratch_request(const List &) {}
};
template <class List> struct scratch_request<List, true> {
  explicit scratch_request(const List &list)
      : bytes(list.template get_property<oneapi::work_group_scratch_size>().value) {}
  std::size_t bytes;
};

template <class F> struct with_scratch_offset {
  F f;
  std::size_t offset;

  template <class... Args>
  OXSYCL_INLINE std::enable_if_t<std::is_invocable_v<const F &, Args...>>
  operator()(Args &&...args) const {
#ifdef __SYCL_DEVICE_ONLY__
    __oxsycl_set_scratch_offset(offset);
#else
    oxsycl_cxx_scratch_offset = offset;
#endif
    f(std::forward<Args>(args)...);
  }
};
template <class F> struct own_functor<with_scratch_offset<F>> : own_functor<F> {};
template <class F> struct properties_of<with_scratch_offset<F>> : properties_of<F> {};

/// Returns the offset of the new memory.
inline std::size_t add_scratch(oxsycl_handler *h, std::size_t bytes) {
  std::size_t offset = 0;
  check(oxsycl_handler_add_local_memory(h, bytes, scratch_alignment, &offset));
  return offset;
}

template <bool IsFunctor, class F>
decltype(auto) told_of_scratch(F &&f, [[maybe_unused]] std::size_t offset) {
  if constexpr (IsFunctor)
    return with_scratch_offset<std::decay_t<F>>{std::forward<F>(f), offset};
  else
    return std::forward<F>(f);
}

/// `rest` is any reductions, and then the functor.
template <class Name, class Handler, class Space, std::size_t... I, class... Rest>
void launch_functor_with_scratch(Handler &group, const Space &space, std::size_t bytes,
                                 std::index_sequence<I...>, Rest &&...rest) {
  const std::size_t offset = add_scratch(access::raw(group), bytes);
  group.template parallel_for<Name>(
      space, detail::told_of_scratch<I + 1 == sizeof...(I)>(std::forward<Rest>(rest), offset)...);
}

template <class T> inline constexpr bool is_work_group_memory = false;
template <class T, class List>
inline constexpr bool is_work_group_memory<oneapi::work_group_memory<T, List>> = true;

template <class T> decltype(auto) moved_by(T &&argument, [[maybe_unused]] std::size_t distance) {
  if constexpr (is_work_group_memory<std::decay_t<T>>) {
    std::decay_t<T> moved = argument;
    access::state(moved) += distance;
    return moved;
  } else {
    return std::forward<T>(argument);
  }
}

/// A kernel that takes a list of arguments cannot be wrapped, and uses offset 0. So its
/// `work_group_memory` arguments move out of the way, and `launch` is called with the new list.
template <class Launch, class... Args>
void launch_with_scratch(oxsycl_handler *h, std::size_t bytes, Launch launch, Args &&...args) {
  constexpr bool can_move =
      (is_work_group_memory<std::decay_t<Args>> || ...) &&
      ((is_work_group_memory<std::decay_t<Args>> || !holds_local_accessor<std::decay_t<Args>>) &&
       ...);
  if (add_scratch(h, bytes) != 0) {
    // Adding nothing pads the memory to the alignment. Doing so again adds only a red zone.
    const std::size_t end = add_scratch(h, 0);
    if (add_scratch(h, 0) != end)
      fail(errc::feature_not_supported, "under AddressSanitizer, only a kernel that is a function "
                                        "object can have scratch memory");
    if (!can_move)
      fail(errc::feature_not_supported,
           "this kernel has scratch memory and other local memory; pass each work_group_memory to "
           "nd_launch as an argument of its own");
  }
  const std::size_t distance = (bytes + scratch_alignment - 1) & ~(scratch_alignment - 1);
  launch(detail::moved_by(std::forward<Args>(args), distance)...);
}

} // namespace detail
} // namespace ox_v2
} // namespace sycl
