// A kernel from a SPIR-V file. The first line of saxpy.cl says how to make one.
#include "../example.h"

int main(int argc, char **argv) {
  static char module[1 << 20];
  FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
  if (file == NULL) {
    fputs("usage: spirv saxpy.spv\n", stderr);
    return EXIT_FAILURE;
  }
  const size_t size = fread(module, 1, sizeof module, file);
  fclose(file);

  uint32_t language = OXSYCL_LANGUAGE_SPIRV;
  oxsycl_queue *queue = open_queue(score_by_language, &language, "a device that takes SPIR-V");

  const oxsycl_source_desc code = {.struct_size = sizeof code, .source = module, .size = size};
  oxsycl_kernel *kernel = build_kernel(queue, language, &code, "saxpy");

  const int status = run_saxpy(queue, kernel);
  oxsycl_handle_release(kernel);
  oxsycl_handle_release(queue);
  return status;
}
