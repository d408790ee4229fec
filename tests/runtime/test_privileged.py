"""A setgid program writes no file and runs no code that its caller's environment names."""

import os

import pytest

from scripts.toolkit import run

PROGRAM = r"""
    #include <oxsycl/oxsycl.h>
    #include <stdio.h>
    #include <sys/auxv.h>
    int main(void) {
      oxsycl_queue *queue;
      oxsycl_device *device;
      oxsycl_handler *handler;
      bool builds = false;
      if (oxsycl_queue_create(NULL, &queue) || oxsycl_queue_get_device(queue, &device) ||
          oxsycl_device_can_build(device, OXSYCL_LANGUAGE_SYCL, &builds) ||
          oxsycl_handler_create(queue, &handler) || oxsycl_handler_submit(handler, NULL))
        return 1;
      printf("%lu %d", getauxval(AT_SECURE), builds);
    }
"""


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file to another group")
def test_the_environment_is_not_trusted(toolkit, write, tmp_path):
    program = toolkit.build("gcc", [write("main.c", PROGRAM)], tmp_path / "main")
    timeline = tmp_path / "timeline.json"
    env = {"ONEAPI_DEVICE_SELECTOR": "native_cpu:*", "OXSYCL_TRACE": f"timeline={timeline}"}
    assert run(program, env=env).stdout == "0 1"
    timeline.unlink()
    os.chown(program, -1, os.getegid() + 1)
    program.chmod(0o2710)
    privileged, builds = run(program, env=env).stdout.split()
    if privileged == "0":
        pytest.skip("the setgid bit has no effect here")
    assert builds == "0" and not timeline.exists()
