// sycl_ext_oneapi_device_architecture: the architecture of a device, and of the code being built.
#pragma once

#include <sycl/detail/runtime/hardware_info.hpp>
#include <sycl/device.hpp>

#define SYCL_EXT_ONEAPI_DEVICE_ARCHITECTURE 1

namespace sycl {
inline namespace ox_v2 {
namespace detail {

constexpr std::uint64_t architecture_number(std::uint64_t family, std::uint64_t version) {
  return family << 32 | version;
}

} // namespace detail

namespace ext::oneapi::experimental {

enum class architecture : std::uint64_t {
  unknown = 0,
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name
#define OXSYCL_ARCHITECTURE(name, family, version)                                                 \
  name = sycl::detail::architecture_number(OXSYCL_ARCHITECTURE_FAMILY_##family, version),
#include <sycl/detail/architectures.def>
#undef OXSYCL_ARCHITECTURE
  intel_gpu_8_0_0 = intel_gpu_bdw,
  intel_gpu_9_0_9 = intel_gpu_skl,
  intel_gpu_9_1_9 = intel_gpu_kbl,
  intel_gpu_9_2_9 = intel_gpu_cfl,
  intel_gpu_bxt = intel_gpu_apl,
  intel_gpu_9_3_0 = intel_gpu_apl,
  intel_gpu_9_4_0 = intel_gpu_glk,
  intel_gpu_9_5_0 = intel_gpu_whl,
  intel_gpu_9_6_0 = intel_gpu_aml,
  intel_gpu_9_7_0 = intel_gpu_cml,
  intel_gpu_icl = intel_gpu_icllp,
  intel_gpu_11_0_0 = intel_gpu_icllp,
  intel_gpu_jsl = intel_gpu_ehl,
  intel_gpu_11_2_0 = intel_gpu_ehl,
  intel_gpu_tgl = intel_gpu_tgllp,
  intel_gpu_12_0_0 = intel_gpu_tgllp,
  intel_gpu_12_1_0 = intel_gpu_rkl,
  intel_gpu_rpl_s = intel_gpu_adl_s,
  intel_gpu_12_2_0 = intel_gpu_adl_s,
  intel_gpu_12_3_0 = intel_gpu_adl_p,
  intel_gpu_12_4_0 = intel_gpu_adl_n,
  intel_gpu_12_10_0 = intel_gpu_dg1,
  intel_gpu_dg2_g10 = intel_gpu_acm_g10,
  intel_gpu_12_55_8 = intel_gpu_acm_g10,
  intel_gpu_dg2_g11 = intel_gpu_acm_g11,
  intel_gpu_12_56_5 = intel_gpu_acm_g11,
  intel_gpu_dg2_g12 = intel_gpu_acm_g12,
  intel_gpu_12_57_0 = intel_gpu_acm_g12,
  intel_gpu_12_60_7 = intel_gpu_pvc,
  intel_gpu_12_61_7 = intel_gpu_pvc_vg,
  intel_gpu_mtl_s = intel_gpu_mtl_u,
  intel_gpu_arl_u = intel_gpu_mtl_u,
  intel_gpu_arl_s = intel_gpu_mtl_u,
  intel_gpu_12_70_4 = intel_gpu_mtl_u,
  intel_gpu_12_71_4 = intel_gpu_mtl_h,
  intel_gpu_12_74_4 = intel_gpu_arl_h,
  intel_gpu_20_1_4 = intel_gpu_bmg_g21,
  intel_gpu_20_2_0 = intel_gpu_bmg_g31,
  intel_gpu_20_4_4 = intel_gpu_lnl_m,
  intel_gpu_30_0_4 = intel_gpu_ptl_h,
  intel_gpu_30_1_1 = intel_gpu_ptl_u,
  intel_gpu_30_3_0 = intel_gpu_wcl,
  intel_gpu_30_4_0 = intel_gpu_nvl_s,
  intel_gpu_30_5_0 = intel_gpu_nvl_u,
  intel_gpu_35_10_0 = intel_gpu_nvl_p,
};

enum class arch_category : std::uint32_t {
  intel_gpu = OXSYCL_ARCHITECTURE_FAMILY_INTEL_GPU,
  nvidia_gpu = OXSYCL_ARCHITECTURE_FAMILY_NVIDIA_GPU,
  amd_gpu = OXSYCL_ARCHITECTURE_FAMILY_AMD_GPU
};

namespace info::device {
struct architecture {
  using return_type = experimental::architecture;
  static return_type get(const oxsycl_device *device) {
    const sycl::detail::hardware_answer answer(device, OXSYCL_HARDWARE_INFO_ARCHITECTURE);
    const return_type found{sycl::detail::architecture_number(answer.items[0], answer.items[1])};
    switch (found) {
#define OXSYCL_ARCHITECTURE(name, family, version) case return_type::name:
#include <sycl/detail/architectures.def>
#undef OXSYCL_ARCHITECTURE
      return found;
    default:
      return return_type::unknown;
    }
  }
};
} // namespace info::device
} // namespace ext::oneapi::experimental

inline bool device::ext_oneapi_architecture_is(ext::oneapi::experimental::architecture arch) const {
  return get_info<ext::oneapi::experimental::info::device::architecture>() == arch;
}

/// A GPU that is too new to have a name is still in its category.
inline bool
device::ext_oneapi_architecture_is(ext::oneapi::experimental::arch_category category) const {
  const detail::hardware_answer answer(handle_.get(), OXSYCL_HARDWARE_INFO_ARCHITECTURE);
  return answer.items[0] == static_cast<std::uint64_t>(category);
}

namespace detail {

/// One link of an if-else chain. It is `Open` while no condition has held. A function that is not
/// chosen is never called, so no code is made for it.
template <bool Open> class architecture_chain {
  using architecture = ext::oneapi::experimental::architecture;
  using arch_category = ext::oneapi::experimental::arch_category;

  // PTX is built for the oldest GPU that is to run it. SPIR-V is built for no device in particular.
#if defined(__SYCL_CUDA_ARCH__)
  static constexpr architecture target{
      architecture_number(OXSYCL_ARCHITECTURE_FAMILY_NVIDIA_GPU, __SYCL_CUDA_ARCH__)};
#elif defined(__x86_64__) && (defined(OXSYCL_TARGET_HOST) || defined(OXSYCL_TARGET_CPU))
  static constexpr architecture target = architecture::x86_64;
#else
  static constexpr architecture target = architecture::unknown;
#endif

  static constexpr arch_category family(architecture arch) {
    return static_cast<arch_category>(static_cast<std::uint64_t>(arch) >> 32);
  }

  template <bool Holds, class T> static OXSYCL_INLINE auto call_if([[maybe_unused]] T &fn) {
    static_assert(std::is_invocable_v<T &>, "the function must take no arguments");
    if constexpr (Open && Holds) fn();
    return architecture_chain<(Open && !Holds)>();
  }

public:
  template <architecture... Archs, typename T> auto else_if_architecture_is(T fn) const {
    return call_if<((target == Archs) || ...)>(fn);
  }
  template <arch_category... Categories, typename T> auto else_if_architecture_is(T fn) const {
    return call_if<((family(target) == Categories) || ...)>(fn);
  }
  template <architecture Arch, typename T> auto else_if_architecture_is_lt(T fn) const {
    return call_if<(family(target) == family(Arch) && target < Arch)>(fn);
  }
  template <architecture Arch, typename T> auto else_if_architecture_is_le(T fn) const {
    return call_if<(family(target) == family(Arch) && target <= Arch)>(fn);
  }
  template <architecture Arch, typename T> auto else_if_architecture_is_gt(T fn) const {
    return call_if<(family(target) == family(Arch) && target > Arch)>(fn);
  }
  template <architecture Arch, typename T> auto else_if_architecture_is_ge(T fn) const {
    return call_if<(family(target) == family(Arch) && target >= Arch)>(fn);
  }
  template <architecture Arch1, architecture Arch2, typename T>
  auto else_if_architecture_is_between(T fn) const {
    static_assert(family(Arch1) == family(Arch2), "the architectures must be of one family");
    return call_if<(target >= Arch1 && target <= Arch2)>(fn);
  }
  template <typename T> void otherwise(T fn) const { call_if<true>(fn); }
};

} // namespace detail

namespace ext::oneapi::experimental {

template <architecture... Archs, typename T> auto if_architecture_is(T fn) {
  return sycl::detail::architecture_chain<true>().else_if_architecture_is<Archs...>(std::move(fn));
}
template <arch_category... Categories, typename T> auto if_architecture_is(T fn) {
  return sycl::detail::architecture_chain<true>().else_if_architecture_is<Categories...>(
      std::move(fn));
}
template <architecture Arch, typename T> auto if_architecture_is_lt(T fn) {
  return sycl::detail::architecture_chain<true>().else_if_architecture_is_lt<Arch>(std::move(fn));
}
template <architecture Arch, typename T> auto if_architecture_is_le(T fn) {
  return sycl::detail::architecture_chain<true>().else_if_architecture_is_le<Arch>(std::move(fn));
}
template <architecture Arch, typename T> auto if_architecture_is_gt(T fn) {
  return sycl::detail::architecture_chain<true>().else_if_architecture_is_gt<Arch>(std::move(fn));
}
template <architecture Arch, typename T> auto if_architecture_is_ge(T fn) {
  return sycl::detail::architecture_chain<true>().else_if_architecture_is_ge<Arch>(std::move(fn));
}
template <architecture Arch1, architecture Arch2, typename T>
auto if_architecture_is_between(T fn) {
  return sycl::detail::architecture_chain<true>().else_if_architecture_is_between<Arch1, Arch2>(
      std::move(fn));
}

} // namespace ext::oneapi::experimental
} // namespace ox_v2
} // namespace sycl
