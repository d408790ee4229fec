//! Reads the layout of each kernel's function object from a host or device pass, so that the two
//! can be compared. The object's bytes are copied from host to device, so the layouts must match.
//! They are read from debug information, because nothing else names a lambda's captures.

use super::pairing::{self, Group, Origin, Position};
use crate::marks::Mark;
use crate::raw::DebugNode;
use oxsycl_ir::{Module, Value};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

// The operands of LLVM's debug nodes.
const SCOPE: usize = 1;
const NAME: usize = 2;
const BASE: usize = 5;
const ELEMENTS: usize = 6;
const CLASS_PARAMETERS: usize = 8;
const TEMPLATE_PARAMETERS: usize = 9;
const PARAMETER_TYPE: usize = 1;
const PARAMETER_PACK: usize = 2;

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

/// How the symbols of `sycl::detail::image_name` and `free_image_name` start.
const IMAGE_NAME: &str = "_ZN4sycl5ox_v26detail10image_nameI";
const FREE_IMAGE_NAME: &str = "_ZN4sycl5ox_v26detail15free_image_nameI";

#[derive(Default)]
struct Layout {
    origin: Origin,
    /// A description of each innermost member.
    members: Vec<String>,
}

/// The layouts that one pass produced, by kernel name. A free function kernel has an empty one if a
/// lambda is among its template arguments, because it must then be paired too.
pub struct Layouts(BTreeMap<String, Layout>);

/// What the host makes of one of a device pass's kernels.
pub enum Partner {
    /// The host knows it by `name`, and must not launch it if there is a `difference`.
    Found {
        name: String,
        difference: Option<String>,
    },
    /// This unit's host code does not launch it, and its name may mean another kernel there.
    Missing,
}

impl Layouts {
    pub fn of_host(module: &Module) -> Self {
        let stable_name = |namer: Value| {
            let operands = namer.instructions().into_iter().flat_map(Value::operands);
            let mut strings = operands.filter_map(Value::as_string);
            strings.find(|text| text.starts_with("_ZTS"))
        };
        let layouts = module.functions().into_iter().filter_map(|function| {
            let symbol = function.name();
            if symbol.starts_with(FREE_IMAGE_NAME) {
                return Layout::of_free_function(stable_name(function)?);
            }
            let name = symbol
                .starts_with(IMAGE_NAME)
                .then(|| stable_name(function))??;
            Some((name, Layout::of(function).unwrap_or_default()))
        });
        Self(layouts.collect())
    }

