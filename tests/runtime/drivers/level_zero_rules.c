// Meets the rule of Level Zero that the argument names. It needs the test driver and ZE_TEST_HOLD.
#include "../../../capi-tests/check.h"

static uint64_t number(fixture f, uint32_t key) {
  uint64_t value = 0;
  OK(oxsycl_device_get_number(f.device, key, &value));
  return value;
}

static void fill(fixture f, const int *cell, int value) {
  const oxsycl_region region = {
      .struct_size = sizeof region, .pointer = cell, .width = sizeof *cell, .rows = 1, .slices = 1};
  oxsycl_handler *handler = begin(f.queue);
  OK(oxsycl_handler_fill(handler, &region, &value, sizeof value));
  OK(oxsycl_handler_submit(handler, NULL));
}

// Every fill is appended before the first one runs.
static void patterns_outlive_their_calls(fixture f) {
  int *cells = allocate(f, OXSYCL_USM_KIND_HOST, 8 * sizeof(int));
  for (int i = 0; i < 8; ++i) fill(f, cells + i, 1000 + i);
  OK(oxsycl_queue_wait(f.queue));
  for (int i = 0; i < 8; ++i) CHECK(cells[i] == 1000 + i);
  OK(oxsycl_usm_free(f.context, cells));
}

static void a_failed_wait_leaves_nothing_running(fixture f) {
  int *cell = allocate(f, OXSYCL_USM_KIND_HOST, sizeof(int));
  *cell = 0;
  fill(f, cell, 1000);
  oxsycl_error *error = oxsycl_queue_wait(f.queue);
  CHECK(*cell == 1000);
  if (error == NULL) error = oxsycl_queue_throw_asynchronous(f.queue);
  FAILS(error, MEMORY_ALLOCATION, "zeEventHostSynchronize");
  OK(oxsycl_usm_free(f.context, cell));
}

static void no_allocation_exceeds_the_limit(fixture f) {
  const size_t size = number(f, OXSYCL_DEVICE_INFO_MAX_MEM_ALLOC_SIZE) + 1;
  const uint32_t kinds[] = {OXSYCL_USM_KIND_HOST, OXSYCL_USM_KIND_DEVICE, OXSYCL_USM_KIND_SHARED};
  for (int i = 0; i < 3; ++i) {
    void *pointer = NULL;
    FAILS(oxsycl_usm_allocate(f.context, f.device, kinds[i], size, 0, &pointer), MEMORY_ALLOCATION,
          "max_mem_alloc_size");
  }
}

static void free_memory_follows_allocations(fixture f) {
  const uint64_t before = number(f, OXSYCL_DEVICE_INFO_FREE_MEMORY);
  CHECK(before == number(f, OXSYCL_DEVICE_INFO_GLOBAL_MEM_SIZE) / 2 * 2);
  void *pointer = allocate(f, OXSYCL_USM_KIND_DEVICE, 4096);
  CHECK(number(f, OXSYCL_DEVICE_INFO_FREE_MEMORY) == before - 4096);
  OK(oxsycl_usm_free(f.context, pointer));
}

int main(int argc, char **argv) {
  CHECK(argc == 2);
  const fixture f = open_fixture(0);
  if (strcmp(argv[1], "patterns") == 0)
    patterns_outlive_their_calls(f);
  else if (strcmp(argv[1], "failed-wait") == 0)
    a_failed_wait_leaves_nothing_running(f);
  else if (strcmp(argv[1], "limit") == 0)
    no_allocation_exceeds_the_limit(f);
  else
    free_memory_follows_allocations(f);
  return close_fixture(f);
}
