//! A launch's arguments, in the order of the kernel's native parameters.

use super::tiles::Bounds;
use crate::backend::{Entry, Launch, Parameter, Signature};
use crate::base::abi::ArgumentKind;
use crate::base::error::Result;
use crate::ensure;
use std::ffi::c_void;

#[derive(Clone, Copy)]
pub enum Argument {
    /// Where the bytes are, and how many.
    Value(*const c_void, usize),
    /// Where the pointer is, and its value.
    Pointer(*const c_void, usize),
    /// Where the offset of some local memory is, and its size, which is never zero.
    Local(*const c_void, usize),
}

/// Calls `set` with each index and argument. The arguments point into `launch` and `bounds`.
#[inline]
pub fn for_each(
    entry: &Entry,
    launch: &Launch,
    bounds: &Bounds,
    mut set: impl FnMut(u32, Argument) -> Result<()>,
) -> Result<()> {
    let mut count = 0;
    let mut push = |argument| {
        count += 1;
        set(count - 1, argument)
    };
    let address = |word: &usize| Argument::Pointer((&raw const *word).cast(), *word);
    match (&entry.signature, &launch.object) {
        (_, None) => {}
        (_, Some(object)) if entry.spills => push(address(&object.spill))?,
        (&Signature::Object { size, .. }, Some(object)) => {
            ensure!(
                size <= object.size(),
                KernelArgument,
                "kernel {} reads {size} bytes, but its object has {}",
                entry.symbol,
                object.size()
            );
            push(Argument::Value(object.as_ptr().cast(), size))?;
        }
        (signature, Some(object)) => {
            for (index, argument) in object.arguments.iter().enumerate() {
                let parameter = match signature {
                    Signature::List(parameters) => parameters.get(index).copied(),
                    _ => None,
                };
                let at = object.as_ptr().wrapping_add(argument.offset).cast();
                let pointer = || Argument::Pointer(at, object.word(argument.offset));
                push(match (parameter, argument.kind) {
                    (Some(Parameter::Value { size }), _) => Argument::Value(at, size),
                    (Some(Parameter::Pointer), _) => pointer(),
                    (_, ArgumentKind::Value) => Argument::Value(at, argument.size),
                    (_, ArgumentKind::Local) => Argument::Local(at, argument.size.max(1)),
                    _ => pointer(),
                })?;
            }
        }
    }
    if entry.takes_failure_word()
        && let Some(object) = &launch.object
    {
        push(address(&object.failure_word))?;
    }
    if entry.takes_bounds {
        let at = (&raw const *bounds).cast();
        push(Argument::Value(at, size_of::<Bounds>()))?;
    }
    if entry.takes_local_base {
        let offset: &'static usize = &0;
        push(Argument::Local(
            (&raw const *offset).cast(),
            launch.local_memory.max(1),
        ))?;
    }
    Ok(())
}
