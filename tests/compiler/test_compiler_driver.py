"""oxsycl-c++ behaves as build tools expect of a compiler."""

import json
import os
import shutil
import subprocess

import pytest

from scripts.toolkit import run

# A kernel from the entry point's header alone, which compiles in a fraction of the time.
KERNEL = """
    #include <sycl/detail/launch/kernel_entry.hpp>
    #ifdef __SYCL_DEVICE_ONLY__
    #include "device only.hpp"
    #else
    constexpr int answer = 0;
    #endif
    SYCL_EXTERNAL int elsewhere(int);
    template <class T> struct Body {
      static constexpr oxsycl_shape shape = OXSYCL_SHAPE_SINGLE_TASK;
      static constexpr int dimensions = 1;
      using functor = T *;
      T *f;
      void operator()() const { *f = *f * *f + elsewhere(answer); }
    };
    int main() {
      using sycl::detail::image_name;
      return !image_name<class Single, Body<float>>() || !image_name<class Double, Body<double>>();
    }
    """
ELSEWHERE = """
    #include <sycl/detail/config.hpp>
    SYCL_EXTERNAL int elsewhere(int x) { return x; }
    """


@pytest.fixture
def cxx(toolkit, tmp_path, write):
    """Runs the driver beside kernel.cpp and elsewhere.cpp."""
    write("kernel.cpp", KERNEL)
    write("device only.hpp", "constexpr int answer = 42;")
    write("elsewhere.cpp", ELSEWHERE)
    return lambda *words, **options: run(toolkit.driver, *words, cwd=tmp_path, **options)


@pytest.fixture
def tables(cxx, tmp_path):
    """Links, and returns the images' tables."""

    def tables(*words):
        shutil.rmtree(tmp_path / "code", ignore_errors=True)
        cxx(*words, "-fsycl-dump-device-code=code")
        return [json.loads(file.read_text()) for file in sorted(tmp_path.glob("code/*.json"))]

    return tables


def test_a_source_with_many_kernels_gets_several_images(cxx, tables, write):
    launches = "".join(f"q.single_task([=] {{ p[{i}] = {i}; }});" for i in range(70))
    write("many.cpp", f"#include <sycl/sycl.hpp>\nvoid f(sycl::queue q, int *p) {{ {launches} }}")
    cxx("-fsycl-targets=spir64", "-fPIC", "-c", "many.cpp")
    for split, sizes in [("auto", [32, 32, 6]), ("per_source", [70])]:
        images = tables("-shared", f"-fsycl-device-code-split={split}", "many.o")
        assert [len(table["kernels"]) for table in images] == sizes


def test_images_are_split_by_aspect_and_valid(tables, tmp_path):
    targets = "-fsycl-targets=native_cpu,spir64,nvptx64-nvidia-cuda"
    images = tables("-O0", targets, "--offload-arch=sm_80", "kernel.cpp", "elsewhere.cpp")
    fp64 = 7
    assert [(t["target"], sorted(k["aspects"] for k in t["kernels"])) for t in images] == [
        ("host_symbols", [[], [fp64]]),
        ("spirv", [[]]),
        ("spirv", [[fp64]]),
        ("ptx", [[]]),
        ("ptx", [[fp64]]),
    ]
    for file in tmp_path.glob("code/*.spv"):
        run("spirv-val", file)
    for file in tmp_path.glob("code/*.ptx"):
        ptx = file.read_text()
        assert ".target sm_80" in ptx and "ld.global" in ptx and "st.global" in ptx
        assert ".local" not in ptx and "call" not in ptx
    run(tmp_path / "a.out")


def test_ptx_has_versions_for_tiles_and_loops_in_short_kernels(write, tables, tmp_path):
    write("shapes.cpp", """
        #include <sycl/sycl.hpp>
        class Short; class Long; class Rows; class Columns;
        void launch(sycl::handler &h, float *p, int n) {
          h.parallel_for<Short>(99, [=](std::size_t i) { p[i] += 1; });
          h.parallel_for<Long>(99, [=](std::size_t i) { for (int k = 0; k < n; ++k) p[i] += p[k]; });
          sycl::local_accessor<float, 2> tile({16, 16}, h);
          h.parallel_for<Rows>(sycl::nd_range<1>(16, 16), [=](sycl::nd_item<1> it) {
            const auto row = tile[it.get_local_id(0)];
            *p = row[0] + row[1] + row[2] + row[3];
          });
          h.parallel_for<Columns>(sycl::nd_range<1>(16, 16), [=](sycl::nd_item<1> it) {
            *p = tile[0][it.get_local_id(0)] + tile[1][it.get_local_id(0)];
          });
        }
        int main() {}
    """)
    [image] = tables("-O2", "-fsycl-targets=nvptx64-nvidia-cuda", "shapes.cpp")
    entries = [kernel["entry"] for kernel in image["kernels"]]
    found = {e["symbol"].split("_")[1]: (e["strides"], len(e["versions"])) for e in entries}
    assert found == {"Short": (True, 0), "Long": (False, 0), "Rows": (False, 1), "Columns": (False, 0)}
    [file] = tmp_path.glob("code/*.ptx")
    assert file.read_text().count("ld.shared.v4") == 1 and "call" not in file.read_text()


