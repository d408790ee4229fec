//! Vectorises a function across work-items, which this crate calls *widening*. The result runs
//! `width` work-items in lockstep, one in each lane.
//!
//! The result has the same parameters as the original, and they describe lane 0. A uniform or
//! linear value stays a scalar that holds lane 0's value, and a varying one becomes a vector. Code
//! runs only while some lane is active, so uniform instructions need no mask. Values and masks pass
//! between blocks in stack variables, which later passes turn back into registers.

mod affine;
mod control;
mod cost;
mod induction;
mod memory;
mod operations;
mod pairs;
mod permute;

pub use cost::has_loop_or_math;
pub use pairs::{PAIR_WIDTH, build_pair};

use crate::analysis::{Analysis, Shape, normalise};
use crate::emit::{Emit, SIMPLIFY, copy_function, drop_alias_scopes, function_like};
use crate::interleave;
use crate::version::Level;
use oxsycl_ir::{Builder, Module, Opcode, Predicate, Result, Type, TypeKind, Value};
use std::collections::HashMap;

/// Puts a function into the form that [`Plan::new`] takes.
pub fn prepare(module: &Module, function: Value) -> Result<()> {
    drop_alias_scopes(function);
    module.run_function_passes(
        function,
        &format!("{SIMPLIFY},scalarizer<load-store>,dce"),
        None,
    )?;
    interleave::prepare(module, function, u64::MAX);
    normalise(module, function)
}

/// The processor level and the width to vectorise for, and facts about the function's parameters,
/// which are given by their indices.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub level: Level,
    pub width: u32,
    /// The parameters that are linear, with their shapes.
    pub seeds: &'a [(usize, Shape)],
    /// The parameters that point to memory so small that 32 bits hold any offset in it.
    pub small_areas: &'a [usize],
    /// The parameter that points to the memory that sub-group shuffles go through. It has room for
    /// a whole vector.
    pub shuffle_area: Option<usize>,
}

/// A function that has been analysed and can be vectorised.
pub struct Plan<'a> {
    module: &'a Module,
    source: Value,
    analysis: Analysis,
    target: Target<'a>,
    width: u32,
}

impl<'a> Plan<'a> {
    /// Analyses `source`. If it cannot be vectorised, the error is the reason, worded for a remark.
    pub fn new(
        module: &'a Module,
        source: Value,
        target: Target<'a>,
    ) -> std::result::Result<Self, &'static str> {
        // Which values are linear depends on the target, so each plan rewrites its own copy.
        let source = copy_function(module, source);
        for alloca in source.entry_block().instructions() {
            if let Some(size) = interleave::element_size(alloca) {
                interleave::spread(alloca, target.width.into());
                Shape::strided(size as i64).promise(alloca);
            }
        }
        let analyse = || {
            Analysis::new(module, source, target.seeds, target.width)
                .ok_or("it has a computed jump")
        };
        let mut plan = Plan {
            module,
            source,
            analysis: analyse()?,
            target,
            width: target.width,
        };
        for _ in 0..induction::MAX_NESTING {
            if !plan.split_counters() {
                break;
            }
            plan.analysis = analyse()?;
        }
        let mut linear = source.instructions();
        linear.retain(|&value| matches!(plan.analysis.shape(value), Shape::Linear(_)));
        plan.analysis.make_exact(linear);
        plan.obstacle().map_or(Ok(plan), Err)
    }

    pub fn build(&self) -> Result<Value> {
        let name = format!("{}.x{}", self.source.name(), self.width);
        let function = function_like(self.module, self.source, &name, self.source.value_type());
        let b = Builder::at_end(function.append_block(""));
        let all = b.context().int(1).vector(self.width).const_int(1);
        let parameters = self
            .source
            .parameters()
            .into_iter()
            .zip(function.parameters())
            .collect();
        Widener {
            plan: self,
            b,
            parameters,
            here: HashMap::new(),
            homes: HashMap::new(),
            arrivals: HashMap::new(),
            all,
            mask: all,
        }
        .function();
        self.module
            .run_function_passes(function, "mem2reg,instsimplify,simplifycfg", None)?;
        Ok(function)
    }
}

impl Drop for Plan<'_> {
    fn drop(&mut self) {
        self.source.erase();
    }
}

/// Whether a vector of this type is laid out as an array of it, or is a mask.
fn fits_lane(ty: Type) -> bool {
    matches!(
        ty.kind(),
        TypeKind::Int(1 | 8 | 16 | 32 | 64)
            | TypeKind::Half
            | TypeKind::Float
            | TypeKind::Double
            | TypeKind::Pointer(0)
    )
}

