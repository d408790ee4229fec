//! Works out which lanes of a warp take part in each of the user's shuffles, in PTX.
//!
//! A shuffle waits for every lane that its mask names, so a full mask hangs if some lanes are in
//! other code. `activemask` cannot be used, because lanes that SYCL says are together need not be
//! so in the hardware. Instead the lanes vote at each branch that can separate them on the way to a
//! shuffle.
//!
//! Where voting cannot find the exact lanes, the mask names all that might arrive. That is correct
//! as long as all of those do arrive.
//!
//! If a warp holds several sub-groups, each votes by itself, and never waits for another.

use super::{group_ids, sub_groups};
use crate::program::Program;
use crate::symbols::{calls_of, function, inline_callers};
use anyhow::Result;
use oxsycl_cpu_lowering::{Cfg, normalise};
use oxsycl_ir::{Builder, Module, Opcode, Place, Value};
use std::collections::{BTreeSet, HashMap, HashSet};

const REQUEST: &str = "__oxsycl_shuffle_mask";

/// Has every request for a mask inlined into its kernel, because only there is it known which lanes
/// are running. It must run before inlining.
pub fn plan(module: &Module) {
    inline_callers(module, &[REQUEST]);
}

/// Runs after inlining, while loops and branches are still those of the source.
pub fn lower(program: &Program) -> Result<()> {
    let module = &program.module;
    let Some(request) = module.function(REQUEST) else {
        return Ok(());
    };
    let requests_in = |code: Value| -> Vec<_> {
        let calls = code.instructions().into_iter();
        calls.filter(|i| i.callee() == Some(request)).collect()
    };
    for (kernel, _) in &program.kernels {
        let code = function(module, kernel.symbol());
        if requests_in(code).is_empty() {
            continue;
        }
        normalise(module, code)?;
        let Some(cfg) = Cfg::new(code) else { continue };
        let part = kernel.record.entry.sub_group_size;
        let mut masks = Masks::new(&cfg, code, part);
        for call in requests_in(code) {
            call.replace_uses_with(masks.of_block(cfg.index[&call.block()]));
            call.erase();
        }
    }
    // The remaining requests are in recursive or virtual functions, and get a full mask. The headers
    // cut that down to the caller's sub-group.
    for call in calls_of(request) {
        call.replace_uses_with(call.ty().const_int(-1));
        call.erase();
    }
    Ok(())
}

/// How a block's lanes follow from those of an earlier block.
#[derive(Clone, Copy)]
enum Origin {
    Entry,
    /// The same lanes as in that block.
    Same(usize),
    /// The lanes that took the edge from that block.
    Edge(usize),
    /// The lanes that came from the preheader, or that went round the loop.
    Loop {
        preheader: usize,
        latch: usize,
    },
    /// Some of that block's lanes, but it is not known which.
    Within(usize),
}

struct Masks<'a> {
    cfg: &'a Cfg,
    /// The size of a sub-group, if that is only part of a warp.
    part: Option<u32>,
    varying: HashSet<Value>,
    /// The blocks from which a lane may still wait for others. Any other lane exits, and a mask may
    /// name a lane that has exited.
    waiting: BTreeSet<usize>,
    origins: Vec<Origin>,
    /// Whether all the lanes of a block's mask do reach it, so that they can vote there.
    exact: Vec<bool>,
    made: HashMap<usize, Value>,
}

