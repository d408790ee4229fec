//! Lowers `nd_range` kernels. It splits a kernel at its barriers, decides which specializations to
//! build and which regions to vectorise in each, and falls back to fibers if it cannot be split.

mod flat;
mod runner;

use crate::analysis::is_reducible;
use crate::builtins::{self, GROUP_BARRIER, MAX_GROUP_SIZE, SUB_GROUP_BARRIER, memory, query};
use crate::chunk::{Chunk, product, sub_group_size};
use crate::emit::{Emit, copy_function};
use crate::launch::Launch;
use crate::split::{self, Split, needs_lockstep, parameter};
use crate::version::{self, Level, NARROW_INDEX_LIMIT, Version};
use crate::widen::PAIR_WIDTH;
use crate::{fibers, shuffles, widen};
use oxsycl_ir::{Builder, Module, Place, Predicate, Result, Value};
use runner::{Schedule, Vectors, Widened};
use std::collections::HashSet;

/// The functions that ask which work-item runs them, but that could not be inlined.
pub struct Stragglers {
    functions: HashSet<Value>,
    any_addressable: bool,
}

impl Stragglers {
    pub fn find(module: &Module, launches: &[Launch]) -> Self {
        let mut functions = builtins::reaching(module, &builtins::PER_ITEM);
        launches
            .iter()
            .for_each(|launch| _ = functions.remove(&launch.item(module)));
        Stragglers {
            any_addressable: functions.iter().any(|&f| builtins::is_addressable(f)),
            functions,
        }
    }

    fn may_be_called_by(&self, function: Value, seen: &mut HashSet<Value>) -> bool {
        function
            .instructions()
            .into_iter()
            .filter(|i| i.is_call())
            .any(|call| match call.callee() {
                Some(callee) => {
                    self.functions.contains(&callee)
                        || seen.insert(callee) && self.may_be_called_by(callee, seen)
                }
                None => self.any_addressable,
            })
    }
}

/// Builds the kernel's entry point, and says how it runs.
pub fn lower(
    module: &Module,
    launch: &Launch,
    stragglers: &Stragglers,
    opt_level: u8,
) -> Result<String> {
    let on_fibers = |why: &str| {
        version::dispatch(module, launch, &[], Some(fibers::runner(module, launch)));
        Ok(format!("runs on fibers: {why}"))
    };
    if opt_level == 0 {
        return on_fibers("-O0 keeps it as written, for debuggers and to check its barriers");
    }
    if launch.is_sanitized {
        return on_fibers("AddressSanitizer needs each work-item's variables on a stack");
    }
    if stragglers.may_be_called_by(launch.item(module), &mut HashSet::new()) {
        return on_fibers(
            "a recursive or virtual function uses a barrier, local memory or the work-item's ids",
        );
    }
    let work = split::work_function(module, launch)?;
    let barriers = builtins::calls_in(work, GROUP_BARRIER).len();
    let lockstep = needs_lockstep(work);
    // In a loop with several entries, lanes that took different paths may not meet again before a
    // sub-group barrier, so such a kernel cannot run its sub-groups as vectors.
    let may_widen = opt_level >= 2 && (!lockstep || is_reducible(work));
    let partial_shuffles = shuffles::may_be_partial(module, launch, work)?;
    split::separate_prologues(module, work)?;
    let widest = if lockstep {
        launch.sub_group_size
    } else {
        Level::Avx512.lanes()
    };
    let rows = split::split(module, work, &[GROUP_BARRIER], widest)?;
    let flat = if lockstep && may_widen && flat::is_wanted(launch, work) {
        let work = flat::work_function(module, launch, work);
        split::split(module, work, &[GROUP_BARRIER], widest)?
    } else {
        None
    };
    let sub_groups = if lockstep {
        if partial_shuffles {
            shuffles::add_barriers(module, work)?;
        }
        split::split(module, work, &[GROUP_BARRIER, SUB_GROUP_BARRIER], widest)?
    } else {
        None
    };
    let Some(rows) = rows.filter(|_| sub_groups.is_some() == lockstep) else {
        return on_fibers("it has a computed jump or an array of variable size");
    };

    let mut kernel = Versions {
        module,
        launch,
        rows: &rows,
        lockstep,
        versions: Vec::new(),
        notes: Vec::new(),
    };
    if may_widen {
        kernel.add_wide()?;
    }
    if let Some(flat) = &flat {
        kernel.add_flat(flat)?;
    }
    let mut plain_levels = Level::wanted(launch.entry(module));
    let promised = Level::promised(launch.entry(module));
    if opt_level < 2 || lockstep {
        plain_levels = vec![promised];
    } else if let Some(lowest) = kernel.versions.iter().map(|wide| wide.level).min() {
        // A processor below every vectorised version still gains from its own level's instructions.
        plain_levels.retain(|&level| level < lowest || level == promised);
    }
    let plain = sub_groups.as_ref().unwrap_or(&rows);
    for &level in &plain_levels {
        kernel.add(
            level,
            plain,
            if partial_shuffles {
                Schedule::PartsOfSubGroups
            } else if lockstep {
                Schedule::SubGroups
            } else {
                Schedule::Rows(None)
            },
        );
    }
    let mut remark = kernel.describe(barriers, &plain_levels);
    let overflows = plain.capacity
        < launch
            .group_size
            .map_or(MAX_GROUP_SIZE, |size| size.iter().product());
    if overflows {
        remark += &format!(
            "; groups of over {} work-items run on fibers, for their private memory",
            plain.capacity
        );
    }
    version::dispatch(
        module,
        launch,
        &kernel.versions,
        overflows.then(|| fibers::runner(module, launch)),
    );
    Ok(remark)
}

