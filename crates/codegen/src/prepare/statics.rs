//! Finds the host's symbol for a `device_global` that is a static variable of a function.
//!
//! When several such variables have one name, Clang numbers them in the order in which it emits
//! them, and that order differs from pass to pass. So they are matched by source line instead.

use super::lines;
use crate::raw::DebugNode;
use oxsycl_ir::{Linkage, Module};
use std::collections::HashMap;

/// The file and line of each of a pass's local static variables, by symbol.
pub struct Statics(HashMap<String, (String, u32)>);

impl Statics {
    pub fn of(module: &Module) -> Self {
        let variables = module.variables().into_iter();
        let local =
            variables.filter(|v| v.linkage() == Linkage::Internal && v.name().starts_with("_ZZ"));
        let places = local.filter_map(|v| Some((v.name(), DebugNode::of_variable(v)?.place()?)));
        Self(places.collect())
    }

    pub fn has(&self, symbol: &str) -> bool {
        self.0.contains_key(symbol)
    }

    /// The host's symbol for the device's `symbol`, or `None` unless exactly one of the host's
    /// variables matches. `self` comes from the device pass that compiled the preprocessed `text`.
    pub fn host_symbol<'a>(&self, host: &'a Self, symbol: &str, text: &[u8]) -> Option<&'a str> {
        let (file, printed) = self.0.get(symbol)?;
        let mut fitting = host.0.iter().filter(|(other, (_, written))| {
            unnumbered(other) == unnumbered(symbol)
                && lines::is_printed_on(text, file, *written, *printed)
        });
        let (found, _) = fitting.next()?;
        fitting.next().is_none().then_some(found)
    }
}

fn unnumbered(symbol: &str) -> String {
    symbol.replace(|c: char| c.is_ascii_digit() || c == '_', "")
}
