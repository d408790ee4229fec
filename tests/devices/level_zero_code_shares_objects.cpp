// Native Level Zero calls from a host task run in order with kernels, on the same memory.

// compilers: oxsycl-c++
// backends: level_zero
// flags: -l:libze_loader.so.1
#include "../check.hpp"

#include <sycl/ext/oneapi/backend/level_zero.hpp>

namespace {

constexpr auto level_zero = sycl::backend::ext_oneapi_level_zero;
constexpr size_t count = 1 << 22, bytes = count * sizeof(int);

// A kernel writes one buffer, the native API copies it to another, and a kernel reads that.
template <class Copy> void copy_between_kernels(sycl::queue q, Copy copy) {
  sycl::buffer<int> from(count), to(count);
  q.submit([&](sycl::handler &h) {
    const sycl::accessor out(from, h, sycl::write_only, sycl::no_init);
    h.parallel_for(count, [=](size_t i) { out[i] = static_cast<int>(i); });
  });
  q.submit([&](sycl::handler &h) {
    const sycl::accessor in(from, h, sycl::read_only);
    const sycl::accessor out(to, h, sycl::write_only, sycl::no_init);
    h.host_task([=](const sycl::interop_handle &handle) { copy(handle, out, in); });
  });
  // On another queue, so that only the host task's end orders it.
  sycl::queue(q.get_context(), q.get_device()).submit([&](sycl::handler &h) {
    const sycl::accessor x(to, h);
    h.parallel_for(count, [=](size_t i) { x[i] *= 2; });
  });
  const sycl::host_accessor result(to, sycl::read_only);
  for (size_t i = 0; i < count; ++i) CHECK(result[i] == 2 * static_cast<int>(i));
}

void share_with_level_zero(sycl::queue &q) {
  const auto copy = [](const sycl::interop_handle &handle, auto to, auto from) {
    auto *list = std::get<ze_command_list_handle_t>(handle.get_native_queue<level_zero>());
    CHECK(zeCommandListAppendMemoryCopy(list, handle.get_native_mem<level_zero>(to),
                                        handle.get_native_mem<level_zero>(from), bytes, nullptr, 0,
                                        nullptr) == ZE_RESULT_SUCCESS);
  };
  copy_between_kernels(q, copy);
  auto *driver = sycl::get_native<level_zero>(q.get_device().get_platform());
  auto *device = sycl::get_native<level_zero>(q.get_device());
  CHECK(sycl::make_device<level_zero>(device) == q.get_device());

  const ze_context_desc_t about_context = {ZE_STRUCTURE_TYPE_CONTEXT_DESC, nullptr, 0};
  ze_context_handle_t native = nullptr;
  CHECK(zeContextCreate(driver, &about_context, &native) == ZE_RESULT_SUCCESS);
  const sycl::context context = sycl::make_context<level_zero>({native, {q.get_device()}});

  uint32_t groups = 8;
  std::vector<ze_command_queue_group_properties_t> group(groups);
  for (auto &each : group) each.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES;
  CHECK(zeDeviceGetCommandQueueGroupProperties(device, &groups, group.data()) == ZE_RESULT_SUCCESS);
  ze_command_queue_desc_t about_list = {
      ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC, nullptr, 0, 0, 0, ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS,
      ZE_COMMAND_QUEUE_PRIORITY_NORMAL};
  while (!(group.at(about_list.ordinal).flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE))
    ++about_list.ordinal;
  ze_command_list_handle_t list = nullptr;
  CHECK(zeCommandListCreateImmediate(native, device, &about_list, &list) == ZE_RESULT_SUCCESS);
  sycl::queue shared = sycl::make_queue<level_zero>({list, q.get_device()}, context);
  copy_between_kernels(shared, copy);

  int *cell = sycl::malloc_host<int>(1, shared);
  const sycl::event filled = shared.fill(cell, 1, 1);
  const auto keep = sycl::ext::oneapi::level_zero::ownership::keep;
  sycl::make_event<level_zero>({sycl::get_native<level_zero>(filled), keep}, context).wait();
  CHECK(*cell == 1);
  sycl::free(cell, shared);
}

} // namespace

int main() {
  sycl::queue q;

  share_with_level_zero(q);
  std::puts("ok");
}
