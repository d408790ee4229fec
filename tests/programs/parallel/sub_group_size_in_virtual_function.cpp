// A virtual function has the sub-groups of the kernel that calls it, whichever made the object.
// compilers: oxsycl-c++
// backends: native_cpu cuda
// flags: -g
#include "../../support/device_array.hpp"

#include <new>

namespace syclexp = sycl::ext::oneapi::experimental;

struct adder {
  SYCL_EXT_ONEAPI_FUNCTION_PROPERTY(syclexp::indirectly_callable)
  virtual unsigned sum(sycl::sub_group g, unsigned x) const {
    return sycl::reduce_over_group(g, x, sycl::plus<>()) + sycl::permute_group_by_xor(g, x, 1);
  }
};

template <unsigned Size> void call(sycl::queue &q, const adder *object) {
  const test::kernel_checks checks(q);
  q.parallel_for(sycl::nd_range<1>(64, 64),
                 syclexp::properties{syclexp::sub_group_size<Size>, syclexp::assume_indirect_calls},
                 [=, expect = checks.get()](sycl::nd_item<1> it) {
                   const unsigned me = it.get_local_id(0), index = me / Size;
                   if (index % 2 == 1)
                     expect(object->sum(it.get_sub_group(), me) ==
                            Size * (2 * index * Size + Size - 1) / 2 + (me ^ 1));
                 });
  checks.verify();
}

int main() {
  sycl::queue q;
  auto *object = sycl::malloc_device<adder>(1, q);
  q.single_task([=] { new (object) adder; }).wait();
  call<8>(q, object);
  call<16>(q, object);
  call<32>(q, object);
  sycl::free(object, q);
  std::puts("ok");
}
