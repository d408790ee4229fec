// What the C tests share.
#ifndef CHECK_H
#define CHECK_H

#include <oxsycl/oxsycl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline void fail(const char *file, int line, const char *what, const char *detail) {
  printf("%s:%d: %s %s\n", file, line, what, detail);
  fflush(stdout);
  _Exit(1);
}

static inline void check_error(const char *file, int line, oxsycl_error *error, uint32_t code,
                               const char *words) {
  const char *message = oxsycl_error_get_message(error);
  if (oxsycl_error_get_code(error) != code) fail(file, line, "another code came with:", message);
  if (strstr(message, words) == NULL) fail(file, line, "other words came:", message);
  oxsycl_handle_release(error);
}

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition, "is false"))
#define OK(call) check_error(__FILE__, __LINE__, call, OXSYCL_ERRC_SUCCESS, "")
#define FAILS(call, code, words) check_error(__FILE__, __LINE__, call, OXSYCL_ERRC_##code, words)

// A queue on the default device.
typedef struct fixture {
  oxsycl_queue *queue;
  oxsycl_context *context;
  oxsycl_device *device;
  uint32_t backend;
} fixture;

static inline fixture open_fixture(uint64_t flags) {
  fixture f = {NULL, NULL, NULL, 0};
  const oxsycl_queue_desc desc = {.struct_size = sizeof desc, .flags = flags};
  oxsycl_platform *platform = NULL;
  OK(oxsycl_queue_create(&desc, &f.queue));
  OK(oxsycl_queue_get_context(f.queue, &f.context));
  OK(oxsycl_queue_get_device(f.queue, &f.device));
  OK(oxsycl_device_get_platform(f.device, &platform));
  OK(oxsycl_platform_get_backend(platform, &f.backend));
  oxsycl_handle_release(platform);
  return f;
}

static inline int close_fixture(fixture f) {
  oxsycl_handle_release(f.device);
  oxsycl_handle_release(f.context);
  oxsycl_handle_release(f.queue);
  puts("ok");
  return 0;
}

static inline oxsycl_handler *begin(const oxsycl_queue *queue) {
  oxsycl_handler *handler = NULL;
  OK(oxsycl_handler_create(queue, &handler));
  return handler;
}

static inline void *allocate(fixture f, uint32_t kind, size_t size) {
  void *pointer = NULL;
  OK(oxsycl_usm_allocate(f.context, f.device, kind, size, 0, &pointer));
  return pointer;
}

static inline void copy_and_wait(fixture f, void *to, const void *from, size_t size) {
  oxsycl_handler *handler = begin(f.queue);
  OK(oxsycl_handler_memcpy(handler, to, from, size));
  OK(oxsycl_handler_submit(handler, NULL));
  OK(oxsycl_queue_wait(f.queue));
}

static inline oxsycl_buffer *make_buffer(void *memory, size_t size) {
  const oxsycl_buffer_desc desc = {.struct_size = sizeof desc,
                                   .size = size,
                                   .host_memory = memory,
                                   .flags = memory ? OXSYCL_BUFFER_FLAG_INITIALIZED : 0};
  oxsycl_buffer *buffer = NULL;
  OK(oxsycl_buffer_create(&desc, &buffer));
  return buffer;
}

static inline oxsycl_accessor *make_accessor(const oxsycl_buffer *buffer, uint32_t mode) {
  oxsycl_accessor *accessor = NULL;
  OK(oxsycl_accessor_create(buffer, mode, 0, &accessor));
  return accessor;
}

static inline oxsycl_kernel *kernel_from_source(fixture f, uint32_t language, const char *text,
                                                const char *name) {
  const oxsycl_source_desc desc = {.struct_size = sizeof desc, .source = text};
  oxsycl_bundle *source = NULL;
  oxsycl_bundle *executable = NULL;
  oxsycl_kernel *kernel = NULL;
  OK(oxsycl_bundle_create_from_source(f.context, language, &desc, &source));
  OK(oxsycl_bundle_build(source, NULL, &executable));
  OK(oxsycl_bundle_get_kernel(executable, name, &kernel));
  oxsycl_handle_release(executable);
  oxsycl_handle_release(source);
  return kernel;
}

#endif
