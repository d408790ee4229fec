// SYCL 2020: "Images". An image is a buffer of bytes with a layout.
#pragma once

#include <sycl/buffer.hpp>
#include <sycl/image_accessor.hpp>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

template <int D, class AllocatorT> class image_base {
public:
  range<D> get_range() const { return state_.layout.extent; }
  template <int N = D, when<(N > 1)> = 0> range<N - 1> get_pitch() const {
    range<N - 1> pitch;
    for (int d = 0; d < D - 1; ++d) pitch[d] = state_.layout.stride[d + 1];
    return pitch;
  }
  std::size_t byte_size() const noexcept { return state_.bytes.byte_size(); }
  std::size_t size() const noexcept { return get_range().size(); }
  AllocatorT get_allocator() const { return state_.bytes.get_allocator(); }

  template <typename Property> bool has_property() const noexcept {
    return state_.properties.template has_property<Property>();
  }
  template <typename Property> Property get_property() const {
    return state_.properties.template get_property<Property>();
  }

  friend bool operator==(const image_base &lhs, const image_base &rhs) {
    return lhs.state_.bytes == rhs.state_.bytes;
  }
  friend bool operator!=(const image_base &lhs, const image_base &rhs) { return !(lhs == rhs); }

protected:
  friend struct access;
  using pitch_type = range<rank_of(D - 1)>;

  template <class Source>
  image_base(Source source, const image_layout<D> &layout, const AllocatorT &allocator,
             const property_list &properties)
      : state_{{bytes_of(source), range<1>(layout.stride[D]), allocator, for_buffer(properties)},
               layout,
               properties} {
    if constexpr (std::is_same_v<Source, std::shared_ptr<const void>>)
      state_.bytes.set_final_data(nullptr);
  }

  struct {
    buffer<std::byte, 1, AllocatorT> bytes;
    image_layout<D> layout;
    property_list properties;
  } state_;

private:
  static std::byte *bytes_of(void *source) { return static_cast<std::byte *>(source); }
  static const std::byte *bytes_of(const void *source) {
    return static_cast<const std::byte *>(source);
  }
  static auto bytes_of(const std::shared_ptr<const void> &source) {
    return std::shared_ptr<late<std::byte, AllocatorT>>(
        source, const_cast<std::byte *>(bytes_of(source.get())));
  }

  static property_list for_buffer(const property_list &properties) {
    if (properties.has_property<property::image::use_mutex>())
      return property::buffer::use_mutex(
          *properties.get_property<property::image::use_mutex>().get_mutex_ptr());
    if (properties.has_property<property::image::use_host_ptr>())
      return property::buffer::use_host_ptr();
    return {};
  }
};

template <class Image> struct image_hash {
  std::size_t operator()(const Image &image) const noexcept {
    return reinterpret_cast<std::uintptr_t>(access::raw(access::state(image).bytes));
  }
};

} // namespace detail

