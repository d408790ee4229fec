"""Fixtures for the scenarios. scripts/toolkit.py has their other helpers."""

import textwrap

import pytest

from scripts.toolkit import BACKENDS, Toolkit
from tests.support.items import backends

# Each way to run a C++ program: what builds it, and where it runs.
ROUTES = [("g++", "native_cpu")] + [("oxsycl-c++", backend) for backend in BACKENDS]


def pytest_generate_tests(metafunc):
    """A test that takes `backend` runs on each one present, and with `compiler` on each route."""
    if "backend" not in metafunc.fixturenames:
        return
    marked = [str(mark.args[0]) for mark in metafunc.definition.iter_markers("parametrize")]
    if any("backend" in names for names in marked):
        return
    present = backends(metafunc.config)
    if "compiler" in metafunc.fixturenames and not any("compiler" in names for names in marked):
        metafunc.parametrize("compiler,backend", [r for r in ROUTES if r[1] in present])
    else:
        metafunc.parametrize("backend", present)


@pytest.fixture(scope="session")
def toolkit():
    return Toolkit.default()


@pytest.fixture
def write(tmp_path):
    """write("a.cpp", text) makes a file in the test's folder, and returns its path."""

    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        return path

    return write
