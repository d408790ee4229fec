// Stream-ordered allocation from C: a handler that is discarded changes nothing, and bad input is
// refused.
#include "check.h"

static size_t used(const oxsycl_memory_pool *pool) {
  size_t bytes = 0;
  OK(oxsycl_memory_pool_get_used_size(pool, &bytes));
  return bytes;
}

static uint32_t kind_of(fixture f, const void *pointer) {
  uint32_t kind = 0;
  OK(oxsycl_usm_get_kind(f.context, pointer, &kind));
  return kind;
}

static void refuse_bad_pools(fixture f, const oxsycl_memory_pool_desc *good) {
  oxsycl_memory_pool *pool = NULL;
  oxsycl_memory_pool_desc desc = *good;
  FAILS(oxsycl_memory_pool_create(NULL, &pool), INVALID, "desc");
  FAILS(oxsycl_memory_pool_create(&desc, NULL), INVALID, "pool");
  desc.flags = 4;
  FAILS(oxsycl_memory_pool_create(&desc, &pool), INVALID, "flags");
  desc = *good;
  desc.kind = 9;
  FAILS(oxsycl_memory_pool_create(&desc, &pool), INVALID, "oxsycl_usm_kind");
  desc.memory = allocate(f, OXSYCL_USM_KIND_DEVICE, 256);
  desc.memory_size = 257;
  FAILS(oxsycl_memory_pool_create(&desc, &pool), INVALID, "only 256");
  desc.memory_size = 0;
  FAILS(oxsycl_memory_pool_create(&desc, &pool), INVALID, "empty");
  desc.memory_size = desc.threshold = 256;
  FAILS(oxsycl_memory_pool_create(&desc, &pool), INVALID, "give neither");
  OK(oxsycl_usm_free(f.context, desc.memory));
  FAILS(oxsycl_context_get_default_memory_pool(f.context, NULL, OXSYCL_USM_KIND_DEVICE, &pool),
        INVALID, "needs a device");
  FAILS(oxsycl_memory_pool_raise_threshold((const oxsycl_memory_pool *)f.queue, 1), INVALID,
        "a memory pool handle is needed");
  CHECK(pool == NULL);
}

int main(void) {
  const fixture f = open_fixture(OXSYCL_QUEUE_FLAG_IN_ORDER);
  const oxsycl_memory_pool_desc desc = {.struct_size = sizeof desc,
                                        .context = f.context,
                                        .device = f.device,
                                        .kind = OXSYCL_USM_KIND_DEVICE,
                                        .flags = OXSYCL_MEMORY_POOL_FLAG_ZEROED};
  oxsycl_memory_pool *pool = NULL;
  void *discarded = NULL;
  void *data = NULL;
  int value = 1;
  refuse_bad_pools(f, &desc);
  OK(oxsycl_memory_pool_create(&desc, &pool));

  oxsycl_handler *handler = begin(f.queue);
  FAILS(oxsycl_handler_allocate_from_pool(handler, pool, sizeof value, NULL), INVALID, "pointer");
  OK(oxsycl_handler_allocate_from_pool(handler, pool, sizeof value, &discarded));
  FAILS(oxsycl_handler_allocate(handler, OXSYCL_USM_KIND_DEVICE, 8, &data), INVALID, "one command");
  FAILS(oxsycl_usm_free(f.context, discarded), INVALID, "not yet submitted");
  CHECK(used(pool) == sizeof value && kind_of(f, discarded) == OXSYCL_USM_KIND_DEVICE);
  oxsycl_handler_discard(handler);
  CHECK(used(pool) == 0 && kind_of(f, discarded) == OXSYCL_USM_KIND_UNKNOWN);

  handler = begin(f.queue);
  OK(oxsycl_handler_allocate_from_pool(handler, pool, sizeof value, &data));
  OK(oxsycl_handler_submit(handler, NULL));
  CHECK(data == discarded);

  handler = begin(f.queue);
  OK(oxsycl_handler_free(handler, data));
  oxsycl_handler_discard(handler);
  CHECK(used(pool) == sizeof value);

  // The allocation outlives its pool's handle.
  oxsycl_handle_release(pool);
  copy_and_wait(f, &value, data, sizeof value);
  CHECK(value == 0);
  handler = begin(f.queue);
  OK(oxsycl_handler_free(handler, data));
  OK(oxsycl_handler_submit(handler, NULL));
  CHECK(kind_of(f, data) == OXSYCL_USM_KIND_UNKNOWN);
  return close_fixture(f);
}
