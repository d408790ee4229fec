//! Moves tables into the constant address space. Every driver has that, while variables in the
//! global space are an optional feature.
//!
//! A pointer to the constant space cannot become a generic one, so a table moves only if the code
//! does nothing with its address but index it and read.

use super::CONSTANT_SPACE;
use super::subset::intrinsic_of;
use crate::common::GLOBAL_SPACE;
use oxsycl_ir::{Builder, Module, Opcode, Place, TypeKind, Value};

/// OpenCL promises 64 KiB. The other half is left for strings and for LLVM's own constants.
const ROOM: u64 = 32 << 10;

/// Runs on the module of one image, since the room is for each image.
pub fn move_tables(module: &Module) {
    let mut room = ROOM;
    for table in module.variables() {
        let (size, mut reads) = (module.size_of(table.value_type()), Vec::new());
        let Some(value) = table.initializer().filter(|_| table.is_read_only()) else {
            continue;
        };
        let is_global = table.ty().kind() == TypeKind::Pointer(GLOBAL_SPACE);
        if !is_global || size > room || has_address(value) || !find_reads(table, &mut reads) {
            continue;
        }
        room -= size;
        let moved = module.add_variable("", value.ty(), CONSTANT_SPACE);
        moved.set_initializer(value);
        moved.set_read_only(true);
        moved.set_linkage(table.linkage());
        moved.set_alignment(table.alignment());
        reads.into_iter().for_each(|read| redirect(read, moved));
        erase_addresses(table);
        table.erase();
    }
}

fn has_address(value: Value) -> bool {
    value.is_global() || value.operands().into_iter().any(has_address)
}

/// Collects the loads and copies from a pointer. Returns false if it has any other use.
fn find_reads(pointer: Value, reads: &mut Vec<Value>) -> bool {
    pointer.users().into_iter().all(|user| {
        let is_copy = intrinsic_of(user).as_deref() == Some("memcpy") && user.operand(0) != pointer;
        if user.is(Opcode::Load) && !user.is_atomic_access() || is_copy {
            reads.push(user);
            return true;
        }
        let is_dead = user.is_constant_expression() && user.users().is_empty();
        is_dead || user.opcode() == Some(Opcode::Gep) && find_reads(user, reads)
    })
}

fn redirect(read: Value, moved: Value) {
    let b = Builder::before(read);
    if read.is(Opcode::Load) {
        return read.set_operand(0, address_in(&b, read.operand(0), moved));
    }
    let alignment = |index| {
        read.attribute(Place::Parameter(index), "align")
            .unwrap_or(1) as u32
    };
    let from = address_in(&b, read.operand(1), moved);
    b.memcpy(
        read.operand(0),
        from,
        alignment(0).min(alignment(1)),
        read.operand(2),
    );
    read.erase();
}

/// The address in `moved` that corresponds to one in the old table.
fn address_in(b: &Builder, old: Value, moved: Value) -> Value {
    if old.is_variable() {
        return moved;
    }
    let base = address_in(b, old.operand(0), moved);
    b.gep(old.gep_source_type(), base, &old.operands()[1..])
        .copy_gep_flags(old)
}

fn erase_addresses(pointer: Value) {
    for user in pointer.users() {
        erase_addresses(user);
        if user.is_instruction() {
            user.erase();
        }
    }
}
