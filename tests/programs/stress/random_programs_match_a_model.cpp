// Seeded random programs, on several threads and every device, give what a sequential model gives.
// Usage: random_programs_match_a_model [count [first seed]]
// compilers: oxsycl-c++
// backends: native_cpu
// env: ONEAPI_DEVICE_SELECTOR=*:*
#include "check.hpp"
#include "usm_model.hpp"

#include <algorithm>
#include <mutex>
#include <optional>
#include <random>
#include <thread>
#include <vector>

namespace {

using model::agree, model::mix, model::word;
constexpr size_t blocks = 4;
constexpr size_t buffer_count = 3;
std::vector<sycl::device> devices;
// In words. Every device takes sub-buffers that start at a multiple of it.
size_t block = 1;

struct view {
  sycl::buffer<word> buffer;
  word *model;
  size_t size;
};

class program {
public:
  explicit program(unsigned seed)
      : seed_(seed), random_(seed), usm_(seed, devices[pick(devices.size())]) {
    for (size_t i = 0; i < buffer_count; ++i) {
      for (size_t j = 0; j < blocks * block; ++j) model_[i].push_back(random_());
      memory_[i] = model_[i];
      const sycl::range<1> size(blocks * block);
      if (pick(2)) {
        buffers_.emplace_back(memory_[i].data(), size);
      } else {
        buffers_.emplace_back(static_cast<const word *>(memory_[i].data()), size);
        buffers_.back().set_final_data(memory_[i].data());
      }
    }
    for (size_t i = 2 + pick(3); i > 0; --i) queues_.push_back(new_queue());
  }

  void run() {
    word total = 0;
    {
      sycl::buffer<word> counter(&total, 1);
      std::vector<std::thread> threads;
      for (size_t i = pick(3); i > 0; --i) threads.emplace_back([&] { take_turns(counter); });
      take_turns(counter);
      for (std::thread &thread : threads) thread.join();
    }
    agree(total == increments_, seed_, "an unordered increment was lost");
    usm_.finish();
    buffers_.clear();
    for (size_t i = 0; i < buffer_count; ++i) agree(memory_[i] == model_[i], seed_, "write-back");
    sycl::event::wait_and_throw(events_);
  }

private:
  size_t pick(size_t bound) { return random_() % bound; }

  sycl::queue new_queue() {
    const sycl::device &device = devices[pick(devices.size())];
    return pick(2) ? sycl::queue(device, sycl::property::queue::in_order{}) : sycl::queue(device);
  }

  view any_view(size_t index) {
    if (pick(2)) return {buffers_[index], model_[index].data(), blocks * block};
    const size_t first = pick(blocks), size = (1 + pick(blocks - first)) * block;
    return {{buffers_[index], first * block, size}, &model_[index][first * block], size};
  }

  // The lock gives submissions the order that the model follows. All else races.
  void take_turns(sycl::buffer<word> &counter) {
    for (int turn = 0; turn < 6; ++turn) {
      std::unique_lock lock(mutex_);
      std::optional<sycl::host_accessor<word>> held;
      if (pick(3) == 0) {
        view target = any_view(pick(buffer_count));
        held.emplace(target.buffer);
        agree(std::equal(held->begin(), held->end(), target.model), seed_, "a host accessor");
        (*held)[0] = target.model[0] = random_();
      }
      for (size_t i = 1 + pick(4); i > 0; --i) submit();
      // Commands on buffers may wait for those on USM, though they share no data.
      for (size_t i = pick(5); i > 0; --i)
        if (const sycl::event event = usm_.step(); pick(4) == 0) events_.push_back(event);
      if (pick(8) == 0) queues_[pick(queues_.size())] = new_queue();
      sycl::queue queue = queues_[pick(queues_.size())];
      sycl::event event = events_[pick(events_.size())];
      const size_t afterwards = pick(6);
      increments_ += afterwards >= 3;
      lock.unlock();

      held.reset();
      if (afterwards == 0) queue.wait_and_throw();
      if (afterwards == 1) event.wait();
      if (afterwards >= 3)
        queue.submit([&](sycl::handler &h) {
          sycl::accessor count(counter, h);
          h.single_task([=] { ++count[0]; });
        });
    }
  }

