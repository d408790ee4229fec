//! Interleaves the private arrays of neighbouring work-items, as a GPU does. All copies of an element
//! are then side by side, so an access with a uniform index is a vector load or store, and not a
//! gather or scatter.
//!
//! That is possible if all accesses to an array have one size, and nothing else sees its address.
//! [`prepare`] finds such arrays, and [`spread`] moves their elements apart.

use crate::analysis::{accessed, private_size};
use crate::emit::Emit;
use oxsycl_ir::{Builder, Module, Opcode, Place, Predicate, TypeKind, Value};
use std::collections::{HashMap, HashSet};

const METADATA: &str = "oxsycl.element_size";

/// A private array, and all that uses its address.
struct Array {
    /// The array itself, and then the pointers that are computed from it, each after one of its
    /// operands.
    pointers: Vec<Value>,
    /// Loads, stores, comparisons and intrinsics.
    users: Vec<Value>,
    element_size: u64,
}

/// Marks the arrays of up to `max_elements` that can be interleaved. Each access then adds an offset
/// to the array's own address. This may add loops, so the function must be normalised afterwards.
pub fn prepare(module: &Module, function: Value, max_elements: u64) {
    let variables = function.entry_block().instructions().into_iter();
    for alloca in variables
        .filter(|i| i.is(Opcode::Alloca))
        .collect::<Vec<_>>()
    {
        alloca.set_metadata(METADATA, None);
        let (Some(array), Some(size)) = (Array::of(module, alloca), private_size(module, alloca))
        else {
            continue;
        };
        if size / array.element_size > max_elements {
            continue;
        }
        for &user in array.users.iter().filter(|&&user| is_block_operation(user)) {
            copy_by_element(user, array.element_size);
        }
        let array = Array::of(module, alloca).expect("the new accesses are like the others");
        array.use_offsets(module);
        let context = module.context();
        let size = context.int(64).const_int(array.element_size as i64);
        alloca.set_metadata(METADATA, Some(context.metadata_node(&[size])));
    }
}

/// The size of the elements of an array that [`prepare`] marked.
pub fn element_size(alloca: Value) -> Option<u64> {
    alloca.metadata(METADATA)?.operand(0).as_uint()
}

/// Makes a marked array's elements `factor` times as far apart. The caller provides the memory.
pub fn spread(alloca: Value, factor: u64) {
    alloca.set_metadata(METADATA, None);
    for address in alloca.users() {
        let b = Builder::before(address);
        address.set_operand(1, b.mul(address.operand(1), b.size(factor)));
    }
}

impl Array {
    fn of(module: &Module, alloca: Value) -> Option<Array> {
        let (mut pointers, mut users, mut next) = (vec![alloca], Vec::new(), 0);
        let mut seen = HashSet::from([alloca]);
        while let Some(&pointer) = pointers.get(next) {
            for user in pointer.users().into_iter().filter(|&u| seen.insert(u)) {
                match user.opcode()? {
                    Opcode::Gep | Opcode::Phi | Opcode::Select => pointers.push(user),
                    _ => users.push(user),
                }
            }
            next += 1;
        }
        let own: HashSet<_> = pointers.iter().copied().collect();
        let has_only_own_pointers = |user: &Value| {
            let is_own = |v: &Value| !v.ty().is_pointer() || own.contains(v) || v.is_undefined();
            user.operands().iter().all(is_own)
        };
        let is_access = |user: &Value| user.is(Opcode::Load) || user.is(Opcode::Store);
        let size_of = |access: Value| module.size_of(accessed(access).1);
        let size = size_of(users.iter().copied().find(is_access)?);
        let fits = |&user: &Value| match user.opcode() {
            Some(Opcode::Store) if own.contains(&user.operand(0)) => false,
            Some(Opcode::Load | Opcode::Store) => {
                let is_aligned = u64::from(user.alignment()) >= size;
                user.is_plain_access() && size_of(user) == size && is_aligned
            }
            Some(Opcode::ICmp) => has_only_own_pointers(&user),
            _ if is_block_operation(user) => {
                let is_aligned = |index| {
                    let alignment = user.attribute(Place::Parameter(index), "align");
                    !own.contains(&user.operand(index)) || alignment >= Some(size)
                };
                is_aligned(0) && is_aligned(1) && is_multiple(user.operand(2), size)
            }
            _ => intrinsic(user).starts_with("llvm.lifetime."),
        };
        let is_scalar = |pointer: &Value| pointer.ty().is_pointer();
        let suits = matches!(size, 1 | 2 | 4 | 8)
            && u64::from(alloca.alignment()) >= size
            && users.iter().all(fits)
            && pointers.iter().all(is_scalar)
            && pointers.iter().all(has_only_own_pointers);
        suits.then_some(Array {
            pointers,
            users,
            element_size: size,
        })
    }

