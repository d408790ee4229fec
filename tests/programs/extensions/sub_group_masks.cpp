// sycl_ext_oneapi_sub_group_mask: ballots, and the operations of a mask.
#include "../../support/device_array.hpp"

using std::uint64_t;
using sycl::ext::oneapi::group_ballot;
using sycl::ext::oneapi::sub_group_mask;
using recorder = test::kernel_checks::recorder;

static_assert(SYCL_EXT_ONEAPI_SUB_GROUP_MASK == 2);
static_assert(std::is_same_v<sycl::sub_group::mask_type, sub_group_mask>);
static_assert(std::is_trivially_copyable_v<sub_group_mask>);

uint64_t bits_of(sub_group_mask mask) {
  uint64_t bits = 0;
  mask.extract_bits(bits);
  return bits;
}

uint64_t first_bits(std::size_t count) { return count < 64 ? (1ULL << count) - 1 : ~0ULL; }

void vote(sycl::sub_group g, uint64_t pattern, recorder expect) {
  const unsigned lane = g.get_local_linear_id();
  const uint64_t present = first_bits(g.get_local_linear_range());
  pattern += g.get_group_linear_id();
  const bool mine = (pattern >> lane & 1) != 0;
  // A collective leaves its values in the memory that a ballot on the CPU uses.
  const int most = sycl::reduce_over_group(g, -1, sycl::maximum<int>());
  const sub_group_mask votes = group_ballot(g, mine), all = group_ballot(g);
  expect(bits_of(votes) == (pattern & present) && bits_of(all) == present && most == -1 &&
         votes[lane] == mine && votes.size() == g.get_max_local_range()[0]);
}

void operate(std::size_t size, uint64_t pattern, recorder expect) {
  const uint64_t all = first_bits(size), bits = (pattern | 1) & all, top = 1ULL << (size - 1);
  sub_group_mask mask(pattern | 1), empty;
  expect(bits_of(mask) == bits && mask.any() && !mask.none() && mask.all() == (bits == all) &&
         mask.count() == sycl::popcount(bits) && mask.find_low() == 0 &&
         mask.find_high() == 63 - sycl::clz(bits) && !mask.test(size));
  expect(empty.none() && empty.size() == size && empty.find_low() == size &&
         empty.find_high() == size && (~empty).all() && mask != empty && (mask ^ mask) == empty &&
         (mask & ~mask) == empty && (mask | ~mask).all());
  expect(bits_of(mask << 1) == (bits << 1 & all) && bits_of(mask >> 2) == bits >> 2 &&
         (mask << size).none() && (mask >> 64).none());

  mask.reset();
  mask[size - 1] = true;
  empty[0] = mask[size - 1];
  expect(bits_of(mask) == top && bits_of(empty) == 1 && !~empty[0] && !empty[0].flip());
  mask.set();
  mask.reset_low();
  mask.reset_high();
  mask.flip();
  expect(bits_of(mask) == (top | 1));
  mask.flip(0);
  mask.set(size);
  expect(bits_of(mask) == (top & ~1ULL));

  mask.set();
  mask.insert_bits(static_cast<signed char>(0x85), 2);
  expect(bits_of(mask) == (~0x1e8ULL & all));
  mask = sycl::marray<signed char, 3>(-2, 0x34, 0x56);
  sycl::marray<unsigned char, 9> bytes(0xff);
  mask.extract_bits(bytes, 4);
  const uint64_t rest = (0x5634fe & all) >> 4;
  expect(bits_of(mask) == (0x5634fe & all) && bytes[0] == (rest & 0xff) &&
         bytes[1] == (rest >> 8 & 0xff) && bytes[8] == 0);
}

int main(int argc, char **) {
  sycl::queue q;
  const uint64_t pattern = 0xd3a7'41c9'5e82'b6f0 + argc;
  const test::kernel_checks checks(q);
  const recorder expect = checks.get();
  // In groups of 70 the last sub-group is short.
  for (const std::size_t size : {128, 70})
    q.parallel_for(sycl::nd_range<1>(2 * size, size),
                   [=](sycl::nd_item<1> it) { vote(it.get_sub_group(), pattern, expect); });
  q.parallel_for(sycl::nd_range<1>(64, 64), [=](sycl::nd_item<1> it) {
    operate(it.get_sub_group().get_max_local_range()[0], pattern, expect);
  });
  // CUDA code finds the active lanes in this way.
  q.parallel_for(sycl::nd_range<1>(128, 64), [=](sycl::nd_item<1> it) {
    const sycl::sub_group g = it.get_sub_group();
    const uint64_t present = bits_of(group_ballot(g));
    if ((pattern >> g.get_local_linear_id() & 1) != 0)
      expect(bits_of(group_ballot(g)) == (pattern & present));
  });
  const auto sizes = q.get_device().get_info<sycl::info::device::sub_group_sizes>();
  if (sizes.back() == 64)
    q.parallel_for(sycl::nd_range<1>(128, 128),
                   [=](sycl::nd_item<1> it) [[sycl::reqd_sub_group_size(64)]] {
                     vote(it.get_sub_group(), pattern, expect);
                   });
  checks.verify();
  std::puts("ok");
}
