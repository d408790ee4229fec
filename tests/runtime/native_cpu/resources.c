// Prints what the native device may use. The library is opened late if an argument names it.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <oxsycl/oxsycl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

static void *library = RTLD_DEFAULT;

#define CALL(function, ...) ((__typeof__(&(function)))dlsym(library, #function))(__VA_ARGS__)

static unsigned long number(const oxsycl_device *device, uint32_t key) {
  uint64_t value = 0;
  if (CALL(oxsycl_device_get_number, device, key, &value) != NULL) exit(1);
  return value;
}

int main(int argc, char **argv) {
  if (argc > 1) library = dlopen(argv[1], RTLD_NOW);
  oxsycl_queue *queue = NULL;
  oxsycl_device *device = NULL;
  oxsycl_context *context = NULL;
  if (CALL(oxsycl_queue_create, NULL, &queue) || CALL(oxsycl_queue_get_device, queue, &device) ||
      CALL(oxsycl_queue_get_context, queue, &context))
    return 1;
  cpu_set_t own;
  if (sched_getaffinity(0, sizeof own, &own) != 0) return 1;
  const size_t size = number(device, OXSYCL_DEVICE_INFO_GLOBAL_MEM_SIZE);
  void *pointer = NULL;
  const oxsycl_error *refusal =
      CALL(oxsycl_usm_allocate, context, device, OXSYCL_USM_KIND_SHARED, size + 1, 0, &pointer);
  printf("{\"units\": %lu, \"own_cores\": %d, \"size\": %zu, \"largest\": %lu, \"free\": %lu,\n"
         " \"refuses_more\": %d}\n",
         number(device, OXSYCL_DEVICE_INFO_MAX_COMPUTE_UNITS), CPU_COUNT(&own), size,
         number(device, OXSYCL_DEVICE_INFO_MAX_MEM_ALLOC_SIZE),
         number(device, OXSYCL_DEVICE_INFO_FREE_MEMORY), refusal != NULL);
  return 0;
}
