"""Built-in functions, atomics and group algorithms become the instructions that CUDA's own do."""

import re

import pytest

from scripts.toolkit import run

HEAD = """
#include <sycl/sycl.hpp>
#include <cmath>
using namespace sycl;
using bfloat2 = vec<ext::oneapi::bfloat16, 2>;
template <class T, memory_order Order = memory_order::relaxed, memory_scope Scope = memory_scope::device>
using Ref = atomic_ref<T, Order, Scope>;
"""
KERNEL = """
class case_{0}_end;
void launch{0}(queue q, float *f, int *n, half2 *h, bfloat2 *b) {{
  q.parallel_for<case_{0}_end>(nd_range<1>(64, 64), [=](nd_item<1> it) {{ {1}; }});
}}
"""

# A statement, what its code must have, and what it must not.
Case = tuple[str, str, str]
ON_ANY_GPU: list[Case] = [
    ("*f = pown(f[1], *n) + rootn(f[2], *n)", r"fma\.rn\.f32", r"\.f64"),
    ("*f = std::pow(f[1], 2) + sycl::pow(f[2], 3.0F)", r"mul", r"rcp|call"),
    ("*f = native::divide(f[1], native::sqrt(f[2]))", r"div\.approx", r"(div|sqrt)\.rn"),
    ("*f = sycl::exp(f[1])", r"fma\.rm\.f32", r"call"),
    ("*h = sycl::fma(h[1], h[2], h[3])", r"fma\.rn\.f16x2", r"\.f32"),
    ("*f = int2(*n).convert<float, rounding_mode::rtp>()[0]", r"cvt\.rp\.f32\.s32", r"setp"),
    ("Ref<float, memory_order::relaxed, memory_scope::system>{*f} += 1", r"sys\.global\.add", r"\.cas"),
    ("Ref<float>{*f}.fetch_max(f[1])", r"\.max\.s32", r"\.cas"),
    ("*f = Ref<int, memory_order::acq_rel>{*n}++", r"fence\.acq_rel\.gpu[\s\S]*atom\.acquire\.sys", r"fence\S*sys"),
    ("*n = any_of_group(it.get_group(), *f > 0)", r"bar(rier)?\.red\.or", r"shfl"),
    ("*n = all_of_group(it.get_sub_group(), *f > 0)", r"vote\.sync", r"shfl"),
    ("*f = shift_group_left(it.get_sub_group(), *f, 2)", r"shfl\.sync\.down", r"laneid"),
]
SINCE_AMPERE: list[Case] = [
    ("*n = reduce_over_group(it.get_group(), *n, plus<>())", r"redux\.sync\.add", r"shfl"),
    ("*b = ext::oneapi::fma(b[1], b[2], b[3])", r"fma\.rn\.bf16", r"\.f32"),
]
FAST_MATH: list[Case] = [
    ("*f = sycl::exp(f[1])", r"ex2\.approx\.ftz", r"fma\.rm"),
    ("*f = std::sin(f[1]) + std::pow(f[2], f[3])", r"sin\.approx\.ftz", r"\.local|rcp"),
]


@pytest.mark.parametrize(
    ("gpu", "flags", "cases"),
    [
        pytest.param("sm_70", [], ON_ANY_GPU, id="any"),
        pytest.param("sm_80", ["-ffast-math"], SINCE_AMPERE + FAST_MATH, id="ampere-fast"),
    ],
)
def test_builtins_use_the_hardware(toolkit, tmp_path, write, gpu, flags, cases):
    write("kernels.cpp", HEAD + "".join(KERNEL.format(n, case[0]) for n, case in enumerate(cases)))
    targets = ("-fsycl-targets=nvptx64-nvidia-cuda", f"--offload-arch={gpu}")
    options = ("-fsycl-dump-device-code=.", "-shared", "-fPIC")
    run(toolkit.driver, *targets, *options, *flags, "kernels.cpp", cwd=tmp_path)
    code: dict[str, str] = {}
    for ptx in tmp_path.glob("*.ptx"):
        run("ptxas", f"-arch={gpu}", ptx, "-o", tmp_path / "kernels.cubin")
        code.update(re.findall(r"\.entry \w*case_(\d+)_end(.*?)^}", ptx.read_text(), re.S | re.M))
    for number, (statement, wanted, unwanted) in enumerate(cases):
        assert re.search(wanted, code[str(number)]), statement
        assert not re.search(unwanted, code[str(number)]), statement
