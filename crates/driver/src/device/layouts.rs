//! How a pass lays out each kernel's function object. Only debug information names captures.

use super::marks::{self, Mark};
use super::raw::DebugNode;
use anyhow::Result;
use oxsycl_ir::{Context, Module, Value};
use std::collections::HashMap;

// The operands of LLVM's debug nodes.
const SCOPE: usize = 1;
const NAME: usize = 2;
const FUNCTION_TYPE: usize = 4;
const BASE: usize = 5;
const ELEMENTS: usize = 6;

// DWARF's tags.
const ARRAY: u16 = 0x01;
const CLASS: u16 = 0x02;
const MEMBER: u16 = 0x0d;
const STRUCTURE: u16 = 0x13;
const TYPEDEF: u16 = 0x16;
const UNION: u16 = 0x17;
const INHERITANCE: u16 = 0x1c;
const BASIC: u16 = 0x24;
const CONST: u16 = 0x26;
const VOLATILE: u16 = 0x35;

/// By kernel name: a line for each innermost member.
#[derive(Default)]
pub struct Layouts(HashMap<String, Vec<String>>);

impl Layouts {
    pub fn of_host(bitcode: &[u8]) -> Result<Self> {
        let module = Module::parse(Context::new(), bitcode)?;
        Ok(Self::read(&marks::take(&module)))
    }

    pub(super) fn read(marks: &[(Value, Mark)]) -> Self {
        let layouts = marks.iter().filter_map(|(entry, mark)| {
            let Mark::Kernel(values) = mark else {
                return None;
            };
            let functor = unqualified(functor_of(*entry)?)?;
            // Lambdas are known by number, so one that only the host sees renames those after it.
            let is_lambda = name(functor).is_empty();
            let place = functor.line().filter(|_| is_lambda);
            let mut lines = Vec::from_iter(place.map(|line| format!("the lambda of line {line}")));
            describe(functor, "", 0, &mut lines);
            Some((values.first()?.as_string()?, lines))
        });
        Self(layouts.collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn difference(&self, host: &Self, kernel: &str) -> Option<String> {
        let (device, host) = (self.0.get(kernel)?, host.0.get(kernel)?);
        let at = (0..device.len().max(host.len())).find(|&at| device.get(at) != host.get(at))?;
        let [host, device] =
            [host, device].map(|lines| lines.get(at).map_or("nothing", String::as_str));
        Some(format!(
            "its function object holds {host} on the host, but {device} on the device"
        ))
    }
}

/// The entry point's first parameter points to the kernel object, whose first member is the user's.
fn functor_of(entry: Value) -> Option<DebugNode> {
    let types = DebugNode::of_function(entry)?
        .operand(FUNCTION_TYPE)?
        .operand(BASE)?;
    let body = unqualified(types.operand(1)?.operand(BASE)?)?;
    members(body)
        .into_iter()
        .find(|&member| name(member) == "f")?
        .operand(BASE)
}

fn name(node: DebugNode) -> String {
    node.operand(NAME)
        .and_then(DebugNode::text)
        .unwrap_or_default()
}

fn unqualified(node: DebugNode) -> Option<DebugNode> {
    match node.as_type()?.0 {
        TYPEDEF | CONST | VOLATILE => unqualified(node.operand(BASE)?),
        _ => Some(node),
    }
}

fn members(record: DebugNode) -> Vec<DebugNode> {
    let elements = record
        .operand(ELEMENTS)
        .map(DebugNode::operands)
        .unwrap_or_default();
    let is_data = |node: &DebugNode| matches!(node.as_type(), Some((MEMBER | INHERITANCE, ..)));
    elements.into_iter().flatten().filter(is_data).collect()
}

/// SYCL's own classes differ by pass on purpose.
fn is_sycl_class(record: DebugNode) -> bool {
    let scopes = std::iter::successors(record.operand(SCOPE), |scope| scope.operand(SCOPE));
    scopes
        .last()
        .is_some_and(|outermost| name(outermost) == "sycl")
}

fn describe(node: DebugNode, path: &str, offset: u64, lines: &mut Vec<String>) -> Option<()> {
    let node = unqualified(node)?;
    let (tag, bits, _) = node.as_type()?;
    if matches!(tag, CLASS | STRUCTURE | UNION) && !is_sycl_class(node) {
        for member in members(node) {
            let path = format!("{path}.{}", name(member));
            let offset = offset + member.as_type()?.2 / 8;
            describe(member.operand(BASE)?, path.trim_matches('.'), offset, lines);
        }
        return Some(());
    }
    let kind = if tag == BASIC {
        name(node) + ", "
    } else {
        String::new()
    };
    lines.push(format!(
        "'{path}' ({kind}{} bytes at offset {offset})",
        bits / 8
    ));
    if tag == ARRAY {
        describe(node.operand(BASE)?, &format!("{path}[0]"), offset, lines);
    }
    Some(())
}