template <int Dimensions, typename AllocatorT>
class unsampled_image : public detail::image_base<Dimensions, AllocatorT> {
  using base = detail::image_base<Dimensions, AllocatorT>;

public:
  unsampled_image(image_format format, const range<Dimensions> &rangeRef,
                  const property_list &propList = {})
      : base(static_cast<void *>(nullptr), {format, rangeRef, nullptr, {}}, {}, propList) {}
  unsampled_image(image_format format, const range<Dimensions> &rangeRef, AllocatorT allocator,
                  const property_list &propList = {})
      : base(static_cast<void *>(nullptr), {format, rangeRef, nullptr, {}}, allocator, propList) {}
  template <int D = Dimensions, detail::when<(D > 1)> = 0>
  unsampled_image(image_format format, const range<Dimensions> &rangeRef,
                  typename base::pitch_type pitch, const property_list &propList = {})
      : base(static_cast<void *>(nullptr), {format, rangeRef, &pitch[0], {}}, {}, propList) {}
  template <int D = Dimensions, detail::when<(D > 1)> = 0>
  unsampled_image(image_format format, const range<Dimensions> &rangeRef,
                  typename base::pitch_type pitch, AllocatorT allocator,
                  const property_list &propList = {})
      : base(static_cast<void *>(nullptr), {format, rangeRef, &pitch[0], {}}, allocator, propList) {
  }
  unsampled_image(void *hostPointer, image_format format, const range<Dimensions> &rangeRef,
                  const property_list &propList = {})
      : base(hostPointer, {format, rangeRef, nullptr, {}}, {}, propList) {}
  unsampled_image(void *hostPointer, image_format format, const range<Dimensions> &rangeRef,
                  AllocatorT allocator, const property_list &propList = {})
      : base(hostPointer, {format, rangeRef, nullptr, {}}, allocator, propList) {}
  template <int D = Dimensions, detail::when<(D > 1)> = 0>
  unsampled_image(void *hostPointer, image_format format, const range<Dimensions> &rangeRef,
                  typename base::pitch_type pitch, const property_list &propList = {})
      : base(hostPointer, {format, rangeRef, &pitch[0], {}}, {}, propList) {}
  template <int D = Dimensions, detail::when<(D > 1)> = 0>
  unsampled_image(void *hostPointer, image_format format, const range<Dimensions> &rangeRef,
                  typename base::pitch_type pitch, AllocatorT allocator,
                  const property_list &propList = {})
      : base(hostPointer, {format, rangeRef, &pitch[0], {}}, allocator, propList) {}
  unsampled_image(const std::shared_ptr<void> &hostPointer, image_format format,
                  const range<Dimensions> &rangeRef, const property_list &propList = {})
      : base(hostPointer, {format, rangeRef, nullptr, {}}, {}, propList) {}
  unsampled_image(const std::shared_ptr<void> &hostPointer, image_format format,
                  const range<Dimensions> &rangeRef, AllocatorT allocator,
                  const property_list &propList = {})
      : base(hostPointer, {format, rangeRef, nullptr, {}}, allocator, propList) {}
  template <int D = Dimensions, detail::when<(D > 1)> = 0>
  unsampled_image(const std::shared_ptr<void> &hostPointer, image_format format,
                  const range<Dimensions> &rangeRef, typename base::pitch_type pitch,
                  const property_list &propList = {})
      : base(hostPointer, {format, rangeRef, &pitch[0], {}}, {}, propList) {}
  template <int D = Dimensions, detail::when<(D > 1)> = 0>
  unsampled_image(const std::shared_ptr<void> &hostPointer, image_format format,
                  const range<Dimensions> &rangeRef, typename base::pitch_type pitch,
                  AllocatorT allocator, const property_list &propList = {})
      : base(hostPointer, {format, rangeRef, &pitch[0], {}}, allocator, propList) {}

  template <typename DataT,
            access_mode Mode = (std::is_const_v<DataT> ? access_mode::read
                                                       : access_mode::read_write),
            image_target Targ = image_target::device>
  unsampled_image_accessor<DataT, Dimensions, Mode, Targ>
  get_access(handler &group, const property_list &propList = {}) {
    return {*this, group, propList};
  }
  template <typename DataT, access_mode Mode = (std::is_const_v<DataT> ? access_mode::read
                                                                       : access_mode::read_write)>
  host_unsampled_image_accessor<DataT, Dimensions, Mode>
  get_host_access(const property_list &propList = {}) {
    return {*this, propList};
  }

  template <typename Destination = std::nullptr_t>
  void set_final_data(Destination finalData = nullptr) {
    if constexpr (std::is_pointer_v<Destination>)
      this->state_.bytes.set_final_data(static_cast<void *>(finalData));
    else
      this->state_.bytes.set_final_data(finalData);
  }
  void set_write_back(bool flag = true) { this->state_.bytes.set_write_back(flag); }
};

