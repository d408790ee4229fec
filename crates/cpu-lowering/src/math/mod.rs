//! Gives math functions vector forms, most of which end in glibc's vector library, libmvec.
//!
//! 1. `simplify` writes the functions that need no vector form of their own in terms of others.
//! 2. [`offer_vector_forms`] declares a *stand-in* for each function and number of lanes. It takes
//!    vectors and a mask. Both `widen` and LLVM's loop vectoriser call these.
//! 3. `resolve` replaces each call of a stand-in by code for its caller's level. That is known only
//!    at the very end, since a work-item's code is inlined into the versions for all levels.

mod inline;
mod resolve;
mod schedule;
mod simplify;
mod template;

pub use inline::inline_callers;
pub use resolve::resolve;
pub use simplify::{expand_compound_functions, simplify_powers};

use oxsycl_ir::{
    Builder, FAST_MATH_APPROXIMATE, Linkage, Module, Opcode, Place, Type, TypeKind, Value,
};

/// How much of libmvec the C library has that the program is linked with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Libmvec {
    Absent,
    /// Only [`FIRST_FUNCTIONS`], as in glibc 2.22 to 2.34. Some of them need later ones to meet
    /// SYCL's bounds, so they serve only where the user's flags allow approximations.
    First,
    Whole,
}

const FIRST_FUNCTIONS: [&str; 5] = ["cos", "exp", "log", "pow", "sin"];
const LATER_FUNCTIONS: [&str; 21] = [
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt", "cosh", "erf", "erfc",
    "exp10", "exp2", "expm1", "hypot", "log10", "log1p", "log2", "sinh", "tan", "tanh",
];
/// Functions whose results are exact. They need no vector library.
const EXACT_FUNCTIONS: [&str; 5] = ["fmod", "ilogb", "ldexp", "logb", "remainder"];
/// A `pow` of doubles whose result is only rounded to `float`, as in `pown` and `std::pow(x, 3)`.
const SHORT_POW: &str = "short_pow";

/// The attribute that gives the name of the function that a declaration stands for.
const MARK: &str = "oxsycl-math";
/// A variable that refers to all stand-ins, so that they last until LLVM's vectoriser runs.
const STAND_INS: &str = "oxsycl.stand_ins";

/// The name of the math function that a call stands for, if it has a vector form.
pub fn vector_function(call: Value) -> Option<String> {
    call.callee()?.string_attribute(MARK)
}

/// The stand-in for calling the function `scalar` in each active lane.
pub fn stand_in(module: &Module, scalar: Value, lanes: u32) -> Value {
    let name = scalar.string_attribute(MARK).expect("it has a vector form");
    let mut types = scalar.value_type().parts();
    let symbol = format!("oxsycl.{name}{}.x{lanes}", suffix(types[1]));
    types.push(module.context().int(1));
    let types: Vec<_> = types.into_iter().map(|ty| ty.vector(lanes)).collect();
    let function = module.declare(&symbol, types[0].function(&types[1..]));
    make_pure(function);
    function.set_string_attribute(MARK, &name);
    function
}

/// Marks the math functions that have vector forms, and tells LLVM's loop vectoriser of them.
pub fn offer_vector_forms(module: &Module, libmvec: Libmvec) {
    for instruction in module.functions().into_iter().flat_map(Value::instructions) {
        let is_remainder = instruction.is(Opcode::FRem) && is_float_or_double(instruction.ty());
        let is_pow = intrinsic(instruction).is_some_and(|name| name == "pow");
        if is_remainder {
            redirect(module, instruction, "fmod", &instruction.operands());
        } else if is_pow && libmvec == Libmvec::Whole && is_only_narrowed(instruction) {
            let function = redirect(module, instruction, SHORT_POW, &instruction.arguments());
            function.add_attribute(Place::Function, "speculatable", 0);
        }
    }
    for function in module.functions() {
        let (Some(name), calls) = (c_name(function), calls_of(function)) else {
            continue;
        };
        if calls.is_empty() || !calls.iter().all(|&call| is_covered(&name, call, libmvec)) {
            continue;
        }
        if function.is_intrinsic() {
            // It stays, because LLVM can fold it and move it out of loops.
            function.set_string_attribute(MARK, &name);
        } else {
            for call in calls {
                redirect(module, call, &name, &call.arguments());
            }
        }
    }

    let mut kept = Vec::new();
    for scalar in marked(module) {
        let arguments = "v".repeat(scalar.value_type().parts().len() - 1);
        let variants = [2, 4, 8, 16].map(|lanes| {
            let vector = stand_in(module, scalar, lanes);
            kept.push(vector);
            let (scalar, vector) = (scalar.name(), vector.name());
            format!("_ZGV_LLVM_M{lanes}{arguments}_{scalar}({vector})")
        });
        scalar.set_string_attribute("vector-function-abi-variant", &variants.join(","));
    }
    if !kept.is_empty() {
        let ty = module.context().pointer(0).array(kept.len() as u64);
        let list = module.add_constant(STAND_INS, ty.const_aggregate(&kept));
        list.set_linkage(Linkage::External);
    }
}

