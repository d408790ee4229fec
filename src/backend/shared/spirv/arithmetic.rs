//! Spells out what floating-point instructions may do, for drivers that choose badly.

use super::editor::{Editor, Instruction};
use rspirv::spirv::{Decoration, FPFastMathMode, Op};
use std::collections::HashSet;

// Instructions of the set `OpenCL.std`.
const FMA: u32 = 26;
const MAD: u32 = 42;

/// Gives the empty fast-math mode to each operation that has none. That is SPIR-V's default, but
/// Mesa takes the lack of a mode to allow anything, and turns `x - x` into zero even for a NaN.
pub fn deny_fast_math(module: &mut Editor) {
    let mode = Decoration::FPFastMathMode as u32;
    let decorations = module.declarations(Op::Decorate);
    let with_mode = decorations.filter(|operands| operands.get(1) == Some(&mode));
    let with_mode: HashSet<_> = with_mode.map(|operands| operands[0]).collect();
    let is_operation = |each: &&Instruction| {
        use Op::*;
        matches!(each.op(), FAdd | FSub | FMul | FDiv | FRem | FMod)
    };
    let place = module.first_type();
    let operations = module.functions.iter().filter(is_operation);
    let added = (operations.filter_map(Instruction::result))
        .filter(|result| !with_mode.contains(result))
        .map(|result| Instruction::new(Op::Decorate, &[result, mode, FPFastMathMode::NONE.bits()]));
    module.globals.splice(place..place, added);
}

/// Turns each `mad`, which a driver is free to fuse, into an `fma`.
pub fn fuse(module: &mut Editor) {
    let is_opencl = |set: &&[u32]| super::text(set.get(1..).unwrap_or_default()) == "OpenCL.std";
    let sets = module.declarations(Op::ExtInstImport).filter(is_opencl);
    let sets: Vec<_> = sets.map(|set| set[0]).collect();
    for each in &mut module.functions {
        if let (Op::ExtInst, [_, _, set, instruction @ MAD, ..]) =
            (each.op(), &mut each.operands[..])
            && sets.contains(set)
        {
            *instruction = FMA;
        }
    }
}
