"""A host task that waits for itself says so."""

import subprocess

import pytest

PROGRAM = """
    #include <oxsycl/oxsycl.h>
    static oxsycl_buffer *buffer;
    static oxsycl_error *wait_for_queue(void *object, const oxsycl_queue *queue) {
      return oxsycl_queue_wait(queue);
    }
    static oxsycl_error *wait_for_buffer(void *object, const oxsycl_queue *queue) {
      oxsycl_accessor *accessor;
      return oxsycl_accessor_create_host(buffer, OXSYCL_ACCESS_MODE_READ, &accessor);
    }
    int main(void) {
      const oxsycl_buffer_desc desc = {.struct_size = sizeof desc, .size = 4};
      const oxsycl_host_kernel nothing = {.struct_size = sizeof nothing, .alignment = 1};
      const oxsycl_host_task task = {.struct_size = sizeof task, .object = &nothing, .run = TASK};
      oxsycl_queue *queue;
      oxsycl_accessor *accessor;
      oxsycl_handler *handler;
      return oxsycl_queue_create(NULL, &queue) || oxsycl_buffer_create(&desc, &buffer) ||
             oxsycl_accessor_create(buffer, OXSYCL_ACCESS_MODE_WRITE, 0, &accessor) ||
             oxsycl_handler_create(queue, &handler) || oxsycl_handler_require(handler, accessor) ||
             oxsycl_handler_set_host_task(handler, &task) || oxsycl_handler_submit(handler, NULL) ||
             oxsycl_queue_wait(queue);
    }
"""


@pytest.mark.parametrize("task", ["wait_for_queue", "wait_for_buffer"])
def test_it_is_reported(toolkit, write, tmp_path, task):
    program = toolkit.build("gcc", [write("main.c", PROGRAM)], tmp_path / "main", [f"-DTASK={task}"])
    command = ["env", "ONEAPI_DEVICE_SELECTOR=native_cpu:*", "timeout", "120", program]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        line = process.stderr.readline()
        process.terminate()
    assert "a host task is waiting for itself" in line
