//! What the passes that run after optimisation share: replacing instructions, and building small pieces of code.

use anyhow::Result;
use oxsycl_ir::{
    Block, Builder, Module, Opcode, Place, Predicate, Type, Value, adopt_parameters, clone_blocks,
};

/// Replaces each instruction for which `rule` builds a replacement, and then treats the new code in
/// the same way. For an instruction without a result, `rule` returns any value to have it erased.
pub fn each(module: &Module, function: Value, rule: impl Fn(Value) -> Option<Value>) -> Result<()> {
    let replace = |&old: &Value| {
        let Some(new) = rule(old) else {
            return false;
        };
        if !old.ty().is_void() {
            old.replace_uses_with(new);
        }
        old.erase();
        true
    };
    let mut changed = false;
    while function.instructions().into_iter().filter(replace).count() > 0 {
        changed = true;
    }
    if changed {
        tidy(module, function)?;
    }
    Ok(())
}

/// Does [`each`] for all of a module's functions.
pub fn everywhere(module: &Module, rule: impl Fn(Value) -> Option<Value>) -> Result<()> {
    (module.functions().into_iter()).try_for_each(|function| each(module, function, &rule))
}

/// Adds a function with the same code and attributes, and external linkage.
pub fn copy_function(module: &Module, model: Value, name: &str) -> Value {
    let copy = module.add_function(name, model.value_type());
    copy.set_calling_convention(model.calling_convention());
    for place in [Place::Function, Place::Result] {
        copy.copy_attributes(place, model, place);
    }
    clone_blocks(&model.blocks(), copy, &mut adopt_parameters(copy, model));
    copy
}

/// Leaves only the variables in a function's entry block, and a jump to the block that it returns.
pub fn split_off_variables(function: Value) -> Block {
    let body = function.entry_block();
    let (variables, code): (Vec<_>, Vec<_>) =
        (body.instructions().into_iter()).partition(|it| it.is(Opcode::Alloca));
    let b = Builder::before(code[0]);
    variables
        .into_iter()
        .for_each(|variable| b.insert(variable));
    body.split_before(code[0]);
    body
}

/// Removes needless code. These passes make no new instruction, so legal code stays legal.
pub fn tidy(module: &Module, function: Value) -> Result<()> {
    Ok(module.run_function_passes(function, "instsimplify,adce", None)?)
}

/// The width of an integer, or zero for any other value.
pub fn bits(value: Value) -> u32 {
    value.ty().int_bits().unwrap_or_default()
}

/// An operation whose second operand is a constant.
pub fn by(b: &Builder, opcode: Opcode, x: Value, constant: impl Into<i64>) -> Value {
    b.binary(opcode, x, x.ty().const_int(constant.into()))
}

/// The struct that an operation with two results returns.
pub fn pair(b: &Builder, ty: Type, first: Value, second: Value) -> Value {
    b.insert_value(b.insert_value(ty.poison(), first, 0), second, 1)
}

/// Truncates or extends an integer.
pub fn resize(b: &Builder, x: Value, to: Type, signed: bool) -> Value {
    if signed && Some(bits(x)) < to.int_bits() {
        b.cast(Opcode::SExt, x, to)
    } else {
        b.resize(x, to)
    }
}

/// The least and the greatest value of an integer type.
pub fn limits(b: &Builder, ty: Type, signed: bool) -> [Value; 2] {
    let ones = ty.const_int(-1);
    if !signed {
        return [ty.zero(), ones];
    }
    let least = by(b, Opcode::Shl, ones, bits(ones) - 1);
    [least, b.not(least)]
}

pub fn is_negative(b: &Builder, x: Value) -> Value {
    b.compare(Predicate::Slt, x, x.ty().zero())
}

pub fn negate_if(b: &Builder, condition: Value, x: Value) -> Value {
    b.select(condition, b.sub(x.ty().zero(), x), x)
}

/// A comparison of pointers, as one of integers.
pub fn compare_addresses(comparison: Value) -> Value {
    let (b, long) = (Builder::before(comparison), comparison.context().int(64));
    let [x, y] = [0, 1].map(|index| b.cast(Opcode::PtrToInt, comparison.operand(index), long));
    b.compare(comparison.predicate(), x, y)
}

pub fn is_signed(predicate: Predicate) -> bool {
    use Predicate::*;
    matches!(predicate, Slt | Sle | Sgt | Sge)
}

/// The alignment of the address `offset` bytes after one that has `alignment`.
pub fn alignment_at(alignment: u32, offset: u64) -> u32 {
    1 << (u64::from(alignment) | offset).trailing_zeros()
}

/// Builds a loop before `instruction` that runs `count` times, which must be at least once. `body`
/// gets the turn's number and the last turn's results, and the last results are returned.
pub fn repeat<const N: usize>(
    instruction: Value,
    count: i64,
    first: [Value; N],
    body: impl FnOnce(&Builder, Value, [Value; N]) -> [Value; N],
) -> [Value; N] {
    let (after, long) = (instruction.block(), instruction.context().int(64));
    let (before, block) = (
        after.split_before(instruction),
        after.function().append_block(""),
    );
    before.set_successor(0, block);
    let b = Builder::at_end(block);
    let (turn, carried) = (b.phi(long), first.map(|value| b.phi(value.ty())));
    let (results, next) = (body(&b, turn, carried), by(&b, Opcode::Add, turn, 1));
    b.branch_if(
        b.compare(Predicate::Eq, next, long.const_int(count)),
        after,
        block,
    );
    let values = (0..N).map(|index| (carried[index], first[index], results[index]));
    for (phi, first, next) in values.chain([(turn, long.zero(), next)]) {
        phi.add_incoming(first, before);
        phi.add_incoming(next, block);
    }
    results
}
