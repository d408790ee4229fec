// Refuses a kernel that holds a local accessor but has no work-groups.
//
// Local accessors are trivially copyable, which keeps kernels fast, so they cannot report being
// captured. Instead each has the empty base `local_mark`. C++ never gives two objects of one type
// the same address, so a function object can overlap a run of such marks only if it contains none.
#pragma once

#include <sycl/detail/runtime/handle.hpp>

namespace sycl::detail {

struct alignas(8) local_mark {};

/// An empty class of `Size` bytes, a power of two, with a mark wherever a local accessor could be.
template <std::size_t Size> struct local_marks;
template <std::size_t Size, int Half> struct alignas(Size) half_of_marks : local_marks<Size> {};
template <std::size_t Size>
struct local_marks : half_of_marks<Size / 2, 0>, half_of_marks<Size / 2, 1> {};
template <> struct local_marks<sizeof(local_mark)> : local_mark {};

constexpr std::size_t marks_to_cover(std::size_t bytes) {
  std::size_t size = sizeof(local_mark);
  while (size < bytes) size *= 2;
  return size;
}

/// The compiler moves `object` along until none of its marks meets one of the base's.
template <class T> struct overlaid_on_marks : local_marks<marks_to_cover(sizeof(T))> {
  T object;
};

template <class T>
inline constexpr bool holds_local_accessor = sizeof(overlaid_on_marks<T>) >
                                             marks_to_cover(sizeof(T));

/// The local accessors of one command group.
class local_accessors {
public:
  /// Gives the number by which the new accessor's copies compare equal.
  std::uint64_t add() noexcept {
    last_ = __atomic_add_fetch(&latest, 1, __ATOMIC_RELAXED);
    if (!first_) first_ = last_;
    return last_;
  }

  /// In a group that made none, a kernel's local accessors are default-constructed and harmless.
  template <class F> void refuse_in(const F &) const {
    if constexpr (holds_local_accessor<F>)
      if (first_)
        fail(errc::kernel_argument,
             "the kernel captures a local accessor, but single_task and parallel_for over a range "
             "have no work-groups; launch it over an nd_range");
  }

private:
  // Code from release 1.0 shares this counter, and needs numbers that ordinary data does not hold.
  OXSYCL_HIDDEN static inline std::uint64_t latest = 0xfff5'a11c'0000'0000;
  std::uint64_t first_ = 0, last_ = 0;
};

} // namespace sycl::detail
