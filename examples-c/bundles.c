// A C function as one of the application's kernels: its id, a bundle in each state, a
// specialization constant and a query.
// backends: native_cpu
#include "example.h"

#include <string.h>

// A C program chooses the keys of its specialization constants.
enum { FACTOR = 1 };

struct scale {
  const oxsycl_constant_entry *constants;
  int *value;
};

static void describe_scale(const void *object, size_t index, oxsycl_argument *argument) {
  (void)object;
  (void)index;
  argument->kind = OXSYCL_ARGUMENT_KIND_CONSTANTS;
  argument->size = sizeof(void *);
  argument->offset = offsetof(struct scale, constants);
}

static void run_scale(const void *object, const oxsycl_chunk *chunk) {
  (void)chunk;
  const struct scale *self = object;
  int factor = 1;
  for (const oxsycl_constant_entry *c = self->constants; c != NULL && c->size != 0; ++c)
    if (c->key == FACTOR) memcpy(&factor, (const char *)self->constants + c->offset, sizeof factor);
  *self->value *= factor;
}

static oxsycl_error *score_compatible(void *id, const oxsycl_device *device, int32_t *score) {
  bool compatible = false;
  oxsycl_error *error = oxsycl_kernel_id_is_compatible(id, device, &compatible);
  *score = compatible ? 1 : -1;
  return error;
}

int main(void) {
  const oxsycl_kernel_desc desc = {.struct_size = sizeof desc,
                                   .name = "scale",
                                   .function = run_scale,
                                   .object_size = sizeof(struct scale),
                                   .object_alignment = sizeof(void *)};
  const oxsycl_kernel *registered = NULL;
  oxsycl_kernel_id *id = NULL;
  check(oxsycl_kernel_register(&desc, &registered));
  check(oxsycl_kernel_id_find(NULL, NULL, "scale", &id));

  oxsycl_queue *queue = open_queue(score_compatible, id, "able to run the kernel");
  oxsycl_context *context = NULL;
  oxsycl_device *device = NULL;
  check(oxsycl_queue_get_context(queue, &context));
  check(oxsycl_queue_get_device(queue, &device));

  const int factor = 6;
  const oxsycl_kernel_id *ids[] = {id};
  const oxsycl_bundle_desc wanted = {
      .struct_size = sizeof wanted, .context = context, .ids = ids, .id_count = 1};
  oxsycl_bundle *input = NULL;
  oxsycl_bundle *object = NULL;
  oxsycl_bundle *executable = NULL;
  check(oxsycl_bundle_create(&wanted, OXSYCL_BUNDLE_STATE_INPUT, &input));
  check(oxsycl_bundle_set_specialization_constant(input, FACTOR, &factor, sizeof factor));
  check(oxsycl_bundle_compile(input, NULL, &object));
  const oxsycl_bundle *objects[] = {object};
  check(oxsycl_bundle_link(objects, 1, NULL, &executable));

  oxsycl_kernel *kernel = NULL;
  uint64_t group_size = 0;
  check(oxsycl_bundle_get_kernel_by_id(executable, id, &kernel));
  check(oxsycl_kernel_get_number(kernel, device, OXSYCL_KERNEL_QUERY_WORK_GROUP_SIZE, &group_size));
  printf("work-groups of up to %u\n", (unsigned)group_size);

  int value = 7;
  const struct scale arguments = {NULL, &value};
  oxsycl_handler *handler = NULL;
  check(oxsycl_handler_create(queue, &handler));
  check(oxsycl_handler_use_bundle(handler, executable));
  check(oxsycl_handler_set_kernel_info_v1(handler, registered, &arguments, sizeof arguments,
                                          sizeof(void *), 1, describe_scale));
  check(oxsycl_handler_submit(handler, NULL));
  check(oxsycl_queue_wait(queue));

  const void *handles[] = {kernel, executable, object, input, id, device, context, queue};
  for (size_t i = 0; i < sizeof handles / sizeof handles[0]; ++i) oxsycl_handle_release(handles[i]);
  puts(value == 42 ? "ok" : "wrong result");
  return value == 42 ? EXIT_SUCCESS : EXIT_FAILURE;
}
