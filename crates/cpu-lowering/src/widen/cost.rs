//! Decides whether a function can be vectorised, and estimates whether that makes it faster.

use super::memory::Layout;
use super::operations::{Treatment, treatment};
use super::{Plan, fits_lane};
use crate::analysis::{Analysis, Cfg, Shape, private_size};
use crate::math::vector_function;
use oxsycl_ir::{FAST_MATH_REASSOC, Opcode, Value};
use std::collections::HashSet;

/// A guess at a loop's number of iterations.
const LOOP_WEIGHT: f64 = 16.0;
/// The speed-up that LLVM would get by vectorising a simple inner loop of one work-item.
const INNER_LOOP_GAIN: f64 = 4.0;
/// How seldom a block runs that the code calls unlikely, such as the repair of a complex product.
const RARE: f64 = 1000.0;
/// The instructions that could run while a load and the decision on its value take place.
const LOAD_WAIT: f64 = 20.0;
/// How many of the values that an address comes from are looked at.
const MAX_CHAIN: usize = 64;
/// The limit on the private memory of all lanes together. Each lane has its own copy, on the stack.
const MAX_PRIVATE_BYTES: u64 = 512 << 10;

/// Rough instruction counts for one vector's worth of work-items.
#[derive(Clone, Copy)]
pub struct Estimate {
    pub wide: f64,
    pub one_by_one: f64,
}

impl Estimate {
    pub fn pays(self) -> bool {
        self.wide < self.one_by_one
    }
}

impl Plan<'_> {
    pub(super) fn obstacle(&self) -> Option<&'static str> {
        let mut private = 0;
        for instruction in self.source.instructions() {
            if instruction.is(Opcode::Phi)
                && self.analysis.shape(instruction) == Shape::Varying
                && !fits_lane(instruction.ty())
            {
                return Some("it uses a type that vectors cannot hold");
            }
            if instruction.is(Opcode::Alloca) {
                private += private_size(self.module, instruction).unwrap_or(MAX_PRIVATE_BYTES);
            }
        }
        (private * u64::from(self.width) > MAX_PRIVATE_BYTES)
            .then_some("it has too much private memory")
    }

    pub fn estimate(&self) -> Estimate {
        let (cfg, width) = (&self.analysis.cfg, f64::from(self.width));
        let mut total = Estimate {
            wide: 0.0,
            one_by_one: 0.0,
        };
        // A work-item that stores a `vec` runs on vectors already, whatever its loops' steps.
        let stores_vectors =
            (self.source.instructions().into_iter()).any(|i| self.is_spaced_store(i));
        for (index, block) in cfg.blocks.iter().enumerate() {
            let instructions = block.instructions();
            let in_divergent_loop = cfg
                .loops_around(index)
                .any(|l| self.analysis.divergent_loops.contains(&l.start));
            let may_spin = |&i: &Value| in_divergent_loop && polls(i) || calls_polling_code(i);
            if instructions.iter().any(may_spin) {
                // In lockstep, a lane that holds a lock would wait for those that spin on it.
                total.wide = f64::INFINITY;
            }
            if instructions
                .iter()
                .flat_map(|i| i.operands())
                .any(Value::is_inline_assembly)
            {
                // Code with inline assembly is never vectorised. `hw::take_turns` relies on this.
                total.wide = f64::INFINITY;
            }
            let mut weight = LOOP_WEIGHT.powi(cfg.loops_around(index).count().min(8) as i32);
            if is_rare(cfg, index) {
                weight /= RARE;
            }
            let work = || instructions.iter().copied().filter(|i| !i.is(Opcode::Phi));
            let wide: f64 = work().map(|i| self.cost(i)).sum();
            // In scalar code these fold into the instructions around them.
            let is_free = |i: &Value| {
                [Opcode::Gep, Opcode::ZExt, Opcode::Trunc, Opcode::ICmp]
                    .iter()
                    .any(|&opcode| i.is(opcode))
            };
            let count: f64 = work()
                .filter(|i| !is_free(i))
                .map(|i| 1.0 + call_cost(i) + self.wait_cost(index, i))
                .sum();
            let is_simple_loop = cfg.loop_at(index).is_some_and(|l| l.len() == 1)
                && instructions.iter().all(|&i| self.allows_inner_vectors(i))
                && (stores_vectors || !block.phis().into_iter().any(has_unknown_step));
            total.one_by_one +=
                weight * width * count / if is_simple_loop { INNER_LOOP_GAIN } else { 1.0 };
            total.wide += weight
                * (wide
                    + if self.analysis.is_masked(index) {
                        4.0
                    } else {
                        0.0
                    });
        }
        total
    }

    fn cost(&self, instruction: Value) -> f64 {
        let width = f64::from(self.width);
        if instruction.is(Opcode::Br) || instruction.is(Opcode::Ret) {
            return 1.0;
        }
        match treatment(instruction, self.analysis.shape(instruction)) {
            Treatment::Dropped | Treatment::Scalar => 1.0,
            Treatment::Serial => (6.0 + call_cost(instruction)) * width,
            Treatment::Vector if instruction.is(Opcode::Load) || instruction.is(Opcode::Store) => {
                match self.layout(instruction) {
                    Layout::Spaced(spacing) => 1.0 + 2.0 * (spacing - 1).abs() as f64,
                    Layout::ProbablySpaced(spacing) => 4.0 + 2.0 * (spacing - 1).abs() as f64,
                    Layout::Butterfly(_) | Layout::Shuffle => 6.0,
                    Layout::Scattered => 2.5 * width,
                }
            }
            Treatment::Vector => 1.5 + call_cost(instruction),
        }
    }

    fn is_spaced_store(&self, instruction: Value) -> bool {
        instruction.is(Opcode::Store)
            && matches!(
                self.layout(instruction),
                Layout::Spaced(2..) | Layout::ProbablySpaced(2..)
            )
    }

    /// What one work-item loses at a load whose address depends on the same load in the loop's
    /// previous turn, as in a search. In a vector, all lanes wait at once.
    fn wait_cost(&self, block: usize, load: Value) -> f64 {
        let cfg = &self.analysis.cfg;
        let Some(around) = (cfg.loops_around(block).last()).filter(|_| load.is(Opcode::Load))
        else {
            return 0.0;
        };
        let is_followed = |value: &Value| {
            value.is_instruction()
                && around.contains(&cfg.index[&value.block()])
                && self.analysis.shape(*value) == Shape::Varying
        };
        let (mut seen, mut pending) = (HashSet::new(), vec![load]);
        while let Some(value) = pending.pop().filter(|_| seen.len() < MAX_CHAIN) {
            let operands = value.operands().into_iter().filter(is_followed);
            pending.extend(operands.filter(|&operand| seen.insert(operand)));
        }
        if seen.contains(&load) { LOAD_WAIT } else { 0.0 }
    }

    /// Whether LLVM could vectorise an inner loop that holds this instruction. A floating-point sum
    /// that may not be reordered prevents that, and so does a call.
    fn allows_inner_vectors(&self, instruction: Value) -> bool {
        if instruction.is(Opcode::Phi) {
            let reorderable = |(value, _): &(Value, _)| value.fast_math() & FAST_MATH_REASSOC != 0;
            return !instruction.ty().is_floating()
                || instruction.incoming().iter().any(reorderable);
        }
        let is_serial =
            || treatment(instruction, self.analysis.shape(instruction)) == Treatment::Serial;
        instruction.is(Opcode::Br) || !is_serial() && vector_function(instruction).is_none()
    }
}

