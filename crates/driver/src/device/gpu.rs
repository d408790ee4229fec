//! Builds the SPIR-V or PTX images of a program. It runs this folder's passes in order, optimises
//! the code, splits it into images and runs LLVM's code generator on each.

use super::{Build, Image, Program, function};
use super::{checks, library, local_memory, split, striding, variables, versions};
use super::{warp_masks, wrapper};
use crate::target::{NvidiaGpu, Target};
use crate::toolchain;
use anyhow::{Context, Result};
use oxsycl_cpu_lowering::{copy_written_functors, describe_functor_requests};
use oxsycl_image::Table;
use oxsycl_ir::{Module, Place, TargetMachine};

/// The extensions that the code generator may use. An image declares only those that it needs.
const SPIRV_EXTENSIONS: &str = "--spirv-ext=+SPV_EXT_shader_atomic_float_add,\
    +SPV_EXT_shader_atomic_float_min_max,+SPV_INTEL_function_pointers,\
    +SPV_EXT_relaxed_printf_string_address_space";

pub fn images(build: &Build, mut program: Program) -> Result<Vec<Image>> {
    let target = program.target;
    let gpu = program
        .units
        .iter()
        .map(|unit| unit.gpu)
        .max()
        .unwrap_or_default();
    library::supply(build, &program, gpu)?;
    local_memory::plan(&mut program);
    warp_masks::plan(&program.module);
    wrapper::wrap_all(&mut program);
    program.drop_unused()?;
    optimise(&mut program, gpu)?;
    checks::all_defined(&program, |name| match target {
        _ if variables::is_word(name) => true,
        Target::Spirv => name.contains("__spirv_"),
        _ => ["vprintf", "__assertfail", local_memory::PTX_ARRAY].contains(&name),
    })?;

    let tables = split::tables(&mut program, build.options.split);
    let mut pending = Vec::new();
    split::carve(program.module, &tables, &mut |module, table| {
        for name in &table.functions {
            function(module, name).set_string_attribute("referenced-indirectly", "");
        }
        let mut table = table.clone();
        variables::add_binder(module, target, &program.variables, &mut table);
        if target == Target::Spirv {
            super::spirv::keep_roundings(module);
        }
        let name = format!("{target}-{}.bc", pending.len());
        let (file, bitcode) = (build.scratch.join(&name), module.to_bitcode());
        toolchain::write(&file, &bitcode)?;
        build.dump(&name, &bitcode)?;
        pending.push((table, file));
        Ok(())
    })?;
    let mut images = Vec::new();
    for batch in pending.chunks(std::thread::available_parallelism()?.get()) {
        images.extend(toolchain::in_parallel(batch, |(table, file)| {
            let code =
                generate(build, target, gpu, file).with_context(|| failure(table, target))?;
            Ok(Image {
                table: table.clone(),
                code,
            })
        })?);
    }
    Ok(images)
}

fn failure(table: &Table, target: Target) -> String {
    let symbols: Vec<_> = table
        .kernels
        .iter()
        .map(|kernel| kernel.entry.symbol.as_str())
        .collect();
    format!(
        "LLVM cannot generate {target} code for the image of {:.400}. Link with \
         -fsycl-device-code-split=per_kernel to find the kernel, or leave the target out of \
         -fsycl-targets",
        symbols.join(", ")
    )
}

fn optimise(program: &mut Program, gpu: NvidiaGpu) -> Result<()> {
    let module = &program.module;
    let (machine, level) = match program.target {
        Target::Ptx => (
            TargetMachine::new(&module.triple(), &gpu.to_string(), gpu.isa_feature(), 3)?,
            3,
        ),
        // Level 2 is enough for SPIR-V, because the device's own compiler optimises it again.
        _ => (TargetMachine::new(&module.triple(), "", "", 2)?, 2),
    };
    inline_calls(module, program.target);
    let simplify = "always-inline,cgscc(inline,function(sroa,early-cse,simplifycfg)),globaldce";
    describe_functor_requests(module);
    oxsycl_cpu_lowering::make_barriers_affect_restrict(module)?;
    module.run_passes(simplify, Some(&machine))?;
    copy_written_functors(module)?;
    warp_masks::lower(program)?;
    local_memory::lower(program)?;
    let pipeline = format!("function(infer-address-spaces),default<O{level}>,strip");
    if program.target == Target::Ptx {
        versions::add(program)?;
        program.module.run_passes(&pipeline, Some(&machine))?;
        versions::drop_useless(program, &machine)?;
        return striding::lower(program, &machine);
    }
    super::printf::lower(module)?;
    // Without this, the device may not fuse a multiplication with an addition.
    module.add_named_metadata(
        "opencl.enable.FP_CONTRACT",
        module.context().metadata_node(&[]),
    );
    module.run_passes(&pipeline, Some(&machine))?;
    super::spirv::legalise(module)
}

/// Has nearly every call in SPIR-V inlined, because a call hides which address space a pointer is
/// in, and a GPU has no cheap stack. Frame pointers are dropped on both targets.
fn inline_calls(module: &Module, target: Target) {
    for function in module
        .functions()
        .into_iter()
        .filter(|function| !function.is_declaration())
    {
        function.remove_string_attribute("frame-pointer");
        if target == Target::Spirv && function.attribute(Place::Function, "noinline").is_none() {
            function.set_string_attribute("function-inline-threshold", "100000");
        }
    }
}

/// Runs the code generator. It gets a process of its own, because it aborts on code that it cannot
/// handle.
fn generate(
    build: &Build,
    target: Target,
    gpu: NvidiaGpu,
    bitcode: &std::path::Path,
) -> Result<Vec<u8>> {
    let output = bitcode.with_extension("out");
    let mut llc = build.toolchain.tool("llc");
    llc.env("LLVM_DISABLE_SYMBOLIZATION", "1")
        .arg(bitcode)
        .arg("-o")
        .arg(&output);
    match target {
        Target::Ptx => llc.args([
            "-O3",
            &format!("-mcpu={gpu}"),
            &format!("-mattr={}", gpu.isa_feature()),
        ]),
        _ => llc.args(["-O0", "-filetype=obj", SPIRV_EXTENSIONS]),
    };
    toolchain::run(&mut llc)?;
    let code = toolchain::read(&output)?;
    Ok(match target {
        Target::Ptx => super::ptx::narrow_stores(&String::from_utf8_lossy(&code)).into_bytes(),
        _ => super::printf::without_relaxed_extension(code),
    })
}
