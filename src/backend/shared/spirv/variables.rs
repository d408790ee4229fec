//! Moves a SPIR-V module's program-scope variables into a block of device memory, for a driver that
//! has no such variables.
//!
//! They hold string literals, tables with pointers or with generic addresses, and the addresses of
//! `device_global`s. The code gets their addresses in the block as constants.

use super::editor::{Editor, Instruction};
use super::layout::Layouts;
use crate::base::error::Result;
use crate::error;
use rspirv::spirv::{Decoration, LinkageType, Op, OpenclStd100Op, StorageClass};
use std::collections::{HashMap, HashSet};

pub struct Moved {
    pub module: Vec<u8>,
    pub address: u64,
    /// What the block must hold before a kernel runs.
    pub contents: Vec<u8>,
}

struct Variable {
    id: u32,
    ty: u32,
    value: Option<u32>,
    offset: u64,
}

/// `allocate` takes the block's size and alignment, and returns its address. Returns `None` if the
/// module has no variables.
pub fn move_variables(
    bytes: &[u8],
    allocate: impl FnOnce(usize, usize) -> Result<u64>,
) -> Result<Option<Moved>> {
    let refusal = || {
        error!(
            Build,
            "the driver has no program-scope variables, and one of the module's cannot be put in \
             device memory instead, such as one that points to a function; choose another device"
        )
    };
    let mut module = super::parse(bytes)?;
    let mut numbers: HashMap<_, _> = module.globals.iter().filter_map(literal).collect();
    let layouts = Layouts::of(&module, &numbers);
    let (variables, size, alignment) = place(&module, &layouts).ok_or_else(refusal)?;
    if variables.is_empty() {
        return Ok(None);
    }
    let address = allocate(size as usize, alignment as usize)?;
    let mut pointers: HashMap<_, _> = (variables.iter())
        .map(|variable| (variable.id, address + variable.offset))
        .collect();
    numbers.extend(&pointers);
    let definitions = module.globals.iter();
    let definitions = (definitions.filter_map(|each| Some((each.result()?, each)))).collect();
    let mut constants = Constants {
        definitions,
        numbers,
        layouts,
    };
    for each in &module.globals {
        if let (Op::SpecConstantOp, &[ty, id, op, ref operands @ ..]) =
            (each.op(), &each.operands[..])
            && let Some(value) = constants.compute(op, operands)
        {
            constants.numbers.insert(id, value);
            if operands.iter().any(|id| pointers.contains_key(id))
                && constants.layouts.pointee(ty).is_some()
            {
                pointers.insert(id, value);
            }
        }
    }
    let mut contents = vec![0; size as usize];
    for variable in &variables {
        (constants.write(variable, &mut contents)).ok_or_else(refusal)?;
    }
    make_pointers(&mut module, &pointers);
    remove_leftovers(&mut module, &pointers).ok_or_else(refusal)?;
    Ok(Some(Moved {
        module: module.into_bytes(),
        address,
        contents,
    }))
}

/// The id and the bits of a constant that states them.
fn literal(constant: &Instruction) -> Option<(u32, u64)> {
    use Op::*;
    Some(match (constant.op(), &constant.operands[..]) {
        (Constant | SpecConstant, &[_, id, low]) => (id, low.into()),
        (Constant | SpecConstant, &[_, id, low, high]) => {
            (id, u64::from(high) << 32 | u64::from(low))
        }
        (ConstantTrue | SpecConstantTrue, &[_, id]) => (id, 1),
        (ConstantNull | ConstantFalse | SpecConstantFalse | Undef, &[_, id]) => (id, 0),
        _ => return None,
    })
}

/// Returns the variables, and the size and the alignment of their block.
fn place(module: &Editor, layouts: &Layouts) -> Option<(Vec<Variable>, u64, u64)> {
    let (mut alignments, mut imported) = (HashMap::new(), HashSet::new());
    for operands in module.declarations(Op::Decorate) {
        let &[id, kind, .., last] = operands else {
            continue;
        };
        if kind == Decoration::Alignment as u32 && last.is_power_of_two() {
            alignments.insert(id, u64::from(last));
        } else if kind == Decoration::LinkageAttributes as u32 && last == LinkageType::Import as u32
        {
            imported.insert(id);
        }
    }
    let (mut variables, mut end, mut alignment) = (Vec::new(), 0_u64, 1);
    for operands in module.declarations(Op::Variable) {
        if let &[pointer, id, storage, ref value @ ..] = operands
            && storage == StorageClass::CrossWorkgroup as u32
            && !imported.contains(&id)
        {
            let ty = layouts.pointee(pointer)?;
            let layout = layouts.get(ty)?;
            let own = layout.alignment.max(*alignments.get(&id).unwrap_or(&1));
            let (offset, value) = (end.checked_next_multiple_of(own)?, value.first().copied());
            (end, alignment) = (offset.checked_add(layout.size.max(1))?, alignment.max(own));
            variables.push(Variable {
                id,
                ty,
                value,
                offset,
            });
        }
    }
    Some((variables, end, alignment.checked_next_power_of_two()?))
}

struct Constants<'a> {
    definitions: HashMap<u32, &'a Instruction>,
    /// The bits of numbers and of addresses. Any value that is all zeros is here too.
    numbers: HashMap<u32, u64>,
    layouts: Layouts,
}

