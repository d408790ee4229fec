// Turns a free function into one of the application's kernels.
#pragma once

#include <sycl/kernel.hpp>

#include <utility>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

/// The counterpart of kernel_spelling for a function.
template <auto *KernelName> OXSYCL_HIDDEN OXSYCL_INLINE const char *function_spelling() noexcept {
  return __PRETTY_FUNCTION__;
}

template <auto *Function, class Type = decltype(Function)> struct OXSYCL_HIDDEN free_function {
  static_assert(sizeof(Type) == 0, "a free function kernel is a function that returns void");
};

template <auto *Function, class... Parameters, bool Noexcept>
struct OXSYCL_HIDDEN free_function<Function, void (*)(Parameters...) noexcept(Noexcept)> {
  static_assert(!(std::is_reference_v<Parameters> || ...),
                "a free function kernel takes its arguments by value");

  static OXSYCL_INLINE void describe(oxsycl_kernel_desc &desc) {
    desc.name = function_spelling<Function>();
#ifdef OXSYCL_COMPILER
    desc.image_name = free_image_name<Function>();
    desc.unit = OXSYCL_UNIT;
#else
    desc.function = run;
#endif
    desc.parameters = parameters;
    desc.parameter_count = sizeof...(Parameters);
  }

  /// Converts the arguments as a call would.
  template <class Handler> static void set_args(Handler &group, Parameters... arguments) {
    group.set_args(arguments...);
  }

private:
  static constexpr oxsycl_parameter parameters[] = {
      {std::is_pointer_v<Parameters> ? OXSYCL_ARGUMENT_KIND_POINTER : OXSYCL_ARGUMENT_KIND_VALUE,
       sizeof(Parameters)}..., // NOLINT(bugprone-sizeof-expression): a pointer's own size is meant
      {}};

#ifndef OXSYCL_COMPILER
  /// A plain compiler does not see the function's property, so every function runs as an nd_range
  /// kernel. A single task is then a group of one work-item.
  struct body {
    static constexpr oxsycl_shape shape = OXSYCL_SHAPE_ND_RANGE;
    static constexpr int dimensions = 3;

    const void *const *arguments;

    template <std::size_t... I> OXSYCL_INLINE void call(std::index_sequence<I...>) const {
      Function(*static_cast<const Parameters *>(arguments[I])...);
    }
    OXSYCL_INLINE void operator()(hw::work_item) const {
      call(std::index_sequence_for<Parameters...>{});
    }
  };

  static void run(const void *arguments, const oxsycl_chunk *chunk) noexcept {
    const body object{static_cast<const void *const *>(arguments)};
    host_loop<body>(&object, chunk);
  }
#endif
};

/// Returns a borrowed handle to the function's kernel.
template <auto *Function> OXSYCL_INLINE const oxsycl_kernel *registered_function() {
#ifdef OXSYCL_TARGET_HOST
  return registration<free_function<Function>, free_function<Function>>::get();
#else
  free_image_name<Function>();
  return nullptr;
#endif
}

template <auto *Function> kernel_id free_function_id() {
  registered_function<Function>();
  return get_kernel_id<free_function<Function>>();
}

} // namespace detail
} // namespace ox_v2
} // namespace sycl
