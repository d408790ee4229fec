// Bad handles, enums, structs and memory commands give an error that names the cause, and leave
// outputs and the queue as they were.
#include "check.h"

static void handles(fixture f) {
  const uint64_t junk[4] = {1, 2, 3, 4};
  oxsycl_device *device = NULL;
  FAILS(oxsycl_queue_wait(NULL), INVALID, "a queue handle is needed, but the one given is null");
  FAILS(oxsycl_queue_get_device((oxsycl_queue *)f.context, &device), INVALID,
        "a queue handle is needed, but a context handle was given");
  CHECK(device == NULL);
  FAILS(oxsycl_event_wait((const oxsycl_event *)junk), INVALID, "no handle");
  FAILS(oxsycl_queue_get_device(f.queue, NULL), INVALID, "`device` must not be null");
  FAILS(oxsycl_handler_submit(NULL, NULL), INVALID, "a handler handle is needed");
  FAILS(oxsycl_handler_submit((oxsycl_handler *)f.queue, NULL), INVALID, "a queue handle was");
  CHECK(oxsycl_error_get_code((const oxsycl_error *)f.queue) == OXSYCL_ERRC_INVALID);

  oxsycl_handler *handler = begin(f.queue);
  FAILS(oxsycl_handler_depend_on(handler, (oxsycl_event *)f.device), INVALID, "an event handle");
  FAILS(oxsycl_handler_set_kernel(handler, NULL), INVALID, "a kernel handle");
  FAILS(oxsycl_handler_require(handler, NULL), INVALID, "an accessor handle");
  OK(oxsycl_handler_submit(handler, NULL));
  FAILS(oxsycl_handler_submit(handler, NULL), INVALID, "already submitted");

  size_t count = 0;
  FAILS(oxsycl_device_list(NULL, 1, &count), INVALID, "`items`");
  FAILS(oxsycl_device_list(NULL, 0, NULL), INVALID, "`count`");
}

static void enums(fixture f) {
  void *pointer = NULL;
  uint64_t number = 0;
  bool has = false;
  FAILS(oxsycl_usm_allocate(f.context, f.device, 77, 8, 0, &pointer), INVALID,
        "77 is not a value of oxsycl_usm_kind");
  FAILS(oxsycl_device_has_aspect(f.device, 999, &has), INVALID, "oxsycl_aspect");
  FAILS(oxsycl_device_get_number(f.device, 9999, &number), INVALID, "oxsycl_device_info");
  FAILS(oxsycl_device_get_number(f.device, OXSYCL_DEVICE_INFO_NAME, &number), INVALID,
        "not a number");
  FAILS(oxsycl_error_create(99, "text", 0, (oxsycl_owned){NULL, NULL}), INVALID, "oxsycl_errc");
  FAILS(oxsycl_error_create(0, "text", 0, (oxsycl_owned){NULL, NULL}), INVALID, "returns null");

  const size_t one = 1;
  oxsycl_handler *handler = begin(f.queue);
  FAILS(oxsycl_handler_set_range(handler, 3, 1, &one, NULL, NULL), INVALID, "oxsycl_shape");
  FAILS(oxsycl_handler_set_range(handler, OXSYCL_SHAPE_RANGE, 4, &one, NULL, NULL), ND_RANGE,
        "not 4");
  FAILS(oxsycl_handler_set_range(handler, OXSYCL_SHAPE_ND_RANGE, 1, &one, NULL, NULL), INVALID,
        "`local`");
  FAILS(oxsycl_handler_set_argument(handler, 0, 42, &one, 1), INVALID, "oxsycl_argument_kind");
  FAILS(oxsycl_handler_set_argument(handler, 0, OXSYCL_ARGUMENT_KIND_VALUE, &one, (size_t)-4),
        INVALID, "was it negative");
  oxsycl_handler_discard(handler);
}

static void count_destruction(void *count) { ++*(int *)count; }

static void structs(fixture f) {
  struct {
    oxsycl_queue_desc known;
    uint64_t later;
  } desc;
  memset(&desc, 0, sizeof desc);
  desc.known.device = f.device;
  desc.known.flags = OXSYCL_QUEUE_FLAG_IN_ORDER;
  oxsycl_queue *queue = NULL;
  FAILS(oxsycl_queue_create(&desc.known, &queue), INVALID, "set it to the struct's sizeof");

  // An older caller's struct ends before the flags, and a newer one's goes on after them.
  const size_t sizes[] = {offsetof(oxsycl_queue_desc, flags), sizeof desc};
  for (size_t i = 0; i < 2; ++i) {
    uint64_t flags = 99;
    desc.known.struct_size = sizes[i];
    OK(oxsycl_queue_create(&desc.known, &queue));
    OK(oxsycl_queue_get_flags(queue, &flags));
    CHECK(flags == i * OXSYCL_QUEUE_FLAG_IN_ORDER);
    oxsycl_handle_release(queue);
  }
  desc.later = 1;
  FAILS(oxsycl_queue_create(&desc.known, &queue), FEATURE_NOT_SUPPORTED, "a newer liboxsycl");

  int destructions = 0;
  desc.later = 0;
  desc.known.flags = 64;
  desc.known.handler_data = (oxsycl_owned){&destructions, count_destruction};
  FAILS(oxsycl_queue_create(&desc.known, &queue), INVALID, "0x40 is not among the queue flags");
  CHECK(destructions == 1);
}

static void memory(fixture f) {
  char host[64] = {0};
  char *device = allocate(f, OXSYCL_USM_KIND_DEVICE, 16);
  oxsycl_buffer *buffer = make_buffer(host, sizeof host);
  oxsycl_buffer *part = NULL;
  FAILS(oxsycl_buffer_create_sub(buffer, 32, 33, &part), INVALID, "does not fit");
  oxsycl_accessor *reader = make_accessor(buffer, OXSYCL_ACCESS_MODE_READ);
  void *address = NULL;
  FAILS(oxsycl_accessor_get_address(reader, &address), ACCESSOR, "has no address here");

  oxsycl_handler *handler = begin(f.queue);
  FAILS(oxsycl_handler_memcpy(handler, NULL, host, 4), INVALID, "destination is a null pointer");
  FAILS(oxsycl_handler_memcpy(handler, host, device + 8, 9), INVALID, "has only 16");
  oxsycl_region region = {.struct_size = sizeof region, .accessor = reader, .width = 64};
  FAILS(oxsycl_handler_fill(handler, &region, host, 4), INVALID, "read-only");
  FAILS(oxsycl_handler_fill(handler, &region, host, 5), INVALID, "a pattern of 5 bytes");
  region.offset = 1;
  FAILS(oxsycl_handler_fill(handler, &region, host, 4), INVALID, "ends at byte 65");
  oxsycl_handler_discard(handler);

  oxsycl_handle_release(buffer);
  handler = begin(f.queue);
  OK(oxsycl_handler_require(handler, reader));
  FAILS(oxsycl_handler_submit(handler, NULL), INVALID, "buffer has been destroyed");
  oxsycl_handle_release(reader);

  copy_and_wait(f, device, "still working", 14);
  copy_and_wait(f, host, device, 14);
  CHECK(strcmp(host, "still working") == 0);
  FAILS(oxsycl_usm_free(f.context, device + 1), INVALID, "not the start of an allocation");
  OK(oxsycl_usm_free(f.context, device));
  FAILS(oxsycl_usm_free(f.context, device), INVALID, "freed already");
}

int main(void) {
  const fixture f = open_fixture(0);
  handles(f);
  enums(f);
  structs(f);
  memory(f);
  return close_fixture(f);
}
