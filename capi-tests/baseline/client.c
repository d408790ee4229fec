// A C program of the first release. It is built against that release's header, and never changes.
#include <oxsycl/oxsycl.h>
#include <stdio.h>
#include <stdlib.h>

static void check(oxsycl_error *error) {
  if (error == NULL) return;
  puts(oxsycl_error_get_message(error));
  exit(1);
}

typedef struct scale {
  void *cells;
  int factor;
} scale;

static void run(const void *object, const oxsycl_chunk *chunk) {
  const scale *self = object;
  for (size_t i = chunk->begin; i < chunk->end; ++i) ((int *)self->cells)[i] *= self->factor;
}

static void describe(const void *object, size_t index, oxsycl_argument *argument) {
  (void)object, (void)index;
  *argument = (oxsycl_argument){OXSYCL_ARGUMENT_KIND_ACCESSOR, sizeof(void *), 0};
}

static oxsycl_error *complain(void *object, const oxsycl_queue *queue) {
  (void)queue;
  return oxsycl_error_create(*(uint32_t *)object, "complaint", 0, (oxsycl_owned){NULL, NULL});
}

int main(void) {
  const oxsycl_kernel_desc code = {.struct_size = sizeof code,
                                   .name = "scale",
                                   .function = run,
                                   .object_size = sizeof(scale),
                                   .object_alignment = sizeof(void *)};
  const oxsycl_kernel *kernel = NULL;
  oxsycl_queue *queue = NULL;
  check(oxsycl_kernel_register(&code, &kernel));
  check(oxsycl_queue_create(NULL, &queue));

  int cells[3] = {1, 2, 3};
  const oxsycl_buffer_desc memory = {.struct_size = sizeof memory,
                                     .size = sizeof cells,
                                     .host_memory = cells,
                                     .flags = OXSYCL_BUFFER_FLAG_INITIALIZED};
  oxsycl_buffer *buffer = NULL;
  oxsycl_accessor *accessor = NULL;
  check(oxsycl_buffer_create(&memory, &buffer));
  check(oxsycl_accessor_create(buffer, OXSYCL_ACCESS_MODE_WRITE, 0, &accessor));

  scale functor = {accessor, 5};
  oxsycl_host_kernel object = {.struct_size = sizeof object,
                               .source = &functor,
                               .size = sizeof functor,
                               .alignment = sizeof(void *),
                               .argument_count = 1,
                               .describe = describe};
  const size_t count = 3;
  oxsycl_handler *handler = NULL;
  for (int version = 1; version <= 2; ++version) {
    check(oxsycl_handler_create(queue, &handler));
    check(oxsycl_handler_set_range(handler, OXSYCL_SHAPE_RANGE, 1, &count, NULL, NULL));
    check(version == 2 ? oxsycl_handler_set_kernel_info_v2(handler, kernel, &object)
                       : oxsycl_handler_set_kernel_info_v1(handler, kernel, &functor, object.size,
                                                           object.alignment, 1, describe));
    check(oxsycl_handler_submit(handler, NULL));
  }

  uint32_t errc = OXSYCL_ERRC_EVENT;
  object = (oxsycl_host_kernel){
      .struct_size = sizeof object, .source = &errc, .size = sizeof errc, .alignment = sizeof errc};
  const oxsycl_host_task task = {.struct_size = sizeof task, .object = &object, .run = complain};
  check(oxsycl_handler_create(queue, &handler));
  check(oxsycl_handler_set_host_task(handler, &task));
  check(oxsycl_handler_submit(handler, NULL));
  check(oxsycl_queue_wait(queue));
  oxsycl_error *error = oxsycl_queue_throw_asynchronous(queue);
  const bool reported = oxsycl_error_get_code(error) == errc;

  oxsycl_handle_release(error);
  oxsycl_handle_release(accessor);
  oxsycl_handle_release(buffer);
  oxsycl_handle_release(queue);
  puts(reported && cells[2] == 75 ? "ok" : "wrong result");
}
