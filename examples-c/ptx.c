// A kernel from PTX, such as `nvcc -ptx` writes.
// backends: cuda
#include "example.h"

static const char source[] =
    ".version 6.0\n"
    ".target sm_50\n"
    ".address_size 64\n"
    ".visible .entry saxpy(.param .f32 a, .param .u64 x, .param .u64 y) {\n"
    "  .reg .u32 %group, %size, %item, %i;\n"
    "  .reg .u64 %x, %y;\n"
    "  .reg .f32 %a, %xi, %yi;\n"
    "  ld.param.f32 %a, [a];\n"
    "  ld.param.u64 %x, [x];\n"
    "  ld.param.u64 %y, [y];\n"
    "  mov.u32 %group, %ctaid.x;\n"
    "  mov.u32 %size, %ntid.x;\n"
    "  mov.u32 %item, %tid.x;\n"
    "  mad.lo.u32 %i, %group, %size, %item;\n"
    "  mad.wide.u32 %x, %i, 4, %x;\n"
    "  mad.wide.u32 %y, %i, 4, %y;\n"
    "  ld.f32 %xi, [%x];\n"
    "  ld.f32 %yi, [%y];\n"
    "  fma.rn.f32 %yi, %a, %xi, %yi;\n"
    "  st.f32 [%y], %yi;\n"
    "  ret;\n"
    "}\n";

int main(void) {
  uint32_t language = OXSYCL_LANGUAGE_PTX;
  oxsycl_queue *queue = open_queue(score_by_language, &language, "a device that takes PTX");

  const oxsycl_source_desc code = {.struct_size = sizeof code, .source = source};
  oxsycl_kernel *kernel = build_kernel(queue, language, &code, "saxpy");

  const int status = run_saxpy(queue, kernel);
  oxsycl_handle_release(kernel);
  oxsycl_handle_release(queue);
  return status;
}
