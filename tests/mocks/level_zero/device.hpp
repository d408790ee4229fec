// One driver with one device, whose limits are like a GPU's, and its memory.
#pragma once

#include "hardware.hpp"
#include "objects.hpp"

#include <chrono>
#include <cstring>
#include <utility>

namespace driver {

constexpr uint32_t max_group_size = 1024;
constexpr ze_group_count_t max_groups = {UINT32_MAX, 65535, 65535};
constexpr uint32_t local_memory_size = 128 * 1024;
constexpr size_t widest_fill = 16;
// The first group only copies, so that an application has to ask.
constexpr uint32_t compute_ordinal = 1;
constexpr uint64_t ticks_per_second = 12'500'000;
constexpr uint32_t timestamp_bits = 32;

inline uint32_t spirv_minor_version() { return std::getenv("ZE_TEST_OLD_SPIRV") ? 1 : 4; }

inline uint64_t host_nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

inline uint64_t ticks() {
  return host_nanoseconds() / (1'000'000'000 / ticks_per_second) % (uint64_t{1} << timestamp_bits);
}

template <class T> T device_info(cl_device_info name) {
  T value{};
  clGetDeviceInfo(state.device, name, sizeof value, &value, nullptr);
  return value;
}

inline bool find_opencl_device() {
  std::vector<cl_platform_id> platforms(16);
  cl_uint count = 0;
  clGetPlatformIDs(platforms.size(), platforms.data(), &count);
  platforms.resize(std::min<size_t>(count, platforms.size()));
  return std::any_of(platforms.begin(), platforms.end(), [](cl_platform_id platform) {
    size_t languages = 0;
    state.platform = platform;
    return clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &state.device, nullptr) == CL_SUCCESS &&
           clGetDeviceInfo(state.device, CL_DEVICE_IL_VERSION, 0, nullptr, &languages) ==
               CL_SUCCESS &&
           languages > 1;
  });
}

inline ze_result_t Init(ze_init_flags_t) {
  if (state.context) return ZE_RESULT_SUCCESS;
  if (!find_opencl_device()) return ZE_RESULT_ERROR_UNINITIALIZED;
  state.context = clCreateContext(nullptr, 1, &state.device, nullptr, nullptr, nullptr);
  if (std::getenv("ZE_TEST_COUNT_LIVE"))
    std::atexit([] { std::fprintf(stderr, "live Level Zero objects: %zu\n", state.live.size()); });
  return state.context ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_UNINITIALIZED;
}

inline ze_result_t DriverGet(uint32_t *count, ze_driver_handle_t *drivers) {
  return answer(count, drivers, 1, [](ze_driver_handle_t &handle, uint32_t) {
    handle = reinterpret_cast<ze_driver_handle_t>(state.platform);
  });
}

inline ze_result_t DriverGetApiVersion(ze_driver_handle_t, ze_api_version_t *version) {
  *version = ZE_API_VERSION_1_3;
  return ZE_RESULT_SUCCESS;
}

inline ze_result_t DriverGetProperties(ze_driver_handle_t, ze_driver_properties_t *out) {
  expect(out, ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES);
  // Native binaries are the OpenCL driver's, so its version is part of this one's.
  char version[256] = {};
  clGetDeviceInfo(state.device, CL_DRIVER_VERSION, sizeof version - 1, version, nullptr);
  out->driverVersion = std::hash<std::string>{}(version);
  return ZE_RESULT_SUCCESS;
}

inline ze_result_t DriverGetExtensionProperties(ze_driver_handle_t, uint32_t *count,
                                                ze_driver_extension_properties_t *out) {
  static const ze_driver_extension_properties_t known[] = {
      {ZE_GLOBAL_OFFSET_EXP_NAME, ZE_GLOBAL_OFFSET_EXP_VERSION_1_0},
      {ZE_DEVICE_LUID_EXT_NAME, ZE_DEVICE_LUID_EXT_VERSION_1_0},
      {ZE_DEVICE_MEMORY_PROPERTIES_EXT_NAME, ZE_DEVICE_MEMORY_PROPERTIES_EXT_VERSION_1_0}};
  return answer(
      count, out, std::size(known),
      [](ze_driver_extension_properties_t &extension, uint32_t i) { extension = known[i]; });
}

inline ze_result_t DeviceGet(ze_driver_handle_t, uint32_t *count, ze_device_handle_t *devices) {
  return answer(count, devices, 1, [](ze_device_handle_t &handle, uint32_t) {
    handle = reinterpret_cast<ze_device_handle_t>(state.device);
  });
}

inline ze_result_t DeviceGetProperties(ze_device_handle_t, ze_device_properties_t *out) {
  void *extension = std::exchange(out->pNext, nullptr);
  const bool in_hertz = out->stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2;
  if (!in_hertz) expect(out, ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES);
  out->type = std::getenv("ZE_TEST_GPU") ? ZE_DEVICE_TYPE_GPU : ZE_DEVICE_TYPE_CPU;
  out->vendorId = device_info<cl_uint>(CL_DEVICE_VENDOR_ID);
  out->coreClockRate = device_info<cl_uint>(CL_DEVICE_MAX_CLOCK_FREQUENCY);
  out->maxMemAllocSize = device_info<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  out->numSlices = out->numSubslicesPerSlice = out->numThreadsPerEU = 1;
  out->numEUsPerSubslice = device_info<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS);
  out->timerResolution = in_hertz ? ticks_per_second : 1'000'000'000 / ticks_per_second;
  out->timestampValidBits = out->kernelTimestampValidBits = timestamp_bits;
  describe_identity(*out, extension);
  std::snprintf(out->name, sizeof out->name, "Level Zero test device");
  return ZE_RESULT_SUCCESS;
}

