//! Rejects device code that uses an undefined symbol, throws an exception or uses a host variable,
//! with a message that names the kernels concerned.

use super::LOCAL_SPACE;
use super::failures::THROW;
use crate::graph::Graph;
use crate::names::demangle;
use crate::program::Program;
use crate::raw;
use crate::symbols::{function, globals};
use anyhow::{Result, bail};
use oxsycl_ir::{Module, TypeKind, Value};
use std::collections::{BTreeMap, HashSet};

/// Turns the user's non-constant variables into declarations, and returns their names. A copy on
/// the device would silently keep its initial value, so a use that survives optimisation must be an
/// error.
pub fn undefine_host_variables(module: &Module) -> HashSet<String> {
    let is_hosts = |variable: &Value| {
        let name = variable.name();
        let is_ours = name.starts_with("__oxsycl")
            || name
                .trim_start_matches(['_', 'Z', 'N', 'K'])
                .starts_with("4sycl");
        let is_local = variable.ty().kind() == TypeKind::Pointer(LOCAL_SPACE);
        !(variable.is_declaration() || variable.is_read_only() || is_ours || is_local)
    };
    let variables: Vec<_> = module.variables().into_iter().filter(is_hosts).collect();
    variables.iter().copied().for_each(raw::undefine);
    variables.into_iter().map(Value::name).collect()
}

/// Fails if a symbol is still undefined, unless the target itself supplies it.
pub fn all_defined(program: &Program, is_supplied: impl Fn(&str) -> bool) -> Result<()> {
    let Program { module, target, .. } = program;
    let is_missing = |global: &Value| {
        global.is_declaration() && !global.is_intrinsic() && !global.users().is_empty() && {
            let name = global.name();
            name == THROW || program.host_variables.contains(&name) || !is_supplied(&name)
        }
    };
    let missing: Vec<_> = globals(module).into_iter().filter(is_missing).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let graph = Graph::new(module);
    let users = missing
        .into_iter()
        .map(|global| (global.name(), used_by(program, &graph, global)));
    let mut users: BTreeMap<_, _> = users.filter(|(_, users)| !users.is_empty()).collect();
    if users.contains_key(THROW) {
        // The other missing symbols would only be parts of the exception, so they are not reported.
        users.retain(|symbol, _| symbol == THROW);
    }
    let mut message = String::new();
    for (symbol, users) in &users {
        let name = demangle(symbol);
        let (fault, cure) = if symbol == THROW {
            (
                "device code cannot throw an exception".to_owned(),
                "report the failure through memory, or use assert".to_owned(),
            )
        } else if program.host_variables.contains(symbol) {
            (
                format!("the variable '{name}' is not a constant, so device code cannot use it"),
                "make it constexpr, or let the kernel capture a copy".to_owned(),
            )
        } else {
            (
                format!("undefined device symbol '{name}' for {target}"),
                format!(
                    "define it where the kernel can see it, or mark it SYCL_EXTERNAL in a source \
                     that is compiled for {target} and linked as an object or from a static library"
                ),
            )
        };
        message += &format!("{fault}{users}\n  {cure}\n");
    }
    if !message.is_empty() {
        bail!("{}", message.trim_end());
    }
    Ok(())
}

/// Lists the first few kernels and addressable functions that reach `global`, each on a new line.
pub fn used_by(program: &Program, graph: &Graph, global: Value) -> String {
    const MOST: usize = 3;
    let kernels = program.kernels.iter().map(|(kernel, unit)| {
        let source = &program.units[*unit].source;
        (
            kernel.symbol(),
            format!("kernel '{}' in {source}", kernel.shown),
        )
    });
    let functions = program
        .functions
        .iter()
        .map(|f| (f.as_str(), format!("function '{}'", demangle(f))));
    let mut users: Vec<_> = kernels.chain(functions).collect();
    users.retain(|(symbol, _)| {
        graph
            .reach([function(&program.module, symbol)])
            .contains(&global)
    });
    let mut lines = String::new();
    for (_, user) in users.iter().take(MOST) {
        lines += &format!("\n  used by {user}");
    }
    if users.len() > MOST {
        lines += &format!("\n  and by {} more", users.len() - MOST);
    }
    lines
}
