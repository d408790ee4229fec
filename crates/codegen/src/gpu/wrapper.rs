//! Wraps each entry point in the kernel that a GPU's driver launches. An entry point takes its
//! arguments by pointer, so the wrapper receives them as kernel parameters and passes their
//! addresses. Arguments that are too large for that are *spilled*: the library copies them to device
//! memory, and the kernel reads them there.

use super::{Gpu, local_memory};
use crate::common::{GLOBAL_SPACE, LOCAL_SPACE};
use crate::graph::Graph;
use crate::program::Program;
use crate::symbols::{calls_of, function};
use crate::unit::Kernel;
use oxsycl_image::{Entry, Parameter, Signature, Spill};
use oxsycl_ir::{
    Builder, CloneMap, Context, Linkage, Module, Opcode, Place, Type, Value, clone_blocks,
};

/// The `this_work_item` queries call this function. It does nothing, and only marks their use.
const ASKS_FOR_WORK_ITEM: &str = "__oxsycl_asks_for_work_item";

const BOUNDS: Slot = Slot::Bytes {
    size: 48,
    alignment: 8,
};

#[derive(Clone, Copy)]
enum Slot {
    /// Bytes that are passed by value as a struct. The kernel may read them as any type.
    Bytes {
        size: usize,
        alignment: usize,
    },
    Pointer(u32),
}

pub fn wrap_all(program: &mut Program, gpu: &dyn Gpu) {
    launch_askers_exactly(program);
    for (kernel, _) in &mut program.kernels {
        let slots = [own_slots(kernel), trailing_slots(&kernel.record.entry)].concat();
        let entry = &mut kernel.record.entry;
        let spill = (entry.signature.spill()).filter(|_| size_of(&slots) > gpu.parameter_room());
        entry.spills = spill.is_some();
        wrap(&program.module, gpu, kernel, spill);
    }
}

/// How many bytes the parameters take, with the padding between them.
fn size_of(slots: &[Slot]) -> usize {
    slots.iter().fold(0, |end, slot| match *slot {
        Slot::Bytes { size, alignment } => end.next_multiple_of(alignment) + size,
        Slot::Pointer(_) => end.next_multiple_of(8) + 8,
    })
}

/// Takes the bounds away from `range` kernels that ask for their ids or their sub-group, so that
/// the hardware runs exactly their range. A launch with bounds may be rounded up, split, or given
/// fewer threads than work-items, and such a kernel would notice that.
fn launch_askers_exactly(program: &mut Program) {
    let module = &program.module;
    let Some(query) = module.function(ASKS_FOR_WORK_ITEM) else {
        return;
    };
    let graph = Graph::new(module);
    let callable = program.functions.iter().map(|name| function(module, name));
    let is_called_indirectly = graph
        .reach(callable.chain(graph.address_taken()))
        .contains(&query);
    for (kernel, _) in &mut program.kernels {
        let reached = graph.reach([function(module, kernel.symbol())]);
        if reached.contains(&query) || is_called_indirectly && graph.calls_indirectly(&reached) {
            kernel.record.entry.takes_bounds = false;
        }
    }
    calls_of(query).into_iter().for_each(Value::erase);
}

fn wrap(module: &Module, gpu: &dyn Gpu, kernel: &Kernel, spill: Option<Spill>) {
    let (context, record) = (module.context(), &kernel.record.entry);
    let entry = function(module, kernel.symbol());
    entry.set_name("");
    entry.set_linkage(Linkage::Internal);
    entry.add_attribute(Place::Function, "alwaysinline", 0);

    let mut slots = match spill {
        Some(_) => vec![Slot::Pointer(GLOBAL_SPACE)],
        None => own_slots(kernel),
    };
    let own_count = slots.len();
    slots.extend(trailing_slots(record));
    let wrapper = declare(module, gpu, kernel.symbol(), &slots);
    wrapper.copy_attributes(Place::Function, entry, Place::Function);
    wrapper.remove_attribute(Place::Function, "alwaysinline");
    require_sizes(wrapper, gpu, kernel);
    if let Some(spill) = &spill {
        describe_spill(wrapper, spill);
    }

    let builder = Builder::at_end(wrapper.append_block(""));
    let generic = entry.parameters()[0].ty();
    let to_generic = |pointer| builder.cast(Opcode::AddrSpaceCast, pointer, generic);
    let parameters = wrapper.parameters();
    let address = |index: usize| {
        to_generic(match slots[index] {
            Slot::Bytes { size, alignment } if alignment > gpu.parameter_alignment(alignment) => {
                let copy = builder.alloca(words(context, size, alignment));
                builder.memcpy(
                    copy,
                    parameters[index],
                    gpu.parameter_alignment(alignment) as u32,
                    context.int(64).const_int(size as i64),
                );
                copy.set_alignment(alignment as u32)
            }
            Slot::Bytes { .. } => parameters[index],
            Slot::Pointer(_) => {
                let copy = builder.alloca(generic);
                builder.store(to_generic(parameters[index]), copy);
                copy
            }
        })
    };
    let argument = |index: usize| match &spill {
        Some(spill) => to_generic(builder.offset(parameters[0], spill.places[index].start as i64)),
        None => address(index),
    };
    let body = if let Signature::List(list) = &record.signature {
        let addresses = builder.alloca(generic.array(list.len().max(1) as u64));
        for index in 0..list.len() {
            builder.store(argument(index), builder.offset(addresses, 8 * index as i64));
        }
        to_generic(addresses)
    } else {
        argument(0)
    };
    // The entry point always takes a reference to bounds, though only range kernels read them.
    let bounds = match record.takes_bounds {
        true => address(own_count),
        false => {
            let everything = builder.alloca(words(context, 48, 8));
            for (index, word) in (0..).zip([0, 0, 0, -1, -1, -1]) {
                let word = context.int(64).const_int(word);
                builder.store(word, builder.offset(everything, 8 * index));
            }
            to_generic(everything)
        }
    };
    builder.call(entry, &[body, bounds]);
    builder.ret(None);
}

