//! Brings each kernel into one simplified function, before any loop is built around it.

use crate::builtins::{self, memory};
use crate::launch::Launch;
use crate::shared_memory;
use oxsycl_ir::{Builder, Error, Module, Place, Result, TargetMachine, Value};
use std::collections::HashMap;
use std::sync::Once;

/// Four times LLVM's own. A call that stays runs one work-item at a time, and without wide vectors.
const INLINE_THRESHOLD: &str = "1000";

pub fn inline_and_simplify(
    module: &Module,
    launches: &mut [Launch],
    level: u8,
    machine: &TargetMachine,
) -> Result<()> {
    for function in module
        .functions()
        .into_iter()
        .filter(|f| !f.is_declaration())
    {
        // A large frame must meet the guard page of a fiber's stack, not jump over it.
        function.set_string_attribute("probe-stack", "inline-asm");
    }
    // LLVM 22 probes a large frame with r11, which may be live once a prologue has been moved down.
    static NO_SHRINK_WRAPPING: Once = Once::new();
    NO_SHRINK_WRAPPING.call_once(|| oxsycl_ir::set_options(&["-enable-shrink-wrap=false"]));
    if module.function(builtins::GROUP_LOCAL).is_some() {
        place_statics(module, launches)?;
    }
    if level == 0 {
        return Ok(());
    }
    // Copies of a kernel's code cannot share its source locations.
    module.strip_debug_info();
    keep_only_barriers_convergent(module);
    for function in module
        .functions()
        .into_iter()
        .filter(|f| !f.is_declaration())
    {
        function.set_string_attribute("function-inline-threshold", INLINE_THRESHOLD);
    }
    builtins::reaching(module, &builtins::PER_ITEM)
        .into_iter()
        .for_each(force_inline);
    shared_memory::keep_loads_behind_their_tests(module, launches);
    shared_memory::make_barriers_affect_restrict(module)?;
    let pure = [builtins::QUERY, builtins::MEMORY];
    for function in pure.iter().filter_map(|name| module.function(name)) {
        for attribute in ["memory", "willreturn", "nosync", "speculatable"] {
            function.add_attribute(Place::Function, attribute, 0);
        }
    }
    module.run_passes(
        &format!("thinlto-pre-link<O{}>", level.min(2)),
        Some(machine),
    )?;
    // On fibers they do read memory.
    for function in builtins::reaching(module, &pure)
        .into_iter()
        .chain(pure.iter().filter_map(|name| module.function(name)))
    {
        function.remove_attribute(Place::Function, "memory");
        function.remove_attribute(Place::Function, "speculatable");
    }
    Ok(())
}

fn force_inline(function: Value) {
    function.remove_attribute(Place::Function, "optnone");
    function.remove_attribute(Place::Function, "noinline");
    function.add_attribute(Place::Function, "alwaysinline", 0);
    for call in function.users().into_iter().filter(|user| user.is_call()) {
        call.remove_attribute(Place::Function, "noinline");
    }
}

/// Clang makes every device function convergent, which holds back most loop transformations.
fn keep_only_barriers_convergent(module: &Module) {
    let barriers = [builtins::GROUP_BARRIER, builtins::SUB_GROUP_BARRIER];
    let mut keep = builtins::reaching(module, &barriers);
    for barrier in barriers.iter().filter_map(|name| module.function(name)) {
        barrier.add_attribute(Place::Function, "convergent", 0);
        // Merging two barriers' tails would join paths that only one work-item id tells apart.
        barrier.add_attribute(Place::Function, "nomerge", 0);
        keep.insert(barrier);
    }
    for function in module.functions().into_iter().filter(|f| !keep.contains(f)) {
        function.remove_attribute(Place::Function, "convergent");
        for call in function
            .users()
            .into_iter()
            .filter(|user| user.callee() == Some(function))
        {
            call.remove_attribute(Place::Function, "convergent");
        }
    }
}

/// Gives each `group_local_memory` of each kernel its own part of the kernel's static memory.
fn place_statics(module: &Module, launches: &mut [Launch]) -> Result<()> {
    builtins::reaching(module, &[builtins::GROUP_LOCAL])
        .into_iter()
        .for_each(force_inline);
    module.run_passes("always-inline,globaldce", None)?;
    let context = module.context();
    let area = module.declare(
        builtins::MEMORY,
        context.pointer(0).function(&[context.int(32)]),
    );
    let mut placed = HashMap::new();
    for launch in launches {
        let item = launch.item(module);
        let (total, alignment) = placed.entry(item).or_insert((0u64, 1u32));
        if !builtins::calls_in(item, builtins::GROUP_LOCAL).is_empty() {
            module.run_function_passes(item, "sroa,instsimplify", None)?;
        }
        for call in builtins::calls_in(item, builtins::GROUP_LOCAL) {
            let Some((size, align)) = call.operand(0).as_uint().zip(call.operand(1).as_uint())
            else {
                continue;
            };
            let offset = total.next_multiple_of(align.max(1));
            (*total, *alignment) = (offset + size, (*alignment).max(align as u32));
            let b = Builder::before(call);
            let base = b.call(area, &[context.int(32).const_int(memory::STATICS as i64)]);
            call.replace_uses_with(b.offset(base, offset as i64));
            call.erase();
        }
        if *total > MAX_STATICS {
            return Err(Error(format!(
                "a kernel has {total} bytes of group_local_memory, and native_cpu allows {MAX_STATICS}: use less"
            )));
        }
        launch.statics = (*total, *alignment);
    }
    if builtins::reaching(module, &[builtins::GROUP_LOCAL]).is_empty() {
        return Ok(());
    }
    Err(Error("group_local_memory is called in a recursive or virtual function: call it in the kernel and pass the pointer".into()))
}

/// The device's `local_mem_size`.
const MAX_STATICS: u64 = 256 << 10;
