//! Shapes describe how a value differs between neighbouring work-items. This file also has the
//! rules that give an instruction's shape from those of its operands.

use oxsycl_ir::{Module, Opcode, Place, Predicate, TypeKind, Value};

/// How a value differs between lanes. It is *uniform* if it is the same in all of them, *linear* if
/// it grows by a constant stride from each lane to the next, and *varying* otherwise.
///
/// A shape holds only for the lanes that compute the value and do not get poison.
/// [`super::Analysis::make_exact`] makes it hold for the others too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Uniform,
    Linear(Linear),
    Varying,
}

/// Lane `i` holds lane 0's value plus `i * stride`, wrapping. A pointer's stride is in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Linear {
    pub stride: i64,
    /// Whether the values, read as signed numbers, never wrap from one lane to the next.
    pub signed: bool,
    /// Whether the values, read as unsigned numbers, never wrap from one lane to the next.
    pub unsigned: bool,
    /// The stride is a power of two, and lane 0 holds a multiple of the stride times the width.
    pub aligned: bool,
}

const METADATA: &str = "oxsycl.shape";

impl Shape {
    pub const ALIGNED: Shape = Shape::aligned(1);
    pub const CONSECUTIVE: Shape = Shape::linear(1, true, true);

    pub const fn strided(stride: i64) -> Shape {
        Shape::linear(stride, false, false)
    }

    const fn aligned(stride: i64) -> Shape {
        Shape::Linear(Linear {
            stride,
            signed: true,
            unsigned: true,
            aligned: true,
        })
    }

    const fn linear(stride: i64, signed: bool, unsigned: bool) -> Shape {
        match stride {
            0 => Shape::Uniform,
            _ => Shape::Linear(Linear {
                stride,
                signed,
                unsigned,
                aligned: false,
            }),
        }
    }

    /// The shape as a linear one. A uniform value is linear with a stride of 0.
    fn as_linear(self) -> Option<Linear> {
        match self {
            Shape::Uniform => Some(Linear {
                stride: 0,
                signed: true,
                unsigned: true,
                aligned: false,
            }),
            Shape::Linear(linear) => Some(linear),
            Shape::Varying => None,
        }
    }

    pub fn stride(self) -> Option<i64> {
        self.as_linear().map(|linear| linear.stride)
    }

    pub fn is_aligned(self) -> bool {
        self.as_linear().is_some_and(|linear| linear.aligned)
    }

    pub fn join(self, other: Shape) -> Shape {
        match (self, other) {
            (Shape::Uniform, Shape::Uniform) => Shape::Uniform,
            (Shape::Linear(a), Shape::Linear(b)) if a.stride == b.stride => Shape::Linear(Linear {
                stride: a.stride,
                signed: a.signed && b.signed,
                unsigned: a.unsigned && b.unsigned,
                aligned: a.aligned && b.aligned,
            }),
            _ => Shape::Varying,
        }
    }

    /// Records, in metadata on `load`, that it reads back an exact value of this shape. The
    /// address of an interleaved array gets its shape in the same way.
    pub fn promise(self, load: Value) {
        let Some(linear) = self.as_linear() else {
            return;
        };
        let context = load.context();
        let fields = [linear.stride, linear.aligned.into()];
        load.set_metadata(
            METADATA,
            Some(context.metadata_node(&fields.map(|f| context.int(64).const_int(f)))),
        );
    }

    pub(super) fn promised(load: Value) -> Option<Shape> {
        let fields = load.metadata(METADATA)?.operands();
        let stride = fields[0].as_int()?;
        Some(if fields[1].is_zero() {
            Shape::linear(stride, false, false)
        } else {
            Shape::aligned(stride)
        })
    }
}

/// The distance between two work-items' copies of a private variable, if it is fixed.
pub fn private_size(module: &Module, alloca: Value) -> Option<u64> {
    let size = module.size_of(alloca.allocated_type()) * alloca.operand(0).as_uint()?;
    let is_static = alloca.block() == alloca.block().function().entry_block();
    is_static.then(|| size.max(1).next_multiple_of(alloca.alignment().into()))
}

/// By how many bytes each operand of a `getelementptr` moves the address when it grows by one.
pub fn gep_scales(module: &Module, gep: Value) -> Vec<i64> {
    let mut ty = gep.gep_source_type();
    let mut scales = vec![1, module.size_of(ty) as i64];
    for index in gep.operands().into_iter().skip(2) {
        ty = match ty.kind() {
            TypeKind::Struct => ty.parts()[index.as_uint().unwrap_or(0) as usize],
            _ => ty.element(),
        };
        scales.push(module.size_of(ty) as i64);
    }
    scales
}

pub fn of_instruction(
    module: &Module,
    instruction: Value,
    width: u32,
    shape: &dyn Fn(Value) -> Shape,
) -> Shape {
    let uniform_operands = || {
        instruction
            .operands()
            .into_iter()
            .all(|v| shape(v) == Shape::Uniform)
    };
    let uniform_if = |condition: bool| {
        if condition {
            Shape::Uniform
        } else {
            Shape::Varying
        }
    };
    match instruction.opcode() {
        Some(Opcode::Alloca) => Shape::promised(instruction)
            .or_else(|| Some(Shape::strided(private_size(module, instruction)? as i64)))
            .unwrap_or(Shape::Varying),
        // A load from a uniform address is uniform: if another work-item stored there in between,
        // that would be a data race.
        Some(Opcode::Load | Opcode::Store)
            if instruction.is_plain_access() && uniform_operands() =>
        {
            Shape::Uniform
        }
        Some(Opcode::Load) => Shape::promised(instruction).unwrap_or(Shape::Varying),
        Some(Opcode::Call) => uniform_if(uniform_operands() && gives_one_result(instruction)),
        Some(Opcode::Store | Opcode::AtomicRmw | Opcode::CmpXchg | Opcode::Invoke) | None => {
            Shape::Varying
        }
        Some(_) if uniform_operands() => Shape::Uniform,
        Some(_) => {
            linear_result(module, instruction, width.into(), shape).unwrap_or(Shape::Varying)
        }
    }
}

