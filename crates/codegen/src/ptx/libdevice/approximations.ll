; The hardware's approximations of math functions, for -ffast-math. They flush subnormal numbers.

define float @__oxsycl_fast_exp2f(float %x) alwaysinline {
  %result = call float @llvm.nvvm.ex2.approx.ftz.f32(float %x)
  ret float %result
}

define float @__oxsycl_fast_expf(float %x) alwaysinline {
  %scaled = fmul fast float %x, 0x3FF7154760000000 ; log2(e)
  %result = call float @llvm.nvvm.ex2.approx.ftz.f32(float %scaled)
  ret float %result
}

define float @__oxsycl_fast_exp10f(float %x) alwaysinline {
  %scaled = fmul fast float %x, 0x400A934F00000000 ; log2(10)
  %result = call float @llvm.nvvm.ex2.approx.ftz.f32(float %scaled)
  ret float %result
}

define float @__oxsycl_fast_log2f(float %x) alwaysinline {
  %result = call float @llvm.nvvm.lg2.approx.ftz.f(float %x)
  ret float %result
}

define float @__oxsycl_fast_logf(float %x) alwaysinline {
  %binary = call float @llvm.nvvm.lg2.approx.ftz.f(float %x)
  %result = fmul fast float %binary, 0x3FE62E4300000000 ; log(2)
  ret float %result
}

define float @__oxsycl_fast_log10f(float %x) alwaysinline {
  %binary = call float @llvm.nvvm.lg2.approx.ftz.f(float %x)
  %result = fmul fast float %binary, 0x3FD3441360000000 ; log10(2)
  ret float %result
}

define float @__oxsycl_fast_sinf(float %x) alwaysinline {
  %result = call float @llvm.nvvm.sin.approx.ftz.f(float %x)
  ret float %result
}

define float @__oxsycl_fast_cosf(float %x) alwaysinline {
  %result = call float @llvm.nvvm.cos.approx.ftz.f(float %x)
  ret float %result
}

define float @__oxsycl_fast_tanf(float %x) alwaysinline {
  %sine = call float @llvm.nvvm.sin.approx.ftz.f(float %x)
  %cosine = call float @llvm.nvvm.cos.approx.ftz.f(float %x)
  %result = call float @llvm.nvvm.div.approx.ftz.f(float %sine, float %cosine)
  ret float %result
}

define float @__oxsycl_fast_sqrtf(float %x) alwaysinline {
  %result = call float @llvm.nvvm.sqrt.approx.ftz.f(float %x)
  ret float %result
}

define float @__oxsycl_fast_rsqrtf(float %x) alwaysinline {
  %result = call float @llvm.nvvm.rsqrt.approx.ftz.f(float %x)
  ret float %result
}

define float @__oxsycl_fast_fdividef(float %x, float %y) alwaysinline {
  %result = call float @llvm.nvvm.div.approx.ftz.f(float %x, float %y)
  ret float %result
}

; Unlike CUDA's __powf, this is right for a negative base and for 0 to the power of 0.
define float @__oxsycl_fast_powf(float %x, float %y) alwaysinline {
  %size = call float @llvm.fabs.f32(float %x)
  %logarithm = call float @llvm.nvvm.lg2.approx.ftz.f(float %size)
  %scaled = fmul float %y, %logarithm
  %power = call float @llvm.nvvm.ex2.approx.ftz.f32(float %scaled)
  %half = fmul float %y, 0.5
  %whole = call float @llvm.floor.f32(float %half)
  %is_odd = fcmp one float %half, %whole
  %with_sign = call float @llvm.copysign.f32(float %power, float %x)
  %signed = select i1 %is_odd, float %with_sign, float %power
  %is_zero = fcmp oeq float %y, 0.0
  %result = select i1 %is_zero, float 1.0, float %signed
  ret float %result
}
