// The names of the target's math functions: libm on a CPU, OpenCL.std in SPIR-V, libdevice in PTX.
//
// It includes nothing, so that the device library compiles quickly.
#pragma once

// The C library's functions of one and of two arguments that no processor has an instruction for.
// clang-format off
#define OXSYCL_LIBRARY_FUNCTIONS(ONE, TWO)                                                         \
  ONE(acos) ONE(acosh) ONE(asin) ONE(asinh) ONE(atan) ONE(atanh) ONE(cbrt) ONE(cos) ONE(cosh)      \
  ONE(erf) ONE(erfc) ONE(exp) ONE(exp2) ONE(expm1) ONE(log) ONE(log10) ONE(log1p) ONE(log2)        \
  ONE(logb) ONE(round) ONE(sin) ONE(sinh) ONE(tan) ONE(tanh) ONE(tgamma)                           \
  TWO(atan2) TWO(fdim) TWO(fmod) TWO(hypot) TWO(pow) TWO(remainder)
// clang-format on

// OXSYCL_F32(name) and OXSYCL_F64(name) are the target's names for a function.
#if defined(OXSYCL_TARGET_SPIRV)
#define OXSYCL_F32(name) __spirv_ocl_##name
#define OXSYCL_F64(name) __spirv_ocl_##name
#define OXSYCL_MATH_LINKAGE "C++"
#elif defined(OXSYCL_TARGET_PTX)
#define OXSYCL_F32(name) __nv_##name##f
#define OXSYCL_F64(name) __nv_##name
#define OXSYCL_MATH_LINKAGE "C"
#else
#define OXSYCL_F32(name) __builtin_##name##f
#define OXSYCL_F64(name) __builtin_##name
#endif

#ifdef OXSYCL_MATH_LINKAGE
#define OXSYCL_DECLARE_ONE(name)                                                                   \
  [[gnu::const]] float OXSYCL_F32(name)(float) noexcept;                                           \
  [[gnu::const]] double OXSYCL_F64(name)(double) noexcept;
#define OXSYCL_DECLARE_TWO(name)                                                                   \
  [[gnu::const]] float OXSYCL_F32(name)(float, float) noexcept;                                    \
  [[gnu::const]] double OXSYCL_F64(name)(double, double) noexcept;
extern OXSYCL_MATH_LINKAGE {
  OXSYCL_LIBRARY_FUNCTIONS(OXSYCL_DECLARE_ONE, OXSYCL_DECLARE_TWO)
  OXSYCL_DECLARE_ONE(cospi)
  OXSYCL_DECLARE_ONE(exp10)
  OXSYCL_DECLARE_ONE(lgamma)
  OXSYCL_DECLARE_ONE(rsqrt)
  OXSYCL_DECLARE_ONE(sinpi)
  OXSYCL_DECLARE_TWO(nextafter)
  [[gnu::const]] int OXSYCL_F32(ilogb)(float) noexcept;
  [[gnu::const]] int OXSYCL_F64(ilogb)(double) noexcept;
  [[gnu::const]] float OXSYCL_F32(ldexp)(float, int) noexcept;
  [[gnu::const]] double OXSYCL_F64(ldexp)(double, int) noexcept;
#ifdef OXSYCL_TARGET_SPIRV
  [[gnu::const]] float __spirv_ocl_pown(float, int) noexcept;
  [[gnu::const]] double __spirv_ocl_pown(double, int) noexcept;
  [[gnu::const]] float __spirv_ocl_rootn(float, int) noexcept;
  [[gnu::const]] double __spirv_ocl_rootn(double, int) noexcept;
#else
  float __nv_frexpf(float, int *) noexcept;
  double __nv_frexp(double, int *) noexcept;
  float __nv_remquof(float, float, int *) noexcept;
  double __nv_remquo(double, double, int *) noexcept;
  void __nv_sincosf(float, float *, float *) noexcept;
  void __nv_sincos(double, double *, double *) noexcept;
#endif
}
#undef OXSYCL_DECLARE_ONE
#undef OXSYCL_DECLARE_TWO
#endif
