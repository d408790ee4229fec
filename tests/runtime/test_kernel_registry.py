"""Kernels in several files and libraries, and kernels whose code is missing or unfit."""

import functools
from pathlib import Path

import pytest

from scripts.toolkit import SKIPPED, describe, run

SOURCES = Path(__file__).parent / "program"


@pytest.fixture(scope="module")
def build(toolkit, tmp_path_factory):
    @functools.cache
    def build(compiler, names, *flags):
        output = tmp_path_factory.mktemp("program") / "built"
        return toolkit.build(compiler, [SOURCES / name for name in names.split()], output, flags)

    return build


@pytest.fixture
def two_units(build, compiler):
    return build(compiler, "first_unit.cpp second_unit.cpp", "-ldl")


def test_equal_names_of_internal_linkage_stay_apart(toolkit, two_units, compiler, backend):
    assert toolkit.run_on(backend, two_units, "units").stdout == "ok\n"


def test_virtual_calls_cross_translation_units(toolkit, two_units, compiler, backend):
    done = toolkit.run_on(backend, two_units, "virtual", check=False)
    if done.returncode == SKIPPED and backend != "native_cpu":
        pytest.skip(done.stdout)
    assert done.stdout == "ok\n" and f"created on {backend}:" in done.stderr, describe(done)


def test_a_library_takes_its_kernels_away(toolkit, build, two_units, compiler, backend):
    plugin = build(compiler, "plugin.cpp", "-shared", "-fPIC", "-fno-rtti")
    assert toolkit.run_on(backend, two_units, "plugin", plugin).stdout == "ok\n"


def outcomes(toolkit, backend, program):
    """What became of the lopsided kernel and of the sound one. The queue must still work."""
    lopsided, sound, afterwards = toolkit.run_on(backend, program).stdout.splitlines()
    assert afterwards == "ran"
    return lopsided, sound


def test_a_layout_mismatch_is_refused(toolkit, build, backend):
    lopsided, sound = outcomes(toolkit, backend, build("oxsycl-c++", "refused_kernels.cpp"))
    assert lopsided.startswith("kernel_argument: ") and '"ns::lopsided"' in lopsided
    assert "__SYCL_DEVICE_ONLY__" in lopsided
    assert sound == "ran"


def test_a_corrupt_image_is_reported(toolkit, build, backend, tmp_path):
    contents = bytearray(build("oxsycl-c++", "refused_kernels.cpp").read_bytes())
    contents[contents.index(b"OXSYCLIM") + 40] ^= 1
    damaged = tmp_path / "damaged"
    damaged.write_bytes(contents)
    damaged.chmod(0o700)
    _, sound = outcomes(toolkit, backend, damaged)
    assert sound.startswith('build: kernel "ns::sound<int>"')
    assert "corrupt" in sound and "rebuild" in sound


def test_missing_code_names_the_kernel_and_the_flag(toolkit, build, backend):
    flag = {"native_cpu": "native_cpu", "cuda": "nvptx64-nvidia-cuda"}.get(backend, "spir64")
    if backend == "native_cpu":
        program = build("oxsycl-c++", "refused_kernels.cpp", "-fsycl-targets=spir64")
    else:
        program = build("g++", "refused_kernels.cpp")
    _, sound = outcomes(toolkit, backend, program)
    assert sound.startswith('kernel_not_supported: kernel "ns::sound<int>"')
    assert f"-fsycl-targets={flag}" in sound


def test_the_default_device_is_one_with_code(toolkit, build):
    if not toolkit.has("opencl"):
        pytest.skip("needs a second backend")
    program = build("oxsycl-c++", "refused_kernels.cpp", "-fsycl-targets=spir64")
    done = run(program, env={"ONEAPI_DEVICE_SELECTOR": "native_cpu:*;opencl:*", "OXSYCL_TRACE": "queue"})
    assert "created on opencl:" in done.stderr and done.stdout.splitlines()[1] == "ran"
