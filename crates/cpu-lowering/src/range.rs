//! Lowers single tasks and `range` kernels, which have no barriers. A `range` kernel becomes a loop
//! over each row of its chunk. LLVM vectorises the simple ones, and `widen` those with inner loops
//! or calls of math functions.

use crate::analysis::{Analysis, Shape};
use crate::builtins;
use crate::chunk::Chunk;
use crate::emit::{Emit, copy_function};
use crate::launch::{Launch, LaunchShape};
use crate::version::{self, Level, NARROW_INDEX_LIMIT, Version};
use crate::{independence, widen};
use oxsycl_ir::{Builder, Module, Opcode, Place, Predicate, Result, Value, keep_rolled};

/// The parameter of `hw::run_item` that varies fastest.
const X: usize = 1;
const SEEDS: [(usize, Shape); 1] = [(X, Shape::CONSECUTIVE)];

/// Builds the kernel's entry point, and says how it runs.
pub fn lower(module: &Module, launch: &Launch, opt_level: u8) -> Result<String> {
    let (entry, item) = (launch.entry(module), launch.item(module));
    let is_task = launch.shape == LaunchShape::SingleTask;
    let one_version = opt_level < 2 || launch.is_sanitized || is_task && item.blocks().len() == 1;
    let levels = if one_version {
        vec![Level::promised(entry)]
    } else {
        Level::wanted(entry)
    };
    // In vectorised code, the private arrays of neighbouring work-items have no red zones between.
    let copy = (!is_task && opt_level > 0 && !launch.is_sanitized)
        .then(|| prepared_copy(module, item))
        .transpose()?;
    let analysed = copy.and_then(|copy| Some((copy, Analysis::new(module, copy, &SEEDS, 1)?)));
    let is_independent = analysed
        .as_ref()
        .is_some_and(|(_, analysis)| independence::may_mark(module, item, analysis));
    let source = analysed
        .filter(|(copy, analysis)| !one_version && is_worth_widening(*copy, analysis))
        .map(|(copy, _)| copy);
    let (mut versions, mut widened, mut has_pairs) = (Vec::new(), Vec::new(), false);
    for &level in &levels {
        let target = widen::Target {
            level,
            width: level.lanes(),
            seeds: &SEEDS,
            small_areas: &[],
            shuffle_area: None,
        };
        let plan = source
            .filter(|_| level > Level::Base)
            .and_then(|source| widen::Plan::new(module, source, target).ok());
        let wide = plan
            .filter(|plan| plan.estimate().pays())
            .map(|plan| plan.build())
            .transpose()?;
        let pair = match source.filter(|_| wide.is_some()) {
            Some(source) => widen::build_pair(module, source, target)?,
            None => None,
        };
        widened.extend(wide.map(|_| level));
        has_pairs |= pair.is_some();
        let version = Version::new(module, launch, level);
        if wide.is_some() {
            version.use_gathers();
        }
        let (b, body, chunk, _) = version.start();
        let run = |function, [x, y, z]: [Value; 3]| match opt_level {
            0 => b.call(function, &[body, x, y, z]),
            _ => b.call_inline(function, &[body, x, y, z]),
        };
        if is_task {
            run(item, [b.size(0); 3]);
        } else {
            for_each_row(&b, chunk, launch.dimensions, |mut begin, end, y, z| {
                let stretch = |function, from, to, step| {
                    b.when(b.compare(Predicate::Ult, from, to), || {
                        let mut call = None;
                        let latch = b.repeat(from, to, step, |x| {
                            call = Some(run(function, [x, y, z]));
                            None
                        });
                        if wide.is_some() {
                            keep_rolled(latch);
                        } else if let Some(call) = call.filter(|_| is_independent) {
                            independence::mark(latch, call);
                        }
                    });
                };
                let pairs = pair.map(|pair| (pair, widen::PAIR_WIDTH));
                for (wide, lanes) in pairs.into_iter().chain(wide.zip(Some(level.lanes()))) {
                    let (lanes, limit) = (u64::from(lanes), b.min(end, b.size(NARROW_INDEX_LIMIT)));
                    let length = b.sub(limit, b.min(begin, limit));
                    let middle = b.add(begin, b.and(length, b.size(!(lanes - 1))));
                    stretch(wide, begin, middle, lanes);
                    begin = middle;
                }
                stretch(item, begin, end, 1);
            });
        }
        b.ret(None);
        versions.push(version);
    }
    version::dispatch(module, launch, &versions, None);
    let kind = if is_task {
        "single task"
    } else {
        "loop over its range"
    };
    let mut remark = format!("is a {kind}, compiled for {}", Level::names(&levels));
    if !widened.is_empty() {
        remark += &format!(
            "; vectorised with its inner loops and calls for {}",
            Level::names(&widened)
        );
    }
    if has_pairs {
        remark += " (in pairs of vectors)";
    }
    Ok(remark)
}

/// Copies the work-item function, and prepares the copy for analysis and vectorising.
fn prepared_copy(module: &Module, item: Value) -> Result<Value> {
    let copy = copy_function(module, item);
    copy.add_range_attribute(Place::Parameter(X as u32), 64, 0..NARROW_INDEX_LIMIT);
    copy.add_attribute(Place::Parameter(0), "noalias", 0);
    widen::prepare(module, copy)?;
    Ok(copy)
}

/// Whether `widen` should vectorise the kernel, which it should if the kernel has loops or calls
/// math functions. LLVM vectorises only innermost loops, and does well on any other kernel.
fn is_worth_widening(item: Value, analysis: &Analysis) -> bool {
    // A `sycl::stream` asks which work-item writes to it, and all lanes would give one answer.
    widen::has_loop_or_math(analysis) && builtins::calls_in(item, builtins::QUERY).is_empty()
}

/// Builds a loop over the rows that the chunk covers. `row` is given the start and end of the
/// chunk's part of the row, which is never empty, and the row's two slower indices.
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
