"""Fixtures that the runtime's scenarios share."""

import os

import pytest

from scripts.toolkit import ROOT, run


@pytest.fixture(scope="session")
def cuda(tmp_path_factory):
    """The environment in which the mock stands in for NVIDIA's driver."""
    folder = tmp_path_factory.mktemp("cuda")
    flags = ["-std=c++17", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1"]
    run("g++", *flags, ROOT / "tests/mocks/cuda/mock_cuda.cpp", "-o", folder / "libcuda.so.1")
    return {"LD_LIBRARY_PATH": ":".join(filter(None, [str(folder), os.environ.get("LD_LIBRARY_PATH")]))}
