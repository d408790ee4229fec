//! Keeps the values that are computed before a barrier and used after it. Each is computed again if
//! that is cheap, stored once for the group if it is uniform, or else stored in the *frame*: stack
//! memory with an array for each such value, and an element for each work-item.
//!
//! A *cut* is a block that holds a barrier, where the function will be split.

use super::{Region, Split, exit_flag, parameter};
use crate::analysis::{Analysis, Cfg, Shape, private_size};
use crate::builtins::{MAX_GROUP_SIZE, query};
use crate::emit::Emit;
use crate::interleave;
use oxsycl_ir::{Builder, CloneMap, Module, Opcode, Type, Value};
use std::collections::BTreeSet;

/// Computing up to this many instructions again costs less than a store and a load, because most of
/// them are linear and so stay scalar.
const MAX_RECOMPUTED: usize = 16;
/// Half of the stack that the runtime promises to a kernel.
const MAX_FRAME_SIZE: u64 = 2 << 20;
const CACHE_LINE: u64 = 64;

/// An array in the frame, with an element for each work-item.
#[derive(Clone, Copy, Default)]
struct Column {
    offset: u64,
    size: u64,
    alignment: u64,
    /// How many such arrays follow each other. An interleaved array has one for each element.
    count: u64,
}

impl Column {
    /// The bytes from its start to that of the next. Columns a whole number of pages apart would
    /// compete for the same cache sets.
    fn length(self, capacity: u64) -> u64 {
        (self.size * capacity).next_multiple_of(CACHE_LINE) + 5 * CACHE_LINE
    }
}

enum Place {
    Shared(i64),
    /// In this column of the frame. The shape is the value's shape along a row.
    Frame(usize, Shape),
}

struct Slot {
    /// Holds the value inside a region.
    variable: Value,
    defined_in: usize,
    /// The regions that start with it alive.
    regions: Vec<usize>,
    place: Place,
}

pub struct Carried {
    slots: Vec<Slot>,
    /// Private variables, and their columns if the kernel has barriers.
    privates: Vec<(Value, Option<usize>)>,
    columns: Vec<Column>,
    shared_size: u64,
    frame_size: u64,
    capacity: u64,
}

/// Each use of a value: the user, the operand's index, and the instruction that it must precede.
fn uses(value: Value) -> Vec<(Value, u32, Value)> {
    let (mut all, mut seen) = (Vec::new(), std::collections::HashSet::new());
    for user in value.users().into_iter().filter(|&user| seen.insert(user)) {
        for index in (0..user.operand_count()).filter(|&index| user.operand(index) == value) {
            let edge = user
                .is(Opcode::Phi)
                .then(|| user.incoming()[index as usize].1);
            all.push((
                user,
                index,
                edge.and_then(|from| from.terminator()).unwrap_or(user),
            ));
        }
    }
    all
}

/// The regions that start while `value` is alive.
fn alive_in(cfg: &Cfg, cuts: &[usize], value: Value) -> Vec<usize> {
    let home = cfg.index[&value.block()];
    let needed: Vec<_> = uses(value)
        .iter()
        .filter_map(|(_, _, at)| cfg.index.get(&at.block()).copied())
        .collect();
    let alive = cfg.reaching(&needed, |block| block != home);
    (1..)
        .zip(cuts)
        .filter(|(_, cut)| alive.contains(cut))
        .map(|(region, _)| region)
        .collect()
}

/// The instructions that compute `value` from ids and uniform values, in order, if they are few.
fn recipe(group: &Analysis, value: Value, steps: &mut Vec<Value>, depth: usize) -> Option<()> {
    use Opcode::*;
    // A uniform address is computed again too, so that later passes can still see which memory it
    // points into.
    let is_kept = group.is_uniform(value) && !value.is(Gep);
    if !value.is_instruction() || value.is(Alloca) || is_kept || steps.contains(&value) {
        return Some(());
    }
    let cheap = [
        Add, Sub, Mul, Shl, LShr, AShr, And, Or, Xor, Gep, Trunc, ZExt, SExt, ICmp, Select,
    ];
    if !cheap.contains(&value.opcode()?) || depth + steps.len() >= MAX_RECOMPUTED {
        return None;
    }
    value
        .operands()
        .into_iter()
        .try_for_each(|operand| recipe(group, operand, steps, depth + 1))?;
    steps.push(value);
    Some(())
}

