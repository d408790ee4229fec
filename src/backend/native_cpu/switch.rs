//! Hands the processor from one work-item's stack straight to the next one's.
//!
//! Coroutine libraries go through a scheduler's stack and end in `ret`. The processor predicts that
//! `ret` from the last `call`, which here is another work-item's call of a different barrier, so it
//! is nearly always wrong. An indirect jump is predicted from history, and costs a fraction.
//!
//! A group's stacks overflow the first-level cache and TLB. So contexts lie side by side, and a
//! switch touches no stack and waits for no load from one. Kernels have a copy of this code in
//! `include/sycl/detail/hw/fiber_switch.hpp`.

use super::group::{self, Stop};
use crate::base::abi::{FiberContext, Relay, WorkItems};
use std::arch::naked_asm;
use std::ptr;

#[cfg(not(target_arch = "x86_64"))]
compile_error!("the native CPU device switches stacks only on x86-64");

/// How many turns ahead a stack is prefetched. `Relay` promises kernels as many.
pub const LOOKAHEAD: usize = 4;

/// With this, every stop goes to `group::next_turn`.
pub const NO_RELAY: Relay = Relay {
    running: ptr::null_mut(),
    last: [ptr::null_mut(); 4],
};

/// The body of a naked function that ends the running work-item's turn.
///
/// After the `$before` instructions, `rdi` holds a frame of the running group, `edx` a `Stop`, and
/// `rax` the address to go on at. If the relay does not allow the stop, `$decide` is called with
/// `rdi`, `rsi`, `edx` and the context. It replaces the context, and returns the next `rdi`.
/// The red zone is left alone.
macro_rules! pass_turn {
    ([$($before:literal),*], $decide:path, [$($after:literal),*] $(, $name:ident = $value:expr)*) => {
        std::arch::naked_asm!(
            $($before,)*
            "mov r8, [rdi + {relay}]",
            "mov rcx, [r8]",
            "cmp rcx, [r8 + 8 + 8 * rdx]",
            "jae 2f",
            "mov [rcx], rsp",
            "mov [rcx + 8], rax",
            "mov [rcx + 16], rbp",
            "mov [rcx + 24], rbx",
            "add rcx, 32",
            "mov [r8], rcx",
            "mov rsp, [rcx]",
            "mov rbp, [rcx + 16]",
            "mov rbx, [rcx + 24]",
            "mov rax, [rcx + 32 * {ahead}]",
            "prefetcht0 [rax]",
            "prefetcht0 [rax + 64]",
            "prefetcht0 [rax + 128]",
            "jmp [rcx + 8]",
            "2:",
            "mov rcx, rsp",
            "sub rsp, 128",
            "and rsp, -16",
            "push rbx",
            "push rbp",
            "push rax",
            "push rcx",
            "mov rcx, rsp",
            "call {decide}",
            "mov rdi, rax",
            "mov rax, [rsp + 8]",
            "mov rbp, [rsp + 16]",
            "mov rbx, [rsp + 24]",
            "mov rsp, [rsp]",
            "jmp rax",
            $($after,)*
            relay = const std::mem::offset_of!($crate::base::abi::WorkItems, relay),
            ahead = const $crate::backend::native_cpu::switch::LOOKAHEAD,
            decide = sym $decide,
            $($name = const $value,)*
        )
    };
}
pub(crate) use pass_turn;

/// Returns when the work-item's turn comes again.
///
/// # Safety
/// As for `group::next_turn`.
#[unsafe(naked)]
pub unsafe extern "C" fn stop(frame: *const WorkItems, item: usize, why: Stop) {
    pass_turn!(
        [
            "push r12",
            "push r13",
            "push r14",
            "push r15",
            "movzx edx, dl",
            "lea rax, [rip + 3f]"
        ],
        group::next_turn,
        [
            "3:", "pop r15", "pop r14", "pop r13", "pop r12", "pop rcx", "jmp rcx"
        ]
    )
}

/// A context that calls `group::run_fiber(frame)` on the stack below the frame, which must be aligned
/// to 16.
pub fn starting_at(frame: *mut WorkItems) -> FiberContext {
    #[unsafe(naked)]
    unsafe extern "C" fn start() {
        // Debuggers stop at the null return address.
        naked_asm!("mov rdi, rsp", "push 0", "jmp {}", sym group::run_fiber)
    }
    FiberContext {
        rsp: frame as usize,
        rip: start as *const () as usize,
        rbp: 0,
        rbx: 0,
    }
}