@pytest.mark.parametrize("route", ["assembly", "lto"])
def test_device_code_survives(cxx, tables, route):
    if route == "assembly":
        cxx("-S", "kernel.cpp", "elsewhere.cpp")
        cxx("-c", "kernel.s", "elsewhere.s")
    else:
        cxx("-c", "-O2", "-flto", "kernel.cpp", "elsewhere.cpp")
    assert len(tables("-flto", "kernel.o", "elsewhere.o")) == 3


def test_flags_for_the_hosts_machine_code_do_not_stop_device_passes(tables):
    flags = """-mfpmath=sse -mtls-dialect=gnu2 -mstack-protector-guard=global -fdebug-types-section
        -malign-branch-boundary=32 -mbranches-within-32B-boundaries -mfunction-return=thunk-extern
        -mlarge-data-threshold=100 -fbasic-block-sections=all -fpatchable-function-entry=2
        -fzero-call-used-regs=used-gpr -fcf-protection -fstack-protector-strong""".split()
    targets = "-fsycl-targets=native_cpu,spir64,nvptx64-nvidia-cuda"
    images = tables(*flags, targets, "-shared", "-fPIC", "kernel.cpp", "elsewhere.cpp")
    assert {table["target"] for table in images} == {"host_symbols", "spirv", "ptx"}


def test_dependency_files_list_what_only_devices_include(cxx, tmp_path):
    cxx("-c", "-MMD", "-MP", "kernel.cpp", "-o", "out.o")
    rule, *phony = (tmp_path / "out.d").read_text().replace("\\\n", "").splitlines()
    assert rule.split() == ["out.o:", "kernel.cpp", "device\\", "only.hpp"]
    assert "device\\ only.hpp:" in phony


@pytest.mark.skipif(not shutil.which("ccache"), reason="needs ccache")
@pytest.mark.parametrize("mode", ["CCACHE_DIRECT", "CCACHE_NODIRECT"])
def test_ccache_sees_device_only_changes(toolkit, cxx, write, tmp_path, mode):
    settings = {"CCACHE_DIR": str(tmp_path / "cache"), mode: "1"}

    def compile_with(answer):
        header = write("device only.hpp", f"constexpr int answer = {answer};")
        os.utime(header, (1e9, 1e9))
        env = {**settings, "CCACHE_SLOPPINESS": "include_file_ctime,include_file_mtime"}
        run("ccache", toolkit.driver, "-c", "kernel.cpp", "-o", "k.o", cwd=tmp_path, env=env)
        return (tmp_path / "k.o").read_bytes()

    first, second, third = compile_with(1), compile_with(2), compile_with(1)
    assert first == third != second
    assert "cache_miss\t2\n" in run("ccache", "--print-stats", env=settings).stdout


def test_a_device_error_leaves_no_object(cxx, write, tmp_path):
    write("device only.hpp", "constexpr int answer = mistake;")
    for stop in ["-c", "-fsyntax-only"]:
        done = cxx(stop, "kernel.cpp", check=False)
        assert done.returncode == 1 and done.stderr.count("undeclared identifier 'mistake'") == 1
        assert "kernel.cpp does not compile for native_cpu" in done.stderr
    assert not (tmp_path / "kernel.o").exists()


def test_swapped_input_and_output_lose_nothing(cxx, tmp_path):
    assert cxx("-c", "absent.cpp", "-o", "kernel.cpp", check=False).returncode == 1
    assert "would overwrite the source" in cxx("kernel.cpp", "-o", "./kernel.cpp", check=False).stderr
    assert "image_name" in (tmp_path / "kernel.cpp").read_text()


