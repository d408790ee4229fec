// A libcuda.so.1 for tests, with two GPUs on PCIe. It copies and fills, but runs no kernel: a
// launch only keeps its stream busy until the host waits. It aborts on uses that a real driver
// punishes.
//   MOCK_CUDA_GPUS="61 90"   the compute capabilities
//   MOCK_CUDA_VERSION=12040  the driver's version
//   MOCK_CUDA_LINK=1         what each GPU can do with the other's memory: 0 nothing, 1 read and
//                            write it, 2 also atomics
//   MOCK_CUDA_SAVE=file      where to save the PTX that it compiles
//   MOCK_CUDA_MICROSECONDS="1 1"  how long it says that a launch took: of the program's own
//                            code, and of what the library has assembled
//   MOCK_CUDA_REGISTERS=32   how many registers each kernel wants for a thread
//   MOCK_CUDA_REFUSE=1       when it refuses machine code, as an old driver does: 0 never, 1 as the
//                            module is loaded, 2 as one of its kernels is
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <mutex>
#include <set>
#include <sstream>
#include <string>

namespace {

enum Status : std::uint16_t {
  success = 0,
  invalid_value = 1,
  invalid_image = 200,
  peer_unsupported = 217,
  invalid_ptx = 218,
  not_ready = 600,
  already_enabled = 704,
  not_enabled = 705,
  unsupported = 801
};

struct Context {
  int device;
  bool reaches_peer = false;
};

// A stream counts its launches, and how many of them have finished.
struct Stream {
  Context *context;
  int priority = 0;
  long launched = 0, finished = 0;
  long microseconds = 0;
};

struct Event {
  Stream *stream = nullptr;
  long launched = 0, microseconds = 0;
};

// It also stands for each of its functions.
struct Module {
  Context *context;
  bool is_machine_code;
  std::set<std::string> loaded_kernels;
  int most_threads;
  bool is_assembled;
};

struct Allocation {
  size_t size;
  Context *context;
  bool is_on_host;
};

// CUDA_MEMCPY2D
struct Copy2d {
  struct {
    size_t x, y;
    unsigned memory_type;
    void *host;
    char *address;
    void *array;
    size_t pitch;
  } from, to;
  size_t width, height;
};

// CUlaunchConfig
struct LaunchConfig {
  std::array<int, 3> groups, group;
  unsigned local_memory;
  Stream *stream;
  void *attributes;
  unsigned attribute_count;
};

// What it assembles: the start of an ELF file, with this mark where the padding would be.
using Assembled = std::array<char, 64>;
constexpr size_t mark_offset = 15;
constexpr char mark = 'A';

struct State {
  std::recursive_mutex lock;
  std::array<Context, 2> contexts{{{0}, {1}}};
  // Events may outlive a stream, so none is ever freed.
  std::set<Stream *> streams;
  std::set<Module *> modules;
  std::map<const char *, Allocation> allocations;
  // The calls that have copied or filled, and the copies by how many of their sides are on a GPU.
  size_t fills = 0;
  std::array<size_t, 3> copies{};
  // The copies between GPUs that went through the host, since peer access was not enabled.
  size_t relayed_copies = 0;
  // The kernels that were loaded while their GPU was busy. A real driver may wait for the GPU then.
  size_t stalls = 0;
  // The modules that it has compiled from PTX, and the calls that have loaded or looked up code.
  size_t compilations = 0, loading_calls = 0;
  // The launches of code that it has assembled, and those that may start early.
  size_t assembled_launches = 0, early_launches = 0;
  // It is shown the parameters of each launch.
  void (*observer)(void **) = nullptr;
  // What waits for a stream return.
  int fault = success;
};

State &state = *new State;
thread_local Context *current = nullptr;

#define LOCKED const std::lock_guard guard(state.lock)

void require(bool holds, const char *rule) {
  if (holds) return;
  std::fprintf(stderr, "mock CUDA: %s\n", rule);
  std::abort();
}

int setting(const char *name, const char *otherwise, int position = 0) {
  const char *text = std::getenv(name);
  std::istringstream words(text != nullptr ? text : otherwise);
  int value = 0;
  for (int i = 0; i <= position; ++i) words >> value;
  return value;
}

template <class T, class Value> Status give(T *out, Value value) {
  *out = value;
  return success;
}

// Null for memory that the driver did not allocate.
const Allocation *allocation_at(const void *pointer) {
  LOCKED;
  const char *address = static_cast<const char *>(pointer);
  const auto after = state.allocations.upper_bound(address);
  if (after == state.allocations.begin()) return nullptr;
  const auto &[start, allocation] = *std::prev(after);
  return address < start + allocation.size ? &allocation : nullptr;
}

template <class Word>
Status set_words(Word *to, Word value, size_t count, size_t rows = 1, size_t pitch = 0) {
  LOCKED;
  if (allocation_at(to) == nullptr) return invalid_value;
  require((reinterpret_cast<uintptr_t>(to) | pitch) % sizeof value == 0, "a word is not aligned");
  const size_t words_per_row = pitch / sizeof value;
  for (size_t row = 0; row < rows; ++row) std::fill_n(to + row * words_per_row, count, value);
  return give(&state.fills, state.fills + 1);
}

void count_copy(const void *to, const void *from) {
  LOCKED;
  size_t sides = 0;
  bool involves_peer = false;
  for (const Allocation *side : {allocation_at(to), allocation_at(from)}) {
    if (side == nullptr || side->is_on_host) continue;
    ++sides;
    involves_peer |= side->context != current;
  }
  if (sides == 2 && involves_peer && !current->reaches_peer) ++state.relayed_copies;
  ++state.copies.at(sides);
}

// It is one byte of the ELF header's flags. Version 8 of NVIDIA's ABI moved it to the second.
int architecture_of(const char *machine_code) {
  constexpr size_t abi_version = 8, flags = 48;
  return machine_code[flags + (machine_code[abi_version] >= 8 ? 1 : 0)];
}

Status compile(const char *ptx) {
  LOCKED;
  ++state.compilations;
  if (std::strstr(ptx, "no_such_instruction") != nullptr) return invalid_ptx;
  if (const char *copy = std::getenv("MOCK_CUDA_SAVE")) std::ofstream(copy) << ptx;
  return success;
}

bool is_busy(const Stream *stream) { return stream->finished < stream->launched; }

} // namespace