fn recompute_at_uses(group: &Analysis, value: Value) {
    let mut steps = Vec::new();
    if recipe(group, value, &mut steps, 0).is_none() || steps.is_empty() {
        return;
    }
    replace_distant_uses(value, |b| {
        let mut map = CloneMap::default();
        for &step in &steps {
            let copy = b.copy(step);
            (0..)
                .zip(step.operands())
                .for_each(|(index, operand)| copy.set_operand(index, map.value(operand)));
            map.values.insert(step, copy);
        }
        map.value(value)
    });
}

/// Replaces the uses of `value` outside its block by what `make` builds just before them.
fn replace_distant_uses(value: Value, make: impl Fn(&Builder) -> Value) {
    // A phi must get one value for all its edges from one block.
    let mut made = std::collections::HashMap::new();
    for (user, index, at) in uses(value)
        .into_iter()
        .filter(|(_, _, at)| at.block() != value.block())
    {
        user.set_operand(
            index,
            *made.entry(at).or_insert_with(|| make(&Builder::before(at))),
        );
    }
}

/// Makes the function pass `value` between blocks in a new variable.
fn move_to_variable(value: Value) -> Value {
    let mut later = std::iter::successors(value.next(), |i| i.next());
    let b = Builder::before(
        later
            .find(|i| !i.is(Opcode::Phi))
            .expect("a block has a terminator"),
    );
    let variable = b.variable(value.ty());
    replace_distant_uses(value, |b| b.get(variable));
    b.store(value, variable);
    variable
}

/// The type that a value is stored as. A boolean takes a byte, so that its column can be loaded and
/// stored as a vector.
fn stored_type(ty: Type) -> Type {
    if ty.int_bits() == Some(1) {
        ty.context().int(8)
    } else {
        ty
    }
}

fn convert(b: &Builder, value: Value, to: Type) -> Value {
    if value.ty() == to {
        value
    } else {
        b.resize(value, to)
    }
}

impl Carried {
    /// Rewrites the function so that no value crosses a cut except in a variable.
    pub fn new(
        module: &Module,
        group: &Analysis,
        row: &mut Analysis,
        cuts: &[usize],
    ) -> Option<Self> {
        let cfg = &group.cfg;
        let values = || {
            cfg.blocks
                .iter()
                .flat_map(|block| block.instructions())
                .filter(|v| !v.ty().is_void())
        };
        let crossing = || -> Vec<_> {
            let alive = values()
                .filter(|v| !cuts.is_empty() && !v.is(Opcode::Alloca))
                .map(|v| (v, alive_in(cfg, cuts, v)));
            alive.filter(|(_, regions)| !regions.is_empty()).collect()
        };
        // A vectorised region loads only one lane of a linear value from the frame, and computes
        // the other lanes from it, so such values must be exact.
        let is_read_once = |&value: &Value| {
            row.shape(value) != Shape::Varying
                && !group.is_uniform(value)
                && recipe(group, value, &mut Vec::new(), 0).is_none()
        };
        let stored = crossing().into_iter().map(|(value, _)| value);
        let exact = row.make_exact(stored.filter(is_read_once).collect());
        crossing()
            .into_iter()
            .rev()
            .for_each(|(value, _)| recompute_at_uses(group, value));

        let mut this = Carried {
            slots: Vec::new(),
            privates: Vec::new(),
            columns: Vec::new(),
            shared_size: exit_flag(cuts.len() + 1) as u64,
            frame_size: 0,
            capacity: MAX_GROUP_SIZE,
        };
        for alloca in values().filter(|v| v.is(Opcode::Alloca)) {
            let size = private_size(module, alloca)?;
            let element = interleave::element_size(alloca).unwrap_or(size);
            let column = (!cuts.is_empty())
                .then(|| this.add_column(element, alloca.alignment(), size.div_ceil(element)));
            this.privates.push((alloca, column));
        }
        for (value, regions) in crossing() {
            let ty = stored_type(value.ty());
            let place = if group.is_uniform(value) {
                let offset = this
                    .shared_size
                    .next_multiple_of(module.align_of(value.ty()).into());
                this.shared_size = offset + module.size_of(value.ty());
                Place::Shared(offset as i64)
            } else {
                let column = this.add_column(module.size_of(ty), module.align_of(ty), 1);
                let shape = exact.contains(&value).then(|| row.shape(value));
                Place::Frame(column, shape.unwrap_or(Shape::Varying))
            };
            this.slots.push(Slot {
                defined_in: cfg.index[&value.block()],
                variable: move_to_variable(value),
                regions,
                place,
            });
        }
        this.lay_out_frame();
        Some(this)
    }