    pub(super) fn of_device(marks: &[(Value, Mark)]) -> Self {
        let layouts = marks.iter().filter_map(|(entry, mark)| match mark {
            Mark::Kernel(values) => Some((values.first()?.as_string()?, Layout::of(*entry)?)),
            Mark::FreeEntry(values) => Layout::of_free_function(values.first()?.as_string()?),
            _ => None,
        });
        Self(layouts.collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the host has each of these kernels, with the same members and as many lambdas.
    pub fn are_all_in(&self, host: &Self) -> bool {
        let counts = |Layout { origin, .. }: &Layout| (origin.lambdas.len(), origin.captured.len());
        self.0.iter().all(|(name, device)| {
            let host = host.0.get(name);
            host.is_some_and(|host| {
                host.members == device.members && counts(host) == counts(device)
            })
        })
    }

    /// Whether both passes have the same kernels, on the same lines.
    pub fn line_up_with(&self, host: &Self) -> bool {
        self.origins() == host.origins()
    }

    /// Replaces each line number by what `new_line` gives for its file's name and the old number.
    pub fn renumber_lines(&mut self, new_line: impl Fn(&str, u32) -> u32) {
        for Layout { origin, .. } in self.0.values_mut() {
            let lambdas = origin.lambdas.iter_mut().chain(&mut origin.captured);
            for position in lambdas.chain(&mut origin.class) {
                position.line = new_line(&position.file, position.line);
            }
        }
    }

    fn origins(&self) -> Vec<(&str, &Origin)> {
        let all = self.0.iter();
        all.map(|(name, layout)| (&**name, &layout.origin))
            .collect()
    }

    /// The partner of each of a device pass's kernels, by the name that it has in that pass. A
    /// kernel that is left out keeps its name.
    pub fn partners(&self, host: &Self) -> HashMap<&str, Partner> {
        let all = Group {
            device: self.origins(),
            host: host.origins(),
        };
        let pairs = all.pairs();
        let mut unpaired = BTreeSet::from_iter(host.0.keys().map(String::as_str));
        pairs.values().for_each(|name| _ = unpaired.remove(name));
        let partners = self.0.iter().filter_map(|(own, layout)| {
            let found = |name: &str, difference| Partner::Found {
                name: name.to_owned(),
                difference,
            };
            // A kernel in doubt takes the name of a likely partner, whose launch then tells why.
            let is_similar =
                |name: &&str| pairing::unnumbered(name).0 == pairing::unnumbered(own).0;
            let partner = if let Some(&name) = pairs.get(own.as_str()) {
                found(name, layout.difference(&host.0[name]))
            } else if let Some(name) = unpaired.iter().copied().find(is_similar) {
                unpaired.remove(name);
                found(name, Some(layout.doubt(&host.0[name])))
            } else if host.0.contains_key(own) || pairing::has_lambda(own) {
                Partner::Missing
            } else {
                return None;
            };
            Some((own.as_str(), partner))
        });
        partners.collect()
    }
}

impl Layout {
    /// Describes the first difference between the members of this and of the host's layout.
    fn difference(&self, host: &Self) -> Option<String> {
        let (device, host) = (&self.members, &host.members);
        let at = (0..device.len().max(host.len())).find(|&at| device.get(at) != host.get(at))?;
        let [host, device] =
            [host, device].map(|all| all.get(at).map_or("nothing", String::as_str));
        Some(format!(
            "its function object holds {host} on the host, but {device} on the device"
        ))
    }

    /// Tells why this kernel cannot be taken for the host's.
    fn doubt(&self, host: &Self) -> String {
        let mut lambdas = host.origin.lambdas.iter().zip(&self.origin.lambdas);
        match lambdas.find(|(host, device)| host != device) {
            Some((host, device)) => format!(
                "its function object is the lambda of line {} on the host, but that of line {} on \
                 the device; if they are one kernel, give it a name",
                host.line, device.line
            ),
            None => {
                "it cannot be told from a similar kernel that only the host or only the device \
                     has; give each a name of its own"
                    .to_owned()
            }
        }
    }

    fn of_free_function(name: String) -> Option<(String, Self)> {
        pairing::has_lambda(&name).then(|| (name, Self::default()))
    }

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
            layout.origin = origin(ty);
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

fn origin(functor: DebugNode) -> Origin {
    let mut origin = Origin::default();
    match (name(functor).is_empty(), position(functor)) {
        (true, Some(position)) => origin.lambdas.push(position),
        (_, position) => origin.class = position,
    }
    add_lambdas_of_arguments(functor, &mut origin.lambdas);
    add_lambdas_of_members(functor, &mut origin.captured);
    origin
}

/// Adds the position of `ty` if it is a lambda, whose type is a class without a name.
fn add_lambda(ty: DebugNode, found: &mut Vec<Position>) {
    if matches!(ty.as_type(), Some((CLASS, ..))) && name(ty).is_empty() {
        found.extend(position(ty));
    }
}

fn add_lambdas_of_arguments(ty: DebugNode, found: &mut Vec<Position>) {
    let list = |node: Option<DebugNode>| node.map(DebugNode::operands).unwrap_or_default();
    let is_class = matches!(ty.as_type(), Some((CLASS | STRUCTURE | UNION, ..)));
    let mut parameters = list(ty.operand(CLASS_PARAMETERS).filter(|_| is_class));
    while let Some(parameter) = parameters.pop() {
        parameters.extend(list(parameter.and_then(|p| p.operand(PARAMETER_PACK))));
        if let Some(argument) = parameter.and_then(|p| unqualified(p.operand(PARAMETER_TYPE)?)) {
            add_lambda(argument, found);
            add_lambdas_of_arguments(argument, found);
        }
    }
}

fn add_lambdas_of_members(ty: DebugNode, found: &mut Vec<Position>) {
    let types = members(ty).into_iter();
    for ty in types.filter_map(|member| unqualified(member.operand(BASE)?)) {
        add_lambda(ty, found);
        add_lambdas_of_members(ty, found);
    }
}

fn position(ty: DebugNode) -> Option<Position> {
    let (path, line) = ty.place()?;
    let file = Path::new(&path).file_name()?.to_str()?.to_owned();
    Some(Position { file, line })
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
