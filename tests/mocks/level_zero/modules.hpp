// Modules and kernels, which OpenCL builds and runs.
#pragma once

#include "device.hpp"

#include <array>
#include <sstream>

namespace driver {

struct Module : Object {
  cl_program program = nullptr;
  std::vector<std::string> kernel_names;
  ~Module() override { clReleaseProgram(program); }
};

struct BuildLog : Object {
  std::string text;
};

// Intel's driver holds a kernel's printf and assert text until the host waits for the event of one
// of its launches. OpenCL has printed it long before, so this only counts what would be held.
class HeldText {
public:
  void add(const Command &launch) {
    while (!running_.empty() && is_done(running_.front())) {
      running_.pop_front();
      ++finished_;
    }
    running_.push_back(launch);
  }
  void print() {
    running_.erase(std::remove_if(running_.begin(), running_.end(), is_done), running_.end());
    finished_ = 0;
  }
  size_t launches() const { return finished_ + running_.size(); }

private:
  std::deque<Command> running_;
  size_t finished_ = 0;
};

struct Kernel : Object {
  struct Argument {
    bool is_set = false;
    const void *pointer = nullptr;
    size_t local_size = 0;
  };

  cl_kernel kernel = nullptr;
  std::vector<Argument> arguments;
  std::array<size_t, 3> group{}, offset{};
  bool reaches_all_memory = false;
  std::shared_ptr<HeldText> text = std::make_shared<HeldText>();
  ~Kernel() override { clReleaseKernel(kernel); }
};

// Runs one of OpenCL's queries for text. The answer ends with its NUL.
template <class Query, class... Subject> std::string text_info(Query query, Subject... subject) {
  size_t size = 0;
  query(subject..., 0, nullptr, &size);
  std::string text(std::max<size_t>(size, 1), '\0');
  query(subject..., text.size(), text.data(), nullptr);
  return text;
}

// ZE_TEST_OLD_SPIRV says whether a module of a later version is refused or built all the same.
inline bool refuses_version(const ze_module_desc_t &desc) {
  const char *setting = std::getenv("ZE_TEST_OLD_SPIRV");
  return setting != nullptr && std::strcmp(setting, "strict") == 0 &&
         desc.format == ZE_MODULE_FORMAT_IL_SPIRV && desc.inputSize > 5 &&
         desc.pInputModule[5] > spirv_minor_version();
}

inline ze_result_t ModuleCreate(ze_context_handle_t context, ze_device_handle_t,
                                const ze_module_desc_t *desc, ze_module_handle_t *handle,
                                ze_module_build_log_handle_t *log_handle) {
  expect(desc, ZE_STRUCTURE_TYPE_MODULE_DESC);
  if (refuses_version(*desc)) return ZE_RESULT_ERROR_MODULE_BUILD_FAILURE;
  const bool native = desc->format == ZE_MODULE_FORMAT_NATIVE;
  const uint8_t *input = desc->pInputModule;
  cl_program program = native
                           ? clCreateProgramWithBinary(state.context, 1, &state.device,
                                                       &desc->inputSize, &input, nullptr, nullptr)
                           : clCreateProgramWithIL(state.context, input, desc->inputSize, nullptr);
  const bool built =
      program && clBuildProgram(program, 0, nullptr, desc->pBuildFlags, nullptr, nullptr) == 0;
  Object *parent = &get<Context>(context);
  if (built) {
    auto &module = create<Module>(parent, handle);
    module.program = program;
    const std::string all = text_info(clGetProgramInfo, program, CL_PROGRAM_KERNEL_NAMES);
    std::istringstream names(all.substr(0, all.find('\0')));
    for (std::string name; std::getline(names, name, ';');) module.kernel_names.push_back(name);
    parent = &module;
  }
  if (log_handle)
    create<BuildLog>(parent, log_handle).text =
        text_info(clGetProgramBuildInfo, program, state.device, CL_PROGRAM_BUILD_LOG);
  if (built) return ZE_RESULT_SUCCESS;
  if (program) clReleaseProgram(program);
  return native ? ZE_RESULT_ERROR_INVALID_NATIVE_BINARY : ZE_RESULT_ERROR_MODULE_BUILD_FAILURE;
}

inline ze_result_t ModuleDestroy(ze_module_handle_t module) { return destroy<Module>(module); }

inline ze_result_t ModuleBuildLogGetString(ze_module_build_log_handle_t log, size_t *size,
                                           char *text) {
  return answer(size, text, get<BuildLog>(log).text);
}

inline ze_result_t ModuleBuildLogDestroy(ze_module_build_log_handle_t log) {
  return destroy<BuildLog>(log);
}

inline ze_result_t ModuleGetNativeBinary(ze_module_handle_t module, size_t *size, uint8_t *bytes) {
  cl_program program = get<Module>(module).program;
  size_t length = 0;
  forward(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof length, &length, nullptr));
  std::string binary(length, '\0');
  char *start = binary.data();
  forward(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof start, static_cast<void *>(&start),
                           nullptr));
  return answer(size, bytes, binary);
}

inline ze_result_t ModuleGetKernelNames(ze_module_handle_t module, uint32_t *count,
                                        const char **out) {
  const auto &names = get<Module>(module).kernel_names;
  return answer(count, out, names.size(),
                [&](const char *&name, uint32_t i) { name = names[i].c_str(); });
}