    fn add_column(&mut self, size: u64, alignment: u32, count: u64) -> usize {
        self.columns.push(Column {
            offset: 0,
            size,
            alignment: CACHE_LINE.max(alignment.into()),
            count,
        });
        self.columns.len() - 1
    }

    fn lay_out_frame(&mut self) {
        let per_item: u64 = self
            .columns
            .iter()
            .map(|column| column.size * column.count)
            .sum();
        self.capacity = MAX_GROUP_SIZE.min(MAX_FRAME_SIZE / per_item.max(1));
        for column in &mut self.columns {
            column.offset = self.frame_size.next_multiple_of(column.alignment);
            self.frame_size = column.offset + column.count * column.length(self.capacity);
        }
        for &(alloca, column) in &self.privates {
            let interleaved = column.filter(|_| interleave::element_size(alloca).is_some());
            if let Some(column) = interleaved.map(|column| self.columns[column]) {
                interleave::spread(alloca, column.length(self.capacity) / column.size);
            }
        }
    }

    fn element(&self, b: &Builder, column: usize) -> Value {
        let (parameters, column) = (b.block().function().parameters(), self.columns[column]);
        let start = b.offset(parameters[parameter::FRAME], column.offset as i64);
        b.gep(
            b.context().int(8).array(column.size),
            start,
            &[parameters[parameter::QUERIES + query::LINEAR_ID]],
        )
    }

    /// Starts a region: makes its variables, and fills those that are alive.
    pub fn enter(&self, b: &Builder, region: usize, map: &mut CloneMap) {
        for &(alloca, column) in &self.privates {
            map.values.insert(
                alloca,
                column.map_or_else(|| b.copy(alloca), |column| self.element(b, column)),
            );
        }
        let previous = b.block().function().parameters()[parameter::PREVIOUS];
        for slot in &self.slots {
            let (ty, variable) = (slot.variable.allocated_type(), b.copy(slot.variable));
            map.values.insert(slot.variable, variable);
            if !slot.regions.contains(&region) {
                continue;
            }
            let value = match slot.place {
                Place::Shared(offset) => b.load(ty, b.offset(previous, offset)),
                Place::Frame(column, shape) => {
                    let load = b.load(stored_type(ty), self.element(b, column));
                    shape.promise(load);
                    convert(b, load, ty)
                }
            };
            b.store(value, variable);
        }
    }

    /// Saves what region `next` needs and the blocks `inside` may have changed.
    pub fn leave(&self, b: &Builder, next: usize, inside: &BTreeSet<usize>, map: &CloneMap) {
        let shared = b.block().function().parameters()[parameter::SHARED];
        for slot in self
            .slots
            .iter()
            .filter(|slot| slot.regions.contains(&next) && inside.contains(&slot.defined_in))
        {
            let value = b.get(map.value(slot.variable));
            match slot.place {
                Place::Shared(offset) => b.store(value, b.offset(shared, offset)),
                Place::Frame(column, _) => b.store(
                    convert(b, value, stored_type(value.ty())),
                    self.element(b, column),
                ),
            };
        }
    }

    pub fn describe(&self, regions: Vec<Region>) -> Split {
        let shared = |slot: &Slot| match slot.place {
            Place::Shared(offset) => Some((offset, slot.variable.allocated_type())),
            Place::Frame(..) => None,
        };
        Split {
            regions,
            shared_values: self.slots.iter().filter_map(shared).collect(),
            shared_size: self.shared_size,
            per_item_values: self.columns.len(),
            frame_size: self.frame_size,
            frame_alignment: self
                .columns
                .iter()
                .map(|column| column.alignment)
                .fold(CACHE_LINE, u64::max) as u32,
            capacity: self.capacity,
        }
    }
}
