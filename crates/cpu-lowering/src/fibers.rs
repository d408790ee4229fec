//! The path that needs no transformation: the library runs each work-item on a fiber, and the
//! built-in functions find the caller through a thread-local pointer.

use crate::builtins::{self, MAX_GROUP_SIZE, SCRATCH_PER_ITEM, memory, query};
use crate::chunk::{Chunk, Group, load_size, sub_group_start};
use crate::emit::{Emit, function_like};
use crate::launch::Launch;
use oxsycl_ir::{Builder, Linkage, Module, Type, Value};

// A work-item's state is an array of words: answers, addresses, and its `oxsycl_work_items`.
const ADDRESSES: usize = query::COUNT;
const ITEMS: usize = ADDRESSES + memory::COUNT;

const NO_ITEM: &str = "oxsycl.no_item";

fn word(b: &Builder, state: Value, index: usize) -> Value {
    b.offset(state, 8 * index as i64)
}

/// The address of this thread's pointer to the state of the running work-item. Outside an
/// `nd_range` kernel, that is all zeros.
fn current(module: &Module, b: &Builder) -> Value {
    const NAME: &str = "oxsycl.current_item";
    let pointer = b.context().pointer(0);
    let variable = module.variable(NAME).unwrap_or_else(|| {
        let variable = module.add_variable(NAME, pointer, 0);
        variable
            .set_initializer(module.add_constant(NO_ITEM, pointer.array(ITEMS as u64 + 1).zero()));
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
    let statics = b.bytes(launch.statics.0, launch.statics.1);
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

/// An `oxsycl_work_items_fn`. The offsets are those of `WorkItems` in `src/abi/native.rs`.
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

    let state = b.variable(pointer.array(ITEMS as u64 + 1));
    for (index, value) in answers
        .into_iter()
        .chain(addresses)
        .chain([items])
        .enumerate()
    {
        b.store(value, word(&b, state, index));
    }
    b.store(state, current(module, &b));
    b.call(
        launch.item(module),
        &[body, b.size(0), b.size(0), b.size(0)],
    );
    b.store(
        module.variable(NO_ITEM).expect("`current` made it"),
        current(module, &b),
    );
    b.ret(Some(b.size(1)));
    function
}

/// Gives bodies to the built-in functions that are still called.
pub fn define_builtins(module: &Module) {
    let context = module.context();
    let pointer = context.pointer(0);
    for name in builtins::PER_ITEM {
        let Some(function) = module.function(name) else {
            continue;
        };
        function.set_linkage(Linkage::Internal);
        function.set_metadata("dbg", None); // What describes a declaration cannot describe a body.
        let b = Builder::at_end(function.append_block(""));
        let state = b.load(pointer, current(module, &b));
        let lookup = |first: usize| {
            let address = b.gep(pointer, word(&b, state, first), &function.parameters());
            b.ret(Some(b.load(function.value_type().parts()[0], address)));
        };
        let wait = |name: &str| {
            let barrier = library_function(module, name, &[pointer, context.int(64)]);
            let linear = b.load(context.int(64), word(&b, state, query::LINEAR_ID));
            b.call(barrier, &[b.load(pointer, word(&b, state, ITEMS)), linear]);
            b.store(state, current(module, &b));
            b.ret(None);
        };
        match name {
            builtins::QUERY => lookup(0),
            builtins::MEMORY => lookup(ADDRESSES),
            builtins::GROUP_BARRIER => wait("oxsycl_work_items_barrier"),
            _ => wait("oxsycl_work_items_sub_group_barrier"),
        }
    }
}
