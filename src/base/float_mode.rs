//! The floating-point mode in which kernels and host tasks run.
//!
//! Rounding, flushing of subnormal numbers and traps are settings of a thread, and a new thread
//! inherits them. Without this module a result would depend on which thread computed it.

use std::arch::asm;

/// The bits of MXCSR that record exceptions. They change no result.
const SSE_FLAGS: u32 = 0x3f;

#[derive(Clone, Copy)]
struct Mode {
    sse: u32,
    x87: u16,
}

impl Mode {
    /// Rounds to nearest, keeps subnormal numbers and traps on nothing.
    const STANDARD: Self = Self {
        sse: 0x1f80,
        x87: 0x37f,
    };

    #[inline]
    fn current() -> Self {
        let mut mode = Self::STANDARD;
        // SAFETY: each instruction writes only the field that it is given.
        unsafe {
            asm!("stmxcsr [{}]", "fnstcw [{}]", in(reg) &raw mut mode.sse, in(reg) &raw mut mode.x87,
                options(nostack, preserves_flags));
        }
        mode
    }

    /// Sets this mode and returns the old one. It writes a register only if that differs, because
    /// reading is cheap and writing is not.
    #[inline]
    fn replace(self) -> Self {
        let old = Self::current();
        if (old.sse ^ self.sse) & !SSE_FLAGS != 0 {
            // SAFETY: the value is the standard one, or came from this register.
            unsafe { asm!("ldmxcsr [{}]", in(reg) &self.sse, options(nostack, readonly)) };
        }
        // The x87 register is tested apart: it is much slower to write, and `-ffast-math` leaves it
        // alone.
        if old.x87 != self.x87 {
            // SAFETY: as above. Pending exceptions are cleared first, or turning a trap back on
            // would raise it.
            unsafe { asm!("fnclex", "fldcw [{}]", in(reg) &self.x87, options(nostack, readonly)) };
        }
        old
    }
}

/// A guard that puts the calling thread in the standard mode. Dropping it restores the thread's
/// earlier mode, whatever the code in between has set.
pub struct Standard(Mode);

impl Standard {
    #[inline]
    pub fn enter() -> Self {
        Self(Mode::STANDARD.replace())
    }
}

impl Drop for Standard {
    #[inline]
    fn drop(&mut self) {
        self.0.replace();
    }
}
