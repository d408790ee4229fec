// Bad descriptions and bundles in the wrong state, and OpenCL C where the device takes it.
#include "check.h"

static void nothing(const void *arguments, const oxsycl_chunk *chunk) {
  (void)arguments;
  (void)chunk;
}

static void descriptions(fixture f) {
  const oxsycl_kernel *registered = NULL;
  oxsycl_kernel *kernel = NULL;
  oxsycl_kernel_id *id = NULL;
  oxsycl_bundle *bundle = NULL;
  oxsycl_kernel_desc desc = {.struct_size = sizeof desc};
  FAILS(oxsycl_kernel_register(&desc, &registered), INVALID, "`name`");
  desc.name = "k";
  FAILS(oxsycl_kernel_register(&desc, &registered), INVALID, "`function` or an `image_name`");
  desc.function = nothing;
  oxsycl_parameter parameter = {OXSYCL_ARGUMENT_KIND_VALUE, 0};
  desc.parameters = &parameter;
  desc.parameter_count = 1;
  FAILS(oxsycl_kernel_register(&desc, &registered), INVALID, "VALUE with a size");
  parameter.kind = 99;
  FAILS(oxsycl_kernel_register(&desc, &registered), INVALID, "oxsycl_argument_kind");
  desc.object_size = 4;
  FAILS(oxsycl_kernel_register(&desc, &registered), INVALID, "one or the other");
  desc.parameter_count = 0;

  // A kernel from oxsycl_kernel_create has no id.
  if (f.backend == OXSYCL_BACKEND_NATIVE_CPU)
    OK(oxsycl_kernel_create(f.context, &desc, &kernel));
  else
    FAILS(oxsycl_kernel_create(f.context, &desc, &kernel), KERNEL_NOT_SUPPORTED, "native_cpu");
  FAILS(oxsycl_kernel_id_find(NULL, NULL, "k", &id), RUNTIME, "\"k\"");
  OK(oxsycl_kernel_register(&desc, &registered));
  OK(oxsycl_kernel_id_find(NULL, NULL, "k", &id));
  FAILS(oxsycl_kernel_get_bundle(registered, &bundle), INVALID, "in no bundle");
  FAILS(oxsycl_kernel_get_bundle((oxsycl_kernel *)id, &bundle), INVALID, "handle");
  oxsycl_handle_release(id);
  oxsycl_handle_release(kernel);
}

static void states(fixture f) {
  const oxsycl_bundle_desc desc = {.struct_size = sizeof desc, .context = f.context};
  oxsycl_bundle *input = NULL;
  oxsycl_bundle *built = NULL;
  oxsycl_bundle *none = NULL;
  oxsycl_kernel *kernel = NULL;
  FAILS(oxsycl_bundle_create(&desc, 99, &none), INVALID, "oxsycl_bundle_state");
  FAILS(oxsycl_bundle_create(&desc, OXSYCL_BUNDLE_STATE_SOURCE, &none), INVALID, "no source");
  OK(oxsycl_bundle_create(&desc, OXSYCL_BUNDLE_STATE_INPUT, &input));
  const int32_t narrow = 1;
  int64_t wide = 0;
  OK(oxsycl_bundle_set_specialization_constant(input, 5, &narrow, sizeof narrow));
  OK(oxsycl_bundle_build(input, NULL, &built));
  FAILS(oxsycl_bundle_get_specialization_constant(built, 5, &wide, sizeof wide), INVALID,
        "4 bytes");
  FAILS(oxsycl_bundle_set_specialization_constant(built, 5, &wide, sizeof wide), INVALID, "Input");

  const oxsycl_bundle *both[] = {input, built};
  const char *option = "-DA";
  const oxsycl_build_desc build = {
      .struct_size = sizeof build, .options = &option, .option_count = 1};
  FAILS(oxsycl_bundle_join(both, 2, &none), INVALID, "state");
  FAILS(oxsycl_bundle_join(NULL, 0, &none), INVALID, "at least one bundle");
  FAILS(oxsycl_bundle_link(both, 1, NULL, &none), INVALID, "Object");
  FAILS(oxsycl_bundle_compile(built, NULL, &none), INVALID, "Input");
  FAILS(oxsycl_bundle_build(input, &build, &none), INVALID, "source bundles");
  FAILS(oxsycl_bundle_get_kernel(input, "k", &kernel), INVALID, "Executable");
  CHECK(none == NULL && kernel == NULL);
  oxsycl_handle_release(built);
  oxsycl_handle_release(input);
}