fn marked(module: &Module) -> Vec<Value> {
    let mut functions = module.functions();
    functions.retain(|function| function.string_attribute(MARK).is_some());
    functions
}

/// Whether the function of this name has a vector form that the call may use.
fn is_covered(name: &str, call: Value, libmvec: Libmvec) -> bool {
    let is_first = FIRST_FUNCTIONS.contains(&name);
    let is_in_library = match libmvec {
        Libmvec::Absent => false,
        Libmvec::First => is_first && call.fast_math() & FAST_MATH_APPROXIMATE != 0,
        Libmvec::Whole => is_first || LATER_FUNCTIONS.contains(&name),
    };
    is_in_library || EXACT_FUNCTIONS.contains(&name)
}

/// Replaces an instruction by a call of a marked function, which it returns. That is not the C
/// library's own, which may set `errno`, and which LLVM may rewrite.
fn redirect(module: &Module, instruction: Value, name: &str, arguments: &[Value]) -> Value {
    let types: Vec<_> = arguments.iter().map(|argument| argument.ty()).collect();
    let symbol = format!("oxsycl.{name}{}", suffix(types[0]));
    let function = module.declare(&symbol, instruction.ty().function(&types));
    make_pure(function);
    function.set_string_attribute(MARK, name);
    replace(
        instruction,
        Builder::before(instruction).call(function, arguments),
    );
    function
}

fn is_only_narrowed(value: Value) -> bool {
    let narrows = |user: &Value| user.is(Opcode::FpTrunc) && user.ty().kind() == TypeKind::Float;
    value.ty().kind() == TypeKind::Double && value.users().iter().all(narrows)
}

/// The name that C gives the `double` form of a declared function, if its first parameter is a
/// `float` or a `double`. For an intrinsic, that is its name without `llvm.`.
fn c_name(function: Value) -> Option<String> {
    let &first = function.value_type().parts().get(1)?;
    if !function.is_declaration() || !is_float_or_double(first) {
        return None;
    }
    match function.intrinsic_name() {
        Some(name) => name.strip_prefix("llvm.").map(str::to_owned),
        None => (function.name().strip_suffix(suffix(first))).map(str::to_owned),
    }
}

/// The name of the intrinsic that an instruction calls, without `llvm.`.
fn intrinsic(instruction: Value) -> Option<String> {
    let name = instruction.callee()?.intrinsic_name()?;
    name.strip_prefix("llvm.").map(str::to_owned)
}

/// What C adds to the name of a function for this type.
fn suffix(ty: Type) -> &'static str {
    if ty.kind() == TypeKind::Float {
        "f"
    } else {
        ""
    }
}

fn is_float_or_double(ty: Type) -> bool {
    matches!(ty.kind(), TypeKind::Float | TypeKind::Double)
}

fn calls_of(function: Value) -> Vec<Value> {
    let mut users = function.users();
    users.retain(|user| user.is(Opcode::Call) && user.callee() == Some(function));
    users
}

fn make_pure(function: Value) {
    for attribute in ["memory", "nounwind", "willreturn"] {
        function.add_attribute(Place::Function, attribute, 0);
    }
}

fn replace(instruction: Value, result: Value) {
    if !instruction.ty().is_void() {
        instruction.replace_uses_with(result);
    }
    instruction.erase();
}

fn lanes(ty: Type) -> Option<u32> {
    match ty.kind() {
        TypeKind::Vector(count) => Some(count),
        _ => None,
    }
}
