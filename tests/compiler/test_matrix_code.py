"""Joint matrices become the instructions that the architecture has, and misuse is named."""

import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import pytest

from scripts.toolkit import Toolkit, run

Write = Callable[[str, str], Path]

PRELUDE = """
#define OXSYCL_NO_EXTRA_STD_HEADERS
#include <sycl/sycl.hpp>
namespace syclexp = sycl::ext::oneapi::experimental;
using namespace syclexp::matrix;
using sycl::half, sycl::sub_group, sycl::ext::oneapi::bfloat16;
"""

PRODUCTS = """
template <class T> void launch(sycl::queue q, const T *in, float *out, unsigned n) {
  q.parallel_for(sycl::nd_range<1>(64, 64), [=](sycl::nd_item<1> it) {
    syclexp::work_group_static<T[256]> tile;
    const sub_group g = it.get_sub_group();
    joint_matrix<sub_group, T, use::a, 16, 16, layout::row_major> a;
    joint_matrix<sub_group, T, use::b, 16, 16, layout::col_major> b;
    joint_matrix<sub_group, float, use::accumulator, 16, 16> sum;
    joint_matrix_fill(g, sum, 0);
    tile[it.get_local_id(0)] = in[n];
    joint_matrix_load(g, a, sycl::raw_global_ptr<const T>(in), 64);
    joint_matrix_load(g, b, sycl::raw_local_ptr<T>(&tile[0]), 16);
    joint_matrix_mad(g, sum, a, b, sum);
    joint_matrix_apply(g, sum, [=](float &x) { x *= n; });
    joint_matrix_store(g, sum, sycl::raw_global_ptr<float>(out), n, layout::row_major);
  });
}
template void launch(sycl::queue, const half *, float *, unsigned);
template void launch(sycl::queue, const bfloat16 *, float *, unsigned);
"""


@pytest.mark.parametrize(("gpu", "types"), [("sm_70", ["f16"]), ("sm_80", ["f16", "bf16"])])
def test_each_kernel_uses_the_tensor_cores_that_its_types_have(
    toolkit: Toolkit, tmp_path: Path, write: Write, gpu: str, types: list[str]
) -> None:
    source = write("kernel.cpp", PRELUDE + PRODUCTS)
    options = ("-fsycl-targets=nvptx64-nvidia-cuda", f"--offload-arch={gpu}", "-O2", "-fPIC")
    run(toolkit.driver, *options, "-shared", "-fsycl-dump-device-code=.", source, cwd=tmp_path)
    kernels = []
    for ptx in tmp_path.glob("*.ptx"):
        run("ptxas", f"-arch={gpu}", ptx, "-o", tmp_path / "kernel.cubin")
        kernels += ptx.read_text().split(".entry ")[1:]
    fast = [kernel for kernel in kernels if "wmma.mma" in kernel]
    assert (len(kernels), len(fast)) == (2, len(types))
    wanted = Counter({"store.d.row.global.f32": len(types)})
    for name in types:
        wanted[f"load.a.row.global.{name}"] = wanted[f"load.b.col.shared.{name}"] = 1
        wanted["mma.row.col.f32.f32" if name == "f16" else "mma.row.col.f32.bf16.bf16.f32"] = 1
    text = re.sub(r"\.sync\.aligned|\.m16n16k16", "", "".join(fast))
    assert Counter(re.findall(r"\bwmma\.(\S+) ", text)) == wanted
    assert not re.search(r"\.local\b|shfl", text)


MISUSES = {
    "joint_matrix<sycl::group<1>, half, use::accumulator, 16, 16> m;": "only a sub_group can hold",
    "joint_matrix<sub_group, half, use::a, 16, 16> m;": "need row_major or col_major",
    "joint_matrix<sub_group, bool, use::accumulator, 16, 16> m;": "holds integers, half",
    """matrix_params<syclexp::architecture::nvidia_gpu_sm_75, bfloat16, bfloat16, float> m;
    """: "no matrix product of these types and sizes",
    """matrix_params<syclexp::architecture::x86_64, half, half, float, float, 16> m;
    """: "all three sizes or none",
    """joint_matrix<sub_group, float, use::accumulator, 8, 8> m;
    joint_matrix_load(g, m, sycl::raw_private_ptr<float>(), 8, layout::row_major);
    """: "in private memory",
    """joint_matrix<sub_group, half, use::a, 8, 8, layout::row_major> a;
    joint_matrix<sub_group, half, use::b, 8, 8, layout::row_major> b;
    joint_matrix<sub_group, int, use::accumulator, 8, 8> c;
    joint_matrix_mad(g, c, a, b, c);
    """: "takes four matrices of integers",
}


def test_misuse_is_named(toolkit: Toolkit, write: Write) -> None:
    functions = [f"void f{i}(sub_group g) {{ {code} }}\n" for i, code in enumerate(MISUSES)]
    source = write("misuse.cpp", PRELUDE + "".join(functions))
    include = f"-I{toolkit.prefix / 'include'}"
    errors = run("g++", "-std=c++17", include, "-fsyntax-only", source, check=False).stderr
    failed = "\n".join(re.findall(r"static assertion failed: .*", errors))
    assert [message for message in MISUSES.values() if message not in failed] == [], errors
