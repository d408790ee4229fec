// The enumerations that describe an access to memory, and the classes that they parameterise.
#pragma once

#include <sycl/detail/config.hpp>

#include <type_traits>

namespace sycl {
inline namespace ox_v2 {

enum class access_mode { read, write, read_write, discard_write, discard_read_write, atomic };

enum class target {
  device,
  host_task,
  constant_buffer,
  local,
  host_buffer,
  // These targets come from SYCL 1.2.1. Generic code still names them, but no accessor has them.
  image,
  host_image,
  image_array,
  global_buffer = device
};

namespace access {
using mode = access_mode;
using sycl::target;

enum class placeholder { false_t, true_t };
enum class fence_space : char { local_space, global_space, global_and_local };
enum class decorated { no, yes, legacy };
enum class address_space {
  global_space,
  local_space,
  constant_space,
  private_space,
  generic_space,
  // sycl_ext_intel_usm_address_spaces. No target tells these from the global space.
  ext_intel_global_device_space,
  ext_intel_global_host_space
};
} // namespace access

template <typename DataT, int Dimensions = 1,
          access_mode AccessMode =
              (std::is_const_v<DataT> ? access_mode::read : access_mode::read_write),
          target AccessTarget = target::device,
          access::placeholder IsPlaceholder = access::placeholder::false_t>
class accessor;

template <typename DataT, int Dimensions = 1> class local_accessor;

template <typename ElementType, access::address_space Space,
          access::decorated DecorateAddress = access::decorated::legacy>
class multi_ptr;

} // namespace ox_v2
} // namespace sycl
