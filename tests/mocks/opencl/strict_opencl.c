// Stands between the library and the OpenCL loader, and aborts on uses that drivers here forgive.
// Name it in OPENCL_DYLIB_PATH. STRICT_OPENCL makes the device look like another:
//   svm        it has SVM but not Intel's USM
//   coarse     it has only coarse-grained SVM, so kernels cannot write to host memory
//   2.0        it is older than OpenCL 2.1
//   amd        it tells its free memory
//   unordered  the application's queues are out-of-order ones, on which the driver may deadlock
//   faulty     it is a GPU, on which the first of every eight kernels ends with an error
//   priority   it has cl_khr_priority_hints
//   narrow     it has collective functions only for sub-groups, and saves each module in module.spv
//   adding     its only floating-point atomic is addition of floats, and it saves each module too
//   rusticl    it has that name, and no program-scope variables, generic address space or atomics
//              among devices; it saves each module too
//   pocl       it has that driver's name, saves each module too, and prints each launch's kernel
//   scalar     it has no sub-groups and no collective functions
#include "strict_opencl.h"

#include <CL/cl_ext.h>
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REAL(name) (__extension__(__typeof__(&(name))) dlsym(loader(), #name))

static void *loader(void) { return dlopen("libOpenCL.so.1", RTLD_NOW); }

static bool is(const char *variant) {
  const char *setting = getenv("STRICT_OPENCL");
  return setting != NULL && strcmp(setting, variant) == 0;
}

static void require(bool holds, const char *rule) {
  if (holds) return;
  fprintf(stderr, "strict OpenCL: %s\n", rule);
  abort();
}

static cl_int answer(const void *value, size_t size, size_t room, void *out, size_t *out_size) {
  if (out != NULL && room < size) return CL_INVALID_VALUE;
  if (out != NULL) memcpy(out, value, size);
  if (out_size != NULL) *out_size = size;
  return CL_SUCCESS;
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t room, void *out,
                       size_t *size) {
  const size_t free_kibibytes[] = {3000, 1000};
  const char *text = NULL;
  if (name == CL_DEVICE_GLOBAL_FREE_MEMORY_AMD) {
    require(is("amd"), "the device lacks cl_amd_device_attribute_query");
    return answer(free_kibibytes, sizeof free_kibibytes, room, out, size);
  }
  const cl_device_type gpu = CL_DEVICE_TYPE_GPU;
  if (name == CL_DEVICE_TYPE && is("faulty")) return answer(&gpu, sizeof gpu, room, out, size);
  const cl_device_svm_capabilities coarse = CL_DEVICE_SVM_COARSE_GRAIN_BUFFER;
  if (name == CL_DEVICE_SVM_CAPABILITIES && (is("coarse") || is("rusticl")))
    return answer(&coarse, sizeof coarse, room, out, size);
  const cl_bool no = CL_FALSE;
  if (name == CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT && (is("narrow") || is("scalar")))
    return answer(&no, sizeof no, room, out, size);
  if (name == CL_DEVICE_MAX_NUM_SUB_GROUPS && is("scalar"))
    return answer(&no, sizeof no, room, out, size);
  if (name == CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT && is("rusticl"))
    return answer(&no, sizeof no, room, out, size);
  const cl_bitfield scopes = CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP;
  if (name == CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES && is("rusticl"))
    return answer(&scopes, sizeof scopes, room, out, size);
  const size_t none = 0;
  if (name == CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE && is("rusticl"))
    return answer(&none, sizeof none, room, out, size);
  enum { single_atomics = 0x4231, double_atomics = 0x4232, global_and_local_add = 0x20002 };
  const cl_bitfield atomics = name == single_atomics ? global_and_local_add : 0;
  if ((name == single_atomics || name == double_atomics) && is("adding"))
    return answer(&atomics, sizeof atomics, room, out, size);
  if (name == CL_DEVICE_VERSION && is("2.0")) text = "OpenCL 2.0 strict";
  if (name == CL_DEVICE_EXTENSIONS && is("amd")) text = "cl_amd_device_attribute_query";
  if (name == CL_DEVICE_EXTENSIONS && (is("svm") || is("coarse") || is("unordered"))) text = "";
  if (name == CL_DEVICE_EXTENSIONS && is("priority")) text = "cl_khr_priority_hints";
  if (text != NULL) return answer(text, strlen(text) + 1, room, out, size);
  return REAL(clGetDeviceInfo)(device, name, room, out, size);
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info name, size_t room, void *out,
                         size_t *size) {
  if (name == CL_PLATFORM_NAME && is("rusticl"))
    return answer("rusticl", sizeof "rusticl", room, out, size);
  static const char pocl[] = "Portable Computing Language";
  if (name == CL_PLATFORM_NAME && is("pocl")) return answer(pocl, sizeof pocl, room, out, size);
  return REAL(clGetPlatformInfo)(platform, name, room, out, size);
}

// Whether a SPIR-V module has one of OpGroupAll to OpGroupSMax with the scope of a work-group.
static bool has_work_group_collective(const uint32_t *words, size_t count) {
  enum { header = 5, constant = 43, group_all = 261, group_s_max = 271, workgroup = 2 };
  for (size_t at = header; at < count; at += words[at] >> 16) {
    const uint32_t opcode = words[at] & 0xffff;
    if (opcode < group_all || opcode > group_s_max) continue;
    for (size_t scope = header; scope < at; scope += words[scope] >> 16)
      if ((words[scope] & 0xffff) == constant && words[scope + 2] == words[at + 3] &&
          words[scope + 3] == workgroup)
        return true;
  }
  return false;
}

// Whether a SPIR-V module has an OpVariable in global memory.
static bool has_program_variable(const uint32_t *words, size_t count) {
  enum { header = 5, variable = 59, cross_workgroup = 5 };
  for (size_t at = header; at < count; at += words[at] >> 16)
    if ((words[at] & 0xffff) == variable && words[at + 3] == cross_workgroup) return true;
  return false;
}

// An older driver's table ends before these two.
cl_program clCreateProgramWithIL(cl_context context, const void *il, size_t size, cl_int *status) {
  require(!is("2.0"), "clCreateProgramWithIL needs OpenCL 2.1");
  if (is("narrow"))
    require(!has_work_group_collective(il, size / 4), "the device has no work-group collectives");
  if (is("rusticl"))
    require(!has_program_variable(il, size / 4), "the device has no program-scope variables");
  if (is("narrow") || is("adding") || is("rusticl") || is("pocl")) {
    FILE *copy = fopen("module.spv", "wb");
    require(copy != NULL, "cannot create module.spv");
    const bool written = fwrite(il, size, 1, copy) == 1;
    require(fclose(copy) == 0 && written, "cannot write module.spv");
  }
  return REAL(clCreateProgramWithIL)(context, il, size, status);
}

cl_int clGetKernelSubGroupInfo(cl_kernel kernel, cl_device_id device, cl_kernel_sub_group_info name,
                               size_t in_size, const void *in, size_t room, void *out,
                               size_t *size) {
  require(!is("2.0"), "clGetKernelSubGroupInfo needs OpenCL 2.1");
  return REAL(clGetKernelSubGroupInfo)(kernel, device, name, in_size, in, room, out, size);
}

void *clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *name) {
  require(strcmp(name, "clMemFreeINTEL") != 0,
          "clMemFreeINTEL is undefined while any kernel with indirect access runs");
  return REAL(clGetExtensionFunctionAddressForPlatform)(platform, name);
}

// The tests have one kernel at a time, and one allocation.
static void *declared;
static bool declared_is_freed;

cl_int clSetKernelExecInfo(cl_kernel kernel, cl_kernel_exec_info name, size_t size,
                           const void *value) {
  if (name == CL_KERNEL_EXEC_INFO_SVM_PTRS) {
    declared = size == 0 ? NULL : *(void *const *)value;
    declared_is_freed = false;
  }
  return REAL(clSetKernelExecInfo)(kernel, name, size, value);
}

void clSVMFree(cl_context context, void *pointer) {
  declared_is_freed |= pointer == declared;
  REAL(clSVMFree)(context, pointer);
}

static unsigned latest_priority;

unsigned strict_opencl_latest_priority(void) { return latest_priority; }

cl_command_queue clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                    const cl_queue_properties *given,
                                                    cl_int *status) {
  cl_queue_properties passed_on[] = {CL_QUEUE_PROPERTIES, 0, 0};
  latest_priority = 0;
  for (; given != NULL && given[0] != 0; given += 2) {
    if (given[0] == CL_QUEUE_PRIORITY_KHR)
      latest_priority = (unsigned)given[1];
    else if (given[0] == CL_QUEUE_PROPERTIES)
      passed_on[1] = given[1];
    else
      require(false, "the queue has an unknown property");
  }
  require(latest_priority == 0 || !is("svm"), "the device lacks cl_khr_priority_hints");
  return REAL(clCreateCommandQueueWithProperties)(context, device, passed_on, status);
}

