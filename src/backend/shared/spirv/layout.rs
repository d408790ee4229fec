//! The sizes of a SPIR-V module's types and the offsets of their parts, by OpenCL's rules.

use super::editor::{Editor, Instruction};
use rspirv::spirv::{Decoration, Op};
use std::collections::{HashMap, HashSet};

pub struct Layout {
    pub size: u64,
    pub alignment: u64,
    parts: Parts,
}

enum Parts {
    None,
    Pointee(u32),
    /// The type of the elements, and their number.
    Elements(u32, u64),
    /// The type and the offset of each.
    Fields(Vec<(u32, u64)>),
}

/// It lacks the types that have no size, and those whose size overflows.
pub struct Layouts(HashMap<u32, Layout>);

impl Layouts {
    /// `numbers` has the value of each constant that may be the length of an array.
    pub fn of(module: &Editor, numbers: &HashMap<u32, u64>) -> Self {
        let packed = (module.declarations(Op::Decorate))
            .filter(|operands| operands.get(1) == Some(&(Decoration::CPacked as u32)));
        let packed: HashSet<_> = packed.map(|operands| operands[0]).collect();
        let mut layouts = Self(HashMap::new());
        for each in &module.globals {
            if let Some(&id) = each.operands.first()
                && let Some(layout) = layouts.lay_out(each, packed.contains(&id), numbers)
            {
                // With a second definition, a type could hold itself.
                layouts.0.entry(id).or_insert(layout);
            }
        }
        layouts
    }

    fn lay_out(
        &self,
        ty: &Instruction,
        is_packed: bool,
        numbers: &HashMap<u32, u64>,
    ) -> Option<Layout> {
        let (size, alignment, parts) = match (ty.op(), &ty.operands[1..]) {
            (Op::TypeBool, _) => (1, 1, Parts::None),
            (Op::TypeInt | Op::TypeFloat, &[bits @ (8 | 16 | 32 | 64), ..]) => {
                (u64::from(bits / 8), u64::from(bits / 8), Parts::None)
            }
            (Op::TypePointer, &[_, pointee]) => (8, 8, Parts::Pointee(pointee)),
            (Op::TypeVector, &[element, count @ 2..=16]) => {
                let room = count.next_power_of_two().into();
                let size = self.get(element)?.size.checked_mul(room)?;
                (size, size.max(1), Parts::Elements(element, count.into()))
            }
            (Op::TypeArray, &[element, count]) => {
                let (one, count) = (self.get(element)?, *numbers.get(&count)?);
                let size = one.size.checked_mul(count)?;
                (size, one.alignment, Parts::Elements(element, count))
            }
            (Op::TypeStruct, types) => {
                let (mut end, mut alignment, mut fields) = (0_u64, 1, Vec::new());
                for &ty in types {
                    let field = self.get(ty)?;
                    let own = if is_packed { 1 } else { field.alignment };
                    let offset = end.checked_next_multiple_of(own)?;
                    fields.push((ty, offset));
                    (end, alignment) = (offset.checked_add(field.size)?, alignment.max(own));
                }
                let size = end.checked_next_multiple_of(alignment)?;
                (size, alignment, Parts::Fields(fields))
            }
            _ => return None,
        };
        Some(Layout {
            size,
            alignment,
            parts,
        })
    }

    pub fn get(&self, ty: u32) -> Option<&Layout> {
        self.0.get(&ty)
    }

    pub fn pointee(&self, ty: u32) -> Option<u32> {
        match self.get(ty)?.parts {
            Parts::Pointee(pointee) => Some(pointee),
            _ => None,
        }
    }

    /// The type and the offset of a field or an element. An index may name the end of an array.
    pub fn part(&self, ty: u32, index: u64) -> Option<(u32, u64)> {
        match &self.get(ty)?.parts {
            &Parts::Elements(element, count) if index <= count => {
                Some((element, self.get(element)?.size.checked_mul(index)?))
            }
            Parts::Fields(fields) => fields.get(index as usize).copied(),
            _ => None,
        }
    }
}