inline ze_result_t ModuleGetFunctionPointer(ze_module_handle_t handle, const char *name,
                                            void **address) {
  const Module &module = get<Module>(handle);
  *address = nullptr;
  // A kernel is not a device function.
  if (std::count(module.kernel_names.begin(), module.kernel_names.end(), name) != 0)
    return ZE_RESULT_SUCCESS;
  using Query = cl_int (*)(cl_device_id, cl_program, const char *, void **);
  const auto query = reinterpret_cast<Query>(
      clGetExtensionFunctionAddressForPlatform(state.platform, "clGetDeviceFunctionPointerINTEL"));
  if (query == nullptr) return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
  const bool found = query(state.device, module.program, name, address) == CL_SUCCESS && *address;
  return found ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_INVALID_FUNCTION_NAME;
}

inline ze_result_t KernelCreate(ze_module_handle_t module, const ze_kernel_desc_t *desc,
                                ze_kernel_handle_t *handle) {
  expect(desc, ZE_STRUCTURE_TYPE_KERNEL_DESC);
  cl_kernel native = clCreateKernel(get<Module>(module).program, desc->pKernelName, nullptr);
  if (native == nullptr) return ZE_RESULT_ERROR_INVALID_KERNEL_NAME;
  cl_uint count = 0;
  forward(clGetKernelInfo(native, CL_KERNEL_NUM_ARGS, sizeof count, &count, nullptr));
  auto &kernel = create<Kernel>(&get<Module>(module), handle);
  kernel.kernel = native;
  kernel.arguments.resize(count);
  return ZE_RESULT_SUCCESS;
}

inline ze_result_t KernelDestroy(ze_kernel_handle_t kernel) { return destroy<Kernel>(kernel); }

inline ze_result_t KernelGetName(ze_kernel_handle_t kernel, size_t *size, char *name) {
  return answer(size, name,
                text_info(clGetKernelInfo, get<Kernel>(kernel).kernel, CL_KERNEL_FUNCTION_NAME));
}

inline ze_result_t KernelGetProperties(ze_kernel_handle_t handle, ze_kernel_properties_t *out) {
  expect(out, ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES);
  const Kernel &kernel = get<Kernel>(handle);
  const size_t group = max_group_size;
  size_t sub_group = 1;
  clGetKernelSubGroupInfo(kernel.kernel, state.device, CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE,
                          sizeof group, &group, sizeof sub_group, &sub_group, nullptr);
  cl_ulong local = 0;
  forward(clGetKernelWorkGroupInfo(kernel.kernel, state.device, CL_KERNEL_LOCAL_MEM_SIZE,
                                   sizeof local, &local, nullptr));
  size_t required[3] = {};
  forward(clGetKernelWorkGroupInfo(kernel.kernel, state.device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                                   sizeof required, required, nullptr));
  out->requiredGroupSizeX = required[0];
  out->requiredGroupSizeY = required[1];
  out->requiredGroupSizeZ = required[2];
  out->numKernelArgs = kernel.arguments.size();
  out->maxSubgroupSize = sub_group;
  out->maxNumSubgroups = group / sub_group;
  out->localMemSize = local;
  return ZE_RESULT_SUCCESS;
}

inline ze_result_t KernelSetIndirectAccess(ze_kernel_handle_t kernel,
                                           ze_kernel_indirect_access_flags_t flags) {
  get<Kernel>(kernel).reaches_all_memory =
      flags == (ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST | ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE |
                ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED);
  return ZE_RESULT_SUCCESS;
}

inline ze_result_t KernelSetGroupSize(ze_kernel_handle_t kernel, uint32_t x, uint32_t y,
                                      uint32_t z) {
  const size_t items = size_t{x} * y * z;
  if (items == 0 || items > max_group_size) return ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION;
  get<Kernel>(kernel).group = {x, y, z};
  return ZE_RESULT_SUCCESS;
}

inline ze_result_t KernelSetGlobalOffsetExp(ze_kernel_handle_t kernel, uint32_t x, uint32_t y,
                                            uint32_t z) {
  get<Kernel>(kernel).offset = {x, y, z};
  return ZE_RESULT_SUCCESS;
}

inline ze_result_t KernelSetArgumentValue(ze_kernel_handle_t handle, uint32_t index, size_t size,
                                          const void *value) {
  auto &kernel = get<Kernel>(handle);
  if (index >= kernel.arguments.size()) return ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX;
  const void *pointer = nullptr;
  const bool may_point = value != nullptr && size == sizeof pointer;
  if (may_point) std::memcpy(static_cast<void *>(&pointer), value, size);
  // OpenCL has a call for pointers and one for values, and does not always tell which is which.
  cl_kernel_arg_address_qualifier space = 0;
  clGetKernelArgInfo(kernel.kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space, &space,
                     nullptr);
  const bool points = space == 0 ? pointer == nullptr || allocation_at(pointer, 0)
                                 : space != CL_KERNEL_ARG_ADDRESS_PRIVATE;
  if (may_point && points && clSetKernelArgSVMPointer(kernel.kernel, index, pointer) == CL_SUCCESS)
    kernel.arguments[index] = {true, pointer, 0};
  else if (clSetKernelArg(kernel.kernel, index, size, value) == CL_SUCCESS)
    kernel.arguments[index] = {true, nullptr, value ? 0 : size};
  else
    return ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE;
  return ZE_RESULT_SUCCESS;
}

} // namespace driver
