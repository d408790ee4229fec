// PTX's kernels are found by whole name, a device function by its own query, and faults are named.
// backends: cuda
#include "../examples-c/example.h"

#include <string.h>

#define EXPECT(condition) ((condition) ? (void)0 : (puts("failed: " #condition), exit(1)))

static const char source[] = ".version 6.0\n.target sm_50\n.address_size 64\n"
                             ".visible .func (.param .b32 result) helper(.param .b32 x) {\n"
                             "  .reg .b32 %x;\n"
                             "  ld.param.b32 %x, [x];\n"
                             "  add.s32 %x, %x, 2;\n"
                             "  st.param.b32 [result], %x;\n"
                             "  ret;\n"
                             "}\n"
                             ".visible .entry add(.param .u64 out, .param .u64 function) {\n"
                             "  .reg .b64 %out, %function;\n"
                             "  .reg .b32 %x;\n"
                             "  ld.param.u64 %out, [out];\n"
                             "  ld.param.u64 %function, [function];\n"
                             "  {\n"
                             "    .param .b32 given;\n"
                             "    .param .b32 returned;\n"
                             "    st.param.b32 [given], 40;\n"
                             "    type: .callprototype (.param .b32 _) _ (.param .b32 _);\n"
                             "    call (returned), %function, (given), type;\n"
                             "    ld.param.b32 %x, [returned];\n"
                             "  }\n"
                             "  st.b32 [%out], %x;\n"
                             "  ret;\n"
                             "}\n"
                             ".visible .entry add2() { ret; }\n";

static oxsycl_error *build(const oxsycl_context *context, const char *text, oxsycl_bundle **built) {
  const oxsycl_source_desc code = {.struct_size = sizeof code, .source = text};
  oxsycl_bundle *bundle = NULL;
  check(oxsycl_bundle_create_from_source(context, OXSYCL_LANGUAGE_PTX, &code, &bundle));
  oxsycl_error *error = oxsycl_bundle_build(bundle, NULL, built);
  oxsycl_handle_release(bundle);
  return error;
}

static bool has_kernel(const oxsycl_bundle *bundle, const char *name) {
  bool has = false;
  check(oxsycl_bundle_has_kernel(bundle, name, &has));
  return has;
}

int main(void) {
  oxsycl_queue *queue = open_queue(score_by_language, &(uint32_t){OXSYCL_LANGUAGE_PTX}, "a GPU");
  oxsycl_context *context = NULL;
  oxsycl_device *device = NULL;
  oxsycl_bundle *bundle = NULL;
  check(oxsycl_queue_get_context(queue, &context));
  check(oxsycl_queue_get_device(queue, &device));

  oxsycl_error *error = build(
      context, ".version 6.0\n.target sm_50\n.address_size 64\n.entry k() { nonsense; }", &bundle);
  EXPECT(oxsycl_error_get_code(error) == OXSYCL_ERRC_BUILD);
  EXPECT(strstr(oxsycl_error_get_message(error), "nonsense") != NULL);
  oxsycl_handle_release(error);

  // Each build unloads the module that was dropped before it.
  for (int round = 0; round < 3; ++round) {
    oxsycl_handle_release(bundle);
    check(build(context, source, &bundle));
  }
  EXPECT(has_kernel(bundle, "add") && has_kernel(bundle, "add2"));
  EXPECT(!has_kernel(bundle, "ad") && !has_kernel(bundle, "helper"));
  uint64_t address = 1;
  check(oxsycl_bundle_get_function(bundle, device, "add", &address));
  EXPECT(address == 0);
  check(oxsycl_bundle_get_function(bundle, device, "helper", &address));
  EXPECT(address != 0);

  oxsycl_kernel *kernel = NULL;
  oxsycl_handler *handler = NULL;
  void *out = NULL;
  int result = 0;
  check(oxsycl_bundle_get_kernel(bundle, "add", &kernel));
  check(oxsycl_usm_allocate(context, device, OXSYCL_USM_KIND_DEVICE, sizeof result, 0, &out));
  check(oxsycl_handler_create(queue, &handler));
  check(oxsycl_handler_set_kernel(handler, kernel));
  check(oxsycl_handler_set_argument(handler, 0, OXSYCL_ARGUMENT_KIND_POINTER, out, 0));
  check(oxsycl_handler_set_argument(handler, 1, OXSYCL_ARGUMENT_KIND_VALUE, &address,
                                    sizeof address));
  check(oxsycl_handler_submit(handler, NULL));
  copy(queue, &result, out, sizeof result);
  check(oxsycl_queue_wait(queue));
  EXPECT(result == 42);
  puts("ok");
  return 0;
}
