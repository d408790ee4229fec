// SYCL 2020: "Buffers".
#pragma once

#include <sycl/accessor.hpp>
#include <sycl/detail/memory/buffer_storage.hpp>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

template <class Container, class T, int D>
using if_container =
    when<D == 1 && sizeof(std::size(std::declval<Container &>())) != 0 &&
         std::is_convertible_v<
             std::remove_pointer_t<decltype(std::data(std::declval<Container &>()))> (*)[],
             const T (*)[]>>;

template <class Iterator, int D>
using if_input_iterator =
    when<D == 1 && std::is_base_of_v<std::input_iterator_tag,
                                     typename std::iterator_traits<Iterator>::iterator_category>>;

} // namespace detail

template <typename T, int Dimensions, typename AllocatorT>
class buffer : public detail::reference<buffer<T, Dimensions, AllocatorT>, oxsycl_buffer> {
  static_assert(Dimensions >= 1 && Dimensions <= 3, "a buffer has 1 to 3 dimensions");

  using base = detail::reference<buffer, oxsycl_buffer>;
  using element = std::remove_const_t<T>;
  using extent = range<Dimensions>;
  template <class U, int D>
  using rebound = buffer<
      U, D,
      typename std::allocator_traits<AllocatorT>::template rebind_alloc<std::remove_const_t<U>>>;

public:
  using value_type = T;
  using reference = value_type &;
  using const_reference = const value_type &;
  using allocator_type = AllocatorT;

  buffer(const range<Dimensions> &bufferRange, AllocatorT allocator,
         const property_list &propList = {})
      : buffer(static_cast<element *>(nullptr), bufferRange, std::move(allocator), propList) {}
  buffer(const range<Dimensions> &bufferRange, const property_list &propList = {})
      : buffer(bufferRange, AllocatorT(), propList) {}

  buffer(element *hostData, const range<Dimensions> &bufferRange, AllocatorT allocator,
         const property_list &propList = {})
      : state_{bufferRange, std::move(allocator), propList} {
    create(static_cast<T *>(hostData));
  }
  buffer(element *hostData, const range<Dimensions> &bufferRange,
         const property_list &propList = {})
      : buffer(hostData, bufferRange, AllocatorT(), propList) {}

  // These constructors are templates only so that passing a null pointer is not ambiguous.
  template <class = void>
  buffer(const T *hostData, const range<Dimensions> &bufferRange, AllocatorT allocator,
         const property_list &propList = {})
      : state_{bufferRange, std::move(allocator), propList} {
    create(hostData);
  }
  template <class = void>
  buffer(const T *hostData, const range<Dimensions> &bufferRange,
         const property_list &propList = {})
      : buffer(hostData, bufferRange, AllocatorT(), propList) {}

  template <typename Container, detail::if_container<Container, T, Dimensions> = 0>
  buffer(Container &container, AllocatorT allocator, const property_list &propList = {})
      : buffer(std::data(container), extent(std::size(container)), std::move(allocator), propList) {
  }
  template <typename Container, detail::if_container<Container, T, Dimensions> = 0>
  buffer(Container &container, const property_list &propList = {})
      : buffer(container, AllocatorT(), propList) {}

  buffer(const std::shared_ptr<T> &hostData, const range<Dimensions> &bufferRange,
         AllocatorT allocator, const property_list &propList = {})
      : state_{bufferRange, std::move(allocator), propList} {
    create(hostData.get(), hostData);
  }
  buffer(const std::shared_ptr<T> &hostData, const range<Dimensions> &bufferRange,
         const property_list &propList = {})
      : buffer(hostData, bufferRange, AllocatorT(), propList) {}
  buffer(const std::shared_ptr<T[]> &hostData, const range<Dimensions> &bufferRange,
         AllocatorT allocator, const property_list &propList = {})
      : state_{bufferRange, std::move(allocator), propList} {
    create(hostData.get(), hostData);
  }
  buffer(const std::shared_ptr<T[]> &hostData, const range<Dimensions> &bufferRange,
         const property_list &propList = {})
      : buffer(hostData, bufferRange, AllocatorT(), propList) {}

