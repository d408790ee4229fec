//! Inlines and simplifies each kernel before any loop is built around it, so that its barriers and
//! id queries end up in one function. It also places the kernel's static local memory.

use crate::builtins::{self, memory};
use crate::launch::Launch;
use crate::scratch::{SCRATCH_BUILTINS, lower_scratch_offsets};
use crate::shared_memory;
use crate::statics::Statics;
use oxsycl_ir::{Builder, Error, Module, Place, Result, TargetMachine, Value};
use std::collections::HashMap;
use std::sync::Once;

/// Four times LLVM's default. A call that is not inlined runs for one work-item at a time, and is
/// not compiled for the wider vector levels.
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
        // Probing makes a large frame touch the guard below the stack, instead of skipping past it.
        function.set_string_attribute("probe-stack", "inline-asm");
    }
    // LLVM 22 uses r11 to probe a large frame. Shrink-wrapping can move that code to a place where
    // r11 holds a live value, so it is turned off.
    static NO_SHRINK_WRAPPING: Once = Once::new();
    NO_SHRINK_WRAPPING.call_once(|| oxsycl_ir::set_options(&["-enable-shrink-wrap=false"]));
    if !builtins::calls_of(module, &builtins::STATIC_REQUESTS).is_empty() {
        place_statics(module, launches)?;
    }
    if !builtins::calls_of(module, &SCRATCH_BUILTINS).is_empty() {
        inline_callers(module, &SCRATCH_BUILTINS)?;
        let items = Vec::from_iter(launches.iter().map(|launch| launch.item(module)));
        lower_scratch_offsets(module, &items)?;
    }
    if level == 0 {
        return Ok(());
    }
    // A variable has no single place once work-items are interleaved, so only lines are kept.
    module.keep_only_source_lines()?;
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
    // The queries were called pure only to help simplification. On fibers they read the work-item's
    // state, so those attributes are removed again.
    for function in builtins::reaching(module, &pure)
        .into_iter()
        .chain(pure.iter().filter_map(|name| module.function(name)))
    {
        function.remove_attribute(Place::Function, "memory");
        function.remove_attribute(Place::Function, "speculatable");
    }
    Ok(())
}

fn inline_callers(module: &Module, names: &[&str]) -> Result<()> {
    builtins::reaching(module, names)
        .into_iter()
        .for_each(force_inline);
    module.run_passes("always-inline,globaldce", None)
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
        // If LLVM merged two calls of a barrier, it would join paths that only a test of the
        // work-item's id separates again.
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

/// Gives each `group_local_memory` and `work_group_static` of each kernel its own part of the
/// kernel's static memory.
fn place_statics(module: &Module, launches: &mut [Launch]) -> Result<()> {
    inline_callers(module, &builtins::STATIC_REQUESTS)?;
    let context = module.context();
    let area = module.declare(
        builtins::MEMORY,
        context.pointer(0).function(&[context.int(32)]),
    );
    let mut placed = HashMap::new();
    for launch in launches {
        let item = launch.item(module);
        let statics = placed.entry(item).or_insert_with(Statics::default);
        if !builtins::calls_in(item, builtins::GROUP_LOCAL).is_empty() {
            module.run_function_passes(item, "sroa,instsimplify", None)?;
        }
        let requests = builtins::STATIC_REQUESTS.map(|name| builtins::calls_in(item, name));
        let mut by_key = HashMap::new();
        for call in requests.concat() {
            let Some((size, align)) = call.operand(0).as_uint().zip(call.operand(1).as_uint())
            else {
                continue;
            };
            let mut add = || statics.add((size, align), launch.is_sanitized);
            let object = match call.arguments().get(2) {
                Some(key) => *by_key.entry(key.as_uint()).or_insert_with(add),
                None => add(),
            };
            let b = Builder::before(call);
            let base = b.call(area, &[context.int(32).const_int(memory::STATICS as i64)]);
            call.replace_uses_with(object.address(&b, base));
            call.erase();
        }
        let total = statics.size;
        if total > MAX_STATICS {
            return Err(Error(format!(
                "a kernel has {total} bytes of group_local_memory and work_group_static, and native_cpu allows {MAX_STATICS}: use less"
            )));
        }
        launch.statics = statics.clone();
    }
    if builtins::reaching(module, &builtins::STATIC_REQUESTS).is_empty() {
        return Ok(());
    }
    Err(Error("group_local_memory or work_group_static is used in a recursive or virtual function: use it in the kernel and pass the pointer".into()))
}

/// The native device's `local_mem_size`.
const MAX_STATICS: u64 = 256 << 10;
