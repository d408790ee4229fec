//! The fallback for kernels that cannot become loops. The kernel's code stays as it is, and the
//! library runs each work-item on a fiber, switching between them at barriers.
//!
//! The built-in functions find the calling work-item through a thread-local pointer to its state. A
//! `range` kernel or single task that calls them needs no fibers, but sets that pointer too.

use crate::builtins::{self, MAX_GROUP_SIZE, SCRATCH_PER_ITEM, memory, query};
use crate::chunk::{Chunk, Group, load_size, sub_group_start};
use crate::emit::{Emit, function_like};
use crate::launch::Launch;
use crate::version;
use oxsycl_ir::{Builder, Linkage, Module, Opcode, Predicate, Type, Value};

// A work-item's state is an array of words. It holds the answer to each query, the address of each
// memory area, its `oxsycl_work_items` (null if it has no other work-items to wait for), and an
// offset for its call depth, which is added to the positions that `converge` waits at.
const ADDRESSES: usize = query::COUNT;
const ITEMS: usize = ADDRESSES + memory::COUNT;
const DEPTH: usize = ITEMS + 1;
const WORDS: u64 = DEPTH as u64 + 1;

const CONVERGE: &str = "oxsycl.converge";
const CHANGE_DEPTH: &str = "oxsycl.change_depth";
const NO_ITEM: &str = "oxsycl.no_item";

fn word(b: &Builder, state: Value, index: usize) -> Value {
    b.offset(state, 8 * index as i64)
}

/// The address of the thread-local pointer to the running work-item's state. When no work-item is
/// running, it points to a state that is all zeros.
fn current(module: &Module, b: &Builder) -> Value {
    const NAME: &str = "oxsycl.current_item";
    let pointer = b.context().pointer(0);
    let variable = module.variable(NAME).unwrap_or_else(|| {
        let variable = module.add_variable(NAME, pointer, 0);
        variable.set_initializer(module.add_constant(NO_ITEM, pointer.array(WORDS).zero()));
        variable.set_linkage(Linkage::Internal);
        variable.set_thread_local();
        variable
    });
    b.intrinsic("llvm.threadlocal.address", &[pointer], &[variable])
}

fn library_function(module: &Module, name: &str, parameters: &[Type]) -> Value {
    module.declare(name, module.context().void().function(parameters))
}

/// An `oxsycl_kernel_fn` that hands the chunk's groups to the library.
pub fn runner(module: &Module, launch: &Launch) -> Value {
    let (context, entry) = (module.context(), launch.entry(module));
    let pointer = context.pointer(0);
    let function = function_like(
        module,
        entry,
        &format!("{}.fibers", launch.symbol),
        entry.value_type(),
    );
    let [body, chunk] = function.parameters()[..] else {
        unreachable!("an entry point has two parameters")
    };
    let b = Builder::at_end(function.append_block(""));
    let shared = b.variable(pointer.array(3));
    let statics = launch.statics.allocate(&b);
    for (index, value) in [body, Chunk(chunk).local_memory(&b), statics]
        .into_iter()
        .enumerate()
    {
        b.store(value, word(&b, shared, index));
    }
    let run = library_function(
        module,
        "oxsycl_chunk_run_groups",
        &[pointer, pointer, pointer, context.int(32)],
    );
    let sub_group_size = context.int(32).const_int(launch.sub_group_size.into());
    b.call(
        run,
        &[chunk, shared, work_item(module, launch), sub_group_size],
    );
    b.ret(None);
    function
}

/// An `oxsycl_work_items_fn`. The offsets are those of `WorkItems` in `src/base/abi/native.rs`.
fn work_item(module: &Module, launch: &Launch) -> Value {
    let context = module.context();
    let pointer = context.pointer(0);
    let signature = context.int(64).function(&[pointer, pointer]);
    let function = function_like(
        module,
        launch.entry(module),
        &format!("{}.item", launch.symbol),
        signature,
    );
    let [shared, items] = function.parameters()[..] else {
        unreachable!("it has two parameters")
    };
    let b = Builder::at_end(function.append_block(""));
    let triple = |offset: i64| [0, 8, 16].map(|d| load_size(&b, items, offset + d));
    let group = Group {
        id: triple(40),
        size: triple(64),
        count: triple(88),
        sub_group_max_size: b.size(launch.sub_group_size.into()),
    };
    let answers = group.answers(&b, triple(8));
    let [body, local, statics] = [0, 1, 2].map(|index| b.load(pointer, word(&b, shared, index)));
    let scratch = b.load(pointer, b.offset(items, 112));
    let slot = b.add(
        b.size(MAX_GROUP_SIZE),
        sub_group_start(&b, answers[query::LINEAR_ID], group.sub_group_max_size),
    );
    let mut addresses = [local; memory::COUNT];
    addresses[memory::GROUP_SCRATCH] = scratch;
    addresses[memory::SUB_GROUP_SCRATCH] =
        b.gep(context.int(8).array(SCRATCH_PER_ITEM), scratch, &[slot]);
    addresses[memory::STATICS] = statics;

    let arguments = [body, b.size(0), b.size(0), b.size(0)];
    run_item(module, launch, &b, (answers, addresses, items), arguments);
    b.ret(Some(b.size(1)));
    function
}

