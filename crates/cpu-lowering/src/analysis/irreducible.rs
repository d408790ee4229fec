//! Gives each loop a single entry, which the analysis and the vectoriser need.
//!
//! A loop gets several entries from a `goto`, or when a kernel is cut at a barrier inside nested
//! loops. LLVM 22's own `fix-irreducible` pass is not used, because it loses values when one such
//! loop contains another.

use super::graph::{self, Cycle};
use crate::emit::Emit;
use oxsycl_ir::{Block, Builder, Module, Predicate, Result, Value};

/// Whether every loop has a single entry.
pub fn is_reducible(function: Value) -> bool {
    graph::irreducible_cycle(&graph::edges(&function.blocks())).is_none()
}

/// Gives each loop of `function` a single entry. Every block must be reachable, and end in a plain
/// branch or a return.
pub fn make_reducible(module: &Module, function: Value) -> Result<()> {
    if is_reducible(function) {
        return Ok(());
    }
    // Values are moved into stack variables first, so that edges can be redirected without updating
    // any phi.
    module.run_function_passes(function, "reg2mem", None)?;
    loop {
        let blocks = function.blocks();
        match graph::irreducible_cycle(&graph::edges(&blocks)) {
            Some(cycle) => add_header(&blocks, &cycle),
            None => return module.run_function_passes(function, "mem2reg,dce", None),
        }
    }
}

/// Redirects the cycle's edges to a new header, which branches on to each edge's original target.
fn add_header(blocks: &[Block], cycle: &Cycle) {
    let b = Builder::at_end(blocks[0].function().append_block("entries"));
    let (header, selector) = (b.block(), b.variable(b.context().int(32)));
    let number = |block: usize| b.context().int(32).const_int(block as i64);
    let mut targets = Vec::new();
    for &(from, to) in &cycle.edges {
        let edge = Builder::at_end(b.new_block("edge"));
        edge.store(number(to), selector);
        edge.branch(header);
        let successors = blocks[from].successors();
        for index in (0..successors.len()).filter(|&index| successors[index] == blocks[to]) {
            blocks[from].set_successor(index, edge.block());
        }
        if to != cycle.first && !targets.contains(&to) {
            targets.push(to);
        }
    }
    for to in targets {
        let (is_chosen, next) = (
            b.compare(Predicate::Eq, b.get(selector), number(to)),
            b.new_block(""),
        );
        b.branch_if(is_chosen, blocks[to], next);
        b.move_to_end(next);
    }
    b.branch(blocks[cycle.first]);
}
