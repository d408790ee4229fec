// The operations on fragments. Each uses `wmma` where it can, and otherwise plain loops that work
// for every form.
#pragma once

#include <sycl/detail/matrix/fragment.hpp>
#include <sycl/ext/oneapi/bfloat16.hpp>

namespace sycl {
inline namespace ox_v2 {
namespace detail::matrix {

template <class To, class From> OXSYCL_INLINE To convert(From x) {
  if constexpr (is_narrow_float<From> && !std::is_same_v<From, To>)
    return static_cast<To>(static_cast<float>(x));
  else
    return static_cast<To>(x);
}

/// The distance in elements from the start of a matrix in memory.
constexpr std::size_t offset(std::size_t row, std::size_t col, std::size_t stride, layout order) {
  return order == layout::col_major ? col * stride + row : row * stride + col;
}

template <sycl::access::address_space Space, class Fragment>
OXSYCL_INLINE void load(sub_group_traits g, Fragment &m, const typename Fragment::element *from,
                        std::size_t stride, layout order) {
  using Form = typename Fragment::form;
  if constexpr (is_wmma<Form>)
    if (is_warp(g) && Form::takes(stride))
      return Form::template load<Space>(m.words, from, stride, order);
  each_element<Fragment>(g, [&](std::uint32_t slot, std::uint32_t index) {
    m.set(slot, from[offset(index / Fragment::cols, index % Fragment::cols, stride, order)]);
  });
}

template <sycl::access::address_space Space, class Fragment>
OXSYCL_INLINE void store(sub_group_traits g, const Fragment &m, typename Fragment::element *to,
                         std::size_t stride, layout order) {
  using Form = typename Fragment::form;
  if constexpr (is_wmma<Form>)
    if (is_warp(g) && Form::takes(stride))
      return Form::template store<Space>(m.words, to, stride, order);
  // Programs expect a store to keep its order with the sub-group's other loads and stores of
  // matrices, in which other work-items may hold these elements.
  g.barrier();
  each_element<Fragment>(g, [&](std::uint32_t slot, std::uint32_t index) {
    to[offset(index / Fragment::cols, index % Fragment::cols, stride, order)] = m.get(slot);
  });
  g.barrier();
}

template <class Fragment>
OXSYCL_INLINE void fill(sub_group_traits g, Fragment &m, typename Fragment::element value) {
  each_slot<Fragment>(g, [&](std::uint32_t slot) { m.set(slot, value); });
  repeat(g, m);
}

template <class From, class To>
OXSYCL_INLINE void copy(sub_group_traits g, const From &from, To &to) {
  using Element = typename To::element;
  if constexpr (may_line_up<From, To>) {
    if (line_up<From, To>(g)) {
      each_slot<To>(g, [&](std::uint32_t slot) { to.set(slot, convert<Element>(from.get(slot))); });
      return repeat(g, to);
    }
  }
  // Two striped fragments always line up, and their kernel must not need shuffles.
  if constexpr (!std::is_same_v<From, striped_like<From>> ||
                !std::is_same_v<To, striped_like<To>>) {
    const auto &all = gather(g, from);
    each_element<To>(g, [&](std::uint32_t slot, std::uint32_t index) {
      to.set(slot, convert<Element>(all.get(index)));
    });
  }
}

template <class Fragment, class F> OXSYCL_INLINE void apply(sub_group_traits g, Fragment &m, F &f) {
  if constexpr (may_line_up<Fragment, Fragment>) {
    if (line_up<Fragment, Fragment>(g)) {
      each_slot<Fragment>(g, [&](std::uint32_t slot) {
        auto x = m.get(slot);
        f(x);
        m.set(slot, x);
      });
      return repeat(g, m);
    }
  }
  // The function must see each element once, though several work-items may hold it.
  if constexpr (!std::is_same_v<Fragment, striped_like<Fragment>>) {
    striped_like<Fragment> once;
    matrix::copy(g, m, once);
    matrix::apply(g, once, f);
    matrix::copy(g, once, m);
  }
}

template <class First, class Second, class F>
OXSYCL_INLINE void apply(sub_group_traits g, First &first, Second &second, F &f) {
  if constexpr (may_line_up<First, Second>) {
    if (line_up<First, Second>(g)) {
      each_slot<First>(g, [&](std::uint32_t slot) {
        auto x = first.get(slot);
        auto y = second.get(slot);
        f(x, y);
        first.set(slot, x);
        second.set(slot, y);
      });
      repeat(g, first);
      return repeat(g, second);
    }
  }
  if constexpr (!std::is_same_v<First, striped_like<First>> ||
                !std::is_same_v<Second, striped_like<Second>>) {
    striped_like<First> xs;
    striped_like<Second> ys;
    matrix::copy(g, first, xs);
    matrix::copy(g, second, ys);
    matrix::apply(g, xs, ys, f);
    matrix::copy(g, xs, first);
    matrix::copy(g, ys, second);
  }
}

/// A `float` that stands for a `tf32` has this many bits that do not count.
inline constexpr int tf32_spare_bits = 13;

/// A factor's value as a `Sum`. Tensor cores ignore the spare bits of a `tf32`.
template <class T, class Sum> OXSYCL_INLINE Sum factor(storage_t<T> x) {
  if constexpr (std::is_same_v<T, tf32>)
    return math::from_bits<float>(math::to_bits(x) >> tf32_spare_bits << tf32_spare_bits);
  else
    return convert<Sum>(x);
}

/// The type in which a product is summed.
template <class Ta, class Tc, class Td>
using sum_for = std::conditional_t<
    std::is_integral_v<Ta>,
    std::conditional_t<(sizeof(storage_t<Td>) > 4), std::int64_t, std::int32_t>,
    std::conditional_t<std::is_same_v<Ta, double> || std::is_same_v<Tc, double> ||
                           std::is_same_v<Td, double>,
                       double, float>>;

/// Integers wrap, as they do on tensor cores.
template <class Sum> OXSYCL_INLINE Sum multiply_add(Sum x, Sum y, Sum sum) {
  if constexpr (std::is_integral_v<Sum>) {
    using Bits = std::make_unsigned_t<Sum>;
    return static_cast<Sum>(static_cast<Bits>(x) * static_cast<Bits>(y) + static_cast<Bits>(sum));
  } else {
    return x * y + sum;
  }
}

/// Computes `d = a * b + c`, where `d` may be `c`.
template <class Ta, class Tb, class Tc, class Td, class Fd, class Fa, class Fb, class Fc>
OXSYCL_INLINE void mad(sub_group_traits g, Fd &d, const Fa &a, const Fb &b, const Fc &c) {
  constexpr std::uint32_t m = Fd::rows, n = Fd::cols, depth = Fa::cols;
#ifdef OXSYCL_TARGET_PTX
  if constexpr (find_product<Ta, Tb, Tc, Td>(__SYCL_CUDA_ARCH__, m, n, depth).m != 0)
    if (is_warp(g))
      return wmma::mma<typename Fd::form, typename Fa::form, typename Fb::form, typename Fc::form>(
          d.words, a.words, b.words, c.words);
#endif
  using Sum = sum_for<Ta, Tc, Td>;
  const auto &left = gather(g, a);
  const auto &right = gather(g, b);
  const auto add_products = [&](const auto &from, auto &to) {
    using To = std::decay_t<decltype(to)>;
    each_element<To>(g, [&](std::uint32_t slot, std::uint32_t index) {
      auto sum = convert<Sum>(from.get(slot));
#pragma GCC unroll 1
      for (std::uint32_t k = 0; k < depth; ++k)
        sum = multiply_add(factor<Ta, Sum>(left.get(index / n * depth + k)),
                           factor<Tb, Sum>(right.get(k * n + index % n)), sum);
      to.set(slot, convert<typename To::element>(sum));
    });
  };
  if constexpr (std::is_same_v<typename Fc::form, typename Fd::form>) {
    add_products(c, d);
  } else {
    fragment<Sum, m, n, striped> sums;
    matrix::copy(g, c, sums);
    add_products(sums, sums);
    matrix::copy(g, sums, d);
  }
}

/// Asks for `runs` stretches of memory, each of `bytes`, in the first level of cache or a later
/// one.
template <bool Nearest>
OXSYCL_INLINE void prefetch([[maybe_unused]] sub_group_traits g, [[maybe_unused]] const void *first,
                            [[maybe_unused]] std::uint32_t runs,
                            [[maybe_unused]] std::uint32_t bytes,
                            [[maybe_unused]] std::size_t stride_bytes) {
#ifndef OXSYCL_TARGET_SPIRV
  constexpr std::uint32_t line = 64;
  for (std::uint32_t run = g.rank(); run < runs; run += lanes(g)) {
    // A run need not start at a line, so its last byte is asked for too.
    for (std::uint32_t at = 0; at < bytes + line - 1; at += line) {
      const char *byte =
          static_cast<const char *>(first) + run * stride_bytes + (at < bytes ? at : bytes - 1);
#ifdef OXSYCL_TARGET_PTX
      if constexpr (Nearest) [[clang::noconvergent]]
        asm volatile("prefetch.L1 [%0];" ::"l"(byte));
      else [[clang::noconvergent]]
        asm volatile("prefetch.L2 [%0];" ::"l"(byte));
#else
      __builtin_prefetch(byte, 0, Nearest ? 3 : 2);
#endif
    }
  }
#endif
}

} // namespace detail::matrix
} // namespace ox_v2
} // namespace sycl
