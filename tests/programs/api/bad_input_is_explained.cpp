// Each misuse throws the right errc with its cause, and leaves the queue and the data usable.
#include "../../support/check.hpp"

using sycl::errc;
using sycl::handler;

void launches(sycl::queue &q, sycl::buffer<int> &buf) {
  const auto launch = [&](std::size_t global, std::size_t local, std::size_t local_ints) {
    q.submit([&](handler &h) {
      sycl::accessor data(buf, h);
      sycl::local_accessor<int> scratch(local_ints, h);
      h.parallel_for(sycl::nd_range<1>(global, local), [=](sycl::nd_item<1> it) {
        if (it.get_global_id(0) == 0) data[0] += scratch[0] = 1;
      });
    });
  };
  const sycl::device dev = q.get_device();
  const std::size_t widest = dev.get_info<sycl::info::device::max_work_group_size>();
  const std::size_t room = dev.get_info<sycl::info::device::local_mem_size>();
  CHECK_THROWS([&] { launch(10, 4, 1); }, errc::nd_range, {"10", "4"});
  CHECK_THROWS([&] { launch(8, 0, 1); }, errc::nd_range, {});
  CHECK_THROWS([&] { launch(2 * widest, 2 * widest, 1); }, errc::nd_range,
               {std::to_string(2 * widest).c_str()});
  CHECK_THROWS([&] { launch(8, 4, room); }, errc::memory_allocation, {"local"});
  CHECK_THROWS([&] { launch(8, 4, SIZE_MAX / 4 + 2); }, errc::memory_allocation, {"local"});
  launch(8, 4, 1);

  const int negative = -1;
  CHECK_THROWS([&] { q.parallel_for(sycl::range<1>(negative), [](std::size_t) {}); },
               errc::nd_range, {"negative"});
  CHECK_THROWS([] { sycl::reduction(static_cast<int *>(nullptr), sycl::plus<>()); }, errc::invalid,
               {"null"});

  const auto with_local = [&](handler &h) {
    sycl::local_accessor<int> scratch(4, h);
    h.single_task([=] { scratch[0] = 1; });
  };
  CHECK_THROWS([&] { q.submit(with_local); }, errc::kernel_argument,
               {"local accessor", "nd_range"});
  q.submit([](handler &h) {
    const sycl::local_accessor<int> unused(4, h);
    h.single_task([] {});
  });
  const sycl::accessor unbound(buf);
  CHECK_THROWS([&] { q.single_task([=] { unbound[0] = -1; }); }, errc::kernel_argument,
               {"require"});
  const auto two_commands = [&](handler &h) {
    sycl::accessor data(buf, h);
    h.fill(data, -1);
    h.fill(data, -2);
  };
  CHECK_THROWS([&] { q.submit(two_commands); }, errc::invalid, {});
}

void buffers(sycl::queue &q, sycl::buffer<int> &buf) {
  CHECK_THROWS([&] { sycl::accessor(buf, sycl::range(4), sycl::id(5)); }, errc::invalid,
               {"past the end"});
  CHECK_THROWS([&] { sycl::host_accessor(buf, sycl::range(2), sycl::id(SIZE_MAX)); }, errc::invalid,
               {"past the end"});
  CHECK_THROWS([&] { sycl::accessor(buf, sycl::read_only, sycl::no_init); }, errc::invalid,
               {"no_init"});
  CHECK_THROWS([&] { buf.reinterpret<char>(sycl::range(31)); }, errc::invalid, {"bytes"});
  CHECK_THROWS([&] { sycl::buffer<int>(sycl::range(SIZE_MAX / 4 + 2)); }, errc::memory_allocation,
               {"too large"});
  CHECK_THROWS([&] { buf.get_property<sycl::property::buffer::use_mutex>(); }, errc::invalid,
               {"has_property"});

  sycl::buffer<int, 2> grid({8, 8});
  CHECK_THROWS([&] { sycl::buffer<int, 2>(grid, {0, 0}, {2, 4}); }, errc::invalid, {"contiguous"});
  CHECK_THROWS([&] { sycl::buffer<int, 2>(grid, {7, 0}, {2, 8}); }, errc::invalid,
               {"past the end"});
  sycl::buffer<int> odd(buf, 1, 2);
  CHECK_THROWS([&] { sycl::buffer<int>(odd, 0, 1); }, errc::invalid, {"itself a sub-buffer"});
  CHECK_THROWS([&] { q.submit([&](handler &h) { sycl::accessor(odd, h); }); }, errc::invalid,
               {"align"});
  CHECK_THROWS([&] { q.copy(sycl::accessor(grid, sycl::read_only), sycl::accessor(buf)); },
               errc::invalid, {});

  sycl::unsampled_image<1> image(sycl::image_format::r8g8b8a8_uint, 4);
  CHECK(!q.get_device().has(sycl::aspect::image));
  CHECK_THROWS(
      [&] {
        q.submit([&](handler &h) { image.get_access<sycl::uint4, sycl::access_mode::read>(h); });
      },
      errc::feature_not_supported, {"aspect::image"});
}

void objects(sycl::queue &q) {
  const sycl::device dev = q.get_device();
  CHECK_THROWS([] { sycl::queue([](const sycl::device &) { return -1; }); }, errc::runtime,
               {"device"});
  CHECK_THROWS([] { sycl::device(sycl::aspect_selector<sycl::aspect::cpu, sycl::aspect::gpu>()); },
               errc::runtime, {"device"});
  CHECK_THROWS(
      [] {
        sycl::device(
            [](const sycl::device &) -> int { throw sycl::exception(errc::platform, "mine"); });
      },
      errc::platform, {"mine"});
  CHECK_THROWS([] { sycl::context(std::vector<sycl::device>()); }, errc::invalid, {"device"});
  CHECK_THROWS([&] { (void)dev.has(sycl::bit_cast<sycl::aspect>(777)); }, errc::invalid, {"777"});
  CHECK_THROWS(
      [&] { dev.create_sub_devices<sycl::info::partition_property::partition_equally>(1); },
      errc::feature_not_supported, {"partition"});
  CHECK_THROWS(
      [&] { q.single_task([] {}).get_profiling_info<sycl::info::event_profiling::command_end>(); },
      errc::invalid, {"profiling"});

  sycl::queue moved = q;
  const sycl::queue taker = std::move(moved);
  CHECK_THROWS([&] { moved.wait(); }, errc::invalid, {"moved"}); // NOLINT(bugprone-use-after-move)

  int on_stack = 0;
  CHECK_THROWS([&] { sycl::free(&on_stack, q); }, errc::invalid, {});
  CHECK_THROWS([&] { sycl::get_pointer_device(&on_stack, q.get_context()); }, errc::invalid, {});
  CHECK_THROWS([&] { q.memcpy(nullptr, &on_stack, sizeof on_stack); }, errc::invalid, {"null"});
  CHECK_THROWS([&] { sycl::malloc(8, q, sycl::usm::alloc::unknown); }, errc::invalid, {});
  CHECK(sycl::aligned_alloc_device(24, 8, q) == nullptr);
}

int main() {
  sycl::queue q;
  int data[8] = {41};
  {
    sycl::buffer<int> buf(data, 8);
    launches(q, buf);
    buffers(q, buf);
    objects(q);
    q.wait_and_throw();
  }
  CHECK(data[0] == 42);
  std::puts("ok");
}
