//! Calls into AddressSanitizer, if the program was linked with it. The library itself is not
//! instrumented.

use std::arch::asm;
use std::ffi::c_void;
use std::mem::transmute;
use std::ops::Range;
use std::ptr;

/// The function of this name and type, if the process has it. The reference is weak, so asking costs
/// one load. Unlike `dlsym`, it takes no lock, and finds a runtime that is linked statically.
macro_rules! weak {
    ($name:literal, $function:ty) => {{
        let address: usize;
        // SAFETY: it reads the library's own table of addresses, where a weak symbol that nothing
        // defines is null. The types are those of the sanitizers' public headers.
        unsafe {
            asm!(
                concat!(".weak ", $name),
                concat!("mov {}, [rip + ", $name, "@GOTPCREL]"),
                out(reg) address,
                options(pure, nomem, nostack, preserves_flags),
            );
            transmute::<usize, Option<$function>>(address)
        }
    }};
}

type Mark = unsafe extern "C" fn(usize, usize);
type StartSwitch = unsafe extern "C" fn(*mut *mut c_void, usize, usize);
type FinishSwitch = unsafe extern "C" fn(*mut c_void, *mut usize, *mut usize);

#[inline]
pub fn is_present() -> bool {
    weak!("__asan_poison_memory_region", Mark).is_some()
}

/// Has each access to these addresses reported.
pub fn poison(addresses: Range<usize>) {
    if let Some(poison) = weak!("__asan_poison_memory_region", Mark) {
        // SAFETY: it changes only the sanitizer's own tables.
        unsafe { poison(addresses.start, addresses.len()) };
    }
}

pub fn unpoison(addresses: Range<usize>) {
    if let Some(unpoison) = weak!("__asan_unpoison_memory_region", Mark) {
        // SAFETY: it changes only the sanitizer's own tables.
        unsafe { unpoison(addresses.start, addresses.len()) };
    }
}

/// Says which stack this thread's next instrumented code runs on, and returns the one before.
///
/// The thread keeps its *fake stack*, where the sanitizer puts variables to catch their use after a
/// return. One for each fiber would take megabytes for every work-item.
#[cold]
pub fn change_stack(stack: Range<usize>) -> Range<usize> {
    let start = weak!("__sanitizer_start_switch_fiber", StartSwitch);
    let finish = weak!("__sanitizer_finish_switch_fiber", FinishSwitch);
    let (mut fake_stack, mut bottom, mut size) = (ptr::null_mut(), 0, 0);
    if let Some((start, finish)) = start.zip(finish) {
        // SAFETY: the outputs are locals, and the calls are paired as the sanitizer demands.
        unsafe {
            start(&mut fake_stack, stack.start, stack.len());
            finish(fake_stack, &mut bottom, &mut size);
        }
    }
    bottom..bottom + size
}