type State = ([Value; query::COUNT], [Value; memory::COUNT], Value);

fn run_item(module: &Module, launch: &Launch, b: &Builder, state: State, arguments: [Value; 4]) {
    let (answers, addresses, items) = state;
    let state = b.variable(items.ty().array(WORDS));
    let words = answers.into_iter().chain(addresses);
    for (index, value) in words.chain([items, b.size(0)]).enumerate() {
        b.store(value, word(b, state, index));
    }
    b.store(state, current(module, b));
    b.call(launch.item(module), &arguments);
    b.store(
        module.variable(NO_ITEM).expect("`current` made it"),
        current(module, b),
    );
}

/// Builds the entry point of a range kernel or single task that asks which work-item runs it, and
/// says how it runs. Each work-item is a work-group of its own, so its global id is its index.
pub fn lower_without_groups(module: &Module, launch: &Launch, sub_group_max_size: u32) -> String {
    let entry = launch.entry(module);
    let name = format!("{}.alone", launch.symbol);
    let function = function_like(module, entry, &name, entry.value_type());
    let [body, chunk] = function.parameters()[..] else {
        unreachable!("an entry point has two parameters")
    };
    let (b, chunk) = (Builder::at_end(function.append_block("")), Chunk(chunk));
    let mut addresses = [b.bytes(SCRATCH_PER_ITEM, 16); memory::COUNT];
    addresses[memory::LOCAL] = chunk.local_memory(&b);
    addresses[memory::STATICS] = launch.statics.allocate(&b);
    let count = chunk.global_size(&b, launch.dimensions);
    let (begin, end) = (chunk.begin(&b), chunk.end(&b));
    b.when(b.compare(Predicate::Ult, begin, end), || {
        b.repeat(begin, end, 1, |linear| {
            let row = b.binary(Opcode::UDiv, linear, count[0]);
            let [x, y, z] = [
                b.binary(Opcode::URem, linear, count[0]),
                b.binary(Opcode::URem, row, count[1]),
                b.binary(Opcode::UDiv, row, count[1]),
            ];
            let group = Group {
                id: [x, y, z],
                count,
                size: [b.size(1); 3],
                sub_group_max_size: b.size(sub_group_max_size.into()),
            };
            let answers = group.answers(&b, [b.size(0); 3]);
            let state = (answers, addresses, body.ty().zero());
            run_item(module, launch, &b, state, [body, x, y, z]);
            None
        });
    });
    b.ret(None);
    version::dispatch(module, launch, &[], Some(function));
    "runs one work-item at a time, as it asks which one is running".into()
}

/// Builds a call that waits until no work-item of the sub-group is in a deeper call, or at a lower
/// position. `shuffles` explains positions.
pub fn converge(module: &Module, b: &Builder, position: u32) {
    let function = library_function(module, CONVERGE, &[b.size(0).ty()]);
    b.call(function, &[b.size(position.into())]);
}

/// Builds a call that records that the work-item enters (1) or leaves (-1) a function that calls
/// [`converge`].
pub fn change_depth(module: &Module, b: &Builder, change: i64) {
    let function = library_function(module, CHANGE_DEPTH, &[b.size(0).ty()]);
    b.call(function, &[b.size(0).ty().const_int(-change << 32)]);
}

/// Gives bodies to the built-in functions that are still called.
pub fn define_builtins(module: &Module) {
    let context = module.context();
    let (pointer, size) = (context.pointer(0), context.int(64));
    for name in builtins::PER_ITEM
        .into_iter()
        .chain([CONVERGE, CHANGE_DEPTH])
    {
        let Some(function) = module.function(name) else {
            continue;
        };
        function.set_linkage(Linkage::Internal);
        function.set_metadata("dbg", None); // What describes a declaration cannot describe a body.
        let b = Builder::at_end(function.append_block(""));
        let state = b.load(pointer, current(module, &b));
        if name == builtins::QUERY || name == builtins::MEMORY {
            let first = if name == builtins::QUERY {
                0
            } else {
                ADDRESSES
            };
            let address = b.gep(pointer, word(&b, state, first), &function.parameters());
            b.ret(Some(b.load(function.value_type().parts()[0], address)));
            continue;
        }
        let items = b.load(pointer, word(&b, state, ITEMS));
        let wait = |name: &str, position: Option<Value>| {
            let linear = b.load(size, word(&b, state, query::LINEAR_ID));
            let arguments: Vec<_> = [items, linear].into_iter().chain(position).collect();
            let types: Vec<_> = arguments.iter().map(|value| value.ty()).collect();
            b.call(library_function(module, name, &types), &arguments);
            b.store(state, current(module, &b));
        };
        let depth = word(&b, state, DEPTH);
        let beyond_depth = || b.add(b.load(size, depth), function.parameters()[0]);
        b.when(
            b.compare(Predicate::Ne, items, pointer.zero()),
            || match name {
                builtins::GROUP_BARRIER => wait("oxsycl_work_items_barrier", None),
                builtins::SUB_GROUP_BARRIER => wait("oxsycl_work_items_sub_group_barrier", None),
                CONVERGE => wait("oxsycl_work_items_converge", Some(beyond_depth())),
                _ => _ = b.store(beyond_depth(), depth),
            },
        );
        b.ret(None);
    }
}
