// Refuses a kernel that holds a local accessor but has no work-groups.
//
// Local accessors are trivially copyable, which keeps kernels fast but means that no code runs when
// one is captured. So captures are detected from the layout. Each local accessor has the empty base
// `local_mark`, and C++ never gives two objects of one type the same address. A function object can
// therefore overlap a run of such marks only if it contains no local accessor.
#pragma once

#include <sycl/detail/runtime/handle.hpp>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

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

/// The compiler puts `object` at the first offset where none of its marks has the same address as a
/// mark of the base.
template <class T> struct overlaid_on_marks : local_marks<marks_to_cover(sizeof(T))> {
  T object;
};

template <class T>
inline constexpr bool holds_local_accessor = sizeof(overlaid_on_marks<T>) >
                                             marks_to_cover(sizeof(T));

/// The local accessors of one command group.
class local_accessors {
public:
  /// Returns the identity of a new accessor. Copies of the accessor keep it, and so compare equal.
  std::uint64_t add() noexcept {
    last_ = __atomic_add_fetch(&latest, 1, __ATOMIC_RELAXED);
    if (!first_) first_ = last_;
    return last_;
  }

  /// Throws if the functor holds a local accessor. If the command group made none, any that the
  /// functor holds are default-constructed, and are allowed.
  template <class F> void refuse_in(const F &) const {
    if constexpr (holds_local_accessor<F>)
      if (first_)
        fail(errc::kernel_argument,
             "the kernel captures a local accessor, but single_task and parallel_for over a range "
             "have no work-groups; launch it over an nd_range");
  }

private:
  // Code compiled with release 1.0 shares this counter, and needs its values to be unlikely to
  // occur in ordinary data.
  OXSYCL_HIDDEN static inline std::uint64_t latest = 0xfff5'a11c'0000'0000;
  std::uint64_t first_ = 0, last_ = 0;
};

} // namespace detail
} // namespace ox_v2
} // namespace sycl
