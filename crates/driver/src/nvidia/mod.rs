//! Assembles PTX images into machine code when a program is linked, so that the GPU's driver has
//! nothing to compile.
//!
//! Every piece of machine code comes from the image's one PTX, which stays in the image for other
//! GPUs and for drivers that refuse the machine code. So a failure here costs only time at the
//! first launch, and is a warning.

mod directives;
mod local;
mod ptxas;
mod toolkit;

pub use local::local_gpus;
pub use toolkit::libdevice;

use crate::log;
use crate::options::SyclOptions;
use crate::tools::BuildTools;
use anyhow::Result;
use oxsycl_codegen::unit::Unit;
use oxsycl_codegen::{Image, NvidiaGpu, map_jobs};
use oxsycl_image::{Table, Target};
use ptxas::Ptxas;
use std::collections::BTreeSet;

const CONSEQUENCE: &str = "so the GPU's driver will compile the PTX at the first launch";

/// Adds machine code to the PTX images. Returns an image of the library's fill kernels to go with
/// them, if there is any machine code.
pub fn assemble(tools: &BuildTools, units: &[Unit], images: &mut [Image]) -> Result<Option<Image>> {
    let link = tools.options;
    let mut jobs = Vec::new();
    for image in images.iter_mut().filter(|it| is_ptx(it)) {
        let options = options_for(&image.table, units, link);
        limit_registers(image, &options);
        jobs.push((image, options));
    }
    if jobs.is_empty() {
        return Ok(None);
    }
    let named = units.iter().flat_map(|unit| &unit.assembly.gpus);
    let named = BTreeSet::from_iter(named.chain(&link.assembly.gpus).copied());
    let Some(program) = toolkit::ptxas(link)? else {
        if !named.is_empty() || jobs.iter().any(|(_, options)| !options.is_empty()) {
            log::warning(format!(
                "there is no ptxas, {CONSEQUENCE}; install the CUDA toolkit, and put ptxas on the \
                 path or pass --cuda-path=DIR"
            ));
        }
        return Ok(None);
    };
    let ptxas = Ptxas::new(program, tools.scratch, tools.cache);
    let gpus = usable_gpus(&ptxas, &named, units)?;
    if gpus.is_empty() {
        if named.is_empty() && jobs.iter().any(|(_, options)| !options.is_empty()) {
            log::warning("ptxas is not run, since no GPU is named; pass --offload-arch=sm_NN");
        }
        return Ok(None);
    }
    let all_options = BTreeSet::from_iter(jobs.iter().map(|(_, options)| options));
    for options in all_options.into_iter().filter(|it| !it.is_empty()) {
        ptxas.check_options(gpus[0], options)?;
    }
    let mut fills = Image {
        table: Table {
            target: Target::Ptx,
            ..Table::default()
        },
        code: oxsycl_image::fill::ptx().into_bytes(),
    };
    jobs.push((&mut fills, Vec::new()));
    let assembled = map_jobs(
        tools,
        "assembling PTX",
        &jobs,
        |(image, _)| image.code.len(),
        |(image, options)| assemble_one(&ptxas, image, &gpus, options),
    );
    for ((image, _), assembled) in jobs.into_iter().zip(assembled) {
        let Assembled { ptx, pieces, log } = assembled?;
        log::write(&log);
        image.code = ptx.into_bytes();
        for (gpu, code) in pieces {
            image.add_machine_code(gpu, &code);
        }
    }
    Ok(Some(fills))
}

/// For a source build, which gets no machine code: its GPU's driver compiles the PTX at once.
pub fn leave_to_driver(options: &[String], images: &mut [Image]) {
    for image in images.iter_mut().filter(|it| is_ptx(it)) {
        limit_registers(image, options);
    }
    if !options.is_empty() && directives::register_limit(options).is_none() {
        log::warning("ptxas is not run in a source build, so its options have no effect");
    }
}

fn is_ptx(image: &Image) -> bool {
    image.table.target == Target::Ptx
}

