"""A project written for DPC++ builds unchanged, also as Windows saves it and under awkward paths."""

import os
import re
import shutil

import pytest

from scripts.toolkit import ROOT, run

PROJECT = ROOT / "tests/compiler/dpcpp"


@pytest.fixture(scope="module")
def project(toolkit, tmp_path_factory):
    """The folder after `make`, and what that printed as warnings."""
    top = tmp_path_factory.mktemp("habits")
    prefix, folder, scratch = top / "öffentlich 1.0", top / "mon projet, été", top / "tmp ñ"
    for part in ["bin", "lib"]:
        (prefix / part).mkdir(parents=True)
    shutil.copy(toolkit.driver, prefix / "bin")
    shutil.copytree(toolkit.prefix / "include", prefix / "include")
    (prefix / "lib/liboxsycl.so.1").symlink_to(toolkit.library)
    shutil.copytree(PROJECT, folder)
    scratch.mkdir()
    for source in folder.glob("*.?pp"):
        source.write_text(source.read_text(), encoding="utf-8-sig", newline="\r\n")
    env = {"PATH": f"{prefix / 'bin'}:{os.environ['PATH']}", "TMPDIR": str(scratch)}
    return folder, run("make", "CXX=oxsycl-c++", cwd=folder, env=env).stderr


def test_a_makefile_for_icpx_builds_without_a_warning(project):
    folder, warnings = project
    assert warnings == ""
    assert run("make", "-q", cwd=folder, check=False).returncode == 0
    assert run("make", "-q", "-W", "activation.hpp", cwd=folder, check=False).returncode == 1


def test_printf_needs_no_spirv_extension(project):
    """Here it is not in its image's last function, which makes LLVM ask for one."""
    assert b"SPV_EXT_relaxed_printf" not in (project[0] / "app").read_bytes()


def test_its_program_runs(toolkit, project, backend):
    if backend == "cuda":
        pytest.skip("the Makefile names no NVIDIA target")
    assert toolkit.run_on(backend, project[0] / "app").stdout == "0: 6.0 60.0\n"


def test_a_source_and_a_response_file_may_have_any_name_and_line_ends(toolkit, project):
    folder = project[0]
    shutil.copy(folder / "activation.cpp", folder / "größe der Zahl.cpp")
    words = '-fsycl\n-c -MD\n"größe der Zahl.cpp"\n'
    (folder / "les options").write_text(words, encoding="utf-8-sig", newline="\r\n")
    run(toolkit.driver, "@les options", cwd=folder)
    assert ".oxsycl.device" in run("readelf", "-SW", folder / "größe der Zahl.o").stdout
    assert (folder / "größe der Zahl.d").read_text().startswith("größe\\ der\\ Zahl.o:")


@pytest.mark.parametrize(
    "flags,succeeds,message",
    [
        ("-ipo", True, "-ipo has no effect"),
        ("-qopt-report=3", True, "-qopt-report=3 has no effect"),
        ("-axCORE-AVX512", True, "-axCORE-AVX512 has no effect"),
        ("-Xs -device=pvc", True, "-Xs '-device=pvc' has no effect"),
        ("-fsycl-targets=intel_gpu_pvc", True, "intel_gpu_pvc is built as spir64"),
        ("-qmkl=sequential", False, "name them with -I, -L and -l"),
        ("-fsycl-link", False, "-fsycl-dump-device-code"),
        ("-fsycl-host-compiler=g++", False, "Another compiler's objects can be linked"),
        ("-fsycl-default-sub-group-size=32", False, "reqd_sub_group_size"),
        ("-fsycl-allow-device-image-dependencies", False, "static library"),
        ("-fopenmp-targets=spir64", False, "OpenMP is not offloaded"),
        ("-fintelfpga", False, "FPGAs are not supported"),
        ("-fsycl-targets=spir64_fpga", False, "unknown SYCL target 'spir64_fpga'"),
        ("-fsycl-targets=amd_gpu_gfx90a", False, "choose from native_cpu"),
        ("-Xsycl-target-backend --cuda-gpu-arch=sm_50", False, "choose sm_70 or later"),
    ],
)
def test_a_flag_that_cannot_be_honoured_is_named(toolkit, flags, succeeds, message):
    done = run(toolkit.driver, *flags.split(), "-M", "-xc++", "/dev/null", check=False)
    assert (done.returncode == 0, message in done.stderr) == (succeeds, True), done.stderr


