// SYCL 2020: "The kernel_bundle class", "The device_image class", and the handler's part in them.
#pragma once

#include <sycl/detail/launch/free_function.hpp>
#include <sycl/handler.hpp>
#include <sycl/kernel.hpp>
#include <sycl/kernel_handler.hpp>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

template <auto &SpecName, class Set, class Owner>
void put_constant(Set set, Owner *owner, const constant_t<SpecName> &value) {
  check(set(owner, constant_key<SpecName>(), __builtin_addressof(value), sizeof value));
}

template <auto &SpecName, class Get, class Owner>
constant_t<SpecName> get_constant(Get get, Owner *owner) {
  constant_t<SpecName> value = constant_default<SpecName>();
  check(get(owner, constant_key<SpecName>(), __builtin_addressof(value), sizeof value));
  return value;
}

} // namespace detail

template <bundle_state State>
class device_image : public detail::reference<device_image<State>, oxsycl_device_image> {
public:
  device_image() = delete;

  bool has_kernel(const kernel_id &kernelId) const noexcept { return has(kernelId, nullptr); }
  bool has_kernel(const kernel_id &kernelId, const device &dev) const noexcept {
    return has(kernelId, detail::access::raw(dev));
  }

private:
  friend struct detail::access;
  explicit device_image(detail::handle<oxsycl_device_image> owner) noexcept
      : device_image::reference(std::move(owner)) {}

  bool has(const kernel_id &id, const oxsycl_device *dev) const {
    return detail::ask<bool>(oxsycl_device_image_has_kernel, this->handle_.get(),
                             detail::access::raw(id), dev);
  }
};

