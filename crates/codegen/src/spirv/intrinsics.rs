//! Replaces the intrinsics that are outside the [`subset`] with plain instructions, simpler
//! intrinsics or OpenCL's functions. Vectors have been taken apart by now, but integers may still
//! have any width.

use super::subset;
use crate::gpu::{rewrite, wide};
use anyhow::Result;
use oxsycl_ir::{Builder, Module, Value};

mod arithmetic;
mod bits;
mod floats;
mod memory;

pub fn legalise(module: &Module, function: Value) -> Result<()> {
    // Wide divisions and conversions share this loop, since each kind may expand into the other.
    rewrite::each(module, function, |call| {
        expand(module, call).or_else(|| wide::expand(call))
    })
}

fn expand(module: &Module, call: Value) -> Option<Value> {
    let name = subset::intrinsic_of(call)?;
    let (b, name, arguments) = (&Builder::before(call), name.as_str(), call.arguments());
    if !subset::calls_foreign_intrinsic(call) {
        return memory::restrict(name, call);
    }
    match name {
        // These only give hints to the optimiser.
        "assume"
        | "donothing"
        | "experimental.noalias.scope.decl"
        | "fake.use"
        | "invariant.end"
        | "prefetch"
        | "sideeffect"
        | "var.annotation" => Some(call),
        "annotation"
        | "canonicalize"
        | "expect"
        | "expect.with.probability"
        | "launder.invariant.group"
        | "ptr.annotation"
        | "strip.invariant.group" => Some(arguments[0]),
        "invariant.start" => Some(call.ty().zero()),
        // The stack never grows, since every variable has a constant size.
        "stacksave" => Some(call.ty().zero()),
        "stackrestore" => Some(call),
        _ if arguments.first()?.ty().int_bits().is_some() => bits::expand(b, name, &arguments)
            .or_else(|| arithmetic::expand(b, name, &arguments, call.ty())),
        _ if subset::is_number(arguments[0].ty()) => {
            floats::expand(module, b, name, &arguments, call.ty())
        }
        _ if arguments[0].ty().is_pointer() => memory::expand(b, name, call),
        _ => None,
    }
}
