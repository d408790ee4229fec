// Native Level Zero code shares queues, memory, events and kernels with SYCL, in both directions.
// The argument is the SPIR-V of saxpy.cl.
#include "../../support/check.hpp"

#include <sycl/ext/oneapi/backend/level_zero.hpp>

#include <fstream>
#include <iterator>

namespace {

constexpr auto level_zero = sycl::backend::ext_oneapi_level_zero;
using sycl::ext::oneapi::level_zero::ownership;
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

// Returns a queue over a native list, in a native context.
sycl::queue share_queues(sycl::queue q) {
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
  sycl::make_event<level_zero>({sycl::get_native<level_zero>(filled), ownership::keep}, context)
      .wait();
  CHECK(*cell == 1);
  sycl::free(cell, shared);
  return shared;
}

// With `keep` this destroys each handle as soon as it may, and with `transfer` none.
void share_code_and_memory(sycl::queue &q, const std::vector<uint8_t> &spirv, ownership owner) {
  constexpr auto executable = sycl::bundle_state::executable;
  const sycl::context context = q.get_context();
  auto *native = sycl::get_native<level_zero>(context);
  auto *device = sycl::get_native<level_zero>(q.get_device());
  const ze_module_desc_t about_module = {ZE_STRUCTURE_TYPE_MODULE_DESC,
                                         nullptr,
                                         ZE_MODULE_FORMAT_IL_SPIRV,
                                         spirv.size(),
                                         spirv.data(),
                                         nullptr,
                                         nullptr};
  const ze_kernel_desc_t about_kernel = {ZE_STRUCTURE_TYPE_KERNEL_DESC, nullptr, 0, "saxpy"};
  const ze_host_mem_alloc_desc_t about_memory = {ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC, nullptr, 0};
  ze_module_handle_t module = nullptr;
  ze_kernel_handle_t function = nullptr;
  void *memory = nullptr;
  CHECK(zeModuleCreate(native, device, &about_module, &module, nullptr) == ZE_RESULT_SUCCESS);
  CHECK(zeKernelCreate(module, &about_kernel, &function) == ZE_RESULT_SUCCESS);
  CHECK(zeMemAllocHost(native, &about_memory, 64 * sizeof(float), 4, &memory) == ZE_RESULT_SUCCESS);
  auto *values = static_cast<float *>(memory);
  {
    const auto bundle = sycl::make_kernel_bundle<level_zero, executable>({module, owner}, context);
    const sycl::kernel kernel = sycl::make_kernel<level_zero>({bundle, function, owner}, context);
    CHECK(sycl::get_native<level_zero>(bundle) == std::vector{module});
    CHECK(sycl::get_native<level_zero>(kernel) == function && kernel.get_kernel_bundle() == bundle);
    CHECK(kernel.get_info<sycl::info::kernel::num_args>() == 3);

    auto y =
        sycl::make_buffer<level_zero, float>({memory, owner}, context, q.fill(values, 1.0F, 64));
    CHECK(y.size() == 64 && sycl::get_native<level_zero>(y) == memory);
    const std::vector<float> twos(64, 2.0F);
    sycl::buffer<float> x(twos.begin(), twos.end());
    for (const sycl::kernel &each : {kernel, bundle.ext_oneapi_get_kernel("saxpy")})
      q.submit([&](sycl::handler &h) {
         h.set_args(10.0F, sycl::accessor(x, h), sycl::accessor(y, h));
         h.parallel_for(sycl::range<1>(64), each);
       }).wait();
    // The buffer works in the allocation itself, and what the host writes goes back there.
    CHECK(values[0] == 41 && values[63] == 41);
    sycl::host_accessor{y}[63] += 1;

    const auto keep = ownership::keep;
    CHECK_THROWS([&] { (sycl::make_buffer<level_zero, float>({values + 1, keep}, context)); },
                 sycl::errc::invalid, {"starts no allocation", "zeMemAllocDevice"});
    const sycl::context other(q.get_device());
    CHECK_THROWS([&] { (sycl::make_buffer<level_zero, float>({memory, keep}, other)); },
                 sycl::errc::invalid, {"starts no allocation"});
    CHECK_THROWS([&] { sycl::make_kernel<level_zero>({bundle, function, keep}, other); },
                 sycl::errc::invalid, {"another context"});
    const auto two = sycl::join<executable>({bundle, sycl::get_kernel_bundle<executable>(context)});
    CHECK_THROWS([&] { sycl::make_kernel<level_zero>({two, function, keep}, context); },
                 sycl::errc::invalid, {"its module alone"});
    if (owner == keep) {
      // Only its event is waited for, which leaves the command among the queue's latest.
      q.submit([&](sycl::handler &h) {
         h.set_args(0.0F, sycl::accessor(x, h), sycl::accessor(x, h));
         h.parallel_for(sycl::range<1>(64), kernel);
       }).wait();
    }
  }
  if (owner == ownership::transfer) return;
  CHECK(values[0] == 41 && values[63] == 42);
  CHECK(zeKernelDestroy(function) == ZE_RESULT_SUCCESS);
  CHECK(zeModuleDestroy(module) == ZE_RESULT_SUCCESS);
  CHECK(zeMemFree(native, memory) == ZE_RESULT_SUCCESS);
}

} // namespace

int main(int, char **argv) {
  std::ifstream file(argv[1], std::ios::binary);
  const std::vector<uint8_t> spirv(std::istreambuf_iterator<char>(file), {});
  const sycl::device device;
  sycl::queue q = share_queues(sycl::queue(sycl::context(device), device));
  for (const ownership owner : {ownership::keep, ownership::transfer})
    share_code_and_memory(q, spirv, owner);
  std::puts("ok");
}
