// A kernel from SYCL source, built at run time for any device, that calls a device function
// through its address. A second run finds the built code in the cache.
#include "example.h"

static const char source[] =
    "#include <sycl/sycl.hpp>\n"
    "extern \"C\" SYCL_EXTERNAL int triple(int x) { return 3 * x; }\n"
    "template <int Offset>\n"
    "SYCL_EXT_ONEAPI_FUNCTION_PROPERTY(sycl::ext::oneapi::experimental::single_task_kernel)\n"
    "void apply(int *value, uint64_t function) {\n"
    "  *value = reinterpret_cast<int (*)(int)>(function)(START) + Offset;\n"
    "}\n";

static oxsycl_error *score(void *language, const oxsycl_device *device, int32_t *result) {
  bool calls = false;
  check(oxsycl_device_has_aspect(device, OXSYCL_ASPECT_EXT_ONEAPI_VIRTUAL_FUNCTIONS, &calls));
  *result = -1;
  return calls ? score_by_language(language, device, result) : NULL;
}

int main(void) {
  uint32_t language = OXSYCL_LANGUAGE_SYCL;
  oxsycl_queue *queue = open_queue(score, &language, "able to build SYCL and call indirectly");
  oxsycl_context *context = NULL;
  oxsycl_device *device = NULL;
  check(oxsycl_queue_get_context(queue, &context));
  check(oxsycl_queue_get_device(queue, &device));

  // A template has no name of its own, so the build is told which instance to make.
  const char *name = "apply<2>";
  const char *option = "-DSTART=10";
  const oxsycl_device *devices[] = {device};
  const oxsycl_source_desc code = {.struct_size = sizeof code, .source = source};
  const oxsycl_build_desc build = {.struct_size = sizeof build,
                                   .devices = devices,
                                   .device_count = 1,
                                   .options = &option,
                                   .option_count = 1,
                                   .names = &name,
                                   .name_count = 1};
  oxsycl_bundle *text = NULL;
  oxsycl_bundle *bundle = NULL;
  const char *log = NULL;
  check(oxsycl_bundle_create_from_source(context, language, &code, &text));
  check(oxsycl_bundle_build(text, &build, &bundle));
  check(oxsycl_bundle_get_log(bundle, &log));
  fputs(log, stderr);

  // Kernels and device functions each have their own query.
  oxsycl_kernel *kernel = NULL;
  uint64_t function = 0;
  check(oxsycl_bundle_get_kernel(bundle, name, &kernel));
  check(oxsycl_bundle_get_function(bundle, device, "triple", &function));

  void *cell = NULL;
  int value = 0;
  oxsycl_handler *handler = NULL;
  check(oxsycl_usm_allocate(context, device, OXSYCL_USM_KIND_DEVICE, sizeof value, 0, &cell));
  check(oxsycl_handler_create(queue, &handler));
  check(oxsycl_handler_set_kernel(handler, kernel));
  check(oxsycl_handler_set_argument(handler, 0, OXSYCL_ARGUMENT_KIND_POINTER, cell, 0));
  check(oxsycl_handler_set_argument(handler, 1, OXSYCL_ARGUMENT_KIND_VALUE, &function,
                                    sizeof function));
  check(oxsycl_handler_submit(handler, NULL));
  copy(queue, &value, cell, sizeof value);
  check(oxsycl_queue_wait(queue));

  check(oxsycl_usm_free(context, cell));
  const void *handles[] = {kernel, bundle, text, device, context, queue};
  for (size_t i = 0; i < sizeof handles / sizeof handles[0]; ++i) oxsycl_handle_release(handles[i]);
  puts(value == 32 ? "ok" : "wrong result");
  return value == 32 ? EXIT_SUCCESS : EXIT_FAILURE;
}
