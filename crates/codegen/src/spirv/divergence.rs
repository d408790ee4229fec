//! Shows drivers that a value varies between work-items, where only branches make it vary.
//!
//! The vectoriser of Intel's CPU runtime can overlook the block where the two long arms of a
//! divergent branch join. If a phi there has only uniform operands, every work-item then gets the
//! first one's value. The driver also makes such branches itself, when it unswitches a loop. So one
//! operand of such a phi is made to depend on the work-item's id, in a way that keeps its value.
//! The phi varies in any case, so a correct driver loses nothing but that one `select`.

use super::queries::{LOCAL_ID, LOCAL_SIZE, query};
use super::subset::is_boolean;
use crate::generator::SPIR_KERNEL;
use oxsycl_cpu_lowering::{edges, loop_order};
use oxsycl_ir::{Block, Builder, Module, Opcode, Predicate, Type, TypeKind, Value};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

pub fn expose(module: &Module, function: Value) {
    let Some(flow) = Flow::of(function) else {
        return;
    };
    let (divergent, long_joins) = flow.divergence(function);
    let is_unswitched = |place: &Range<usize>, condition: Value| {
        divergent.contains(&condition) && !flow.is_inside(condition, place)
    };
    // What the driver is sure to see. An unswitched `select` is a branch to it.
    let mut varying = HashSet::new();
    let follows = |user: Value, operand: Value| {
        let mut loops = flow
            .loops
            .iter()
            .filter(|place| flow.is_inside(user, place));
        !(user.is(Opcode::Select)
            && user.operand(0) == operand
            && loops.any(|place| is_unswitched(place, operand)))
    };
    let sources = function.instructions().into_iter().filter(is_source);
    spread(&mut varying, sources, follows);

    let mut always = None;
    for (index, block) in flow.blocks.iter().enumerate() {
        let place = flow.loops.iter().find(|place| place.start == index);
        let is_at_risk = match place {
            Some(place) => flow.conditions(place).any(|c| is_unswitched(place, c)),
            None => long_joins.contains(&index),
        };
        for phi in block.phis().into_iter().filter(|_| is_at_risk) {
            if divergent.contains(&phi)
                && !varying.contains(&phi)
                && let Some((position, other)) = flow.cheapest_operand(phi, index)
            {
                let always = *always.get_or_insert_with(|| always_true(module, function));
                disguise(phi, position, always, other);
                spread(&mut varying, [phi], follows);
            }
        }
    }
}

/// Whether an instruction may give each work-item its own value, whatever its operands are.
fn is_source(instruction: &Value) -> bool {
    let name = instruction.callee().map(Value::name).unwrap_or_default();
    let names = ["InvocationId", "__spirv_Atomic", "__spirv_Group"];
    matches!(
        instruction.opcode(),
        Some(Opcode::Alloca | Opcode::AtomicRmw | Opcode::CmpXchg)
    ) || names.iter().any(|part| name.contains(part))
}

/// Adds the values to the set, with all that use them in turn.
fn spread(
    set: &mut HashSet<Value>,
    values: impl IntoIterator<Item = Value>,
    follows: impl Fn(Value, Value) -> bool,
) {
    let mut pending = Vec::from_iter(values);
    while let Some(value) = pending.pop() {
        if set.insert(value) {
            let users = value.users().into_iter();
            pending.extend(users.filter(|&user| follows(user, value)));
        }
    }
}

/// A condition that holds, but that depends on the work-item for all that a driver can tell.
fn always_true(module: &Module, function: Value) -> Value {
    let code = function.entry_block().instructions();
    let first = code.into_iter().find(|each| !each.is(Opcode::Alloca));
    let b = Builder::before(first.expect("a block has a terminator"));
    let [id, size] = [LOCAL_ID, LOCAL_SIZE].map(|name| query(module, &b, name));
    b.compare(Predicate::Ne, id, size)
}

fn disguise(phi: Value, position: usize, always: Value, other: Value) {
    let (value, from) = phi.incoming()[position];
    // A constant is disguised once, outside all loops.
    let block = match value.is_instruction() {
        true => from,
        false => always.block(),
    };
    let b = Builder::before(block.terminator().expect("the block is complete"));
    let same = b.select(always, value, other);
    // A switch can lead here by several edges, which must all bring the same value.
    for (position, (_, own)) in (0..).zip(phi.incoming()) {
        if own == from {
            phi.set_operand(position, same);
        }
    }
}

/// A function's blocks, numbered so that only back edges lead to lower numbers.
struct Flow {
    blocks: Vec<Block>,
    index: HashMap<Block, usize>,
    successors: Vec<Vec<usize>>,
    /// A loop comes before those inside it.
    loops: Vec<Range<usize>>,
}

impl Flow {
    fn of(function: Value) -> Option<Self> {
        let all = function.blocks();
        let blocks = Vec::from_iter(loop_order(&edges(&all))?.into_iter().map(|at| all[at]));
        let (successors, mut ends) = (edges(&blocks), BTreeMap::new());
        for (from, targets) in successors.iter().enumerate() {
            let headers = targets.iter().filter(|&&to| to <= from);
            ends.extend(headers.map(|&header| (header, from + 1)));
        }
        Some(Self {
            index: blocks.iter().copied().zip(0..).collect(),
            loops: ends.into_iter().map(|(header, end)| header..end).collect(),
            blocks,
            successors,
        })
    }

