//! Divergence analysis: finds the values and branches that are the same for all the work-items that
//! run together. Those can stay scalar in vectorised code, and be stored once for a group.
//!
//! Each value has a [`Shape`]. The analysis starts from the most optimistic shapes and weakens them
//! until nothing changes. A branch on which work-items may disagree opens a *divergent region*,
//! which lasts until the block where all its paths have met again.

mod cfg;
mod exact;
mod graph;
mod irreducible;
mod shape;

pub use cfg::{Cfg, normalise};
pub use graph::{edges, loop_order};
pub use irreducible::{is_reducible, make_reducible};
pub use shape::{Shape, gep_scales, private_size};

use crate::builtins::{self, GROUP_BARRIER, SUB_GROUP_BARRIER};
use oxsycl_ir::{Module, Opcode, Place, Type, Value};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

/// The divergent region that follows a branch on which work-items may disagree.
pub struct Divergence {
    /// The blocks that only some work-items may reach.
    pub blocks: BTreeSet<usize>,
    /// The block where all the work-items are together again.
    pub meet: usize,
}

pub struct Analysis {
    pub cfg: Cfg,
    shapes: HashMap<Value, Shape>,
    /// The divergent region of each block that ends in a divergent branch.
    pub regions: BTreeMap<usize, Divergence>,
    /// Headers of the loops that work-items may leave at different times.
    pub divergent_loops: BTreeSet<usize>,
    /// Blocks that work-items may enter by different edges, or from different iterations.
    joins: BTreeSet<usize>,
}

impl Analysis {
    /// Analyses a normalised function. `seeds` gives the index and shape of each parameter that is
    /// not uniform. `width` is the number of neighbouring work-items that a linear shape describes.
    pub fn new(
        module: &Module,
        function: Value,
        seeds: &[(usize, Shape)],
        width: u32,
    ) -> Option<Self> {
        Self::solve(module, function, seeds, width, |_| Vec::new())
    }

    /// Analyses a region for all the work-items of a group. Shapes that [`Shape::promise`] recorded
    /// hold only within one vector, so those loads count as varying.
    pub fn across_group(module: &Module, region: Value, seeds: &[(usize, Shape)]) -> Option<Self> {
        Self::solve(module, region, seeds, 1, |_| {
            let all = region.instructions().into_iter();
            all.filter(|&i| Shape::promised(i).is_some()).collect()
        })
    }

    /// Like [`Self::new`], for work-items that may run one after another rather than in lockstep.
    /// Each barrier must have a block of its own, and the first parameter must be the kernel
    /// object.
    pub fn in_any_order(
        module: &Module,
        function: Value,
        seeds: &[(usize, Shape)],
        width: u32,
    ) -> Option<Self> {
        Self::solve(module, function, seeds, width, |cfg| {
            guarded_loads(cfg, function.parameters()[0])
        })
    }