/// The limit goes into the PTX, since it decides how large a work-group can be and must therefore
/// also hold where the GPU's driver does the compiling.
fn limit_registers(image: &mut Image, options: &[String]) {
    if let Some(limit) = directives::register_limit(options) {
        let ptx = String::from_utf8_lossy(&image.code);
        image.code = directives::with_register_limit(&ptx, limit).into_bytes();
    }
}

/// The options of the units whose kernels the image holds, and then those of the link.
fn options_for(table: &Table, units: &[Unit], link: &SyclOptions) -> Vec<String> {
    let is_in_image = |unit: &&Unit| {
        let mut kernels = unit.parts.iter().flat_map(|part| &part.kernels);
        kernels.any(|kernel| {
            let wanted = &kernel.record;
            (table.kernels.iter()).any(|it| it.name == wanted.name && it.unit == wanted.unit)
        })
    };
    let with_options = units.iter().filter(|it| !it.assembly.options.is_empty());
    let own = with_options.filter(is_in_image).map(|unit| &unit.assembly);
    let mut lists = Vec::new();
    for assembly in own.chain([&link.assembly]) {
        lists.retain(|earlier| *earlier != assembly.options);
        lists.push(assembly.options.as_slice());
    }
    lists.concat()
}

/// The named GPUs, or else this machine's, as far as this ptxas can assemble the PTX for them.
fn usable_gpus(
    ptxas: &Ptxas,
    named: &BTreeSet<NvidiaGpu>,
    units: &[Unit],
) -> Result<Vec<NvidiaGpu>> {
    let target = units.iter().map(|unit| unit.gpu).max().unwrap_or_default();
    let wanted = match named.is_empty() {
        true => local_gpus().to_vec(),
        false => named.iter().copied().collect(),
    };
    // PTX with a suffix is assembled only for an architecture that has one too.
    let suited = |gpu: NvidiaGpu| match gpu.capability() == target.capability() {
        true => gpu.max(target),
        false => gpu,
    };
    let mut usable = Vec::new();
    for gpu in BTreeSet::from_iter(wanted.into_iter().map(suited)) {
        if !target.runs_on(gpu) {
            if !named.is_empty() {
                log::warning(format!(
                    "there is no code for {gpu}, since an object was compiled for {target}; name \
                     the same GPUs for every source"
                ));
            }
        } else if let Some(complaint) = ptxas.objection_to(gpu)? {
            log::warning(format!(
                "{} cannot build for {gpu}, {CONSEQUENCE}; use another CUDA toolkit\n{complaint}",
                ptxas.program.display()
            ));
        } else {
            usable.push(gpu);
        }
    }
    Ok(usable)
}

struct Assembled {
    ptx: String,
    pieces: Vec<(NvidiaGpu, Vec<u8>)>,
    /// What to tell the user. It waits, so that its order does not depend on that of the jobs.
    log: String,
}

fn assemble_one(
    ptxas: &Ptxas,
    image: &Image,
    gpus: &[NvidiaGpu],
    options: &[String],
) -> Result<Assembled> {
    let mut ptx = String::from_utf8_lossy(&image.code).into_owned();
    let (mut pieces, mut log) = (Vec::new(), String::new());
    for &gpu in gpus {
        let mut outcome = ptxas.assemble(&ptx, gpu, options)?;
        // Inline assembly may need a later version of PTX than the architecture does.
        if outcome.code.is_none()
            && pieces.is_empty()
            && let Some(raised) = directives::with_version_asked_for(&ptx, &outcome.log)
            && let again = ptxas.assemble(&raised, gpu, options)?
            && again.code.is_some()
        {
            (ptx, outcome) = (raised, again);
        }
        let Some(code) = outcome.code else {
            let complaint = outcome.log.trim_end();
            log += &log::warning_line(format!(
                "ptxas refuses an image for {gpu}, {CONSEQUENCE}\n{complaint}"
            ));
            continue;
        };
        pieces.push((gpu, code));
        // Its remarks are about generated code, and matter only to a user who tunes that.
        if !options.is_empty() {
            log += &outcome.log;
        }
    }
    Ok(Assembled { ptx, pieces, log })
}