def test_objects_are_reproducible_and_remarks_reach_the_link(cxx, tmp_path):
    for name in ["a.o", "b.o"]:
        cxx("-c", "-g", "-O2", "-Rpass=oxsycl", "kernel.cpp", "-o", name)
    assert (tmp_path / "a.o").read_bytes() == (tmp_path / "b.o").read_bytes()
    assert "kernel.cpp: remark: kernel 'main::Single'" in cxx("a.o", "elsewhere.cpp").stderr


@pytest.mark.parametrize("target", ["native_cpu", "spir64", "nvptx64-nvidia-cuda"])
def test_only_the_standard_library_may_throw(cxx, write, target):
    checked = "(x ? std::nullopt : std::optional(1)).value()"
    for body, allowed in [(checked, True), ("x ? throw x : 0", False)]:
        source = f"#include <optional>\n{ELSEWHERE}".replace("return x", f"return {body}")
        write("elsewhere.cpp", source)
        done = cxx("-O0", f"-fsycl-targets={target}", "kernel.cpp", "elsewhere.cpp", check=allowed)
        assert allowed or "device code cannot throw an exception" in done.stderr


def test_host_classes_do_not_disturb_device_passes(cxx, write):
    host_only = """
    int start();
    template <class T> int counter = start();
    struct Host { virtual int next(); };
    int Host::next() { return ++counter<int>; }
    int start() { return 0; }
    """
    write("elsewhere.cpp", ELSEWHERE + host_only)
    cxx("-fsycl-targets=native_cpu,spir64,nvptx64-nvidia-cuda", "kernel.cpp", "elsewhere.cpp")


def test_c_and_plain_cpp_build_from_a_response_file(cxx, write, tmp_path):
    write("a b.c", "int new(void) { return VALUE; } int get(void) { return new(); }")
    write("main.cpp", 'extern "C" int get(); int main() { return get() - 7; }')
    write("flags", "-fsycl -std=c++20 -DVALUE='3 + 4' -Wall -Werror \"a b.c\" main.cpp -o 'my app'")
    assert cxx("@flags").stderr == ""
    run(tmp_path / "my app")
    assert "liboxsycl" not in run("readelf", "-d", tmp_path / "my app").stdout


def test_queries_and_refusals(cxx):
    assert "clang version 22" in cxx("--version").stdout
    assert "int elsewhere(int x)" in cxx("-E", "elsewhere.cpp").stdout
    for words, cure in [
        (["-fsycl-targets=spir32", "kernel.cpp"], "choose from native_cpu"),
        (["-qmkl", "kernel.cpp"], "-qmkl: Intel's libraries are not bundled"),
        (["-c", "missing.cpp"], "missing.cpp"),
        ([], "no input files"),
    ]:
        done = cxx(*words, check=False)
        assert done.returncode == 1 and cure in done.stderr
    assert "clang-22" in cxx("kernel.cpp", env={"OXSYCL_LLVM": "/none"}, check=False).stderr


def test_the_launcher_takes_only_sycl_commands(cxx, tables, tmp_path):
    cxx("--launch", "g++", "-fsycl", "-c", "kernel.cpp", "elsewhere.cpp")
    assert len(tables("--launch", "g++", "-fsycl", "kernel.o", "elsewhere.o")) == 3
    assert "__clang__" not in cxx("--launch", "g++", "-dM", "-E", "-xc++", "/dev/null").stdout


def test_cmake_takes_it_as_the_compiler(toolkit, cxx, write, tmp_path):
    write(
        "CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.20)
        project(app CXX)
        add_library(parts STATIC elsewhere.cpp)
        add_executable(app kernel.cpp)
        target_precompile_headers(app PRIVATE <cstddef>)
        target_link_libraries(app parts)
        """,
    )
    run("cmake", "-GNinja", "-Bbuild", f"-DCMAKE_CXX_COMPILER={toolkit.driver}", cwd=tmp_path)
    run("ninja", "-Cbuild", cwd=tmp_path)
    run(tmp_path / "build/app")
    assert b"Single" in (tmp_path / "build/app").read_bytes()
    assert "no work to do" in run("ninja", "-Cbuild", cwd=tmp_path).stdout


def test_a_source_build_of_another_version_is_refused(toolkit):
    command = [toolkit.driver, "--source-build"]
    done = subprocess.run(command, input=b'{"version": 2}', capture_output=True, check=False)
    assert done.returncode == 1 and "version 2" in json.loads(done.stdout)["log"]
