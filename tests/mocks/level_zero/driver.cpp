// A Level Zero driver for tests, which runs SPIR-V on an OpenCL CPU device. It is never installed.
//
// It aborts on any use that the specification forbids. Name it in ZE_ENABLE_ALT_DRIVERS.
//   ZE_TEST_FAIL="zeMemAllocDevice 2 0x70000003"  the second such call returns that result. The
//                                                 name * counts every call but those that destroy
//   ZE_TEST_COUNT_LIVE=1                          prints how many objects are alive at exit
//   ZE_TEST_HOLD=1                                starts no command until the host waits for one,
//                                                 or has polled 50 times
//   ZE_TEST_GPU=1                                 calls its device a GPU
//   ZE_TEST_OLD_SPIRV=strict                      claims SPIR-V 1.1, and refuses later modules.
//   With
//                                                 any other value it builds them all the same
#include "commands.hpp"

#include <optional>
#include <string_view>
#include <tuple>

namespace driver {
namespace {

bool contains(std::string_view name, std::string_view part) { return name.find(part) != name.npos; }

// A lost device has stopped, so it refers to nothing any more.
void lose_device() {
  open_gate();
  for (Object *object : state.live)
    if (auto *list = dynamic_cast<List *>(object))
      std::for_each(list->queues.begin(), list->queues.end(), clFinish);
  state.lost = true;
}

std::optional<ze_result_t> injected_failure(const char *name) {
  static auto *const planned = [] {
    const char *setting = std::getenv("ZE_TEST_FAIL");
    auto *plan = new std::tuple<std::string, long, uint32_t>;
    std::istringstream(setting ? setting : "") >> std::get<0>(*plan) >> std::get<1>(*plan) >>
        std::hex >> std::get<2>(*plan);
    return plan;
  }();
  auto &[target, countdown, result] = *planned;
  if (contains(name, "Destroy") || contains(name, "Free")) return std::nullopt;
  if ((target == name || target == "*") && --countdown == 0) {
    std::fprintf(stderr, "injected a failure into %s\n", name);
    if (result == ZE_RESULT_ERROR_DEVICE_LOST) lose_device();
    return static_cast<ze_result_t>(result);
  }
  if (state.lost) return ZE_RESULT_ERROR_DEVICE_LOST;
  return std::nullopt;
}

// Marks a list or kernel as being in a call that no other thread may make at the same time.
class Exclusive {
public:
  explicit Exclusive(const void *handle) : handle_(handle) {
    const std::lock_guard guard(lock_);
    require(!handle || in_call_.insert(handle).second, "another thread is using the handle");
  }
  Exclusive(const Exclusive &) = delete;
  ~Exclusive() {
    const std::lock_guard guard(lock_);
    in_call_.erase(handle_);
  }

private:
  const void *handle_;
  static inline std::mutex lock_;
  static inline std::set<const void *> &in_call_ = *new std::set<const void *>;
};

const void *exclusive_handle(ze_command_list_handle_t list) { return list; }
const void *exclusive_handle(ze_kernel_handle_t kernel) { return kernel; }
template <class Other> const void *exclusive_handle(Other) { return nullptr; }

template <auto Function> struct Entry;

template <class First, class... Rest, ze_result_t (*Function)(First, Rest...)>
struct Entry<Function> {
  static inline const char *name = nullptr;

  static ze_result_t call(First first, Rest... rest) {
    current_call = name;
    const Exclusive exclusive(exclusive_handle(first));
    const std::lock_guard guard(state.lock);
    if (const auto failure = injected_failure(name)) return *failure;
    return Function(first, rest...);
  }
};

} // namespace
} // namespace driver

#define SERVE(Table, Verb) SERVE_AS(ze, Table, Verb)
#define SERVE_AS(prefix, Table, Verb)                                                              \
  driver::Entry<driver::Table##Verb>::name = #prefix #Table #Verb;                                 \
  table->pfn##Verb = driver::Entry<driver::Table##Verb>::call

// The loader asks for every table. The validation layer refuses a function that is left out.
#define EMPTY(getter, Table)                                                                       \
  ze_result_t getter##ProcAddrTable(ze_api_version_t, std::add_pointer_t<Table>) {                 \
    return ZE_RESULT_SUCCESS;                                                                      \
  }                                                                                                \
  static_assert(true)