/// Whether the function has a loop, or calls a math function whose result differs between lanes.
pub fn has_loop_or_math(analysis: &Analysis) -> bool {
    let mut code = analysis
        .cfg
        .blocks
        .iter()
        .flat_map(|block| block.instructions());
    !analysis.cfg.loops.is_empty()
        || code.any(|i| vector_function(i).is_some() && analysis.shape(i) == Shape::Varying)
}

/// Whether the counter of a loop of one block advances by a variable. LLVM does not vectorise that.
fn has_unknown_step(phi: Value) -> bool {
    let is_invariant = |value: &Value| match value.is_instruction() {
        true => value.block() != phi.block(),
        false => !value.is_constant(),
    };
    phi.incoming().into_iter().any(|(next, from)| {
        from == phi.block()
            && (next.is(Opcode::Add) || next.is(Opcode::Gep))
            && next.operands().iter().any(is_invariant)
    })
}

/// Whether a block is reached only by the unlikely way of some branch.
fn is_rare(cfg: &Cfg, block: usize) -> bool {
    let above = |&block: &usize| (block > 0).then(|| cfg.dominator[block]);
    std::iter::successors(Some(block), above).any(|block| {
        let [from] = cfg.predecessors[block][..] else {
            return false;
        };
        let weights = cfg.blocks[from]
            .terminator()
            .and_then(|end| end.metadata("prof"));
        let weights = weights.into_iter().flat_map(Value::operands);
        let [taken, not_taken] = Vec::from_iter(weights.filter_map(Value::as_uint))[..] else {
            return false;
        };
        let own = if cfg.successors[from][0] == block {
            taken
        } else {
            not_taken
        };
        own as f64 * RARE < (taken + not_taken) as f64
    })
}

/// What a math function costs beyond one instruction.
fn call_cost(instruction: Value) -> f64 {
    if vector_function(instruction).is_some() {
        30.0
    } else {
        0.0
    }
}

/// Whether a loop around this instruction could be waiting for another work-item.
fn polls(instruction: Value) -> bool {
    // An atomic on local memory has become a call by now, so a call whose result is used counts.
    let is_own_call = instruction.callee().is_some_and(|f| !f.is_declaration());
    reads_atomically(instruction) || is_own_call && !instruction.users().is_empty()
}

fn reads_atomically(instruction: Value) -> bool {
    match instruction.opcode() {
        Some(Opcode::Load) => !instruction.is_plain_access(),
        Some(Opcode::AtomicRmw) => !instruction.users().is_empty(),
        Some(Opcode::CmpXchg) => true,
        _ => false,
    }
}

/// Whether it calls a function that could wait for another work-item before it returns.
fn calls_polling_code(instruction: Value) -> bool {
    let (mut seen, mut pending) = (HashSet::new(), vec![instruction]);
    while let Some(next) = pending.pop() {
        if !next.is_call() {
            continue;
        }
        let Some(callee) = next.callee() else {
            return true;
        };
        if seen.insert(callee) {
            let code = callee.instructions();
            if code.iter().any(|&i| reads_atomically(i)) {
                return true;
            }
            pending.extend(code);
        }
    }
    false
}
