//! Builds each kernel's sub-group size into its code.
//!
//! A sub-group is a warp, unless the kernel requires one of [`PARTS`]. The headers do the lane
//! arithmetic, and ask for the size through [`QUERY`]. Kernels of different sizes may share a
//! function that asks, so each size gets a copy of it, in which the answer is a constant.
//!
//! A function that is called through a pointer cannot be copied, since one kernel may take its
//! address and another call it. If the callers' sizes can differ, it reads the size from local
//! memory, where each of those kernels has stored it.

use crate::gpu::local_memory;
use crate::gpu::rewrite::{by, copy_function};
use crate::graph::Graph;
use crate::program::Program;
use crate::symbols::{calls_of, function};
use crate::unit::Kernel;
use oxsycl_ir::{Builder, Linkage, Module, Opcode, Value};
use std::collections::{HashMap, HashSet};

const QUERY: &str = "__oxsycl_sub_group_size";
const WARP: u32 = 32;
/// The smaller sizes that the CUDA backend reports. The runtime refuses any other.
const PARTS: [u32; 2] = [8, 16];
/// How symbols start in `sycl::detail::hw` of release 1.0, whose code takes a sub-group to be a warp.
const FIXED_TO_A_WARP: &str = "_ZN4sycl6detail2hw";

/// Answers every query, and records the size of each kernel whose sub-groups are parts of a warp.
/// It must run before inlining, which would hide where code came from.
pub fn lower(program: &mut Program) {
    let query = program.module.function(QUERY);
    let variable = match program.kernels.iter().any(|(k, _)| part_for(k).is_some()) {
        true => specialise_kernels(program, query),
        false => None,
    };
    for call in query.map(calls_of).unwrap_or_default() {
        let size = match variable {
            Some(variable) => Builder::before(call).load(call.ty(), variable),
            None => call.ty().const_int(WARP.into()),
        };
        call.replace_uses_with(size);
        call.erase();
    }
}

/// Builds the mask of the warp's lanes that are in the caller's sub-group.
pub fn lanes(b: &Builder, size: u32) -> Value {
    let lane = b.intrinsic("llvm.nvvm.read.ptx.sreg.laneid", &[], &[]);
    let first = by(b, Opcode::And, lane, WARP - size);
    b.binary(Opcode::Shl, lane.ty().const_int((1 << size) - 1), first)
}

fn part_for(kernel: &Kernel) -> Option<u32> {
    (kernel.record.required_sub_group_size).filter(|size| PARTS.contains(size))
}

/// Returns the variable that answers the remaining queries, if a warp is not right for them all.
fn specialise_kernels(program: &mut Program, query: Option<Value>) -> Option<Value> {
    let (module, graph) = (&program.module, Graph::new(&program.module));
    let addressable = program.functions.iter().map(|name| function(module, name));
    let callable = graph.reach(addressable.chain(graph.address_taken()));
    let is_fixed =
        |code: &HashSet<Value>| code.iter().any(|it| it.name().starts_with(FIXED_TO_A_WARP));
    let mut kernels = Vec::new();
    for (kernel, _) in &mut program.kernels {
        let code = function(module, kernel.symbol());
        let reached = graph.reach([code]);
        let is_indirect = graph.calls_indirectly(&reached);
        // A kernel that keeps whole warps against its wish is refused at its launch.
        let part = part_for(kernel)
            .filter(|_| !(is_fixed(&reached) || is_indirect && is_fixed(&callable)));
        kernel.record.entry.sub_group_size = part;
        kernels.push((code, part.unwrap_or(WARP), is_indirect));
    }

    let (query, word) = (query?, module.context().int(32));
    let differs = |&(_, size, is_indirect): &(_, u32, bool)| is_indirect && size != WARP;
    let variable = (callable.contains(&query) && kernels.iter().any(differs))
        .then(|| local_memory::define(module, QUERY, word));
    let mut copies = Copies::new(module, query);
    for (code, size, is_indirect) in kernels {
        if size != WARP || variable.is_some() {
            copies.specialise(code, size);
        }
        if let Some(variable) = variable.filter(|_| is_indirect) {
            // All work-items store the same value, so none has to wait for another.
            Builder::at_start(code.entry_block()).store(word.const_int(size.into()), variable);
        }
    }
    variable
}

struct Copies<'a> {
    module: &'a Module,
    query: Value,
    /// The functions from which direct calls lead to the query.
    askers: HashSet<Value>,
    made: HashMap<(Value, u32), Value>,
}

impl<'a> Copies<'a> {
    fn new(module: &'a Module, query: Value) -> Self {
        let mut callers = HashMap::<Value, Vec<Value>>::new();
        for caller in module.functions() {
            for callee in caller.instructions().into_iter().filter_map(Value::callee) {
                callers.entry(callee).or_default().push(caller);
            }
        }
        let (mut askers, mut pending) = (HashSet::new(), vec![query]);
        while let Some(callee) = pending.pop() {
            let found = callers.remove(&callee).unwrap_or_default();
            pending.extend(found.into_iter().filter(|&caller| askers.insert(caller)));
        }
        Self {
            module,
            query,
            askers,
            made: HashMap::new(),
        }
    }

    /// Answers a kernel's own queries, and makes it call the copies for its size.
    fn specialise(&mut self, kernel: Value, size: u32) {
        let mut pending = vec![kernel];
        while let Some(code) = pending.pop() {
            for call in code.instructions() {
                let Some(callee) = call.callee() else {
                    continue;
                };
                if callee == self.query {
                    call.replace_uses_with(call.ty().const_int(size.into()));
                    call.erase();
                } else if self.askers.contains(&callee) {
                    let copy = self.made.entry((callee, size)).or_insert_with(|| {
                        let name = format!("{}.{size}", callee.name());
                        let copy = copy_function(self.module, callee, &name);
                        copy.set_linkage(Linkage::Internal);
                        pending.push(copy);
                        copy
                    });
                    // A call's last operand is its callee.
                    call.set_operand(call.operand_count() - 1, *copy);
                }
            }
        }
    }
}