extern "C" {

// For tests: how many launches have text that the driver would not have printed yet.
size_t zeTestUnprintedLaunches() {
  const std::lock_guard guard(driver::state.lock);
  size_t count = 0;
  for (driver::Object *object : driver::state.live)
    if (auto *kernel = dynamic_cast<driver::Kernel *>(object)) count += kernel->text->launches();
  return count;
}

// For tests: how many commands have been appended to all lists.
size_t zeTestCommands() {
  const std::lock_guard guard(driver::state.lock);
  return driver::state.commands;
}

// For tests: how many lists have this priority.
size_t zeTestListsOfPriority(ze_command_queue_priority_t priority) {
  const std::lock_guard guard(driver::state.lock);
  return std::count_if(driver::state.live.begin(), driver::state.live.end(), [&](auto *object) {
    const auto *list = dynamic_cast<driver::List *>(object);
    return list != nullptr && list->priority == priority;
  });
}

// For tests: how many patterns of fills the lists keep.
size_t zeTestFillPatterns() {
  const std::lock_guard guard(driver::state.lock);
  size_t count = 0;
  for (driver::Object *object : driver::state.live)
    if (auto *list = dynamic_cast<driver::List *>(object)) count += list->patterns;
  return count;
}

ze_result_t zeGetGlobalProcAddrTable(ze_api_version_t, ze_global_dditable_t *table) {
  SERVE(, Init);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetDriverProcAddrTable(ze_api_version_t, ze_driver_dditable_t *table) {
  SERVE(Driver, Get);
  SERVE(Driver, GetApiVersion);
  SERVE(Driver, GetProperties);
  SERVE(Driver, GetExtensionProperties);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetDeviceProcAddrTable(ze_api_version_t, ze_device_dditable_t *table) {
  SERVE(Device, Get);
  SERVE(Device, GetProperties);
  SERVE(Device, GetComputeProperties);
  SERVE(Device, GetModuleProperties);
  SERVE(Device, GetMemoryProperties);
  SERVE(Device, GetMemoryAccessProperties);
  SERVE(Device, GetCacheProperties);
  SERVE(Device, GetCommandQueueGroupProperties);
  SERVE(Device, GetGlobalTimestamps);
  SERVE(Device, PciGetPropertiesExt);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetContextProcAddrTable(ze_api_version_t, ze_context_dditable_t *table) {
  SERVE(Context, Create);
  SERVE(Context, Destroy);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetMemProcAddrTable(ze_api_version_t, ze_mem_dditable_t *table) {
  SERVE(Mem, AllocDevice);
  SERVE(Mem, AllocHost);
  SERVE(Mem, AllocShared);
  SERVE(Mem, Free);
  SERVE(Mem, GetAddressRange);
  SERVE(Mem, GetAllocProperties);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetCommandListProcAddrTable(ze_api_version_t, ze_command_list_dditable_t *table) {
  SERVE(CommandList, CreateImmediate);
  SERVE(CommandList, Destroy);
  SERVE(CommandList, AppendBarrier);
  SERVE(CommandList, AppendLaunchKernel);
  SERVE(CommandList, AppendMemoryCopy);
  SERVE(CommandList, AppendMemoryCopyRegion);
  SERVE(CommandList, AppendMemoryFill);
  SERVE(CommandList, AppendMemoryPrefetch);
  SERVE(CommandList, AppendMemAdvise);
  SERVE(CommandList, AppendWriteGlobalTimestamp);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetEventPoolProcAddrTable(ze_api_version_t, ze_event_pool_dditable_t *table) {
  SERVE(EventPool, Create);
  SERVE(EventPool, Destroy);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetEventProcAddrTable(ze_api_version_t, ze_event_dditable_t *table) {
  SERVE(Event, Create);
  SERVE(Event, Destroy);
  SERVE(Event, HostReset);
  SERVE(Event, HostSynchronize);
  SERVE(Event, QueryStatus);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetModuleBuildLogProcAddrTable(ze_api_version_t,
                                             ze_module_build_log_dditable_t *table) {
  SERVE(ModuleBuildLog, Destroy);
  SERVE(ModuleBuildLog, GetString);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetModuleProcAddrTable(ze_api_version_t, ze_module_dditable_t *table) {
  SERVE(Module, Create);
  SERVE(Module, Destroy);
  SERVE(Module, GetFunctionPointer);
  SERVE(Module, GetKernelNames);
  SERVE(Module, GetNativeBinary);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetKernelProcAddrTable(ze_api_version_t, ze_kernel_dditable_t *table) {
  SERVE(Kernel, Create);
  SERVE(Kernel, Destroy);
  SERVE(Kernel, GetName);
  SERVE(Kernel, GetProperties);
  SERVE(Kernel, SetArgumentValue);
  SERVE(Kernel, SetGroupSize);
  SERVE(Kernel, SetIndirectAccess);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetKernelExpProcAddrTable(ze_api_version_t, ze_kernel_exp_dditable_t *table) {
  SERVE(Kernel, SetGlobalOffsetExp);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zesGetDeviceProcAddrTable(ze_api_version_t, zes_device_dditable_t *table) {
  SERVE_AS(zes, Device, EnumMemoryModules);
  SERVE_AS(zes, Device, EnumFans);
  SERVE_AS(zes, Device, EnumFrequencyDomains);
  SERVE_AS(zes, Device, EnumPowerDomains);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zesGetFanProcAddrTable(ze_api_version_t, zes_fan_dditable_t *table) {
  SERVE_AS(zes, Fan, GetState);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zesGetFrequencyProcAddrTable(ze_api_version_t, zes_frequency_dditable_t *table) {
  SERVE_AS(zes, Frequency, GetState);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zesGetPowerProcAddrTable(ze_api_version_t, zes_power_dditable_t *table) {
  SERVE_AS(zes, Power, GetProperties);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zesGetMemoryProcAddrTable(ze_api_version_t, zes_memory_dditable_t *table) {
  SERVE_AS(zes, Memory, GetState);
  return ZE_RESULT_SUCCESS;
}

EMPTY(zeGetDeviceExp, ze_device_exp_dditable_t);
EMPTY(zeGetCommandQueue, ze_command_queue_dditable_t);
EMPTY(zeGetImage, ze_image_dditable_t);
EMPTY(zeGetImageExp, ze_image_exp_dditable_t);
EMPTY(zeGetFence, ze_fence_dditable_t);
EMPTY(zeGetEventExp, ze_event_exp_dditable_t);
EMPTY(zeGetSampler, ze_sampler_dditable_t);
EMPTY(zeGetPhysicalMem, ze_physical_mem_dditable_t);
EMPTY(zeGetVirtualMem, ze_virtual_mem_dditable_t);
EMPTY(zeGetFabricVertexExp, ze_fabric_vertex_exp_dditable_t);
EMPTY(zeGetFabricEdgeExp, ze_fabric_edge_exp_dditable_t);
EMPTY(zetGetDevice, void);
EMPTY(zetGetContext, void);
EMPTY(zetGetCommandList, void);
EMPTY(zetGetModule, void);
EMPTY(zetGetKernel, void);
EMPTY(zetGetMetricGroup, void);
EMPTY(zetGetMetricGroupExp, void);
EMPTY(zetGetMetric, void);
EMPTY(zetGetMetricStreamer, void);
EMPTY(zetGetMetricQueryPool, void);
EMPTY(zetGetMetricQuery, void);
EMPTY(zetGetTracerExp, void);
EMPTY(zetGetDebug, void);
EMPTY(zesGetDriver, zes_driver_dditable_t);
EMPTY(zesGetScheduler, zes_scheduler_dditable_t);
EMPTY(zesGetPerformanceFactor, zes_performance_factor_dditable_t);
EMPTY(zesGetEngine, zes_engine_dditable_t);
EMPTY(zesGetStandby, zes_standby_dditable_t);
EMPTY(zesGetFirmware, zes_firmware_dditable_t);
EMPTY(zesGetFabricPort, zes_fabric_port_dditable_t);
EMPTY(zesGetTemperature, zes_temperature_dditable_t);
EMPTY(zesGetPsu, zes_psu_dditable_t);
EMPTY(zesGetLed, zes_led_dditable_t);
EMPTY(zesGetRas, zes_ras_dditable_t);
EMPTY(zesGetDiagnostics, zes_diagnostics_dditable_t);
}
