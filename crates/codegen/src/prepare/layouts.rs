//! Reads the layout of each kernel's function object from a host or device pass, so that the two
//! can be compared. The object's bytes are copied from host to device, so the layouts must match.
//! They are read from debug information, because nothing else names a lambda's captures.

use super::lines;
use crate::marks::Mark;
use crate::raw::DebugNode;
use oxsycl_ir::{Module, Value};
use std::collections::HashMap;

// The operands of LLVM's debug nodes.
const SCOPE: usize = 1;
const NAME: usize = 2;
const BASE: usize = 5;
const ELEMENTS: usize = 6;
const TEMPLATE_PARAMETERS: usize = 9;
const PARAMETER_TYPE: usize = 1;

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

/// How the symbol of `sycl::detail::image_name<Name, Body>` starts.
const IMAGE_NAME: &str = "_ZN4sycl6detail10image_nameI";

#[derive(Default)]
struct Layout {
    /// The file and line of a functor that is a lambda.
    lambda: Option<(String, u32)>,
    /// A description of each innermost member.
    members: Vec<String>,
}

/// The layouts that one pass produced, by kernel name.
pub struct Layouts(HashMap<String, Layout>);

impl Layouts {
    pub fn of_host(module: &Module) -> Self {
        let functions = module.functions().into_iter();
        let namers = functions.filter(|function| function.name().starts_with(IMAGE_NAME));
        let layouts = namers.filter_map(|namer| {
            let operands = namer.instructions().into_iter().flat_map(Value::operands);
            let mut strings = operands.filter_map(Value::as_string);
            let name = strings.find(|text| text.starts_with("_ZTS"))?;
            Some((name, Layout::of(namer).unwrap_or_default()))
        });
        Self(layouts.collect())
    }

    pub(super) fn of_device(marks: &[(Value, Mark)]) -> Self {
        let layouts = marks.iter().filter_map(|(entry, mark)| match mark {
            Mark::Kernel(values) => Some((values.first()?.as_string()?, Layout::of(*entry)?)),
            _ => None,
        });
        Self(layouts.collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Describes the first difference between a kernel's layouts, if there is one. `self` comes
    /// from the device pass that compiled the preprocessed `text`.
    pub fn difference(&self, host: &Self, kernel: &str, text: &[u8]) -> Option<String> {
        let (device, host) = (self.0.get(kernel)?, host.0.get(kernel)?);
        // A lambda's name is its number in order of appearance. So a lambda that only the host sees
        // shifts the names of those after it, and comparing lines detects that.
        if let (Some((_, written)), Some((file, printed))) = (&host.lambda, &device.lambda)
            && !lines::is_printed_on(text, file, *written, *printed)
        {
            return Some(format!(
                "its function object is the lambda of line {written} on the host, but that of line {printed} on the device"
            ));
        }
        let (device, host) = (&device.members, &host.members);
        let at = (0..device.len().max(host.len())).find(|&at| device.get(at) != host.get(at))?;
        let [host, device] =
            [host, device].map(|all| all.get(at).map_or("nothing", String::as_str));
        Some(format!(
            "its function object holds {host} on the host, but {device} on the device"
        ))
    }
}

impl Layout {
    /// The function's second template argument is the kernel object, whose member `f` is the user's.
    fn of(function: Value) -> Option<Self> {
        let parameters = DebugNode::of_function(function)?.operand(TEMPLATE_PARAMETERS)?;
        let body = unqualified(parameters.operand(1)?.operand(PARAMETER_TYPE)?)?;
        let mut layout = Self::default();
        for member in members(body) {
            let (ty, offset) = (unqualified(member.operand(BASE)?)?, member.as_type()?.2);
            if name(member) != "f" {
                layout.add(ty, &name(member), offset, true);
                continue;
            }
            layout.lambda = ty.place().filter(|_| name(ty).is_empty());
            layout.add(ty, "", offset, false);
        }
        Some(layout)
    }

    /// Describes a member of type `ty`, at `offset` bits. SYCL's own classes differ between passes
    /// on purpose, so only their sizes are recorded, along with any user classes inside them.
    fn add(
        &mut self,
        ty: DebugNode,
        path: &str,
        offset: u64,
        is_in_sycl_class: bool,
    ) -> Option<()> {
        let ty = unqualified(ty)?;
        let (tag, bits, _) = ty.as_type()?;
        let is_class = matches!(tag, CLASS | STRUCTURE | UNION);
        let is_sycl_class = is_class && is_in_sycl(ty);
        if !is_in_sycl_class && (!is_class || is_sycl_class) {
            let kind = if tag == BASIC {
                name(ty) + ", "
            } else {
                String::new()
            };
            let (bytes, offset) = (bits / 8, offset / 8);
            self.members
                .push(format!("'{path}' ({kind}{bytes} bytes at offset {offset})"));
        }
        if tag == ARRAY {
            self.add(
                ty.operand(BASE)?,
                &format!("{path}[0]"),
                offset,
                is_in_sycl_class,
            );
        }
        for member in members(ty).into_iter().filter(|_| is_class) {
            let path = format!("{path}.{}", name(member));
            let (path, (_, width, start)) = (path.trim_matches('.'), member.as_type()?);
            if member.is_bit_field() && !is_sycl_class {
                self.members
                    .push(format!("'{path}' ({width} bits at bit {})", offset + start));
            } else {
                self.add(member.operand(BASE)?, path, offset + start, is_sycl_class);
            }
        }
        Some(())
    }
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

fn is_in_sycl(record: DebugNode) -> bool {
    let scopes = std::iter::successors(record.operand(SCOPE), |scope| scope.operand(SCOPE));
    scopes
        .last()
        .is_some_and(|outermost| name(outermost) == "sycl")
}
