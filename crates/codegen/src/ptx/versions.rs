//! Adds a *version* of a PTX kernel for local accessors that are aligned, as they usually are.
//!
//! An accessor's offset and row length are run-time values, so the general kernel must read local
//! memory one element at a time. The version assumes that they are aligned, which allows 16-byte
//! loads, and the backend checks that at each launch. It is a kernel of its own, because as a branch
//! of one kernel it would need as many registers as the general code.

use super::pointers::offset_in;
use crate::common::LOCAL_SPACE;
use crate::gpu::rewrite::copy_function;
use crate::program::Program;
use crate::symbols::{calls_of, function};
use anyhow::Result;
use oxsycl_image::{Signature, Version, Word};
use oxsycl_ir::{Builder, Opcode, TargetMachine, Value};

/// The *hints*: functions through which a local accessor passes its offset in bytes and its row
/// length in elements, so that this pass can find them.
const OFFSET: &str = "__oxsycl_local_offset";
const ROW: &str = "__oxsycl_local_row";
/// What the version assumes that they are multiples of. The widest load has 16 bytes.
const OFFSET_MULTIPLE: u64 = 16;
const ROW_MULTIPLE: u64 = 4;
/// Passes that reduce each read of the function object to a load at a constant offset.
const TIDY: &str = "sroa,instcombine<no-verify-fixpoint>";

/// Adds the versions, and removes every hint. It must run after inlining.
pub fn add(program: &mut Program) -> Result<()> {
    let module = &program.module;
    let hints = |code: Value, name: &str| {
        let (mut calls, hint) = (code.instructions(), module.function(name));
        calls.retain(|call| hint.is_some() && call.callee() == hint);
        calls
    };
    for (kernel, _) in &mut program.kernels {
        let entry = &mut kernel.record.entry;
        let general = function(module, &entry.symbol);
        if !matches!(entry.signature, Signature::Object { .. }) || hints(general, OFFSET).is_empty()
        {
            continue;
        }
        module.run_function_passes(general, TIDY, None)?;
        let version = copy_function(module, general, &format!("{}_aligned", entry.symbol));
        let mut words = Vec::new();
        for (name, multiple) in [(OFFSET, OFFSET_MULTIPLE), (ROW, ROW_MULTIPLE)] {
            words.extend(
                hints(version, name)
                    .into_iter()
                    .filter_map(|hint| assume(hint, multiple)),
            );
        }
        words.sort_unstable();
        words.dedup();
        let symbol = version.name();
        entry.versions.push(Version { symbol, words });
    }
    let declared = [OFFSET, ROW]
        .into_iter()
        .filter_map(|name| module.function(name));
    for call in declared.flat_map(calls_of) {
        call.replace_uses_with(call.operand(0));
        call.erase();
    }
    Ok(())
}

/// Removes a kernel's version unless it has fewer local memory accesses than the general code,
/// because it lengthens the driver's build. It must run after optimisation.
pub fn drop_useless(program: &mut Program, machine: &TargetMachine) -> Result<()> {
    let module = &program.module;
    let accesses = |symbol: &str| -> Result<usize> {
        let code = function(module, symbol);
        module.run_function_passes(code, "load-store-vectorizer", Some(machine))?;
        let local = |i: &&Value| {
            let pointer = match i.opcode() {
                Some(Opcode::Load) => i.operand(0),
                Some(Opcode::Store) => i.operand(1),
                _ => return false,
            };
            pointer.ty() == module.context().pointer(LOCAL_SPACE)
        };
        Ok(code.instructions().iter().filter(local).count())
    };
    for (kernel, _) in &mut program.kernels {
        let entry = &mut kernel.record.entry;
        if let Some(aligned) = entry.versions.pop() {
            match accesses(&aligned.symbol)? < accesses(&entry.symbol)? {
                true => entry.versions.push(aligned),
                false => function(module, &aligned.symbol).erase(),
            }
        }
    }
    Ok(())
}

/// Makes the code assume that a hint's value is a multiple of a power of two, and returns the
/// condition for the backend to check. It does nothing unless the value is loaded straight from the
/// function object, which is all that the backend can inspect.
fn assume(hint: Value, multiple: u64) -> Option<Word> {
    let (word, object) = (hint.operand(0), hint.block().function().parameters()[0]);
    let offset = offset_in(word.is(Opcode::Load).then(|| word.operand(0))?, object)?;
    let mask = multiple - 1;
    hint.replace_uses_with(Builder::before(hint).and(word, word.ty().const_int(!mask as i64)));
    Some(Word {
        offset,
        mask,
        value: 0,
    })
}
