//! Inlines the functions that call math functions, where LLVM found them too large. Left as calls,
//! they would run for one work-item at a time, which costs far more than the call itself.

use super::{EXACT_FUNCTIONS, FIRST_FUNCTIONS, LATER_FUNCTIONS, c_name};
use crate::builtins;
use crate::emit::SIMPLIFY;
use oxsycl_ir::{Module, Opcode, Place, Result, Value};
use std::collections::{HashMap, HashSet};

/// How many instructions the copies of one function may add to the program.
const MAX_GROWTH: usize = 4000;

pub fn inline_callers(module: &Module) -> Result<()> {
    let known = [&FIRST_FUNCTIONS[..], &LATER_FUNCTIONS, &EXACT_FUNCTIONS].concat();
    let is_known = |f: &Value| c_name(*f).is_some_and(|name| known.contains(&name.as_str()));
    let names = Vec::from_iter(
        module
            .functions()
            .into_iter()
            .filter(is_known)
            .map(Value::name),
    );
    let mut choice = Choice {
        candidates: builtins::reaching(module, &Vec::from_iter(names.iter().map(String::as_str))),
        sizes: HashMap::new(),
        grown: Vec::new(),
    };
    for function in module.functions() {
        choice.inlined_size(function);
    }
    if choice.grown.is_empty() {
        return Ok(());
    }
    module.run_passes("always-inline,globaldce", None)?;
    for function in choice.grown.iter().filter_map(|name| module.function(name)) {
        module.run_function_passes(function, SIMPLIFY, None)?;
    }
    Ok(())
}

struct Choice {
    candidates: HashSet<Value>,
    sizes: HashMap<Value, Option<usize>>,
    /// The names of the functions into which something is inlined.
    grown: Vec<String>,
}

impl Choice {
    /// Marks a function's calls that are to be inlined. If the function should be inlined in turn,
    /// gives the size that it will have.
    fn inlined_size(&mut self, function: Value) -> Option<usize> {
        if !self.candidates.contains(&function) {
            return None;
        }
        if let Some(&size) = self.sizes.get(&function) {
            return size;
        }
        // A call that leads back here stays a call.
        self.sizes.insert(function, None);
        let code = function.instructions();
        let mut size = code.len();
        for &call in &code {
            let suits = |&callee: &Value| may_inline(call) && has_same_target(function, callee);
            let callee = call.callee().filter(suits);
            if let Some(added) = callee.and_then(|callee| self.inlined_size(callee)) {
                call.add_attribute(Place::Function, "alwaysinline", 0);
                size += added;
            }
        }
        if size > code.len() {
            self.grown.push(function.name());
        }
        let copies = function.users().len().saturating_sub(1);
        // An array of variable size would put an `nd_range` kernel on fibers.
        let is_sized = |i: &Value| !i.is(Opcode::Alloca) || i.operand(0).is_constant();
        let suits = may_inline(function) && code.iter().all(is_sized);
        let size = (suits && size * copies <= MAX_GROWTH).then_some(size);
        self.sizes.insert(function, size);
        size
    }
}

fn may_inline(call_or_function: Value) -> bool {
    let attribute = call_or_function.attribute(Place::Function, "noinline");
    attribute.is_none()
}

fn has_same_target(a: Value, b: Value) -> bool {
    a.string_attribute("target-features") == b.string_attribute("target-features")
}
