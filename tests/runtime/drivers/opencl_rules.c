// Uses the device in the ways that strict_opencl.c watches.
#include "../../../capi-tests/check.h"
#include "../../mocks/opencl/strict_opencl.h"

#include <CL/cl_ext.h>
#include <sched.h>

static const char source[] = "kernel void add(global int *x) { if (x) ++*x; }";

static oxsycl_event *launch(const oxsycl_queue *queue, const oxsycl_kernel *kernel, void *cell) {
  oxsycl_handler *handler = begin(queue);
  oxsycl_event *event = NULL;
  const size_t one = 1;
  OK(oxsycl_handler_set_kernel(handler, kernel));
  OK(oxsycl_handler_set_range(handler, OXSYCL_SHAPE_RANGE, 1, &one, NULL, NULL));
  OK(oxsycl_handler_set_argument(handler, 0, OXSYCL_ARGUMENT_KIND_POINTER, cell, 0));
  OK(oxsycl_handler_submit(handler, &event));
  return event;
}

// The kernel runs again after the context's only allocation has gone.
static void poll_free_and_launch_again(fixture f, const oxsycl_kernel *kernel) {
  int *cell = allocate(f, OXSYCL_USM_KIND_HOST, sizeof(int));
  *cell = 0;
  oxsycl_event *event = launch(f.queue, kernel, cell);
  for (uint32_t status = 0; status != OXSYCL_EVENT_STATUS_COMPLETE; sched_yield())
    OK(oxsycl_event_get_status(event, &status));
  CHECK(!strict_opencl_only_polled() && *cell == 1);
  oxsycl_handle_release(event);
  OK(oxsycl_usm_free(f.context, cell));
  oxsycl_handle_release(launch(f.queue, kernel, NULL));
  OK(oxsycl_queue_wait(f.queue));
}

// Each kind of wait reports a failure once, though later commands succeeded. An event answers for
// the commands before it only on an in-order queue.
static void an_earlier_failure_is_reported(fixture f, const oxsycl_kernel *kernel) {
  const oxsycl_queue_desc desc = {
      .struct_size = sizeof desc, .context = f.context, .flags = OXSYCL_QUEUE_FLAG_IN_ORDER};
  oxsycl_queue *in_order = NULL;
  OK(oxsycl_queue_create(&desc, &in_order));
  for (int round = 0; round < 3; ++round) {
    const oxsycl_queue *queue = round == 0 ? f.queue : in_order;
    for (int i = 0; i < 7; ++i) oxsycl_handle_release(launch(queue, kernel, NULL));
    oxsycl_event *last = launch(queue, kernel, NULL);
    oxsycl_error *error = round < 2 ? oxsycl_queue_wait(queue) : oxsycl_event_wait(last);
    if (error == NULL) error = oxsycl_queue_throw_asynchronous(queue);
    FAILS(error, RUNTIME, "CL_OUT_OF_RESOURCES");
    OK(oxsycl_queue_wait(queue));
    OK(oxsycl_queue_throw_asynchronous(queue));
    oxsycl_handle_release(last);
  }
  oxsycl_handle_release(in_order);
}

static size_t native_of(const void *handle) {
  size_t native = 0;
  size_t count = 0;
  OK(oxsycl_handle_get_native(handle, OXSYCL_BACKEND_OPENCL, 0, &native, 1, &count));
  return native;
}

static void priorities_need_the_extension(fixture f, bool has_extension) {
  const uint64_t flags[] = {OXSYCL_QUEUE_FLAG_PRIORITY_LOW, OXSYCL_QUEUE_FLAG_PRIORITY_HIGH, 0};
  const unsigned hints[] = {CL_QUEUE_PRIORITY_LOW_KHR, CL_QUEUE_PRIORITY_HIGH_KHR, 0};
  for (int i = 0; i < 3; ++i) {
    const oxsycl_queue_desc desc = {
        .struct_size = sizeof desc, .context = f.context, .flags = flags[i]};
    oxsycl_queue *queue = NULL;
    OK(oxsycl_queue_create(&desc, &queue));
    CHECK(strict_opencl_latest_priority() == (has_extension ? hints[i] : 0));
    oxsycl_handle_release(queue);
  }
}

