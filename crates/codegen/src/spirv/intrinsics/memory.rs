//! Expands the intrinsics that fill or copy memory, or that mask a pointer.

use crate::gpu::rewrite;
use crate::spirv::GENERIC_SPACE;
use oxsycl_ir::{Builder, Opcode, Value};

/// LLVM fills memory by copying a constant that lists each byte, unless they are zero. A driver has
/// little room for constants, so a larger fill becomes a loop.
const LARGEST_FILL: i64 = 4096;

pub fn expand(b: &Builder, name: &str, call: Value) -> Option<Value> {
    let arguments = call.arguments();
    match name {
        "memcpy.inline" => Some(copy(b, "llvm.memcpy", &arguments)),
        "memset.inline" => Some(b.intrinsic(
            "llvm.memset",
            &[arguments[0].ty(), arguments[2].ty()],
            &arguments,
        )),
        "ptrmask" => {
            let (pointer, mask) = (arguments[0], arguments[1]);
            let address = b.cast(Opcode::PtrToInt, pointer, mask.ty());
            Some(b.gep(
                b.context().int(8),
                pointer,
                &[b.sub(b.and(address, mask), address)],
            ))
        }
        _ => None,
    }
}

/// Replaces a call of `memcpy`, `memmove` or `memset` if LLVM cannot translate its arguments.
pub fn restrict(name: &str, call: Value) -> Option<Value> {
    if !name.starts_with("mem") {
        return None;
    }
    let (b, mut arguments) = (&Builder::before(call), call.arguments());
    let (to, from, size) = (arguments[0], arguments[1], arguments[2].as_int());
    match (name, size) {
        (_, Some(0)) => Some(call),
        ("memset", Some(size)) if size > LARGEST_FILL && from.is_constant() && !from.is_zero() => {
            rewrite::repeat(call, size, [], |b, index, []| {
                b.store(from, b.gep(from.ty(), to, &[index]));
                []
            });
            Some(call)
        }
        // LLVM takes pointers of two address spaces to be disjoint, though one may be generic.
        ("memmove", _) if to.ty() != from.ty() => {
            for pointer in &mut arguments[..2] {
                *pointer = b.cast(
                    Opcode::AddrSpaceCast,
                    *pointer,
                    b.context().pointer(GENERIC_SPACE),
                );
            }
            Some(copy(b, "llvm.memmove", &arguments))
        }
        _ => None,
    }
}

fn copy(b: &Builder, name: &str, arguments: &[Value]) -> Value {
    b.intrinsic(
        name,
        &[0, 1, 2].map(|index| arguments[index].ty()),
        arguments,
    )
}
