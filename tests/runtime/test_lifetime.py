"""Exit, unloading, fork, shortages and self-inflicted waits.

OXSYCL_TEST_EXITS sets how many exits are tried.
"""

import functools
import json
import os
import subprocess

import pytest

from scripts.toolkit import ROOT, run

SOURCES = ROOT / "tests/runtime/lifetime"
EXITS = int(os.environ.get("OXSYCL_TEST_EXITS", "10"))
NATIVE = {"ONEAPI_DEVICE_SELECTOR": "native_cpu:*"}


@pytest.fixture(scope="module")
def built(toolkit, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lifetime")

    @functools.cache
    def built(compiler, name="main"):
        flags = ["-O0", f"-I{ROOT / 'tests/support'}", *(["-shared", "-fPIC"] if name == "library" else [])]
        return toolkit.build(compiler, [SOURCES / f"{name}.cpp"], folder / compiler / name, flags)

    return built


def assert_clean(done):
    complaints = [line for line in done.stderr.splitlines() if "queue: created" not in line]
    assert (done.stdout, complaints) == ("ok\n", [])


def test_exit_with_work_in_flight(toolkit, built, compiler, backend):
    moment = "exit-source" if compiler == "oxsycl-c++" else "exit"
    for _ in range(EXITS):
        assert_clean(toolkit.run_on(backend, built(compiler), moment))


@pytest.mark.parametrize(
    "ending,printed,complaint",
    [
        ("slow", "slow\nnext\n", None),
        ("statics", "freed\nlate\n", None),
        ("young-static", "used\ndestroyed\n", None),
        ("mutex", "", "dropped at exit: 1 command"),
        ("accessor", "free to run\n", "dropped at exit: 3 command"),
        ("host-task", "first\n", "dropped at exit: 1 command"),
        ("error", "", "unseen"),
        ("pthread-exit", "last\n", None),
    ],
)
def test_exit_finishes_what_it_can_and_names_the_rest(built, ending, printed, complaint):
    done = run(built("g++", "endings"), ending, env=NATIVE, timeout=60)
    assert done.stdout == printed
    assert complaint in done.stderr if complaint else done.stderr == ""


def test_exit_finishes_host_tasks_behind_a_driver(toolkit, built, backend):
    done = toolkit.run_on(backend, built("oxsycl-c++", "endings"), "statics")
    assert done.stdout == "freed\nlate\n"


@pytest.mark.parametrize("doing", ["waiting", "submitting"])
def test_exit_from_a_signal_handler_ends_the_process(built, doing):
    for _ in range(3):
        done = run(built("g++", "endings"), f"signal-{doing}", env=NATIVE, timeout=60)
        assert done.stdout == "ended\n"


@pytest.mark.parametrize("what", ["queues", "held", "issued", "objects", "products", "threads"])
def test_shortage_of_memory_is_an_error(built, what):
    assert run(built("g++", "shortage"), what, env=NATIVE, timeout=60).stdout == "ok\n"


@pytest.mark.parametrize("moment", ["unload", "unload-graph"])
def test_library_unloads_with_its_code_in_use(toolkit, built, compiler, backend, moment):
    assert_clean(toolkit.run_on(backend, built(compiler), moment, built(compiler, "library")))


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
