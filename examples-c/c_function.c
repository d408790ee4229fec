// A kernel from a C function, which the native CPU device runs a chunk at a time.
// backends: native_cpu
#include "example.h"

// `arguments` is an array of pointers to the arguments' values.
static void saxpy(const void *arguments, const oxsycl_chunk *chunk) {
  const void *const *values = (const void *const *)arguments;
  const float a = *(const float *)values[0];
  const float *x = *(const float *const *)values[1];
  float *y = *(float *const *)values[2];
  for (size_t i = chunk->begin; i < chunk->end; ++i) y[i] += a * x[i];
}

static oxsycl_error *score_native(void *data, const oxsycl_device *device, int32_t *score) {
  (void)data;
  oxsycl_platform *platform = NULL;
  uint32_t backend = 0;
  oxsycl_error *error = oxsycl_device_get_platform(device, &platform);
  if (error == NULL) error = oxsycl_platform_get_backend(platform, &backend);
  oxsycl_handle_release(platform);
  *score = backend == OXSYCL_BACKEND_NATIVE_CPU ? 1 : -1;
  return error;
}

int main(void) {
  oxsycl_queue *queue = open_queue(score_native, NULL, "the native CPU device");
  oxsycl_context *context = NULL;
  check(oxsycl_queue_get_context(queue, &context));

  const oxsycl_parameter parameters[] = {{OXSYCL_ARGUMENT_KIND_VALUE, sizeof(float)},
                                         {OXSYCL_ARGUMENT_KIND_POINTER, sizeof(float *)},
                                         {OXSYCL_ARGUMENT_KIND_POINTER, sizeof(float *)}};
  const oxsycl_kernel_desc desc = {.struct_size = sizeof desc,
                                   .name = "saxpy",
                                   .function = saxpy,
                                   .parameters = parameters,
                                   .parameter_count = 3};
  oxsycl_kernel *kernel = NULL;
  check(oxsycl_kernel_create(context, &desc, &kernel));

  const int status = run_saxpy(queue, kernel);
  oxsycl_handle_release(kernel);
  oxsycl_handle_release(context);
  oxsycl_handle_release(queue);
  return status;
}
