// A launch that the device or the kernel cannot take is refused, with the cause and the cure.
// backends: native_cpu
#include "check.h"

static void store(const void *arguments, const oxsycl_chunk *chunk) {
  (void)chunk;
  const void *const *values = (const void *const *)arguments;
  **(int *const *)values[0] = *(const int *)values[1];
}

static fixture f;
static oxsycl_kernel *kernel;
static int cell;

static oxsycl_handler *with_arguments(int value) {
  oxsycl_handler *handler = begin(f.queue);
  OK(oxsycl_handler_set_kernel(handler, kernel));
  OK(oxsycl_handler_set_argument(handler, 0, OXSYCL_ARGUMENT_KIND_POINTER, &cell, 0));
  OK(oxsycl_handler_set_argument(handler, 1, OXSYCL_ARGUMENT_KIND_VALUE, &value, sizeof value));
  return handler;
}

static oxsycl_error *launch(size_t global, size_t local, size_t local_memory) {
  const size_t globals[] = {global, global};
  const size_t locals[] = {local, local};
  size_t offset = 0;
  oxsycl_handler *handler = with_arguments(1);
  const uint32_t shape = local == SIZE_MAX ? OXSYCL_SHAPE_RANGE : OXSYCL_SHAPE_ND_RANGE;
  OK(oxsycl_handler_set_range(handler, shape, 2, globals, locals, NULL));
  if (local_memory) OK(oxsycl_handler_add_local_memory(handler, local_memory, 8, &offset));
  return oxsycl_handler_submit(handler, NULL);
}

static void beyond_the_object(const void *object, size_t index, oxsycl_argument *argument) {
  (void)object, (void)index;
  *argument = (oxsycl_argument){OXSYCL_ARGUMENT_KIND_POINTER, sizeof(void *), 1};
}

static void reductions_are_planned(void) {
  oxsycl_reduction_desc desc = {sizeof desc, 8, 24, 128, 16, 0};
  oxsycl_reduction_plan plan;
  const size_t sizes[] = {(size_t)1 << 20, (size_t)1 << 20}, local[] = {1024, 1};
  oxsycl_handler *handler = begin(f.queue);
  OK(oxsycl_handler_set_range(handler, OXSYCL_SHAPE_ND_RANGE, 1, sizes, local, NULL));
  OK(oxsycl_handler_plan_reduction(handler, &desc, &plan));
  CHECK(plan.scratch_size == 128 + 1024 * 24 && plan.slots >= 1 && plan.slots <= 1024);
  OK(oxsycl_handler_set_range(handler, OXSYCL_SHAPE_RANGE, 1, sizes, NULL, NULL));
  const size_t first_offset = plan.local_offset;
  OK(oxsycl_handler_plan_reduction(handler, &desc, &plan));
  CHECK((plan.scratch_size - 128) / 24 * plan.block >= sizes[0]);
  CHECK(plan.local_offset > first_offset && plan.local_offset % 16 == 0);
  const size_t ones[] = {1, 1};
  OK(oxsycl_handler_set_range(handler, OXSYCL_SHAPE_ND_RANGE, 2, sizes, ones, NULL));
  FAILS(oxsycl_handler_plan_reduction(handler, &desc, &plan), ND_RANGE, "2^32 - 1 work-groups");
  desc.slot_size = 0;
  FAILS(oxsycl_handler_plan_reduction(handler, &desc, &plan), INVALID, "`slot_size`");
  oxsycl_handler_discard(handler);
}

int main(void) {
  f = open_fixture(OXSYCL_QUEUE_FLAG_IN_ORDER);
  const oxsycl_parameter parameters[] = {{OXSYCL_ARGUMENT_KIND_POINTER, sizeof(int *)},
                                         {OXSYCL_ARGUMENT_KIND_VALUE, sizeof(int)}};
  const oxsycl_kernel_desc desc = {.struct_size = sizeof desc,
                                   .name = "store",
                                   .function = store,
                                   .parameters = parameters,
                                   .parameter_count = 2};
  OK(oxsycl_kernel_create(f.context, &desc, &kernel));

  FAILS(launch(10, 4, 0), ND_RANGE, "store: the global size [10, 10] is not a multiple");
  FAILS(launch(10, 0, 0), ND_RANGE, "work-group size [0, 0]");
  FAILS(launch(4096, 4096, 0), ND_RANGE, "use smaller work-groups");
  FAILS(launch((size_t)1 << 32, SIZE_MAX, 0), ND_RANGE, "2^63 work-items or more");
  FAILS(launch(1, 1, (size_t)1 << 40), MEMORY_ALLOCATION, "local memory");
  FAILS(launch(1, SIZE_MAX, 8), KERNEL_ARGUMENT, "launch it over an nd_range");

  const double wide = 0;
  oxsycl_handler *handler = with_arguments(1);
  OK(oxsycl_handler_set_argument(handler, 1, OXSYCL_ARGUMENT_KIND_VALUE, &wide, sizeof wide));
  FAILS(oxsycl_handler_submit(handler, NULL), KERNEL_ARGUMENT,
        "argument 1 of kernel store must be a value of 4 bytes, and is a value of 8 bytes");
  handler = with_arguments(1);
  OK(oxsycl_handler_set_argument(handler, 2, OXSYCL_ARGUMENT_KIND_POINTER, &cell, 0));
  FAILS(oxsycl_handler_submit(handler, NULL), KERNEL_ARGUMENT, "takes 2 arguments");
  for (size_t given = 0; given < 2; ++given) {
    handler = begin(f.queue);
    OK(oxsycl_handler_set_kernel(handler, kernel));
    OK(oxsycl_handler_set_argument(handler, given, OXSYCL_ARGUMENT_KIND_POINTER, &cell, 0));
    FAILS(oxsycl_handler_submit(handler, NULL), KERNEL_ARGUMENT,
          given ? "argument 0 of kernel store is not set" : "argument 1 of kernel store is not");
  }

  handler = begin(f.queue);
  FAILS(oxsycl_handler_set_kernel_info_v1(handler, kernel, &wide, 8, 3, 0, NULL), INVALID,
        "an alignment of 3");
  FAILS(oxsycl_handler_set_kernel_info_v1(handler, kernel, NULL, 8, 8, 0, NULL), INVALID, "null");
  FAILS(oxsycl_handler_set_kernel_info_v1(handler, kernel, &wide, 8, 8, 1, beyond_the_object),
        KERNEL_ARGUMENT, "outside the object");
  FAILS(oxsycl_handler_set_kernel_info_v2(handler, kernel, NULL), INVALID, "`object`");
  oxsycl_handler_discard(handler);

  reductions_are_planned();

  OK(oxsycl_queue_wait(f.queue));
  CHECK(cell == 0);
  OK(oxsycl_handler_submit(with_arguments(7), NULL));
  OK(oxsycl_queue_wait(f.queue));
  CHECK(cell == 7);
  oxsycl_handle_release(kernel);
  return close_fixture(f);
}
