//! Builds the body of one version of an `nd_range` kernel. It loops over the chunk's work-groups.
//! For each group it runs a region for all the work-items, and then jumps to the region after the
//! barrier that they reached.

mod parts;

use crate::builtins::{MAX_GROUP_SIZE, SCRATCH_PER_ITEM, memory};
use crate::chunk::{Chunk, Group, product};
use crate::emit::Emit;
use crate::launch::Launch;
use crate::split::{FIRST_REGION, Region, STOP_FLAG, Split, exit_flag, parameter};
use crate::version::Version;
use crate::widen::PAIR_WIDTH;
use oxsycl_ir::{Block, Builder, Module, Opcode, Predicate, Value, keep_rolled};

#[derive(Clone, Copy)]
pub struct Widened {
    /// It runs one vector of work-items.
    pub single: Value,
    /// It runs [`PAIR_WIDTH`] work-items.
    pub pair: Option<Value>,
}

#[derive(Clone, Copy)]
pub struct Vectors<'a> {
    pub width: u32,
    /// For each region, its vectorised functions, if it has any.
    pub functions: &'a [Option<Widened>],
    /// Whether rows are a whole number of vectors long. If not, the rest runs one item at a time.
    pub whole: bool,
}

#[derive(Clone, Copy)]
pub enum Schedule<'a> {
    /// Each region runs over the whole group, row by row.
    Rows(Option<Vectors<'a>>),
    /// Each region runs over the whole group as one row, one sub-group in each vector (see `flat`).
    Flat(Vectors<'a>),
    /// Regions also end at sub-group barriers. Each sub-group in turn runs up to the next
    /// work-group barrier.
    SubGroups,
    /// Like `SubGroups`, but the work-items of a sub-group may be in different regions, because
    /// only some of them may reach a shuffle.
    PartsOfSubGroups,
}

struct Runner<'a> {
    module: &'a Module,
    b: &'a Builder,
    split: &'a Split,
    chunk: Chunk,
    dimensions: usize,
    group: Group,
    pointers: [Value; parameter::QUERIES],
    /// Where each region starts.
    labels: Vec<Block>,
}

pub fn build(
    module: &Module,
    launch: &Launch,
    version: &Version,
    split: &Split,
    schedule: Schedule,
) {
    let (b, body, chunk, local_memory) = version.start();
    let mut pointers = [body; parameter::QUERIES];
    pointers[parameter::MEMORY + memory::LOCAL] = local_memory;
    pointers[parameter::MEMORY + memory::GROUP_SCRATCH] =
        b.bytes(MAX_GROUP_SIZE * SCRATCH_PER_ITEM, 64);
    pointers[parameter::MEMORY + memory::SUB_GROUP_SCRATCH] =
        b.bytes(u64::from(launch.sub_group_size) * SCRATCH_PER_ITEM, 64);
    pointers[parameter::MEMORY + memory::STATICS] =
        b.bytes(launch.statics.size, launch.statics.alignment.max(64));
    pointers[parameter::FRAME] = b.bytes(split.frame_size, split.frame_alignment);
    pointers[parameter::PREVIOUS] = b.bytes(split.shared_size, 64);
    pointers[parameter::SHARED] = b.bytes(split.shared_size, 64);

    let dimensions = launch.dimensions;
    let size = launch.group_size.map_or_else(
        || chunk.local_size(&b, dimensions),
        |size| size.map(|s| b.size(s)),
    );
    let global = chunk.global_size(&b, dimensions);
    let count = [0, 1, 2].map(|d| b.binary(Opcode::UDiv, global[d], size[d]));
    let latch = b.repeat(chunk.begin(&b), chunk.end(&b), 1, |linear| {
        let group = Group {
            id: delinearise(&b, linear, count, dimensions),
            count,
            size,
            sub_group_max_size: b.size(launch.sub_group_size.into()),
        };
        let labels = split
            .regions
            .iter()
            .map(|_| b.new_block("region"))
            .collect();
        let runner = Runner {
            module,
            b: &b,
            split,
            chunk,
            dimensions,
            group,
            pointers,
            labels,
        };
        let done = b.new_block("group_done");
        match schedule {
            Schedule::Rows(vectors) => runner.by_regions(done, |index| {
                runner.each(2, |z| runner.each(1, |y| runner.row(index, vectors, y, z)));
            }),
            Schedule::Flat(vectors) => runner.by_regions(done, |index| runner.flat(index, vectors)),
            Schedule::SubGroups => runner.by_sub_groups(false, done),
            Schedule::PartsOfSubGroups => runner.by_sub_groups(true, done),
        }
        b.move_to_end(done);
        None
    });
    keep_rolled(latch);
    b.ret(None);
}

