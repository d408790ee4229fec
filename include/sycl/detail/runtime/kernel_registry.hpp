// Tells the library about each kernel when its executable or shared library loads.
#pragma once

#include <sycl/detail/launch/launch_properties.hpp>
#include <sycl/detail/runtime/handle.hpp>
#include <sycl/detail/runtime/module.hpp>

#ifdef OXSYCL_COMPILER
#include <sycl/detail/launch/kernel_entry.hpp>
#else
#include <sycl/detail/launch/host_loop.hpp>
#endif

#include <cstddef>
#include <type_traits>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

struct unnamed;

/// The address of its member identifies a kernel name within one executable or library.
template <class Name> struct OXSYCL_HIDDEN kernel_key {
  static inline char address = 0;
};

/// Returns text that contains the kernel's name, which the library extracts. This needs neither
/// RTTI nor a complete type.
template <class KernelName> OXSYCL_HIDDEN OXSYCL_INLINE const char *kernel_spelling() noexcept {
  return __PRETTY_FUNCTION__;
}

/// This is not a template, so that each kernel adds little code to a program.
OXSYCL_HIDDEN __attribute__((noinline)) inline const oxsycl_kernel *
register_kernel(oxsycl_kernel_desc &desc) {
  desc.module = this_module();
  return ask<const oxsycl_kernel *>(oxsycl_kernel_register, &desc);
}

/// Where a kernel's handle is kept. `Kernel::describe(desc)` fills in its code and parameters.
template <class Name, class Kernel> struct OXSYCL_HIDDEN registration {
  static inline const oxsycl_kernel *kernel = nullptr;

  // Instantiating this function makes it run at load time, once for each translation unit that
  // instantiates it.
  __attribute__((constructor(101), cold, noinline)) static void add() {
    if (kernel) return;
    oxsycl_kernel_desc desc{};
    desc.struct_size = sizeof desc;
    desc.name = kernel_spelling<Name>();
    desc.key = &kernel_key<Name>::address;
    Kernel::describe(desc);
    kernel = register_kernel(desc);
  }

  static const oxsycl_kernel *get() {
    if (__builtin_expect(kernel == nullptr, 0)) add();
    return kernel;
  }
};

template <class Body, class = void> inline constexpr std::uint64_t body_flags = 0;
template <class Body>
inline constexpr std::uint64_t body_flags<Body, std::enable_if_t<Body::one_item_groups>> =
    OXSYCL_KERNEL_FLAG_ONE_ITEM_GROUPS;

template <class Name, class Body> struct OXSYCL_HIDDEN object_kernel {
  static OXSYCL_INLINE void describe(oxsycl_kernel_desc &desc) {
#ifdef OXSYCL_COMPILER
    desc.image_name = image_name<Name, Body>();
    desc.unit = OXSYCL_UNIT;
    // This emits no code. It makes the host pass meet the kernel's specialization constants in the
    // same order as a device pass does. See stable_name.hpp.
    if constexpr (decltype(Body::call)::takes_handler)
      if (false) static_cast<void>(&Body::operator());
#else
    desc.function = host_loop<Body>;
#endif
    desc.object_size = sizeof(Body);
    desc.object_alignment = alignof(Body);
    desc.flags = body_flags<Body>;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Winvalid-offsetof" // a Body has no virtual base
    if constexpr (Body::shape == OXSYCL_SHAPE_RANGE) desc.range_offset = offsetof(Body, extent);
#pragma GCC diagnostic pop
    kernel_properties<Name, Body>::describe(desc);
  }
};

/// Returns a borrowed handle to the kernel that runs a Body.
template <class Name, class Body> OXSYCL_INLINE const oxsycl_kernel *registered_kernel() {
#ifdef OXSYCL_TARGET_HOST
  return registration<shown_name<Name, Body>, object_kernel<Name, Body>>::get();
#else
  image_name<Name, Body>();
  return nullptr;
#endif
}

} // namespace detail
} // namespace ox_v2
} // namespace sycl
