// sycl_ext_oneapi_cuda_tex_cache_read: a load through the read-only cache of NVIDIA's GPUs.
#pragma once

#include <sycl/detail/config.hpp>

#include <cstddef>
#include <type_traits>

#define SYCL_EXT_ONEAPI_CUDA_TEX_CACHE_READ 1

namespace sycl {
inline namespace ox_v2 {

#ifdef OXSYCL_TARGET_PTX
namespace detail {

/// Loads the widest word that the alignment allows. The wide ones use assembly, because LLVM makes
/// ordinary loads of them when it takes them apart.
template <std::size_t Alignment> OXSYCL_INLINE auto load_read_only(const void *at) {
  if constexpr (Alignment == 1) {
    return __nvvm_ldg_uc(static_cast<const unsigned char *>(at));
  } else if constexpr (Alignment == 2) {
    return __nvvm_ldg_us(static_cast<const unsigned short *>(at));
  } else if constexpr (Alignment == 4) {
    return __nvvm_ldg_ui(static_cast<const unsigned *>(at));
  } else if constexpr (Alignment == 8) {
    unsigned long long word;
    [[clang::noconvergent]] asm("ld.global.nc.b64 %0, [%1];" : "=l"(word) : "l"(at));
    return word;
  } else {
    struct {
      unsigned x, y, z, w;
    } words;
    [[clang::noconvergent]] asm("ld.global.nc.v4.b32 {%0, %1, %2, %3}, [%4];" : "=r"(words.x),
                                "=r"(words.y), "=r"(words.z), "=r"(words.w) : "l"(at));
    return words;
  }
}

} // namespace detail
#endif

namespace ext::oneapi::experimental::cuda {

/// `ptr` must point to global memory that the kernel does not write.
template <typename T> OXSYCL_INLINE T ldg(const T *ptr) {
  static_assert(std::is_trivially_copyable_v<T>, "ldg loads only trivially copyable values");
#ifdef OXSYCL_TARGET_PTX
  using word = decltype(sycl::detail::load_read_only<alignof(T)>(ptr));
  word words[sizeof(T) / sizeof(word)];
  const auto *next = reinterpret_cast<const word *>(ptr);
  for (word &each : words) each = sycl::detail::load_read_only<alignof(T)>(next++);
  return __builtin_bit_cast(T, words);
#else
  return *ptr;
#endif
}

} // namespace ext::oneapi::experimental::cuda
} // namespace ox_v2
} // namespace sycl
