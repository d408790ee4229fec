"""Kernels, constants and variables that are private to a file or a block may share a name."""

import functools
from pathlib import Path

import pytest

from scripts.toolkit import run

SOURCES = Path(__file__).parent / "private_names"

# Far quicker to compile than with <sycl/sycl.hpp>.
SMALL_KERNEL = """
    #include <sycl/detail/launch/kernel_entry.hpp>
    #include "value.hpp"
    namespace {
    struct Body {
      static constexpr oxsycl_shape shape = OXSYCL_SHAPE_SINGLE_TASK;
      static constexpr int dimensions = 1;
      using functor = int *;
      int *f;
      void operator()() const { *f = VALUE; }
    };
    }
    static const char *name = sycl::detail::image_name<sycl::detail::unnamed, Body>();
    """


@pytest.fixture(scope="module")
def build(toolkit, tmp_path_factory):
    """One source is compiled in two folders, and its first object is in two libraries as well."""

    @functools.cache
    def build(compiler):
        root = tmp_path_factory.mktemp("private_names")
        objects = [root / "1/unit.o", root / "2/unit.o"]
        for unit in objects:
            unit.parent.mkdir()
            unit.with_name("config.hpp").write_text(f"#define VALUE {unit.parent.name}\n")
            flags = ["-c", "-I.", "-fPIC", "-fvisibility=hidden"]
            run(*toolkit.command(compiler, [SOURCES / "unit.cpp"], unit, flags), cwd=unit.parent)
        libraries = [toolkit.build(compiler, objects[:1], root / f"lib{n}.so", ["-shared"]) for n in "ab"]
        inputs = [SOURCES / "main.cpp", *objects, "-Wl,--no-as-needed", *libraries]
        return toolkit.build(compiler, inputs, root / "app")

    return build


def test_private_names_stay_apart(toolkit, build, compiler, backend):
    assert toolkit.run_on(backend, build(compiler)).stdout == "ok\n"


def test_objects_that_cannot_be_told_apart_are_refused(toolkit, write, tmp_path):
    write("kernel.cpp", SMALL_KERNEL)
    for value in (1, 2):
        write("value.hpp", f"#define VALUE {value}")
        flags = ["-fsycl-targets=native_cpu", "-fPIC", "-c"]
        run(toolkit.driver, *flags, "kernel.cpp", "-o", f"{value}.o", cwd=tmp_path)
    done = run(toolkit.driver, "-shared", "1.o", "2.o", cwd=tmp_path, check=False)
    assert done.returncode == 1 and "same options but different headers" in done.stderr
