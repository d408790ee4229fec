//! Ends the loop over a row early when all of a region's work is inside `if (local_id < bound)`, as
//! in a tree reduction. Once one work-item fails that test, so do the rest of its row.

use super::{STOP_FLAG, group_seeds, parameter, row_seeds};
use crate::analysis::{Analysis, base_of, normalise};
use crate::builtins::query;
use oxsycl_ir::{Builder, Module, Opcode, Place, Predicate, Result, Value};

/// Makes the region set [`STOP_FLAG`] where it can. Returns true if only the group's first
/// work-item has any work in the region, so that the region need run only once.
pub fn add(module: &Module, region: Value) -> Result<bool> {
    normalise(module, region)?;
    let Some(row) = Analysis::across_group(module, region, &group_seeds()) else {
        return Ok(false);
    };
    let (cfg, parameters) = (&row.cfg, region.parameters());
    let shared = parameters[parameter::SHARED];
    let works: Vec<_> = cfg
        .blocks
        .iter()
        .map(|block| {
            block
                .instructions()
                .into_iter()
                .any(|i| has_effect(i, Some(shared)))
        })
        .collect();
    if !works.contains(&true) {
        return Ok(row.regions.is_empty());
    }
    let leader_id = parameters[parameter::QUERIES + query::LINEAR_ID];
    let trend = Trend {
        ids: row_seeds(false).map(|(index, _)| parameters[index]),
        row: &row,
    };
    for &branch in row
        .regions
        .keys()
        .filter(|&&branch| !row.is_masked(branch) && cfg.loops_around(branch).next().is_none())
    {
        let Some(end) = cfg.blocks[branch].terminator() else {
            continue;
        };
        let Some(settled) = trend.settles_at(end.operand(0)) else {
            continue;
        };
        let afterwards = cfg.reachable(&[cfg.successors[branch][usize::from(!settled)]], |_| true);
        let before = cfg.reaching(&[branch], |_| true);
        let only_way_here = before
            .iter()
            .all(|block| *block == branch || !row.regions.contains_key(block));
        if only_way_here && !before.union(&afterwards).any(|&block| works[block]) {
            let condition = end.operand(0);
            let picks_leader = condition.is(Opcode::ICmp)
                && matches!(condition.predicate(), Predicate::Eq | Predicate::Ne)
                && condition.operand(0) == leader_id;
            let elsewhere = cfg.reachable(&[0], |block| block != branch);
            if picks_leader
                && !elsewhere.iter().any(|&block| works[block])
                && !super::needs_lockstep(region)
            {
                return Ok(true);
            }
            let b = Builder::before(end);
            let stop = if settled { condition } else { b.not(condition) };
            b.store(
                b.resize(stop, b.context().int(8)),
                b.offset(shared, STOP_FLAG),
            );
        }
    }
    Ok(false)
}

/// Whether the instruction may have a side effect. A store to `shared`, which holds the group's
/// uniform values, does not count, because every work-item stores the same values there.
pub fn has_effect(instruction: Value, shared: Option<Value>) -> bool {
    match instruction.opcode() {
        Some(Opcode::Store) => shared != Some(base_of(instruction.operand(1))),
        Some(Opcode::Load) => !instruction.is_plain_access(),
        Some(Opcode::Call) => instruction
            .callee()
            .is_none_or(|f| f.attribute(Place::Function, "memory") != Some(0)),
        Some(Opcode::AtomicRmw | Opcode::CmpXchg | Opcode::Fence) | None => true,
        Some(_) => false,
    }
}

/// How values change along a row.
struct Trend<'a> {
    ids: [Value; 3],
    row: &'a Analysis,
}

impl Trend<'_> {
    /// The value that a condition keeps for the rest of the row once it has taken it, if there is
    /// one.
    fn settles_at(&self, condition: Value) -> Option<bool> {
        let either_stays = |at: bool, a: Value, b: Value| {
            let stays = |v| self.row.is_uniform(v) || self.settles_at(v) == Some(at);
            (stays(a) && stays(b)).then_some(at)
        };
        let operand = |index| condition.operand(index);
        match condition.opcode()? {
            Opcode::And | Opcode::Or => [false, true]
                .into_iter()
                .find_map(|at| either_stays(at, operand(0), operand(1))),
            Opcode::Select if operand(2).is_zero() => either_stays(false, operand(0), operand(1)),
            Opcode::ICmp => {
                use Predicate::*;
                let predicate = condition.predicate();
                let signed = matches!(predicate, Slt | Sle | Sgt | Sge);
                let rises_against = |a, b| {
                    self.never_falls(operand(a), signed, 8) && self.row.is_uniform(operand(b))
                };
                match predicate {
                    Eq | Ne => {
                        (operand(1).is_zero() && rises_against(0, 1)).then_some(predicate == Ne)
                    }
                    _ if rises_against(0, 1) => Some(matches!(predicate, Ugt | Uge | Sgt | Sge)),
                    _ => rises_against(1, 0).then_some(matches!(predicate, Ult | Ule | Slt | Sle)),
                }
            }
            _ => None,
        }
    }

    fn never_falls(&self, value: Value, signed: bool, depth: u32) -> bool {
        if self.row.is_uniform(value) {
            return true;
        }
        if value.is_argument() {
            // The other ids are the same along a row.
            return self.ids.contains(&value)
                || value.ty().int_bits().is_some() && !self.is_sub_group_size(value);
        }
        let operand =
            |index, signed| depth > 0 && self.never_falls(value.operand(index), signed, depth - 1);
        let exact = value.is_disjoint_or()
            || if signed {
                value.has_no_signed_wrap()
            } else {
                value.has_no_unsigned_wrap()
            };
        let positive = || value.operand(1).as_int().is_some_and(|c| c > 0);
        match value.opcode() {
            Some(Opcode::ZExt) => operand(0, false),
            Some(Opcode::SExt) => signed && operand(0, true),
            Some(Opcode::Trunc) => exact && operand(0, signed),
            Some(Opcode::Add | Opcode::Or) => exact && operand(0, signed) && operand(1, signed),
            Some(Opcode::Mul | Opcode::Shl) => exact && positive() && operand(0, signed),
            Some(Opcode::LShr) => positive() && operand(0, false),
            _ => false,
        }
    }

    fn is_sub_group_size(&self, argument: Value) -> bool {
        let parameters = self.row.cfg.blocks[0].function().parameters();
        argument == parameters[parameter::QUERIES + query::SUB_GROUP_SIZE]
    }
}
