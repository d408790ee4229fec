//! The pointer inside every [`Value`](crate::Value), which notices when the value has been erased.
//!
//! In a build with debug assertions, each value that Rust has seen gets one of LLVM's own weak
//! handles. LLVM clears it in the value's destructor, so it does not matter who erased the value,
//! or whether another now has its address. In other builds a handle is only the pointer.

use llvm_sys::prelude::LLVMValueRef;
use std::hash::{Hash, Hasher};

#[derive(Clone, Copy)]
pub struct Handle {
    raw: LLVMValueRef,
    #[cfg(debug_assertions)]
    weak: weak::Weak,
}

impl Handle {
    /// `raw` must be a live value.
    pub fn new(raw: LLVMValueRef) -> Self {
        Self {
            raw,
            #[cfg(debug_assertions)]
            weak: weak::Weak::of(raw),
        }
    }

    #[inline]
    pub fn get(self) -> LLVMValueRef {
        #[cfg(debug_assertions)]
        assert!(self.weak.is_live(), "an erased LLVM value was used");
        self.raw
    }
}

/// An erased value may stay in a set or map. That is a fault only once a new value has its address,
/// because a build without checks then takes one for the other.
impl PartialEq for Handle {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        #[cfg(debug_assertions)]
        assert!(
            self.raw != other.raw || self.weak == other.weak,
            "an erased LLVM value was compared with the value that took its address"
        );
        self.raw == other.raw
    }
}

impl Eq for Handle {}

impl Hash for Handle {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.raw.hash(state);
    }
}

#[cfg(debug_assertions)]
mod weak {
    use llvm_sys::prelude::LLVMValueRef;
    use std::cell::{Cell, RefCell};
    use std::collections::HashMap;

    /// `llvm::WeakVH`, from `llvm/IR/ValueHandle.h`. The C API has nothing like it.
    #[repr(C)]
    struct WeakHandle {
        /// A link of LLVM's list of the value's handles, with the handle's kind in its low bits.
        previous_and_kind: Cell<usize>,
        next: Cell<usize>,
        value: Cell<LLVMValueRef>,
    }

    /// The kind that is cleared when the value is deleted, and does not follow a replacement.
    /// LLVM keeps its number, 2, in the upper two of the three spare bits.
    const WEAK: usize = 2 << 1;

    unsafe extern "C" {
        #[link_name = "_ZN4llvm15ValueHandleBase12AddToUseListEv"]
        fn add_to_use_list(handle: *const WeakHandle);
    }

    thread_local! {
        /// The handle of the latest value at each address. Values never leave their thread.
        static LATEST: RefCell<HashMap<LLVMValueRef, Weak>> = RefCell::default();
    }

    #[derive(Clone, Copy, PartialEq)]
    pub struct Weak(*const WeakHandle);

    impl Weak {
        /// The one handle of a live value. It is never freed, because copies of it are not counted.
        pub fn of(raw: LLVMValueRef) -> Self {
            assert!(!raw.is_null(), "LLVM gave no value");
            LATEST.with_borrow_mut(|latest| {
                if let Some(&known) = latest.get(&raw).filter(|known| known.is_live()) {
                    return known;
                }
                let new = Box::into_raw(Box::new(WeakHandle {
                    previous_and_kind: Cell::new(WEAK),
                    next: Cell::new(0),
                    value: Cell::new(raw),
                }));
                // SAFETY: this is what the class's constructor does in LLVM 22. The value is live,
                // the handle never moves, and LLVM writes only to its cells, on this thread.
                unsafe { add_to_use_list(new) };
                latest.insert(raw, Self(new));
                Self(new)
            })
        }

        pub fn is_live(self) -> bool {
            // SAFETY: the handle is never freed.
            !unsafe { &*self.0 }.value.get().is_null()
        }
    }
}

#[cfg(not(debug_assertions))]
const _: () = assert!(size_of::<Handle>() == size_of::<LLVMValueRef>());

#[cfg(all(test, debug_assertions))]
mod tests;
