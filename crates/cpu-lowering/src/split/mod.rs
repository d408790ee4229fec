//! Cuts a work-item's code at its barriers into *regions*: functions that run from one barrier to
//! whichever comes next. Running a region for every work-item before the next region starts has the
//! same effect as the barrier.
//!
//! A value that outlives a region is computed again, stored once for the group in `SHARED`, or
//! stored for each work-item in `FRAME`. A region reads the group's values from `PREVIOUS`, a copy
//! of `SHARED` from before its first work-item ran, since that work-item may overwrite them.

mod carry;
mod early_stop;
mod prologue;
mod work;

pub use prologue::separate as separate_prologues;
pub use work::{parameter, work_function};

use crate::analysis::{Analysis, Cfg, Shape, normalise};
use crate::builtins::{self, GROUP_BARRIER, SUB_GROUP_BARRIER, memory, query};
use crate::emit::{Emit, SIMPLIFY, copy_function, function_like};
use crate::interleave;
use carry::Carried;
use oxsycl_ir::{Builder, Module, Opcode, Result, Type, Value, adopt_parameters, clone_blocks};
use std::collections::BTreeSet;

/// The byte of `SHARED` that a work-item sets if those after it in its row would do nothing.
pub const STOP_FLAG: i64 = 0;

/// The byte of `SHARED` that a work-item sets when it leaves for a region.
pub fn exit_flag(region: usize) -> i64 {
    1 + region as i64
}

/// The region that the kernel starts with. As an exit, it stands for the end of the kernel.
pub const FIRST_REGION: usize = 0;

pub struct Region {
    /// It takes the parameters of [`parameter`].
    pub function: Value,
    /// The regions that can follow.
    pub exits: Vec<usize>,
    pub follows_sub_group_barrier: bool,
    /// Whether that barrier belongs to a shuffle, which only part of a sub-group may reach.
    pub follows_shuffle: bool,
    /// Whether it is enough to run it for the group's first work-item.
    pub runs_once: bool,
}

pub struct Split {
    pub regions: Vec<Region>,
    /// The offset and type of each value in `SHARED`.
    pub shared_values: Vec<(i64, Type)>,
    pub shared_size: u64,
    pub per_item_values: usize,
    pub frame_size: u64,
    pub frame_alignment: u32,
    /// The largest group that the frame has room for.
    pub capacity: u64,
}

/// The shapes of the parameters that differ between neighbours in a row. `whole` says that the row
/// is a whole number of vectors long.
pub fn row_seeds(whole: bool) -> [(usize, Shape); 3] {
    let shape = if whole {
        Shape::ALIGNED
    } else {
        Shape::CONSECUTIVE
    };
    [query::LOCAL_ID, query::GLOBAL_ID, query::LINEAR_ID].map(|q| (parameter::QUERIES + q, shape))
}

fn group_seeds() -> Vec<(usize, Shape)> {
    let ids = (0..3).flat_map(|d| [query::LOCAL_ID + d, query::GLOBAL_ID + d]);
    let queries = ids
        .chain([query::LINEAR_ID, query::SUB_GROUP_SIZE])
        .map(|q| parameter::QUERIES + q);
    // Each sub-group reads different values from its scratch memory, so that is varying too.
    let varying = queries.chain([parameter::MEMORY + memory::SUB_GROUP_SCRATCH]);
    varying.map(|index| (index, Shape::Varying)).collect()
}

/// Splits a copy of `work` at the calls of `barriers`. `width` is the most lanes that its regions
/// will be vectorised with. Returns `None` if it has a computed jump or an array of variable size.
pub fn split(module: &Module, work: Value, barriers: &[&str], width: u32) -> Result<Option<Split>> {
    let function = copy_function(module, work);
    let split = split_in_place(module, function, barriers, width);
    function.erase();
    split
}

/// In the frame, each element of an interleaved array is on a page of its own. So only short arrays
/// are interleaved.
const MAX_INTERLEAVED: u64 = 64;

