// A *fragment* is one work-item's share of a matrix, and a *form* says which elements that is.
//
// An element's *index* is its row-major position in the matrix.
#pragma once

#include <sycl/detail/group/collective_strided.hpp>
#include <sycl/detail/matrix/slots.hpp>
#include <sycl/detail/matrix/types.hpp>
#include <sycl/detail/matrix/wmma.hpp>

namespace sycl {
inline namespace ox_v2 {
namespace detail::matrix {

/// The form in which work-items take the elements in turn.
struct striped {};
/// The form in which each work-item holds every element.
struct whole {};
template <class Form>
inline constexpr bool is_wmma = !std::is_same_v<Form, striped> && !std::is_same_v<Form, whole>;

#ifdef OXSYCL_TARGET_PTX
/// A matrix has the form of `wmma` if the architecture has one for it. Even so it is striped in a
/// kernel whose sub-groups are parts of a warp.
template <class T, use Use, std::size_t Rows, std::size_t Cols, layout Layout,
          class Form = wmma::form<T, Use, Rows, Cols, Layout>>
using form_for = std::conditional_t<Form::exists, Form, striped>;

inline constexpr std::uint32_t fewest_lanes = 8;
/// This is a constant once kernels are linked, so tests of it cost nothing.
OXSYCL_INLINE std::uint32_t lanes(sub_group_traits g) { return g.max_size(); }
#else
/// With whole factors, a product needs no shuffles. They take no more room than striped ones, since
/// a sub-group may have a single work-item.
template <class T, use Use, std::size_t, std::size_t, layout>
using form_for = std::conditional_t<Use == use::accumulator, striped, whole>;

inline constexpr std::uint32_t fewest_lanes = 1;
OXSYCL_INLINE std::uint32_t lanes(sub_group_traits g) { return g.size(); }
#endif

template <class Element, std::size_t Rows, std::size_t Cols, class Form>
struct fragment : slots<Element, (Rows * Cols + fewest_lanes - 1) / fewest_lanes> {
  using element = Element;
  using form = Form;
  static constexpr std::uint32_t rows = Rows, cols = Cols, size = Rows * Cols;
  static constexpr bool is_whole = std::is_same_v<Form, whole>;
};

template <class Fragment>
using striped_like = fragment<typename Fragment::element, Fragment::rows, Fragment::cols, striped>;

inline constexpr std::uint32_t warp_lanes = 32;
OXSYCL_INLINE bool is_warp(sub_group_traits g) { return lanes(g) == warp_lanes; }

/// Calls `f(slot, index)` for each element that the caller holds.
template <class Fragment, class F> OXSYCL_INLINE void each_element(sub_group_traits g, F f) {
  using Form = typename Fragment::form;
  if constexpr (is_wmma<Form>) {
    if (is_warp(g)) {
      const auto indices = Form::indices();
#pragma GCC unroll 16
      for (std::uint32_t slot = 0; slot < Form::count; ++slot) f(slot, indices.get(slot));
      return;
    }
  }
  // A kernel may hold dozens of these loops, so they are kept small.
  if constexpr (Fragment::is_whole) {
#pragma GCC unroll 1
    for (std::uint32_t index = 0; index < Fragment::size; ++index) f(index, index);
  } else {
    const std::uint32_t step = lanes(g), lane = g.rank();
#pragma GCC unroll 1
    for (std::uint32_t slot = 0; slot * step < Fragment::size; ++slot)
      if (slot * step + lane < Fragment::size) f(slot, slot * step + lane);
  }
}

/// Calls `f(slot)` for the slots that hold the caller's share of the elements. In the form of
/// `wmma`, later slots may repeat those: see `line_up` and `repeat`.
template <class Fragment, class F> OXSYCL_INLINE void each_slot(sub_group_traits g, F f) {
  if constexpr (is_wmma<typename Fragment::form>) {
    if (is_warp(g)) {
#pragma GCC unroll 16
      for (std::uint32_t slot = 0; slot < Fragment::size / warp_lanes; ++slot) f(slot);
      return;
    }
  }
  using Plain = std::conditional_t<Fragment::is_whole, Fragment, striped_like<Fragment>>;
  each_element<Plain>(g, [&](std::uint32_t slot, std::uint32_t) { f(slot); });
}

/// Copies the slots that `each_slot` visits to the later ones.
template <class Fragment>
OXSYCL_INLINE void repeat([[maybe_unused]] sub_group_traits g, [[maybe_unused]] Fragment &m) {
  if constexpr (is_wmma<typename Fragment::form>) {
    constexpr std::uint32_t share = Fragment::size / warp_lanes;
    if (!is_warp(g)) return;
#pragma GCC unroll 16
    for (std::uint32_t slot = share; slot < Fragment::form::count; ++slot)
      m.set(slot, m.get(slot % share));
  }
}

/// Whether `line_up` can be true.
template <class First, class Second>
inline constexpr bool may_line_up = !First::is_whole && !Second::is_whole;

/// Whether `each_slot` visits every element in exactly one work-item, in the same slot of both
/// fragments, and `repeat` restores the other slots. The answer is the same in the whole sub-group.
template <class First, class Second> OXSYCL_INLINE bool line_up(sub_group_traits g) {
  using Fa = typename First::form;
  using Fb = typename Second::form;
  constexpr std::uint32_t share = First::size / warp_lanes;
  if constexpr (is_wmma<Fa> && is_wmma<Fb>) {
    if (!is_warp(g) || (std::is_same_v<Fa, Fb> && Fa::count == share)) return true;
    const auto first = Fa::indices();
    const auto second = Fb::indices();
    std::uint32_t differences = 0;
#pragma GCC unroll 16
    for (std::uint32_t slot = share; slot < Fa::count; ++slot)
      differences |= first.get(slot) ^ first.get(slot % share);
#pragma GCC unroll 16
    for (std::uint32_t slot = 0; slot < Fb::count; ++slot)
      differences |= second.get(slot) ^ first.get(slot % share);
    return Fa::holds_in_all_lanes(differences == 0);
  } else {
    return (!is_wmma<Fa> && !is_wmma<Fb>) || !is_warp(g);
  }
}

/// Gives every work-item all the elements, in the order of their indices.
template <class Fragment>
OXSYCL_INLINE decltype(auto) gather([[maybe_unused]] sub_group_traits g, const Fragment &m) {
  using Element = typename Fragment::element;
  using Form = typename Fragment::form;
  if constexpr (Fragment::is_whole) {
    return m;
  } else {
    slots<Element, Fragment::size> all;
    if constexpr (is_wmma<Form>) {
      if (is_warp(g)) {
        const auto indices = Form::indices();
#pragma GCC unroll 1
        for (std::uint32_t lane = 0; lane < warp_lanes; ++lane) {
#pragma GCC unroll 16
          for (std::uint32_t slot = 0; slot < Form::count; ++slot) {
            const std::uint32_t index = collective::select(g, indices.get(slot), lane);
            all.set(index, collective::select(g, m.get(slot), lane));
          }
        }
        return all;
      }
    }
    const std::uint32_t step = lanes(g);
#pragma GCC unroll 1
    for (std::uint32_t index = 0; index < Fragment::size; ++index) {
      const std::uint32_t owner = index % step;
      const Element mine = g.rank() == owner ? m.get(index / step) : Element();
      all.set(index, collective::select(g, mine, owner));
    }
    return all;
  }
}

} // namespace detail::matrix
} // namespace ox_v2
} // namespace sycl