static bool was_after_barrier;

static oxsycl_error *note_barrier(void *object, const oxsycl_queue *queue) {
  (void)object, (void)queue;
  was_after_barrier = strict_opencl_is_after_barrier();
  return NULL;
}

static void a_barrier_precedes_a_native_command(const oxsycl_queue *queue,
                                                const oxsycl_kernel *kernel) {
  char unused = 0;
  const oxsycl_host_kernel object = {
      .struct_size = sizeof object, .source = &unused, .size = 1, .alignment = 1};
  const oxsycl_host_task task = {.struct_size = sizeof task,
                                 .object = &object,
                                 .run = note_barrier,
                                 .flags = OXSYCL_HOST_TASK_FLAG_NATIVE};
  oxsycl_handle_release(launch(queue, kernel, NULL));
  oxsycl_handler *handler = begin(queue);
  OK(oxsycl_handler_set_host_task(handler, &task));
  OK(oxsycl_handler_submit(handler, NULL));
  CHECK(was_after_barrier);
  OK(oxsycl_queue_wait(queue));
}

// NOLINTBEGIN(performance-no-int-to-ptr)
static void adopt_a_queue(fixture f, const oxsycl_kernel *kernel) {
  cl_command_queue native = clCreateCommandQueueWithProperties(
      (cl_context)native_of(f.context), (cl_device_id)native_of(f.device), NULL, NULL);
  const oxsycl_queue_desc desc = {.struct_size = sizeof desc, .context = f.context};
  const oxsycl_owned unowned = {NULL, NULL};
  oxsycl_queue *queue = NULL;
  OK(oxsycl_queue_import(OXSYCL_BACKEND_OPENCL, (size_t)native, unowned, &desc, &queue));
  CHECK(clReleaseCommandQueue(native) == CL_SUCCESS);
  int *cell = allocate(f, OXSYCL_USM_KIND_HOST, sizeof(int));
  *cell = 0;
  for (int i = 1; i <= 100; ++i) {
    oxsycl_event *event = launch(queue, kernel, cell);
    OK(i % 2 ? oxsycl_event_wait(event) : oxsycl_queue_wait(queue));
    CHECK(*cell == i);
    oxsycl_handle_release(event);
  }
  a_barrier_precedes_a_native_command(queue, kernel);
  oxsycl_handle_release(queue);
}
// NOLINTEND(performance-no-int-to-ptr)

int main(void) {
  const char *variant = getenv("STRICT_OPENCL");
  CHECK(variant != NULL);
  const fixture f = open_fixture(0);
  oxsycl_kernel *kernel = kernel_from_source(f, OXSYCL_LANGUAGE_OPENCL_C, source, "add");
  if (strcmp(variant, "unordered") == 0)
    adopt_a_queue(f, kernel);
  else if (strcmp(variant, "faulty") == 0)
    an_earlier_failure_is_reported(f, kernel);
  else
    poll_free_and_launch_again(f, kernel);
  oxsycl_handle_release(kernel);

  if (strcmp(variant, "priority") == 0) priorities_need_the_extension(f, true);
  if (strcmp(variant, "svm") == 0) priorities_need_the_extension(f, false);

  bool takes_spirv = false;
  OK(oxsycl_device_can_build(f.device, OXSYCL_LANGUAGE_SPIRV, &takes_spirv));
  CHECK(takes_spirv == (strcmp(variant, "2.0") != 0));

  uint64_t bytes = 0;
  oxsycl_error *error = oxsycl_device_get_number(f.device, OXSYCL_DEVICE_INFO_FREE_MEMORY, &bytes);
  if (strcmp(variant, "amd") == 0)
    CHECK(error == NULL && bytes == UINT64_C(3000) * 1024);
  else
    FAILS(error, FEATURE_NOT_SUPPORTED, "aspect::ext_intel_free_memory");
  return close_fixture(f);
}