static oxsycl_error *build_text(fixture f, uint32_t language, const char *text, const char *option,
                                oxsycl_bundle **bundle) {
  const oxsycl_source_desc desc = {
      .struct_size = sizeof desc, .source = text, .size = strlen(text)};
  const oxsycl_build_desc build = {
      .struct_size = sizeof build, .options = &option, .option_count = option != NULL};
  oxsycl_bundle *source = NULL;
  oxsycl_error *error = oxsycl_bundle_create_from_source(f.context, language, &desc, &source);
  if (error == NULL) error = oxsycl_bundle_build(source, &build, bundle);
  oxsycl_handle_release(source);
  return error;
}

static void garbage(fixture f) {
  const uint32_t languages[] = {OXSYCL_LANGUAGE_OPENCL_C, OXSYCL_LANGUAGE_SPIRV,
                                OXSYCL_LANGUAGE_PTX};
  oxsycl_bundle *none = NULL;
  for (size_t i = 0; i < 3; ++i) {
    bool can = false;
    OK(oxsycl_device_can_build(f.device, languages[i], &can));
    if (can)
      FAILS(build_text(f, languages[i], "not code", NULL, &none), BUILD, "");
    else
      FAILS(build_text(f, languages[i], "not code", NULL, &none), INVALID, "cannot build");
  }
  FAILS(build_text(f, 99, "", NULL, &none), INVALID, "oxsycl_language");
  FAILS(build_text(f, OXSYCL_LANGUAGE_SPIRV, "", NULL, &none), INVALID, "`size`");
}

static void opencl_c(fixture f) {
  const char *text = "\xef\xbb\xbf#warning mind the gap\r\n"
                     "int helper(int x) { return x + STEP; }\r\n"
                     "kernel void add(global int *v) { *v = helper(*v); }\r\n"
                     "kernel void add2(global int *v, int n) { *v = helper(n); }\r\n";
  oxsycl_bundle *bundle = NULL;
  FAILS(build_text(f, OXSYCL_LANGUAGE_OPENCL_C, "", NULL, &bundle), INVALID, "is empty");
  FAILS(build_text(f, OXSYCL_LANGUAGE_OPENCL_C, text, NULL, &bundle), BUILD, "STEP");
  FAILS(build_text(f, OXSYCL_LANGUAGE_OPENCL_C, text, "-no-such-option", &bundle), INVALID,
        "option");
  // The second build comes from the cache, and must know as much.
  for (int round = 0; round < 2; ++round) {
    OK(build_text(f, OXSYCL_LANGUAGE_OPENCL_C, text, "-DSTEP=2", &bundle));
    const char *names[] = {"add", "add2", "ad", "helper"};
    for (size_t i = 0; i < 4; ++i) {
      bool has = false;
      OK(oxsycl_bundle_has_kernel(bundle, names[i], &has));
      CHECK(has == (i < 2));
    }
    const char *log = NULL;
    size_t count = 0;
    oxsycl_kernel *kernel = NULL;
    OK(oxsycl_bundle_get_log(bundle, &log));
    CHECK(strstr(log, "mind the gap") != NULL);
    OK(oxsycl_bundle_get_kernel_names(bundle, names, 4, &count));
    CHECK(count == 2 && strcmp(names[0], "add") == 0 && strcmp(names[1], "add2") == 0);
    OK(oxsycl_bundle_get_kernel_ids(bundle, NULL, 0, &count));
    CHECK(count == 0);
    OK(oxsycl_bundle_get_kernel(bundle, "add2", &kernel));
    oxsycl_handle_release(bundle);
    OK(oxsycl_kernel_get_argument_count(kernel, &count));
    CHECK(count == 2);
    oxsycl_handle_release(kernel);
  }
}

int main(void) {
  const fixture f = open_fixture(0);
  bool takes_opencl_c = false;
  OK(oxsycl_device_can_build(f.device, OXSYCL_LANGUAGE_OPENCL_C, &takes_opencl_c));
  descriptions(f);
  states(f);
  garbage(f);
  if (takes_opencl_c) opencl_c(f);
  return close_fixture(f);
}
