//! Handles specialization constants that a header defines with internal linkage.
//!
//! Each unit has its own copy of such a constant, with its own key. An inline function or template
//! that reads it is still merged across units, and the one copy that remains reads one unit's key.
//! That breaks the one-definition rule, but the author clearly meant one constant. So when merged
//! code reads such a constant, it is made to accept the key of any of those units.

use crate::marks::{self, Mark};
use crate::unit::{Part, SharedRead};
use oxsycl_ir::{Builder, Linkage, Module, Predicate, Value};
use std::collections::{BTreeMap, BTreeSet, HashSet};

/// Finds the functions that other units may also define and that read a constant with internal
/// linkage.
pub fn shared_reads(marks: &[(Value, Mark)]) -> Vec<SharedRead> {
    let mut reads = BTreeSet::new();
    for (comparison, mark) in marks {
        let &Mark::Constant { key, name } = mark else {
            continue;
        };
        if key == name {
            continue;
        }
        let (mut pending, mut seen) = (vec![*comparison], HashSet::new());
        while let Some(function) = pending.pop() {
            if function.linkage() != Linkage::Internal {
                let function = function.name();
                reads.insert(SharedRead {
                    function,
                    name,
                    key,
                });
                continue;
            }
            let uses = function
                .users()
                .into_iter()
                .filter(|user| user.is_instruction());
            let callers = uses.map(|instruction| instruction.block().function());
            pending.extend(callers.filter(|&caller| seen.insert(caller)));
        }
    }
    reads.into_iter().collect()
}

/// Sets of keys, each of which stands for one constant.
pub type JoinedKeys = BTreeSet<BTreeSet<u64>>;

pub fn joined_keys<'a>(parts: impl Iterator<Item = &'a Part>) -> JoinedKeys {
    let mut by_reader = BTreeMap::<_, BTreeSet<u64>>::new();
    for read in parts.flat_map(|part| &part.shared_reads) {
        let keys = by_reader.entry((&read.function, read.name)).or_default();
        keys.insert(read.key);
    }
    let groups = by_reader.into_values();
    groups.filter(|keys| keys.len() > 1).collect()
}

/// The sets that hold a key of these parts.
pub fn concerning<'a>(groups: &JoinedKeys, parts: impl Iterator<Item = &'a Part>) -> JoinedKeys {
    let reads = parts.flat_map(|part| &part.shared_reads);
    let own = BTreeSet::from_iter(reads.map(|read| read.key));
    let concerned = groups.iter().filter(|keys| !keys.is_disjoint(&own));
    concerned.cloned().collect()
}

/// Makes the code that tests for a constant's key also accept the other units' keys for it.
pub fn join_keys(module: &Module, groups: &JoinedKeys) {
    if groups.is_empty() {
        return;
    }
    for comparison in module.functions() {
        let [own] = marks::numbers(comparison, marks::CONSTANTS)[..] else {
            continue;
        };
        let joined = groups.iter().filter(|keys| keys.contains(&own));
        let others: BTreeSet<u64> = joined
            .flatten()
            .copied()
            .filter(|&key| key != own)
            .collect();
        if !others.is_empty() {
            accept_too(comparison, &Vec::from_iter(others));
        }
    }
}

/// Makes `comparison` return true for `keys` too. It is an instance of `is_constant_key` in
/// `kernel_handler.hpp`.
fn accept_too(comparison: Value, keys: &[u64]) {
    let candidate = comparison.parameters()[0];
    let exit = *comparison
        .instructions()
        .last()
        .expect("it is a definition");
    let builder = Builder::before(exit);
    let matches = keys.iter().fold(exit.operand(0), |earlier, &key| {
        let key = candidate.ty().const_int(key as i64);
        builder.or(earlier, builder.compare(Predicate::Eq, candidate, key))
    });
    exit.set_operand(0, matches);
    marks::add_numbers(comparison, marks::CONSTANTS, keys);
}
