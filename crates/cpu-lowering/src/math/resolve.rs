//! Replaces the calls of stand-ins by real code, after the last optimisation.
//!
//! libmvec's results differ from the C library's in their last bits, and between register widths. So
//! a function uses one width for all its calls of a math function, its scalar calls too. A
//! work-item's result then does not depend on whether it ran in a vector or after the last one.

use super::{EXACT_FUNCTIONS, Libmvec, MARK, SHORT_POW, STAND_INS};
use super::{intrinsic, is_covered, is_float_or_double, lanes, make_pure, marked, replace, suffix};
use super::{schedule, template, vector_function};
use crate::emit::Emit;
use crate::version::Level;
use oxsycl_ir::{Builder, Error, Linkage, Module, Place, Result, Type, TypeKind, Value};
use std::collections::{BTreeSet, HashMap};

const TEMPLATES: &str = include_str!("steps.ll");
const FORM_PREFIX: &str = "oxsycl.form.";

/// A math function, as one caller computes it.
struct Form<'a> {
    name: &'a str,
    /// `float` or `double`.
    real: Type,
    /// The width of the registers that it passes to libmvec.
    bytes: u32,
    has_fma: bool,
    libmvec: Libmvec,
}

pub fn resolve(module: &Module, libmvec: Libmvec) -> Result<()> {
    if let Some(list) = module.variable(STAND_INS) {
        list.erase();
    }
    for function in module.functions() {
        resolve_in(module, function, libmvec)?;
    }
    for function in marked(module) {
        if function.is_intrinsic() {
            function.remove_string_attribute(MARK);
            function.remove_string_attribute("vector-function-abi-variant");
        } else {
            function.erase();
        }
    }
    let is_form = |function: &Value| function.name().starts_with(FORM_PREFIX);
    if module.functions().iter().any(is_form) {
        module.run_passes("always-inline,globaldce", None)?;
    }
    // A form has no level of its own, so it would pass vectors in the wrong registers.
    match module.functions().into_iter().find(is_form) {
        Some(left) => Err(Error(format!("{} was not inlined", left.name()))),
        None => Ok(()),
    }
}

fn resolve_in(module: &Module, function: Value, libmvec: Libmvec) -> Result<()> {
    // An intrinsic on vectors comes from the program, or from LLVM's vectoriser of straight code.
    let on_vectors = |call: Value| {
        let name = intrinsic(call).filter(|name| is_covered(name, call, libmvec))?;
        (lanes(call.ty()).is_some() && is_float_or_double(call.ty().element())).then_some(name)
    };
    let named = |call| Some((call, vector_function(call).or_else(|| on_vectors(call))?));
    let calls = Vec::from_iter(function.instructions().into_iter().filter_map(named));
    let mut widest = HashMap::new();
    for (call, name) in &calls {
        let ty = call.operand(0).ty();
        if lanes(ty).is_some() {
            let bytes = widest.entry((name, ty.element())).or_insert(16);
            *bytes = (module.size_of(ty) as u32).max(*bytes);
        }
    }
    if !widest.is_empty() {
        function.blocks().into_iter().for_each(schedule::delay_uses);
    }
    let level = Level::of(function);
    for (call, name) in &calls {
        let ty = call.operand(0).ty();
        let real = lanes(ty).map_or(ty, |_| ty.element());
        let is_exact_scalar = real == ty && EXACT_FUNCTIONS.contains(&name.as_str());
        match widest.get(&(name, real)).filter(|_| !is_exact_scalar) {
            Some(&bytes) => {
                let form = Form {
                    name,
                    real,
                    bytes: bytes.min(4 * level.lanes()),
                    has_fma: level > Level::Base,
                    libmvec,
                };
                // With this limit, LLVM could pass a vector in two narrower registers.
                function.remove_string_attribute("min-legal-vector-width");
                // Every live vector is saved around a call. Without a frame pointer, LLVM does not
                // align the stack for that, and each one straddles two cache lines.
                function.set_string_attribute("frame-pointer", "all");
                replace(*call, form.compute(module, *call)?);
            }
            None if intrinsic(*call).is_some() => {}
            None => {
                let b = Builder::before(*call);
                let result = call_c(module, &b, name, call.ty(), &call.arguments());
                replace(*call, result);
            }
        }
    }
    Ok(())
}

