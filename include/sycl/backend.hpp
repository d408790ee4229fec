// SYCL 2020: "Backends".
#pragma once

#include <oxsycl/oxsycl.h>

#include <cstdint>

namespace sycl {

/// The names beyond `opencl` are those that existing programs use.
enum class backend : std::uint32_t {
  ext_oneapi_native_cpu = OXSYCL_BACKEND_NATIVE_CPU,
  opencl = OXSYCL_BACKEND_OPENCL,
  ext_oneapi_level_zero = OXSYCL_BACKEND_LEVEL_ZERO,
  ext_oneapi_cuda = OXSYCL_BACKEND_CUDA,
  ext_oxsycl_plugin = OXSYCL_BACKEND_PLUGIN
};

/// A backend with an interoperability interface specialises this.
template <backend Backend> class backend_traits;

template <backend Backend, typename SyclType>
using backend_input_t = typename backend_traits<Backend>::template input_type<SyclType>;

template <backend Backend, typename SyclType>
using backend_return_t = typename backend_traits<Backend>::template return_type<SyclType>;

} // namespace sycl
