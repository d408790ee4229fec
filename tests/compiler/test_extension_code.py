"""The in-kernel extensions become the instructions that they stand for, and say what they cannot do."""

import re

from scripts.toolkit import run

FAST = """
#include <sycl/sycl.hpp>
namespace oneapi = sycl::ext::oneapi;
namespace syclexp = oneapi::experimental;

void launch(sycl::queue q, const sycl::int4 *in, int *out) {
  q.parallel_for(sycl::nd_range<1>(64, 64), [=](sycl::nd_item<1> it) {
    syclexp::work_group_static<int[64]> tile;
    const size_t me = it.get_local_id(0);
    const sycl::int4 v = syclexp::cuda::ldg(in + me);
    tile[me] = oneapi::dot_acc(v.x(), unsigned(v.y()), v.z() + v.w());
    sycl::group_barrier(it.get_group());
    unsigned votes = 0;
    oneapi::group_ballot(it.get_sub_group(), tile[63 - me] > 0).extract_bits(votes);
    const int sum = sycl::reduce_over_group(syclexp::get_fixed_size_group<4>(it.get_sub_group()),
                                            tile[me], sycl::plus<>());
    syclexp::group_store(it.get_group(), sycl::int4(votes, sum, 1, 2), out,
                         syclexp::properties{syclexp::alignment<16>});
  });
}
"""


def test_extensions_use_the_hardware(toolkit, tmp_path, write):
    write("kernel.cpp", FAST)
    targets = "-fsycl-targets=native_cpu,nvptx64-nvidia-cuda"
    options = (targets, "-O2", "-Rpass=oxsycl", "-fsycl-dump-device-code=.", "-shared", "-fPIC")
    remark = run(toolkit.driver, *options, "kernel.cpp", cwd=tmp_path).stderr
    assert "2 loop(s)" in remark and "2 vectorised by 16 for AVX2" in remark, remark
    (ptx,) = tmp_path.glob("*.ptx")
    run("ptxas", "-arch=sm_70", ptx, "-o", tmp_path / "kernel.cubin")
    wanted = {
        r"ld\.global\.nc\.v[24]": 1,
        r"dp4a\.s32\.u32": 1,
        r"vote\.sync\.ballot": 1,
        r"shfl\.sync": 2,
        r"st\.global\.v[24]": 1,
        r"\.shared \.align 16 \.b8 \w+\[256\]": 1,
        r"\.local\b": 0,
    }
    assert {pattern: len(re.findall(pattern, ptx.read_text())) for pattern in wanted} == wanted


def test_units_share_a_work_group_static_only_if_they_share_its_name(toolkit, tmp_path, write):
    header = """
        #include <sycl/sycl.hpp>
        using sycl::ext::oneapi::experimental::work_group_static;
        extern work_group_static<int> common;
        static work_group_static<int> own;
        static int &in_function() {
          work_group_static<int> variable;
          return variable;
        }
        SYCL_EXTERNAL void assign();
    """
    other = "work_group_static<int> common; void assign() { common = 2, own = 2, in_function() = 2; }"
    main = """
        int main() {
          sycl::queue q;
          int *out = sycl::malloc_shared<int>(1, q);
          q.parallel_for(sycl::nd_range<1>(1, 1), [=](sycl::nd_item<1>) {
             common = 1, own = 1, in_function() = 1;
             assign();
             *out = 100 * common + 10 * own + in_function();
           }).wait();
          return *out != 211;
        }
    """
    sources = [write("other.cpp", header + other), write("main.cpp", header + main)]
    flags = ["-O0", "-g", "-fsycl-targets=native_cpu"]
    toolkit.run_on("native_cpu", toolkit.build("oxsycl-c++", sources, tmp_path / "a", flags))


def test_a_plain_compiler_needs_the_static_keyword(toolkit, tmp_path, write):
    source = write("a.cpp", """
        #include <sycl/sycl.hpp>
        int main() {
          sycl::queue().parallel_for(sycl::nd_range<1>(1, 1), [](sycl::nd_item<1>) {
            sycl::ext::oneapi::experimental::work_group_static<int> variable;
            variable = 1;
          }).wait();
        }
    """)
    done = run(toolkit.build("g++", [source], tmp_path / "a", ["-O0"]), check=False)
    assert done.returncode != 0 and "was declared without `static`" in done.stderr
