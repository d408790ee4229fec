//! Converts to and from LLVM's own handles, for the calls that this crate does not wrap.

use crate::{Context, Module, Type};
use llvm_sys::prelude::*;

macro_rules! raw_handles {
    ($($name:ident $raw:ty,)*) => {$(
        impl $name {
            pub fn as_raw(&self) -> $raw {
                self.0
            }

            /// # Safety
            /// The handle must be live and not null. A module becomes owned.
            pub unsafe fn from_raw(raw: $raw) -> Self {
                Self(raw)
            }
        }
    )*};
}

raw_handles! {
    Context LLVMContextRef,
    Module LLVMModuleRef,
    Type LLVMTypeRef,
}
