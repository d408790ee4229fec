// sycl_ext_oneapi_bfloat16_math_functions, for scalars, marrays and vecs.
#pragma once

#include <sycl/ext/oneapi/bfloat16.hpp>

#define SYCL_EXT_ONEAPI_BFLOAT16_MATH_FUNCTIONS 1

namespace sycl {
inline namespace ox_v2 {
namespace detail {

template <class X, class... Rest>
using bfloat16s_t = same_t<std::is_same_v<element_t<X>, ext::oneapi::bfloat16>, X, Rest...>;

namespace math {

inline ext::oneapi::bfloat16 fma_of_bfloat16s(float a, float b, float c) {
#ifdef OXSYCL_HARDWARE_BFLOAT16
  const __bf16 result = __builtin_elementwise_fma(__bf16(a), __bf16(b), __bf16(c));
  return __builtin_bit_cast(ext::oneapi::bfloat16, result);
#else
  return math::fma_rounded_to_odd(a, b, c);
#endif
}

} // namespace math
} // namespace detail
} // namespace ox_v2
} // namespace sycl

namespace sycl {
inline namespace ox_v2 {
namespace ext::oneapi {

template <class X> sycl::detail::mask_t<sycl::detail::bfloat16s_t<X>> isnan(const X &x) {
  return sycl::detail::apply<sycl::detail::mask_t<X>>(sycl::detail::math::isnan<float>, x);
}

#define OXSYCL_IN_FLOAT(name, function)                                                            \
  template <class X, class... Rest>                                                                \
  sycl::detail::bfloat16s_t<X, Rest...> name(const X &x, const Rest &...rest) {                    \
    return sycl::detail::apply<sycl::detail::value_t<X>>(                                          \
        [](auto... lanes) { return sycl::detail::math::function(float(lanes)...); }, x, rest...);  \
  }
#define OXSYCL_BFLOAT16_FUNCTION(name) OXSYCL_IN_FLOAT(name, name)
OXSYCL_BFLOAT16_FUNCTION(ceil)
OXSYCL_BFLOAT16_FUNCTION(cos)
OXSYCL_IN_FLOAT(exp, rough::exp)
OXSYCL_IN_FLOAT(exp10, rough::exp10)
OXSYCL_BFLOAT16_FUNCTION(exp2)
OXSYCL_BFLOAT16_FUNCTION(fabs)
OXSYCL_BFLOAT16_FUNCTION(floor)
OXSYCL_BFLOAT16_FUNCTION(fmax)
OXSYCL_BFLOAT16_FUNCTION(fmin)
OXSYCL_IN_FLOAT(log, rough::log)
OXSYCL_IN_FLOAT(log10, rough::log10)
OXSYCL_IN_FLOAT(log2, rough::log2)
OXSYCL_BFLOAT16_FUNCTION(rint)
OXSYCL_BFLOAT16_FUNCTION(rsqrt)
OXSYCL_BFLOAT16_FUNCTION(sin)
OXSYCL_IN_FLOAT(sqrt, rough::sqrt)
OXSYCL_BFLOAT16_FUNCTION(trunc)
OXSYCL_IN_FLOAT(fma, fma_of_bfloat16s)
#undef OXSYCL_BFLOAT16_FUNCTION
#undef OXSYCL_IN_FLOAT

// One revision of the extensions puts these functions in the namespace above, and DPC++ puts them
// in this one.
namespace experimental {
using oneapi::isnan, oneapi::ceil, oneapi::cos, oneapi::exp, oneapi::exp10, oneapi::exp2,
    oneapi::fabs, oneapi::floor, oneapi::fmax, oneapi::fmin, oneapi::log, oneapi::log10,
    oneapi::log2, oneapi::rint, oneapi::rsqrt, oneapi::sin, oneapi::sqrt, oneapi::trunc,
    oneapi::fma;
} // namespace experimental
} // namespace ext::oneapi
} // namespace ox_v2
} // namespace sycl
