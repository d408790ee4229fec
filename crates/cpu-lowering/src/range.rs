//! Single tasks, and the loops of `range` kernels.

use crate::chunk::Chunk;
use crate::emit::Emit;
use crate::launch::{Launch, LaunchShape};
use crate::version::{self, Level, Version};
use oxsycl_ir::{Builder, Module, Opcode, Predicate, Value};

/// Builds the kernel's entry point, and says how it runs.
pub fn lower(module: &Module, launch: &Launch, opt_level: u8) -> String {
    let (entry, item) = (launch.entry(module), launch.item(module));
    let is_task = launch.shape == LaunchShape::SingleTask;
    let levels = if opt_level < 2 || is_task && item.blocks().len() == 1 {
        vec![Level::promised(entry)]
    } else {
        Level::wanted(entry)
    };
    let versions = levels.iter().map(|&level| {
        let version = Version::new(module, launch, level);
        let (b, body, chunk, _) = version.start();
        let run = |x, y, z| match opt_level {
            0 => b.call(item, &[body, x, y, z]),
            _ => b.call_inline(item, &[body, x, y, z]),
        };
        if is_task {
            run(b.size(0), b.size(0), b.size(0));
        } else {
            for_each_row(&b, chunk, launch.dimensions, |begin, end, y, z| {
                b.repeat(begin, end, 1, |x| {
                    run(x, y, z);
                    None
                });
            });
        }
        b.ret(None);
        version
    });
    version::dispatch(module, launch, &versions.collect::<Vec<_>>(), None);
    let names: Vec<_> = levels.iter().map(|level| level.name()).collect();
    format!(
        "is a {} ({})",
        if is_task { "single task" } else { "plain loop" },
        names.join(", ")
    )
}

/// Calls `row` with the bounds of the chunk's part of each row, never empty, and the row's place.
fn for_each_row(
    b: &Builder,
    chunk: Chunk,
    dimensions: usize,
    row: impl FnOnce(Value, Value, Value, Value),
) {
    let (begin, end, zero) = (chunk.begin(b), chunk.end(b), b.size(0));
    if dimensions == 1 {
        return row(begin, end, zero, zero);
    }
    let [width, height, _] = chunk.global_size(b, dimensions);
    let first = b.binary(Opcode::UDiv, begin, width);
    let last = b.binary(Opcode::UDiv, b.sub(end, b.size(1)), width);
    b.repeat(first, b.add(last, b.size(1)), 1, |index| {
        let start = b.mul(index, width);
        let from = b.select(
            b.compare(Predicate::Eq, index, first),
            b.sub(begin, start),
            zero,
        );
        let to = b.min(b.sub(end, start), width);
        match dimensions {
            2 => row(from, to, index, zero),
            _ => row(
                from,
                to,
                b.binary(Opcode::URem, index, height),
                b.binary(Opcode::UDiv, index, height),
            ),
        }
        None
    });
}
