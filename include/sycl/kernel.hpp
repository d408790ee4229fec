// SYCL 2020: "Kernel identifiers", "Obtaining a kernel identifier", "The kernel class".
#pragma once

#include <sycl/context.hpp>
#include <sycl/detail/runtime/kernel_registry.hpp>
#include <sycl/range.hpp>

#include <string>

namespace sycl {
inline namespace ox_v2 {

class kernel_id : public detail::reference<kernel_id, oxsycl_kernel_id> {
public:
  kernel_id() = delete;

  const char *get_name() const noexcept {
    return detail::ask<const char *>(oxsycl_kernel_id_get_name, handle_.get());
  }

private:
  friend struct detail::access;
  explicit kernel_id(detail::handle<oxsycl_kernel_id> owner) noexcept
      : reference(std::move(owner)) {}
};

/// Throws errc::runtime, with the name, if the application does not define the kernel.
template <typename KernelName> OXSYCL_HIDDEN kernel_id get_kernel_id() {
  return detail::ask_object<kernel_id, oxsycl_kernel_id>(
      oxsycl_kernel_id_find, detail::this_module(), &detail::kernel_key<KernelName>::address,
      detail::kernel_spelling<KernelName>());
}

inline std::vector<kernel_id> get_kernel_ids() {
  return detail::ask_objects<kernel_id, oxsycl_kernel_id>(oxsycl_kernel_id_list);
}

template <class Id = kernel_id>
bool is_compatible(const std::vector<detail::late<kernel_id, Id>> &kernelIds, const device &dev) {
  bool compatible = true;
  for (const kernel_id &id : kernelIds)
    compatible &= detail::ask<bool>(oxsycl_kernel_id_is_compatible, detail::access::raw(id),
                                    detail::access::raw(dev));
  return compatible;
}

template <typename KernelName> bool is_compatible(const device &dev) {
  return is_compatible<KernelName>({get_kernel_id<KernelName>()}, dev);
}

class kernel : public detail::reference<kernel, oxsycl_kernel> {
public:
  kernel() = delete;

  backend get_backend() const noexcept { return get_context().get_backend(); }

  context get_context() const {
    const detail::handle<oxsycl_bundle> bundle(
        detail::ask<oxsycl_bundle *>(oxsycl_kernel_get_bundle, handle_.get()));
    return detail::ask_object<context, oxsycl_context>(oxsycl_bundle_get_context, bundle.get());
  }

  template <class Bundle = kernel_bundle<bundle_state::executable>>
  Bundle get_kernel_bundle() const {
    return detail::ask_object<Bundle, oxsycl_bundle>(oxsycl_kernel_get_bundle, handle_.get());
  }

  template <typename Param> typename Param::return_type get_info() const {
    return Param::get(handle_.get());
  }
  template <typename Param> typename Param::return_type get_info(const device &dev) const {
    return Param::get(handle_.get(), detail::access::raw(dev));
  }

  /// sycl_ext_oneapi_launch_queries. There is an overload for each number of dimensions, so that a
  /// number or a braced list converts to the work-group size.
  template <typename Param> typename Param::return_type ext_oneapi_get_info(const queue &q) const {
    return Param::get(*this, q);
  }
  template <typename Param>
  typename Param::return_type ext_oneapi_get_info(const queue &q, range<1> r,
                                                  std::size_t bytes = 0) const {
    return Param::get(*this, q, r, bytes);
  }
  template <typename Param>
  typename Param::return_type ext_oneapi_get_info(const queue &q, range<2> r,
                                                  std::size_t bytes = 0) const {
    return Param::get(*this, q, r, bytes);
  }
  template <typename Param>
  typename Param::return_type ext_oneapi_get_info(const queue &q, range<3> r,
                                                  std::size_t bytes = 0) const {
    return Param::get(*this, q, r, bytes);
  }

  template <typename Param> typename Param::return_type get_backend_info() const {
    detail::no_backend_info();
  }

private:
  friend struct detail::access;
  explicit kernel(detail::handle<oxsycl_kernel> owner) noexcept : reference(std::move(owner)) {}
};

namespace detail {

template <class T, std::uint32_t Query> struct kernel_number {
  using return_type = T;
  static T get(const oxsycl_kernel *kernel, const oxsycl_device *device) {
    return static_cast<T>(ask<std::uint64_t>(oxsycl_kernel_get_number, kernel, device, Query));
  }
};

} // namespace detail

namespace info::kernel {

struct num_args {
  using return_type = std::uint32_t;
  static return_type get(const oxsycl_kernel *raw) {
    return static_cast<return_type>(
        detail::ask<std::size_t>(oxsycl_kernel_get_argument_count, raw));
  }
};

struct attributes {
  using return_type = std::string;
  static const char *get(const oxsycl_kernel *raw) {
    return detail::ask<const char *>(oxsycl_kernel_get_attributes, raw);
  }
};

} // namespace info::kernel

namespace info::kernel_device_specific {

struct global_work_size {
  using return_type = range<3>;
  [[noreturn]] static return_type get(const oxsycl_kernel *, const oxsycl_device *) {
    detail::fail(errc::invalid, "global_work_size is only for built-in kernels and custom devices");
  }
};

/// A size of fewer than three dimensions is padded with leading ones.
struct compile_work_group_size {
  using return_type = range<3>;
  static return_type get(const oxsycl_kernel *raw, const oxsycl_device *on) {
    std::size_t sizes[] = {1, 1, 1, 1, 1};
    const auto count = detail::ask<std::size_t>(oxsycl_kernel_get_required_group_size, raw, on,
                                                sizes + 2, std::size_t{3});
    if (count == 0) return {0, 0, 0};
    return {sizes[count - 1], sizes[count], sizes[count + 1]};
  }
};

struct work_group_size : detail::kernel_number<std::size_t, OXSYCL_KERNEL_QUERY_WORK_GROUP_SIZE> {};
struct preferred_work_group_size_multiple
    : detail::kernel_number<std::size_t, OXSYCL_KERNEL_QUERY_PREFERRED_WORK_GROUP_SIZE_MULTIPLE> {};
struct private_mem_size : detail::kernel_number<std::size_t, OXSYCL_KERNEL_QUERY_PRIVATE_MEM_SIZE> {
};
struct max_num_sub_groups
    : detail::kernel_number<std::uint32_t, OXSYCL_KERNEL_QUERY_MAX_NUM_SUB_GROUPS> {};
struct compile_num_sub_groups
    : detail::kernel_number<std::uint32_t, OXSYCL_KERNEL_QUERY_COMPILE_NUM_SUB_GROUPS> {};
struct max_sub_group_size
    : detail::kernel_number<std::uint32_t, OXSYCL_KERNEL_QUERY_MAX_SUB_GROUP_SIZE> {};
struct compile_sub_group_size
    : detail::kernel_number<std::uint32_t, OXSYCL_KERNEL_QUERY_COMPILE_SUB_GROUP_SIZE> {};

} // namespace info::kernel_device_specific
} // namespace ox_v2
} // namespace sycl

template <> struct std::hash<sycl::kernel_id> : sycl::detail::reference_hash<sycl::kernel_id> {};
template <> struct std::hash<sycl::kernel> : sycl::detail::reference_hash<sycl::kernel> {};
