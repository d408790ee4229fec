// Events and immediate command lists. Only events order a list's commands.
#pragma once

#include "modules.hpp"

#include <array>
#include <utility>

namespace driver {

struct EventPool : Object {
  std::vector<bool> taken;
};

struct Event : Object {
  uint32_t index = 0;
  // The command that signals it, if one was appended since it was last reset.
  Command signaller;
  // If that is a launch, its kernel's text.
  std::weak_ptr<HeldText> text;
  ~Event() override { static_cast<EventPool *>(parent)->taken[index] = false; }
};

// Commands go to the queues in turn, so that neighbours are in no order. One out-of-order queue
// would do that too, but in Intel's runtime waiting for one, or releasing it, can deadlock.
struct List : Object {
  std::array<cl_command_queue, 2> queues{};
  std::array<Command, 2> latest;
  size_t turn = 0;
  Command barrier;
  bool computes = false;
  ze_command_queue_priority_t priority = ZE_COMMAND_QUEUE_PRIORITY_NORMAL;
  // Intel's driver keeps a page for each fill's pattern. These headers have no call that frees
  // them.
  size_t patterns = 0;
  ~List() override { std::for_each(queues.begin(), queues.end(), clReleaseCommandQueue); }
};

// Lets the commands start that ZE_TEST_HOLD has held back.
inline void open_gate() {
  if (state.gate == nullptr) return;
  forward(clSetUserEventStatus(state.gate, CL_COMPLETE));
  clReleaseEvent(std::exchange(state.gate, nullptr));
  state.polls = 0;
}

inline ze_result_t EventPoolCreate(ze_context_handle_t context, const ze_event_pool_desc_t *desc,
                                   uint32_t, ze_device_handle_t *, ze_event_pool_handle_t *handle) {
  expect(desc, ZE_STRUCTURE_TYPE_EVENT_POOL_DESC);
  require((desc->flags & ZE_EVENT_POOL_FLAG_HOST_VISIBLE) != 0, "the host cannot see its events");
  create<EventPool>(&get<Context>(context), handle).taken.resize(desc->count);
  return ZE_RESULT_SUCCESS;
}

inline ze_result_t EventPoolDestroy(ze_event_pool_handle_t pool) {
  return destroy<EventPool>(pool);
}

inline ze_result_t EventCreate(ze_event_pool_handle_t pool, const ze_event_desc_t *desc,
                               ze_event_handle_t *handle) {
  expect(desc, ZE_STRUCTURE_TYPE_EVENT_DESC);
  auto &taken = get<EventPool>(pool).taken;
  require(desc->index < taken.size() && !taken[desc->index], "the index is not a free one");
  taken[desc->index] = true;
  create<Event>(&get<EventPool>(pool), handle).index = desc->index;
  return ZE_RESULT_SUCCESS;
}

inline ze_result_t EventDestroy(ze_event_handle_t event) { return destroy<Event>(event); }

inline ze_result_t EventHostReset(ze_event_handle_t handle) {
  auto &event = get<Event>(handle);
  require(!event.in_use(), "a command has yet to signal the event, or to wait for it");
  event.signaller = nullptr;
  event.text.reset();
  return ZE_RESULT_SUCCESS;
}

inline ze_result_t EventQueryStatus(ze_event_handle_t event) {
  if (state.gate && ++state.polls == 50) open_gate();
  const Command &signaller = get<Event>(event).signaller;
  return signaller && is_done(signaller) ? ZE_RESULT_SUCCESS : ZE_RESULT_NOT_READY;
}

inline ze_result_t EventHostSynchronize(ze_event_handle_t event, uint64_t timeout) {
  if (timeout != UINT64_MAX) return EventQueryStatus(event);
  const Command signaller = get<Event>(event).signaller;
  require(signaller != nullptr, "nothing will signal the event");
  const auto text = get<Event>(event).text.lock();
  open_gate();
  state.lock.unlock();
  wait_for(signaller);
  state.lock.lock();
  if (text) text->print();
  return ZE_RESULT_SUCCESS;
}

inline ze_result_t CommandListCreateImmediate(ze_context_handle_t context, ze_device_handle_t,
                                              const ze_command_queue_desc_t *desc,
                                              ze_command_list_handle_t *handle) {
  expect(desc, ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC);
  require(desc->ordinal <= compute_ordinal && desc->index == 0, "there is no such queue");
  auto &list = create<List>(&get<Context>(context), handle);
  for (cl_command_queue &queue : list.queues)
    queue = clCreateCommandQueueWithProperties(state.context, state.device, nullptr, nullptr);
  list.priority = desc->priority;
  list.computes = desc->ordinal == compute_ordinal;
  return ZE_RESULT_SUCCESS;
}

inline ze_result_t CommandListDestroy(ze_command_list_handle_t list) { return destroy<List>(list); }

// Calls an OpenCL enqueue function with `arguments`, and notes what the command refers to.
template <class Enqueue, class... Arguments>
ze_result_t append(ze_command_list_handle_t handle, std::vector<Object *> used,
                   ze_event_handle_t signal, uint32_t count, ze_event_handle_t *waits,
                   Enqueue enqueue, Arguments... arguments) {
  auto &list = get<List>(handle);
  require((count == 0) == (waits == nullptr), "the wait list disagrees with its length");
  std::vector<cl_event> before;
  Origin origin;
  for (uint32_t i = 0; i < count; ++i) {
    auto &event = get<Event>(waits[i]);
    require(event.signaller != nullptr, "nothing will signal an event of the wait list");
    before.push_back(event.signaller.get());
    origin.after.push_back(event.signaller);
    used.push_back(&event);
  }
  if (list.barrier) before.push_back(list.barrier.get());
  static const bool holds = std::getenv("ZE_TEST_HOLD") != nullptr;
  if (holds && state.gate == nullptr) state.gate = clCreateUserEvent(state.context, nullptr);
  if (holds) before.push_back(state.gate);
  list.turn = (list.turn + 1) % list.queues.size();
  cl_command_queue queue = list.queues[list.turn];
  cl_event native = nullptr;
  const cl_event *first = before.empty() ? nullptr : before.data();
  forward(enqueue(queue, arguments..., before.size(), first, &native));
  forward(clFlush(queue));
  const Command command(native, origin);
  list.latest[list.turn] = command;
  ++state.commands;
  if (signal) {
    auto &event = get<Event>(signal);
    require(event.signaller == nullptr, "the event to signal was not reset");
    event.signaller = command;
    used.push_back(&event);
  }
  used.push_back(&list);
  for (Object *object : used) {
    if (object == nullptr) continue;
    require(context_of(*object) == list.parent, "the command uses another context's object");
    object->used_by(command);
  }
  return ZE_RESULT_SUCCESS;
}

inline ze_result_t CommandListAppendBarrier(ze_command_list_handle_t handle,
                                            ze_event_handle_t signal, uint32_t count,
                                            ze_event_handle_t *waits) {
  auto &list = get<List>(handle);
  // With no events to wait for, it waits for all before it: its own queue's, and the other's.
  if (count == 0) list.barrier = list.latest[list.turn];
  append(handle, {}, signal, count, waits, clEnqueueMarkerWithWaitList);
  list.barrier = list.latest[list.turn];
  return ZE_RESULT_SUCCESS;
}

inline ze_result_t CommandListAppendMemoryCopy(ze_command_list_handle_t list, void *to,
                                               const void *from, size_t size,
                                               ze_event_handle_t signal, uint32_t count,
                                               ze_event_handle_t *waits) {
  return append(list, {allocation_at(to, size), allocation_at(from, size)}, signal, count, waits,
                clEnqueueSVMMemcpy, CL_FALSE, to, from, size);
}

inline ze_result_t CommandListAppendMemoryCopyRegion(
    ze_command_list_handle_t list, void *to, const ze_copy_region_t *to_region, uint32_t to_pitch,
    uint32_t, const void *from, const ze_copy_region_t *from_region, uint32_t from_pitch, uint32_t,
    ze_event_handle_t signal, uint32_t count, ze_event_handle_t *waits) {
  const size_t width = to_region->width, rows = to_region->height;
  require(width == from_region->width && rows == from_region->height, "the regions differ");
  require(width > 0 && rows > 0 && width <= std::min(to_pitch, from_pitch), "a region is invalid");
  require(to_region->depth == 0 && from_region->depth == 0, "this driver copies two dimensions");
  const auto origin = [](const ze_copy_region_t *region, size_t pitch) {
    return region->originY * pitch + region->originX;
  };
  struct Copy {
    char *to;
    const char *from;
    size_t to_pitch, from_pitch, width, rows;
  } copy = {static_cast<char *>(to) + origin(to_region, to_pitch),
            static_cast<const char *>(from) + origin(from_region, from_pitch),
            to_pitch,
            from_pitch,
            width,
            rows};
  void (*run)(void *) = [](void *arguments) {
    const Copy &it = *static_cast<Copy *>(arguments);
    for (size_t row = 0; row < it.rows; ++row)
      std::memcpy(it.to + row * it.to_pitch, it.from + row * it.from_pitch, it.width);
  };
  return append(list,
                {allocation_at(copy.to, (rows - 1) * to_pitch + width),
                 allocation_at(copy.from, (rows - 1) * from_pitch + width)},
                signal, count, waits, clEnqueueNativeKernel, run, static_cast<void *>(&copy),
                sizeof copy, 0, nullptr, nullptr);
}

inline ze_result_t CommandListAppendMemoryFill(ze_command_list_handle_t list, void *to,
                                               const void *pattern, size_t width, size_t size,
                                               ze_event_handle_t signal, uint32_t count,
                                               ze_event_handle_t *waits) {
  require(width <= widest_fill && (width & (width - 1)) == 0, "the pattern has a bad size");
  if (allocation_at(to, size) == nullptr) return ZE_RESULT_ERROR_INVALID_ARGUMENT;
  require(++get<List>(list).patterns <= 1024, "the list's fill patterns are never freed");
  require(size % width == 0, "the size is no multiple of the pattern's");
  // The specification does not promise to copy the pattern, so it is read when the command runs.
  struct Fill {
    char *to;
    const void *pattern;
    size_t width, size;
  } fill = {static_cast<char *>(to), pattern, width, size};
  void (*run)(void *) = [](void *arguments) {
    const auto [to, pattern, width, size] = *static_cast<Fill *>(arguments);
    std::memcpy(to, pattern, width);
    for (size_t done = width; done < size; done *= 2)
      std::memcpy(to + done, to, std::min(done, size - done));
  };
  return append(list, {allocation_at(to, size)}, signal, count, waits, clEnqueueNativeKernel, run,
                static_cast<void *>(&fill), sizeof fill, 0, nullptr, nullptr);
}

inline ze_result_t CommandListAppendMemoryPrefetch(ze_command_list_handle_t list, const void *at,
                                                   size_t size) {
  get<List>(list);
  return allocation_at(at, size) ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_INVALID_ARGUMENT;
}

inline ze_result_t CommandListAppendMemAdvise(ze_command_list_handle_t list, ze_device_handle_t,
                                              const void *at, size_t size, ze_memory_advice_t) {
  return CommandListAppendMemoryPrefetch(list, at, size);
}

inline ze_result_t CommandListAppendWriteGlobalTimestamp(ze_command_list_handle_t list,
                                                         uint64_t *to, ze_event_handle_t signal,
                                                         uint32_t count, ze_event_handle_t *waits) {
  require(allocation_at(to, sizeof *to) != nullptr, "the device cannot reach the memory");
  void (*write)(void *) = [](void *place) { **static_cast<uint64_t **>(place) = ticks(); };
  return append(list, {allocation_at(to, sizeof *to)}, signal, count, waits, clEnqueueNativeKernel,
                write, static_cast<void *>(&to), sizeof to, 0, nullptr, nullptr);
}

inline ze_result_t CommandListAppendLaunchKernel(ze_command_list_handle_t list,
                                                 ze_kernel_handle_t handle,
                                                 const ze_group_count_t *groups,
                                                 ze_event_handle_t signal, uint32_t count,
                                                 ze_event_handle_t *waits) {
  auto &kernel = get<Kernel>(handle);
  require(get<List>(list).computes, "the list's queue group runs no kernels");
  require(kernel.group[0] != 0, "the kernel has no group size");
  require(kernel.reaches_all_memory, "pointers inside its arguments need indirect access");
  require(groups->groupCountY <= max_groups.groupCountY &&
              groups->groupCountZ <= max_groups.groupCountZ,
          "there are too many groups");
  std::vector<Object *> used = {&kernel};
  size_t local_size = 0;
  for (const Kernel::Argument &argument : kernel.arguments) {
    require(argument.is_set, "an argument is not set");
    used.push_back(allocation_at(argument.pointer, 0));
    local_size += argument.local_size;
  }
  require(local_size <= local_memory_size, "the kernel takes too much local memory");
  const size_t global[] = {kernel.group[0] * groups->groupCountX,
                           kernel.group[1] * groups->groupCountY,
                           kernel.group[2] * groups->groupCountZ};
  append(list, used, signal, count, waits, clEnqueueNDRangeKernel, kernel.kernel, 3,
         kernel.offset.data(), &global[0], kernel.group.data());
  kernel.text->add(kernel.users.back());
  if (signal) get<Event>(signal).text = kernel.text;
  return ZE_RESULT_SUCCESS;
}

} // namespace driver
