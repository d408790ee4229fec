// The driver's objects, and the rules of their lifetimes.
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_ext.h>
#include <level_zero/ze_ddi.h>
#include <level_zero/zes_ddi.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

namespace driver {

inline thread_local const char *current_call = "";

// Ends the process, since a real driver would corrupt it in silence.
inline void require(bool holds, const char *rule) {
  if (holds) return;
  std::fprintf(stderr, "Level Zero test driver: %s: %s\n", current_call, rule);
  std::abort();
}

inline void forward(cl_int status) {
  require(status == CL_SUCCESS, ("OpenCL failed with " + std::to_string(status)).c_str());
}

// A command's event in OpenCL.
using Command = std::shared_ptr<_cl_event>;

inline bool is_done(const Command &command) {
  cl_int status = CL_QUEUED;
  forward(clGetEventInfo(command.get(), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status,
                         nullptr));
  return status <= CL_COMPLETE;
}

// Releases a command's event, and until then knows the commands that it waits for.
struct Origin {
  std::vector<std::weak_ptr<_cl_event>> after;
  void operator()(cl_event event) const { clReleaseEvent(event); }
};

// Intel's CPU runtime leaves a core to the waiting thread, which works only on the command that it
// waits for. Waiting for each earlier one in turn lets a chain pass a kernel on the other cores.
inline void wait_for(const Command &last) {
  std::vector<Command> path{last};
  while (!path.empty()) {
    Command earlier;
    for (const auto &each : std::get_deleter<Origin>(path.back())->after)
      if (const Command known = each.lock(); known && !is_done(known)) earlier = known;
    if (earlier) {
      path.push_back(earlier);
      continue;
    }
    cl_event native = path.back().get();
    clWaitForEvents(1, &native);
    path.pop_back();
  }
}

struct Object {
  Object *parent = nullptr;
  int children = 0;
  std::deque<Command> users;

  virtual ~Object() = default;

  bool in_use() {
    while (!users.empty() && is_done(users.front())) users.pop_front();
    return !users.empty();
  }
  void used_by(const Command &command) {
    in_use();
    users.push_back(command);
  }
};

struct State {
  // Held in every call, except while it waits for the device.
  std::mutex lock;
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  cl_context context = nullptr;
  std::set<Object *> live;
  std::map<const char *, struct Allocation *> allocations;
  size_t commands = 0;
  bool lost = false;
  // With ZE_TEST_HOLD: what new commands wait for, and how often the host has asked since.
  cl_event gate = nullptr;
  int polls = 0;
};

// Never destroyed: the application may call in while it exits.
inline State &state = *new State;

template <class T, class Handle> T &create(Object *parent, Handle *handle) {
  auto *object = new T;
  object->parent = parent;
  if (parent) ++parent->children;
  state.live.insert(object);
  *handle = reinterpret_cast<Handle>(static_cast<Object *>(object));
  return *object;
}

template <class T> T &get(void *handle) {
  auto *object = static_cast<Object *>(handle);
  require(state.live.count(object) != 0, "the handle was destroyed, or never made");
  auto *typed = dynamic_cast<T *>(object);
  require(typed != nullptr, "the handle is of another kind");
  return *typed;
}

template <class T, class Handle> ze_result_t destroy(Handle handle) {
  Object &object = get<T>(handle);
  require(object.children == 0, "objects that were made from it have leaked");
  require(!object.in_use(), "the device still refers to it");
  if (object.parent) --object.parent->children;
  state.live.erase(&object);
  delete &object;
  return ZE_RESULT_SUCCESS;
}

inline const Object *context_of(const Object &object) {
  return object.parent ? context_of(*object.parent) : &object;
}

template <class Structure>
void expect(const Structure *structure, decltype(Structure::stype) stype) {
  require(structure->stype == stype, "the structure has the wrong stype");
  require(structure->pNext == nullptr, "the structure has an unknown extension");
}

// A two-call query for items.
template <class Item, class Fill>
ze_result_t answer(uint32_t *count, Item *items, size_t available, Fill fill) {
  const bool only_counts = *count == 0 || items == nullptr;
  *count = only_counts ? available : std::min<size_t>(*count, available);
  for (uint32_t i = 0; !only_counts && i < *count; ++i) fill(items[i], i);
  return ZE_RESULT_SUCCESS;
}

// A two-call query for bytes.
template <class Byte> ze_result_t answer(size_t *size, Byte *bytes, const std::string &contents) {
  require(bytes == nullptr || *size >= contents.size(), "the buffer is too small");
  if (bytes) std::copy(contents.begin(), contents.end(), bytes);
  *size = contents.size();
  return ZE_RESULT_SUCCESS;
}

struct Context : Object {};

struct Allocation : Object {
  char *start = nullptr;
  size_t size = 0;
  ze_memory_type_t type = ZE_MEMORY_TYPE_UNKNOWN;

  ~Allocation() override {
    state.allocations.erase(start);
    clSVMFree(state.context, start);
  }
};

// Null for memory that the driver did not allocate.
inline Allocation *allocation_at(const void *pointer, size_t size) {
  const char *address = static_cast<const char *>(pointer);
  const auto after = state.allocations.upper_bound(address);
  if (after == state.allocations.begin()) return nullptr;
  Allocation *found = std::prev(after)->second;
  const size_t offset = address - found->start;
  if (offset >= found->size) return nullptr;
  require(size <= found->size - offset, "the range runs past the end of its allocation");
  return found;
}

} // namespace driver
