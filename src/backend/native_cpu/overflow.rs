//! Turns a kernel's stack overflow into an error of its launch.
//!
//! No compiler tells the library how much stack a kernel needs, so the only sign is a fault in a
//! guard. The handler then makes the kernel's call return at once. Kernels own nothing that would
//! have to be released. Every other fault goes to the handler that was there before.

use super::program::Function;
use super::task;
use crate::base::abi::Chunk;
use libc::{SIGSEGV, c_int, siginfo_t};
use std::arch::naked_asm;
use std::ffi::c_void;
use std::mem::{transmute, zeroed};
use std::ptr;
use std::sync::{Once, OnceLock};

/// What `call_kernel` returns after `stop_kernel`. No stack has this size.
pub const STOPPED: usize = 1;

static EARLIER: OnceLock<libc::sigaction> = OnceLock::new();

/// A handler that the program installs later replaces this one, and gets overflows too.
pub fn install_handler() {
    static INSTALL: Once = Once::new();
    // SAFETY: all zeros is a `sigaction`, and `on_fault` has the type that `SA_SIGINFO` asks for.
    INSTALL.call_once(|| unsafe {
        let mut action: libc::sigaction = zeroed();
        libc::sigaction(SIGSEGV, ptr::null(), &mut action);
        EARLIER.get_or_init(|| action);
        action.sa_sigaction = on_fault as *const () as usize;
        action.sa_flags = action.sa_flags & libc::SA_NODEFER | libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(SIGSEGV, &action, ptr::null_mut());
    });
}

unsafe extern "C" fn on_fault(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the system passes these to a handler with `SA_SIGINFO`.
    let (address, registers) = unsafe {
        let machine = &mut (*context.cast::<libc::ucontext_t>()).uc_mcontext;
        ((*info).si_addr() as usize, &mut machine.gregs)
    };
    let stack_pointer = registers[libc::REG_RSP as usize] as usize;
    let Some((frame, size)) = task::overflow(address, stack_pointer) else {
        // SAFETY: these are the handler's own arguments.
        return unsafe { pass_on(signal, info, context) };
    };
    for (register, value) in [
        (libc::REG_RIP, leave_kernel as *const () as usize),
        (libc::REG_RBP, frame),
        (libc::REG_RAX, size),
    ] {
        registers[register as usize] = value as i64;
    }
}

/// Does what the system would have done without `on_fault`.
///
/// # Safety
/// The arguments must be those of a signal handler.
unsafe fn pass_on(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    type Plain = unsafe extern "C" fn(c_int);
    type WithInfo = unsafe extern "C" fn(c_int, *mut siginfo_t, *mut c_void);
    let Some(earlier) = EARLIER.get() else { return };
    // SAFETY: the flags say which type the earlier handler has.
    unsafe {
        let was_sent = (*info).si_code <= 0;
        match earlier.sa_sigaction {
            libc::SIG_IGN if was_sent => {}
            // A fault happens again when the handler returns, and then ends the process.
            libc::SIG_DFL | libc::SIG_IGN => {
                libc::signal(signal, libc::SIG_DFL);
                if was_sent {
                    libc::raise(signal);
                }
            }
            handler => {
                if earlier.sa_flags & libc::SA_RESETHAND != 0 {
                    libc::signal(signal, libc::SIG_DFL);
                }
                if earlier.sa_flags & libc::SA_SIGINFO != 0 {
                    transmute::<usize, WithInfo>(handler)(signal, info, context);
                } else {
                    transmute::<usize, Plain>(handler)(signal);
                }
            }
        }
    }
}

/// Calls the kernel on the stack below `top`. Returns 0, or the size of the stack that overflowed.
/// `frame` gets what the handler needs to make it return.
///
/// # Safety
/// `arguments` must be what `function` takes, and `top` the end of an unused stack, aligned to 16.
#[unsafe(naked)]
pub unsafe extern "C" fn call_kernel(
    arguments: *const c_void,
    chunk: *const Chunk,
    function: Function,
    top: usize,
    frame: *mut usize,
) -> usize {
    naked_asm!(
        // The directives let a debugger follow the call from one stack to the other.
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "push rbx",
        "push r12",
        "push r13",
        "push r14",
        "push r15",
        "mov [r8], rbp",
        "mov rsp, rcx",
        "call rdx",
        "xor eax, eax",
        "jmp {leave}",
        ".cfi_endproc",
        leave = sym leave_kernel,
    )
}

/// Makes the `call_kernel` that set `frame` return `STOPPED` at once.
///
/// # Safety
/// That call is running on this thread, and nothing in it needs to be dropped.
#[unsafe(naked)]
pub unsafe extern "C" fn stop_kernel(frame: usize) -> ! {
    naked_asm!(
        "mov rbp, rdi",
        "mov eax, {stopped}",
        "jmp {leave}",
        stopped = const STOPPED,
        leave = sym leave_kernel,
    )
}

/// The end of `call_kernel`, whose frame is in `rbp` and whose result is in `rax`.
#[unsafe(naked)]
unsafe extern "C" fn leave_kernel() {
    naked_asm!(
        "lea rsp, [rbp - 40]",
        "pop r15",
        "pop r14",
        "pop r13",
        "pop r12",
        "pop rbx",
        "pop rbp",
        "ret",
    )
}
