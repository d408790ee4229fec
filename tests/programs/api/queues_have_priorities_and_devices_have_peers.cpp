// Every device takes queue priorities, and answers questions about its peers.

// env: OXSYCL_NUM_THREADS=1
#include "../../support/check.hpp"

#include <thread>

static_assert(SYCL_EXT_ONEAPI_QUEUE_PRIORITY == 1 && SYCL_EXT_ONEAPI_PEER_ACCESS == 1);

namespace {

using namespace sycl::ext::oneapi::property::queue;
using shared_int = sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::device>;

template <class Priority> void queue_has(Priority priority) {
  static_assert(sycl::is_property_of_v<Priority, sycl::queue>);
  sycl::queue q(sycl::property_list{priority, priority, sycl::property::queue::in_order()});
  q.get_property<Priority>();
  CHECK(q.is_in_order() && q.has_property<priority_low>() + q.has_property<priority_normal>() +
                                   q.has_property<priority_high>() ==
                               1);
  int *cell = sycl::malloc_device<int>(1, q), found = 0;
  q.single_task([=] { *cell = 7; });
  q.copy(cell, &found, 1).wait_and_throw();
  CHECK(found == 7);
  sycl::free(cell, q);
}

// The native device has two workers here. Both are kept busy until all three queues are ready, and
// then one is let go.
void workers_take_high_priorities_first() {
  sycl::queue blockers, low(priority_low{}), normal, high(priority_high{});
  int *gates = sycl::malloc_shared<int>(7, blockers), *started = gates + 2, *count = gates + 3,
      *places = gates + 4;
  blockers.fill(gates, 0, 7).wait();
  for (int i = 0; i < 2; ++i)
    blockers.single_task([=] {
      ++shared_int(*started);
      while (shared_int(gates[i]).load() == 0) {
      }
    });
  while (shared_int(*started).load() < 2) std::this_thread::yield();
  for (sycl::queue *q : {&low, &normal, &high})
    q->single_task([count, place = places++] { *place = shared_int(*count)++; });
  shared_int{gates[0]}.store(1);
  // A thread that waits would run the command itself.
  while (shared_int(*count).load() < 3) std::this_thread::yield();
  shared_int{gates[1]}.store(1);
  for (sycl::queue *q : {&blockers, &low, &normal, &high}) q->wait_and_throw();
  CHECK(gates[4] == 2 && gates[5] == 1 && gates[6] == 0);
  sycl::free(gates, blockers);
}

void peer_access_agrees_with_its_query(const sycl::device &device) {
  CHECK(!device.ext_oneapi_can_access_peer(device));
  for (const sycl::device &peer : sycl::device::get_devices()) {
    if (device.ext_oneapi_can_access_peer(peer)) {
      device.ext_oneapi_enable_peer_access(peer);
      device.ext_oneapi_disable_peer_access(peer);
    } else {
      CHECK(!device.ext_oneapi_can_access_peer(peer,
                                               sycl::ext::oneapi::peer_access::atomics_supported));
      CHECK_THROWS([&] { device.ext_oneapi_enable_peer_access(peer); },
                   sycl::errc::feature_not_supported, {"ext_oneapi_can_access_peer"});
    }
    CHECK_THROWS([&] { device.ext_oneapi_disable_peer_access(peer); }, sycl::errc::invalid,
                 {"not enabled"});
  }
}

} // namespace

int main() {
  const sycl::queue q;
  CHECK(!q.has_property<priority_normal>() && !q.has_property<sycl::property::no_init>());
  queue_has(priority_low());
  queue_has(priority_normal());
  queue_has(priority_high());
  for (const sycl::property_list &conflict :
       {sycl::property_list{priority_low(), priority_high()},
        sycl::property_list{priority_low(), priority_normal()},
        sycl::property_list{priority_normal(), priority_high()}})
    CHECK_THROWS([&] { const sycl::queue refused(conflict); }, sycl::errc::invalid, {"priority"});
  if (q.get_backend() == sycl::backend::ext_oneapi_native_cpu) workers_take_high_priorities_first();
  peer_access_agrees_with_its_query(q.get_device());
  std::puts("ok");
}