CXX_ONLY = "namespace n {} int f(int x) { return x; }"
C_ONLY = "int f(int new) { return new; }"
BOTH = "int f(int x) { return x; }"


@pytest.mark.parametrize(
    "flags,text,symbol",
    [
        ("-fsycl", CXX_ONLY, "_Z1fi"),
        ("-fsycl -std=c++17 -Werror", BOTH, "_Z1fi"),
        ("-fsycl -std=c++17", C_ONLY, "f"),
        ("-fsycl -std=c99", BOTH, "f"),
        ("-fsycl -x c", BOTH, "f"),
        ("-fsycl -fno-sycl", BOTH, "f"),
        ("-fsycl-targets=spir64", BOTH, "f"),
    ],
)
def test_the_language_of_a_c_file(toolkit, write, tmp_path, flags, text, symbol):
    done = run(toolkit.driver, *flags.split(), "-c", write("a.c", text), cwd=tmp_path)
    assert (done.stderr, run("nm", "-j", tmp_path / "a.o").stdout) == ("", f"{symbol}\n")


def test_a_c_file_gets_device_code_and_the_errors_of_cxx(toolkit, write, tmp_path):
    write("a.c", "#include <sycl/detail/config.hpp>\nSYCL_EXTERNAL int f(int x) { return x + MORE; }")
    run(toolkit.driver, "-fsycl", "-DMORE=1", "-c", "a.c", cwd=tmp_path)
    assert ".oxsycl.device" in run("readelf", "-SW", tmp_path / "a.o").stdout
    errors = run(toolkit.driver, "-fsycl", "-c", "a.c", cwd=tmp_path, check=False).stderr
    assert "undeclared identifier 'MORE'" in errors and "needs C++17" not in errors


def test_one_command_may_name_a_standard_for_each_language(toolkit, write, tmp_path):
    sources = write("a.c", C_ONLY), write("b.cpp", CXX_ONLY)
    run(toolkit.driver, "-std=c++20", "-std=c11", "-c", *sources, cwd=tmp_path)


MESSAGES = """
    #ifndef HOST_IS_QUIET
    #warning in every pass
    #endif
    #ifdef __SYCL_DEVICE_ONLY__
    #warning in device passes
    #define TWICE 1
    #define TWICE 2
    #endif
    #ifdef OXSYCL_TARGET_SPIRV
    #pragma message "for SPIR-V"
    #endif
    #if defined(__NVPTX__) && __SYCL_CUDA_ARCH__ == 860
    #warning for sm_86
    #elif defined(__SYCL_CUDA_ARCH__) || !__SYCL_UNNAMED_LAMBDA__
    #error wrong macros
    #endif
    """


@pytest.mark.parametrize(
    "flags,expected",
    [
        ("", ["for SPIR-V", "for sm_86", "in device passes", "in every pass"]),
        ("-fcolor-diagnostics", ["for SPIR-V", "for sm_86", "in device passes", "in every pass"]),
        ("-Werror -DHOST_IS_QUIET", ["for SPIR-V", "for sm_86", "in device passes"]),
        ("-Werror=macro-redefined -Wno-cpp", ["for SPIR-V"]),
        ("-w", []),
    ],
)
def test_each_pass_s_own_messages_are_printed_once(toolkit, write, flags, expected):
    targets = "-fsycl-targets=native_cpu,spir64,nvidia_gpu_sm_86"
    done = run(toolkit.driver, targets, *flags.split(), "-fsyntax-only", write("a.cpp", MESSAGES))
    plain = re.sub(r"\x1b\[[0-9;]*m", "", done.stderr)
    assert sorted(re.findall(r"a\.cpp:\d+:\d+: warning: (.*) \[", plain)) == expected
