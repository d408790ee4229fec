//! Builds a kernel's *versions*, which are its specializations for several x86-64 levels, and the
//! entry point that picks one at each launch. One binary can then use AVX-512 or AVX2 where the
//! processor has them, and still run where it does not.

use crate::chunk::Chunk;
use crate::emit::{Emit, function_like};
use crate::launch::Launch;
use oxsycl_ir::{Builder, Module, Place, Predicate, Value};

/// Vectorised code assumes that indices are below this, so that an index held in an `int` does not
/// wrap and stays linear.
pub const NARROW_INDEX_LIMIT: u64 = 1 << 31;

/// What a version needs of the processor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// The processor that the program was compiled for, if it has neither of the other levels.
    Base = 1,
    Avx2 = 3,
    Avx512 = 4,
}

impl Level {
    const BEST_FIRST: [Level; 3] = [Level::Avx512, Level::Avx2, Level::Base];

    /// The processor features that code for this level cannot do without.
    fn features(self) -> &'static [&'static str] {
        match self {
            Level::Base => &[],
            Level::Avx2 => &["avx2", "fma"],
            Level::Avx512 => &["avx2", "fma", "avx512f", "avx512vl", "avx512bw"],
        }
    }

    /// How many of those the user's flags turn on (`+`) or off (`-`).
    fn count_turned(self, sign: char, entry: Value) -> usize {
        let given = entry
            .string_attribute("target-features")
            .unwrap_or_default();
        let is_turned = |name: &&&str| given.split(',').any(|f| f.strip_prefix(sign) == Some(name));
        self.features().iter().filter(is_turned).count()
    }

    /// The level that the user's `-march` guarantees.
    pub fn promised(entry: Value) -> Level {
        let is_on = |level: &Level| level.count_turned('+', entry) == level.features().len();
        Level::BEST_FIRST
            .into_iter()
            .find(is_on)
            .unwrap_or(Level::Base)
    }

    /// The level that a function is compiled for.
    pub fn of(function: Value) -> Level {
        let by_name = match function.string_attribute("target-cpu").as_deref() {
            Some("x86-64-v4") => Level::Avx512,
            Some("x86-64-v3") => Level::Avx2,
            _ => Level::Base,
        };
        let is_on = |level: &Level| *level <= by_name && level.is_allowed(function);
        let named = Level::BEST_FIRST.into_iter().find(is_on);
        named.unwrap_or(Level::Base).max(Level::promised(function))
    }

    /// Whether the user's flags permit this level. A flag such as `-mno-avx2` forbids it, and so
    /// does `-march=native` on a processor below it. LLVM lets such flags override a version's own
    /// target, and then aborts on the instructions that it cannot select.
    pub fn is_allowed(self, entry: Value) -> bool {
        self.count_turned('-', entry) == 0
    }

    /// The levels to build a version for, best first. The last one runs wherever the program does.
    pub fn wanted(entry: Value) -> Vec<Level> {
        let all = Level::BEST_FIRST.into_iter();
        all.filter(|&level| level >= Level::promised(entry) && level.is_allowed(entry))
            .collect()
    }

    /// How many 32-bit values a vector holds.
    pub fn lanes(self) -> u32 {
        match self {
            Level::Base => 4,
            Level::Avx2 => 8,
            Level::Avx512 => 16,
        }
    }

    pub fn names(levels: &[Level]) -> String {
        levels
            .iter()
            .map(|level| level.name())
            .collect::<Vec<_>>()
            .join(", ")
    }

    pub fn name(self) -> &'static str {
        match self {
            Level::Base => "baseline",
            Level::Avx2 => "AVX2",
            Level::Avx512 => "AVX-512",
        }
    }
}

pub type Condition<'a> = Box<dyn Fn(&Builder, Chunk) -> Value + 'a>;

/// One specialization of a kernel.
pub struct Version<'a> {
    /// It takes the kernel object, the chunk and the chunk's local memory.
    pub function: Value,
    pub level: Level,
    /// Builds the test of whether it can run a given launch. `None` means that it can run any.
    pub condition: Option<Condition<'a>>,
}

impl Version<'_> {
    pub fn new(module: &Module, launch: &Launch, level: Level) -> Self {
        let (context, entry) = (module.context(), launch.entry(module));
        let name = format!("{}.v{}", launch.symbol, level as u8);
        let function = function_like(
            module,
            entry,
            &name,
            context.void().function(&[context.pointer(0); 3]),
        );
        if level > Level::promised(entry) {
            function.set_string_attribute("target-cpu", &format!("x86-64-v{}", level as u8));
        }
        if level == Level::Avx512 && entry.string_attribute("prefer-vector-width").is_none() {
            function.set_string_attribute("prefer-vector-width", "512");
        }
        // If it were inlined, LLVM would lose part of what the attributes below tell it.
        function.add_attribute(Place::Function, "noinline", 0);
        function.add_attribute(Place::Parameter(0), "noalias", 0);
        function.add_attribute(Place::Parameter(2), "noalias", 0);
        if launch.body_size > 0 {
            function.add_attribute(Place::Parameter(0), "dereferenceable", launch.body_size);
        }
        Version {
            function,
            level,
            condition: None,
        }
    }

    /// Keeps LLVM from turning a masked AVX2 gather into a branch for each lane.
    pub fn use_gathers(&self) {
        let features = self
            .function
            .string_attribute("target-features")
            .into_iter()
            .chain(["+fast-gather".to_owned()]);
        self.function
            .set_string_attribute("target-features", &features.collect::<Vec<_>>().join(","));
    }

    /// Starts the version's body with a return for an empty chunk. Gives a builder at the code
    /// after that, and the version's three parameters.
    pub fn start(&self) -> (Builder, Value, Chunk, Value) {
        let [body, chunk, local_memory] = self.function.parameters()[..] else {
            unreachable!("it has three parameters")
        };
        let (b, chunk) = (
            Builder::at_end(self.function.append_block("")),
            Chunk(chunk),
        );
        b.when(
            b.compare(Predicate::Uge, chunk.begin(&b), chunk.end(&b)),
            || {
                b.ret(None);
            },
        );
        (b, body, chunk, local_memory)
    }
}

/// Makes the entry point call the first version that can run the launch on this processor, or else
/// `fallback`, an `oxsycl_kernel_fn`. Without a fallback, the last version must accept every
/// launch.
pub fn dispatch(module: &Module, launch: &Launch, versions: &[Version], fallback: Option<Value>) {
    let entry = launch.entry(module);
    entry.delete_body();
    entry.remove_attribute(Place::Function, "optnone");
    let [body, chunk] = entry.parameters()[..] else {
        unreachable!("an entry point has two parameters")
    };
    let (b, chunk) = (Builder::at_end(entry.append_block("")), Chunk(chunk));
    for version in versions {
        let mut suits = b.context().int(1).const_int(1);
        if version.level > Level::promised(entry) {
            suits = b.compare(
                Predicate::Uge,
                chunk.vector_level(&b),
                b.size(version.level as u64),
            );
        }
        if let Some(condition) = &version.condition {
            suits = b.and(suits, condition(&b, chunk));
        }
        b.when(suits, || {
            b.call(version.function, &[body, chunk.0, chunk.local_memory(&b)]);
            b.ret(None);
        });
    }
    if let Some(fallback) = fallback {
        b.call(fallback, &[body, chunk.0]);
    }
    b.ret(None);
}
