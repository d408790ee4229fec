// A kernel that is held back sees the object as it was when it was set, through both entry points,
// whatever becomes of the caller's. A scenario also runs this under Valgrind and AddressSanitizer.
// backends: native_cpu opencl cuda
// flags: -D_POSIX_C_SOURCE=200809L
#include "check.h"

// Only the first `size` bytes of it exist.
typedef struct functor {
  void *out;
  uint32_t words[510];
} functor;

typedef struct shape {
  size_t size;
  size_t alignment;
} shape;

static shape current;
static int made;
static int destroyed;

static size_t word_count(void) { return (current.size - sizeof(void *)) / sizeof(uint32_t); }

static void add_ends(const void *arguments, const oxsycl_chunk *chunk) {
  (void)chunk;
  const functor *self = arguments;
  CHECK((uintptr_t)self % current.alignment == 0);
  *(uint32_t *)self->out = self->words[0] + self->words[word_count() - 1];
}

static oxsycl_kernel *make_kernel(fixture f) {
  char text[1024];
  const size_t bytes = word_count() * sizeof(uint32_t);
  if (f.backend == OXSYCL_BACKEND_OPENCL) {
    snprintf(text, sizeof text,
             "typedef struct { uint w[%zu]; } words;\n"
             "kernel void add_ends(global uint *out, words v) { *out = v.w[0] + v.w[%zu]; }",
             word_count(), word_count() - 1);
    return kernel_from_source(f, OXSYCL_LANGUAGE_OPENCL_C, text, "add_ends");
  }
  if (f.backend == OXSYCL_BACKEND_CUDA) {
    snprintf(text, sizeof text,
             ".version 7.0\n.target sm_52\n.address_size 64\n"
             ".visible .entry add_ends(.param .u64 out, .param .align 4 .b8 v[%zu]) {\n"
             ".reg .b32 a, b; .reg .b64 p; ld.param.u64 p, [out];\n"
             "ld.param.u32 a, [v]; ld.param.u32 b, [v+%zu];\n"
             "add.u32 a, a, b; st.u32 [p], a; ret; }\n",
             bytes, bytes - sizeof(uint32_t));
    return kernel_from_source(f, OXSYCL_LANGUAGE_PTX, text, "add_ends");
  }
  const oxsycl_kernel_desc desc = {.struct_size = sizeof desc,
                                   .name = "add_ends",
                                   .function = add_ends,
                                   .object_size = current.size,
                                   .object_alignment = current.alignment};
  oxsycl_kernel *kernel = NULL;
  OK(oxsycl_kernel_create(f.context, &desc, &kernel));
  return kernel;
}

static void describe(const void *object, size_t index, oxsycl_argument *argument) {
  (void)object;
  const oxsycl_argument arguments[] = {
      {OXSYCL_ARGUMENT_KIND_ACCESSOR, sizeof(void *), offsetof(functor, out)},
      {OXSYCL_ARGUMENT_KIND_VALUE, current.size - sizeof(void *), offsetof(functor, words)}};
  *argument = arguments[index];
}

static oxsycl_error *copy(void *destination, void *source) {
  CHECK((uintptr_t)destination % current.alignment == 0);
  memcpy(destination, source, current.size);
  ++made;
  return NULL;
}

static oxsycl_error *move(void *destination, void *source) {
  OK(copy(destination, source));
  memset(source, 0, current.size);
  return NULL;
}

static oxsycl_error *refuse(void *destination, void *source) {
  (void)destination, (void)source;
  return oxsycl_error_create(OXSYCL_ERRC_RUNTIME, "no copy", 0, (oxsycl_owned){NULL, NULL});
}

static void destroy(void *object) {
  memset(object, 0xdd, current.size);
  __atomic_add_fetch(&destroyed, 1, __ATOMIC_RELAXED);
}