impl Constants<'_> {
    /// The value of an `OpSpecConstantOp`, if it is one of those that compute an address.
    fn compute(&self, op: u32, operands: &[u32]) -> Option<u64> {
        use Op::*;
        let values = operands.iter().map(|id| self.numbers.get(id).copied());
        let values: Vec<_> = values.collect::<Option<_>>()?;
        match (Op::from_u32(op)?, &values[..]) {
            (
                PtrCastToGeneric | GenericCastToPtr | Bitcast | ConvertPtrToU | ConvertUToPtr,
                &[value],
            ) => Some(value),
            (IAdd, &[x, y]) => Some(x.wrapping_add(y)),
            (ISub, &[x, y]) => Some(x.wrapping_sub(y)),
            (PtrAccessChain | InBoundsPtrAccessChain, &[base, element, ref indices @ ..]) => {
                let pointer = self.definitions.get(&operands[0])?.result_type()?;
                let mut ty = self.layouts.pointee(pointer)?;
                let mut offset = element.wrapping_mul(self.layouts.get(ty)?.size);
                for &index in indices {
                    let within;
                    (ty, within) = self.layouts.part(ty, index)?;
                    offset = offset.wrapping_add(within);
                }
                Some(base.wrapping_add(offset))
            }
            _ => None,
        }
    }

    /// Writes a variable's initial value into the block, which starts as zeros.
    fn write(&self, variable: &Variable, block: &mut [u8]) -> Option<()> {
        let whole = |value| (value, variable.ty, variable.offset);
        let mut pending = Vec::from_iter(variable.value.map(whole));
        while let Some((value, ty, offset)) = pending.pop() {
            let size = self.layouts.get(ty)?.size as usize;
            let bytes = block.get_mut(offset as usize..)?.get_mut(..size)?;
            match self.numbers.get(&value) {
                _ if size == 0 => {}
                Some(0) => {}
                Some(bits) => bytes.copy_from_slice(bits.to_le_bytes().get(..size)?),
                None => {
                    let composite = self.definitions.get(&value).filter(|d| is_composite(d))?;
                    for (index, &item) in (0..).zip(composite.operands.iter().skip(2)) {
                        let (ty, within) = self.layouts.part(ty, index)?;
                        pending.push((item, ty, offset + within));
                    }
                }
            }
        }
        Some(())
    }
}

fn is_composite(constant: &Instruction) -> bool {
    matches!(
        constant.op(),
        Op::ConstantComposite | Op::SpecConstantComposite
    )
}

/// Has each function make the pointers that it uses from their addresses, as it starts. Mesa cannot
/// do that in a constant.
fn make_pointers(module: &mut Editor, pointers: &HashMap<u32, u64>) {
    let typed = (module.globals.iter()).filter_map(|each| each.result().zip(each.result_type()));
    let types: HashMap<_, _> = typed.filter(|(id, _)| pointers.contains_key(id)).collect();
    let ulong = module.declare_type(Op::TypeInt, &[64, 0]);
    let mut code = std::mem::take(&mut module.functions);
    for function in code.split_inclusive_mut(|each| each.op() == Op::FunctionEnd) {
        let (mut own, mut conversions) = (HashMap::new(), Vec::new());
        for each in &mut *function {
            let literal = ends_with_literal(each).then(|| each.operands.len() - 1);
            for position in each.id_positions() {
                let id = each.operands[position];
                let Some(&ty) = types.get(&id).filter(|_| Some(position) != literal) else {
                    continue;
                };
                each.operands[position] = *own.entry(id).or_insert_with(|| {
                    let [number, pointer] = [(); 2].map(|()| module.new_id());
                    let (low, high) = (pointers[&id] as u32, (pointers[&id] >> 32) as u32);
                    let constant = Instruction::new(Op::Constant, &[ulong, number, low, high]);
                    module.globals.push(constant);
                    conversions.push(Instruction::new(Op::ConvertUToPtr, &[ty, pointer, number]));
                    pointer
                });
            }
        }
        // A function's variables must be the first instructions of its first block.
        let label = function.iter().position(|each| each.op() == Op::Label);
        let variable = function.iter().rposition(|each| each.op() == Op::Variable);
        let (head, rest) = function.split_at(variable.max(label).map_or(0, |last| last + 1));
        (module.functions).extend(head.iter().chain(&conversions).chain(rest).cloned());
    }
}

/// Whether it is one of the vector loads and stores whose last operand only looks like an id.
fn ends_with_literal(instruction: &Instruction) -> bool {
    use OpenclStd100Op::*;
    let function =
        (instruction.operands.get(3)).and_then(|&number| OpenclStd100Op::from_u32(number));
    instruction.op() == Op::ExtInst
        && matches!(
            function,
            Some(
                vloadn
                    | vload_halfn
                    | vloada_halfn
                    | vstore_half_r
                    | vstore_halfn_r
                    | vstorea_halfn_r
            )
        )
}

/// Removes the variables and their initial values. Returns `None` if a constant that the code uses
/// holds one of the pointers.
fn remove_leftovers(module: &mut Editor, pointers: &HashMap<u32, u64>) -> Option<()> {
    let mut used: HashSet<_> = module.functions.iter().flat_map(Instruction::ids).collect();
    used.retain(|id| !pointers.contains_key(id));
    let mut gone = HashSet::new();
    // A constant follows those that it uses, and its names and decorations come before it.
    module.globals.reverse();
    module.globals.retain_mut(|each| match each.op() {
        Op::Name | Op::Decorate => !(each.operands.first()).is_some_and(|id| gone.contains(id)),
        Op::EntryPoint => {
            each.retain_interface(|id| !gone.contains(id));
            true
        }
        op => {
            let is_constant = is_composite(each) || op == Op::SpecConstantOp;
            let dead = (each.result())
                .filter(|id| pointers.contains_key(id) || is_constant && !used.contains(id));
            match dead {
                Some(id) => drop(gone.insert(id)),
                None => used.extend(each.ids()),
            }
            dead.is_none()
        }
    });
    module.globals.reverse();
    used.is_disjoint(&gone).then_some(())
}
