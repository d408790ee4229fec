// Tells the library about each kernel when its executable or shared library loads.
#pragma once

#include <sycl/detail/runtime/handle.hpp>
#include <sycl/detail/runtime/module.hpp>
#include <sycl/ext/oneapi/kernel_properties.hpp>

#ifdef OXSYCL_COMPILER
#include <sycl/detail/launch/kernel_entry.hpp>
#else
#include <sycl/detail/launch/host_loop.hpp>
#endif

#include <type_traits>

namespace sycl::detail {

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

/// This is not a template, so that each kernel adds little code to a program. `notes` ends with an
/// empty note.
OXSYCL_HIDDEN __attribute__((noinline)) inline const oxsycl_kernel *
register_kernel(oxsycl_kernel_desc desc, const property_note *notes) {
  // There is room for device_has's 64 core aspects and one extension aspect, and for the aspect
  // that assume_indirect_calls needs.
  std::uint32_t aspects[66];
  for (const property_note *note = notes; note->kind != property_note::none; ++note) {
    if (note->kind == property_note::group_size) {
      desc.required_group_size[0] = note->a;
      desc.required_group_size[1] = note->b;
      desc.required_group_size[2] = note->c;
    } else if (note->kind == property_note::sub_group_size) {
      desc.required_sub_group_size = note->a;
    } else if (note->kind == property_note::aspects) {
      for (std::uint32_t bit = 0; bit < 64; ++bit)
        if (note->a >> bit & 1) aspects[desc.aspect_count++] = bit;
      if (note->b) aspects[desc.aspect_count++] = static_cast<std::uint32_t>(note->b);
    }
  }
  desc.struct_size = sizeof desc;
  desc.module = this_module();
  desc.aspects = aspects;
  return ask<const oxsycl_kernel *>(oxsycl_kernel_register, &desc);
}

template <class List> struct OXSYCL_HIDDEN notes_of;
template <class... Properties> struct OXSYCL_HIDDEN notes_of<oneapi::properties<Properties...>> {
  static constexpr property_note notes[] = {note_of(Properties{})..., {}};
};

/// Where a kernel's handle is kept. `Kernel::describe(desc)` fills in its code and parameters.
template <class Name, class Kernel> struct OXSYCL_HIDDEN registration {
  static inline const oxsycl_kernel *kernel = nullptr;

  // Instantiating this function makes it run at load time, once for each translation unit that
  // instantiates it.
  __attribute__((constructor(101), cold, noinline)) static void add() {
    if (kernel) return;
    oxsycl_kernel_desc desc{};
    desc.name = kernel_spelling<Name>();
    desc.key = &kernel_key<Name>::address;
    Kernel::describe(desc);
    kernel = register_kernel(desc, notes_of<typename Kernel::properties>::notes);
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
  using properties = typename properties_of<typename Body::functor>::type;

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
  }
};

/// Returns a borrowed handle to the kernel that runs a Body. An unnamed kernel is named after its
/// functor's type.
template <class Name, class Body> OXSYCL_INLINE const oxsycl_kernel *registered_kernel() {
#ifdef OXSYCL_TARGET_HOST
  using name = std::conditional_t<std::is_same_v<Name, unnamed>, typename Body::functor, Name>;
  return registration<name, object_kernel<Name, Body>>::get();
#else
  image_name<Name, Body>();
  return nullptr;
#endif
}

} // namespace sycl::detail
