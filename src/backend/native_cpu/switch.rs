//! Hands the processor from one work-item's stack straight to the next one's.
//!
//! Coroutine libraries go through a scheduler's stack and end in `ret`. The processor predicts that
//! `ret` from the last `call`, which here is another work-item's call of a different barrier, so it
//! is nearly always wrong. An indirect jump is predicted from history, and costs a fraction.

use super::fiber::Fiber;
use super::group::{self, Frame, Stop};
use std::arch::naked_asm;
use std::mem::offset_of;

#[cfg(not(target_arch = "x86_64"))]
compile_error!("the native CPU device switches stacks only on x86-64");

/// The stack pointer of a work-item that is not running.
pub type Context = *mut usize;

/// What `stop` pushes: its first argument, six registers, and the address to go on at.
const WORDS: usize = 8;

/// How many turns ahead a stack is prefetched: a group's stacks overflow the first-level cache and
/// TLB, and each switch depends on the one before.
pub const LOOKAHEAD: usize = 2;

/// Neighbouring fibers that may simply pass the turn on, as long as each stops for the same reason.
pub struct Relay {
    pub running: *mut Fiber,
    /// Another `LOOKAHEAD` fibers follow it.
    pub last: *mut Fiber,
    pub why: Stop,
}

/// Returns when the work-item's turn comes again.
///
/// # Safety
/// As for `group::next_turn`.
#[unsafe(naked)]
pub unsafe extern "C" fn stop(frame: *const Frame, item: usize, why: Stop) {
    naked_asm!(
        "push rbp",
        "push rbx",
        "push r12",
        "push r13",
        "push r14",
        "push r15",
        "push rdi",
        "mov rax, [rdi + {relay}]",
        "mov rcx, [rax + {running}]",
        "cmp rcx, [rax + {last}]",
        "jae 3f",
        "cmp dl, [rax + {why}]",
        "jne 3f",
        "mov [rcx + {context}], rsp",
        "add rcx, {fiber}",
        "mov [rax + {running}], rcx",
        "mov rsp, [rcx + {context}]",
        "mov rax, [rcx + {ahead} + {context}]",
        "prefetcht0 [rax]",
        "prefetcht0 [rax + 64]",
        "prefetcht0 [rax + 128]",
        "prefetcht0 [rax + 192]",
        "mov rax, [rcx + {ahead} + {frame}]",
        "prefetcht0 [rax + {relay}]",
        "2:",
        "pop rdi",
        "pop r15",
        "pop r14",
        "pop r13",
        "pop r12",
        "pop rbx",
        "pop rbp",
        "pop rcx",
        "jmp rcx",
        "3:",
        "mov rcx, rsp",
        "call {next_turn}",
        "mov rsp, rax",
        "jmp 2b",
        relay = const offset_of!(Frame, relay),
        running = const offset_of!(Relay, running),
        last = const offset_of!(Relay, last),
        why = const offset_of!(Relay, why),
        fiber = const size_of::<Fiber>(),
        ahead = const LOOKAHEAD * size_of::<Fiber>(),
        context = const offset_of!(Fiber, context),
        frame = const offset_of!(Fiber, frame),
        next_turn = sym group::next_turn,
    )
}

/// A context that calls `entry(frame)` on the stack below the frame.
///
/// # Safety
/// `frame` must be aligned to 16, with a stack below it that nothing runs on.
pub unsafe fn prepare(
    frame: *mut Frame,
    entry: unsafe extern "C" fn(*const Frame) -> !,
) -> Context {
    // SAFETY: the caller's promise. The word in between is a null return address, at which
    // debuggers stop, and it leaves the stack aligned as after a call.
    unsafe {
        let context = frame.cast::<usize>().sub(WORDS + 1);
        context.write_bytes(0, WORDS + 1);
        context.write(frame as usize);
        context.add(WORDS - 1).write(entry as usize);
        context
    }
}