template <bundle_state State> class kernel_bundle {
  template <bundle_state S> using if_executable = detail::when<S == bundle_state::executable>;

public:
  using device_image_iterator = const device_image<State> *;

  kernel_bundle() = delete;

  bool empty() const noexcept { return begin() == end(); }
  backend get_backend() const noexcept { return get_context().get_backend(); }
  context get_context() const noexcept {
    return detail::ask_object<context, oxsycl_context>(oxsycl_bundle_get_context, handle_.get());
  }
  std::vector<detail::late<device, kernel_bundle>> get_devices() const noexcept {
    return detail::ask_objects<detail::late<device, kernel_bundle>, oxsycl_device>(
        oxsycl_bundle_get_devices, handle_.get());
  }

  bool has_kernel(const kernel_id &kernelId) const noexcept { return has(kernelId, nullptr); }
  bool has_kernel(const kernel_id &kernelId, const device &dev) const noexcept {
    return has(kernelId, detail::access::raw(dev));
  }
  template <typename KernelName> bool has_kernel() const noexcept {
    return has_kernel(get_kernel_id<KernelName>());
  }
  template <typename KernelName> bool has_kernel(const device &dev) const noexcept {
    return has_kernel(get_kernel_id<KernelName>(), dev);
  }

  std::vector<detail::late<kernel_id, kernel_bundle>> get_kernel_ids() const {
    return detail::ask_objects<detail::late<kernel_id, kernel_bundle>, oxsycl_kernel_id>(
        oxsycl_bundle_get_kernel_ids, handle_.get());
  }

  template <bundle_state S = State, if_executable<S> = 0>
  kernel get_kernel(const kernel_id &kernelId) const {
    return detail::ask_object<kernel, oxsycl_kernel>(oxsycl_bundle_get_kernel_by_id, handle_.get(),
                                                     detail::access::raw(kernelId));
  }
  template <typename KernelName, bundle_state S = State, if_executable<S> = 0>
  kernel get_kernel() const {
    return get_kernel(get_kernel_id<KernelName>());
  }

  bool contains_specialization_constants() const noexcept {
    return detail::ask<std::size_t>(oxsycl_bundle_get_constant_keys, handle_.get(), nullptr,
                                    std::size_t{0}) != 0;
  }
  /// Kernels read the values from a table, so that setting one never costs a build.
  bool native_specialization_constant() const noexcept { return false; }

  template <auto &SpecName> bool has_specialization_constant() const noexcept {
    using key = detail::late<std::uint64_t, kernel_bundle>;
    for (const key used : detail::ask_list<key>(oxsycl_bundle_get_constant_keys, handle_.get()))
      if (used == detail::listed_constant_key<SpecName>()) return true;
    return false;
  }

  template <auto &SpecName, bundle_state S = State, detail::when<S == bundle_state::input> = 0>
  void set_specialization_constant(detail::constant_t<SpecName> value) {
    detail::put_constant<SpecName>(oxsycl_bundle_set_specialization_constant, handle_.get(), value);
  }
  template <auto &SpecName> detail::constant_t<SpecName> get_specialization_constant() const {
    return detail::get_constant<SpecName>(oxsycl_bundle_get_specialization_constant, handle_.get());
  }

  device_image_iterator begin() const { return images(false); }
  device_image_iterator end() const { return images(true); }

  // sycl_ext_oneapi_kernel_compiler: kernels that were built from source, by their whole names.
  bool ext_oneapi_has_kernel(const std::string &name) const {
    return detail::ask<bool>(oxsycl_bundle_has_kernel, handle_.get(), name.c_str());
  }
  template <bundle_state S = State, if_executable<S> = 0>
  kernel ext_oneapi_get_kernel(const std::string &name) const {
    return detail::ask_object<kernel, oxsycl_kernel>(oxsycl_bundle_get_kernel, handle_.get(),
                                                     name.c_str());
  }
  std::string ext_oneapi_get_raw_kernel_name(const std::string &name) const {
    return detail::ask<const char *>(oxsycl_bundle_get_kernel_symbol, handle_.get(), name.c_str());
  }

  // sycl_ext_oneapi_free_function_kernels.
  template <auto *Func> bool ext_oneapi_has_kernel() const {
    return has_kernel(detail::free_function_id<Func>());
  }
  template <auto *Func> bool ext_oneapi_has_kernel(const device &dev) const {
    return has_kernel(detail::free_function_id<Func>(), dev);
  }
  template <auto *Func, bundle_state S = State, if_executable<S> = 0>
  kernel ext_oneapi_get_kernel() const {
    return get_kernel(detail::free_function_id<Func>());
  }

  /// The address by which the bundle's kernels can call a device function, or 0 if it has none of
  /// that name. Throws errc::feature_not_supported where the device has no such addresses.
  template <bundle_state S = State, if_executable<S> = 0>
  std::uint64_t ext_oxsycl_get_function(const device &dev, const std::string &name) const {
    return detail::ask<std::uint64_t>(oxsycl_bundle_get_function, handle_.get(),
                                      detail::access::raw(dev), name.c_str());
  }

  friend bool operator==(const kernel_bundle &lhs, const kernel_bundle &rhs) {
    return detail::ask<bool>(oxsycl_bundle_equals, lhs.handle_.get(), rhs.handle_.get());
  }
  friend bool operator!=(const kernel_bundle &lhs, const kernel_bundle &rhs) {
    return !(lhs == rhs);
  }

private:
  friend struct detail::access;
  explicit kernel_bundle(detail::handle<oxsycl_bundle> owner) noexcept
      : handle_(std::move(owner)) {}

  bool has(const kernel_id &id, const oxsycl_device *dev) const {
    return detail::ask<bool>(oxsycl_bundle_has_kernel_id, handle_.get(), detail::access::raw(id),
                             dev);
  }

  // A device_image holds only its handle, so the iterators can point into the library's own array,
  // which all copies of the bundle share.
  device_image_iterator images(bool end) const {
    static_assert(sizeof(device_image<State>) == sizeof(void *));
    const oxsycl_device_image *const *first = nullptr;
    const auto count = detail::ask<std::size_t>(oxsycl_bundle_get_images, handle_.get(), &first);
    return reinterpret_cast<device_image_iterator>(first) + (end ? count : 0);
  }

  detail::handle<oxsycl_bundle> handle_;
};

inline void handler::use_kernel_bundle(const kernel_bundle<bundle_state::executable> &execBundle) {
  detail::check(oxsycl_handler_use_bundle(handle_.raw, detail::access::raw(execBundle)));
}

template <auto &SpecName>
void handler::set_specialization_constant(
    typename std::remove_reference_t<decltype(SpecName)>::value_type value) {
  detail::put_constant<SpecName>(oxsycl_handler_set_specialization_constant, handle_.raw, value);
}

template <auto &SpecName>
typename std::remove_reference_t<decltype(SpecName)>::value_type
handler::get_specialization_constant() {
  return detail::get_constant<SpecName>(oxsycl_handler_get_specialization_constant, handle_.raw);
}

} // namespace ox_v2
} // namespace sycl

template <sycl::bundle_state State>
struct std::hash<sycl::device_image<State>>
    : sycl::detail::reference_hash<sycl::device_image<State>> {};

// Equal bundles may be different objects, and may list their images in another order.
template <sycl::bundle_state State> struct std::hash<sycl::kernel_bundle<State>> {
  std::size_t operator()(const sycl::kernel_bundle<State> &bundle) const noexcept {
    std::size_t sum = std::hash<sycl::context>()(bundle.get_context());
    for (const auto &image : bundle) sum += std::hash<sycl::device_image<State>>()(image);
    return sum;
  }
};
