"""The library's face to the dynamic loader."""

import re

from toolkit import ROOT, run


def test_exports_are_the_header_s_functions(toolkit):
    listing = run("nm", "--dynamic", "--defined-only", toolkit.library).stdout
    exported = {line.split()[-1] for line in listing.splitlines()} - {"OXSYCL_1.0"}
    header = re.sub(r"//.*", "", (ROOT / "include/oxsycl/oxsycl.h").read_text())
    declared = set(re.findall(r"\b(oxsycl_\w+)\(", header))
    assert len(declared) > 50
    assert exported == {f"{name}@@OXSYCL_1.0" for name in declared}


def test_links_no_driver_and_no_cxx_library(toolkit):
    dynamic = run("readelf", "--dynamic", toolkit.library, env={"LC_ALL": "C"}).stdout
    needed = set(re.findall(r"Shared library: \[(.*?)\.so", dynamic))
    assert "libc" in needed
    assert needed <= {"libc", "libm", "libdl", "libpthread", "libgcc_s", "ld-linux-x86-64"}
    assert "soname: [liboxsycl.so.1]" in dynamic and "NODELETE" in dynamic
    assert " _Z" not in run("nm", "--dynamic", toolkit.library).stdout