inline ze_result_t DeviceGetComputeProperties(ze_device_handle_t,
                                              ze_device_compute_properties_t *out) {
  expect(out, ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES);
  out->maxTotalGroupSize = out->maxGroupSizeX = out->maxGroupSizeY = max_group_size;
  out->maxGroupSizeZ = 64;
  out->maxGroupCountX = max_groups.groupCountX;
  out->maxGroupCountY = max_groups.groupCountY;
  out->maxGroupCountZ = max_groups.groupCountZ;
  out->maxSharedLocalMemory = local_memory_size;
  out->numSubGroupSizes = 5;
  for (uint32_t i = 0; i < out->numSubGroupSizes; ++i) out->subGroupSizes[i] = 4U << i;
  return ZE_RESULT_SUCCESS;
}

inline ze_result_t DeviceGetModuleProperties(ze_device_handle_t,
                                             ze_device_module_properties_t *out) {
  expect(out, ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES);
  out->spirvVersionSupported = ZE_MAKE_VERSION(1, spirv_minor_version());
  out->fp16flags = out->fp32flags = out->fp64flags =
      ZE_DEVICE_FP_FLAG_INF_NAN | ZE_DEVICE_FP_FLAG_ROUND_TO_NEAREST;
  out->flags = ZE_DEVICE_MODULE_FLAG_FP64 | ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS;
  if (device_info<cl_device_fp_config>(CL_DEVICE_HALF_FP_CONFIG))
    out->flags |= ZE_DEVICE_MODULE_FLAG_FP16;
  else
    out->fp16flags = 0;
  out->maxArgumentsSize = device_info<size_t>(CL_DEVICE_MAX_PARAMETER_SIZE);
  out->printfBufferSize = device_info<size_t>(CL_DEVICE_PRINTF_BUFFER_SIZE);
  return ZE_RESULT_SUCCESS;
}

inline ze_result_t DeviceGetMemoryAccessProperties(ze_device_handle_t,
                                                   ze_device_memory_access_properties_t *out) {
  expect(out, ZE_STRUCTURE_TYPE_DEVICE_MEMORY_ACCESS_PROPERTIES);
  out->hostAllocCapabilities = out->deviceAllocCapabilities =
      out->sharedSingleDeviceAllocCapabilities =
          ZE_MEMORY_ACCESS_CAP_FLAG_RW | ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC |
          ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT | ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT_ATOMIC;
  out->sharedCrossDeviceAllocCapabilities = out->sharedSystemAllocCapabilities = 0;
  return ZE_RESULT_SUCCESS;
}

inline ze_result_t DeviceGetMemoryProperties(ze_device_handle_t, uint32_t *count,
                                             ze_device_memory_properties_t *out) {
  return answer(count, out, 1, [](ze_device_memory_properties_t &memory, uint32_t) {
    void *extension = std::exchange(memory.pNext, nullptr);
    expect(&memory, ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES);
    describe_speed(memory, extension);
    memory.totalSize = device_info<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE);
  });
}

inline ze_result_t DeviceGetCacheProperties(ze_device_handle_t, uint32_t *count,
                                            ze_device_cache_properties_t *out) {
  return answer(count, out, 1, [](ze_device_cache_properties_t &cache, uint32_t) {
    expect(&cache, ZE_STRUCTURE_TYPE_DEVICE_CACHE_PROPERTIES);
    cache.cacheSize = device_info<cl_ulong>(CL_DEVICE_GLOBAL_MEM_CACHE_SIZE);
  });
}

inline ze_result_t DeviceGetCommandQueueGroupProperties(ze_device_handle_t, uint32_t *count,
                                                        ze_command_queue_group_properties_t *out) {
  return answer(count, out, 2, [](ze_command_queue_group_properties_t &group, uint32_t ordinal) {
    expect(&group, ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES);
    group.flags = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY;
    if (ordinal == compute_ordinal) group.flags |= ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE;
    group.maxMemoryFillPatternSize = widest_fill;
    group.numQueues = 1;
  });
}

