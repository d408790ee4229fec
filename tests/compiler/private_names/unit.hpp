// What each copy of unit.cpp tells main.cpp.
#pragma once

#include <sycl/sycl.hpp>

using input_bundle = sycl::kernel_bundle<sycl::bundle_state::input>;
using built_bundle = sycl::kernel_bundle<sycl::bundle_state::executable>;

struct unit {
  /// The VALUE that it was compiled with.
  int value;
  void (*set_constant)(input_bundle &, int);
  /// Writes the constant, the device variable, and VALUE from a lambda and from a functor.
  void (*launch)(sycl::queue &, const built_bundle &, int *out);
  /// Writes `value`, by way of a constant that is set and read in an inline function.
  void (*launch_inline)(sycl::queue &, int value, int *out);
};

__attribute__((visibility("default"))) bool add_unit(const unit &added);
