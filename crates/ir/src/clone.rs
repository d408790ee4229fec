//! Copies basic blocks into another function, which LLVM's C API has no call for.

use crate::{Block, Builder, Opcode, Place, Value};
use std::collections::HashMap;

/// Originals and their copies.
#[derive(Clone, Default)]
pub struct CloneMap {
    pub values: HashMap<Value, Value>,
    pub blocks: HashMap<Block, Block>,
}

impl CloneMap {
    /// The copy, or the value itself if it has none.
    pub fn value(&self, original: Value) -> Value {
        self.values.get(&original).copied().unwrap_or(original)
    }
}

/// Appends copies of `blocks` to `function`, in order, replacing what `map` lists and adding to it.
///
/// Phis lose the edges from blocks that `map` does not list. Source locations still name the
/// original function, until `Module::adopt_source_lines` runs.
pub fn clone_blocks(blocks: &[Block], function: Value, map: &mut CloneMap) {
    let mut pairs = Vec::new();
    for &block in blocks {
        let builder = Builder::at_end(function.append_block(&block.as_value().name()));
        map.blocks.insert(block, builder.block());
        map.values
            .insert(block.as_value(), builder.block().as_value());
        for original in block.instructions() {
            let copy = if original.is(Opcode::Phi) {
                builder
                    .phi(original.ty())
                    .set_fast_math(original.fast_math())
            } else {
                builder.copy(original)
            };
            map.values.insert(original, copy);
            pairs.push((original, copy));
        }
    }
    for (original, copy) in pairs {
        if original.is(Opcode::Phi) {
            for (value, from) in original.incoming() {
                if let Some(&from) = map.blocks.get(&from) {
                    copy.add_incoming(map.value(value), from);
                }
            }
        } else {
            for (index, operand) in (0..).zip(original.operands()) {
                copy.set_operand(index, map.value(operand));
            }
        }
    }
}

/// Gives `function` the attributes of `model`'s parameters, and maps those to its own.
pub fn adopt_parameters(function: Value, model: Value) -> CloneMap {
    let mut map = CloneMap::default();
    for (index, (old, new)) in (0..).zip(model.parameters().into_iter().zip(function.parameters()))
    {
        function.copy_attributes(Place::Parameter(index), model, Place::Parameter(index));
        map.values.insert(old, new);
    }
    map
}
