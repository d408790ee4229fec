// Each of SPIR-V's work-group reductions and scans covers the whole group.
#include "device_array.hpp"

/// Values in no order, some of them negative if the type allows it.
template <class T> T input(int index) { return static_cast<T>((index * 37 + 11) % 101 - 50); }

template <class T, class Op> bool folds_right(const sycl::group<1> &group, Op op) {
  const int me = static_cast<int>(group.get_local_linear_id());
  T before = sycl::known_identity_v<Op, T>, total = before;
  for (int other = 0; other < static_cast<int>(group.get_local_linear_range()); ++other) {
    if (other == me) before = total;
    total = op(total, input<T>(other));
  }
  const T x = input<T>(me);
  const T reduced = sycl::reduce_over_group(group, x, op);
  const T inclusive = sycl::inclusive_scan_over_group(group, x, op);
  const T exclusive = sycl::exclusive_scan_over_group(group, x, op);
  return reduced == total && inclusive == op(before, x) && exclusive == before;
}

template <class T> void check_type(sycl::queue &q) {
  const test::kernel_checks checks(q);
  for (const std::size_t size : {1, 37, 256}) {
    q.parallel_for(sycl::nd_range<1>(2 * size, size), [expect = checks.get()](auto item) {
      expect(folds_right<T>(item.get_group(), sycl::plus<T>()));
      expect(folds_right<T>(item.get_group(), sycl::minimum<T>()));
      expect(folds_right<T>(item.get_group(), sycl::maximum<T>()));
    });
  }
  checks.verify();
}

int main() {
  sycl::queue q;
  check_type<int>(q);
  check_type<unsigned long>(q);
  check_type<float>(q);
  std::puts("ok");
}
