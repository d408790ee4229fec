//! The built-in functions through which a kernel asks for its ids and memory and waits at barriers,
//! and helpers that find the code that calls them. `hw/cpu.hpp` declares these functions.

use crate::launch::Launch;
use oxsycl_ir::{Linkage, Module, Value};
use std::collections::HashSet;

pub const LAUNCH: &str = "__oxsycl_launch";
pub const QUERY: &str = "__oxsycl_query";
pub const MEMORY: &str = "__oxsycl_memory";
pub const GROUP_BARRIER: &str = "__oxsycl_group_barrier";
pub const SUB_GROUP_BARRIER: &str = "__oxsycl_sub_group_barrier";
/// The barrier inside a shuffle. `shuffles::mark_barriers` turns it into a sub-group barrier.
pub const SHUFFLE_BARRIER: &str = "__oxsycl_shuffle_barrier";
/// Marks the start of a shuffle. `shuffles::drop_starts` removes its calls.
pub const SHUFFLE_START: &str = "__oxsycl_shuffle_start";
pub const GROUP_LOCAL: &str = "__oxsycl_group_local";
/// Like [`GROUP_LOCAL`], with a key as its third argument. Calls with one key get the same object.
pub const GROUP_STATIC: &str = "__oxsycl_group_static";
pub const STATIC_REQUESTS: [&str; 2] = [GROUP_LOCAL, GROUP_STATIC];

/// The built-in functions that need to know which work-item calls them.
pub const PER_ITEM: [&str; 4] = [QUERY, MEMORY, GROUP_BARRIER, SUB_GROUP_BARRIER];

/// The runtime launches no larger group.
pub const MAX_GROUP_SIZE: u64 = 1024;
/// The bytes of scratch memory for each work-item. It must equal `hw::scratch_per_item`.
pub const SCRATCH_PER_ITEM: u64 = 16;

/// Arguments of [`QUERY`]. The first five name the fastest dimension; add 1 or 2 for the slower
/// ones.
pub mod query {
    pub const LOCAL_ID: usize = 0;
    pub const LOCAL_SIZE: usize = 3;
    pub const GROUP_ID: usize = 6;
    pub const GROUP_COUNT: usize = 9;
    pub const GLOBAL_ID: usize = 12;
    pub const LINEAR_ID: usize = 15;
    pub const SUB_GROUP_MAX_SIZE: usize = 16;
    pub const SUB_GROUP_SIZE: usize = 17;
    pub const COUNT: usize = 18;
}

/// Arguments of [`MEMORY`].
pub mod memory {
    pub const LOCAL: usize = 0;
    pub const GROUP_SCRATCH: usize = 1;
    pub const SUB_GROUP_SCRATCH: usize = 2;
    /// The area that the allocations of `STATIC_REQUESTS` are placed in.
    pub const STATICS: usize = 3;
    pub const COUNT: usize = 4;
}

pub fn is_call_of(instruction: Value, name: &str) -> bool {
    instruction
        .callee()
        .is_some_and(|callee| callee.is_declaration() && callee.name() == name)
}

pub fn calls_in(function: Value, name: &str) -> Vec<Value> {
    let all = function.instructions().into_iter();
    all.filter(|&i| is_call_of(i, name)).collect()
}

pub fn calls_of(module: &Module, names: &[&str]) -> Vec<Value> {
    let functions = names.iter().filter_map(|name| module.function(name));
    functions.flat_map(Value::users).collect()
}

pub fn is_indirect_call(instruction: Value) -> bool {
    let target = || instruction.operand(instruction.operand_count() - 1);
    instruction.is_call() && instruction.callee().is_none() && !target().is_inline_assembly()
}

/// The functions that hold one of `calls` or may lead to one, through pointers too.
pub fn leading_to(module: &Module, launches: &[Launch], mut calls: Vec<Value>) -> HashSet<Value> {
    let items: HashSet<_> = launches.iter().map(|launch| launch.item(module)).collect();
    let (mut found, mut through_pointers) = (HashSet::new(), false);
    while let Some(user) = calls.pop() {
        if user.is_alias() {
            calls.extend(user.users());
        } else if user.is_call() && found.insert(user.block().function()) {
            let function = user.block().function();
            calls.extend(function.users());
            if !through_pointers && !items.contains(&function) && is_addressable(function) {
                through_pointers = true;
                let code = module.functions().into_iter().flat_map(Value::instructions);
                calls.extend(code.filter(|&i| is_indirect_call(i)));
            }
        }
    }
    found
}

/// The functions that call one of `names`, directly or through direct calls.
pub fn reaching(module: &Module, names: &[&str]) -> HashSet<Value> {
    let mut found = HashSet::new();
    let mut pending: Vec<_> = names
        .iter()
        .filter_map(|name| module.function(name))
        .collect();
    while let Some(callee) = pending.pop() {
        for user in callee.users() {
            if user.is_alias() {
                pending.push(user);
            } else if user.is_call() && found.insert(user.block().function()) {
                pending.push(user.block().function());
            }
        }
    }
    found
}

/// Whether code could call the function through a pointer.
pub fn is_addressable(function: Value) -> bool {
    !matches!(function.linkage(), Linkage::Internal | Linkage::Private)
        || function
            .users()
            .iter()
            .any(|user| user.callee() != Some(function))
}
