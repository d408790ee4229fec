// Every way to make a buffer, to view it and to say where its contents go.
#include "../../support/check.hpp"

#include <iterator>
#include <list>
#include <numeric>
#include <sstream>

using ints = std::vector<int>;
sycl::queue *queue;

template <class Buffer> void add_ten(Buffer &buf) {
  queue->submit([&](sycl::handler &h) {
    sycl::accessor<int> data(buf, h);
    h.parallel_for(data.size(), [=](sycl::item<1> i) { data[i] += 10; });
  });
}

template <class Buffer> ints contents(Buffer &buf) {
  const sycl::host_accessor data(buf, sycl::read_only);
  return {data.begin(), data.end()};
}

template <class T> struct Tracking : std::allocator<T> {
  int *live = nullptr;
  Tracking() = default;
  template <class U> Tracking(const Tracking<U> &other) : live(other.live) {}
  template <class U> struct rebind {
    using other = Tracking<U>;
  };
  T *allocate(std::size_t n) { return ++*live, std::allocator<T>::allocate(n); }
  void deallocate(T *p, std::size_t n) { --*live, std::allocator<T>::deallocate(p, n); }
};

/// Runs a kernel over a buffer of {1, 2}, after `prepare`, and gives the host memory at the end.
template <class Prepare> ints after(Prepare prepare) {
  ints data{1, 2};
  {
    sycl::buffer buf(data);
    prepare(buf);
    add_ten(buf);
  }
  return data;
}

void destinations() {
  const ints before{1, 2}, changed{11, 12};
  CHECK(after([](auto &) {}) == changed);
  CHECK(after([](auto &buf) { buf.set_write_back(false); }) == before);
  CHECK(after([](auto &buf) { buf.set_final_data(); }) == before);
  ints raw(2), inserted;
  CHECK(after([&](auto &buf) { buf.set_final_data(raw.data()); }) == before && raw == changed);
  after([&](auto &buf) { buf.set_final_data(std::back_inserter(inserted)); });
  CHECK(inserted == changed);
  std::shared_ptr<int[]> shared(new int[2]());
  after([&](auto &buf) { buf.set_final_data(std::weak_ptr<int[]>(shared)); });
  CHECK(shared[1] == 12);
  after([&](auto &buf) {
    buf.set_final_data(std::weak_ptr<int[]>(shared));
    shared.reset();
  });
}

void sources() {
  const ints constant{1, 2}, changed{11, 12};
  {
    sycl::buffer<int> buf(constant.data(), 2);
    add_ten(buf);
    CHECK(contents(buf) == changed);
    sycl::buffer<const int> readable(constant.data(), 2);
    CHECK(contents(readable) == constant);
  }
  CHECK(constant[0] == 1);

  std::list<int> list{1, 2};
  std::istringstream text("1 2");
  sycl::buffer copied(list.begin(), list.end());
  sycl::buffer<int> parsed{std::istream_iterator<int>(text), std::istream_iterator<int>()};
  list.clear();
  add_ten(copied);
  add_ten(parsed);
  CHECK(contents(copied) == changed && contents(parsed) == changed);

  std::shared_ptr<int[]> shared(new int[2]{1, 2});
  {
    std::mutex mutex;
    sycl::buffer<int> buf(
        shared, 2,
        {sycl::property::buffer::use_mutex(mutex), sycl::property::buffer::use_host_ptr()});
    CHECK(buf.get_property<sycl::property::buffer::use_mutex>().get_mutex_ptr() == &mutex);
    CHECK(shared.use_count() > 1 && &buf.get_host_access()[0] == shared.get());
    add_ten(buf);
  }
  CHECK(shared[1] == 12 && shared.use_count() == 1);

  // A buffer that is bound to one context still serves another.
  const sycl::context other(queue->get_device());
  sycl::buffer<int> bound(constant.begin(), constant.end(),
                          sycl::property::buffer::context_bound(other));
  add_ten(bound);
  CHECK(contents(bound) == changed &&
        bound.get_property<sycl::property::buffer::context_bound>().get_context() == other);

  int live = 0;
  {
    Tracking<int> allocator;
    allocator.live = &live;
    sycl::buffer buf(constant.begin(), constant.end(), allocator);
    CHECK(live == 1 && contents(buf) == constant &&
          buf.reinterpret<char>().get_allocator().live == &live);
  }
  CHECK(live == 0);
}

void views() {
  const std::size_t half = queue->get_device().get_info<sycl::info::device::mem_base_addr_align>();
  ints data(2 * half);
  std::iota(data.begin(), data.end(), 0);
  {
    sycl::buffer<int, 2> grid(data.data(), {2, half});
    auto flat = grid.reinterpret<int, 1>();
    sycl::buffer<int> upper(flat, half, half);
    CHECK(upper.is_sub_buffer() && !flat.is_sub_buffer() && upper != flat && upper.size() == half);
    CHECK(flat == grid.reinterpret<int, 1>() &&
          upper.reinterpret<char>().size() == half * sizeof(int));
    add_ten(upper);
    add_ten(flat);
    CHECK(grid.get_host_access()[1][1] == int(half) + 21);
    // Discarding a part must not lose the rest.
    queue->fill(sycl::accessor(upper, sycl::write_only, sycl::no_init), 7);
    add_ten(upper);
  }
  CHECK(data[half - 1] == int(half) + 9 && data[half] == 17 && data.back() == 17);
}

void images() {
  std::uint8_t texels[2][2][4] = {};
  const auto format = sycl::image_format::b8g8r8a8_unorm;
  {
    sycl::unsampled_image<2> image(texels, format, {2, 2});
    CHECK(image.byte_size() == 16 && image.get_pitch()[0] == 8);
    queue->submit([&](sycl::handler &h) {
      auto out =
          image.get_access<sycl::float4, sycl::access_mode::write, sycl::image_target::host_task>(
              h);
      h.host_task([=] { out.write(sycl::int2(1, 0), sycl::float4(2.f, 0.2f, -1.f, 1.f)); });
    });
    CHECK(image.get_host_access<sycl::float4>().read(sycl::int2(1, 0))[0] == 1);
  }
  CHECK(texels[0][1][0] == 0 && texels[0][1][1] == 51 && texels[0][1][2] == 255);
  const sycl::image_sampler sampler{sycl::addressing_mode::repeat,
                                    sycl::coordinate_normalization_mode::normalized,
                                    sycl::filtering_mode::linear};
  sycl::sampled_image<2> image(texels, format, sampler, {2, 2});
  const auto view = image.get_host_access<sycl::float4>();
  CHECK(view.read(sycl::float2(0.f, 0.25f))[0] == 0.5f &&
        view.read(sycl::float2(-0.25f, 1.25f))[0] == 1);
}

int main() {
  sycl::queue q;
  queue = &q;
  destinations();
  sources();
  views();
  images();
  std::puts("ok");
}
