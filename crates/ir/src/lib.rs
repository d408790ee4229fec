//! Small wrappers over LLVM 22's C API, so that the compiler's passes seldom need `unsafe` code.
//!
//! [`Value`], [`Block`] and [`Type`] are copyable handles, as in LLVM itself. A [`Context`] and its
//! types last until the process ends. A value or block lasts until it is erased, its module is
//! dropped or linked into another, or a pass deletes it. Look it up again after any of those.
//!
//! With debug assertions, any use of an erased value or block panics, and so does a [`Builder`]
//! whose position was erased. In every build, a method for one kind of value panics on another kind.

/// Calls LLVM with live handles.
macro_rules! llvm {
    ($call:expr) => {{
        // SAFETY: handles come only from LLVM, and are used within the lifetimes that the crate's
        // documentation gives. Pointers to Rust data outlive the call, and LLVM copies what it keeps.
        unsafe { $call }
    }};
}

mod block;
mod builder;
mod clone;
mod context;
mod function;
mod handle;
mod instruction;
mod lines;
mod module;
mod raw;
mod target;
mod text;
mod types;
mod value;

pub use block::Block;
pub use builder::Builder;
pub use clone::{CloneMap, adopt_parameters, clone_blocks};
pub use context::{Context, set_options};
pub use function::{Linkage, Place, Visibility};
pub use instruction::{
    FAST_MATH_ALL, FAST_MATH_APPROXIMATE, FAST_MATH_REASSOC, FloatPredicate, Opcode, Predicate,
    Update, keep_rolled,
};
pub use llvm_sys;
pub use module::Module;
pub use target::{FileType, TargetMachine};
pub use types::{Type, TypeKind};
pub use value::Value;

/// What LLVM said went wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(pub String);

pub type Result<T> = std::result::Result<T, Error>;

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

#[cfg(test)]
mod tests;
