// Where a buffer's host memory comes from, and where its contents go at the end.
#pragma once

#include <sycl/buffer_properties.hpp>
#include <sycl/detail/memory/buffer_access.hpp>

#include <memory>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

struct host_memory {
  const void *address = nullptr;
  std::uint64_t flags = 0;
  oxsycl_owned owner = {};
};

inline handle<oxsycl_buffer> create_buffer(std::size_t size, std::size_t alignment,
                                           const host_memory &memory,
                                           const property_list &properties) {
  auto desc = sized<oxsycl_buffer_desc>();
  desc.size = size;
  desc.alignment = alignment;
  desc.host_memory = const_cast<void *>(memory.address);
  desc.owner = memory.owner;
  desc.flags = memory.address ? memory.flags : 0;
  if (memory.address && (properties.has_property<property::buffer::use_host_ptr>() ||
                         properties.has_property<property::buffer::use_mutex>()))
    desc.flags |= OXSYCL_BUFFER_FLAG_USE_HOST_MEMORY;
  handle<oxsycl_buffer> made(ask<oxsycl_buffer *>(oxsycl_buffer_create, &desc));
  if (properties.has_property<property::buffer::use_mutex>())
    check(oxsycl_buffer_set_mutex(
        made.get(), properties.get_property<property::buffer::use_mutex>().get_mutex_ptr(),
        [](void *mutex) noexcept { static_cast<std::mutex *>(mutex)->lock(); },
        [](void *mutex) noexcept { static_cast<std::mutex *>(mutex)->unlock(); }));
  return made;
}

/// The user's own memory.
template <class T> host_memory borrowed_memory(T *address) {
  return {address, std::uint64_t{OXSYCL_BUFFER_FLAG_INITIALIZED} |
                       (std::is_const_v<T> ? std::uint64_t{OXSYCL_BUFFER_FLAG_READ_ONLY} : 0)};
}

/// Room for `count` of `T`, from a user's allocator for any type.
template <class T, class Allocator> class allocation {
  using traits = typename std::allocator_traits<Allocator>::template rebind_traits<T>;

public:
  allocation(const Allocator &allocator, std::size_t count)
      : allocator_(allocator), count_(count), data_(count ? allocator_.allocate(count) : nullptr) {
    if (count && !data_)
      fail(errc::memory_allocation, "buffer: its allocator returned a null pointer");
  }
  allocation(const allocation &) = delete;
  allocation &operator=(const allocation &) = delete;
  ~allocation() {
    if (data_) allocator_.deallocate(data_, count_);
  }

  T *data() const noexcept { return data_; }

private:
  typename traits::allocator_type allocator_;
  std::size_t count_;
  T *data_;
};

template <class T> constexpr bool is_default_allocator(const buffer_allocator<T> *) { return true; }
constexpr bool is_default_allocator(const void *) { return false; }

template <class T, class Allocator>
host_memory fresh_memory(const Allocator &allocator, std::size_t count) {
  if constexpr (is_default_allocator(static_cast<const Allocator *>(nullptr))) {
    return {};
  } else {
    auto *memory = new allocation<T, Allocator>(allocator, count);
    return {memory->data(), OXSYCL_BUFFER_FLAG_USE_HOST_MEMORY, owned(memory)};
  }
}

/// Copies an iterator range that can be read only once, and sets `count` to its length.
template <class T, class Allocator, class Iterator>
host_memory copied_memory(const Allocator &allocator, Iterator first, Iterator last,
                          std::size_t &count) {
  using category = typename std::iterator_traits<Iterator>::iterator_category;
  if constexpr (std::is_base_of_v<std::forward_iterator_tag, category>) {
    count = static_cast<std::size_t>(std::distance(first, last));
    auto memory = std::make_unique<allocation<T, Allocator>>(allocator, count);
    T *const data = memory->data();
    std::uninitialized_copy(first, last, data);
    return {data, OXSYCL_BUFFER_FLAG_INITIALIZED | OXSYCL_BUFFER_FLAG_USE_HOST_MEMORY,
            owned(memory.release())};
  } else {
    const std::vector<T> items(first, last);
    return copied_memory<T>(allocator, items.begin(), items.end(), count);
  }
}

/// The destination given to `set_final_data`: a weak or shared pointer, or an output iterator.
template <class T, class Destination> struct final_data {
  Destination destination;
  std::mutex *mutex;

  static oxsycl_error *write(void *self, const void *contents, std::size_t size) noexcept {
    return guard([&] {
      const auto &[destination, mutex] = *static_cast<final_data *>(self);
      std::mutex unshared;
      const std::lock_guard lock(mutex ? *mutex : unshared);
      copy(static_cast<const T *>(contents), size / sizeof(T), destination);
    });
  }

  template <class U>
  static void copy(const T *from, std::size_t count, const std::weak_ptr<U> &to) {
    copy(from, count, to.lock());
  }
  template <class U>
  static void copy(const T *from, std::size_t count, const std::shared_ptr<U> &to) {
    copy(from, count, to.get());
  }
  template <class Iterator> static void copy(const T *from, std::size_t count, Iterator to) {
    if constexpr (std::is_same_v<Iterator, T *> || std::is_same_v<Iterator, void *>) {
      if (to && count) __builtin_memmove(static_cast<void *>(to), from, count * sizeof(T));
    } else {
      if constexpr (std::is_pointer_v<Iterator>)
        if (!to) return;
      for (std::size_t i = 0; i < count; ++i, (void)++to) *to = from[i];
    }
  }
};

/// The index of the first element of a sub-buffer.
template <int D> std::size_t checked_sub_buffer(const window<D> &part) {
  if (!fits(part))
    fail(errc::invalid, "sub-buffer: it reaches past the end of its parent; make baseIndex + "
                        "subRange at most the parent's range in each dimension");
  bool several_rows = false;
  for (int d = 0; d < D; ++d) {
    if (several_rows && part.extent[d] != part.whole[d])
      fail(errc::invalid, "sub-buffer: it is not contiguous; after a dimension longer than 1, "
                          "it must span its parent in every later dimension");
    several_rows |= part.extent[d] > 1;
  }
  return linearize(part.offset, part.whole);
}

} // namespace detail
} // namespace ox_v2
} // namespace sycl
