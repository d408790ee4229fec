// SYCL 2020: "Backends".
#pragma once

#include <oxsycl/oxsycl.h>
#include <sycl/detail/config.hpp>

#include <cstdint>
#include <iosfwd>
#include <type_traits>

#define SYCL_BACKEND_OPENCL 1
#define SYCL_EXT_ONEAPI_BACKEND_CUDA 1
#define SYCL_EXT_ONEAPI_BACKEND_LEVEL_ZERO 4

namespace sycl {
inline namespace ox_v2 {

/// The names other than `opencl` are those that existing programs use.
enum class backend : std::uint32_t {
  ext_oneapi_native_cpu = OXSYCL_BACKEND_NATIVE_CPU,
  opencl = OXSYCL_BACKEND_OPENCL,
  ext_oneapi_level_zero = OXSYCL_BACKEND_LEVEL_ZERO,
  ext_oneapi_cuda = OXSYCL_BACKEND_CUDA,
  ext_oxsycl_plugin = OXSYCL_BACKEND_PLUGIN,
  /// There is no such backend, but programs compare with it.
  ext_oneapi_hip = 1000
};

/// Writes the enumerator's name.
template <class Char, class Traits>
std::basic_ostream<Char, Traits> &operator<<(std::basic_ostream<Char, Traits> &out, backend value) {
  switch (value) {
  case backend::ext_oneapi_native_cpu:
    return out << "ext_oneapi_native_cpu";
  case backend::opencl:
    return out << "opencl";
  case backend::ext_oneapi_level_zero:
    return out << "ext_oneapi_level_zero";
  case backend::ext_oneapi_cuda:
    return out << "ext_oneapi_cuda";
  case backend::ext_oxsycl_plugin:
    return out << "ext_oxsycl_plugin";
  case backend::ext_oneapi_hip:
    return out << "ext_oneapi_hip";
  }
  return out << static_cast<std::uint32_t>(value);
}

/// Every backend but HIP is built in, and looks for its driver at run time.
template <backend Backend>
struct is_backend_active : std::bool_constant<Backend != backend::ext_oneapi_hip> {};

namespace detail {

/// A backend's native type for a SYCL class. Each specialisation derives from `native_as`.
template <backend Backend, class SyclType> struct native_type;

/// `Output` is a `Handle`, a vector of them or a variant that holds one.
template <class Handle, class Output = Handle, class Input = Handle> struct native_as {
  using handle = Handle;
  using output = Output;
  using input = Input;
};

} // namespace detail

template <backend Backend> class backend_traits {
public:
  template <class T> using input_type = typename detail::native_type<Backend, T>::input;
  template <class T> using return_type = typename detail::native_type<Backend, T>::output;
};

template <backend Backend, typename SyclType>
using backend_input_t = typename backend_traits<Backend>::template input_type<SyclType>;

template <backend Backend, typename SyclType>
using backend_return_t = typename backend_traits<Backend>::template return_type<SyclType>;

} // namespace ox_v2
} // namespace sycl
