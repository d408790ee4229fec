// SYCL 2020: "Obtaining a kernel bundle", "Joining kernel bundles", "Online compiling and linking".
#pragma once

#include <sycl/kernel_bundle.hpp>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

/// The handles of some objects, for the C API. The array is never null, which would mean "all".
template <class Raw> class borrowed {
public:
  template <class Object> explicit borrowed(const std::vector<Object> &objects) {
    raw_.reserve(objects.size() + 1);
    for (const Object &object : objects) raw_.push_back(access::raw(object));
    raw_.push_back(nullptr);
  }

  const Raw *const *data() const noexcept { return raw_.data(); }
  std::size_t size() const noexcept { return raw_.size() - 1; }

private:
  std::vector<const Raw *> raw_;
};

/// Calls `ask(query, desc, State)`, where `query` is oxsycl_bundle_create or oxsycl_bundle_exists.
/// `ids` may be null.
template <class Answer, bundle_state State, class Query, class Device, class Id = kernel_id>
Answer ask_bundles(Query query, const context &ctxt, const std::vector<Device> &devs,
                   const std::vector<Id> *ids = nullptr, oxsycl_image_filter_fn filter = nullptr,
                   void *filter_data = nullptr) {
  const borrowed<late<oxsycl_device, Device>> devices(devs);
  const borrowed<late<oxsycl_kernel_id, Id>> kernels(ids ? *ids : std::vector<Id>());
  auto desc = sized<oxsycl_bundle_desc>();
  desc.context = access::raw(ctxt);
  desc.devices = devices.data();
  desc.device_count = devices.size();
  desc.ids = ids ? kernels.data() : nullptr;
  desc.id_count = kernels.size();
  desc.filter = filter;
  desc.filter_data = filter_data;
  return ask<Answer>(query, &desc, static_cast<std::uint32_t>(State));
}

template <bundle_state State, class... Args> kernel_bundle<State> create_bundle(Args &&...args) {
  return access::make<kernel_bundle<State>>(
      handle<oxsycl_bundle>(ask_bundles<oxsycl_bundle *, State>(oxsycl_bundle_create, args...)));
}

/// Calls `step(args..., desc, &bundle)`, which compiles, links or builds for these devices.
template <class Bundle, class Device, class Step, class... Args>
Bundle advance(const std::vector<Device> &devs, oxsycl_build_desc desc, Step step, Args... args) {
  const borrowed<late<oxsycl_device, Device>> devices(devs);
  desc.struct_size = sizeof desc;
  desc.devices = devices.data();
  desc.device_count = devices.size();
  return ask_object<Bundle, oxsycl_bundle>(step, args..., &desc);
}

// These aliases depend on `State`, so only the programs that use them spend time compiling them.
template <bundle_state State> using devices_for = std::vector<late<device, kernel_bundle<State>>>;
template <bundle_state State> using ids_for = std::vector<late<kernel_id, kernel_bundle<State>>>;
template <bundle_state State>
using objects_for = std::vector<late<kernel_bundle<bundle_state::object>, kernel_bundle<State>>>;

template <bundle_state State> devices_for<State> devices_of(const context &ctxt) {
  return ctxt.get_devices<late<device, kernel_bundle<State>>>();
}

template <bundle_state State, class Bundle> const oxsycl_bundle *raw_for(const Bundle &bundle) {
  return access::raw(bundle);
}

template <class Selector, bundle_state State>
using if_image_selector = when<std::is_invocable_v<Selector &, const device_image<State> &>>;

} // namespace detail

template <bundle_state State>
kernel_bundle<State> get_kernel_bundle(const context &ctxt,
                                       const detail::devices_for<State> &devs) {
  return detail::create_bundle<State>(ctxt, devs);
}

template <bundle_state State>
kernel_bundle<State> get_kernel_bundle(const context &ctxt, const detail::devices_for<State> &devs,
                                       const detail::ids_for<State> &kernelIds) {
  return detail::create_bundle<State>(ctxt, devs, &kernelIds);
}

template <bundle_state State, typename Selector, detail::if_image_selector<Selector, State> = 0>
kernel_bundle<State> get_kernel_bundle(const context &ctxt, const detail::devices_for<State> &devs,
                                       Selector selector) {
  const oxsycl_image_filter_fn filter = [](void *data, const oxsycl_device_image *raw, bool *keep) {
    return detail::guard([&] {
      const auto image = detail::access::make<device_image<State>>(
          detail::handle<oxsycl_device_image>::share(raw));
      *keep = static_cast<bool>((*static_cast<Selector *>(data))(image));
    });
  };
  const detail::ids_for<State> *all = nullptr;
  return detail::create_bundle<State>(ctxt, devs, all, filter, static_cast<void *>(&selector));
}

template <bundle_state State> kernel_bundle<State> get_kernel_bundle(const context &ctxt) {
  return get_kernel_bundle<State>(ctxt, detail::devices_of<State>(ctxt));
}

template <bundle_state State>
kernel_bundle<State> get_kernel_bundle(const context &ctxt,
                                       const detail::ids_for<State> &kernelIds) {
  return get_kernel_bundle<State>(ctxt, detail::devices_of<State>(ctxt), kernelIds);
}

template <bundle_state State, typename Selector, detail::if_image_selector<Selector, State> = 0>
kernel_bundle<State> get_kernel_bundle(const context &ctxt, Selector selector) {
  return get_kernel_bundle<State>(ctxt, detail::devices_of<State>(ctxt), std::move(selector));
}

