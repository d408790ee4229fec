// SYCL 2020: "Image accessors". No device has aspect::image, so these work only on the host and in
// host tasks.
#pragma once

#include <sycl/accessor.hpp>
#include <sycl/detail/memory/texels.hpp>

namespace sycl {
inline namespace ox_v2 {

enum class image_target { device, host_task };

using image_allocator = buffer_allocator<std::byte>;
template <int Dimensions = 1, typename AllocatorT = image_allocator> class unsampled_image;
template <int Dimensions = 1, typename AllocatorT = image_allocator> class sampled_image;

namespace detail {

/// `Bytes` is an accessor or a host_accessor to the image's memory.
template <class DataT, int D, class Bytes, bool Sampled> class image_view {
  using color = std::remove_const_t<DataT>;
  static constexpr bool writable = !std::is_const_v<typename Bytes::value_type>;

public:
  using value_type = std::conditional_t<writable, DataT, const DataT>;
  using reference = value_type &;
  using const_reference = const DataT &;

  std::size_t size() const noexcept { return layout_.extent.size(); }

  template <typename CoordT> color read(const CoordT &coords) const noexcept {
    color texel;
    std::conditional_t<Sampled, double, long> at[D];
    unpack(coords, at);
    for (int c = 0; c < 4; ++c) {
      using channel = typename color::value_type;
      if constexpr (Sampled)
        texel[c] = static_cast<channel>(layout_.sample(state_.begin(), at, c));
      else
        texel[c] = static_cast<channel>(layout_.load(state_.begin(), at, c));
    }
    return texel;
  }
  template <typename CoordT, bool Writable = writable, when<Writable> = 0>
  void write(const CoordT &coords, const DataT &texel) const {
    long at[D];
    unpack(coords, at);
    for (int c = 0; c < 4; ++c) layout_.store(state_.begin(), at, c, static_cast<double>(texel[c]));
  }

  template <typename Property> bool has_property() const noexcept {
    return state_.template has_property<Property>();
  }
  template <typename Property> Property get_property() const {
    return state_.template get_property<Property>();
  }

  friend bool operator==(const image_view &lhs, const image_view &rhs) {
    return lhs.state_ == rhs.state_;
  }
  friend bool operator!=(const image_view &lhs, const image_view &rhs) { return !(lhs == rhs); }

  /// `rest` holds the arguments that the constructor of `Bytes` takes after the buffer.
  template <class Image, class... Rest>
  image_view(std::in_place_t, Image &image, Rest &...rest)
      : state_(access::state(image).bytes, rest...), layout_(access::state(image).layout) {}
  template <class T, when<std::is_same_v<const T, const DataT> && !writable> = 0>
  image_view(const image_view<T, D, Bytes, Sampled> &other)
      : state_(other.state_), layout_(other.layout_) {}

private:
  friend struct access;
  template <class, int, class, bool> friend class image_view;

  template <class CoordT, class T> static void unpack(const CoordT &coords, T (&at)[D]) {
    if constexpr (D == 1)
      at[0] = coords;
    else
      for (int d = 0; d < D; ++d) at[d] = coords[d];
  }

  Bytes state_;
  image_layout<D> layout_;
};

template <class DataT, int D, access_mode Mode, bool Sampled>
using command_image_view =
    image_view<DataT, D, accessor<std::byte, 1, Mode, target::host_task>, Sampled>;
template <class DataT, int D, access_mode Mode, bool Sampled>
using host_image_view = image_view<DataT, D, host_accessor<std::byte, 1, Mode>, Sampled>;

inline handler &checked_image_target(image_target where, handler &group) {
  if (where == image_target::device)
    fail(errc::feature_not_supported, "image accessor: the device lacks aspect::image; use a "
                                      "buffer in kernels, or image_target::host_task");
  return group;
}

template <class View> struct image_view_hash {
  std::size_t operator()(const View &view) const noexcept {
    return access::state(access::state(view)).identity();
  }
};

} // namespace detail

template <typename DataT, int Dimensions, access_mode AccessMode,
          image_target AccessTarget = image_target::device>
class unsampled_image_accessor
    : public detail::command_image_view<DataT, Dimensions, AccessMode, false> {
  using base = detail::command_image_view<DataT, Dimensions, AccessMode, false>;

public:
  using base::base;
  template <typename AllocatorT>
  unsampled_image_accessor(unsampled_image<Dimensions, AllocatorT> &imageRef, handler &group,
                           const property_list &propList = {})
      : base(std::in_place, imageRef, detail::checked_image_target(AccessTarget, group), propList) {
  }
};

template <typename DataT, int Dimensions = 1,
          access_mode AccessMode =
              (std::is_const_v<DataT> ? access_mode::read : access_mode::read_write)>
class host_unsampled_image_accessor
    : public detail::host_image_view<DataT, Dimensions, AccessMode, false> {
  using base = detail::host_image_view<DataT, Dimensions, AccessMode, false>;

public:
  using base::base;
  template <typename AllocatorT>
  host_unsampled_image_accessor(unsampled_image<Dimensions, AllocatorT> &imageRef,
                                const property_list &propList = {})
      : base(std::in_place, imageRef, propList) {}
};

template <typename DataT, int Dimensions, image_target AccessTarget = image_target::device>
class sampled_image_accessor
    : public detail::command_image_view<DataT, Dimensions, access_mode::read, true> {
  using base = detail::command_image_view<DataT, Dimensions, access_mode::read, true>;

public:
  using base::base;
  template <typename AllocatorT>
  sampled_image_accessor(sampled_image<Dimensions, AllocatorT> &imageRef, handler &group,
                         const property_list &propList = {})
      : base(std::in_place, imageRef, detail::checked_image_target(AccessTarget, group), propList) {
  }
};

template <typename DataT, int Dimensions>
class host_sampled_image_accessor
    : public detail::host_image_view<DataT, Dimensions, access_mode::read, true> {
  using base = detail::host_image_view<DataT, Dimensions, access_mode::read, true>;

public:
  using base::base;
  template <typename AllocatorT>
  host_sampled_image_accessor(sampled_image<Dimensions, AllocatorT> &imageRef,
                              const property_list &propList = {})
      : base(std::in_place, imageRef, propList) {}
};

template <typename T, int D, access_mode Mode, image_target Target>
struct is_property_of<property::no_init, unsampled_image_accessor<T, D, Mode, Target>>
    : std::true_type {};
template <typename T, int D, access_mode Mode>
struct is_property_of<property::no_init, host_unsampled_image_accessor<T, D, Mode>>
    : std::true_type {};

} // namespace ox_v2
} // namespace sycl

template <typename T, int D, sycl::access_mode Mode, sycl::image_target Target>
struct std::hash<sycl::unsampled_image_accessor<T, D, Mode, Target>>
    : sycl::detail::image_view_hash<sycl::unsampled_image_accessor<T, D, Mode, Target>> {};
template <typename T, int D, sycl::access_mode Mode>
struct std::hash<sycl::host_unsampled_image_accessor<T, D, Mode>>
    : sycl::detail::image_view_hash<sycl::host_unsampled_image_accessor<T, D, Mode>> {};
template <typename T, int D, sycl::image_target Target>
struct std::hash<sycl::sampled_image_accessor<T, D, Target>>
    : sycl::detail::image_view_hash<sycl::sampled_image_accessor<T, D, Target>> {};
template <typename T, int D>
struct std::hash<sycl::host_sampled_image_accessor<T, D>>
    : sycl::detail::image_view_hash<sycl::host_sampled_image_accessor<T, D>> {};