impl Form<'_> {
    /// The templates that lead to the library, outermost first. Some avoid a function of libmvec
    /// whose error is beyond SYCL's bound. The comments give both, in units of the last place.
    fn steps(&self) -> Vec<&str> {
        let is_float = self.real.kind() == TypeKind::Float;
        match (self.name, is_float) {
            ("fmod" | "remainder", _) if !self.has_fma => vec![],
            (name, _) if EXACT_FUNCTIONS.contains(&name) => vec![name],
            _ if self.libmvec != Libmvec::Whole => vec![],
            // 2.9 of 2.
            ("cbrt", _) => vec!["refined_root"],
            // 3.04 of 3.
            ("exp", false) => vec!["vanishing", "exp_by_exp2"],
            // 3.8 of 3.
            ("exp10", true) if self.bytes == 64 => vec!["vanishing", "in_double"],
            ("exp" | "exp2" | "exp10", _) => vec!["vanishing"],
            // 3.9 of 3.
            ("log", true) if self.bytes > 16 => vec!["positive", "log_by_log2"],
            ("log", true) => vec!["positive", "in_double"],
            // 3.5 of 3.
            ("log10", true) if self.bytes == 64 => vec!["positive", "in_double"],
            ("log" | "log2" | "log10", _) => vec!["positive"],
            // 2.1 of 2.
            ("log1p", true) if self.bytes == 16 => vec!["in_double"],
            // 2.6 of 2.
            ("log1p", false) if self.bytes < 64 => vec!["log1p_near_zero"],
            ("pow", true) if self.has_fma => vec!["small_exponent", "positive_base", "pow_by_exp2"],
            ("pow", false) if self.has_fma => vec!["small_exponent", "positive_base"],
            ("pow", true) | (SHORT_POW, _) => vec!["positive_base", "pow_by_exp2"],
            ("pow", false) => vec!["positive_base"],
            _ => vec![],
        }
    }

    /// The size of argument beyond which an exponential function is zero or infinite.
    fn limit(&self) -> &'static str {
        match (self.name, self.real.kind()) {
            ("exp", TypeKind::Float) => "104.0",
            ("exp", _) => "746.0",
            ("exp2", TypeKind::Float) => "151.0",
            ("exp2", _) => "1076.0",
            (_, TypeKind::Float) => "46.0",
            _ => "324.0",
        }
    }

    /// Builds the result of a call on scalars or vectors, before that call.
    fn compute(&self, module: &Module, call: Value) -> Result<Value> {
        let (b, mut arguments) = (Builder::before(call), call.arguments());
        let count = lanes(call.ty());
        if count.is_none() {
            let alone = |x: Value| b.insert_element(x.ty().vector(1).poison(), x, b.size(0));
            arguments = arguments.into_iter().map(alone).collect();
        } else if intrinsic(call).is_none() {
            // What an inactive lane holds could send the function down its slow path.
            let mask = arguments.pop().expect("a stand-in takes a mask");
            let usual = if self.name == "acosh" { 2.0 } else { 0.5 };
            for argument in &mut arguments {
                let ty = argument.ty();
                let harmless = match ty.element().int_bits() {
                    Some(_) => ty.zero(),
                    None => ty.const_float(usual),
                };
                *argument = b.select(mask, *argument, harmless);
            }
        }
        let ty = count.map_or_else(|| call.ty().vector(1), |_| call.ty());
        let types: Vec<_> = arguments.iter().map(|argument| argument.ty()).collect();
        let result = b.call_inline(self.define(module, ty.function(&types))?, &arguments);
        Ok(count.map_or_else(|| b.extract_element(result, b.size(0)), |_| result))
    }

    /// The function that computes this form for vectors of one length.
    fn define(&self, module: &Module, signature: Type) -> Result<Value> {
        let (name, count) = (self.name, lanes(signature.parts()[0]));
        let symbol = format!(
            "{FORM_PREFIX}{name}{}.x{}.{}.{}",
            suffix(self.real),
            count.unwrap_or(1),
            self.bytes,
            self.has_fma
        );
        if let Some(function) = module.function(&symbol) {
            return Ok(function);
        }
        let is_exact = EXACT_FUNCTIONS.contains(&name);
        let last = format!("libmvec.{name}");
        let (mut text, mut next) = (String::new(), last.clone());
        for step in self.steps().into_iter().rev() {
            let this = format!("{symbol}.{step}");
            text += &template::find(TEMPLATES, step)
                .expect("each step has a template")
                .replace("@this", &format!("@{this}"))
                .replace("@next", &format!("@{next}"))
                .replace("$LIMIT", self.limit());
            next = this;
        }
        // Such a declaration serves calls of any type.
        for callee in BTreeSet::from([last.as_str(), "libmvec.exp2", "libmvec.log2"]) {
            text += &format!("\ndeclare void @{callee}()");
        }
        let steps = template::parse(module, &text, self.real, count)?;

        let function = steps.add_function(&symbol, signature);
        let b = Builder::at_end(function.append_block(""));
        let first = steps.function(&next).expect("the text has it");
        b.ret(Some(b.call_pointer(
            signature,
            first,
            &function.parameters(),
        )));
        for callee in steps.functions() {
            let callee_name = callee.name();
            for call in callee.users() {
                let (b, arguments) = (Builder::before(call), call.arguments());
                let result = match callee_name.strip_prefix("libmvec.") {
                    Some(_) if is_exact => {
                        let each = for_each_lane(&steps, &symbol, name, signature);
                        b.call_inline(each, &arguments)
                    }
                    Some(name) => self.call_libmvec(&steps, &b, name, &arguments),
                    None if callee.is_intrinsic() => continue,
                    None => b.call_inline(callee, &arguments),
                };
                replace(call, result);
            }
        }
        let defined = steps
            .functions()
            .into_iter()
            .filter(|f| !f.is_declaration());
        let defined: Vec<_> = defined.map(Value::name).collect();
        module.link(steps)?;
        for function in defined.iter().filter_map(|name| module.function(name)) {
            function.set_linkage(Linkage::Internal);
        }
        Ok(module.function(&symbol).expect("it was linked"))
    }

    /// Calls libmvec for each register's worth of the arguments. Their lanes are repeated to fill
    /// the last register.
    fn call_libmvec(&self, module: &Module, b: &Builder, name: &str, arguments: &[Value]) -> Value {
        let whole = arguments[0].ty();
        let (real, count) = (whole.element(), lanes(whole).expect("they are vectors"));
        let width = self.bytes / module.size_of(real) as u32;
        // The x86-64 vector function ABI names the register width with a letter.
        let registers = match self.bytes {
            16 => 'b',
            32 => 'd',
            _ => 'e',
        };
        let (kinds, ty) = ("v".repeat(arguments.len()), real.vector(width));
        let function = module.declare(
            &format!("_ZGV{registers}N{width}{kinds}_{name}{}", suffix(real)),
            ty.function(&vec![ty; arguments.len()]),
        );
        make_pure(function);
        // This saves the jump through the procedure linkage table.
        function.add_attribute(Place::Function, "nonlazybind", 0);
        let mut result = whole.poison();
        for first in (0..count).step_by(width as usize) {
            let taken = first..first + width;
            let part = |&v: &Value| b.shuffle(v, v, taken.clone().map(|lane| lane % count));
            let value = b.call(function, &Vec::from_iter(arguments.iter().map(part)));
            let spread = b.shuffle(value, value, (0..count).map(|lane| lane % width));
            let source = |lane| lane + if taken.contains(&lane) { count } else { 0 };
            result = b.shuffle(result, spread, (0..count).map(source));
        }
        result
    }
}