template <typename KernelName, bundle_state State>
kernel_bundle<State> get_kernel_bundle(const context &ctxt,
                                       const detail::devices_for<State> &devs) {
  return get_kernel_bundle<State>(ctxt, devs, {get_kernel_id<KernelName>()});
}

template <typename KernelName, bundle_state State>
kernel_bundle<State> get_kernel_bundle(const context &ctxt) {
  return get_kernel_bundle<KernelName, State>(ctxt, detail::devices_of<State>(ctxt));
}

template <bundle_state State>
bool has_kernel_bundle(const context &ctxt, const detail::devices_for<State> &devs) {
  return detail::ask_bundles<bool, State>(oxsycl_bundle_exists, ctxt, devs);
}

template <bundle_state State>
bool has_kernel_bundle(const context &ctxt, const detail::devices_for<State> &devs,
                       const detail::ids_for<State> &kernelIds) {
  return detail::ask_bundles<bool, State>(oxsycl_bundle_exists, ctxt, devs, &kernelIds);
}

template <bundle_state State> bool has_kernel_bundle(const context &ctxt) {
  return has_kernel_bundle<State>(ctxt, detail::devices_of<State>(ctxt));
}

template <bundle_state State>
bool has_kernel_bundle(const context &ctxt, const detail::ids_for<State> &kernelIds) {
  return has_kernel_bundle<State>(ctxt, detail::devices_of<State>(ctxt), kernelIds);
}

template <typename KernelName, bundle_state State>
bool has_kernel_bundle(const context &ctxt, const detail::devices_for<State> &devs) {
  return has_kernel_bundle<State>(ctxt, devs, {get_kernel_id<KernelName>()});
}

template <typename KernelName, bundle_state State> bool has_kernel_bundle(const context &ctxt) {
  return has_kernel_bundle<KernelName, State>(ctxt, detail::devices_of<State>(ctxt));
}

/// Joining nothing gives an empty bundle for the default device.
template <bundle_state State>
kernel_bundle<State> join(const std::vector<kernel_bundle<State>> &bundles) {
  if (bundles.empty()) return get_kernel_bundle<State>(context(), detail::ids_for<State>());
  const detail::borrowed<detail::late<oxsycl_bundle, kernel_bundle<State>>> raw(bundles);
  return detail::ask_object<kernel_bundle<State>, oxsycl_bundle>(oxsycl_bundle_join, raw.data(),
                                                                 raw.size());
}

// Callers of the functions below never give `To`. It exists only to delay their instantiation.

template <bundle_state To = bundle_state::object>
kernel_bundle<To> compile(const kernel_bundle<bundle_state::input> &inputBundle,
                          const detail::devices_for<To> &devs, const property_list & = {}) {
  return detail::advance<kernel_bundle<To>>(devs, {}, oxsycl_bundle_compile,
                                            detail::raw_for<To>(inputBundle));
}

template <bundle_state To = bundle_state::object>
kernel_bundle<To> compile(const kernel_bundle<bundle_state::input> &inputBundle,
                          const property_list & = {}) {
  return detail::ask_object<kernel_bundle<To>, oxsycl_bundle>(
      oxsycl_bundle_compile, detail::raw_for<To>(inputBundle), nullptr);
}

template <bundle_state To = bundle_state::executable>
kernel_bundle<To> link(const detail::objects_for<To> &objectBundles,
                       const detail::devices_for<To> &devs, const property_list & = {}) {
  const detail::borrowed<detail::late<oxsycl_bundle, kernel_bundle<To>>> raw(objectBundles);
  return detail::advance<kernel_bundle<To>>(devs, {}, oxsycl_bundle_link, raw.data(), raw.size());
}

template <bundle_state To = bundle_state::executable>
kernel_bundle<To> link(const detail::objects_for<To> &objectBundles, const property_list & = {}) {
  const detail::borrowed<detail::late<oxsycl_bundle, kernel_bundle<To>>> raw(objectBundles);
  return detail::ask_object<kernel_bundle<To>, oxsycl_bundle>(oxsycl_bundle_link, raw.data(),
                                                              raw.size(), nullptr);
}

template <bundle_state To = bundle_state::executable>
kernel_bundle<To> link(const kernel_bundle<bundle_state::object> &objectBundle,
                       const detail::devices_for<To> &devs, const property_list & = {}) {
  return link<To>(detail::objects_for<To>(1, objectBundle), devs);
}

template <bundle_state To = bundle_state::executable>
kernel_bundle<To> link(const kernel_bundle<bundle_state::object> &objectBundle,
                       const property_list & = {}) {
  return link<To>(detail::objects_for<To>(1, objectBundle));
}

template <bundle_state To = bundle_state::executable>
kernel_bundle<To> build(const kernel_bundle<bundle_state::input> &inputBundle,
                        const detail::devices_for<To> &devs, const property_list & = {}) {
  return detail::advance<kernel_bundle<To>>(devs, {}, oxsycl_bundle_build,
                                            detail::raw_for<To>(inputBundle));
}

template <bundle_state To = bundle_state::executable>
kernel_bundle<To> build(const kernel_bundle<bundle_state::input> &inputBundle,
                        const property_list & = {}) {
  return detail::ask_object<kernel_bundle<To>, oxsycl_bundle>(
      oxsycl_bundle_build, detail::raw_for<To>(inputBundle), nullptr);
}

} // namespace ox_v2
} // namespace sycl
