// Switches between work-items with inline assembly, under a plain C++ compiler.
//
// A call saves every register that the callee must keep, and its return is mispredicted once
// another work-item has run. These jumps give up the registers instead, so the compiler saves only
// the values that are live. The library still decides who runs next.
#pragma once

#include <oxsycl/oxsycl.h>
#include <sycl/detail/config.hpp>

#include <cstddef>

// A jump must name every register that the compiler may use. A sanitizer must see each function
// return.
#if defined(__x86_64__) && defined(__LP64__) && defined(__OPTIMIZE__) && !defined(__APX_F__) &&    \
    !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) && !defined(OXSYCL_COMPILER)
#define OXSYCL_JUMPS 1
#ifdef __clang__
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer) ||                         \
    __has_feature(memory_sanitizer)
#undef OXSYCL_JUMPS
#endif
#endif
#endif

namespace sycl {
inline namespace ox_v2 {
namespace detail::hw {

#ifdef OXSYCL_JUMPS

// Clang accepts the names of registers that the target lacks.
#if defined(__AVX512F__) || defined(__clang__)
#define OXSYCL_AVX512_REGISTERS                                                                    \
  "xmm16", "xmm17", "xmm18", "xmm19", "xmm20", "xmm21", "xmm22", "xmm23", "xmm24", "xmm25",        \
      "xmm26", "xmm27", "xmm28", "xmm29", "xmm30", "xmm31", "k0", "k1", "k2", "k3", "k4", "k5",    \
      "k6", "k7",
#else
#define OXSYCL_AVX512_REGISTERS
#endif

static_assert(offsetof(oxsycl_work_items, relay) == 120 && sizeof(oxsycl_fiber_context) == 32);

// Does what `oxsycl_relay` describes, or else jumps to `function`. `last` is an offset in the
// relay. A jump into the library and back would double the cost. The frame lies around the stack
// pointer, and the PLT is avoided because it overwrites the red zone. The braces are for
// -masm=intel.
#define OXSYCL_JUMP(function, last, items, argument)                                               \
  __asm__ volatile("{|.att_syntax\n\t}"                                                            \
                   "lea .Loxsycl_resume%=(%%rip), %%rax\n\t"                                       \
                   "mov 120(%%rdi), %%r8\n\t"                                                      \
                   "mov (%%r8), %%rcx\n\t"                                                         \
                   "cmp " #last "(%%r8), %%rcx\n\t"                                                \
                   "jae .Loxsycl_ask%=\n\t"                                                        \
                   "mov %%rsp, (%%rcx)\n\t"                                                        \
                   "mov %%rax, 8(%%rcx)\n\t"                                                       \
                   "mov %%rbp, 16(%%rcx)\n\t"                                                      \
                   "mov %%rbx, 24(%%rcx)\n\t"                                                      \
                   "lea 32(%%rcx), %%rcx\n\t"                                                      \
                   "mov %%rcx, (%%r8)\n\t"                                                         \
                   "mov (%%rcx), %%rsp\n\t"                                                        \
                   "mov 16(%%rcx), %%rbp\n\t"                                                      \
                   "mov 24(%%rcx), %%rbx\n\t"                                                      \
                   "mov 128(%%rcx), %%rax\n\t"                                                     \
                   "prefetcht0 -32(%%rax)\n\t"                                                     \
                   "prefetcht0 32(%%rax)\n\t"                                                      \
                   "jmp *8(%%rcx)\n"                                                               \
                   ".Loxsycl_ask%=:\n\t"                                                           \
                   "jmp *" #function "@GOTPCREL(%%rip)\n"                                          \
                   ".Loxsycl_resume%=:"                                                            \
                   "{|\n\t.intel_syntax noprefix}"                                                 \
                   : "+D"(items), "+S"(argument)                                                   \
                   :                                                                               \
                   : "rax", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",    \
                     "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8",       \
                     "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15", "st", "st(1)",  \
                     "st(2)", "st(3)", "st(4)", "st(5)", "st(6)", "st(7)",                         \
                     OXSYCL_AVX512_REGISTERS "cc", "memory")

#ifdef __clang__
inline constexpr bool can_jump = true;
#else
/// `#pragma GCC target` can add registers without defining their macro. It shows on this function.
void function_with_default_target();
inline constexpr bool can_jump = !__builtin_has_attribute(function_with_default_target, target);
#endif

OXSYCL_INLINE void jump_to_barrier(const oxsycl_work_items *&items, std::size_t linear_id) {
  OXSYCL_JUMP(oxsycl_work_items_jump_to_barrier, 8, items, linear_id);
}

/// Ends a work-item that has met a barrier. Returns the next group in which the caller must run the
/// same work-item, or null if the caller must return.
OXSYCL_INLINE const oxsycl_work_items *jump_to_next_group(const oxsycl_work_items *items) {
  std::size_t unused = 0;
  OXSYCL_JUMP(oxsycl_work_items_jump_to_next_group, 16, items, unused);
  return items;
}

#undef OXSYCL_JUMP
#undef OXSYCL_AVX512_REGISTERS
#undef OXSYCL_JUMPS

#else

inline constexpr bool can_jump = false;
OXSYCL_INLINE void jump_to_barrier(const oxsycl_work_items *&, std::size_t) {}
OXSYCL_INLINE const oxsycl_work_items *jump_to_next_group(const oxsycl_work_items *) {
  return nullptr;
}

#endif

} // namespace detail::hw
} // namespace ox_v2
} // namespace sycl
