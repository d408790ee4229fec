"""Exit, unloading, fork and self-inflicted waits. OXSYCL_TEST_EXITS sets how many exits are tried."""

import functools
import json
import os
import subprocess

import pytest

from toolkit import ROOT

SOURCES = ROOT / "tests/scenarios/lifetime"
EXITS = int(os.environ.get("OXSYCL_TEST_EXITS", "10"))


@pytest.fixture(scope="module")
def built(toolkit, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lifetime")

    @functools.cache
    def built(compiler, name="main"):
        flags = ["-O0", f"-I{ROOT / 'tests'}", *(["-shared", "-fPIC"] if name == "library" else [])]
        return toolkit.build(compiler, [SOURCES / f"{name}.cpp"], folder / compiler / name, flags)

    return built


def assert_clean(done):
    complaints = [line for line in done.stderr.splitlines() if "queue: created" not in line]
    assert (done.stdout, complaints) == ("ok\n", [])


def test_exit_with_work_in_flight(toolkit, built, compiler, backend):
    moment = "exit-source" if compiler == "oxsycl-c++" else "exit"
    for _ in range(EXITS):
        assert_clean(toolkit.run_on(backend, built(compiler), moment))


def test_library_loads_and_unloads_again_and_again(toolkit, built, compiler, backend):
    assert_clean(toolkit.run_on(backend, built(compiler), "unload", built(compiler, "library")))


@pytest.mark.parametrize("moment", ["fork", "last-owner"])
def test_nothing_hangs(toolkit, built, compiler, backend, moment):
    assert_clean(toolkit.run_on(backend, built(compiler), moment))


def test_wait_behind_own_host_accessor_says_so(built):
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    with subprocess.Popen(["timeout", "60", built("g++"), "own-accessor"], **pipes) as process:
        assert "its own host_accessor blocks" in process.stderr.readline()
        assert process.communicate("\n") == ("ok\n", "")


def test_timeline_shows_what_ran(toolkit, built, backend, tmp_path):
    path = tmp_path / "Zeit, Läufe.json"
    env = {"OXSYCL_TRACE": f"timeline={path}"}
    assert_clean(toolkit.run_on(backend, built("oxsycl-c++"), "everything", env=env))
    slices = {record["cat"]: record for record in json.loads(path.read_text()) if record["ph"] == "X"}
    assert {"submit", "build", "kernel", "copy", "host task"} <= slices.keys()
    assert "Increment" in slices["kernel"]["name"] and "_ZTS" not in slices["kernel"]["name"]
    assert slices["build"]["ts"] < slices["kernel"]["ts"] <= slices["copy"]["ts"]


def test_timeline_that_cannot_be_written_stops_nothing(toolkit, built, tmp_path):
    env = {"OXSYCL_TRACE": f"timeline={tmp_path}/absent/trace.json"}
    done = toolkit.run_on("native_cpu", built("g++"), "everything", env=env)
    assert done.stdout == "ok\n" and "absent/trace.json cannot be written" in done.stderr
