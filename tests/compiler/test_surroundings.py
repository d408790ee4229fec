"""oxsycl-c++ takes sources from pipes, works in any temporary folder, and cleans up after a signal."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from scripts.toolkit import run

# In Latin-1, with a header that each pass must find.
SOURCE = b"""
    #include <sycl/detail/launch/kernel_entry.hpp>
    #include "gr\xf6\xdfe.hpp" // Gr\xf6\xdfe
    extern "C" int abs(int);
    struct Body {
      static constexpr oxsycl_shape shape = OXSYCL_SHAPE_SINGLE_TASK;
      static constexpr int dimensions = 1;
      using functor = int *;
      int *f;
      void operator()() const { *f = abs(*f) + size; }
    };
    static_assert(sizeof "\xe4" == size);
    int main() { return !sycl::detail::image_name<class Piped, Body>(); }
    """


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "app.cpp").write_bytes(SOURCE)
    (tmp_path / os.fsdecode(b"gr\xf6\xdfe.hpp")).write_text("constexpr int size = 2;")
    return tmp_path


def assert_has_the_kernel(folder):
    tables = [json.loads(file.read_text()) for file in folder.glob("code/*.json")]
    assert ["Piped" in table["kernels"][0]["name"] for table in tables] == [True, True]
    run(folder / "a.out")


@pytest.mark.parametrize(
    "script",
    [
        'cat app.cpp | "$@" -',
        '"$@" -xc++ /dev/stdin <app.cpp',
        '"$@" -I. -xc++ <(cat app.cpp)',
        'mkfifo pipe.cpp; cat app.cpp >pipe.cpp & "$@" -flto pipe.cpp',
    ],
)
def test_a_source_in_latin_1_may_come_from_a_pipe(toolkit, folder, script):
    run("bash", "-c", script, "-", toolkit.driver, "-fsycl-dump-device-code=code", cwd=folder, timeout=60)
    assert_has_the_kernel(folder)


def test_no_temporary_name_shows_for_the_standard_input(toolkit, folder):
    for name in "ab":
        run("bash", "-c", f'"$0" -c -g -MMD - -o {name}.o <app.cpp', toolkit.driver, cwd=folder)
    assert (folder / "a.o").read_bytes() == (folder / "b.o").read_bytes()
    assert (folder / "a.d").read_bytes().split()[1:] == (folder / "b.d").read_bytes().split()[1:]


ODD_NAME = os.fsdecode(b"-a b,c=d:'\"\\\xe4%")


@pytest.mark.parametrize("name", [ODD_NAME, "absent", ""])
def test_any_temporary_folder_will_do(toolkit, folder, name):
    (folder / ODD_NAME).mkdir()
    run(toolkit.driver, "app.cpp", "-fsycl-dump-device-code=code", cwd=folder, env={"TMPDIR": name})
    assert_has_the_kernel(folder)
    assert not any((folder / ODD_NAME).iterdir())


def test_a_source_build_finds_its_headers_in_any_temporary_folder(toolkit, tmp_path):
    (tmp_path / ODD_NAME).mkdir()
    request = {
        "version": 1,
        "target": "host_library",
        "source": '#include "a/b.h"\nextern "C" [[clang::sycl_external]] int given() { return b; }',
        "includes": [["a/b.h", "constexpr int b = 1;"]],
    }
    done = subprocess.run(
        [toolkit.driver, "--source-build"],
        input=json.dumps(request).encode(),
        env={**os.environ, "TMPDIR": ODD_NAME},
        cwd=tmp_path,
        capture_output=True,
        check=False,
    )
    assert done.returncode == 0 and b'"given"' in done.stdout, done.stdout


# The host pass ends at once, and the device passes never do.
ENDLESS = """
    [[clang::sycl_external]] void f() {}
    #ifdef __SYCL_DEVICE_ONLY__
    constexpr int endless() { for (int i = 0;; i ^= 1) if (i == 2) return i; }
    static_assert(endless());
    #endif
    """


@pytest.mark.parametrize(
    "send, number", [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM), (os.kill, signal.SIGHUP)]
)
def test_a_signal_leaves_nothing_behind(toolkit, write, tmp_path, send, number):
    source, temporary = write("endless.cpp", ENDLESS), tmp_path / "temporary"
    temporary.mkdir()
    # A test runner in the background may ignore signals, and its children would inherit that.
    command = ["env", "--default-signal", toolkit.driver, "-c", "-fconstexpr-steps=2000000000", source]
    env = {**os.environ, "TMPDIR": str(temporary)}
    with subprocess.Popen(command, cwd=tmp_path, env=env, stderr=subprocess.PIPE, process_group=0) as driver:
        try:
            deadline = time.monotonic() + 60
            while not (tmp_path / "endless.o").exists():
                assert driver.poll() is None and time.monotonic() < deadline
                time.sleep(0.01)
            assert any(temporary.iterdir())
            send(driver.pid, number)
            assert driver.communicate(timeout=30) == (None, b"")
        finally:
            if driver.poll() is None:
                os.killpg(driver.pid, signal.SIGKILL)
    assert driver.returncode == -number
    assert {path.relative_to(tmp_path) for path in tmp_path.rglob("*")} == {Path("endless.cpp"), Path("temporary")}
    with pytest.raises(ProcessLookupError):
        os.killpg(driver.pid, 0)