// With no `construct` it takes the first entry point.
static oxsycl_error *set(oxsycl_handler *handler, const oxsycl_kernel *kernel,
                         oxsycl_accessor *accessor, oxsycl_construct_fn construct) {
  void *memory = NULL;
  CHECK(posix_memalign(&memory, current.alignment, current.size) == 0);
  functor *original = memory;
  original->out = accessor;
  for (size_t i = 0; i < word_count(); ++i) original->words[i] = (uint32_t)(1000 + i);
  const oxsycl_host_kernel object = {
      sizeof object, original, current.size, current.alignment, construct, destroy, 2, describe};
  oxsycl_error *error =
      construct ? oxsycl_handler_set_kernel_info_v2(handler, kernel, &object)
                : oxsycl_handler_set_kernel_info_v1(handler, kernel, original, current.size,
                                                    current.alignment, 2, describe);
  for (size_t i = 0; i < current.size; ++i) ((volatile unsigned char *)memory)[i] = 0xee;
  free(memory);
  return error;
}

static void run_held_back(fixture f, const oxsycl_kernel *kernel, oxsycl_construct_fn construct) {
  uint32_t result = 0;
  oxsycl_buffer *buffer = make_buffer(&result, sizeof result);
  oxsycl_accessor *gate = NULL;
  OK(oxsycl_accessor_create_host(buffer, OXSYCL_ACCESS_MODE_WRITE, &gate));

  made = destroyed = 0;
  oxsycl_accessor *accessor = make_accessor(buffer, OXSYCL_ACCESS_MODE_WRITE);
  oxsycl_handler *handler = begin(f.queue);
  OK(set(handler, kernel, accessor, construct));
  oxsycl_handle_release(accessor);
  oxsycl_event *event = NULL;
  OK(oxsycl_handler_submit(handler, &event));
  uint32_t status = 0;
  OK(oxsycl_event_get_status(event, &status));
  CHECK(status == OXSYCL_EVENT_STATUS_SUBMITTED && destroyed == 0 && result == 0);

  oxsycl_handle_release(gate);
  OK(oxsycl_event_wait(event));
  CHECK(made == (construct != NULL) && destroyed == made);
  oxsycl_handle_release(event);
  oxsycl_handle_release(buffer);
  CHECK(result == 1999 + word_count());
}

static void end_without_running(fixture f, const oxsycl_kernel *kernel) {
  oxsycl_buffer *buffer = make_buffer(NULL, sizeof(uint32_t));
  oxsycl_accessor *accessor = make_accessor(buffer, OXSYCL_ACCESS_MODE_WRITE);
  made = destroyed = 0;

  oxsycl_handler *handler = begin(f.queue);
  FAILS(set(handler, kernel, accessor, refuse), RUNTIME, "no copy");
  CHECK(destroyed == 0);
  OK(set(handler, kernel, accessor, copy));
  FAILS(set(handler, kernel, accessor, copy), INVALID, "one command");
  CHECK(made == 2 && destroyed == 1);
  oxsycl_handler_discard(handler);
  CHECK(destroyed == 2);

  const size_t sizes[] = {5, 2, 0};
  handler = begin(f.queue);
  OK(set(handler, kernel, accessor, copy));
  OK(oxsycl_handler_set_range(handler, OXSYCL_SHAPE_ND_RANGE, 1, &sizes[0], &sizes[1], NULL));
  FAILS(oxsycl_handler_submit(handler, NULL), ND_RANGE, "not a multiple");
  handler = begin(f.queue);
  OK(set(handler, kernel, accessor, move));
  OK(oxsycl_handler_set_range(handler, OXSYCL_SHAPE_RANGE, 1, &sizes[2], NULL, NULL));
  OK(oxsycl_handler_submit(handler, NULL));
  OK(oxsycl_queue_wait(f.queue));
  CHECK(made == 4 && destroyed == 4);
  oxsycl_handle_release(accessor);
  oxsycl_handle_release(buffer);
}

int main(void) {
  const fixture f = open_fixture(0);
  const shape shapes[] = {{16, 8}, {sizeof(functor), 8}, {256, 256}};
  for (size_t i = 0; i < sizeof shapes / sizeof *shapes; ++i) {
    current = shapes[i];
    oxsycl_kernel *kernel = make_kernel(f);
    run_held_back(f, kernel, NULL);
    run_held_back(f, kernel, copy);
    run_held_back(f, kernel, move);
    end_without_running(f, kernel);
    oxsycl_handle_release(kernel);
  }
  return close_fixture(f);
}