  void submit() {
    const size_t index = pick(buffer_count);
    view to = any_view(index), from = any_view((index + 1 + pick(buffer_count - 1)) % buffer_count);
    std::vector<sycl::event> before;
    for (size_t i = events_.empty() ? 0 : pick(3); i > 0; --i)
      before.push_back(events_[pick(events_.size())]);
    sycl::queue &queue = queues_[pick(queues_.size())];
    const size_t kind = pick(8);
    const sycl::event event =
        kind == 7 ? queue.ext_oneapi_submit_barrier(before) : queue.submit([&](sycl::handler &h) {
          h.depends_on(before);
          command(h, kind, to, from, before);
        });
    // Most events are dropped at once, which lets the runtime go without native events.
    if (events_.empty() || pick(3) == 0) events_.push_back(event);
  }

  void command(sycl::handler &h, size_t kind, view &to, view &from,
               const std::vector<sycl::event> &before) {
    const word salt = random_();
    const size_t size = to.size, period = from.size;
    const auto expect = [&](size_t count, auto value) {
      for (size_t i = 0; i < count; ++i) to.model[i] = value(to.model[i], from.model[i % period]);
    };
    if (kind <= 1) {
      sycl::accessor out(to.buffer, h);
      sycl::accessor in(from.buffer, h, sycl::read_only);
      h.parallel_for(size, [=](size_t i) { out[i] = mix(out[i], in[i % period], salt); });
      expect(size, [=](word old, word source) { return mix(old, source, salt); });
    } else if (kind == 2) {
      sycl::accessor out(to.buffer, h, sycl::write_only, sycl::no_init);
      sycl::accessor in(from.buffer, h, sycl::read_only);
      h.parallel_for(size, [=](size_t i) { out[i] = in[i % period] ^ salt; });
      expect(size, [=](word, word source) { return source ^ salt; });
    } else if (kind == 3) {
      sycl::accessor out(to.buffer, h, sycl::read_write_host_task);
      sycl::accessor in(from.buffer, h, sycl::read_only_host_task);
      h.host_task([=, seed = seed_] {
        for (const sycl::event &event : before)
          agree(event.get_info<sycl::info::event::command_execution_status>() ==
                    sycl::info::event_command_status::complete,
                seed, "a host task ran before its dependency");
        for (size_t i = 0; i < size; ++i) out[i] = mix(out[i], in[i % period], salt);
      });
      expect(size, [=](word old, word source) { return mix(old, source, salt); });
    } else if (kind == 4) {
      const sycl::range<1> count(1 + pick(size));
      h.fill(sycl::accessor(to.buffer, h, count, sycl::write_only), salt);
      expect(count[0], [=](word, word) { return salt; });
    } else if (kind == 5) {
      const sycl::range<1> count(std::min(size, period));
      h.copy(sycl::accessor(from.buffer, h, count, sycl::read_only),
             sycl::accessor(to.buffer, h, count, sycl::write_only));
      expect(count[0], [=](word, word source) { return source; });
    } else {
      h.update_host(sycl::accessor(from.buffer, h, sycl::read_only));
    }
  }

  unsigned seed_;
  std::mt19937 random_;
  model::usm_program usm_;
  std::mutex mutex_;
  std::vector<word> model_[buffer_count], memory_[buffer_count];
  std::vector<sycl::buffer<word>> buffers_;
  std::vector<sycl::queue> queues_;
  std::vector<sycl::event> events_;
  word increments_ = 0;
};

} // namespace

int main(int argc, char **argv) {
  const unsigned count = argc > 1 ? std::stoul(argv[1]) : 300;
  const unsigned first = argc > 2 ? std::stoul(argv[2]) : 0;
  for (const sycl::device &device : sycl::device::get_devices()) {
    if (!sycl::is_compatible(sycl::get_kernel_ids(), device)) continue;
    devices.push_back(device);
    const size_t bits = device.get_info<sycl::info::device::mem_base_addr_align>();
    block = std::max(block, bits / 8 / sizeof(word));
  }
  for (unsigned seed = first; seed < first + count; ++seed) program(seed).run();
  std::printf("%u programs on %zu devices\nok\n", count, devices.size());
}
