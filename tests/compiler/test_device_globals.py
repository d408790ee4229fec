"""device_global across translation units, archives and shared libraries."""

import json
import subprocess

import pytest

from scripts.toolkit import ROOT, run

SOURCES = ROOT / "tests/compiler/device_globals"
FLAGS = ["-O1", "-fPIC"]


@pytest.fixture(scope="module")
def built(toolkit, tmp_path_factory):
    """For each compiler, a folder with the objects, the archive, the library and the program."""
    folders = {}

    def built(compiler):
        if compiler not in folders:
            folder = tmp_path_factory.mktemp("device_globals")
            for name in ["main", "other", "member", "library"]:
                source = SOURCES / f"{name}.cpp"
                toolkit.build(compiler, [source], folder / f"{name}.o", [*FLAGS, "-c"])
            run("ar", "rc", "libmember.a", "member.o", cwd=folder)
            toolkit.build(compiler, [folder / "library.o"], folder / "library.so", ["-shared"])
            link(toolkit, compiler, folder, "other.o", "app")
            folders[compiler] = folder
        return folders[compiler]

    return built


def link(toolkit, compiler, folder, other, name, *flags):
    inputs = [folder / "main.o", folder / other, folder / "libmember.a"]
    return toolkit.build(compiler, inputs, folder / name, ["-rdynamic", *flags])


def test_units_share_external_variables_and_keep_internal_ones(toolkit, built, compiler, backend):
    assert toolkit.run_on(backend, built(compiler) / "app", "units").stdout == "ok\n"


def test_a_library_starts_afresh_each_time_it_loads(toolkit, built, compiler, backend):
    folder = built(compiler)
    assert toolkit.run_on(backend, folder / "app", "unload", folder / "library.so").stdout == "ok\n"


@pytest.mark.parametrize("route,output", [("-S", "other.s"), ("-flto", "other.lto.o")])
def test_internal_variables_survive(toolkit, built, route, output):
    folder = built("oxsycl-c++")
    toolkit.build("oxsycl-c++", [SOURCES / "other.cpp"], folder / output, [*FLAGS, "-c", route])
    split = "-fsycl-device-code-split=per_kernel"
    program = link(toolkit, "oxsycl-c++", folder, output, f"app{route}", "-flto", split)
    for backend in toolkit.backends():
        assert toolkit.run_on(backend, program, "units").stdout == "ok\n"


def test_use_in_host_code_says_what_to_do(toolkit, built):
    done = toolkit.run_on("native_cpu", built("g++") / "app", "host", check=False)
    assert done.returncode != 0
    assert "outside a kernel" in done.stderr and "queue::copy" in done.stderr


def test_source_that_is_built_at_run_time_is_refused(toolkit):
    source = f"""
        #include "{SOURCES / "shared.hpp"}"
        extern "C" SYCL_EXTERNAL int helper() {{ return own; }}
    """
    request = json.dumps({"version": 1, "target": "spirv", "source": source})
    done = subprocess.run([toolkit.driver, "--source-build"], input=request, capture_output=True, text=True)
    assert done.returncode == 1 and "device_global 'own' has no host object" in done.stdout
