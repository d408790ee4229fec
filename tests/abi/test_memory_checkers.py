"""The C API's tests find no bad access and no leak, in the library or in what it owns."""

import pytest

from scripts.toolkit import ROOT

TESTS = ["kernel_objects_are_owned", "launches_are_checked", "bad_input_is_refused"]
VALGRIND = ["valgrind", "-q", "--error-exitcode=1", "--fair-sched=yes", "--leak-check=full"]


def build(toolkit, folder, name, *flags):
    flags = ["-g", "-D_POSIX_C_SOURCE=200809L", *flags]
    return toolkit.build("gcc", [ROOT / f"capi-tests/{name}.c"], folder / name, flags)


@pytest.mark.parametrize("name", TESTS)
def test_valgrind(toolkit, tmp_path, name):
    # Threads that outlive main keep blocks that Valgrind can only call possibly lost.
    lost = ["--show-leak-kinds=definite,indirect", "--errors-for-leak-kinds=definite,indirect"]
    done = toolkit.run_on("native_cpu", *VALGRIND, *lost, build(toolkit, tmp_path, name))
    assert done.stdout == "ok\n"


def test_address_sanitizer(toolkit, tmp_path):
    program = build(toolkit, tmp_path, TESTS[0], "-fsanitize=address")
    assert toolkit.run_on("native_cpu", program).stdout == "ok\n"
