// The USM half of the model test: matrices that are allocated in stream order, and commands on
// them that are ordered by nothing but the events they need.
#pragma once

#include "check.hpp"
#include "latch.hpp"

#include <array>
#include <deque>
#include <random>
#include <vector>

namespace model {

using word = unsigned;

constexpr word mix(word old, word source, word salt) { return old * 31 + source + salt; }

inline void agree(bool same, unsigned seed, const char *what) {
  if (!same) test::fail(__FILE__, __LINE__, "seed " + std::to_string(seed) + ": " + what);
}

class usm_program {
public:
  usm_program(unsigned seed, const sycl::device &device)
      : seed_(seed), random_(seed), queues_{sycl::queue(device), sycl::queue(device)} {
    if (pick(2)) queues_[1] = sycl::queue(device, sycl::property::queue::in_order{});
    if (pick(8) == 0) overlap();
    for (matrix &each : matrices_) allocate(each);
  }

  // Submits a command, and returns its event. Calls must not overlap.
  sycl::event step() {
    const size_t index = pick(count);
    matrix &to = matrices_[index], &from = matrices_[(index + 1 + pick(count - 1)) % count];
    switch (pick(7)) {
    case 0:
      return release(to), allocate(to);
    case 1:
      return copy_rectangle(to, from);
    case 2:
      return fill_rectangle(to, 1 + pick(side), 1 + pick(side));
    case 3:
      return download(from);
    case 4:
      return queues_[pick(2)].ext_oneapi_submit_barrier();
    default:
      return compute(to, from);
    }
  }

  void finish() {
    for (matrix &each : matrices_) download(each), release(each);
    for (result &each : results_) {
      if (pick(2)) continue;
      each.event.wait();
      agree(each.found == each.expected, seed_, "a copy to the host, after its event");
    }
    for (sycl::queue &queue : queues_) queue.wait_and_throw();
    for (const result &each : results_)
      agree(each.found == each.expected, seed_, "a copy to the host, after its queue");
  }

private:
  static constexpr size_t count = 4, side = 8, size = side * side;
  using contents = std::array<word, size>;

  struct use {
    sycl::event event;
    size_t queue;
  };
  struct matrix {
    word *data = nullptr;
    contents model{};
    std::vector<use> write, reads;
  };
  struct result {
    contents found, expected;
    sycl::event event;
  };

  size_t pick(size_t bound) { return random_() % bound; }

  // The first kernel ends only once the second has run, so the two must overlap.
  void overlap() {
    const test::latch latch(queues_[0]), warm_up(queues_[0]);
    warm_up.open(queues_[0]).wait();
    latch.hold(queues_[0]);
    latch.open(queues_[0]).wait();
    queues_[0].wait();
  }

  // An in-order queue is left to order its own commands.
  template <class Command> sycl::event submit(matrix *to, matrix *from, Command command) {
    const size_t queue = pick(3) / 2;
    const sycl::event event = queues_[queue].submit([&](sycl::handler &h) {
      const auto follow = [&](const std::vector<use> &uses) {
        for (const use &each : uses)
          if (each.queue != queue || !queues_[queue].is_in_order()) h.depends_on(each.event);
      };
      if (to) follow(to->write), follow(to->reads);
      if (from) follow(from->write);
      command(h);
    });
    if (to) to->write = {{event, queue}}, to->reads.clear();
    if (from) from->reads.push_back({event, queue});
    return event;
  }

  sycl::event allocate(matrix &to) {
    submit(&to, nullptr, [&](sycl::handler &h) {
      to.data = static_cast<word *>(sycl::ext::oneapi::experimental::async_malloc(
          h, sycl::usm::alloc::device, sizeof(contents)));
    });
    return fill_rectangle(to, side, side);
  }

  // Half the time nothing makes the next allocation wait for this one's users.
  void release(matrix &to) {
    submit(&to, nullptr,
           [&](sycl::handler &h) { sycl::ext::oneapi::experimental::async_free(h, to.data); });
    if (pick(2)) to.write.clear();
  }

  sycl::event compute(matrix &to, matrix &from) {
    const word salt = random_(), *in = from.data;
    word *out = to.data;
    for (size_t i = 0; i < size; ++i) to.model[i] = mix(to.model[i], from.model[i], salt);
    return submit(&to, &from, [=](sycl::handler &h) {
      h.parallel_for(size, [=](size_t i) { out[i] = mix(out[i], in[i], salt); });
    });
  }

  size_t corner(size_t width, size_t height) {
    const size_t row = pick(side - height + 1);
    return row * side + pick(side - width + 1);
  }

  sycl::event fill_rectangle(matrix &to, size_t width, size_t height) {
    const size_t start = corner(width, height);
    const word value = random_();
    for (size_t i = 0; i < width * height; ++i)
      to.model[start + i / width * side + i % width] = value;
    return submit(&to, nullptr, [&](sycl::handler &h) {
      h.ext_oneapi_fill2d(to.data + start, side, value, width, height);
    });
  }

  // The source is read with a pitch of its own.
  sycl::event copy_rectangle(matrix &to, matrix &from) {
    const size_t width = 1 + pick(side), height = 1 + pick(side);
    const size_t start = corner(width, height), pitch = width + pick(side - width + 1);
    for (size_t i = 0; i < width * height; ++i)
      to.model[start + i / width * side + i % width] = from.model[i / width * pitch + i % width];
    return submit(&to, &from, [&](sycl::handler &h) {
      h.ext_oneapi_copy2d(from.data, pitch, to.data + start, side, width, height);
    });
  }

  sycl::event download(matrix &from) {
    result &copy = results_.emplace_back(result{{}, from.model, {}});
    return copy.event = submit(nullptr, &from, [&](sycl::handler &h) {
             h.copy(from.data, copy.found.data(), size);
           });
  }

  unsigned seed_;
  std::mt19937 random_;
  sycl::queue queues_[2];
  matrix matrices_[count];
  // A deque, because copies write to its elements while it grows.
  std::deque<result> results_;
};

} // namespace model
