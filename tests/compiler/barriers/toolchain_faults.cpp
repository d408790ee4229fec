// Two generated kernels that meet faults of the toolchain, kept exactly as they were generated.
// kernel29, at -O3: LLVM 22 can probe a large frame with a register that holds the chunk's bounds.
// kernel488, at -O1: Intel's CPU runtime can ignore the required sub-group size beside joint_reduce.
#include "toolchain_faults.hpp"

struct kernel29 : arguments {
static constexpr int dimensions = 1, sub_group_size = 4, row = 0;
static constexpr bool is_range = false;
[[sycl::reqd_sub_group_size(4)]] void operator()(sycl::nd_item<1> it) const {
BEGIN_GROUP_KERNEL
s.b[n - 1 - lid] = unsigned(float(in[(unsigned(wide) - in[grp % 4096] % 20) % 4093] % 1000) * float(own[v2 % 4] % 1000));
sync(g);
v0 += s.b[(lid % 4096) % n];
{
v1 += sycl::group_broadcast(g, ((lid & 4) != 0 && u1 % 3 != 0 ? 14u : u1), (u1 + u1) % unsigned(g.get_local_linear_range()));
v2 += sycl::exclusive_scan_over_group(sg, (14u / (lid % 1000 + 1)), sycl::plus<unsigned>());
if ((sg.get_group_linear_id() + grp) % 2u == 0) {
v0 ^= (own[lid % 4] / ((v1 / (v0 % 1000 + 1)) % 1000 + 1));
}
}
sync(g);
s.b[n - 1 - lid] = (lid == 0 ? (x >= u0 % 20 ? x : lid) : (u1 % 2 == 0 || v2 % 3 == 1 ? v1 : lid));
sync(g);
v2 += s.b[(static_cast<unsigned char>(x + u1)) % n];
{
s.a[(lid + u0 % 64) % n] = ((v1 & 4) != 0 && (u0 ^ grp) % 3 != 0 ? unsigned((std::uint64_t(lid - 3u) * 40503u) >> 20) : unsigned((std::uint64_t(v1 - 3u) * 40503u) >> 20));
sync(g);
v0 += s.a[(sycl::min(unsigned(int(lid)), (grp + u1) % 64)) % n];
{
v1 ^= s.b[((x * 4 + 3) & 133u) % n];
v0 += sycl::select_from_group(sg, ((v2 & 4) != 0 && (3u * u1) % 3 != 0 ? v0 : v0), (sg.get_local_linear_id() + u0) % unsigned(sg.get_local_linear_range()));
}
sync(g);
s.a[n - 1 - lid] = ((lid == 0 ? lid : x) ^ own[x % 4]);
sync(g);
v1 += s.a[((lid + u0) % 4096) % n];
{
v2 += sycl::select_from_group(sg, (v1 * 31u + v0), (unsigned(int(lid) / (int(gid % 100) + 2))) % unsigned(sg.get_local_linear_range()));
}
sync(g);
}
sync(g);
v2 += sycl::joint_reduce(sg, in, in + 1 + (u1 ^ grp) % 50, sycl::maximum<unsigned>());
u1 += (grp ^ u0);
v0 += sycl::exclusive_scan_over_group(sg, gid, sycl::bit_xor<unsigned>());
for (unsigned i1 = lid; i1 < 2 * n; i1 += n) {
s.b[lid] = unsigned(int(v1) / (int(unsigned((std::uint64_t(x - 3u) * 40503u) >> 20) % 100) + 2));
sync(g);
v1 += s.b[(sycl::max(int(gid) - int(grp % 9), 0)) % n];

sync(g);
}
END_KERNEL
}
};

struct kernel488 : arguments {
static constexpr int dimensions = 1, sub_group_size = 32, row = 0;
static constexpr bool is_range = false;
[[sycl::reqd_sub_group_size(32)]] void operator()(sycl::nd_item<1> it) const {
BEGIN_GROUP_KERNEL
for (unsigned i1 = 0, i1n = (sg.get_group_linear_id() + (grp * 32u)) % 4 + 0u; i1 < i1n; ++i1) {
v2 ^= unsigned(short((x / (lid % 1000 + 1))));
v1 = v1 * 5u + gid;
}
v1 += sycl::joint_reduce(sg, in, in + 1 + (u0 ^ u0) % 50, sycl::bit_xor<unsigned>());
u0 += 34u;
v1 += sycl::select_from_group(sg, u1, (sg.get_local_linear_id() + (u1 * u0)) % unsigned(sg.get_local_linear_range()));
v2 += sycl::group_broadcast(sg, unsigned(float(v2 % 1000) * float(grp % 1000)), (u1 + grp) % unsigned(sg.get_local_linear_range()));
s.a[(lid + (grp ^ grp) % 64) % n] = (lid == 0 ? v1 : unsigned(int(x) % (int(lid % 100) + 2)));
sync(g);
v1 += s.a[((int(lid) + in[grp % 4096]) % 4096) % n];
{
v2 = v2 * 5u + grp;
if ((sg.get_group_linear_id() + in[grp % 4096]) % 4u == 0) {
v2 += sycl::select_from_group(sg, unsigned(int(lid) / (int(v1 % 100) + 2)), (in[gid >> u0 % 6]) % unsigned(sg.get_local_linear_range()));
v2 += sycl::all_of_group(sg, (v2 & 4) != 0 && (5u ^ u0) % 3 != 0);
} else {
own[(x >= (25u ^ grp) % 20 ? v1 : v2) % 4] += in[5u * int(lid) + 1];
v2 = v2 * 5u + in[4095 - gid];
v1 ^= s.a[(x & (u1 | 0)) % n];
}
s.b[(lid + u0 % 64) % n] = ((v1 % (u1 % 1000 + 1)) ^ v2);
sync(g);
v1 += s.b[(static_cast<unsigned char>(wide + in[0u % 4096])) % n];

sync(g);
}
sync(g);
END_KERNEL
}
};

int main() {
  sycl::queue q;
  check<KERNEL>(q, SEED);
}
