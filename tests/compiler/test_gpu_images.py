"""What the images for GPUs ask of a driver, checked without a GPU."""

import re

from scripts.toolkit import run, validate_spirv

SOURCE = """
#include <sycl/sycl.hpp>

static const int table[4] = {1, 2, 3, 7};
void plain(sycl::queue q, int *out, const int *optional) {
  q.parallel_for(8, [=](size_t i) { out[i] = optional ? optional[0] : table[i & 3]; });
}

struct Tally {
  long *out;
  long count;
  mutable long bins[4];
  void operator()() const {
    for (long i = 0; i < count; ++i) bins[out[i] & 3] += i;
    out[0] = bins[out[1] & 3];
  }
};
void writes_its_functor(sycl::queue q, long *out) { q.single_task(Tally{out, 8, {}}); }

struct Large {
  int *out;
  int values[20000];
  void operator()(sycl::id<1> i) const { out[i] = values[out[i]]; }
};
void spills(sycl::queue q, const Large &functor) { q.parallel_for(8, functor); }

struct Node {
  const Node *next;
  int shift;
};
constexpr Node ring[2] = {{ring + 1, 3}, {ring, 5}};
[[gnu::noinline]] static _BitInt(72) squared(_BitInt(72) x) { return __builtin_elementwise_fshl(x * x, x, x); }
void shuffles(sycl::queue q, long *out) {
  q.parallel_for(sycl::nd_range<1>(32, 32), [=](sycl::nd_item<1> item) {
    const long x = sycl::select_from_group(item.get_sub_group(), out[item.get_local_id(0)], 0);
    out[0] = long(float(squared(x) >> ring[x & 1].next->shift));
    out[1] = long(__int128(float(x) * 1e30F) >> 64) + long(static_cast<unsigned __int128>(float(x) * 1e29F) >> 64);
  });
}
"""


def test_images_are_valid_and_need_only_what_their_kernels_use(toolkit, tmp_path, write):
    write("kernels.cpp", SOURCE)
    options = ("-fsycl-targets=spir64,nvptx64-nvidia-cuda", "-fsycl-dump-device-code=.", "-shared", "-fPIC")
    # With this option, a cast from a float to an integer saturates.
    run(toolkit.driver, *options, "-fno-strict-float-cast-overflow", "kernels.cpp", cwd=tmp_path)
    assert validate_spirv(tmp_path) == 2
    old, new = (run("spirv-dis", image).stdout for image in sorted(tmp_path.glob("*.spv")))
    assert "Version: 1.2" in old and old.count("OpEntryPoint") == 3
    variables = [line for line in old.splitlines() if "OpVariable" in line]
    assert any("UniformConstant" in line for line in variables)
    assert not any("CrossWorkgroup" in line for line in variables)
    assert "Version: 1.3" in new and "OpGroupNonUniformShuffle" in new
    (ptx,) = tmp_path.glob("*.ptx")
    report = run("ptxas", "-v", "-arch=sm_70", ptx, "-o", tmp_path / "kernels.cubin").stderr
    # Work-items read a large functor where it is, and make no copy of it.
    assert re.search(r"properties for kernel_Large\w+\s+0 bytes stack frame", report), report


FAST_SOURCE = """
#include <sycl/sycl.hpp>

static void scale(const sycl::float4 *__restrict in, float *__restrict out, size_t i) {
  out[i] = in[i].x() * in[i].y() + in[i].z() * in[i].w();
}
struct Restrict {
  sycl::float4 *in;
  float *out;
  void operator()(sycl::id<1> i) const { scale(in, out, i); }
};

struct Twiddle {
  sycl::double2 *data;
  void operator()(sycl::nd_item<1> item) const {
    const int i = item.get_global_id(0);
    sycl::double2 own[12];
    for (int k = 0; k < 12; ++k) own[k] = data[i + 64 * k];
    for (int k = 0; k < 12; ++k) own[k] *= sycl::double2(sycl::cos(0.1 * k * i), sycl::sin(0.1 * k * i));
    for (int k = 0; k < 12; ++k) data[i + 64 * k] = own[11 - k];
  }
};

struct Table {
  int values[40];
};
static int look_up(Table table, int i) { return table.values[i]; }
struct Copies {
  Table table, *tables;
  void operator()(sycl::id<1> i) const { tables[i] = tables[look_up(table, i)]; }
};

void launch(sycl::queue q, Restrict a, Twiddle b, Copies c) {
  q.parallel_for(8, a);
  q.parallel_for(sycl::nd_range<1>(64, 64), b);
  q.parallel_for(8, c);
}
"""


def test_ptx_keeps_data_in_registers_and_loads_it_well(toolkit, tmp_path, write):
    write("kernels.cpp", FAST_SOURCE)
    options = ("-fsycl-targets=nvptx64-nvidia-cuda", "-fsycl-dump-device-code=.", "-shared", "-fPIC")
    run(toolkit.driver, *options, "kernels.cpp", cwd=tmp_path)
    code = {}
    for ptx in tmp_path.glob("*.ptx"):
        code.update(re.findall(r"\.entry kernel_([A-Za-z]+)(.*?)\n}\n", ptx.read_text(), re.S))
        report = run("ptxas", "-v", "-arch=sm_90", ptx, "-o", tmp_path / "kernels.cubin").stderr
        assert max(map(int, re.findall(r"Used (\d+) registers", report))) <= 128, report
    assert len(code) == 3 and not any(".local" in text for text in code.values())
    assert re.findall(r"ld\.global\S*", code["Restrict"]) == ["ld.global.nc.v4.b32"]
    # One reduction of each angle but the first, which is zero.
    assert code["Twiddle"].count("call.uni") <= 12
    assert "ld.global.b32" in code["Copies"] and ".b8 \t" not in code["Copies"]


ROOT_SOURCE = """
#include <sycl/sycl.hpp>

void launch(sycl::queue q, float *x) {
  q.single_task([=] { x[0] = sycl::sqrt(x[1] / x[2]); });
}
"""


def test_division_and_square_roots_are_approximate_on_request(toolkit, tmp_path, write):
    write("kernels.cpp", ROOT_SOURCE)
    options = ("-fsycl-targets=nvptx64-nvidia-cuda", "-fsycl-dump-device-code=.", "-shared", "-fPIC")
    for flag, expected in [
        ("-fno-offload-fp32-prec-div", ["div.full.f32", "sqrt.rn.f32"]),
        ("-fno-offload-fp32-prec-sqrt", ["div.rn.f32", "sqrt.approx.f32"]),
    ]:
        run(toolkit.driver, *options, flag, "kernels.cpp", cwd=tmp_path)
        (ptx,) = tmp_path.glob("*.ptx")
        assert re.findall(r"(?:div|sqrt)\.\w+\.f32", ptx.read_text()) == expected
