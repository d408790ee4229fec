//! Makes PoCL compile a kernel with its fallback method where its usual one fails.
//!
//! The usual method copies code around barriers, both the kernel's and those that PoCL puts into
//! loops. If the fastest dimension of the work-group is 1, some of that code runs twice. If many
//! barriers might be skipped, the copying never ends. The fallback, which PoCL calls
//! continuation-based synchronisation, has neither fault, but its code can be ten times slower.
//!
//! No build option chooses the method. But PoCL falls back for a kernel in which a loop has barriers
//! and two exits, so a *decoy* loop of that shape, which never runs, has the same effect.

use super::barrier_paths::crowded_functions;
use super::editor::{Editor, Instruction};
use rspirv::spirv::{BuiltIn, Decoration, FunctionControl, FunctionParameterAttribute, Op, Scope};
use std::collections::HashMap;

/// The name of a kernel's *twin* is this and the kernel's own name.
pub const TWIN_PREFIX: &str = "__oxsycl_twin_";
const ACQUIRE_RELEASE_LOCAL: u32 = 0x108;

/// Gives each kernel a twin with a decoy, for work-groups whose fastest dimension is 1. PoCL
/// generates a kernel's code at its first launch, so an unused twin costs little. A kernel with too
/// many sequences of barriers gets a decoy itself.
pub fn add_twins(module: &mut Editor) {
    let crowded = crowded_functions(module);
    let kernels = module.declarations(Op::EntryPoint);
    let kernels: Vec<_> = kernels.filter_map(|entry| entry.get(1).copied()).collect();
    let twins: HashMap<_, _> = (kernels.iter().map(|&id| (id, module.new_id()))).collect();
    let decoy = Decoy::declare(module);
    // For each parameter of a kernel, the parameters that take its place.
    let mut heirs = HashMap::<u32, Vec<u32>>::new();
    for place in 0..module.functions.len() {
        let header = &module.functions[place];
        let (Op::Function, &[void, kernel, _, signature]) = (header.op(), &header.operands[..])
        else {
            continue;
        };
        let Some(&twin) = twins.get(&kernel) else {
            continue;
        };
        // Nothing may call a kernel, so its code becomes a function that both of them call.
        let body = module.new_id();
        module.functions[place].operands =
            vec![void, body, FunctionControl::INLINE.bits(), signature];
        let parameters = parameters(&module.functions[place..]);
        for (id, has_decoy) in [(kernel, crowded.contains(&kernel)), (twin, true)] {
            module.emit(Op::Function, &[void, id, 0, signature]);
            let mut call = vec![body];
            for &(ty, original) in &parameters {
                let parameter = module.value(Op::FunctionParameter, ty, &[]);
                heirs.entry(original).or_default().push(parameter);
                call.push(parameter);
            }
            let entry = module.new_id();
            module.emit(Op::Label, &[entry]);
            if has_decoy {
                decoy.emit(module, entry);
            }
            module.value(Op::FunctionCall, void, &call);
            module.emit(Op::Return, &[]);
            module.emit(Op::FunctionEnd, &[]);
        }
    }
    let globals = std::mem::take(&mut module.globals).into_iter();
    module.globals = Vec::from_iter(globals.flat_map(|each| restate(each, &twins, &heirs)));
}

/// The type and the id of each parameter of the function at the start of `code`.
fn parameters(code: &[Instruction]) -> Vec<(u32, u32)> {
    let is_header = |each: &&Instruction| !matches!(each.op(), Op::Label | Op::FunctionEnd);
    let header = code.iter().take_while(is_header);
    (header.filter(|each| each.op() == Op::FunctionParameter))
        .filter_map(|each| each.result_type().zip(each.result()))
        .collect()
}

/// Returns the instruction, and copies that say the same of a twin or of a new parameter.
fn restate(
    original: Instruction,
    twins: &HashMap<u32, u32>,
    heirs: &HashMap<u32, Vec<u32>>,
) -> Vec<Instruction> {
    let about = |subject: u32| {
        let mut copy = original.clone();
        copy.operands[0] = subject;
        copy
    };
    let by_value = [
        Decoration::FuncParamAttr as u32,
        FunctionParameterAttribute::ByVal as u32,
    ];
    let mut all = match (original.op(), &original.operands[..]) {
        (Op::EntryPoint, [_, kernel, ..]) => {
            let name = format!("{TWIN_PREFIX}{}", super::text(&original.operands[2..]));
            vec![original.entry_point_for(twins[kernel], &name)]
        }
        (Op::ExecutionMode | Op::ExecutionModeId, [kernel, ..]) => {
            Vec::from_iter(twins.get(kernel).copied().map(about))
        }
        (Op::Decorate, [parameter, decoration @ ..]) if heirs.contains_key(parameter) => {
            let copies = heirs[parameter].iter().copied().map(about).collect();
            // The kernel already has a copy of its own, so the call need not make another.
            if decoration == by_value {
                return copies;
            }
            copies
        }
        (Op::GroupDecorate, [group, targets @ ..]) => {
            let new = targets.iter().filter_map(|id| heirs.get(id)).flatten();
            let decorate = |&id| Instruction::new(Op::GroupDecorate, &[*group, id]);
            new.map(decorate).collect()
        }
        _ => Vec::new(),
    };
    all.insert(0, original);
    all
}

/// The ids that every decoy of a module uses.
struct Decoy {
    uint: u32,
    boolean: u32,
    dimensions: u32,
    one: u32,
    three: u32,
    barrier: [u32; 3],
}

impl Decoy {
    fn declare(module: &mut Editor) -> Self {
        let uint = module.declare_type(Op::TypeInt, &[32, 0]);
        let group = module.constant(Scope::Workgroup as u32);
        Self {
            uint,
            boolean: module.declare_type(Op::TypeBool, &[]),
            dimensions: module.built_in(BuiltIn::WorkDim, uint),
            one: module.constant(1),
            three: module.constant(3),
            barrier: [group, group, module.constant(ACQUIRE_RELEASE_LOCAL)],
        }
    }

    /// Continues the block `entry` with a loop from 3 up to the number of dimensions. The second
    /// exit tests a square, so that the optimiser cannot merge it with the first.
    fn emit(&self, module: &mut Editor, entry: u32) {
        let [test, first, second, done, next] = [(); 5].map(|()| module.new_id());
        let dimensions = module.value(Op::Load, self.uint, &[self.dimensions]);
        module.emit(Op::Branch, &[test]);

        module.emit(Op::Label, &[test]);
        let index = module.value(Op::Phi, self.uint, &[self.three, entry, next, second]);
        let goes_on = module.value(Op::ULessThan, self.boolean, &[index, dimensions]);
        module.emit(Op::BranchConditional, &[goes_on, first, done]);

        module.emit(Op::Label, &[first]);
        module.emit(Op::ControlBarrier, &self.barrier);
        let square = module.value(Op::IMul, self.uint, &[index, index]);
        let breaks = module.value(Op::IEqual, self.boolean, &[square, dimensions]);
        module.emit(Op::BranchConditional, &[breaks, done, second]);

        module.emit(Op::Label, &[second]);
        module.emit(Op::ControlBarrier, &self.barrier);
        module.emit(Op::IAdd, &[self.uint, next, index, self.one]);
        module.emit(Op::Branch, &[test]);

        module.emit(Op::Label, &[done]);
    }
}
