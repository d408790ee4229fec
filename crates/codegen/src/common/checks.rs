//! Rejects device code that uses an undefined symbol, throws an exception or uses a host variable,
//! with a message that names the kernels concerned.

use super::LOCAL_SPACE;
use super::failures::THROW;
use crate::graph::Graph;
use crate::names::demangle;
use crate::program::Program;
use crate::raw;
use crate::symbols::{function, globals};
use crate::target::Target;
use anyhow::{Error, Result, bail};
use oxsycl_ir::{Module, TypeKind, Value};
use std::collections::{BTreeMap, HashSet};
use std::fmt;

/// Turns the user's non-constant variables into declarations, and returns their names. A copy on
/// the device would silently keep its initial value, so a use that survives optimisation must be an
/// error.
pub fn undefine_host_variables(module: &Module) -> HashSet<String> {
    let is_hosts = |&variable: &Value| is_mutable(variable) && !is_ours(variable);
    let variables: Vec<_> = module.variables().into_iter().filter(is_hosts).collect();
    variables.iter().copied().for_each(raw::undefine);
    variables.into_iter().map(Value::name).collect()
}

/// Whether it is a variable that device code defines, and that keeps its value between launches.
pub fn is_device_state(global: Value) -> bool {
    global.is_variable() && is_mutable(global) && is_ours(global)
}

fn is_mutable(variable: Value) -> bool {
    let is_local = variable.ty().kind() == TypeKind::Pointer(LOCAL_SPACE);
    !(variable.is_declaration() || variable.is_read_only() || is_local)
}

fn is_ours(variable: Value) -> bool {
    let name = variable.name();
    let scope = name.trim_start_matches(['_', 'Z', 'N', 'K']);
    name.starts_with("__oxsycl") || scope.starts_with("4sycl")
}

/// The error for symbols that are used and not defined.
#[derive(Debug)]
pub struct Undefined {
    target: Target,
    /// What uses each symbol.
    users: BTreeMap<String, Vec<String>>,
    host_variables: HashSet<String>,
}

impl Undefined {
    /// If `first` is such an error, adds those of the other partitions to it.
    pub fn gather(mut first: Error, others: impl Iterator<Item = Error>) -> Error {
        if let Some(all) = first.downcast_mut::<Self>() {
            for other in others.filter_map(|other| other.downcast::<Self>().ok()) {
                all.host_variables.extend(other.host_variables);
                for (symbol, users) in other.users {
                    all.users.entry(symbol).or_default().extend(users);
                }
            }
        }
        first
    }

    fn describe(&self, symbol: &str, users: &[String]) -> String {
        let (name, target) = (demangle(symbol), self.target);
        let (fault, cure) = if symbol == THROW {
            (
                "device code cannot throw an exception".to_owned(),
                "report the failure through memory, or use assert".to_owned(),
            )
        } else if self.host_variables.contains(symbol) {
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
        format!("{fault}{}\n  {cure}", first_few(users))
    }
}

impl fmt::Display for Undefined {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Beside a throw, the other missing symbols would only be parts of the exception.
        let throws = self.users.contains_key(THROW);
        let shown = (self.users.iter()).filter(|(symbol, _)| !throws || *symbol == THROW);
        let faults = Vec::from_iter(shown.map(|(symbol, users)| self.describe(symbol, users)));
        f.write_str(&faults.join("\n"))
    }
}

impl std::error::Error for Undefined {}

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
    let users = (missing.into_iter()).map(|global| (global.name(), users(program, &graph, global)));
    let users: BTreeMap<_, _> = users.filter(|(_, users)| !users.is_empty()).collect();
    if !users.is_empty() {
        bail!(Undefined {
            target: *target,
            users,
            host_variables: program.host_variables.clone(),
        });
    }
    Ok(())
}

/// Lists the first few kernels and addressable functions that reach `global`, each on a new line.
pub fn used_by(program: &Program, graph: &Graph, global: Value) -> String {
    first_few(&users(program, graph, global))
}

fn users(program: &Program, graph: &Graph, global: Value) -> Vec<String> {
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
    users.into_iter().map(|(_, user)| user).collect()
}

fn first_few(users: &[String]) -> String {
    const MOST: usize = 3;
    let mut lines = String::new();
    for user in users.iter().take(MOST) {
        lines += &format!("\n  used by {user}");
    }
    if users.len() > MOST {
        lines += &format!("\n  and by {} more", users.len() - MOST);
    }
    lines
}
