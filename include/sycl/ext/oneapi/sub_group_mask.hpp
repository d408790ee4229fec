// sycl_ext_oneapi_sub_group_mask: a bit for each work-item of a sub-group.
#pragma once

#include <sycl/group_functions.hpp>
#include <sycl/marray.hpp>

#define SYCL_EXT_ONEAPI_SUB_GROUP_MASK 2

namespace sycl {
inline namespace ox_v2 {
namespace ext::oneapi {

struct sub_group_mask {
  struct reference {
    reference(const reference &) = default;
    reference &operator=(bool x) {
      mask_->set(position_, x);
      return *this;
    }
    // NOLINTNEXTLINE(bugprone-unhandled-self-assignment, cert-oop54-cpp): it copies one bit
    reference &operator=(const reference &x) {
      mask_->set(position_, x);
      return *this;
    }
    bool operator~() const { return !mask_->test(position_); }
    operator bool() const { return mask_->test(position_); }
    reference &flip() { return *this = ~*this; }

  private:
    friend struct sub_group_mask;
    reference(sub_group_mask *mask, std::size_t position) : mask_(mask), position_(position) {}

    sub_group_mask *mask_;
    std::size_t position_;
  };

  static constexpr std::size_t max_bits = 64;

  OXSYCL_INLINE sub_group_mask() : sub_group_mask(0) {}
  // No target needs to know the work-item to answer this query.
  OXSYCL_INLINE sub_group_mask(unsigned long long val)
      : size_(sycl::detail::hw::sub_group_max_size({})) {
    assign(val);
  }
  template <typename T, std::size_t Count>
  OXSYCL_INLINE sub_group_mask(const marray<T, Count> &val) : sub_group_mask() {
    insert_bits(val);
  }

  bool operator[](id<1> id) const { return test(id); }
  reference operator[](id<1> id) { return {this, id[0]}; }
  bool test(id<1> id) const { return (down(bits_, id[0]) & 1) != 0; }
  bool all() const { return bits_ == ones(size_); }
  bool any() const { return bits_ != 0; }
  bool none() const { return bits_ == 0; }
  std::uint32_t count() const { return __builtin_popcountll(bits_); }
  std::uint32_t size() const { return size_; }
  id<1> find_low() const { return any() ? std::uint32_t(__builtin_ctzll(bits_)) : size_; }
  id<1> find_high() const { return any() ? std::uint32_t(63 - __builtin_clzll(bits_)) : size_; }

  template <typename T> void insert_bits(const T &bits, id<1> pos = 0) {
    static_assert(std::is_integral_v<T>, "the bits are an integer, or an marray of integers");
    const word field = up(ones(8 * sizeof(T)), pos[0]);
    assign((bits_ & ~field) | (up(static_cast<word>(bits), pos[0]) & field));
  }
  template <typename T, std::size_t Count>
  void insert_bits(const marray<T, Count> &bits, id<1> pos = 0) {
    for (std::size_t i = 0; i < Count; ++i) insert_bits(bits[i], pos[0] + i * 8 * sizeof(T));
  }

  template <typename T> void extract_bits(T &out, id<1> pos = 0) const {
    static_assert(std::is_integral_v<T>, "the bits are an integer, or an marray of integers");
    out = static_cast<T>(down(bits_, pos[0]) & ones(8 * sizeof(T)));
  }
  template <typename T, std::size_t Count>
  void extract_bits(marray<T, Count> &out, id<1> pos = 0) const {
    for (std::size_t i = 0; i < Count; ++i) extract_bits(out[i], pos[0] + i * 8 * sizeof(T));
  }

  void set() { bits_ = ones(size_); }
  void set(id<1> id, bool value = true) { assign((bits_ & ~up(1, id[0])) | up(value, id[0])); }
  void reset() { bits_ = 0; }
  void reset(id<1> id) { set(id, false); }
  void reset_low() { bits_ &= bits_ - 1; }
  void reset_high() { reset(find_high()); }
  void flip() { assign(~bits_); }
  void flip(id<1> id) { assign(bits_ ^ up(1, id[0])); }

  bool operator==(const sub_group_mask &rhs) const { return bits_ == rhs.bits_; }
  bool operator!=(const sub_group_mask &rhs) const { return bits_ != rhs.bits_; }

  sub_group_mask &operator&=(const sub_group_mask &rhs) { return assign(bits_ & rhs.bits_); }
  sub_group_mask &operator|=(const sub_group_mask &rhs) { return assign(bits_ | rhs.bits_); }
  sub_group_mask &operator^=(const sub_group_mask &rhs) { return assign(bits_ ^ rhs.bits_); }
  sub_group_mask &operator<<=(std::size_t shift) { return assign(up(bits_, shift)); }
  sub_group_mask &operator>>=(std::size_t shift) { return assign(down(bits_, shift)); }

  sub_group_mask operator~() const { return sub_group_mask(*this).assign(~bits_); }
  sub_group_mask operator<<(std::size_t shift) const { return sub_group_mask(*this) <<= shift; }
  sub_group_mask operator>>(std::size_t shift) const { return sub_group_mask(*this) >>= shift; }

  friend sub_group_mask operator&(sub_group_mask lhs, sub_group_mask rhs) { return lhs &= rhs; }
  friend sub_group_mask operator|(sub_group_mask lhs, sub_group_mask rhs) { return lhs |= rhs; }
  friend sub_group_mask operator^(sub_group_mask lhs, sub_group_mask rhs) { return lhs ^= rhs; }

private:
  using word = std::uint64_t;

  // These shift by any distance.
  static word up(word bits, std::size_t by) { return by < max_bits ? bits << by : 0; }
  static word down(word bits, std::size_t by) { return by < max_bits ? bits >> by : 0; }
  static word ones(std::size_t count) { return up(1, count) - 1; }

  sub_group_mask &assign(word bits) {
    bits_ = bits & ones(size_);
    return *this;
  }

  /// The bits from `size_` up are always 0.
  word bits_ = 0;
  std::uint32_t size_;
};

/// Part of a sub-group may call this, as it may a shuffle. The bits of the other work-items are 0.
template <typename Group>
OXSYCL_INLINE sycl::detail::if_sub_group<Group, sub_group_mask>
group_ballot(Group g, bool predicate = true) {
  return sycl::detail::collective::ballot(sycl::detail::traits_of(g), predicate);
}

} // namespace ext::oneapi
} // namespace ox_v2
} // namespace sycl