fn split_in_place(
    module: &Module,
    function: Value,
    barriers: &[&str],
    width: u32,
) -> Result<Option<Split>> {
    let has = |name: &&str| !builtins::calls_in(function, name).is_empty();
    if barriers.iter().any(has) {
        interleave::prepare(module, function, MAX_INTERLEAVED);
    }
    normalise(module, function)?;
    let calls: Vec<_> = barriers
        .iter()
        .flat_map(|name| builtins::calls_in(function, name))
        .collect();
    calls.iter().for_each(|&call| isolate(call));
    // Private variables get the entry block to themselves, so that no region copies it.
    let start = function.entry_block();
    let b = Builder::at_start(start.split_before(start.instructions()[0]));
    start
        .instructions()
        .into_iter()
        .filter(|i| i.is(Opcode::Alloca) && i.operand(0).is_constant())
        .for_each(|alloca| b.insert(alloca));

    // Only a kernel that runs in lockstep is sure to have rows of whole vectors in all its
    // vectorised versions.
    let mut along_row = row_seeds(needs_lockstep(function)).to_vec();
    if !needs_lockstep(function) {
        along_row.push((parameter::QUERIES + query::SUB_GROUP_SIZE, Shape::Varying));
    }
    let analyse = |seeds: &[_]| Analysis::in_any_order(module, function, seeds, width);
    let Some((group, mut row)) = analyse(&group_seeds()).zip(analyse(&along_row)) else {
        return Ok(None);
    };
    let cfg = &group.cfg;
    let cuts: BTreeSet<_> = calls
        .iter()
        .filter_map(|call| cfg.index.get(&call.block()).copied())
        .collect();
    let cuts: Vec<_> = cuts.into_iter().collect();
    let Some(carried) = Carried::new(module, &group, &mut row, &cuts) else {
        return Ok(None);
    };
    let regions = (0..=cuts.len()).map(|index| extract(module, cfg, &cuts, &carried, index));
    Ok(Some(carried.describe(regions.collect::<Result<_>>()?)))
}

/// Gives a call a block of its own.
fn isolate(call: Value) {
    call.block().split_before(call);
    call.block()
        .split_before(call.next().expect("a call is not the last instruction"));
}

/// Builds the function of region `index`, which starts after barrier `index - 1`.
fn extract(
    module: &Module,
    cfg: &Cfg,
    cuts: &[usize],
    carried: &Carried,
    index: usize,
) -> Result<Region> {
    let source = cfg.blocks[0].function();
    let function = function_like(
        module,
        source,
        &format!("{}.region{index}", source.name()),
        source.value_type(),
    );
    let mut map = adopt_parameters(function, source);
    let before = index.checked_sub(1).map(|cut| cuts[cut]);
    let start = cfg.successors[before.unwrap_or(0)][0];
    let inside = cfg.reachable(&[start], |block| !cuts.contains(&block));
    let b = Builder::at_end(function.append_block(""));
    carried.enter(&b, index, &mut map);

    let leaves_for = |cut: &usize| {
        cfg.predecessors[*cut]
            .iter()
            .any(|from| inside.contains(from))
    };
    let mut exits: Vec<_> = (1..)
        .zip(cuts)
        .filter(|(_, cut)| leaves_for(cut))
        .map(|(region, _)| region)
        .collect();
    let shared = function.parameters()[parameter::SHARED];
    let flag = |b: &Builder, region| {
        b.store(
            b.context().int(8).const_int(1),
            b.offset(shared, exit_flag(region)),
        )
    };
    for &region in &exits {
        let exit = Builder::at_end(b.new_block("barrier"));
        map.values.insert(
            cfg.blocks[cuts[region - 1]].as_value(),
            exit.block().as_value(),
        );
        carried.leave(&exit, region, &inside, &map);
        flag(&exit, region);
        exit.ret(None);
    }
    let blocks: Vec<_> = inside.iter().map(|&block| cfg.blocks[block]).collect();
    clone_blocks(&blocks, function, &mut map);
    b.branch(map.blocks[&cfg.blocks[start]]);
    if let Some(end) = blocks
        .iter()
        .filter_map(|block| block.terminator())
        .find(|end| end.is(Opcode::Ret))
    {
        flag(&Builder::before(map.value(end)), FIRST_REGION);
        exits.push(FIRST_REGION);
    }
    module.run_function_passes(function, SIMPLIFY, None)?;
    let runs_once = early_stop::add(module, function)?;
    let barrier = before.map(|cut| cfg.blocks[cut].instructions()[0]);
    let follows_sub_group_barrier =
        barrier.is_some_and(|call| !builtins::is_call_of(call, GROUP_BARRIER));
    Ok(Region {
        function,
        exits,
        follows_sub_group_barrier,
        follows_shuffle: barrier.as_ref().is_some_and(crate::shuffles::is_shuffle),
        runs_once,
    })
}

pub fn needs_lockstep(function: Value) -> bool {
    !builtins::calls_in(function, SUB_GROUP_BARRIER).is_empty()
}
