// A kernel from OpenCL C source with an include file, built at run time.
// backends: opencl
#include "example.h"

static const char source[] =
    "#include \"step.h\"\n"
    "kernel void saxpy(float a, global const float *x, global float *y) {\n"
    "  size_t i = get_global_id(0);\n"
    "  y[i] = STEP(a, x[i], y[i]);\n"
    "}\n";

int main(void) {
  uint32_t language = OXSYCL_LANGUAGE_OPENCL_C;
  oxsycl_queue *queue = open_queue(score_by_language, &language, "a device that builds OpenCL C");

  const oxsycl_include_file step = {"step.h", "#define STEP(a, x, y) ((a) * (x) + (y))"};
  const oxsycl_source_desc code = {
      .struct_size = sizeof code, .source = source, .includes = &step, .include_count = 1};
  oxsycl_kernel *kernel = build_kernel(queue, language, &code, "saxpy");

  const int status = run_saxpy(queue, kernel);
  oxsycl_handle_release(kernel);
  oxsycl_handle_release(queue);
  return status;
}