extern "C" {

size_t mockCudaModules() {
  LOCKED;
  return state.modules.size();
}

size_t mockCudaBusyStreams() {
  LOCKED;
  return std::count_if(state.streams.begin(), state.streams.end(), is_busy);
}

size_t mockCudaFills() {
  LOCKED;
  return state.fills;
}

size_t mockCudaCopies(int sides_on_gpus) {
  LOCKED;
  return state.copies.at(sides_on_gpus);
}

size_t mockCudaRelayedCopies() {
  LOCKED;
  return state.relayed_copies;
}

size_t mockCudaStalls() {
  LOCKED;
  return state.stalls;
}

size_t mockCudaCompilations() {
  LOCKED;
  return state.compilations;
}

size_t mockCudaLoadingCalls() {
  LOCKED;
  return state.loading_calls;
}

size_t mockCudaAssembledLaunches() {
  LOCKED;
  return state.assembled_launches;
}

size_t mockCudaEarlyLaunches() {
  LOCKED;
  return state.early_launches;
}

size_t mockCudaAllocations() {
  LOCKED;
  return state.allocations.size();
}

void mockCudaObserveLaunches(void (*observer)(void **)) {
  LOCKED;
  state.observer = observer;
}

void mockCudaSetFault(int status) {
  LOCKED;
  state.fault = status;
}

bool mockCudaReachesPeer(int device) {
  LOCKED;
  return state.contexts.at(device).reaches_peer;
}

size_t mockCudaBusyStreamsOfPriority(int priority) {
  LOCKED;
  return std::count_if(state.streams.begin(), state.streams.end(), [&](const Stream *stream) {
    return is_busy(stream) && stream->priority == priority;
  });
}

int cuInit(unsigned) { return success; }
int cuDriverGetVersion(int *out) { return give(out, setting("MOCK_CUDA_VERSION", "13000")); }
int cuDeviceGetCount(int *out) { return give(out, 2); }
int cuDeviceGet(int *out, int index) { return give(out, index); }
int cuDeviceTotalMem_v2(size_t *out, int) { return give(out, size_t{1} << 30); }

int cuDeviceGetName(char *out, int room, int device) {
  std::snprintf(out, room, "Mock GPU %d", device);
  return success;
}

int cuDeviceGetUuid_v2(char *out, int device) {
  std::memset(out, 1 + device, 16);
  return success;
}

int cuDeviceGetAttribute(int *out, int attribute, int device) {
  const int capability = setting("MOCK_CUDA_GPUS", "90 90", device);
  // The numbers are those of CUdevice_attribute. The rest, the link's atomics among them, are 0.
  const std::map<int, int> known = {
      {1, 1024},      {2, 1024},       {3, 1024},         {4, 64},
      {5, INT32_MAX}, {6, 65535},      {7, 65535},        {8, 49152},
      {10, 32},       {11, INT32_MAX}, {16, 4},           {19, 1},
      {41, 1},        {83, 1},         {89, 1},           {33, 0x17 + device},
      {36, 2619000},  {37, 5120},      {139, 0x233010de}, {12, 65536}};
  if (attribute == 75 || attribute == 76)
    return give(out, attribute == 75 ? capability / 10 : capability % 10);
  return give(out, known.count(attribute) != 0 ? known.at(attribute) : 0);
}

int cuDevicePrimaryCtxRetain(Context **out, int device) {
  return give(out, &state.contexts.at(device));
}
int cuCtxGetCurrent(Context **out) { return give(out, current); }
int cuCtxSetCurrent(Context *context) { return give(&current, context); }
int cuCtxGetDevice(int *out) { return current ? give(out, current->device) : invalid_value; }

int cuDeviceCanAccessPeer(int *out, int device, int peer) {
  return give(out, device != peer && setting("MOCK_CUDA_LINK", "1") >= 1);
}

int cuDeviceGetP2PAttribute(int *out, int attribute, int device, int peer) {
  require(attribute == 3 && device != peer, "only the atomics of two GPUs are known");
  return give(out, setting("MOCK_CUDA_LINK", "1") >= 2);
}

int cuCtxEnablePeerAccess(const Context *peer, unsigned flags) {
  LOCKED;
  require(current != nullptr && current != peer && flags == 0, "the context is wrong");
  if (setting("MOCK_CUDA_LINK", "1") == 0) return peer_unsupported;
  return current->reaches_peer ? already_enabled : give(&current->reaches_peer, true);
}

int cuCtxDisablePeerAccess(const Context *peer) {
  LOCKED;
  require(current != nullptr && current != peer, "the context is wrong");
  return current->reaches_peer ? give(&current->reaches_peer, false) : not_enabled;
}

int cuCtxGetStreamPriorityRange(int *least, int *greatest) {
  *least = 0;
  return give(greatest, -5);
}

int cuCtxSynchronize() {
  LOCKED;
  for (Stream *stream : state.streams)
    if (stream->context == current) stream->finished = stream->launched;
  return success;
}

int cuMemAlloc_v2(void **out, size_t size) {
  LOCKED;
  *out = std::aligned_alloc(256, (size + 255) / 256 * 256);
  state.allocations[static_cast<char *>(*out)] = {size, current, false};
  return success;
}
int cuMemAllocManaged(void **out, size_t size, unsigned) { return cuMemAlloc_v2(out, size); }
int cuMemHostAlloc(void **out, size_t size, unsigned) {
  LOCKED;
  cuMemAlloc_v2(out, size);
  return give(&state.allocations[static_cast<char *>(*out)].is_on_host, true);
}

int cuMemFree_v2(void *pointer) {
  LOCKED;
  require(state.allocations.erase(static_cast<char *>(pointer)) == 1, "no such allocation");
  std::free(pointer);
  return success;
}
int cuMemFreeHost(void *pointer) { return cuMemFree_v2(pointer); }

int cuPointerGetAttribute(unsigned *out, int attribute, const void *pointer) {
  constexpr int device_ordinal = 9, host_memory = 1, device_memory = 2;
  const Allocation *found = allocation_at(pointer);
  if (found == nullptr) return invalid_value;
  if (attribute == device_ordinal) return give(out, found->context->device);
  return give(out, found->is_on_host ? host_memory : device_memory);
}

int cuMemcpyAsync(void *to, const void *from, size_t size, Stream *) {
  count_copy(to, from);
  std::memmove(to, from, size);
  return success;
}

int cuMemcpy2DAsync_v2(const Copy2d *copy, Stream *) {
  const auto &[from, to, width, height] = *copy;
  require(width <= std::min(from.pitch, to.pitch), "a pitch is less than the width");
  count_copy(to.address, from.address);
  for (size_t row = 0; row < height; ++row)
    std::memcpy(to.address + row * to.pitch, from.address + row * from.pitch, width);
  return success;
}

int cuMemsetD2D8Async(uint8_t *to, size_t pitch, uint8_t value, size_t count, size_t rows,
                      Stream *) {
  return set_words(to, value, count, rows, pitch);
}
int cuMemsetD2D16Async(uint16_t *to, size_t pitch, uint16_t value, size_t count, size_t rows,
                       Stream *) {
  return set_words(to, value, count, rows, pitch);
}
int cuMemsetD2D32Async(uint32_t *to, size_t pitch, uint32_t value, size_t count, size_t rows,
                       Stream *) {
  return set_words(to, value, count, rows, pitch);
}
int cuMemsetD8Async(uint8_t *to, uint8_t value, size_t count, Stream *) {
  return set_words(to, value, count);
}
int cuMemsetD16Async(uint16_t *to, uint16_t value, size_t count, Stream *) {
  return set_words(to, value, count);
}
int cuMemsetD32Async(uint32_t *to, uint32_t value, size_t count, Stream *) {
  return set_words(to, value, count);
}

int cuModuleLoadDataEx(Module **out, const char *code, unsigned count, int *options,
                       void **values) {
  LOCKED;
  ++state.loading_calls;
  const bool is_machine_code = std::strncmp(code, "\177ELF", 4) == 0;
  if (is_machine_code) {
    require(reinterpret_cast<uintptr_t>(code) % 8 == 0, "the machine code is not aligned");
    const int gpu = setting("MOCK_CUDA_GPUS", "90 90", current->device);
    const int target = architecture_of(code);
    require(target / 10 == gpu / 10 && target <= gpu, "the machine code is for another GPU");
    if (setting("MOCK_CUDA_REFUSE", "0") == 1) return invalid_image;
  } else {
    if (const Status status = compile(code); status != success) return status;
  }
  constexpr int max_registers = 0;
  intptr_t registers = setting("MOCK_CUDA_REGISTERS", "32");
  for (unsigned i = 0; i < count; ++i)
    if (options[i] == max_registers) registers = reinterpret_cast<intptr_t>(values[i]);
  const int threads = std::min(1024, static_cast<int>(65536 / registers / 128 * 128));
  const bool is_assembled = is_machine_code && code[mark_offset] == mark;
  auto *const module = new Module{current, is_machine_code, {}, threads, is_assembled};
  return give(out, *state.modules.insert(module).first);
}

int cuLinkCreate_v2(unsigned, int *, void **, Assembled **out) {
  *out = new Assembled{'\177', 'E', 'L', 'F'};
  (*out)->at(mark_offset) = mark;
  return give(&(*out)->at(48),
              static_cast<char>(setting("MOCK_CUDA_GPUS", "90 90", current->device)));
}

int cuLinkAddData_v2(Assembled *, int, const char *ptx, size_t size) {
  require(size == std::strlen(ptx) + 1, "the size of the PTX is wrong");
  return compile(ptx);
}

int cuLinkComplete(Assembled *link, void **code, size_t *size) {
  *code = link->data();
  return give(size, link->size());
}

int cuLinkDestroy(const Assembled *link) {
  delete link;
  return success;
}

int cuModuleUnload(Module *module) {
  LOCKED;
  require(state.modules.erase(module) == 1 && module->context == current, "no such module");
  for (const Stream *stream : state.streams)
    require(stream->context != current || !is_busy(stream), "a kernel may still be running");
  delete module;
  return success;
}

int cuModuleGetFunction(Module **out, Module *module, const char *name) {
  LOCKED;
  ++state.loading_calls;
  if (module->is_machine_code && setting("MOCK_CUDA_REFUSE", "0") == 2) return invalid_image;
  if (module->loaded_kernels.insert(name).second)
    for (const Stream *stream : state.streams)
      if (stream->context == module->context && is_busy(stream)) ++state.stalls;
  return give(out, module);
}

int cuFuncGetAttribute(int *out, int attribute, Module *function) {
  return give(out, attribute == 0 ? function->most_threads : 0);
}
int cuFuncSetAttribute(Module *, int, int) { return success; }

int cuLaunchKernelEx(const LaunchConfig *config, Module *function, void **parameters, void **) {
  const auto [columns, rows, planes] = config->groups;
  const auto [x, y, z] = config->group;
  Stream *const stream = config->stream;
  LOCKED;
  require(state.modules.count(function) == 1, "the kernel's module was unloaded");
  if (std::max(rows, planes) > 65535 || x * y * z > function->most_threads) return invalid_value;
  require(function->context == current && stream->context == current, "the context is wrong");
  if (state.observer != nullptr) state.observer(parameters);
  state.assembled_launches += function->is_assembled ? 1 : 0;
  state.early_launches += config->attribute_count;
  stream->microseconds += setting("MOCK_CUDA_MICROSECONDS", "1 1", function->is_assembled ? 1 : 0);
  return give(&stream->launched, stream->launched + 1);
}

int cuStreamCreateWithPriority(Stream **out, unsigned, int priority) {
  LOCKED;
  return give(out, *state.streams.insert(new Stream{current, priority}).first);
}
int cuStreamDestroy_v2(Stream *) { return success; }
int cuStreamWaitEvent(Stream *, Event *, unsigned) { return success; }

int cuStreamQuery(Stream *stream) {
  LOCKED;
  return is_busy(stream) ? not_ready : success;
}

int cuStreamSynchronize(Stream *stream) {
  LOCKED;
  stream->finished = stream->launched;
  return state.fault;
}

int cuEventCreate(Event **out, unsigned) { return give(out, new Event); }

int cuEventDestroy_v2(Event *event) {
  delete event;
  return success;
}

int cuEventRecord(Event *event, Stream *stream) {
  LOCKED;
  return give(event, Event{stream, stream->launched, stream->microseconds});
}

int cuEventQuery(Event *event) {
  LOCKED;
  return event->stream->finished < event->launched ? not_ready : success;
}

int cuEventSynchronize(Event *event) {
  LOCKED;
  return give(&event->stream->finished, std::max(event->stream->finished, event->launched));
}

int cuEventElapsedTime(float *out, Event *start, Event *end) {
  if (cuEventQuery(end) != success) return not_ready;
  return give(out, static_cast<float>(end->microseconds - start->microseconds) / 1000);
}

// The library looks these up, and no test needs them to work.
#define REFUSE(name)                                                                               \
  int name() { return unsupported; }                                                               \
  static_assert(true)

REFUSE(cuGetErrorName);
REFUSE(cuGetErrorString);
REFUSE(cuCtxPushCurrent_v2);
REFUSE(cuCtxPopCurrent_v2);
REFUSE(cuMemGetInfo_v2);
REFUSE(cuMemcpy);
REFUSE(cuMemPrefetchAsync);
REFUSE(cuMemAdvise);
REFUSE(cuModuleGetGlobal_v2);
REFUSE(cuStreamGetCtx);
REFUSE(cuStreamBeginCapture_v2);
REFUSE(cuStreamEndCapture);
REFUSE(cuGraphInstantiateWithFlags);
REFUSE(cuGraphLaunch);
REFUSE(cuGraphDestroy);
REFUSE(cuGraphExecDestroy);
}