// The queue that passes for an out-of-order one, and whether its latest command is a barrier.
static cl_command_queue unordered;
static bool after_barrier;

bool strict_opencl_is_after_barrier(void) { return after_barrier; }

cl_int clGetCommandQueueInfo(cl_command_queue queue, cl_command_queue_info name, size_t room,
                             void *out, size_t *size) {
  const cl_command_queue_properties flags = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
  if (name != CL_QUEUE_PROPERTIES || !is("unordered"))
    return REAL(clGetCommandQueueInfo)(queue, name, room, out, size);
  unordered = queue;
  return answer(&flags, sizeof flags, room, out, size);
}

cl_int clEnqueueBarrierWithWaitList(cl_command_queue queue, cl_uint count, const cl_event *waits,
                                    cl_event *event) {
  after_barrier |= queue == unordered && count == 0;
  return REAL(clEnqueueBarrierWithWaitList)(queue, count, waits, event);
}

static cl_event faulted;

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t *offset, const size_t *global, const size_t *local,
                              cl_uint count, const cl_event *waits, cl_event *event) {
  require(!declared_is_freed, "the kernel still declares an allocation that was freed");
  require(queue != unordered || after_barrier, "nothing orders the kernel after earlier work");
  after_barrier = false;
  if (is("pocl")) {
    char name[256] = "";
    REAL(clGetKernelInfo)(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
    fprintf(stderr, "launch %s\n", name);
  }
  const cl_int status = REAL(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, global,
                                                     local, count, waits, event);
  static unsigned launches;
  if (is("faulty") && launches++ % 8 == 0) {
    // The reference keeps another event from getting the same address.
    faulted = *event;
    REAL(clRetainEvent)(faulted);
  }
  return status;
}

cl_int clReleaseCommandQueue(cl_command_queue queue) {
  require(queue != unordered, "releasing an out-of-order queue can deadlock a CPU driver");
  return REAL(clReleaseCommandQueue)(queue);
}

static bool only_polled;
static cl_event waited_for;

bool strict_opencl_only_polled(void) { return only_polled; }

cl_int clGetEventInfo(cl_event event, cl_event_info name, size_t room, void *out, size_t *size) {
  const cl_int status = REAL(clGetEventInfo)(event, name, room, out, size);
  if (name == CL_EVENT_COMMAND_EXECUTION_STATUS && out != NULL)
    only_polled |= *(cl_int *)out == CL_COMPLETE && event != waited_for;
  if (name == CL_EVENT_COMMAND_EXECUTION_STATUS && event == faulted && out != NULL &&
      *(cl_int *)out == CL_COMPLETE)
    *(cl_int *)out = CL_OUT_OF_RESOURCES;
  return status;
}

cl_int clFinish(cl_command_queue queue) {
  require(queue != unordered, "clFinish on an out-of-order queue can deadlock");
  only_polled = false;
  return REAL(clFinish)(queue);
}

// The latest event that the library could wait for without blocking in the driver.
static cl_event with_callback;

cl_int clSetEventCallback(cl_event event, cl_int state, void (*run)(cl_event, cl_int, void *),
                          void *data) {
  with_callback = event;
  return REAL(clSetEventCallback)(event, state, run, data);
}

cl_int clWaitForEvents(cl_uint count, const cl_event *events) {
  for (cl_uint i = 0; i < count && unordered != NULL; ++i) {
    cl_command_queue queue = NULL;
    cl_int state = CL_QUEUED;
    clGetEventInfo(events[i], CL_EVENT_COMMAND_QUEUE, sizeof(void *), (void *)&queue, NULL);
    clGetEventInfo(events[i], CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    require(queue != unordered || state == CL_COMPLETE || events[i] == with_callback,
            "blocking in the driver on an out-of-order queue can deadlock");
  }
  only_polled = false;
  waited_for = events[0];
  return REAL(clWaitForEvents)(count, events);
}
