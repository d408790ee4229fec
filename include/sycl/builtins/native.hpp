// The math functions that trade accuracy for speed: sycl::native and sycl::half_precision.
#pragma once

#include <sycl/builtins/math.hpp>

// The functions for which a GPU has a faster form.
#define OXSYCL_FAST_FUNCTIONS(EACH)                                                                \
  EACH(cos) EACH(exp) EACH(exp10) EACH(log) EACH(log10) EACH(log2) EACH(sin) EACH(tan)

#if defined(OXSYCL_TARGET_SPIRV)
#define OXSYCL_FAST(name) __spirv_ocl_native_##name
#elif defined(OXSYCL_TARGET_PTX)
#define OXSYCL_FAST(name) __nv_fast_##name##f
#else
#define OXSYCL_FAST(name) detail::math::name
#endif

#ifdef OXSYCL_MATH_LINKAGE
#define OXSYCL_DECLARE_FAST(name) [[gnu::const]] float OXSYCL_FAST(name)(float) noexcept;
extern OXSYCL_MATH_LINKAGE { OXSYCL_FAST_FUNCTIONS(OXSYCL_DECLARE_FAST) }
#undef OXSYCL_DECLARE_FAST
#endif
#ifdef OXSYCL_TARGET_PTX
extern "C" [[gnu::const]] float __nv_fast_fdividef(float, float) noexcept;
#endif

namespace sycl {
inline namespace ox_v2 {
namespace detail {

template <class X, class... Rest>
using floats_t = same_t<is_non_scalar<X> && std::is_same_v<element_t<X>, float>, X, Rest...>;

} // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators or names
#define OXSYCL_FLOAT_1(name, expression)                                                           \
  template <int = 0> float name(float x) { return expression; }                                    \
  template <class X> detail::floats_t<X> name(const X &x) {                                        \
    return detail::apply<detail::value_t<X>>(static_cast<float (*)(float)>(name<0>), x);           \
  }
#define OXSYCL_FLOAT_2(name, expression)                                                           \
  template <int = 0> float name(float x, float y) { return expression; }                           \
  template <class X, class Y> detail::floats_t<X, Y> name(const X &x, const Y &y) {                \
    return detail::apply<detail::value_t<X>>(static_cast<float (*)(float, float)>(name<0>), x, y); \
  }

namespace native {

#define OXSYCL_NATIVE(name) OXSYCL_FLOAT_1(name, OXSYCL_FAST(name)(x))
OXSYCL_FAST_FUNCTIONS(OXSYCL_NATIVE)
OXSYCL_FLOAT_1(exp2, sycl::exp2(x))
OXSYCL_FLOAT_1(rsqrt, sycl::rsqrt(x))
OXSYCL_FLOAT_1(sqrt, detail::math::rough::sqrt(x))
#ifdef OXSYCL_TARGET_PTX
OXSYCL_FLOAT_2(divide, __nv_fast_fdividef(x, y))
#else
OXSYCL_FLOAT_2(divide, x / y)
#endif
OXSYCL_FLOAT_1(recip, native::divide(1.0F, x))
OXSYCL_FLOAT_2(powr, sycl::exp2(y *native::log2(x)))
#undef OXSYCL_NATIVE

} // namespace native

// Unlike the native functions, these promise some accuracy.
namespace half_precision {

OXSYCL_FLOAT_1(cos, sycl::cos(x))
OXSYCL_FLOAT_1(sin, sycl::sin(x))
OXSYCL_FLOAT_1(tan, sycl::tan(x))
OXSYCL_FLOAT_2(powr, sycl::powr(x, y))
OXSYCL_FLOAT_1(exp, detail::math::rough::exp(x))
OXSYCL_FLOAT_1(exp10, detail::math::rough::exp10(x))
OXSYCL_FLOAT_1(log, detail::math::rough::log(x))
OXSYCL_FLOAT_1(log10, detail::math::rough::log10(x))
OXSYCL_FLOAT_1(log2, detail::math::rough::log2(x))
OXSYCL_FLOAT_1(recip, detail::math::rough::divide(1, x))
OXSYCL_FLOAT_2(divide, detail::math::rough::divide(x, y))
using native::exp2;
using native::rsqrt;
using native::sqrt;

} // namespace half_precision

#undef OXSYCL_FLOAT_1
#undef OXSYCL_FLOAT_2
// NOLINTEND(bugprone-macro-parentheses)
#undef OXSYCL_FAST
#undef OXSYCL_FAST_FUNCTIONS

} // namespace ox_v2
} // namespace sycl