fn delinearise(b: &Builder, linear: Value, size: [Value; 3], dimensions: usize) -> [Value; 3] {
    let (mut id, mut rest) = ([b.size(0); 3], linear);
    for d in 0..dimensions - 1 {
        id[d] = b.binary(Opcode::URem, rest, size[d]);
        rest = b.binary(Opcode::UDiv, rest, size[d]);
    }
    id[dimensions - 1] = rest;
    id
}

impl Runner<'_> {
    /// `run_all` builds the loops that run one region for the whole group.
    fn by_regions(&self, done: Block, run_all: impl Fn(usize)) {
        let b = self.b;
        b.branch(self.labels[FIRST_REGION]);
        for (index, region) in self.split.regions.iter().enumerate() {
            self.enter(index);
            if region.runs_once {
                self.run(region.function, [b.size(0); 3]);
            } else {
                run_all(index);
            }
            self.leave(region, |next| {
                if next == FIRST_REGION {
                    done
                } else {
                    self.labels[next]
                }
            });
        }
    }

    fn row(&self, index: usize, vectors: Option<Vectors>, y: Value, z: Value) {
        let (b, narrow, length) = (
            self.b,
            self.split.regions[index].function,
            self.group.size[0],
        );
        let stretch = |function, from, to, step| {
            b.repeat(from, to, step, |x| {
                self.clear(STOP_FLAG);
                self.run(function, [x, y, z]);
                Some(self.is_set(STOP_FLAG))
            })
        };
        let Some((vectors, wide)) = vectors.and_then(|v| Some((v, v.functions[index]?))) else {
            stretch(narrow, b.size(0), length, 1);
            return;
        };
        if vectors.whole && wide.pair.is_none() {
            return keep_rolled(stretch(
                wide.single,
                b.size(0),
                length,
                vectors.width.into(),
            ));
        }
        // Each function takes what the wider ones have left.
        let functions = [
            (wide.pair, PAIR_WIDTH),
            (Some(wide.single), vectors.width),
            ((!vectors.whole).then_some(narrow), 1),
        ];
        let mut from = b.size(0);
        for (function, width) in functions {
            let Some(function) = function else { continue };
            let width = u64::from(width);
            let to = b.and(length, b.size(!(width - 1)));
            b.when(b.compare(Predicate::Ult, from, to), || {
                keep_rolled(stretch(function, from, to, width))
            });
            from = to;
        }
    }

    fn flat(&self, index: usize, vectors: Vectors) {
        let (b, group) = (self.b, &self.group);
        let (function, step) = match vectors.functions[index] {
            Some(wide) => (wide.single, vectors.width.into()),
            None => (self.split.regions[index].function, 1),
        };
        keep_rolled(b.repeat(b.size(0), product(b, group.size), step, |linear| {
            self.clear(STOP_FLAG);
            // The linear id comes out right, and these regions read no other.
            self.run(function, [linear, b.size(0), b.size(0)]);
            Some(self.is_set(STOP_FLAG))
        }));
    }

    fn each(&self, dimension: usize, body: impl FnOnce(Value)) {
        if dimension >= self.dimensions {
            return body(self.b.size(0));
        }
        keep_rolled(
            self.b
                .repeat(self.b.size(0), self.group.size[dimension], 1, |id| {
                    body(id);
                    None
                }),
        );
    }

    fn by_sub_groups(&self, in_parts: bool, done: Block) {
        let (b, regions, shared) = (
            self.b,
            &self.split.regions,
            self.pointers[parameter::SHARED],
        );
        let items = product(b, self.group.size);
        let [first, phase, reached] = [(); 3].map(|()| b.variable(items.ty()));
        let at_barrier = b.bytes(self.split.shared_size, 64);
        let [next_phase, next_sub_group, arrived] =
            ["phase", "sub_group", "arrived"].map(|name| b.new_block(name));
        b.store(b.size(FIRST_REGION as u64), phase);
        b.branch(next_phase);

        // A phase lasts from one work-group barrier to the next. Every sub-group starts it with the
        // uniform values that the group had at the first of those barriers.
        b.move_to_end(next_phase);
        self.copy_values(at_barrier, shared);
        b.store(b.size(0), first);
        b.branch(next_sub_group);
        b.move_to_end(next_sub_group);
        self.copy_values(shared, at_barrier);
        let phases = (0..regions.len()).filter(|&index| !regions[index].follows_sub_group_barrier);
        let cases: Vec<_> = phases
            .map(|index| (index as i64, self.labels[index]))
            .collect();
        b.switch(b.get(phase), self.labels[FIRST_REGION], &cases[1..]);

        let this_one = b.variable(items.ty());
        let end = || b.min(b.add(b.get(first), self.group.sub_group_max_size), items);
        let arrive_at = |next: usize| {
            let edge = Builder::at_end(b.new_block("edge"));
            edge.store(b.size(next as u64), this_one);
            edge.branch(arrived);
            edge.block()
        };
        if in_parts {
            self.regions_in_parts(|| b.get(first), end, arrive_at);
        } else {
            for (index, region) in regions.iter().enumerate() {
                self.enter(index);
                keep_rolled(b.repeat(b.get(first), end(), 1, |linear| {
                    self.run(
                        region.function,
                        delinearise(b, linear, self.group.size, self.dimensions),
                    );
                    None
                }));
                self.leave(region, |next| {
                    match regions[next].follows_sub_group_barrier {
                        true => self.labels[next],
                        false => arrive_at(next),
                    }
                });
            }
        }

        b.move_to_end(arrived);
        let differs = b.compare(Predicate::Ne, b.get(this_one), b.get(reached));
        let is_first = b.compare(Predicate::Eq, b.get(first), b.size(0));
        self.fail_if(b.select(is_first, is_first.ty().zero(), differs));
        b.store(b.get(this_one), reached);
        b.store(b.add(b.get(first), self.group.sub_group_max_size), first);
        b.when(b.compare(Predicate::Ult, b.get(first), items), || {
            _ = b.branch(next_sub_group)
        });
        b.store(b.get(reached), phase);
        b.branch_if(
            b.compare(Predicate::Eq, b.get(reached), b.size(FIRST_REGION as u64)),
            done,
            next_phase,
        );
    }

    fn copy_values(&self, to: Value, from: Value) {
        for &(offset, ty) in &self.split.shared_values {
            self.b.store(
                self.b.load(ty, self.b.offset(from, offset)),
                self.b.offset(to, offset),
            );
        }
    }

    fn flag(&self, offset: i64) -> Value {
        self.b.offset(self.pointers[parameter::SHARED], offset)
    }

    fn clear(&self, flag: i64) {
        self.b
            .store(self.b.context().int(8).zero(), self.flag(flag));
    }

    fn is_set(&self, flag: i64) -> Value {
        let byte = self.b.context().int(8);
        self.b.compare(
            Predicate::Ne,
            self.b.load(byte, self.flag(flag)),
            byte.zero(),
        )
    }

    fn enter(&self, index: usize) {
        self.b.move_to_end(self.labels[index]);
        self.copy_values(
            self.pointers[parameter::PREVIOUS],
            self.pointers[parameter::SHARED],
        );
        self.split.regions[index]
            .exits
            .iter()
            .for_each(|&next| self.clear(exit_flag(next)));
    }

    fn run(&self, function: Value, local_id: [Value; 3]) {
        self.b.call_inline(
            function,
            &[&self.pointers[..], &self.group.answers(self.b, local_id)].concat(),
        );
    }

    /// Branches to the region that the work-items left for. If they left for different regions,
    /// they reached different barriers, and that is reported as an error.
    fn leave(&self, region: &Region, label: impl Fn(usize) -> Block) {
        let b = self.b;
        let (&last, others) = region
            .exits
            .split_last()
            .expect("every block leads to the exit");
        if !others.is_empty() {
            let taken = region
                .exits
                .iter()
                .map(|&next| b.resize(self.is_set(exit_flag(next)), b.size(0).ty()));
            self.fail_if(b.compare(
                Predicate::Ugt,
                taken.fold(b.size(0), |sum, one| b.add(sum, one)),
                b.size(1),
            ));
        }
        for &next in others {
            b.when(self.is_set(exit_flag(next)), || _ = b.branch(label(next)));
        }
        b.branch(label(last));
    }

    fn fail_if(&self, diverged: Value) {
        let context = self.b.context();
        let report = self.module.declare(
            "oxsycl_chunk_report_divergence",
            context.void().function(&[context.pointer(0)]),
        );
        report.add_attribute(oxsycl_ir::Place::Function, "cold", 0);
        self.b.when(diverged, || {
            self.b.call(report, &[self.chunk.0]);
            self.b.ret(None);
        });
    }
}
