// Usage: build_source ROUNDS SOURCE CONTENTS_OF_given.h [OPTION]
// Builds SYCL source, runs its kernel `answer(int *)` and prints the result, ROUNDS times over.
#include <oxsycl/oxsycl.h>
#include <stdio.h>
#include <stdlib.h>

static void check(oxsycl_error *error) {
  if (error == NULL) return;
  printf("error %u: %s\n", (unsigned)oxsycl_error_get_code(error), oxsycl_error_get_message(error));
  exit(EXIT_FAILURE);
}

static int run(const oxsycl_queue *queue, const oxsycl_kernel *kernel, void *cell) {
  int result = 0;
  oxsycl_handler *handler = NULL;
  check(oxsycl_handler_create(queue, &handler));
  check(oxsycl_handler_set_kernel(handler, kernel));
  check(oxsycl_handler_set_argument(handler, 0, OXSYCL_ARGUMENT_KIND_POINTER, cell, 0));
  check(oxsycl_handler_submit(handler, NULL));
  check(oxsycl_handler_create(queue, &handler));
  check(oxsycl_handler_memcpy(handler, &result, cell, sizeof result));
  check(oxsycl_handler_submit(handler, NULL));
  check(oxsycl_queue_wait(queue));
  return result;
}

int main(int argc, char **argv) {
  if (argc < 4) return EXIT_FAILURE;
  const oxsycl_queue_desc in_order = {.struct_size = sizeof in_order,
                                      .flags = OXSYCL_QUEUE_FLAG_IN_ORDER};
  oxsycl_queue *queue = NULL;
  oxsycl_context *context = NULL;
  oxsycl_device *device = NULL;
  void *cell = NULL;
  check(oxsycl_queue_create(&in_order, &queue));
  check(oxsycl_queue_get_context(queue, &context));
  check(oxsycl_queue_get_device(queue, &device));
  check(oxsycl_usm_allocate(context, device, OXSYCL_USM_KIND_DEVICE, sizeof(int), 0, &cell));

  const oxsycl_include_file given = {"given.h", argv[3]};
  const oxsycl_source_desc code = {
      .struct_size = sizeof code, .source = argv[2], .includes = &given, .include_count = 1};
  const char *option = argv[4];
  const oxsycl_build_desc build = {
      .struct_size = sizeof build, .options = &option, .option_count = option != NULL};
  const long rounds = strtol(argv[1], NULL, 10);
  if (rounds == 0) {
    bool can = false;
    check(oxsycl_device_can_build(device, OXSYCL_LANGUAGE_SYCL, &can));
    puts(can ? "can build" : "cannot build");
  }
  for (long round = 0; round < rounds; ++round) {
    oxsycl_bundle *source = NULL;
    oxsycl_bundle *bundle = NULL;
    oxsycl_kernel *kernel = NULL;
    check(oxsycl_bundle_create_from_source(context, OXSYCL_LANGUAGE_SYCL, &code, &source));
    check(oxsycl_bundle_build(source, &build, &bundle));
    check(oxsycl_bundle_get_kernel(bundle, "answer", &kernel));
    oxsycl_handle_release(source);
    // The bundle and the kernel take turns at being the last owner.
    if (round % 2 == 0) oxsycl_handle_release(bundle);
    printf("%d\n", run(queue, kernel, cell));
    if (round % 2 == 1) oxsycl_handle_release(kernel);
    fputs("one owner\n", stderr);
    oxsycl_handle_release(round % 2 == 0 ? (void *)kernel : (void *)bundle);
    fputs("no owner\n", stderr);
  }
  check(oxsycl_usm_free(context, cell));
  oxsycl_handle_release(device);
  oxsycl_handle_release(context);
  oxsycl_handle_release(queue);
  return EXIT_SUCCESS;
}