struct Versions<'a> {
    module: &'a Module,
    launch: &'a Launch,
    rows: &'a Split,
    /// Whether the kernel has sub-group barriers. Each vector must then hold exactly one sub-group.
    lockstep: bool,
    versions: Vec<Version<'a>>,
    notes: Vec<String>,
}

impl Versions<'_> {
    fn add(&mut self, level: Level, split: &Split, schedule: Schedule) {
        let vectors = match schedule {
            Schedule::Rows(vectors) => vectors,
            Schedule::Flat(vectors) => Some(vectors),
            Schedule::SubGroups | Schedule::PartsOfSubGroups => None,
        };
        let mut version = Version::new(self.module, self.launch, level);
        runner::build(self.module, self.launch, &version, split, schedule);
        if vectors.is_some() {
            version.use_gathers();
            // A row is only a few vectors long, so calling `memcpy` or `memset` for it would be
            // slower than the loop.
            version
                .function
                .set_string_attribute("no-builtin-memcpy", "");
            version
                .function
                .set_string_attribute("no-builtin-memset", "");
        }
        let (dimensions, capacity) = (self.launch.dimensions, split.capacity);
        let multiple = vectors
            .filter(|v| v.whole)
            .map_or(1, |v| u64::from(v.width));
        let is_wide = vectors.is_some();
        version.condition = Some(Box::new(move |b: &Builder, chunk: Chunk| {
            let size = chunk.local_size(b, dimensions);
            let mut suits = b.compare(
                Predicate::Eq,
                b.and(size[0], b.size(multiple - 1)),
                b.size(0),
            );
            if is_wide {
                suits = b.and(
                    suits,
                    b.compare(
                        Predicate::Ule,
                        chunk.global_size(b, dimensions)[0],
                        b.size(NARROW_INDEX_LIMIT),
                    ),
                );
            }
            if capacity < MAX_GROUP_SIZE {
                suits = b.and(
                    suits,
                    b.compare(Predicate::Ule, product(b, size), b.size(capacity)),
                );
            }
            suits
        }));
        self.versions.push(version);
    }

    /// The vectorised versions worth building, best first. Each is given by its level, its number
    /// of lanes, and whether it needs rows to be a whole number of vectors long.
    fn widths(&self) -> Vec<(Level, u32, bool)> {
        let entry = self.launch.entry(self.module);
        let promised = Level::promised(entry);
        let row = self.launch.group_size.map(|size| size[0]);
        let version = |level: Level| {
            let width = if self.lockstep {
                self.launch.sub_group_size
            } else {
                level.lanes()
            };
            let divides = row.map(|row| row.is_multiple_of(width.into()));
            let must_divide = self.lockstep || level == Level::Avx512;
            let can_run = row.is_none_or(|row| row >= width.into())
                && !(must_divide && divides == Some(false));
            // Sub-groups of one work-item are not vectorised, because the lanes would share one
            // sub-group's scratch memory.
            (can_run && self.launch.sub_group_size > 1).then_some((
                level.max(promised),
                width,
                must_divide || divides == Some(true),
            ))
        };
        let mut all: Vec<_> = [Level::Avx512, Level::Avx2]
            .into_iter()
            .filter(|level| level.is_allowed(entry))
            .filter_map(version)
            .collect();
        all.dedup();
        all
    }

    /// Adds the vectorised versions.
    fn add_wide(&mut self) -> Result<()> {
        let widths = self.widths();
        if widths.is_empty() {
            return Ok(());
        }
        let sources = self.rows.regions.iter().map(|region| {
            (!region.runs_once)
                .then(|| self.wide_source(region.function))
                .transpose()
        });
        let sources: Vec<_> = sources.collect::<Result<_>>()?;
        for (level, width, whole) in widths {
            let built = self.widen_regions(&sources, level, width, whole)?;
            let count = built.iter().flatten().count();
            if count > 0 {
                self.add(
                    level,
                    self.rows,
                    Schedule::Rows(Some(Vectors {
                        width,
                        functions: &built,
                        whole,
                    })),
                );
                let mut note = format!("{count} vectorised by {width} for {}", level.name());
                let pairs = built.iter().flatten().filter_map(|wide| wide.pair).count();
                if pairs > 0 {
                    note += &format!(" ({pairs} in pairs of vectors)");
                }
                self.notes.push(note);
            }
        }
        Ok(())
    }

    /// Adds the version for groups of any shape. One level is enough, since it is seldom fast.
    fn add_flat(&mut self, split: &Split) -> Result<()> {
        let entry = self.launch.entry(self.module);
        let (level, width) = (
            Level::promised(entry).max(Level::Avx2),
            self.launch.sub_group_size,
        );
        if !level.is_allowed(entry) {
            return Ok(());
        }
        let source = |region| {
            let source = copy_function(self.module, region);
            flat::skip_absent_items(source);
            widen::prepare(self.module, source).map(|()| source)
        };
        let sources = (split.regions.iter()).map(|region| {
            (!region.runs_once)
                .then(|| source(region.function))
                .transpose()
        });
        let sources: Vec<_> = sources.collect::<Result<_>>()?;
        let functions = &self.widen_regions(&sources, level, width, true)?;
        if functions.iter().any(Option::is_some) {
            self.add(
                level,
                split,
                Schedule::Flat(Vectors {
                    width,
                    functions,
                    whole: false,
                }),
            );
            self.notes.push(format!(
                "sub-groups that span rows vectorised for {}",
                level.name()
            ));
        }
        Ok(())
    }

    /// Copies a region for vectorising, and adds the facts that hold whenever a vectorised version
    /// is chosen, such as the limit on the global id.
    fn wide_source(&self, region: Value) -> Result<Value> {
        let source = copy_function(self.module, region);
        let index = |query: usize| parameter::QUERIES + query;
        source.add_range_attribute(
            Place::Parameter(index(query::GLOBAL_ID) as u32),
            64,
            0..NARROW_INDEX_LIMIT,
        );
        let (b, answers) = (
            Builder::at_start(source.entry_block()),
            &source.parameters()[parameter::QUERIES..],
        );
        let mut size = b.size(self.launch.sub_group_size.into());
        if !self.lockstep {
            // Without lockstep a vector may hold parts of two sub-groups, so each lane computes the
            // size of its own.
            size = sub_group_size(
                &b,
                [0, 1, 2].map(|d| answers[query::LOCAL_SIZE + d]),
                answers[query::LINEAR_ID],
                size,
            );
        }
        answers[query::SUB_GROUP_SIZE].replace_uses_with(size);
        widen::prepare(self.module, source)?;
        Ok(source)
    }

    /// Vectorises each region that gains from it or that needs lockstep, and gives `None` for the
    /// others. The list is empty if a region that needs lockstep cannot be vectorised.
    fn widen_regions(
        &mut self,
        sources: &[Option<Value>],
        level: Level,
        width: u32,
        whole: bool,
    ) -> Result<Vec<Option<Widened>>> {
        let target = widen::Target {
            level,
            width,
            seeds: &split::row_seeds(whole),
            small_areas: &Vec::from_iter(parameter::MEMORY..=parameter::FRAME),
            shuffle_area: self
                .lockstep
                .then_some(parameter::MEMORY + memory::SUB_GROUP_SCRATCH),
        };
        let row = self.launch.group_size.map(|size| size[0]);
        let may_pair = !self.lockstep && row.is_none_or(|row| row >= PAIR_WIDTH.into());
        let in_pairs = widen::Target {
            seeds: &split::row_seeds(row.is_some_and(|row| row.is_multiple_of(PAIR_WIDTH.into()))),
            ..target
        };
        let mut built = Vec::new();
        for &source in sources {
            let Some(source) = source else {
                built.push(None);
                continue;
            };
            let required = needs_lockstep(source);
            built.push(match widen::Plan::new(self.module, source, target) {
                Ok(plan) if required || plan.estimate().pays() => Some(Widened {
                    single: plan.build()?,
                    pair: match may_pair {
                        true => widen::build_pair(self.module, source, in_pairs)?,
                        false => None,
                    },
                }),
                Err(why) => {
                    self.notes
                        .push(format!("one not vectorised by {width}, as {why}"));
                    if required {
                        return Ok(Vec::new());
                    }
                    None
                }
                Ok(_) => None,
            });
        }
        Ok(built)
    }

    fn describe(&self, barriers: usize, plain_levels: &[Level]) -> String {
        let split = self.rows;
        let loops = split
            .regions
            .iter()
            .filter(|region| !region.runs_once)
            .count();
        let mut text = match barriers {
            0 => "has no work-group barrier and is 1 loop over work-items".to_owned(),
            _ => format!(
                "is split at {barriers} barrier(s) into {loops} loop(s) over work-items, keeping {} value(s) for each item and {} for the group",
                split.per_item_values,
                split.shared_values.len()
            ),
        };
        for note in &self.notes {
            text += &format!("; {note}");
        }
        text + &format!("; one item at a time for {}", Level::names(plain_levels))
    }
}
