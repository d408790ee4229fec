// Lists the devices, makes a queue on the default one, and reads the error of a bad request.
#include "example.h"

static void describe(const oxsycl_device *device) {
  const char *name = NULL;
  uint64_t units = 0;
  bool has_double = false;
  check(oxsycl_device_get_text(device, OXSYCL_DEVICE_INFO_NAME, &name));
  check(oxsycl_device_get_number(device, OXSYCL_DEVICE_INFO_MAX_COMPUTE_UNITS, &units));
  check(oxsycl_device_has_aspect(device, OXSYCL_ASPECT_FP64, &has_double));
  printf("%s: %u compute units, %s double\n", name, (unsigned)units,
         has_double ? "with" : "without");
}

int main(void) {
  // A list call fills as many items as there is room for, and says how many there are.
  enum { CAPACITY = 16 };
  oxsycl_device *devices[CAPACITY];
  size_t count = 0;
  check(oxsycl_device_list(devices, CAPACITY, &count));
  for (size_t i = 0; i < count && i < CAPACITY; ++i) {
    describe(devices[i]);
    oxsycl_handle_release(devices[i]);
  }

  oxsycl_queue *queue = NULL;
  oxsycl_context *context = NULL;
  oxsycl_device *device = NULL;
  check(oxsycl_queue_create(NULL, &queue));
  check(oxsycl_queue_get_context(queue, &context));
  check(oxsycl_queue_get_device(queue, &device));

  // An error has a code for the program, and a message for people.
  void *memory = NULL;
  oxsycl_error *error =
      oxsycl_usm_allocate(context, device, OXSYCL_USM_KIND_DEVICE, SIZE_MAX / 4, 0, &memory);
  const bool refused = oxsycl_error_get_code(error) == OXSYCL_ERRC_MEMORY_ALLOCATION;
  if (refused) printf("refused: %s\nok\n", oxsycl_error_get_message(error));

  oxsycl_handle_release(error);
  oxsycl_handle_release(device);
  oxsycl_handle_release(context);
  oxsycl_handle_release(queue);
  return refused ? EXIT_SUCCESS : EXIT_FAILURE;
}