/// Tells LLVM that nothing changes spilled arguments, so that it treats them like parameters.
fn describe_spill(wrapper: Value, spill: &Spill) {
    for (name, value) in [
        ("noalias", 0),
        ("readonly", 0),
        ("align", spill.alignment),
        ("dereferenceable", spill.size),
    ] {
        wrapper.add_attribute(Place::Parameter(0), name, value as u64);
    }
}

/// Replaces a wrapped kernel with a copy that also takes a failure word. Returns the copy and that
/// parameter.
pub fn add_failure_word(module: &Module, gpu: &dyn Gpu, kernel: &Kernel) -> (Value, Value) {
    let (context, old) = (module.context(), function(module, kernel.symbol()));
    let mut types = old.value_type().parts().split_off(1);
    let position = types.len() - trailing_slots(&kernel.record.entry).len();
    types.insert(position, context.pointer(GLOBAL_SPACE));
    old.set_name("");
    let new = module.add_function(kernel.symbol(), context.void().function(&types));
    new.set_calling_convention(gpu.kernel_convention());
    new.copy_attributes(Place::Function, old, Place::Function);
    require_sizes(new, gpu, kernel);

    let (mut map, parameters) = (CloneMap::default(), new.parameters());
    for (from, parameter) in old.parameters().into_iter().enumerate() {
        let to = from + usize::from(from >= position);
        new.copy_attributes(
            Place::Parameter(to as u32),
            old,
            Place::Parameter(from as u32),
        );
        map.values.insert(parameter, parameters[to]);
    }
    clone_blocks(&old.blocks(), new, &mut map);
    old.erase();
    (new, parameters[position])
}

/// The parameters that follow the kernel's own.
fn trailing_slots(entry: &Entry) -> Vec<Slot> {
    let bounds = entry.takes_bounds.then_some(BOUNDS);
    let local_base = entry.takes_local_base.then_some(Slot::Pointer(LOCAL_SPACE));
    bounds.into_iter().chain(local_base).collect()
}

fn own_slots(kernel: &Kernel) -> Vec<Slot> {
    match &kernel.record.entry.signature {
        &Signature::Object { size, alignment } => vec![Slot::Bytes { size, alignment }],
        Signature::List(parameters) => (parameters.iter().zip(&kernel.alignments))
            .map(|(parameter, &alignment)| match *parameter {
                Parameter::Value { size } => Slot::Bytes { size, alignment },
                _ => Slot::Pointer(GLOBAL_SPACE),
            })
            .collect(),
        Signature::Unknown => Vec::new(),
    }
}

fn words(context: Context, size: usize, alignment: usize) -> Type {
    let word = alignment.min(8);
    context.structure(
        &[context.int(8 * word as u32).array((size / word) as u64)],
        false,
    )
}

/// Declares a kernel that takes one object of `count` 64-bit words.
pub fn declare_with_words(module: &Module, gpu: &dyn Gpu, symbol: &str, count: usize) -> Value {
    let (size, alignment) = (8 * count, 8);
    declare(module, gpu, symbol, &[Slot::Bytes { size, alignment }])
}

fn declare(module: &Module, gpu: &dyn Gpu, symbol: &str, slots: &[Slot]) -> Value {
    let context = module.context();
    let types = slots.iter().map(|slot| match *slot {
        Slot::Bytes { .. } => context.pointer(0),
        Slot::Pointer(space) => context.pointer(space),
    });
    let kernel = module.add_function(symbol, context.void().function(&types.collect::<Vec<_>>()));
    kernel.set_calling_convention(gpu.kernel_convention());
    for (index, &slot) in (0..).zip(slots) {
        let place = Place::Parameter(index);
        if matches!(slot, Slot::Pointer(LOCAL_SPACE)) {
            // Without this attribute, a driver may align the local memory to only one byte.
            kernel.add_attribute(place, "align", local_memory::ALIGNMENT.into());
        }
        let Slot::Bytes { size, alignment } = slot else {
            continue;
        };
        kernel.add_type_attribute(place, "byval", words(context, size, alignment));
        kernel.add_attribute(place, "align", gpu.parameter_alignment(alignment) as u64);
        gpu.describe_object_parameter(kernel, index);
    }
    kernel
}

/// Lets the device's compiler rely on the sizes that the runtime enforces.
fn require_sizes(wrapper: Value, gpu: &dyn Gpu, kernel: &Kernel) {
    if let Some(sizes) = kernel
        .record
        .required_group_size
        .as_ref()
        .filter(|_| kernel.nd_range && !kernel.has_logical_size)
        // No device takes a larger size, so the runtime refuses that kernel.
        .filter(|sizes| sizes.iter().all(|&size| i32::try_from(size).is_ok()))
    {
        let sizes = std::array::from_fn(|d| sizes.iter().rev().nth(d).copied().unwrap_or(1));
        gpu.require_group_size(wrapper, sizes);
    }
    if let Some(size) = kernel.record.required_sub_group_size {
        gpu.require_sub_group_size(wrapper, size);
    }
}
