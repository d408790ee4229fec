"""How oxsycl-c++ runs kernels with barriers on the native CPU."""

import re

import pytest

from scripts.toolkit import ROOT, run

PATHS = ROOT / "tests/compiler/barriers/barrier_paths.cpp"


@pytest.fixture(scope="module", params=["-O0", "-O2"])
def paths(request, toolkit, tmp_path_factory):
    """The level, the program built with it, and the remark for each of its kernels."""
    program = tmp_path_factory.mktemp("paths") / "paths"
    flags = [request.param, "-g", "-ffast-math", "-Rpass=oxsycl", "-fsycl-targets=native_cpu"]
    flags.append(f"-I{ROOT / 'tests/support'}")
    remarks = run(toolkit.driver, *flags, PATHS, "-o", program).stderr
    return request.param, program, dict(re.findall(r"remark: kernel '(\w+)' (.*)", remarks))


@pytest.mark.parametrize("vector_level", ["1", "3", "4"])
def test_each_path_gives_right_results_or_names_the_divergent_kernel(toolkit, paths, vector_level):
    done = toolkit.run_on("native_cpu", paths[1], env={"OXSYCL_VECTOR_LEVEL": vector_level})
    assert done.stdout == "ok\n"


def test_remarks_say_which_path_and_why(paths):
    level, _, remarks = paths
    if level == "-O0":
        assert remarks["tree_sum"].startswith("runs on fibers: -O0")
        return
    # Ids, addresses and the loop's counter cross the barriers, and none is stored for each item.
    assert re.search(r"split at 2 barrier.*0 value\(s\) for each item", remarks["tree_sum"])
    assert "vectorised by 16 for AVX-512" in remarks["tree_sum"]
    assert "vectorised by 8 for AVX2" in remarks["tree_sum"]
    assert "vectorised by 32" in remarks["warp_sum"]
    assert "vectorised with its inner loops" in remarks["escape_time"]
    assert remarks["endless"].startswith("is split")
    assert remarks["recursive"].startswith("runs on fibers: a recursive")
    assert re.search(r"groups of over \d+ work-items run on fibers", remarks["large_private"])


def test_only_the_wide_versions_hold_wide_instructions(paths):
    level, program, _ = paths
    listing = run("objdump", "-d", "--no-show-raw-insn", program).stdout
    functions = re.findall(r"^\w+ <(.*)>:\n((?:.+\n)*)", listing, re.MULTILINE)
    avx = {name for name, code in functions if re.search(r":\tv[a-z]+\w* .*%[xyz]mm", code)}
    avx512 = {name for name, code in functions if re.search(r"%zmm|%k\d", code)}
    assert all(re.search(r"\.v[34]\b", name) for name in avx)
    assert all(re.search(r"\.v4\b", name) for name in avx512)
    assert bool(avx512) == ("_ZGVeN16v_sinf" in listing) == (level == "-O2")


@pytest.mark.parametrize(
    "flag,levels",
    [("-mno-avx512f", {"AVX2"}), ("-mno-avx2", set()), ("-mno-fma", set())],
)
def test_versions_keep_to_the_features_that_flags_allow(toolkit, write, tmp_path, flag, levels):
    source = write(
        "swap.cpp",
        """
        #include "check.hpp"
        int main(int argc, char **) {
          sycl::queue q;
          unsigned *out = sycl::malloc_shared<unsigned>(64, q);
          const unsigned mask = argc + 2;
          q.submit([&](sycl::handler &h) {
            sycl::local_accessor<unsigned> ids(64, h);
            h.parallel_for(sycl::nd_range<1>(64, 64), [=](sycl::nd_item<1> it) {
              const unsigned me = it.get_local_id(0);
              ids[me] = me;
              sycl::group_barrier(it.get_group());
              out[me] = ids[me ^ mask];
            });
          }).wait();
          q.parallel_for(64, [=](size_t i) { out[i] += 1; }).wait();
          for (unsigned i = 0; i < 64; ++i) CHECK(out[i] == (i ^ mask) + 1);
        }
        """,
    )
    flags = ["-O2", flag, "-Rpass=oxsycl", "-fsycl-targets=native_cpu", f"-I{ROOT / 'tests/support'}"]
    remarks = run(toolkit.driver, *flags, source, "-o", tmp_path / "swap").stderr
    assert set(re.findall("AVX2|AVX-512", remarks)) == levels
    toolkit.run_on("native_cpu", tmp_path / "swap")


def test_a_kernel_built_from_source_is_split_too(toolkit, write, tmp_path):
    source = write(
        "source.cpp",
        r"""
        #include "check.hpp"
        namespace ext = sycl::ext::oneapi::experimental;
        const char *text = R"(
          #include <sycl/sycl.hpp>
          namespace one = sycl::ext::oneapi;
          extern "C" SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((one::experimental::nd_range_kernel<1>))
          void ranks(int *out) {
            const auto it = one::this_work_item::get_nd_item<1>();
            out[it.get_global_id(0)] = sycl::exclusive_scan_over_group(it.get_group(), 1, sycl::plus<>());
          })";
        int main() {
          sycl::queue q;
          std::string log;
          const auto bundle = ext::create_kernel_bundle_from_source(q.get_context(), ext::source_language::sycl, text);
          auto built = ext::build(bundle, ext::properties{ext::build_options{"-Rpass=oxsycl"}, ext::save_log{&log}});
          int *out = sycl::malloc_shared<int>(96, q);
          q.submit([&](sycl::handler &h) {
            h.set_args(out);
            h.parallel_for(sycl::nd_range<1>(96, 48), built.ext_oneapi_get_kernel("ranks"));
          }).wait();
          for (int i = 0; i < 96; ++i) CHECK(out[i] == i % 48);
          std::puts(log.c_str());
        }
        """,
    )
    program = toolkit.build("g++", [source], tmp_path / "source", ["-O0", f"-I{ROOT / 'tests/support'}"])
    assert "is split at 2 barrier(s)" in toolkit.run_on("native_cpu", program).stdout


@pytest.mark.parametrize(
    "seed,level",
    [
        pytest.param(29, "-O3", id="stack_probe_keeps_the_chunk_bounds"),
        pytest.param(488, "-O1", id="joint_reduce_keeps_opencl_sub_groups"),
    ],
)
def test_generated_kernels_that_meet_toolchain_faults(toolkit, tmp_path, seed, level):
    source = ROOT / "tests/compiler/barriers/toolchain_faults.cpp"
    command = [toolkit.driver, "-w", source, f"-DKERNEL=kernel{seed}", f"-DSEED={seed}"]
    fibers, split = tmp_path / "fibers", tmp_path / "split"
    run(*command, "-O0", "-fsycl-targets=native_cpu", "-o", fibers)
    assert "is split" in run(*command, level, "-Rpass=oxsycl", "-o", split).stderr
    expected = toolkit.run_on("native_cpu", fibers).stdout
    assert expected.count("sum") == 4
    for vector_level in "134":
        env = {"OXSYCL_VECTOR_LEVEL": vector_level}
        assert toolkit.run_on("native_cpu", split, env=env).stdout == expected
    if toolkit.has("opencl"):
        assert toolkit.run_on("opencl", split).stdout == expected
