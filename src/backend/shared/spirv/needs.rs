//! Finds the optional features that a SPIR-V module uses.
//!
//! It goes by instructions, since a module that was cut down may declare more than it uses.

use super::editor::{Editor, Instruction};
use rspirv::spirv::{BuiltIn, Op, Scope};

pub struct Needs {
    pub sub_groups: bool,
    pub shuffles: bool,
    pub work_group_collectives: bool,
    pub atomic64: bool,
}

impl Needs {
    /// Returns `None` if the module is cut short.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        use BuiltIn::*;
        let module = &Editor::parse(bytes)?;
        let has_scope = |scope: Scope| {
            let mut scopes = module.functions.iter().filter_map(collective_scope);
            scopes.any(|id| module.constant_value(id) == Some(scope as u32))
        };
        let is_sub_group_barrier = |each: &Instruction| {
            let scope = || module.constant_value(*each.operands.first()?);
            each.op() == Op::ControlBarrier && scope() == Some(Scope::Subgroup as u32)
        };
        let queries = [
            SubgroupSize,
            SubgroupMaxSize,
            NumSubgroups,
            SubgroupId,
            SubgroupLocalInvocationId,
        ];
        let shuffles = Op::GroupNonUniformShuffle..=Op::GroupNonUniformShuffleDown;
        let is_atomic64 = |each: &Instruction| {
            let parts = || module.type_parts(Op::TypeInt, each.result_type()?);
            (Op::AtomicLoad..=Op::AtomicXor).contains(&each.op())
                && matches!(parts(), Some([64, ..]))
        };
        let code = || module.functions.iter();
        Some(Self {
            sub_groups: queries.iter().any(|&q| module.find_built_in(q).is_some())
                || has_scope(Scope::Subgroup)
                || code().any(is_sub_group_barrier),
            shuffles: code().any(|each| shuffles.contains(&each.op())),
            work_group_collectives: has_scope(Scope::Workgroup),
            atomic64: code().any(is_atomic64),
        })
    }
}

fn collective_scope(instruction: &Instruction) -> Option<u32> {
    let families = [
        Op::GroupAll..=Op::GroupSMax,
        Op::GroupNonUniformElect..=Op::GroupNonUniformQuadSwap,
    ];
    let is_collective = families.iter().any(|ops| ops.contains(&instruction.op()));
    (instruction.operands.get(2).copied()).filter(|_| is_collective)
}
