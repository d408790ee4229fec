//! Wraps each entry point in the kernel that a GPU's driver launches. An entry point takes its
//! arguments by pointer, so the wrapper receives them as kernel parameters and passes their
//! addresses.

use super::graph::Graph;
use super::{Program, calls_of, function, local_memory, raw};
use crate::target::Target;
use crate::unit::Kernel;
use oxsycl_image::{Parameter, Signature};
use oxsycl_ir::{Builder, Context, Linkage, Module, Opcode, Place, Type, Value};

// LLVM's calling conventions.
pub const PTX_KERNEL: u32 = 71;
pub const SPIR_FUNCTION: u32 = 75;
pub const SPIR_KERNEL: u32 = 76;

/// The `this_work_item` queries call this function. It does nothing, and only marks their use.
const ASKS_FOR_WORK_ITEM: &str = "__oxsycl_asks_for_work_item";

pub const GLOBAL_SPACE: u32 = 1;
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

pub fn wrap_all(program: &mut Program) {
    launch_askers_exactly(program);
    for (kernel, _) in &program.kernels {
        wrap(&program.module, program.target, kernel);
    }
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

fn wrap(module: &Module, target: Target, kernel: &Kernel) {
    let (context, record) = (module.context(), &kernel.record.entry);
    let entry = function(module, kernel.symbol());
    entry.set_name("");
    entry.set_linkage(Linkage::Internal);
    entry.add_attribute(Place::Function, "alwaysinline", 0);

    let mut slots = own_slots(kernel);
    let own_count = slots.len();
    slots.extend(record.takes_bounds.then_some(BOUNDS));
    slots.extend(
        record
            .takes_local_base
            .then_some(Slot::Pointer(local_memory::SPACE)),
    );
    let wrapper = declare(module, target, kernel.symbol(), &slots);
    wrapper.copy_attributes(Place::Function, entry, Place::Function);
    wrapper.remove_attribute(Place::Function, "alwaysinline");
    require_sizes(wrapper, target, kernel);

    let builder = Builder::at_end(wrapper.append_block(""));
    let generic = entry.parameters()[0].ty();
    let to_generic = |pointer| builder.cast(Opcode::AddrSpaceCast, pointer, generic);
    let parameters = wrapper.parameters();
    let address = |index: usize| {
        to_generic(match slots[index] {
            // OpenCL does not promise more alignment than a parameter's type has.
            Slot::Bytes { size, alignment } if alignment > 8 && target == Target::Spirv => {
                let copy = builder.alloca(words(context, size, alignment));
                builder.memcpy(
                    copy,
                    parameters[index],
                    8,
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
    let body = if matches!(record.signature, Signature::List(_)) {
        let addresses = builder.alloca(generic.array(own_count.max(1) as u64));
        for index in 0..own_count {
            builder.store(address(index), builder.offset(addresses, 8 * index as i64));
        }
        to_generic(addresses)
    } else {
        address(0)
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
pub fn declare_with_words(module: &Module, target: Target, symbol: &str, count: usize) -> Value {
    let (size, alignment) = (8 * count, 8);
    declare(module, target, symbol, &[Slot::Bytes { size, alignment }])
}

fn declare(module: &Module, target: Target, symbol: &str, slots: &[Slot]) -> Value {
    let context = module.context();
    let types = slots.iter().map(|slot| match *slot {
        Slot::Bytes { .. } => context.pointer(0),
        Slot::Pointer(space) => context.pointer(space),
    });
    let kernel = module.add_function(symbol, context.void().function(&types.collect::<Vec<_>>()));
    kernel.set_calling_convention(if target == Target::Ptx {
        PTX_KERNEL
    } else {
        SPIR_KERNEL
    });
    for (index, &slot) in (0..).zip(slots) {
        let place = Place::Parameter(index);
        if matches!(slot, Slot::Pointer(local_memory::SPACE)) {
            // Without this attribute, a driver may align the local memory to only one byte.
            kernel.add_attribute(place, "align", local_memory::ALIGNMENT.into());
        }
        let Slot::Bytes { size, alignment } = slot else {
            continue;
        };
        kernel.add_type_attribute(place, "byval", words(context, size, alignment));
        if target == Target::Ptx {
            kernel.add_attribute(place, "align", alignment as u64);
            // Without this, taking the functor's address makes every thread copy it.
            raw::add_parameter_flag(kernel, index, "nvvm.grid_constant");
        } else {
            kernel.add_attribute(place, "align", alignment.min(8) as u64);
        }
    }
    kernel
}

/// Lets the device's compiler rely on the sizes that the runtime enforces.
fn require_sizes(wrapper: Value, target: Target, kernel: &Kernel) {
    if let Some(sizes) = kernel
        .record
        .required_group_size
        .as_ref()
        .filter(|_| kernel.nd_range && !kernel.has_logical_size)
        // No device takes a larger size, so the runtime refuses that kernel.
        .filter(|sizes| sizes.iter().all(|&size| i32::try_from(size).is_ok()))
    {
        let [x, y, z] = std::array::from_fn(|d| sizes.iter().rev().nth(d).copied().unwrap_or(1));
        match target {
            Target::Ptx => wrapper.set_string_attribute("nvvm.reqntid", &format!("{x},{y},{z}")),
            _ => raw::set_numbers(wrapper, "reqd_work_group_size", &[x, y, z]),
        }
    }
    if let (Target::Spirv, Some(size)) = (target, kernel.record.required_sub_group_size) {
        raw::set_numbers(wrapper, "intel_reqd_sub_group_size", &[size as usize]);
    }
}