inline ze_result_t DeviceGetGlobalTimestamps(ze_device_handle_t, uint64_t *host, uint64_t *device) {
  *host = host_nanoseconds();
  *device = ticks();
  return ZE_RESULT_SUCCESS;
}

inline ze_result_t ContextCreate(ze_driver_handle_t, const ze_context_desc_t *desc,
                                 ze_context_handle_t *handle) {
  expect(desc, ZE_STRUCTURE_TYPE_CONTEXT_DESC);
  create<Context>(nullptr, handle);
  return ZE_RESULT_SUCCESS;
}

inline ze_result_t ContextDestroy(ze_context_handle_t context) { return destroy<Context>(context); }

inline ze_result_t allocate(ze_context_handle_t context, ze_memory_type_t type, size_t size,
                            size_t alignment, void **out) {
  require(size != 0 && (alignment & (alignment - 1)) == 0, "bad size or alignment");
  require(size <= device_info<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE),
          "the size exceeds maxMemAllocSize");
  if (alignment > 128) return ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT;
  *out = clSVMAlloc(state.context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, size, 128);
  if (*out == nullptr) return ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
  void *handle = nullptr;
  auto &allocation = create<Allocation>(&get<Context>(context), &handle);
  allocation.start = static_cast<char *>(*out);
  allocation.size = size;
  allocation.type = type;
  state.allocations[allocation.start] = &allocation;
  return ZE_RESULT_SUCCESS;
}

inline ze_result_t MemAllocHost(ze_context_handle_t context, const ze_host_mem_alloc_desc_t *desc,
                                size_t size, size_t alignment, void **out) {
  expect(desc, ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC);
  return allocate(context, ZE_MEMORY_TYPE_HOST, size, alignment, out);
}

inline ze_result_t MemAllocDevice(ze_context_handle_t context,
                                  const ze_device_mem_alloc_desc_t *desc, size_t size,
                                  size_t alignment, ze_device_handle_t, void **out) {
  expect(desc, ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC);
  return allocate(context, ZE_MEMORY_TYPE_DEVICE, size, alignment, out);
}

inline ze_result_t MemAllocShared(ze_context_handle_t context,
                                  const ze_device_mem_alloc_desc_t *desc,
                                  const ze_host_mem_alloc_desc_t *host, size_t size,
                                  size_t alignment, ze_device_handle_t, void **out) {
  expect(desc, ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC);
  expect(host, ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC);
  return allocate(context, ZE_MEMORY_TYPE_SHARED, size, alignment, out);
}

inline ze_result_t MemFree(ze_context_handle_t context, void *pointer) {
  Allocation *allocation = allocation_at(pointer, 1);
  require(allocation && allocation->start == pointer, "the pointer starts no allocation");
  require(allocation->parent == &get<Context>(context), "the allocation is another context's");
  return destroy<Allocation>(static_cast<Object *>(allocation));
}

inline ze_result_t MemGetAllocProperties(ze_context_handle_t context, const void *pointer,
                                         ze_memory_allocation_properties_t *out,
                                         ze_device_handle_t *device) {
  expect(out, ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES);
  const Allocation *allocation = allocation_at(pointer, 0);
  const bool known = allocation && allocation->parent == &get<Context>(context);
  out->type = known ? allocation->type : ZE_MEMORY_TYPE_UNKNOWN;
  const bool has_device = known && out->type != ZE_MEMORY_TYPE_HOST;
  if (device) *device = has_device ? reinterpret_cast<ze_device_handle_t>(state.device) : nullptr;
  return ZE_RESULT_SUCCESS;
}

inline ze_result_t MemGetAddressRange(ze_context_handle_t context, const void *pointer, void **base,
                                      size_t *size) {
  const Allocation *allocation = allocation_at(pointer, 0);
  require(allocation && allocation->parent == &get<Context>(context),
          "the pointer is in no allocation of the context");
  if (base) *base = allocation->start;
  if (size) *size = allocation->size;
  return ZE_RESULT_SUCCESS;
}

// Sysman has two modules, of which allocations use the first.
inline ze_result_t DeviceEnumMemoryModules(zes_device_handle_t, uint32_t *count,
                                           zes_mem_handle_t *modules) {
  require(std::getenv("ZES_ENABLE_SYSMAN") != nullptr, "Sysman was not enabled");
  static char handles[2] = {1, 0};
  return answer(count, modules, 2, [](zes_mem_handle_t &handle, uint32_t i) {
    handle = reinterpret_cast<zes_mem_handle_t>(&handles[i]);
  });
}

inline ze_result_t MemoryGetState(zes_mem_handle_t module, zes_mem_state_t *out) {
  expect(out, ZES_STRUCTURE_TYPE_MEM_STATE);
  out->free = out->size = device_info<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE) / 2;
  if (*reinterpret_cast<char *>(module))
    for (const auto &[start, allocation] : state.allocations)
      out->free -= std::min<uint64_t>(out->free, allocation->size);
  return ZE_RESULT_SUCCESS;
}

} // namespace driver
