"""oxsycl-ls, and what users are told when there is no device for them."""

import os
import subprocess

import pytest

from scripts.toolkit import run

CREATE_QUEUE = """
    #include <oxsycl/oxsycl.h>
    #include <stdio.h>
    int main(void) {
      oxsycl_queue *queue = NULL;
      oxsycl_error *error = oxsycl_queue_create(NULL, &queue);
      printf("%u %s", (unsigned)oxsycl_error_get_code(error), oxsycl_error_get_message(error));
    }
"""
RUNTIME, INVALID = "1", "8"


@pytest.fixture
def ls(toolkit):
    def ls(*arguments, **env):
        return run(toolkit.prefix / "bin/oxsycl-ls", *arguments, env=env, check=False)

    return ls


@pytest.fixture
def create_queue(toolkit, write, tmp_path):
    program = toolkit.build("gcc", [write("main.c", CREATE_QUEUE)], tmp_path / "main")
    return lambda **env: run(program, env=env).stdout.split(" ", 1)


def test_each_line_starts_with_the_selector_of_its_device(toolkit, ls):
    lines = ls().stdout.splitlines()
    assert {line.split(":")[0] for line in lines} == set(toolkit.backends())
    for line in lines:
        assert ls(ONEAPI_DEVICE_SELECTOR=f" {line.split()[0].upper()} ").stdout == line + "\n"


def test_verbose_says_why_a_backend_has_no_device(ls, tmp_path):
    env = dict(OCL_ICD_VENDORS=str(tmp_path), ONEAPI_DEVICE_SELECTOR="!cuda:*")
    assert "opencl" not in ls(**env).stdout
    lines = ls("--verbose", **env).stdout.splitlines()
    assert any(line.startswith("opencl: ") and "install" in line for line in lines)
    assert 'cuda: hidden by ONEAPI_DEVICE_SELECTOR="!cuda:*"' in lines
    assert any("aspects" in line and " fp64 " in line for line in lines)


def test_a_reader_may_stop_early(toolkit):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([toolkit.prefix / "bin/oxsycl-ls"], stdout=writer, stderr=subprocess.PIPE, timeout=120)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


def test_unknown_option_is_named(ls):
    done = ls("--verbsoe")
    assert done.returncode == 1 and "unknown option --verbsoe" in done.stderr


def test_bad_selector_names_the_mistake_and_the_cure(ls, create_queue):
    code, message = create_queue(ONEAPI_DEVICE_SELECTOR="opnecl:gpu")
    assert code == INVALID
    assert '"opnecl" is not a backend' in message and "backend:devices" in message
    assert message in ls(ONEAPI_DEVICE_SELECTOR="opnecl:gpu").stderr


def test_missing_driver_is_the_reason_for_no_device(create_queue, tmp_path):
    code, message = create_queue(ONEAPI_DEVICE_SELECTOR="opencl:*", OCL_ICD_VENDORS=str(tmp_path))
    assert code == RUNTIME
    assert "no device" in message and "opencl: " in message and "install" in message
    assert 'native_cpu: hidden by ONEAPI_DEVICE_SELECTOR="opencl:*"' in message
