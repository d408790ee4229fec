//! Runs sub-groups in lockstep when they span several rows, or when the last one is not full.
//!
//! The group is treated as one row that holds all its work-items. Programs that are written for
//! GPUs need this: Kokkos, for one, reads what a neighbour wrote to local memory with no barrier
//! between, in groups whose last dimension is 1.

use crate::builtins::{MAX_GROUP_SIZE, memory, query};
use crate::emit::{Emit, copy_function};
use crate::launch::Launch;
use crate::split::parameter;
use oxsycl_ir::{Builder, Module, Opcode, Place, Predicate, Value};

/// Whether a kernel with sub-group barriers gets a flat version. Only work-items that share local
/// memory are likely to notice their order, so the others save the time to compile it.
pub fn is_wanted(launch: &Launch, work: Value) -> bool {
    let is_used = |area: usize| {
        !work.parameters()[parameter::MEMORY + area]
            .users()
            .is_empty()
    };
    let rows_suffice = (launch.group_size)
        .is_some_and(|size| size[0].is_multiple_of(launch.sub_group_size.into()));
    !rows_suffice && (is_used(memory::LOCAL) || is_used(memory::STATICS))
}

/// A copy of the work function that computes its other ids from the linear one.
pub fn work_function(module: &Module, launch: &Launch, work: Value) -> Value {
    let function = copy_function(module, work);
    let b = Builder::at_start(function.entry_block());
    let answers = &function.parameters()[parameter::QUERIES..];
    let mut rest = answers[query::LINEAR_ID];
    for d in 0..launch.dimensions {
        let (size, mut id) = (answers[query::LOCAL_SIZE + d], rest);
        if d + 1 < launch.dimensions {
            rest = divide(&b, id, size);
            id = b.sub(id, b.mul(rest, size));
        }
        let global = b.add(b.mul(answers[query::GROUP_ID + d], size), id);
        answers[query::LOCAL_ID + d].replace_uses_with(id);
        answers[query::GLOBAL_ID + d].replace_uses_with(global);
    }
    function
}

/// Vectors have no division, so this multiplies by the reciprocal. The result is exact because
/// `id * size` is below the scale.
fn divide(b: &Builder, id: Value, size: Value) -> Value {
    const SCALE: u64 = MAX_GROUP_SIZE * MAX_GROUP_SIZE;
    let reciprocal = b.binary(Opcode::UDiv, b.add(size, b.size(SCALE - 1)), size);
    let scaled = b.mul(id, reciprocal);
    b.binary(Opcode::LShr, scaled, b.size(SCALE.ilog2().into()))
}

/// Makes a region do nothing in the lanes beyond the end of the group.
pub fn skip_absent_items(region: Value) {
    let linear = parameter::QUERIES + query::LINEAR_ID;
    region.add_range_attribute(Place::Parameter(linear as u32), 64, 0..MAX_GROUP_SIZE);
    let body = region.entry_block();
    let entry = body.split_before(body.instructions()[0]);
    entry.terminator().expect("it leads to the body").erase();
    let b = Builder::at_end(entry);
    let allocas = body
        .instructions()
        .into_iter()
        .filter(|i| i.is(Opcode::Alloca));
    allocas.for_each(|alloca| b.insert(alloca));

    let answers = &region.parameters()[parameter::QUERIES..];
    let items = crate::chunk::product(&b, [0, 1, 2].map(|d| answers[query::LOCAL_SIZE + d]));
    let is_present = b.compare(Predicate::Ult, answers[query::LINEAR_ID], items);
    b.when(is_present, || _ = b.branch(body));
    b.ret(None);
}