  template <typename InputIterator, detail::if_input_iterator<InputIterator, Dimensions> = 0>
  buffer(InputIterator first, InputIterator last, AllocatorT allocator,
         const property_list &propList = {})
      : state_{extent(), std::move(allocator), propList} {
    const auto memory =
        detail::copied_memory<element>(state_.allocator, first, last, state_.whole[0]);
    this->handle_ = detail::create_buffer(byte_size(), alignof(T), memory, propList);
    set_final_data(nullptr);
  }
  template <typename InputIterator, detail::if_input_iterator<InputIterator, Dimensions> = 0>
  buffer(InputIterator first, InputIterator last, const property_list &propList = {})
      : buffer(first, last, AllocatorT(), propList) {}

  buffer(buffer &b, const id<Dimensions> &baseIndex, const range<Dimensions> &subRange)
      : state_{subRange, b.state_.allocator, b.state_.properties, true} {
    if (b.is_sub_buffer())
      detail::fail(
          errc::invalid,
          "sub-buffer: its parent is itself a sub-buffer; make it from the original buffer");
    const std::size_t first =
        detail::checked_sub_buffer<Dimensions>({subRange, baseIndex, b.get_range()});
    detail::check(oxsycl_buffer_create_sub(detail::access::raw(b), first * sizeof(T), byte_size(),
                                           this->handle_.out()));
  }

  range<Dimensions> get_range() const { return state_.whole; }
  std::size_t size() const noexcept { return state_.whole.size(); }
  std::size_t byte_size() const noexcept { return size() * sizeof(T); }
  OXSYCL_DEPRECATED("use size()") std::size_t get_count() const { return size(); }
  OXSYCL_DEPRECATED("use byte_size()") std::size_t get_size() const { return byte_size(); }
  AllocatorT get_allocator() const { return state_.allocator; }
  bool is_sub_buffer() const { return state_.is_sub_buffer; }

  template <typename Property> bool has_property() const noexcept {
    return state_.properties.template has_property<Property>();
  }
  template <typename Property> Property get_property() const {
    return state_.properties.template get_property<Property>();
  }

  template <access_mode Mode = access_mode::read_write, target Targ = target::device>
  accessor<T, Dimensions, Mode, Targ> get_access(handler &commandGroupHandler) {
    return {*this, commandGroupHandler};
  }
  template <access_mode Mode = access_mode::read_write, target Targ = target::device>
  accessor<T, Dimensions, Mode, Targ> get_access(handler &commandGroupHandler,
                                                 range<Dimensions> accessRange,
                                                 id<Dimensions> accessOffset = {}) {
    return {*this, commandGroupHandler, accessRange, accessOffset};
  }
  template <access_mode Mode>
  OXSYCL_DEPRECATED("use get_host_access()")
  accessor<T, Dimensions, Mode, target::host_buffer> get_access() {
    return {*this};
  }
  template <access_mode Mode>
  OXSYCL_DEPRECATED("use get_host_access()")
  accessor<T, Dimensions, Mode, target::host_buffer> get_access(range<Dimensions> accessRange,
                                                                id<Dimensions> accessOffset = {}) {
    return {*this, accessRange, accessOffset};
  }
  template <typename... Ts> auto get_access(Ts &&...args) {
    return accessor(*this, std::forward<Ts>(args)...);
  }
  template <typename... Ts> auto get_host_access(Ts &&...args) {
    return host_accessor(*this, std::forward<Ts>(args)...);
  }

  template <typename Destination = std::nullptr_t>
  void set_final_data([[maybe_unused]] Destination finalData = nullptr) {
    if constexpr (std::is_null_pointer_v<Destination>) {
      detail::check(oxsycl_buffer_set_final_data(this->handle_.get(), nullptr, {}));
    } else {
      using mutex = property::buffer::use_mutex;
      using writer = detail::final_data<element, Destination>;
      std::mutex *lock = has_property<mutex>() ? get_property<mutex>().get_mutex_ptr() : nullptr;
      detail::check(
          oxsycl_buffer_set_final_data(this->handle_.get(), writer::write,
                                       detail::owned(new writer{std::move(finalData), lock})));
    }
  }
  void set_write_back(bool flag = true) {
    detail::check(oxsycl_buffer_set_write_back(this->handle_.get(), flag));
  }

