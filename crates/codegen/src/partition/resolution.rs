//! Decides which unit's definition each reference to a symbol means, and follows those references.
//!
//! The rules are a linker's, but for one: a unit keeps its own copy of an inline function or a
//! template. So its kernels do not depend on the other units that happen to have one.

use super::summary::{Binding, Symbol, id};
use super::{Input, Sources};
use crate::names::demangle;
use crate::unit::Unit;
use anyhow::{Result, bail};
use std::collections::{HashMap, HashSet};

/// The position of an input, and that of a symbol in its summary.
type Place = (usize, usize);

pub struct Resolution<'a> {
    inputs: &'a [&'a Input<'a>],
    winners: HashMap<u64, (Binding, Place)>,
}

/// What some kernels or functions lead to.
#[derive(Default)]
pub struct Reach {
    pub sources: Sources,
    /// How many instructions all that code has.
    pub size: usize,
    pub aspects: Vec<u32>,
    pub is_shared: bool,
}

impl<'a> Resolution<'a> {
    pub fn new(units: &[Unit], inputs: &'a [&'a Input<'a>]) -> Result<Self> {
        let mut winners = HashMap::new();
        for (at, input) in inputs.iter().enumerate() {
            for (position, symbol) in input.summary.iter().enumerate() {
                if matches!(symbol.binding, Binding::Import | Binding::Local) {
                    continue;
                }
                let own = (symbol.binding, (at, position));
                let winner = winners.entry(symbol.id).or_insert(own);
                if (winner.0, own.0) == (Binding::Strong, Binding::Strong) && *winner != own {
                    let mut exports = input.part.exports.iter();
                    let name = exports.find(|name| id(name) == symbol.id);
                    bail!(
                        "the device symbol '{}' for {} is defined in both {} and {}; remove one \
                         definition, or make it inline",
                        demangle(name.map_or("?", String::as_str)),
                        input.part.target,
                        units[inputs[winner.1.0].unit].source,
                        units[input.unit].source
                    );
                }
                *winner = own.min(*winner);
            }
        }
        Ok(Self { inputs, winners })
    }

    fn symbol(&self, (at, position): Place) -> &Symbol {
        &self.inputs[at].summary[position]
    }

    /// The definition that a symbol stands for, if that need not be its own.
    fn definition(&self, symbol: &Symbol) -> Option<Place> {
        let &(binding, place) = self.winners.get(&symbol.id)?;
        match (symbol.binding, binding) {
            (Binding::Import | Binding::Weak, _) | (Binding::Copy, Binding::Strong) => Some(place),
            _ => None,
        }
    }

    pub fn reach(&self, roots: impl IntoIterator<Item = Place>) -> Reach {
        let (mut reach, mut pending) = (Reach::default(), Vec::from_iter(roots));
        let mut want = |place: Place| {
            let wanted = reach.sources.entry(self.inputs[place.0].unit).or_default();
            wanted.insert(self.symbol(place).id);
        };
        pending.iter().copied().for_each(&mut want);
        let mut seen = HashSet::new();
        while let Some(place) = pending.pop() {
            if !seen.insert(place) {
                continue;
            }
            let symbol = self.symbol(place);
            if let Some(definition) = self.definition(symbol) {
                want(definition);
                pending.push(definition);
            }
            pending.extend(symbol.uses.iter().map(|&used| (place.0, used)));
            reach.size += symbol.size;
            reach.aspects.extend(&symbol.aspects);
            reach.is_shared |= symbol.is_shared;
        }
        reach.aspects.sort_unstable();
        reach.aspects.dedup();
        reach
    }
}
