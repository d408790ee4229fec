// Declarations of the classes that refer to each other.
#pragma once

#include <sycl/access.hpp>

#include <cstdint>
#include <type_traits>

namespace sycl {
inline namespace ox_v2 {

class context;
class device;
class event;
class handler;
class interop_handle;
class kernel;
class kernel_id;
class platform;
class queue;

enum class bundle_state : std::uint32_t { input, object, executable, ext_oneapi_source };
template <bundle_state State> class kernel_bundle;

namespace usm {
enum class alloc : std::uint32_t;
} // namespace usm

namespace ext::oneapi::experimental {
class memory_pool;
enum class architecture : std::uint64_t;
enum class arch_category : std::uint32_t;
enum class source_language : std::uint32_t;
struct cl_version;
enum class queue_state { executing, recording };
enum class graph_state { modifiable, executable };
template <graph_state State = graph_state::modifiable> class command_graph;
template <typename ValueT> class dynamic_parameter;
class dynamic_command_group;
template <typename T, typename PropertyListT> class device_global;
} // namespace ext::oneapi::experimental

template <typename T> class buffer_allocator;
template <typename T, int Dimensions = 1,
          typename AllocatorT = buffer_allocator<std::remove_const_t<T>>>
class buffer;

template <typename DataT, int Dimensions = 1,
          access_mode AccessMode =
              (std::is_const_v<DataT> ? access_mode::read : access_mode::read_write)>
class host_accessor;

template <typename T, access::address_space AddressSpace> class atomic;

namespace detail {

/// Stands for the name of a kernel that the user did not name.
struct unnamed;

template <bool Condition> using when = std::enable_if_t<Condition, int>;

template <class T> inline constexpr bool is_device_global = false;
template <class T, class List>
inline constexpr bool is_device_global<ext::oneapi::experimental::device_global<T, List>> = true;

/// The type `T`, made to depend on a template parameter. A function that uses a container is a
/// template and names the element type this way, so only programs that call it spend time
/// instantiating the container.
template <class T, class Dependent>
using late = std::conditional_t<sizeof(Dependent *) != 0, T, void>;

} // namespace detail
} // namespace ox_v2
} // namespace sycl
