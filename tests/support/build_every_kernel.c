// For LD_PRELOAD. Replaces a SYCL program's `main` with one that builds each of the program's
// kernels for the default device, and runs none. That tests a driver that has no hardware under it.
#define _GNU_SOURCE
#include "../../capi-tests/check.h"
#include <dlfcn.h>

// These refusals come before the driver is asked: the device lacks what the kernel declares that it
// needs, or the kernel is only in the host's code.
static bool is_unsuitable(const char *message) {
  return strstr(message, "has no code for") != NULL || strstr(message, "needs aspect::") != NULL ||
         strstr(message, "requires sub-groups of") != NULL ||
         strstr(message, "requires work-groups of") != NULL;
}

static int build_every_kernel(void) {
  const fixture f = open_fixture(0);
  size_t count = 0, built = 0, unsuitable = 0, refused = 0;
  OK(oxsycl_kernel_id_list(NULL, 0, &count));
  oxsycl_kernel_id **ids = (oxsycl_kernel_id **)calloc(count + 1, sizeof *ids);
  CHECK(ids != NULL);
  OK(oxsycl_kernel_id_list(ids, count, &count));
  for (size_t i = 0; i < count; ++i) {
    const oxsycl_device *device = f.device;
    const oxsycl_kernel_id *id = ids[i];
    const oxsycl_bundle_desc desc = {.struct_size = sizeof desc,
                                     .context = f.context,
                                     .devices = &device,
                                     .device_count = 1,
                                     .ids = &id,
                                     .id_count = 1};
    oxsycl_bundle *bundle = NULL;
    oxsycl_error *error = oxsycl_bundle_create(&desc, OXSYCL_BUNDLE_STATE_EXECUTABLE, &bundle);
    if (error == NULL)
      ++built;
    else if (is_unsuitable(oxsycl_error_get_message(error)))
      ++unsuitable;
    else
      ++refused, puts(oxsycl_error_get_message(error));
    oxsycl_handle_release(error);
    oxsycl_handle_release(bundle);
    oxsycl_handle_release(ids[i]);
  }
  free((void *)ids);
  printf("%zu kernels: %zu built, %zu not for this device\n", count, built, unsuitable);
  // A test of refusals says how many of its kernels are meant to be refused.
  const char *expected = getenv("REFUSED_KERNELS");
  CHECK(refused == (expected == NULL ? 0 : strtoul(expected, NULL, 10)));
  return close_fixture(f);
}

// The C library calls this after the program's static objects, which register its kernels, are
// made. Their destructors may wait for a kernel, so they are not run.
static int replacement(int count, char **arguments, char **environment) {
  (void)count, (void)arguments, (void)environment;
  const int status = build_every_kernel();
  fflush(stdout);
  _Exit(status);
}

typedef int main_fn(int, char **, char **);
typedef int start_fn(main_fn *, int, char **, void *, void *, void *, void *);

int __libc_start_main(main_fn *original, int count, char **arguments, void *init, void *fini,
                      void *loader_fini, void *stack_end) {
  (void)original;
  start_fn *start = NULL;
  *(void **)&start = dlsym(RTLD_NEXT, "__libc_start_main");
  return start(replacement, count, arguments, init, fini, loader_fini, stack_end);
}
