// Which compiler pass this is, the macros that SYCL predefines, and the inline namespace.
//
// oxsycl-c++ defines OXSYCL_COMPILER in all its passes, and one of OXSYCL_TARGET_CPU,
// OXSYCL_TARGET_SPIRV and OXSYCL_TARGET_PTX in a device pass.
#pragma once

#include <sycl/version.hpp>

#if __cplusplus < 201703L
#error "SYCL needs C++17 or later: compile with -std=c++17"
#endif

#ifndef __SYCL_DEVICE_ONLY__
#define OXSYCL_TARGET_HOST 1
#endif

#ifndef SYCL_LANGUAGE_VERSION
#define SYCL_LANGUAGE_VERSION 202012L
#endif
#define SYCL_IMPLEMENTATION_OXSYCL 1
#define SYCL_FEATURE_SET_FULL 1
#define SYCL_DEVICE_COPYABLE 1
#ifndef __SYCL_UNNAMED_LAMBDA__
#define __SYCL_UNNAMED_LAMBDA__ 1
#endif
#ifndef OXSYCL_COMPILER
#define __SYCL_SINGLE_SOURCE__ 1
#endif

#ifndef SYCL_EXTERNAL
#ifdef __SYCL_DEVICE_ONLY__
#define SYCL_EXTERNAL [[clang::sycl_external]]
#else
#define SYCL_EXTERNAL
#endif
#endif

#define OXSYCL_INLINE inline __attribute__((always_inline))
#define OXSYCL_INLINE_LAMBDA __attribute__((always_inline))
// Gives each executable or library its own copy of a symbol. It also keeps GCC from making the
// symbol unique, which would stop the library from unloading.
#define OXSYCL_HIDDEN __attribute__((visibility("hidden")))

#if defined(OXSYCL_NO_DEPRECATION_WARNINGS) || defined(SYCL_DISABLE_DEPRECATION_WARNINGS) ||       \
    defined(SYCL2020_DISABLE_DEPRECATION_WARNINGS)
#define OXSYCL_DEPRECATED(advice)
#else
#define OXSYCL_DEPRECATED(advice) [[deprecated(advice)]]
#endif

// The name of this namespace stands for the layouts of the classes in it, so code that was compiled
// with other layouts fails to link. The tag does the same for variables and return types, which a
// symbol does not otherwise name.
namespace sycl {
inline namespace ox_v2 __attribute__((abi_tag("ox_v2"))) {}
} // namespace sycl
