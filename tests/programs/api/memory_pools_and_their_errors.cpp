// The queries and properties of memory pools, misuse, command graphs, and use after `main`.
#include "check.hpp"

#include <memory>

static_assert(SYCL_EXT_ONEAPI_ASYNC_MEMORY_ALLOC == 1);

namespace {

namespace syclexp = sycl::ext::oneapi::experimental;
namespace pool_property = syclexp::property::memory_pool;
using sycl::errc;
using sycl::usm::alloc;

int read(sycl::queue &q, const int *data) {
  int value = -1;
  q.copy(data, &value, 1).wait();
  return value;
}

void default_pools(sycl::queue &q) {
  const sycl::context context = q.get_context();
  const sycl::device device = q.get_device();
  for (const auto &[kind, aspect] : {std::pair(alloc::device, sycl::aspect::usm_device_allocations),
                                     std::pair(alloc::shared, sycl::aspect::usm_shared_allocations),
                                     std::pair(alloc::host, sycl::aspect::usm_host_allocations)}) {
    if (!device.has(aspect)) continue;
    const auto get = [&, kind = kind] {
      return kind == alloc::host ? context.ext_oneapi_get_default_memory_pool(kind)
                                 : context.ext_oneapi_get_default_memory_pool(device, kind);
    };
    get().increase_threshold_to(4096);
    const syclexp::memory_pool pool = get();
    CHECK(pool == get() && pool != syclexp::memory_pool(q, kind));
    CHECK(std::hash<syclexp::memory_pool>()(pool) == std::hash<syclexp::memory_pool>()(get()));
    CHECK(pool.get_threshold() == 4096 && pool.get_alloc_kind() == kind);
    CHECK(pool.get_context() == context);
    CHECK(pool.get_device() == (kind == alloc::host ? context.get_devices()[0] : device));
    char *data = static_cast<char *>(syclexp::async_malloc(q, kind, 1000));
    CHECK(pool.get_used_size_current() == 1000 && pool.get_reserved_size_current() >= 1000);
    CHECK(sycl::get_pointer_type(data + 999, context) == kind);
    CHECK_THROWS([&] { q.memset(data, 0, 1001); }, errc::invalid, {"only 1000"});
    syclexp::async_free(q, data);
    CHECK(sycl::get_pointer_type(data, context) == alloc::unknown);
    q.wait();
    CHECK(pool.get_used_size_current() == 0 && pool.get_reserved_size_current() >= 1000);
  }
}

void zeroed(sycl::queue &q) {
  const syclexp::memory_pool pool(
      q, alloc::device,
      syclexp::properties{pool_property::zero_init(), pool_property::read_only()});
  for (int i = 0; i < 2; ++i) {
    int *data = static_cast<int *>(syclexp::async_malloc_from_pool(q, 400, pool));
    CHECK(read(q, data) == 0 && read(q, data + 99) == 0);
    q.fill(data, 9, 100);
    syclexp::async_free(q, data);
  }
}

void misuse(sycl::queue &q) {
  const sycl::context context = q.get_context();
  const sycl::device device = q.get_device();
  const syclexp::memory_pool pool(q, alloc::device);
  CHECK_THROWS([&] { syclexp::memory_pool(context, alloc::device); }, errc::invalid, {"device"});
  CHECK_THROWS([&] { syclexp::memory_pool(context, device, alloc::host); }, errc::invalid,
               {"host"});
  CHECK_THROWS([&] { syclexp::memory_pool(q, alloc::device, {syclexp::maximum_size{SIZE_MAX}}); },
               errc::memory_allocation, {"maximum size"});
  CHECK_THROWS([&] { syclexp::async_malloc(q, alloc::unknown, 8); }, errc::invalid, {"ask for"});
  CHECK_THROWS([&] { syclexp::async_malloc_from_pool(q, SIZE_MAX, pool); }, errc::memory_allocation,
               {"bytes"});
  CHECK(syclexp::async_malloc(q, alloc::device, 0) == nullptr);
  syclexp::async_free(q, nullptr);

  const sycl::queue foreign(sycl::context(device), device);
  char *data = static_cast<char *>(syclexp::async_malloc_from_pool(q, 256, pool));
  void *ordinary = sycl::malloc_device(8, q);
  CHECK_THROWS([&] { syclexp::async_malloc_from_pool(foreign, 8, pool); }, errc::invalid,
               {"own context"});
  CHECK_THROWS([&] { syclexp::async_free(foreign, data); }, errc::invalid, {"another context"});
  CHECK_THROWS([&] { syclexp::async_free(q, data + 1); }, errc::invalid, {"not the start"});
  CHECK_THROWS([&] { syclexp::async_free(q, ordinary); }, errc::invalid, {"ordinary USM"});
  CHECK_THROWS([&] { syclexp::memory_pool(context, data, 256); }, errc::invalid, {"ordinary USM"});
  syclexp::async_free(q, data);
  CHECK_THROWS([&] { syclexp::async_free(q, data); }, errc::invalid, {"freed already"});
  CHECK_THROWS([&] { sycl::free(data, q); }, errc::invalid, {"freed already"});
  sycl::free(ordinary, q);

  sycl::free(syclexp::async_malloc_from_pool(q, 256, pool), q);
  CHECK(pool.get_reserved_size_current() == 0);
  const auto two_commands = [&](sycl::handler &h) {
    syclexp::async_malloc_from_pool(h, 256, pool);
    h.single_task([] {});
  };
  CHECK_THROWS([&] { q.submit(two_commands); }, errc::invalid, {"one command"});
  CHECK(pool.get_used_size_current() == 0);
}

void graphs(sycl::queue &q) {
  const syclexp::memory_pool pool(q, alloc::device, {pool_property::zero_init()});
  int *result = static_cast<int *>(syclexp::async_malloc(q, alloc::device, sizeof(int)));
  int *counter = nullptr;
  const auto record = [&] {
    syclexp::command_graph graph(q);
    graph.begin_recording(q);
    counter = static_cast<int *>(syclexp::async_malloc_from_pool(q, sizeof(int), pool));
    q.single_task([=] { *result = ++*counter; });
    CHECK_THROWS([&] { syclexp::async_free(q, result); }, errc::invalid, {"one graph"});
    graph.end_recording();
    CHECK_THROWS([&] { syclexp::async_free(q, counter); }, errc::invalid, {"one graph"});
    CHECK_THROWS([&] { sycl::free(counter, q); }, errc::invalid, {"belongs to a graph"});
    graph.add([&](sycl::handler &h) { syclexp::async_free(h, counter); },
              {syclexp::property::node::depends_on_all_leaves()});
    CHECK(graph.get_nodes().front().get_type() == syclexp::node_type::async_malloc);
    CHECK(graph.get_nodes().back().get_type() == syclexp::node_type::async_free);
    return graph.finalize();
  };
  {
    const auto executable = record();
    CHECK(executable.get_required_mem_size() == sizeof(int));
    CHECK(pool.get_reserved_size_current() == 0);
    for (int i = 0; i < 3; ++i) syclexp::execute_graph(q, executable);
    CHECK(read(q, result) == 3);
  }
  CHECK(sycl::get_pointer_type(counter, q.get_context()) == alloc::unknown);
  syclexp::async_free(q, result);
}

// A context's handler is destroyed with the context, which its default pool must not prevent.
void default_pool_ends_with_its_context(const sycl::device &device) {
  const auto token = std::make_shared<int>();
  {
    const sycl::context context(device, [token](const sycl::exception_list &) {});
    sycl::queue q(context, device, sycl::property::queue::in_order());
    context.ext_oneapi_get_default_memory_pool(device, alloc::device).increase_threshold_to(4096);
    syclexp::async_free(q, syclexp::async_malloc(q, alloc::device, 64));
    q.wait();
  }
  CHECK(token.use_count() == 1);
}

struct used_after_main {
  sycl::queue q{sycl::property::queue::in_order()};
  syclexp::memory_pool pool{q, alloc::device};

  ~used_after_main() { // NOLINT(bugprone-exception-escape): an exception fails the test
    int *data = static_cast<int *>(syclexp::async_malloc_from_pool(q, sizeof(int), pool));
    q.fill(data, 4, 1);
    CHECK(read(q, data) == 4);
    syclexp::async_free(q, data);
    std::puts("ok");
  }
} statics;

} // namespace

int main() {
  sycl::queue &q = statics.q;
  CHECK(q.get_device().has(sycl::aspect::ext_oneapi_async_memory_alloc));
  default_pools(q);
  zeroed(q);
  misuse(q);
  graphs(q);
  default_pool_ends_with_its_context(q.get_device());
}
