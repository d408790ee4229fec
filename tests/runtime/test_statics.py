"""Static objects die in the reverse order of their construction, whichever driver is loaded."""

import pytest

from scripts.toolkit import ROOT, run

SOURCES = ROOT / "tests/runtime/statics"


@pytest.fixture(scope="module")
def command(toolkit, tmp_path_factory):
    folder = tmp_path_factory.mktemp("statics")
    library, shared = SOURCES / "library.cpp", ["-O0", "-shared", "-fPIC"]
    plain, early, late, with_sycl = (folder / f"lib{name}.so" for name in ("plain", "early", "late", "with_sycl"))
    for name, output in (("plain", plain), ("opened", early), ("opened", late)):
        run("g++", *shared, f"-DNAME={name}", library, "-o", output)
    toolkit.build("g++", [library], with_sycl, [*shared, "-DNAME=with_sycl", "-DUSES_SYCL"])
    program = toolkit.build("oxsycl-c++", [SOURCES / "main.cpp"], folder / "main", ["-O0", plain, with_sycl])
    return program, early, late


@pytest.mark.parametrize("cached", ["0", "1"])
def test_the_youngest_dies_first(toolkit, command, backend, cached):
    printed = toolkit.run_on(backend, *command, env={"SYCL_CACHE_PERSISTENT": cached}).stdout
    events = [line.split() for line in printed.splitlines()]
    alive = []
    for event, name in events:
        if event == "made":
            alive.append(name)
        else:
            assert name == alive.pop(), printed
    assert (len(events), alive) == (2 * 18, [])