    fn solve(
        module: &Module,
        function: Value,
        seeds: &[(usize, Shape)],
        width: u32,
        varying: impl Fn(&Cfg) -> Vec<Value>,
    ) -> Option<Self> {
        let parameters = function.parameters();
        let mut this = Analysis {
            cfg: Cfg::new(function)?,
            shapes: seeds
                .iter()
                .map(|&(index, shape)| (parameters[index], shape))
                .collect(),
            regions: BTreeMap::new(),
            divergent_loops: BTreeSet::new(),
            joins: BTreeSet::new(),
        };
        this.shapes.extend(
            varying(&this.cfg)
                .into_iter()
                .map(|value| (value, Shape::Varying)),
        );
        let code: Vec<_> = this
            .cfg
            .blocks
            .iter()
            .map(|block| block.instructions())
            .collect();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (index, instructions) in code.iter().enumerate() {
                for &instruction in instructions {
                    let shape = if instruction.is(Opcode::Phi) {
                        this.phi_shape(index, instruction)
                    } else {
                        shape::of_instruction(module, instruction, width, &|v| this.shape(v))
                    };
                    let old = this.shapes.get(&instruction).copied();
                    let new = old.map_or(shape, |old| old.join(shape));
                    this.shapes.insert(instruction, new);
                    changed |= old != Some(new);
                }
                let condition = instructions.last()?.condition();
                if condition.is_some_and(|c| !this.is_uniform(c))
                    && !this.regions.contains_key(&index)
                {
                    this.diverge(index);
                    changed = true;
                }
            }
        }
        Some(this)
    }

    /// Instructions made since the analysis count as varying.
    pub fn shape(&self, value: Value) -> Shape {
        let unknown = if value.is_instruction() {
            Shape::Varying
        } else {
            Shape::Uniform
        };
        self.shapes.get(&value).copied().unwrap_or(unknown)
    }

    pub fn is_uniform(&self, value: Value) -> bool {
        self.shape(value) == Shape::Uniform
    }

    pub fn is_masked(&self, block: usize) -> bool {
        self.regions
            .values()
            .any(|region| region.blocks.contains(&block))
    }

    fn phi_shape(&self, block: usize, phi: Value) -> Shape {
        if self.joins.contains(&block) {
            return Shape::Varying;
        }
        let known = |value: &Value| {
            !value.is_undefined() && (!value.is_instruction() || self.shapes.contains_key(value))
        };
        let inputs = phi
            .incoming()
            .into_iter()
            .map(|(value, _)| value)
            .filter(known);
        inputs
            .map(|value| self.shape(value))
            .reduce(Shape::join)
            .unwrap_or(Shape::Uniform)
    }

    fn diverge(&mut self, branch: usize) {
        let cfg = &self.cfg;
        let mut meet = cfg.post_dominator[branch];
        let region = loop {
            let region = cfg.reachable(&cfg.successors[branch], |block| block != meet);
            // Work-items that take a back edge at different times meet again only after the loop.
            let escaped = cfg
                .loops_around(branch)
                .find(|l| region.contains(&l.start) && l.contains(&meet) || l.start == meet);
            match escaped {
                Some(_) => meet = cfg.post_dominator[meet],
                None => break region,
            }
        };
        let divergent_loops: Vec<_> = cfg
            .loops_around(branch)
            .filter(|l| region.contains(&l.start))
            .collect();
        for blocks in &divergent_loops {
            self.divergent_loops.insert(blocks.start);
            let targets = blocks.clone().flat_map(|block| &cfg.successors[block]);
            self.joins
                .extend(targets.filter(|target| !blocks.contains(target)));
        }
        let is_join = |&block: &usize| {
            // If a block's dominator comes after the branch, all paths from the branch have already
            // joined at that dominator. In a divergent loop, however, work-items may have passed it
            // in different iterations.
            let dominator = cfg.dominator[block];
            let was_left = |l: &Range<usize>| l.contains(&dominator) && !l.contains(&block);
            block > branch
                && cfg.predecessors[block].len() > 1
                && !cfg.is_header(block)
                && (cfg.dominates(dominator, branch) || divergent_loops.iter().any(was_left))
        };
        self.joins
            .extend(region.iter().copied().chain([meet]).filter(is_join));
        self.regions.insert(
            branch,
            Divergence {
                blocks: region,
                meet,
            },
        );
    }
}

/// Finds the loads that may run after a lock was taken, with no barrier in between. Work-items can
/// read different values from one address there without a data race, so these loads are not
/// uniform. Loads from the kernel object, `body`, are left out because it never changes.
fn guarded_loads(cfg: &Cfg, body: Value) -> Vec<Value> {
    let is_barrier =
        |i| builtins::is_call_of(i, GROUP_BARRIER) || builtins::is_call_of(i, SUB_GROUP_BARRIER);
    let acquires = |i: Value| match i.opcode() {
        Some(Opcode::Load) => !i.is_plain_access(),
        Some(Opcode::AtomicRmw | Opcode::CmpXchg) => !i.users().is_empty(),
        Some(Opcode::Call) => {
            !is_barrier(i)
                && i.callee().is_none_or(|f| {
                    !f.is_intrinsic() && f.attribute(Place::Function, "nosync").is_none()
                })
        }
        _ => false,
    };
    let has = |block: usize, test: &dyn Fn(Value) -> bool| {
        cfg.blocks[block].instructions().into_iter().any(test)
    };
    let starts: Vec<_> = (0..cfg.blocks.len())
        .filter(|&block| has(block, &acquires))
        .collect();
    let after = cfg.reachable(&starts, |block| {
        !builtins::is_call_of(cfg.blocks[block].instructions()[0], GROUP_BARRIER)
    });
    let loads = after
        .into_iter()
        .flat_map(|block| cfg.blocks[block].instructions())
        .filter(|i| i.is(Opcode::Load));
    loads
        .filter(|load| base_of(load.operand(0)) != body)
        .collect()
}

/// The address and the type that a load or store accesses.
pub fn accessed(access: Value) -> (Value, Type) {
    if access.is(Opcode::Load) {
        (access.operand(0), access.ty())
    } else {
        (access.operand(1), access.operand(0).ty())
    }
}

/// The pointer that an address is an offset from.
pub fn base_of(address: Value) -> Value {
    if address.is(Opcode::Gep) {
        base_of(address.operand(0))
    } else {
        address
    }
}