impl<'a> Masks<'a> {
    fn new(cfg: &'a Cfg, kernel: Value, part: Option<u32>) -> Self {
        let blocks = 0..cfg.blocks.len();
        let waits = |&block: &usize| cfg.blocks[block].instructions().into_iter().any(may_wait);
        let mut this = Self {
            cfg,
            part,
            varying: varying_values(cfg, kernel),
            waiting: cfg.reaching(&Vec::from_iter(blocks.clone().filter(waits)), |_| true),
            origins: Vec::new(),
            exact: vec![true; cfg.blocks.len()],
            made: HashMap::new(),
        };
        this.origins = blocks.clone().map(|block| this.origin(block)).collect();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for block in blocks.clone() {
                let exact = match this.origins[block] {
                    Origin::Entry => true,
                    Origin::Same(from) | Origin::Edge(from) => this.exact[from],
                    Origin::Loop { preheader, latch } => this.exact[preheader] && this.exact[latch],
                    Origin::Within(_) => false,
                };
                changed |= std::mem::replace(&mut this.exact[block], exact) != exact;
            }
        }
        this
    }

    fn origin(&self, block: usize) -> Origin {
        let cfg = self.cfg;
        if block == 0 {
            return Origin::Entry;
        }
        let mut above = cfg.dominator[block];
        if let Some(blocks) = cfg.loop_at(block) {
            let (preheader, latch) = (above, blocks.end - 1);
            return Origin::Loop { preheader, latch };
        }
        // Lanes leave a loop at different times, and meet again after it.
        while cfg.loops_around(above).any(|l| !l.contains(&block)) {
            above = cfg.dominator[above];
        }
        // All the blocks that a lane can pass instead of `block`, in this iteration.
        let enter = |next| next != block && self.waiting.contains(&next);
        let between = cfg.reachable(&[above], |next| enter(next) && next >= above);
        let strays = |&from: &usize| {
            let mut targets = cfg.successors[from].iter().copied();
            targets.any(|to| enter(to) && !(above + 1..block).contains(&to))
        };
        let on_the_way = between.range(..block);
        if !on_the_way.clone().any(strays) || !on_the_way.into_iter().any(|&at| self.may_part(at)) {
            Origin::Same(above)
        } else if cfg.predecessors[block] == [above] {
            Origin::Edge(above)
        } else {
            Origin::Within(above)
        }
    }

    /// Whether the block's branch may send lanes both ways, with lanes on both sides still able to
    /// reach a call that waits for others.
    fn may_part(&self, block: usize) -> bool {
        let end = self.cfg.blocks[block].terminator();
        let condition = end.and_then(Value::condition);
        condition.is_some_and(|condition| self.varying.contains(&condition))
            && (self.cfg.successors[block].iter()).all(|to| self.waiting.contains(to))
    }

    fn of_block(&mut self, block: usize) -> Value {
        if let Some(&mask) = self.made.get(&block) {
            return mask;
        }
        let blocks = &self.cfg.blocks;
        let word = blocks[0].function().context().int(32);
        let mask = match self.origins[block] {
            Origin::Entry => match self.part {
                Some(size) => sub_groups::lanes(&Builder::at_start(blocks[0]), size),
                None => word.const_int(-1),
            },
            Origin::Edge(from) => self.of_edge(from, block),
            Origin::Loop { preheader, latch } if self.exact[block] => {
                let phi = Builder::at_start(blocks[block]).phi(word);
                self.made.insert(block, phi);
                phi.add_incoming(self.of_block(preheader), blocks[preheader]);
                phi.add_incoming(self.of_edge(latch, block), blocks[latch]);
                phi
            }
            Origin::Same(from) | Origin::Within(from) => self.of_block(from),
            Origin::Loop { preheader, .. } => self.of_block(preheader),
        };
        *self.made.entry(block).or_insert(mask)
    }

    fn of_edge(&mut self, from: usize, to: usize) -> Value {
        let mask = self.of_block(from);
        if !self.exact[from] || !self.may_part(from) {
            return mask;
        }
        // In a loop, the call of `of_block` above may already have built the mask of this edge.
        if let Some(&made) = self.made.get(&to).filter(|_| to > from) {
            return made;
        }
        let end = self.cfg.blocks[from].terminator();
        let end = end.expect("a block has a terminator");
        let (b, condition) = (Builder::before(end), end.condition().expect("it may part"));
        let takes_it = match self.cfg.successors[from][0] == to {
            true => condition,
            false => b.not(condition),
        };
        let votes = b.intrinsic("llvm.nvvm.vote.ballot.sync", &[], &[mask, takes_it]);
        match self.part {
            // Other sub-groups may vote in the same instruction. PTX says that their bits are 0,
            // but one stray bit would hang the kernel.
            Some(_) => b.and(votes, mask),
            None => votes,
        }
    }
}

fn may_wait(instruction: Value) -> bool {
    let is_harmless = |callee: Value| {
        callee.is_intrinsic() && callee.attribute(Place::Function, "convergent").is_none()
    };
    instruction.is_call() && !instruction.callee().is_some_and(is_harmless)
}

/// The values that may differ between lanes that run together. When in doubt, a value is included.
fn varying_values(cfg: &Cfg, kernel: Value) -> HashSet<Value> {
    let parameters = kernel.parameters();
    let is_in_parameter = |address: Value| {
        let is_step = |v: &Value| v.is(Opcode::Gep) || v.is(Opcode::AddrSpaceCast);
        let path = std::iter::successors(Some(address), |v| is_step(v).then(|| v.operand(0)));
        path.last().is_some_and(|base| {
            let index = parameters.iter().position(|&parameter| parameter == base);
            index.is_some_and(|i| {
                kernel
                    .attribute(Place::Parameter(i as u32), "byval")
                    .is_some()
            })
        })
    };
    let is_source = |value: &Value| match value.opcode() {
        Some(Opcode::Load) => !is_in_parameter(value.operand(0)),
        Some(Opcode::Phi) => !cfg.is_header(cfg.index[&value.block()]),
        Some(Opcode::Call) => {
            let name = value.callee().and_then(Value::intrinsic_name);
            name.is_none_or(|name| {
                let register = name.strip_prefix("llvm.nvvm.read.ptx.sreg.").unwrap_or("");
                let of_group = ["ntid.", "ctaid.", "nctaid."].map(|r| register.starts_with(r));
                let is_uniform = of_group.contains(&true) || group_ids::is_stand_in(register);
                name.starts_with("llvm.nvvm.") && !is_uniform
            })
        }
        Some(Opcode::Alloca | Opcode::AtomicRmw | Opcode::CmpXchg) | None => true,
        Some(_) => false,
    };
    let code = cfg.blocks.iter().flat_map(|block| block.instructions());
    let mut pending: Vec<_> = code.filter(is_source).collect();
    let mut varying = HashSet::new();
    while let Some(value) = pending.pop() {
        if varying.insert(value) {
            pending.extend(value.users());
        }
    }
    varying
}
