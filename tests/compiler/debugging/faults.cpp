// Runs kernels of every kind. The argument names one access that is then made out of bounds, and
// the comment on that access's line names it too. With any other argument, the program is correct.
#include <sycl/sycl.hpp>

#include <cstdio>
#include <cstring>

namespace {

constexpr int items = 128, group_size = 32;
constexpr int table[5] = {2, 3, 5, 7, 11};
const char *fault = "";

int past(const char *name) { return std::strcmp(fault, name) == 0; }

// Each of these returns whether its results are right.
bool loops(sycl::queue &q, int *out) {
  const int usm = past("usm"), buffer = past("buffer"), array = past("array");
  const int constant = past("constant");
  sycl::buffer<int> values(items - 1);
  q.submit([&](sycl::handler &h) {
    const sycl::accessor all(values, h, sycl::write_only, sycl::no_init);
    h.parallel_for(items - 1, [=](sycl::id<1> i) {
      all[i + buffer] = 1; // buffer
    });
  });
  q.parallel_for(items, [=](std::size_t i) {
     int own[5] = {};
     for (std::size_t k = 0; k <= i; ++k) {
       own[k % 5 + array] += 1;           // array
       own[0] += table[k % 5 + constant]; // constant
     }
     out[i + usm] = own[0]; // usm
   }).wait();
  sycl::buffer<int> sum(1);
  q.submit([&](sycl::handler &h) {
    const sycl::accessor all(values, h, sycl::read_only);
    const auto total = sycl::reduction(sum, h, sycl::plus<>(),
                                       sycl::property::reduction::initialize_to_identity{});
    h.parallel_for(items - 1, total, [=](sycl::id<1> i, auto &each) { each += all[i]; });
  });
  return out[5] == 32 && sum.get_host_access()[0] == items - 1;
}

bool barriers(sycl::queue &q, int *out) {
  const int first = past("first"), before = past("before"), last = past("last");
  const int object = past("object"), kept = past("kept");
  // Together the accessors take all of the device's local memory that the objects leave.
  const std::size_t room = q.get_device().get_info<sycl::info::device::local_mem_size>();
  q.submit([&](sycl::handler &h) {
     const sycl::local_accessor<int> tile(group_size, h);
     const sycl::local_accessor<char> rest(room - 3 * sizeof(int) * group_size - 1, h);
     h.parallel_for(sycl::nd_range<1>(items, group_size), [=](sycl::nd_item<1> item) {
       const auto group = item.get_group();
       const int id = static_cast<int>(item.get_local_id(0));
       auto &one = *sycl::ext::oneapi::group_local_memory<int[group_size]>(group);
       auto &other = *sycl::ext::oneapi::group_local_memory<int[group_size]>(group);
       int own[group_size] = {};
       own[id] = id;
       tile[id + first] = id;                 // first
       (&rest[0])[id - before] = 1;           // before
       rest[rest.size() - 1 - id + last] = 1; // last
       one[id + object] = 2;                  // object
       other[id] = 3;
       sycl::group_barrier(group);
       const int mine = own[id + kept]; // kept
       const int sum = mine + tile[group_size - 1 - id] + rest[id] + one[0] + other[0];
       out[item.get_global_id(0)] = sycl::reduce_over_group(group, sum, sycl::plus<>());
     });
   }).wait();
  return out[0] == 37 * group_size && out[items - 1] == out[0];
}

} // namespace

int main(int, char **arguments) {
  fault = arguments[1];
  sycl::queue q;
  int *out = sycl::malloc_shared<int>(items, q);
  // The second round reuses the stacks and memory of the first.
  const bool right = loops(q, out) && barriers(q, out) && loops(q, out) && barriers(q, out);
  sycl::free(out, q);
  std::puts(right ? "ok" : "wrong");
}
