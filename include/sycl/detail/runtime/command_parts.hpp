// What a handler passes to the C API: regions, host tasks and kernel arguments.
#pragma once

#include <sycl/context.hpp>
#include <sycl/detail/launch/launch.hpp>
#include <sycl/detail/launch/local_accessors.hpp>
#include <sycl/detail/memory/buffer_access.hpp>
#include <sycl/detail/runtime/module.hpp>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

inline context context_of(const oxsycl_queue *queue) {
  return ask_object<context, oxsycl_context>(oxsycl_queue_get_context, queue);
}
inline device device_of(const oxsycl_queue *queue) {
  return ask_object<device, oxsycl_device>(oxsycl_queue_get_device, queue);
}

inline oxsycl_region region_at(const void *pointer, std::size_t size) noexcept {
  auto region = sized<oxsycl_region>();
  region.pointer = pointer;
  region.width = size;
  return region;
}

/// A rectangle whose pitch and width count elements of `size` bytes.
inline oxsycl_region rectangle_at(const void *pointer, std::size_t pitch, std::size_t width,
                                  std::size_t height, std::size_t size) {
  if (width > pitch)
    fail(errc::invalid, "a 2-D copy or fill is wider than its pitch; the pitch is the length of a "
                        "whole row, with its padding");
  // To the C API, zero rows would mean one row.
  auto region = region_at(pointer, height == 0 ? 0 : byte_count(range<1>(width), size));
  region.rows = height;
  region.row_pitch = byte_count(range<1>(pitch), size);
  return region;
}

template <class Accessor> oxsycl_accessor *handle_of(const Accessor &acc) noexcept {
  return access::state(acc).bound.get();
}

template <class Accessor> oxsycl_region region_of(const Accessor &acc) noexcept {
  constexpr std::size_t size = sizeof(typename Accessor::value_type);
  const auto &[extent, offset, whole] = access::state(acc).part;
  constexpr int last = std::decay_t<decltype(extent)>::dimensions - 1;
  auto region = sized<oxsycl_region>();
  region.accessor = handle_of(acc);
  if (acc.empty()) return region;
  region.offset = linearize(offset, whole) * size;
  region.width = extent[last] * size;
  if constexpr (last > 0) {
    region.rows = extent[last - 1];
    region.row_pitch = whole[last] * size;
  }
  if constexpr (last > 1) {
    region.slices = extent[0];
    region.slice_pitch = whole[1] * region.row_pitch;
  }
  return region;
}

/// Gives `task` to `set`, which is oxsycl_handler_set_host_task or oxsycl_handler_add_epilogue.
/// With `Native` it is a native command.
template <bool Native = false, class Set, class Task>
void give_host_task(Set set, oxsycl_handler *group, Task &&task) {
  using Object = std::decay_t<Task>;
  constexpr bool interop = Native || !std::is_invocable_v<Object &>;
  [[maybe_unused]] auto make = [&]() -> Object { return std::forward<Task>(task); };
  auto object = sized<oxsycl_host_kernel>();
  object.size = sizeof(Object);
  object.alignment = alignof(Object);
  if constexpr (std::is_trivially_copyable_v<Object> && !std::is_pointer_v<Object>) {
    object.source = const_cast<Object *>(__builtin_addressof(task));
  } else {
    object.source = &make;
    object.construct = [](void *destination, void *source) {
      return guard([&] { ::new (destination) Object((*static_cast<decltype(make) *>(source))()); });
    };
    object.destroy = [](void *self) { static_cast<Object *>(self)->~Object(); };
  }
  auto desc = sized<oxsycl_host_task>();
  desc.object = &object;
  desc.module = this_module();
  desc.flags = interop ? OXSYCL_HOST_TASK_FLAG_INTEROP : 0;
  if constexpr (Native) desc.flags |= OXSYCL_HOST_TASK_FLAG_NATIVE;
  desc.run = [](void *self, [[maybe_unused]] const oxsycl_queue *queue) {
    return guard([&] {
      if constexpr (interop)
        (*static_cast<Object *>(self))(access::make<late<interop_handle, Object>>(queue));
      else
        (*static_cast<Object *>(self))();
    });
  };
  check(set(group, &desc));
}

template <class T> struct argument_kind {
  static constexpr auto value =
      std::is_pointer_v<T> ? OXSYCL_ARGUMENT_KIND_POINTER : OXSYCL_ARGUMENT_KIND_VALUE;
};
template <class T, int D> struct argument_kind<local_accessor<T, D>> {
  static constexpr auto value = OXSYCL_ARGUMENT_KIND_LOCAL;
};
template <class T, int D, access_mode Mode, target Target, sycl::access::placeholder P>
struct argument_kind<accessor<T, D, Mode, Target, P>> {
  static constexpr auto value =
      Target == target::local ? OXSYCL_ARGUMENT_KIND_LOCAL : OXSYCL_ARGUMENT_KIND_ACCESSOR;
};

/// Calls `use(kind, value, size)` with the argument in the C API's form, and checks the result.
template <class T, class Use> void with_argument(const T &argument, Use use) {
  constexpr auto kind = argument_kind<T>::value;
  const auto set = [&](const void *value, std::size_t size) { check(use(kind, value, size)); };
  if constexpr (kind == OXSYCL_ARGUMENT_KIND_ACCESSOR)
    set(handle_of(argument), region_of(argument).offset);
  else if constexpr (kind == OXSYCL_ARGUMENT_KIND_LOCAL)
    set(nullptr, argument.byte_size());
  else if constexpr (kind == OXSYCL_ARGUMENT_KIND_POINTER)
    set(static_cast<const void *>(argument), sizeof(void *));
  else
    set(__builtin_addressof(argument), sizeof(T));
}

template <class T> void set_argument(oxsycl_handler *group, std::size_t index, const T &argument) {
  with_argument(argument,
                [&](auto... parts) { return oxsycl_handler_set_argument(group, index, parts...); });
}
template <class T>
void set_argument(oxsycl_handler *group, std::size_t index,
                  const ext::oneapi::experimental::dynamic_parameter<T> &parameter) {
  check(oxsycl_handler_set_dynamic_argument(group, index, access::raw(parameter)));
}

/// These tell whether the first of `Rest` is a `T`, and whether `Rest` is an offset and a kernel.
template <class T, class... Rest> inline constexpr bool starts_with = false;
template <class T, class First, class... Rest>
inline constexpr bool starts_with<T, First, Rest...> = std::is_same_v<std::decay_t<First>, T>;

template <int D, class... Rest> inline constexpr bool is_offset_launch = false;
template <int D, class First, class Kernel>
inline constexpr bool is_offset_launch<D, First, Kernel> = std::is_convertible_v<First, id<D>>;

} // namespace detail
} // namespace ox_v2
} // namespace sycl
