// The entry points that oxsycl-c++ builds kernels from, and the names that the host asks for.
//
// A device pass emits one annotated function for each kernel. The driver reads the annotation and
// wraps the function in what the target launches (crates/codegen/src/gpu/wrapper.rs).
#pragma once

#include <oxsycl/oxsycl.h>
#include <sycl/detail/config.hpp>

#ifdef OXSYCL_COMPILER
#include <sycl/detail/hw/hw.hpp>
#include <sycl/detail/launch/launch_properties.hpp>
#include <sycl/detail/launch/stable_name.hpp>

#include <cstddef>
#include <type_traits>
#include <utility>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

struct unnamed;

// One functor type can be launched in several shapes, so the Body is part of a kernel's key.
template <typename Name, typename Body> struct entry_key;
template <auto *Function> struct free_entry_key;

#ifdef __SYCL_DEVICE_ONLY__

#ifdef OXSYCL_TARGET_CPU
using entry_launch = oxsycl_chunk;
#else
/// The bounds of a launch, with the fastest dimension first. Only range kernels read them.
struct entry_launch {
  std::size_t begin[3], end[3];
};
#endif

template <typename Body>
OXSYCL_INLINE void run_body([[maybe_unused]] const Body &body,
                            [[maybe_unused]] const entry_launch &launch) {
#if defined(OXSYCL_TARGET_CPU)
  hw::run_chunk(body, launch);
#elif defined(OXSYCL_TARGET_GPU)
  if constexpr (Body::shape == OXSYCL_SHAPE_SINGLE_TASK) {
    body();
  } else if constexpr (Body::shape == OXSYCL_SHAPE_RANGE) {
    index3 index{};
    bool inside = true;
#pragma unroll
    for (int d = 0; d < Body::dimensions; ++d) {
      const std::size_t at = launch.begin[d] + hw::global_id(hw::current_work_item(), d);
      inside &= at < launch.end[d];
      index.v[Body::dimensions - 1 - d] = at;
    }
    if (!inside) return;
#ifdef OXSYCL_TARGET_PTX
    constexpr int slowest = Body::dimensions - 1;
    index.v[0] = __oxsycl_strided_index(index.v[0], launch.end[slowest],
                                        hw::global_size(hw::current_work_item(), slowest));
#endif
    body(index);
  } else {
    body(hw::current_work_item());
  }
#endif
}

/// A hierarchical kernel is launched with groups of one work-item, whatever size it requires.
template <typename Body, typename = void> inline constexpr bool has_logical_size = false;
template <typename Body>
inline constexpr bool has_logical_size<Body, std::enable_if_t<Body::one_item_groups>> = true;

template <typename Name, typename Body, typename Shown = shown_name<Name, Body>>
[[clang::annotate("oxsycl.kernel", stable_name<entry_key<Name, Body>>(),
                  __builtin_sycl_unique_stable_name(Shown), Body::shape == OXSYCL_SHAPE_RANGE,
                  Body::shape == OXSYCL_SHAPE_ND_RANGE, has_logical_size<Body>, sizeof(Body),
                  alignof(Body))]] void
object_entry(const Body *body, const entry_launch *launch) {
  if constexpr (!kernel_properties<Name, Body>::empty) kernel_properties<Name, Body>::mark();
  run_body(*body, *launch);
}

/// The Body of a free function kernel. Its address is really that of an array of pointers to the
/// arguments' values.
template <auto *Function, typename... Parameters> struct free_body {
  static constexpr oxsycl_shape shape = OXSYCL_SHAPE_ND_RANGE;
  static constexpr int dimensions = 3;

  const void *arguments[sizeof...(Parameters) == 0 ? 1 : sizeof...(Parameters)];

  template <std::size_t... I> OXSYCL_INLINE void call(std::index_sequence<I...>) const {
    Function(*static_cast<const Parameters *>(arguments[I])...);
  }
  OXSYCL_INLINE void operator()(hw::work_item) const {
    call(std::index_sequence_for<Parameters...>{});
  }
};

template <auto *Function, typename... Parameters>
[[clang::annotate("oxsycl.free_entry", stable_name<free_entry_key<Function>>(), Function,
                  sizeof(Parameters)..., alignof(Parameters)...,
                  std::is_pointer_v<Parameters>...)]] void
free_entry(const free_body<Function, Parameters...> *body, const entry_launch *launch) {
  run_body(*body, *launch);
}

// Clang emits only the device code that a kernel entry point reaches, so this function exists to
// reach `Entry`. oxsycl-c++ deletes it afterwards.
template <typename Key, auto *Entry> [[clang::sycl_kernel_entry_point(Key)]] void emit_entry() {
  Entry(nullptr, nullptr);
}

// An entry point is named by a hash of its key, because Clang crashes when it reads one from a
// module whose name holds a lambda. oxsycl-c++ compiles some sources as modules.
template <std::uint64_t Hash> struct hashed_key;

template <typename Key, auto *Entry> OXSYCL_INLINE void request_entry() {
  emit_entry<hashed_key<hash_text(stable_name<Key>())>, Entry>();
}

template <auto *Function, typename... Parameters>
OXSYCL_INLINE void request_free_entry(void (*)(Parameters...)) {
  request_entry<free_entry_key<Function>, &free_entry<Function, Parameters...>>();
}

#endif

/// Returns the kernel's name in an image's table. Instantiating this function makes the device
/// passes emit the kernel. oxsycl-c++ reads the host's layout of the Body from this function's
/// debug information.
template <typename Name, typename Body> const char *image_name() {
  static_assert(sizeof(Body) != 0, "debug information describes only a complete type");
#ifdef __SYCL_DEVICE_ONLY__
  request_entry<entry_key<Name, Body>, &object_entry<Name, Body>>();
#endif
  constexpr const char *name = stable_name<entry_key<Name, Body>>();
  return name;
}

/// The counterpart of image_name for a free function kernel.
template <auto *Function> const char *free_image_name() {
#ifdef __SYCL_DEVICE_ONLY__
  request_free_entry<Function>(Function);
#endif
  constexpr const char *name = stable_name<free_entry_key<Function>>();
  return name;
}

#ifdef __SYCL_DEVICE_ONLY__
/// A source build appends one use of this for each registered name.
template <std::size_t Index, auto *Function>
[[clang::annotate("oxsycl.registered", Index, Function)]] void registered_name(void *, void *) {
  free_image_name<Function>();
}
template <std::size_t Index> struct registered_key;
template <std::size_t Index, auto *Function> void register_name() {
  request_entry<registered_key<Index>, &registered_name<Index, Function>>();
}
#endif

} // namespace detail
} // namespace ox_v2
} // namespace sycl
#endif
