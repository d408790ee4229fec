// oneDPL's algorithms give what the standard library's do.
#include <oneapi/dpl/algorithm>
#include <oneapi/dpl/execution>
#include <oneapi/dpl/numeric>

#include "check.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

namespace dpl = oneapi::dpl;

int main() {
  const sycl::queue q;
  const auto policy = dpl::execution::make_device_policy(q);
  const auto is_odd = [](int value) { return value % 2 != 0; };
  // oneDPL has other kernels for what fits in one work-group.
  for (const int count : {100, 3000, 100003}) {
    std::vector<int> values(count), expected(count);
    for (int i = 0; i < count; ++i) values[i] = static_cast<int>(i * 2654435761U % 1999) - 999;
    int *in = sycl::malloc_shared<int>(count, q), *out = sycl::malloc_shared<int>(count, q);
    std::copy(values.begin(), values.end(), in);

    CHECK(dpl::reduce(policy, in, in + count) == std::reduce(values.begin(), values.end()));

    dpl::inclusive_scan(policy, in, in + count, out);
    std::partial_sum(values.begin(), values.end(), expected.begin());
    CHECK(std::equal(expected.begin(), expected.end(), out));

    int *end = dpl::copy_if(policy, in, in + count, out, is_odd);
    auto expected_end = std::copy_if(values.begin(), values.end(), expected.begin(), is_odd);
    CHECK(std::equal(expected.begin(), expected_end, out, end));

    dpl::sort(policy, in, in + count);
    std::sort(values.begin(), values.end());
    CHECK(std::equal(values.begin(), values.end(), in));

    end = dpl::unique(policy, in, in + count);
    CHECK(std::equal(values.begin(), std::unique(values.begin(), values.end()), in, end));
    sycl::free(in, q), sycl::free(out, q);
  }
  std::puts("ok");
}
