//! Marks the loads from global memory that nothing in their kernel can change. They become
//! `ld.global.nc`, which `ptxas` may move ahead of stores and barriers.
//!
//! The proof comes from `restrict` parameters, which inlining has turned into *scopes* on the
//! accesses. LLVM by itself uses only those of the kernel, and a SYCL kernel has none.

use super::pointers::{argument_blocks, kernels, offset_in, origins};
use super::striding;
use crate::common::{GLOBAL_SPACE, LOCAL_SPACE};
use crate::raw;
use oxsycl_ir::{Block, Module, Opcode, Place, Value};
use std::collections::HashSet;

/// Bits of LLVM's `memory` attribute: writes through the arguments, and to any other variable.
const WRITES_ARGUMENTS: u64 = 0b10;
const WRITES_OTHERS: u64 = 0b10 << 6;

/// Runs after optimisation, when every write that the kernel can make is in its code.
pub fn mark(module: &Module) {
    let global = module.context().pointer(GLOBAL_SPACE);
    for kernel in kernels(module) {
        let (code, mut effects) = (kernel.instructions(), Effects::default());
        if effects.add_all(&code).is_none() {
            continue;
        }
        let scopes = scopes_entered_once(&code);
        let writes = effects.writes.iter();
        let writes: Vec<_> = writes.map(|&i| Access::new(kernel, i, &scopes)).collect();
        for &load in code.iter().filter(|i| i.is(Opcode::Load)) {
            if load.operand(0).ty() != global || !load.is_plain_access() {
                continue;
            }
            let read = Access::new(kernel, load, &scopes);
            // `restrict` speaks of one work-item. After a barrier it may read what another has
            // written, unless they use different arguments of the kernel.
            let is_apart = |write: &Access| {
                (read.excludes(write) || write.excludes(&read))
                    && (!effects.has_barrier || read.has_other_roots_than(write))
            };
            if writes.iter().all(is_apart) {
                load.set_metadata("invariant.load", Some(module.context().metadata_node(&[])));
            }
        }
    }
}

/// Takes the marks from each kernel in which no marked load follows a write or a barrier. They would
/// gain nothing there, and a kernel without any can start early.
pub fn unmark_where_useless(module: &Module) {
    let is_marked = |i: &Value| i.metadata("invariant.load").is_some();
    let is_obstacle = |&i: &Value| {
        let mut effects = Effects::default();
        effects.add_all(&[i]).is_none() || effects.has_barrier || !effects.writes.is_empty()
    };
    for kernel in kernels(module) {
        let (mut later, mut pending) = (Vec::new(), Vec::new());
        for block in kernel.blocks() {
            let mut code = block.instructions();
            if let Some(first) = code.iter().position(is_obstacle) {
                later.extend(code.split_off(first));
                pending.extend(block.successors());
            }
        }
        let reached = reach(pending, Block::successors).into_iter();
        later.extend(reached.flat_map(Block::instructions));
        if !later.iter().any(is_marked) {
            for load in kernel.instructions().into_iter().filter(is_marked) {
                load.set_metadata("invariant.load", None);
            }
        }
    }
}

#[derive(Default)]
struct Effects {
    /// The instructions that may write to global memory.
    writes: Vec<Value>,
    has_barrier: bool,
    callees: HashSet<Value>,
}

impl Effects {
    /// Returns `None` if the code may synchronise with anything outside its work-group, since it could
    /// then see anyone's writes.
    fn add_all(&mut self, code: &[Value]) -> Option<()> {
        for &instruction in code {
            let writes = match instruction.opcode() {
                Some(Opcode::Fence) => return None,
                Some(Opcode::Load) => raw::is_unordered(instruction).then_some(false)?,
                Some(Opcode::Store | Opcode::AtomicRmw | Opcode::CmpXchg) => {
                    raw::is_unordered(instruction).then_some(())?;
                    addresses(instruction).into_iter().any(may_be_global)
                }
                Some(Opcode::Call | Opcode::Invoke) => self.call_writes(instruction)?,
                _ => false,
            };
            self.writes.extend(writes.then_some(instruction));
        }
        Some(())
    }

    fn call_writes(&mut self, call: Value) -> Option<bool> {
        let Some(callee) = call.callee() else {
            if call.attribute(Place::Function, "memory") == Some(0) {
                return Some(false);
            }
            return assembly_writes(&raw::assembly_text(call)?);
        };
        let name = callee.name();
        if name.starts_with("llvm.nvvm.barrier.cta.") || name == "llvm.nvvm.bar.warp.sync" {
            self.has_barrier = true;
            return Some(false);
        }
        if !callee.is_declaration() {
            // Its accesses have scopes of their own, so the call stands for all of them.
            let before = self.writes.len();
            if self.callees.insert(callee) {
                self.add_all(&callee.instructions())?;
            }
            self.writes.truncate(before);
        } else if ["vprintf", "__assertfail", striding::INDEX].contains(&name.as_str()) {
            return Some(false);
        }
        let memory = callee.attribute(Place::Function, "memory").unwrap_or(!0);
        if memory & WRITES_OTHERS != 0 {
            return (!callee.is_declaration()).then_some(true);
        }
        Some(memory & WRITES_ARGUMENTS != 0 && addresses(call).into_iter().any(may_be_global))
    }
}

