// What the examples share: error handling, and a run of any kernel that computes y = a * x + y.
#ifndef EXAMPLE_H
#define EXAMPLE_H

#include <oxsycl/oxsycl.h>
#include <stdio.h>
#include <stdlib.h>

// Every call that can fail returns null, or an error that the caller releases.
static inline void check(oxsycl_error *error) {
  if (error == NULL) return;
  fprintf(stderr, "error %u: %s\n", (unsigned)oxsycl_error_get_code(error),
          oxsycl_error_get_message(error));
  oxsycl_handle_release(error);
  exit(EXIT_FAILURE);
}

static inline oxsycl_error *score_by_language(void *language, const oxsycl_device *device,
                                              int32_t *score) {
  bool can_build = false;
  oxsycl_error *error = oxsycl_device_can_build(device, *(uint32_t *)language, &can_build);
  *score = can_build ? 1 : -1;
  return error;
}

// An in-order queue on the device that scores highest. Exits with 77 if every score is negative.
static inline oxsycl_queue *open_queue(oxsycl_score_fn score, void *data, const char *wanted) {
  oxsycl_device *device = NULL;
  oxsycl_error *error = oxsycl_device_select(score, data, wanted, &device);
  if (error != NULL) {
    puts(oxsycl_error_get_message(error));
    oxsycl_handle_release(error);
    exit(77);
  }
  const oxsycl_queue_desc desc = {
      .struct_size = sizeof desc, .device = device, .flags = OXSYCL_QUEUE_FLAG_IN_ORDER};
  oxsycl_queue *queue = NULL;
  check(oxsycl_queue_create(&desc, &queue));
  oxsycl_handle_release(device);
  return queue;
}

// Builds code for the queue's device alone, and returns its kernel `name`.
static inline oxsycl_kernel *build_kernel(const oxsycl_queue *queue, uint32_t language,
                                          const oxsycl_source_desc *code, const char *name) {
  oxsycl_context *context = NULL;
  oxsycl_device *device = NULL;
  check(oxsycl_queue_get_context(queue, &context));
  check(oxsycl_queue_get_device(queue, &device));

  const oxsycl_device *devices[] = {device};
  const oxsycl_build_desc desc = {
      .struct_size = sizeof desc, .devices = devices, .device_count = 1};
  oxsycl_bundle *source = NULL;
  oxsycl_bundle *executable = NULL;
  oxsycl_kernel *kernel = NULL;
  check(oxsycl_bundle_create_from_source(context, language, code, &source));
  check(oxsycl_bundle_build(source, &desc, &executable));
  check(oxsycl_bundle_get_kernel(executable, name, &kernel));

  // The kernel keeps alive what it needs.
  oxsycl_handle_release(executable);
  oxsycl_handle_release(source);
  oxsycl_handle_release(device);
  oxsycl_handle_release(context);
  return kernel;
}

static inline void copy(const oxsycl_queue *queue, void *to, const void *from, size_t size) {
  oxsycl_handler *handler = NULL;
  check(oxsycl_handler_create(queue, &handler));
  check(oxsycl_handler_memcpy(handler, to, from, size));
  check(oxsycl_handler_submit(handler, NULL));
}

// Runs a kernel that takes (float a, const float *x, float *y), and returns the exit status.
static inline int run_saxpy(const oxsycl_queue *queue, const oxsycl_kernel *kernel) {
  enum { COUNT = 1000 };
  const size_t count = COUNT;
  const float a = 3.0F;
  float values[COUNT];
  for (size_t i = 0; i < count; ++i) values[i] = (float)i;

  oxsycl_context *context = NULL;
  oxsycl_device *device = NULL;
  void *x = NULL;
  void *y = NULL;
  check(oxsycl_queue_get_context(queue, &context));
  check(oxsycl_queue_get_device(queue, &device));
  check(oxsycl_usm_allocate(context, device, OXSYCL_USM_KIND_DEVICE, sizeof values, 0, &x));
  check(oxsycl_usm_allocate(context, device, OXSYCL_USM_KIND_DEVICE, sizeof values, 0, &y));
  copy(queue, x, values, sizeof values);
  copy(queue, y, values, sizeof values);

  oxsycl_handler *handler = NULL;
  check(oxsycl_handler_create(queue, &handler));
  check(oxsycl_handler_set_kernel(handler, kernel));
  check(oxsycl_handler_set_range(handler, OXSYCL_SHAPE_RANGE, 1, &count, NULL, NULL));
  check(oxsycl_handler_set_argument(handler, 0, OXSYCL_ARGUMENT_KIND_VALUE, &a, sizeof a));
  check(oxsycl_handler_set_argument(handler, 1, OXSYCL_ARGUMENT_KIND_POINTER, x, 0));
  check(oxsycl_handler_set_argument(handler, 2, OXSYCL_ARGUMENT_KIND_POINTER, y, 0));
  check(oxsycl_handler_submit(handler, NULL));

  copy(queue, values, y, sizeof values);
  check(oxsycl_queue_wait(queue));
  check(oxsycl_usm_free(context, x));
  check(oxsycl_usm_free(context, y));
  oxsycl_handle_release(device);
  oxsycl_handle_release(context);

  size_t wrong = 0;
  for (size_t i = 0; i < count; ++i) wrong += values[i] != 4.0F * (float)i;
  puts(wrong == 0 ? "ok" : "wrong result");
  return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

#endif
