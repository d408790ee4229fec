"""Intel's oneDPL package, unchanged."""

import sys
from pathlib import Path

import pytest

from scripts.toolkit import ROOT

# `make tools` installs it beside pytest.
INCLUDE = Path(sys.prefix) / "include"


@pytest.mark.skipif(not (INCLUDE / "oneapi/dpl").is_dir(), reason="onedpl-devel is not installed")
def test_algorithms_agree_with_the_standard_library(toolkit, tmp_path):
    flags = ["-fsycl", "-isystem", INCLUDE, f"-I{ROOT / 'tests/support'}"]
    program = toolkit.build("oxsycl-c++", [ROOT / "tests/packaging/onedpl/algorithms.cpp"], tmp_path / "dpl", flags)
    for backend in toolkit.backends():
        assert toolkit.run_on(backend, program).stdout == "ok\n"