/// Whether one call has the same effect and result as several calls with the same arguments.
fn gives_one_result(call: Value) -> bool {
    call.callee().is_some_and(|callee| {
        let copies = matches!(
            callee.intrinsic_name().as_deref(),
            Some("llvm.memcpy" | "llvm.memset")
        );
        let is_volatile = || !call.operand(3).is_zero();
        copies && !is_volatile()
            || callee.attribute(Place::Function, "memory") == Some(0) && !call.ty().is_void()
    })
}

fn has_64_bits(value: Value) -> bool {
    matches!(value.ty().kind(), TypeKind::Int(64) | TypeKind::Pointer(0))
}

fn linear_result(
    module: &Module,
    instruction: Value,
    width: i64,
    shape: &dyn Fn(Value) -> Shape,
) -> Option<Shape> {
    let operand = |index| shape(instruction.operand(index)).as_linear();
    let constant = || instruction.operand(1).as_int();
    let disjoint = instruction.is_disjoint_or();
    let (signed, unsigned) = (
        disjoint || instruction.has_no_signed_wrap(),
        disjoint || instruction.has_no_unsigned_wrap(),
    );
    let bits = if instruction.ty().is_pointer() {
        64
    } else {
        instruction.ty().int_bits().filter(|&bits| bits <= 64)?
    };
    // A stride is accepted only if 64 lanes of it span less than half of the type's range.
    let checked = |stride: i64, signed, unsigned| {
        let reach = stride.checked_mul(64)?.unsigned_abs();
        (reach < 1 << (bits - 1)).then(|| Shape::linear(stride, signed, unsigned))
    };
    let aligned = |stride: i64| checked(stride, true, true).map(|_| Shape::aligned(stride));
    let a = operand(0)?;
    // In an aligned value, the lanes differ only in the bits from `stride` up to `span`.
    let span = a.stride.checked_mul(width)?;
    match instruction.opcode()? {
        opcode @ (Opcode::Add | Opcode::Sub | Opcode::Or) if opcode != Opcode::Or || disjoint => {
            let b = operand(1)?;
            if a.aligned && constant().is_some_and(|c| c % span == 0) {
                return aligned(a.stride);
            }
            let stride = if opcode == Opcode::Sub {
                a.stride - b.stride
            } else {
                a.stride + b.stride
            };
            checked(
                stride,
                signed && a.signed && b.signed,
                unsigned && a.unsigned && b.unsigned,
            )
        }
        opcode @ (Opcode::Mul | Opcode::Shl) => {
            let factor = if opcode == Opcode::Mul {
                constant()?
            } else {
                1 << constant().filter(|c| (0..62).contains(c))?
            };
            let stride = a.stride.checked_mul(factor)?;
            if a.aligned && factor > 0 && factor.count_ones() == 1 {
                return aligned(stride);
            }
            checked(
                stride,
                signed && a.signed,
                unsigned && a.unsigned && factor > 0,
            )
        }
        Opcode::Trunc | Opcode::ZExt | Opcode::SExt | Opcode::Freeze if a.aligned => {
            aligned(a.stride)
        }
        // Strides are computed in 64 bits, so a 64-bit operand need not be known not to wrap.
        Opcode::Trunc if has_64_bits(instruction.operand(0)) => checked(a.stride, signed, unsigned),
        Opcode::Trunc => checked(a.stride, signed && a.signed, unsigned && a.unsigned),
        Opcode::SExt if a.signed => checked(a.stride, true, false),
        Opcode::ZExt if a.unsigned || a.signed && instruction.extends_non_negative() => {
            checked(a.stride, true, true)
        }
        Opcode::And if a.aligned => match constant()? & (span - a.stride) {
            0 => Some(Shape::Uniform),
            kept => aligned(a.stride).filter(|_| kept == span - a.stride),
        },
        Opcode::LShr | Opcode::AShr if a.aligned => {
            match constant().filter(|c| (0..63).contains(c))? {
                shift if span >> shift <= 1 => Some(Shape::Uniform),
                shift => aligned(Some(a.stride >> shift).filter(|&stride| stride > 0)?),
            }
        }
        Opcode::ICmp if a.aligned => {
            let boundary = match instruction.predicate() {
                Predicate::Ult | Predicate::Slt => constant()?,
                Predicate::Ugt | Predicate::Sgt => constant()?.wrapping_add(1),
                _ => return None,
            };
            (boundary % span == 0).then_some(Shape::Uniform)
        }
        Opcode::Select if a.stride == 0 => {
            Some(shape(instruction.operand(1)).join(shape(instruction.operand(2))))
        }
        Opcode::PtrToInt | Opcode::IntToPtr if has_64_bits(instruction.operand(0)) => {
            checked(a.stride, false, false)
        }
        Opcode::Gep => {
            let mut stride = 0i64;
            for (value, scale) in instruction
                .operands()
                .into_iter()
                .zip(gep_scales(module, instruction))
            {
                let step = shape(value)
                    .stride()
                    .filter(|&step| step == 0 || has_64_bits(value))?;
                stride = stride.checked_add(step.checked_mul(scale)?)?;
            }
            checked(stride, false, false)
        }
        _ => None,
    }
}