    fn is_inside(&self, value: Value, place: &Range<usize>) -> bool {
        value.is_instruction()
            && (self.index.get(&value.block())).is_some_and(|i| place.contains(i))
    }

    fn instructions(&self, place: &Range<usize>) -> impl Iterator<Item = Value> {
        (self.blocks[place.clone()].iter()).flat_map(|block| block.instructions())
    }

    /// The values on which a loop could be unswitched, if they do not change in it.
    fn conditions(&self, place: &Range<usize>) -> impl Iterator<Item = Value> {
        let users = self.instructions(place).filter(|i| !i.is(Opcode::Phi));
        users.flat_map(|user| {
            let flags = user.operands().into_iter().filter(|o| is_boolean(o.ty()));
            flags.chain(user.condition())
        })
    }

    /// Returns the values that may differ between work-items, and the blocks where two long arms of
    /// a divergent branch join.
    fn divergence(&self, function: Value) -> (HashSet<Value>, HashSet<usize>) {
        let mut found = Vec::from_iter(function.instructions().into_iter().filter(is_source));
        if function.calling_convention() != SPIR_KERNEL {
            found.extend(function.parameters());
        }
        let (mut divergent, mut long_joins) = (HashSet::new(), HashSet::new());
        let mut uniform = Vec::from_iter(0..self.blocks.len());
        while !found.is_empty() {
            spread(&mut divergent, found.drain(..), |_, _| true);
            let diverges = |branch: &mut usize| {
                let condition = self.blocks[*branch].terminator().and_then(Value::condition);
                condition.is_some_and(|condition| divergent.contains(&condition))
            };
            for branch in uniform.extract_if(.., diverges) {
                let mut left = self.loops.iter().filter(|place| {
                    place.contains(&branch)
                        && self.successors[branch].iter().any(|to| !place.contains(to))
                });
                let left = left.next();
                for (join, is_long) in self.joins(branch) {
                    found.extend(self.blocks[join].phis());
                    long_joins.extend((is_long && left.is_none()).then_some(join));
                }
                // Work-items leave the loop at different times, each with its own values.
                if let Some(place) = left {
                    let users = self.instructions(place).flat_map(Value::users);
                    found.extend(users.filter(|&user| !self.is_inside(user, place)));
                }
            }
        }
        (divergent, long_joins)
    }

    /// The blocks that separate paths from a branch lead to. With each comes whether all those paths
    /// have blocks of their own, and together more than a plain `if` and `else`.
    fn joins(&self, branch: usize) -> Vec<(usize, bool)> {
        // Each block that is reached has a label: the latest block that all paths to it have passed.
        let targets = self.successors[branch].iter().filter(|&&to| to > branch);
        let mut labels: BTreeMap<_, _> = targets.map(|&to| (to, to)).collect();
        let (mut joins, mut length) = (BTreeMap::new(), 0);
        while let Some((block, label)) = labels.pop_first().filter(|_| !labels.is_empty()) {
            // A driver gives a loop more blocks, to enter and to leave it by.
            let is_latch = self.successors[block].iter().any(|&to| to <= block);
            length += if is_latch { 3 } else { 1 };
            for &to in self.successors[block].iter().filter(|&&to| to > block) {
                if *labels.entry(to).or_insert(label) != label {
                    labels.insert(to, to);
                    joins.insert(to, length > 2 && !self.successors[branch].contains(&to));
                }
            }
        }
        joins.into_iter().collect()
    }

    /// Chooses the operand that is computed least often, and a constant that differs from it. For a
    /// loop's header, that is the value with which the loop starts.
    fn cheapest_operand(&self, phi: Value, block: usize) -> Option<(usize, Value)> {
        let candidate = |(position, (value, from)): (usize, (Value, Block))| {
            let (from, ty) = (
                self.index.get(&from).filter(|&&from| from < block)?,
                value.ty(),
            );
            let other = match value.is_zero() {
                false => ty.zero(),
                true => nonzero(ty)?,
            };
            let depth = self.loops.iter().filter(|place| place.contains(from));
            let cost = value.is_instruction().then(|| depth.count());
            (!value.is_undefined()).then_some((cost, position, other))
        };
        let candidates = phi.incoming().into_iter().enumerate().filter_map(candidate);
        (candidates.min_by_key(|&(cost, ..)| cost)).map(|(_, position, other)| (position, other))
    }
}

fn nonzero(ty: Type) -> Option<Value> {
    match ty.kind() {
        TypeKind::Vector(length) => {
            let items = vec![nonzero(ty.element())?; length as usize];
            Some(Value::const_vector(&items))
        }
        _ if ty.is_floating() => Some(ty.const_float(1.0)),
        _ => ty.int_bits().map(|_| ty.const_int(1)),
    }
}
