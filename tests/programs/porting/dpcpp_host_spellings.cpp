// Host code that DPC++ accepts. It includes no standard header, and no header of a backend.
#include <sycl/sycl.hpp>

#include "../../support/check.hpp"

namespace oneapi = sycl::ext::oneapi;
namespace syclex = oneapi::experimental;

static_assert(__SYCL_COMPILER_VERSION >= 20251010 && __LIBSYCL_MAJOR_VERSION == 8);
static_assert(__SYCL_UNNAMED_LAMBDA__ == 1);
#ifdef __INTEL_LLVM_COMPILER
#error "this macro turns on code that only Intel's compiler builds"
#endif

void standard_headers_come_along() {
  std::recursive_mutex mutex;
  const std::unique_lock<std::recursive_mutex> held(mutex);
  std::vector<int> values{INT_MAX, 2, 1};
  std::sort(values.begin(), values.end());
  std::ostringstream text;
  std::copy(values.begin(), values.end() - 1, std::ostream_iterator<int>(text, " "));
  CHECK(text.str() == "1 2 " && std::accumulate(values.begin(), values.end() - 1, 0) == 3);
  static_assert(std::chrono::milliseconds(std::chrono::seconds(2)).count() == 2000);
  static_assert(std::variant<int, float>(FLT_MAX).index() == 1);
  static_assert(std::atomic<int>::is_always_lock_free);
  static_assert(std::is_same_v<std::map<int, char>::key_type, std::set<int>::key_type>);
}

void backends_have_names(const sycl::device &dev) {
  std::ostringstream text;
  text << sycl::backend::opencl << ' ' << sycl::backend::ext_oneapi_level_zero << ' '
       << sycl::backend::ext_oneapi_hip;
  CHECK(text.str() == "opencl ext_oneapi_level_zero ext_oneapi_hip");

  const auto handle = [&] { return sycl::get_native<sycl::backend::ext_oneapi_level_zero>(dev); };
  if (dev.get_backend() == sycl::backend::ext_oneapi_level_zero) {
    CHECK(sycl::make_device<sycl::backend::ext_oneapi_level_zero>(handle()) == dev);
    const std::string name = dev.get_platform().get_info<sycl::info::platform::name>();
    CHECK(name.find("Level-Zero") != std::string::npos);
  } else {
    CHECK_THROWS(handle, sycl::errc::backend_mismatch, {"get_backend"});
  }
}

void absent_hardware_answers_no(const sycl::device &dev) {
  using sycl::aspect;
  for (const aspect absent :
       {aspect::ext_intel_matrix, aspect::ext_intel_esimd, aspect::ext_intel_legacy_image,
        aspect::ext_oneapi_srgb, aspect::ext_oneapi_bindless_images})
    CHECK(!dev.has(absent) && !dev.get_platform().has(absent));
  static_assert(!sycl::is_backend_active<sycl::backend::ext_oneapi_hip>::value);
  CHECK(dev.get_backend() != sycl::backend::ext_oneapi_hip);
}

void nodes_take_a_property_list(const sycl::queue &q) {
  namespace property = syclex::property::node;
  syclex::command_graph graph(q);
  const std::vector<syclex::node> before{graph.add(), graph.add()};
  sycl::property_list copy;
  {
    const sycl::property_list list{property::depends_on(before)};
    copy = list;
  }
  const syclex::node joined = graph.add(copy);
  CHECK(joined.get_predecessors() == before);
  const sycl::property_list after_leaves{property::depends_on_all_leaves()};
  CHECK(graph.add(after_leaves).get_predecessors() == std::vector{joined});
  CHECK(graph.add(sycl::property_list()).get_predecessors().empty());

  const sycl::property_list mixed{property::depends_on(joined),
                                  sycl::property::buffer::context_bound(q.get_context())};
  CHECK(graph.add(mixed).get_predecessors() == std::vector{joined});
  CHECK(mixed.get_property<sycl::property::buffer::context_bound>().get_context() ==
        q.get_context());
}

// oneDPL needs this.
static_assert(sizeof(sycl::queue) == 2 * sizeof(void *));

void queues_take_hints() {
  using discard_events = oneapi::property::queue::discard_events;
  const sycl::property_list hints{sycl::property::queue::in_order(), discard_events(),
                                  sycl::ext::intel::property::queue::no_immediate_command_list()};
  CHECK(hints.has_property<discard_events>());
  CHECK(!hints.has_property<sycl::ext::intel::property::queue::immediate_command_list>());
  sycl::queue q(hints);
  int from = 7, to = 0;
  q.memcpy(&to, &from, sizeof to).wait();
  CHECK(q.is_in_order() && to == 7 && !q.has_property<discard_events>());
}

template <class Events> struct future {
  Events events;
  operator Events() const { return events; }
};

void what_converts_to_events_is_a_dependency() {
  sycl::queue q;
  std::mutex gate;
  int first = 0, copies[3] = {};
  gate.lock();
  const future<sycl::event> one{q.submit([&](sycl::handler &h) {
    h.host_task([&] {
      const std::scoped_lock open(gate);
      first = 7;
    });
  })};
  const future<std::vector<sycl::event>> many{{sycl::event(), one}};
  q.memcpy(copies, &first, sizeof first, one);
  q.memcpy(copies + 1, &first, sizeof first, many);
  q.submit([&](sycl::handler &h) {
    h.depends_on(one);
    h.memcpy(copies + 2, &first, sizeof first);
  });
  CHECK(copies[0] == 0 && copies[1] == 0 && copies[2] == 0);
  gate.unlock();
  q.wait();
  CHECK(copies[0] == 7 && copies[1] == 7 && copies[2] == 7);
}

namespace own {
/// It adds one, which shows that the call below chose it.
template <class To, class From> To bit_cast(const From &from) {
  return sycl::bit_cast<std::uint16_t>(from) + 1;
}
std::uint16_t next_bits(sycl::half value) { return bit_cast<std::uint16_t>(value); }
} // namespace own

int main() {
  const sycl::queue q;
  standard_headers_come_along();
  backends_have_names(q.get_device());
  absent_hardware_answers_no(q.get_device());
  nodes_take_a_property_list(q);
  queues_take_hints();
  what_converts_to_events_is_a_dependency();
  CHECK(own::next_bits(1.0F) == 0x3c01);
  std::cout << "ok\n";
}
