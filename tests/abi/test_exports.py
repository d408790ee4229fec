"""The library's face to the dynamic loader."""

import re
import sys
import tomllib

import pytest

from scripts.toolkit import ROOT, run


def test_exports_are_the_header_s_functions(toolkit):
    listing = run("nm", "--dynamic", "--defined-only", toolkit.library).stdout
    exported = {line.split()[-1] for line in listing.splitlines() if "@@" in line}
    header = re.sub(r"//.*", "", (ROOT / "include/oxsycl/oxsycl.h").read_text())
    declared = set(re.findall(r"\b(oxsycl_\w+)\(", header))
    assert len(declared) > 50
    nodes = re.findall(r"^(OXSYCL_\S+) \{(.*?)^\}", (ROOT / "src/exports.map").read_text(), re.M | re.S)
    listed = [(name, version) for version, body in nodes for name in re.findall(r"^ +(\S+);", body, re.M)]
    assert sorted(name for name, _ in listed) == sorted(declared)
    assert {line.split()[-1] for line in listing.splitlines()} - exported == dict(nodes).keys()
    assert exported == {f"{name}@@{version}" for name, version in listed}


def test_every_function_refuses_wrong_handles_and_survives_nulls(toolkit):
    script, header = ROOT / "tests/abi/wrong_arguments.py", ROOT / "include/oxsycl/oxsycl.h"
    assert toolkit.run_on("native_cpu", sys.executable, script, toolkit.library, header).stdout == "ok\n"


def test_header_library_and_packages_have_one_version(toolkit, write, tmp_path):
    source = write("version.c", r"""
        #include <oxsycl/oxsycl.h>
        #include <stdio.h>
        #if OXSYCL_VERSION < 10000
        #error "the preprocessor must be able to compare it"
        #endif
        int main(void) {
          printf("%d.%d.%d", OXSYCL_VERSION_MAJOR, OXSYCL_VERSION_MINOR, OXSYCL_VERSION_PATCH);
          return oxsycl_library_get_version() != OXSYCL_VERSION;
        }
    """)
    release = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
    assert run(toolkit.build("gcc", [source], tmp_path / "version")).stdout == release


@pytest.mark.parametrize("wanted,fits", [("1.0", True), ("1.0...<2", True), ("2", False), ("0.5...<1.0", False)])
def test_cmake_takes_versions_and_ranges(write, tmp_path, wanted, fits):
    template = (ROOT / "cmake/OxSYCLConfigVersion.cmake.in").read_text()
    write("OxSYCLConfigVersion.cmake", template.replace("@VERSION@", "1.0.0"))
    write("OxSYCLConfig.cmake", "")
    script = write("find.cmake", f"find_package(OxSYCL {wanted} REQUIRED NO_DEFAULT_PATH PATHS .)")
    assert (run("cmake", "-P", script, cwd=tmp_path, check=False).returncode == 0) == fits


def test_links_no_driver_and_no_cxx_library(toolkit):
    dynamic = run("readelf", "--dynamic", toolkit.library, env={"LC_ALL": "C"}).stdout
    needed = set(re.findall(r"Shared library: \[(.*?)\.so", dynamic))
    assert "libc" in needed
    assert needed <= {"libc", "libm", "libdl", "libpthread", "libgcc_s", "ld-linux-x86-64"}
    assert "soname: [liboxsycl.so.1]" in dynamic and "NODELETE" in dynamic
    assert " _Z" not in run("nm", "--dynamic", toolkit.library).stdout