  template <typename ReinterpretT, int ReinterpretDim>
  rebound<ReinterpretT, ReinterpretDim> reinterpret(range<ReinterpretDim> reinterpretRange) const {
    if (detail::byte_count(reinterpretRange, sizeof(ReinterpretT)) != byte_size())
      detail::fail(
          errc::invalid,
          "reinterpret: the new type and range must cover exactly as many bytes as the buffer has");
    return {*this, reinterpretRange};
  }
  template <typename ReinterpretT, int ReinterpretDim = Dimensions,
            detail::when<ReinterpretDim == 1 ||
                         (ReinterpretDim == Dimensions && sizeof(ReinterpretT) == sizeof(T))> = 0>
  rebound<ReinterpretT, ReinterpretDim> reinterpret() const {
    if constexpr (ReinterpretDim == 1)
      return reinterpret<ReinterpretT, 1>(byte_size() / sizeof(ReinterpretT));
    else
      return reinterpret<ReinterpretT, Dimensions>(get_range());
  }

private:
  friend struct detail::access;
  template <typename, int, typename> friend class buffer;

  template <class U, int D, class A>
  buffer(const buffer<U, D, A> &other, const extent &whole)
      : base(other.handle_), state_{whole, AllocatorT(other.state_.allocator),
                                    other.state_.properties, other.state_.is_sub_buffer} {}

  buffer(detail::handle<oxsycl_buffer> owner, const extent &whole)
      : base(std::move(owner)), state_{whole, {}, {}} {}

  /// Creates the buffer over `data`, or over new memory. If `keep` holds a shared pointer, that
  /// pointer keeps `data` alive.
  template <class U, class... Keep> void create(U *data, const Keep &...keep) {
    const std::size_t bytes = detail::byte_count(state_.whole, sizeof(T));
    if (bytes > PTRDIFF_MAX)
      detail::fail(errc::memory_allocation, "buffer: its range is too large for the address space");
    auto memory = data ? detail::borrowed_memory(data)
                       : detail::fresh_memory<element>(state_.allocator, size());
    if (data) ((memory.owner = detail::owned(new Keep(keep))), ...);
    this->handle_ = detail::create_buffer(bytes, alignof(T), memory, state_.properties);
  }

  struct {
    extent whole;
    AllocatorT allocator;
    property_list properties;
    bool is_sub_buffer = false;
  } state_;
};

template <typename It, typename A, detail::if_input_iterator<It, 1> = 0,
          typename = typename A::value_type>
buffer(It, It, A, const property_list & = {})
    -> buffer<typename std::iterator_traits<It>::value_type, 1, A>;
template <typename It, detail::if_input_iterator<It, 1> = 0>
buffer(It, It, const property_list & = {})
    -> buffer<typename std::iterator_traits<It>::value_type, 1>;
template <typename T, int D, typename A, typename = typename A::value_type>
buffer(const T *, const range<D> &, A, const property_list & = {}) -> buffer<T, D, A>;
template <typename T, int D>
buffer(const T *, const range<D> &, const property_list & = {}) -> buffer<T, D>;
template <typename Container, typename A, typename = typename A::value_type>
buffer(Container &, A, const property_list & = {}) -> buffer<typename Container::value_type, 1, A>;
template <typename Container, typename = decltype(std::data(std::declval<Container &>()))>
buffer(Container &, const property_list & = {}) -> buffer<typename Container::value_type, 1>;

} // namespace ox_v2
} // namespace sycl

template <typename T, int D, typename A>
struct std::hash<sycl::buffer<T, D, A>> : sycl::detail::reference_hash<sycl::buffer<T, D, A>> {};