    /// Replaces the pointers by offsets from the start of the array.
    fn use_offsets(&self, module: &Module) {
        let (alloca, derived) = (self.pointers[0], &self.pointers[1..]);
        let ty = module.context().int(64);
        let mut offsets = HashMap::from([(alloca, ty.zero())]);
        for &pointer in derived {
            let b = Builder::before(pointer);
            let offset = match pointer.opcode() {
                Some(Opcode::Gep) => advance(module, &b, offsets[&pointer.operand(0)], pointer),
                Some(Opcode::Phi) => b.phi(ty),
                // A `select` gets its choices below, once all offsets are known.
                _ => {
                    let unknown = b.freeze(ty.poison());
                    b.select(pointer.operand(0), unknown, unknown)
                }
            };
            offsets.insert(pointer, offset);
        }
        let offset = |pointer| offsets.get(&pointer).copied().unwrap_or(ty.poison());
        for &pointer in derived {
            if pointer.is(Opcode::Phi) {
                for (value, from) in pointer.incoming() {
                    offset(pointer).add_incoming(offset(value), from);
                }
            } else if pointer.is(Opcode::Select) {
                let unknown = offset(pointer).operand(1);
                for index in [1, 2] {
                    offset(pointer).set_operand(index, offset(pointer.operand(index)));
                }
                unknown.erase();
            }
        }
        for &user in &self.users {
            let b = Builder::before(user);
            if user.is(Opcode::Load) || user.is(Opcode::Store) {
                let bytes = offset(accessed(user).0);
                let address = b.gep(b.context().int(8), alloca, &[bytes]);
                user.set_operand(user.operand_count() - 1, address);
                user.set_alignment(self.element_size as u32);
                continue;
            }
            if user.is(Opcode::ICmp) {
                // A pointer may be a little before the array, as at the end of a downward loop.
                let [x, y] = [0, 1].map(|i| b.add(offset(user.operand(i)), b.size(1 << 62)));
                user.replace_uses_with(b.compare(user.predicate(), x, y));
            }
            user.erase();
        }
        derived.iter().for_each(|pointer| pointer.erase());
    }
}

/// `offset` plus the bytes that a `getelementptr` adds.
fn advance(module: &Module, b: &Builder, mut offset: Value, gep: Value) -> Value {
    let mut ty = gep.gep_source_type().array(0);
    for index in gep.operands().into_iter().skip(1) {
        let step = if ty.kind() == TypeKind::Struct {
            let field = index.as_uint().expect("a field's index is a constant");
            let step = b.size(module.offset_of(ty, field as u32));
            ty = ty.parts()[field as usize];
            step
        } else {
            ty = ty.element();
            let is_narrow = index.ty().int_bits() < Some(64);
            let resize = if is_narrow {
                Opcode::SExt
            } else {
                Opcode::Trunc
            };
            let index = b.cast(resize, index, offset.ty());
            b.mul(index, b.size(module.size_of(ty)))
        };
        offset = b.add(offset, step);
    }
    offset
}

fn intrinsic(instruction: Value) -> String {
    let name = instruction.callee().and_then(Value::intrinsic_name);
    name.unwrap_or_default()
}

/// Whether it is a `memcpy` or a `memset` that is not volatile.
fn is_block_operation(instruction: Value) -> bool {
    matches!(&*intrinsic(instruction), "llvm.memcpy" | "llvm.memset")
        && instruction.operand(3).is_zero()
}

/// Whether a number is known to be a multiple of `size`, which is a power of two.
fn is_multiple(number: Value, size: u64) -> bool {
    let operand = |index| is_multiple(number.operand(index), size);
    let shift = || number.operand(1).as_uint();
    match number.opcode() {
        Some(Opcode::Shl) => shift() >= Some(size.ilog2().into()),
        Some(Opcode::Mul | Opcode::And) => number.operand(1).is_constant() && operand(1),
        Some(Opcode::Add | Opcode::Sub) => operand(0) && operand(1),
        Some(Opcode::ZExt | Opcode::SExt) => operand(0),
        _ => size == 1 || number.as_uint().is_some_and(|n| n.is_multiple_of(size)),
    }
}

/// Replaces a `memcpy` or a `memset` by a loop over elements of this size.
fn copy_by_element(call: Value, size: u64) {
    let (after, context) = (call.block(), call.context());
    let before = after.split_before(call);
    before.terminator().expect("it branches on").erase();
    let b = Builder::at_end(before);
    b.take_location(call);
    let (byte, ty) = (context.int(8), context.int(8 * size as u32));
    let (to, from) = (call.operand(0), call.operand(1));
    let length = b.resize(call.operand(2), context.int(64));
    let alignment = |index| {
        let given = call.attribute(Place::Parameter(index), "align");
        given.unwrap_or(1).min(size) as u32
    };
    b.when(b.compare(Predicate::Ne, length, b.size(0)), || {
        b.repeat(b.size(0), length, size, |at| {
            let value = if from.ty().is_pointer() {
                let load = b.load(ty, b.gep(byte, from, &[at]));
                load.set_alignment(alignment(1))
            } else {
                b.mul(b.resize(from, ty), ty.const_int(0x0101_0101_0101_0101))
            };
            let store = b.store(value, b.gep(byte, to, &[at]));
            store.set_alignment(alignment(0));
            None
        });
    });
    b.branch(after);
    call.erase();
}