template <int Dimensions, typename AllocatorT>
class sampled_image : public detail::image_base<Dimensions, AllocatorT> {
  using base = detail::image_base<Dimensions, AllocatorT>;

public:
  sampled_image(const void *hostPointer, image_format format, image_sampler sampler,
                const range<Dimensions> &rangeRef, const property_list &propList = {})
      : base(hostPointer, {format, rangeRef, nullptr, sampler}, {}, propList) {}
  sampled_image(const void *hostPointer, image_format format, image_sampler sampler,
                const range<Dimensions> &rangeRef, AllocatorT allocator,
                const property_list &propList = {})
      : base(hostPointer, {format, rangeRef, nullptr, sampler}, allocator, propList) {}
  template <int D = Dimensions, detail::when<(D > 1)> = 0>
  sampled_image(const void *hostPointer, image_format format, image_sampler sampler,
                const range<Dimensions> &rangeRef, typename base::pitch_type pitch,
                const property_list &propList = {})
      : base(hostPointer, {format, rangeRef, &pitch[0], sampler}, {}, propList) {}
  template <int D = Dimensions, detail::when<(D > 1)> = 0>
  sampled_image(const void *hostPointer, image_format format, image_sampler sampler,
                const range<Dimensions> &rangeRef, typename base::pitch_type pitch,
                AllocatorT allocator, const property_list &propList = {})
      : base(hostPointer, {format, rangeRef, &pitch[0], sampler}, allocator, propList) {}
  sampled_image(const std::shared_ptr<const void> &hostPointer, image_format format,
                image_sampler sampler, const range<Dimensions> &rangeRef,
                const property_list &propList = {})
      : base(hostPointer, {format, rangeRef, nullptr, sampler}, {}, propList) {}
  sampled_image(const std::shared_ptr<const void> &hostPointer, image_format format,
                image_sampler sampler, const range<Dimensions> &rangeRef, AllocatorT allocator,
                const property_list &propList = {})
      : base(hostPointer, {format, rangeRef, nullptr, sampler}, allocator, propList) {}
  template <int D = Dimensions, detail::when<(D > 1)> = 0>
  sampled_image(const std::shared_ptr<const void> &hostPointer, image_format format,
                image_sampler sampler, const range<Dimensions> &rangeRef,
                typename base::pitch_type pitch, const property_list &propList = {})
      : base(hostPointer, {format, rangeRef, &pitch[0], sampler}, {}, propList) {}
  template <int D = Dimensions, detail::when<(D > 1)> = 0>
  sampled_image(const std::shared_ptr<const void> &hostPointer, image_format format,
                image_sampler sampler, const range<Dimensions> &rangeRef,
                typename base::pitch_type pitch, AllocatorT allocator,
                const property_list &propList = {})
      : base(hostPointer, {format, rangeRef, &pitch[0], sampler}, allocator, propList) {}

  template <typename DataT, image_target Targ = image_target::device>
  sampled_image_accessor<DataT, Dimensions, Targ> get_access(handler &group,
                                                             const property_list &propList = {}) {
    return {*this, group, propList};
  }
  template <typename DataT>
  host_sampled_image_accessor<DataT, Dimensions>
  get_host_access(const property_list &propList = {}) {
    return {*this, propList};
  }
};

template <int D, typename A>
struct is_property_of<property::image::use_host_ptr, unsampled_image<D, A>> : std::true_type {};
template <int D, typename A>
struct is_property_of<property::image::use_mutex, unsampled_image<D, A>> : std::true_type {};
template <int D, typename A>
struct is_property_of<property::image::context_bound, unsampled_image<D, A>> : std::true_type {};
template <int D, typename A>
struct is_property_of<property::image::use_host_ptr, sampled_image<D, A>> : std::true_type {};
template <int D, typename A>
struct is_property_of<property::image::use_mutex, sampled_image<D, A>> : std::true_type {};
template <int D, typename A>
struct is_property_of<property::image::context_bound, sampled_image<D, A>> : std::true_type {};

} // namespace ox_v2
} // namespace sycl

template <int D, typename A>
struct std::hash<sycl::unsampled_image<D, A>>
    : sycl::detail::image_hash<sycl::unsampled_image<D, A>> {};
template <int D, typename A>
struct std::hash<sycl::sampled_image<D, A>> : sycl::detail::image_hash<sycl::sampled_image<D, A>> {
};