/// A function that calls the C library for each lane of its vectors.
fn for_each_lane(module: &Module, form: &str, name: &str, signature: Type) -> Value {
    let function = module.add_function(&format!("{form}.lanes"), signature);
    let (b, ty) = (
        Builder::at_end(function.append_block("")),
        signature.parts()[0],
    );
    let stored = |vector: Value| {
        let slot = b.variable(vector.ty());
        b.store(vector, slot);
        (vector.ty().element(), slot)
    };
    let inputs: Vec<_> = function.parameters().into_iter().map(stored).collect();
    let (output, count) = (b.variable(ty), lanes(ty).expect("it is a vector"));
    b.repeat(b.size(0), b.size(count.into()), 1, |lane| {
        let load = |&(ty, slot): &(Type, Value)| b.load(ty, b.gep(ty, slot, &[lane]));
        let arguments: Vec<_> = inputs.iter().map(load).collect();
        let result = call_c(module, &b, name, ty.element(), &arguments);
        b.store(result, b.gep(ty.element(), output, &[lane]));
        None
    });
    b.ret(Some(b.get(output)));
    function
}

fn call_c(module: &Module, b: &Builder, name: &str, result: Type, arguments: &[Value]) -> Value {
    let types: Vec<_> = arguments.iter().map(|argument| argument.ty()).collect();
    let name = if name == SHORT_POW { "pow" } else { name };
    let symbol = format!("{name}{}", suffix(types[0]));
    b.call(module.declare(&symbol, result.function(&types)), arguments)
}
