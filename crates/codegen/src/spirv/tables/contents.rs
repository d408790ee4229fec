//! Flattens a variable's initial value into its bytes and the addresses among them.

use crate::spirv::subset::{is_aggregate, is_vector};
use oxsycl_ir::{Builder, Module, Opcode, Value};

pub struct Contents {
    /// Padding and the places of `symbolic` values are zero.
    pub bytes: Vec<u8>,
    /// The constants whose bits are not known before the image is loaded, by rising offset.
    pub symbolic: Vec<(usize, Value)>,
}

impl Contents {
    /// `folder` is used only to fold constants, so its position does not matter.
    pub fn of(module: &Module, folder: &Builder, value: Value) -> Self {
        let bytes = vec![0; module.size_of(value.ty()) as usize];
        let mut contents = Self {
            bytes,
            symbolic: Vec::new(),
        };
        contents.add(module, folder, 0, value);
        contents
    }

    fn add(&mut self, module: &Module, folder: &Builder, offset: usize, value: Value) {
        let (ty, context) = (value.ty(), value.context());
        if value.is_undefined() || value.strip_casts().is_zero() {
            return;
        }
        let is_packed_as_bits =
            is_vector(ty) && module.bits_of(ty.element()) != 8 * module.size_of(ty.element());
        if value.opcode() == Some(Opcode::IntToPtr) {
            self.add(module, folder, offset, value.operand(0));
        } else if value.is_global() || value.is_constant_expression() || is_packed_as_bits {
            self.symbolic.push((offset, value));
        } else if is_aggregate(ty) || is_vector(ty) {
            for (index, item) in (0..).zip(value.items()) {
                self.add(
                    module,
                    folder,
                    offset + module.offset_of(ty, index) as usize,
                    item,
                );
            }
        } else {
            let bits = module.bits_of(ty) as u32;
            let number = folder.cast(Opcode::BitCast, value, context.int(bits));
            for place in (0..bits).step_by(64) {
                let shifted =
                    folder.binary(Opcode::LShr, number, number.ty().const_int(place.into()));
                let word = folder.resize(shifted, context.int(64)).as_uint();
                let word = word
                    .expect("operations on numbers are folded")
                    .to_le_bytes();
                let count = (bits - place).div_ceil(8).min(8) as usize;
                self.bytes[offset + place as usize / 8..][..count].copy_from_slice(&word[..count]);
            }
        }
    }
}

/// The variable or function that a constant points into, and the offset in bytes.
pub fn target_of(pointer: Value) -> Option<(Value, i64)> {
    let pointer = pointer.strip_casts();
    if pointer.is_global() {
        return Some((pointer, 0));
    }
    if pointer.opcode() != Some(Opcode::Gep) || pointer.gep_source_type().int_bits() != Some(8) {
        return None;
    }
    let (target, offset) = target_of(pointer.operand(0))?;
    Some((target, offset + pointer.operand(1).as_int()?))
}
