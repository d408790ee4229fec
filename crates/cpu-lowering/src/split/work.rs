//! Builds a kernel's *work function*: a copy of the work-item's code that takes its ids, sizes and
//! memory as parameters, instead of calling built-in functions for them. `split` cuts this function
//! into regions.

use crate::analysis::base_of;
use crate::builtins::{self, MAX_GROUP_SIZE, memory, query};
use crate::emit::{Emit, SIMPLIFY, drop_alias_scopes, function_like};
use crate::launch::Launch;
use oxsycl_ir::{Builder, CloneMap, Module, Opcode, Place, Result, Value, clone_blocks};

/// The parameters of the work function and of its regions: pointers, then the answer to each query.
pub mod parameter {
    use crate::builtins::{memory, query};

    pub const BODY: usize = 0;
    pub const MEMORY: usize = 1;
    pub const FRAME: usize = MEMORY + memory::COUNT;
    pub const PREVIOUS: usize = FRAME + 1;
    pub const SHARED: usize = FRAME + 2;
    pub const QUERIES: usize = FRAME + 3;
    pub const COUNT: usize = QUERIES + query::COUNT;
}

pub fn work_function(module: &Module, launch: &Launch) -> Result<Value> {
    let (context, item) = (module.context(), launch.item(module));
    let types: [_; parameter::COUNT] = std::array::from_fn(|i| {
        if i < parameter::QUERIES {
            context.pointer(0)
        } else {
            context.int(64)
        }
    });
    let function = function_like(
        module,
        item,
        &launch.symbol,
        context.void().function(&types),
    );
    describe_parameters(function, launch);
    let parameters = function.parameters();
    let mut map = CloneMap::default();
    let arguments = std::iter::once(parameters[parameter::BODY])
        .chain(std::iter::repeat(context.int(64).zero()));
    map.values
        .extend(item.parameters().into_iter().zip(arguments));
    clone_blocks(&item.blocks(), function, &mut map);

    let answers = known_answers(launch, &parameters[parameter::QUERIES..]);
    for (name, values) in [
        (builtins::QUERY, &answers[..]),
        (builtins::MEMORY, &parameters[parameter::MEMORY..]),
    ] {
        for call in builtins::calls_in(function, name) {
            // Passes may have merged several calls into one with a variable argument.
            let (b, what) = (Builder::before(call), call.operand(0));
            let candidates = (0..)
                .zip(values)
                .filter(|(_, value)| value.ty() == call.ty());
            let is = |index| b.compare(oxsycl_ir::Predicate::Eq, what, what.ty().const_int(index));
            call.replace_uses_with(candidates.fold(call.ty().zero(), |rest, (index, &value)| {
                b.select(is(index), value, rest)
            }));
            call.erase();
        }
    }
    let alone = launch.group_size == Some([1; 3]);
    for instruction in function.instructions() {
        let intrinsic = instruction
            .callee()
            .and_then(Value::intrinsic_name)
            .unwrap_or_default();
        let waits_for_nobody = alone && builtins::is_call_of(instruction, builtins::GROUP_BARRIER)
            || (alone || launch.sub_group_size == 1)
                && builtins::is_call_of(instruction, builtins::SUB_GROUP_BARRIER);
        // Lifetime markers would be wrong once the code is cut and reordered, so they go too.
        if waits_for_nobody || intrinsic.starts_with("llvm.lifetime.") {
            instruction.erase();
        }
    }
    drop_alias_scopes(function);
    module.run_function_passes(function, SIMPLIFY, None)?;
    drop_local_locks(module, function)?;
    Ok(function)
}

fn describe_parameters(function: Value, launch: &Launch) {
    let limit = |query: usize, range| {
        function.add_range_attribute(
            Place::Parameter((parameter::QUERIES + query) as u32),
            64,
            range,
        )
    };
    for d in 0..3 {
        limit(
            query::LOCAL_ID + d,
            0..launch.group_size.map_or(MAX_GROUP_SIZE, |size| size[d]),
        );
        limit(query::LOCAL_SIZE + d, 1..MAX_GROUP_SIZE + 1);
    }
    limit(
        query::LINEAR_ID,
        0..launch
            .group_size
            .map_or(MAX_GROUP_SIZE, |size| size.iter().product()),
    );
    limit(
        query::SUB_GROUP_SIZE,
        1..u64::from(launch.sub_group_size) + 1,
    );
    for index in [parameter::BODY, parameter::PREVIOUS, parameter::SHARED] {
        function.add_attribute(Place::Parameter(index as u32), "noalias", 0);
    }
    if launch.body_size > 0 {
        function.add_attribute(
            Place::Parameter(parameter::BODY as u32),
            "dereferenceable",
            launch.body_size,
        );
    }
}

/// The answers to the queries: `parameters`, with constants for those known at compile time.
fn known_answers(launch: &Launch, parameters: &[Value]) -> Vec<Value> {
    let (mut answers, constant) = (parameters.to_vec(), |value: u64| {
        parameters[0].ty().const_int(value as i64)
    });
    answers[query::SUB_GROUP_MAX_SIZE] = constant(launch.sub_group_size.into());
    for d in 0..3 {
        let absent = d >= launch.dimensions;
        if absent {
            (
                answers[query::GROUP_ID + d],
                answers[query::GROUP_COUNT + d],
            ) = (constant(0), constant(1));
        }
        let Some(size) = launch
            .group_size
            .map(|size| size[d])
            .or(absent.then_some(1))
        else {
            continue;
        };
        answers[query::LOCAL_SIZE + d] = constant(size);
        if size == 1 {
            (answers[query::LOCAL_ID + d], answers[query::GLOBAL_ID + d]) =
                (constant(0), answers[query::GROUP_ID + d]);
        }
    }
    if (1..3).all(|d| answers[query::LOCAL_ID + d].is_zero()) {
        // With one row, the local id equals the linear id. The linear id is used for both, because
        // `early_stop` recognises the group's first work-item by it.
        let id = if answers[query::LOCAL_ID].is_zero() {
            constant(0)
        } else {
            answers[query::LINEAR_ID]
        };
        (answers[query::LOCAL_ID], answers[query::LINEAR_ID]) = (id, id);
    }
    answers
}

/// Makes atomics on local memory plain loads and stores, which is safe because one thread runs the
/// whole group. Each moves into a function of its own, so that vectorised code still runs it for
/// one lane at a time.
fn drop_local_locks(module: &Module, function: Value) -> Result<()> {
    let parameters = function.parameters();
    let local = [memory::LOCAL, memory::STATICS].map(|area| parameters[parameter::MEMORY + area]);
    for atomic in function
        .instructions()
        .into_iter()
        .filter(|i| i.is(Opcode::AtomicRmw) || i.is(Opcode::CmpXchg))
    {
        let operands = atomic.operands();
        if !local.contains(&base_of(operands[0])) {
            continue;
        }
        let types: Vec<_> = operands.iter().map(|v| v.ty()).collect();
        let plain = function_like(
            module,
            function,
            "oxsycl.local_atomic",
            atomic.ty().function(&types),
        );
        let b = Builder::at_end(plain.append_block(""));
        let copy = b.copy(atomic);
        (0..)
            .zip(plain.parameters())
            .for_each(|(index, parameter)| copy.set_operand(index, parameter));
        b.ret(Some(copy));
        module.run_function_passes(plain, "lower-atomic", None)?;
        atomic.replace_uses_with(Builder::before(atomic).call_inline(plain, &operands));
        atomic.erase();
    }
    Ok(())
}