/// Whether inline assembly may write to memory. It is `None` unless the text is plainly harmless, or
/// is one relaxed atomic operation.
fn assembly_writes(text: &str) -> Option<bool> {
    let has = |words: &[&str]| words.iter().any(|word| text.contains(word));
    match text.matches('[').count() {
        _ if has(&["fence", "bar", "call"]) => None,
        0 => Some(false),
        1 => has(&[".relaxed."]).then_some(true),
        _ => None,
    }
}

/// The pointers through which an instruction may write, or the one that a load reads.
fn addresses(access: Value) -> Vec<Value> {
    let is_copy = |name: String| name == "llvm.memcpy" || name == "llvm.memmove";
    let intrinsic = access.callee().and_then(Value::intrinsic_name);
    if access.is(Opcode::Store) {
        vec![access.operand(1)]
    } else if !access.is_call() || intrinsic.is_some_and(is_copy) {
        vec![access.operand(0)]
    } else {
        let arguments = access.arguments().into_iter();
        arguments.filter(|value| value.ty().is_pointer()).collect()
    }
}

fn may_be_global(pointer: Value) -> bool {
    let local = pointer.context().pointer(LOCAL_SPACE);
    let is_elsewhere = |origin: &Value| origin.is(Opcode::Alloca) || origin.ty() == local;
    pointer.ty() != local && !origins(pointer).iter().all(is_elsewhere)
}

/// The scopes that hold for all of a work-item's run. One that is entered in a loop promises nothing
/// about accesses in different iterations.
fn scopes_entered_once(code: &[Value]) -> HashSet<Value> {
    let (mut once, mut repeated) = (HashSet::new(), HashSet::new());
    for &call in code {
        let name = call.callee().map(Value::name);
        if name.as_deref() == Some("llvm.experimental.noalias.scope.decl") {
            for scope in call.operand(0).operands() {
                if !once.insert(scope) || is_in_cycle(call.block()) {
                    repeated.insert(scope);
                }
            }
        }
    }
    &once - &repeated
}

fn is_in_cycle(block: Block) -> bool {
    reach(block.predecessors(), Block::predecessors).contains(&block)
}

/// These blocks, and all that any number of steps lead to.
fn reach(mut pending: Vec<Block>, step: fn(Block) -> Vec<Block>) -> HashSet<Block> {
    let mut seen = HashSet::new();
    while let Some(next) = pending.pop() {
        if seen.insert(next) {
            pending.extend(step(next));
        }
    }
    seen
}

struct Access {
    /// For each inlined call, the scopes of the `restrict` parameters that the access may be based on.
    based_on: Vec<Vec<Value>>,
    /// The scopes of those that it is not based on.
    apart_from: Vec<Value>,
    /// Which of the kernel's pointers it goes through, as a parameter and an offset in it.
    roots: Option<Vec<(Value, usize)>>,
}

impl Access {
    fn new(kernel: Value, access: Value, valid: &HashSet<Value>) -> Self {
        let list = |kind| access.metadata(kind).map_or(Vec::new(), Value::operands);
        let (scopes, domain) = (list("alias.scope"), |scope: &Value| scope.operand(1));
        let with_peers = |scope: &Value| {
            let peers = scopes.iter().filter(|peer| domain(peer) == domain(scope));
            peers.copied().collect()
        };
        let mut apart_from = list("noalias");
        apart_from.retain(|scope| valid.contains(scope));
        Self {
            based_on: scopes.iter().map(with_peers).collect(),
            apart_from,
            roots: roots(kernel, access),
        }
    }

    fn excludes(&self, other: &Access) -> bool {
        let is_covered = |scopes: &Vec<Value>| scopes.iter().all(|s| self.apart_from.contains(s));
        other.based_on.iter().any(is_covered)
    }

    fn has_other_roots_than(&self, other: &Access) -> bool {
        let both = self.roots.as_ref().zip(other.roots.as_ref());
        both.is_some_and(|(own, others)| !own.iter().any(|root| others.contains(root)))
    }
}

fn roots(kernel: Value, access: Value) -> Option<Vec<(Value, usize)>> {
    let (blocks, addresses) = (argument_blocks(kernel), addresses(access));
    if addresses.is_empty() || access.callee().is_some_and(|f| !f.is_declaration()) {
        return None;
    }
    let root = |origin: Value| {
        if origin.is_argument() || origin.is_variable() {
            return Some((origin, 0));
        }
        let place = origin.is(Opcode::Load).then(|| origin.operand(0))?;
        (blocks.iter()).find_map(|&block| Some((block, offset_in(place, block)?)))
    };
    addresses.into_iter().flat_map(origins).map(root).collect()
}