struct Widener<'a> {
    plan: &'a Plan<'a>,
    b: Builder,
    parameters: HashMap<Value, Value>,
    /// What the instructions of the current block have become.
    here: HashMap<Value, Value>,
    /// For each value, the variable through which other blocks read it.
    homes: HashMap<Value, Value>,
    /// For each phi, the variable that incoming edges store its value in.
    arrivals: HashMap<Value, Value>,
    all: Value,
    /// The lanes that run the current block.
    mask: Value,
}

impl Widener<'_> {
    fn shape(&self, value: Value) -> Shape {
        self.plan.analysis.shape(value)
    }

    fn wide_type(&self, ty: Type) -> Type {
        if fits_lane(ty) {
            ty.vector(self.plan.width)
        } else {
            ty.array(self.plan.width.into())
        }
    }

    /// The type of what `value` becomes.
    fn held_type(&self, value: Value) -> Type {
        if self.shape(value) == Shape::Varying {
            self.wide_type(value.ty())
        } else {
            value.ty()
        }
    }

    /// What `value` has become: a vector if it is varying, and otherwise lane 0's scalar.
    fn get(&self, value: Value) -> Value {
        if !value.is_instruction() {
            return self.parameters.get(&value).copied().unwrap_or(value);
        }
        self.here
            .get(&value)
            .copied()
            .unwrap_or_else(|| self.b.get(self.homes[&value]))
    }

    /// All lanes of `value`.
    fn vector(&self, value: Value) -> Value {
        match self.shape(value).stride() {
            None => self.get(value),
            Some(0) => self.splat(self.get(value)),
            Some(stride) => {
                let step = if value.ty().is_pointer() {
                    self.b.size(0).ty()
                } else {
                    value.ty()
                };
                let steps: Vec<_> = (0..self.plan.width)
                    .map(|lane| step.const_int(i64::from(lane) * stride))
                    .collect();
                let base = self.get(value);
                self.advance(
                    if base.ty().is_pointer() {
                        base
                    } else {
                        self.splat(base)
                    },
                    Value::const_vector(&steps),
                )
            }
        }
    }

    /// A uniform value's scalar, or else all lanes.
    fn scalar_or_vector(&self, value: Value) -> Value {
        if self.shape(value) == Shape::Uniform {
            self.get(value)
        } else {
            self.vector(value)
        }
    }

    fn splat(&self, scalar: Value) -> Value {
        let empty = self.wide_type(scalar.ty()).poison();
        let first = self.b.insert_element(empty, scalar, self.b.size(0));
        self.b
            .shuffle(first, empty, (0..self.plan.width).map(|_| 0))
    }

    /// Joins vectors of equal length into one with all the lanes. Their number must be a power of
    /// two.
    fn concatenate(&self, mut parts: Vec<Value>) -> Value {
        while parts.len() > 1 {
            let length = 2 * self.plan.width / parts.len() as u32;
            parts = parts
                .chunks(2)
                .map(|pair| self.b.shuffle(pair[0], pair[1], 0..length))
                .collect();
        }
        parts[0]
    }

    /// An integer plus `distance`, or a pointer plus that many bytes.
    fn advance(&self, base: Value, distance: Value) -> Value {
        if base.ty().is_pointer() {
            self.b.gep(self.b.context().int(8), base, &[distance])
        } else {
            self.b.add(base, self.b.resize(distance, base.ty()))
        }
    }

    /// A linear value's element in `lane`, from lane 0's.
    fn at_lane(&self, base: Value, stride: i64, lane: Value) -> Value {
        self.advance(base, self.b.mul(lane, lane.ty().const_int(stride)))
    }

    /// A mask as a 64-bit integer.
    fn bits(&self, mask: Value) -> Value {
        let packed = self
            .b
            .cast(Opcode::BitCast, mask, self.b.context().int(self.plan.width));
        self.b.resize(packed, self.b.context().int(64))
    }

    fn any(&self, mask: Value) -> Value {
        self.b
            .compare(Predicate::Ne, self.bits(mask), self.b.size(0))
    }

    fn count_zeros(&self, intrinsic: &str, bits: Value) -> Value {
        self.b.intrinsic(
            intrinsic,
            &[bits.ty()],
            &[bits, self.b.context().int(1).const_int(1)],
        )
    }

    fn first_active(&self) -> Value {
        if self.mask == self.all {
            self.b.size(0)
        } else {
            self.count_zeros("llvm.cttz", self.bits(self.mask))
        }
    }

    fn last_active(&self) -> Value {
        if self.mask == self.all {
            return self.b.size(u64::from(self.plan.width) - 1);
        }
        self.b.sub(
            self.b.size(63),
            self.count_zeros("llvm.ctlz", self.bits(self.mask)),
        )
    }
}
