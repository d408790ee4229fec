//! Runs each pass on its fixture. `oxsycl_ir_check` describes the format.
//!
//! A pass over one function gets `@f`, whose first parameter is the work-item's index. A pass over a
//! kernel gets the entry point `@kernel`, and its settings are string attributes of `@item`.

use crate::analysis::{Analysis, Shape, is_reducible};
use crate::builtins::GROUP_BARRIER;
use crate::launch::{self, Launch};
use crate::version::Level;
use crate::{
    Kernel, Libmvec, Options, interleave, math, normalise, prepare, range, shuffles, split, widen,
};
use anyhow::{Context, Result, anyhow};
use oxsycl_ir::{Module, TargetMachine, Value};
use oxsycl_ir_check::check;

const SEEDS: [(usize, Shape); 1] = [(0, Shape::ALIGNED)];
const WIDTH: u32 = 8;

fn function(module: &Module) -> Result<Value> {
    module.function("f").context("the case has no @f")
}

fn setting(module: &Module, key: &str) -> Option<u32> {
    module.function("item")?.string_attribute(key)?.parse().ok()
}

fn level(module: &Module) -> u8 {
    setting(module, "level").unwrap_or(2) as u8
}

fn kernel(module: &Module) -> Kernel {
    Kernel {
        symbol: "kernel".to_owned(),
        display_name: "K".to_owned(),
        required_group_size: setting(module, "group-size").map(|size| vec![size as usize]),
        ..Default::default()
    }
}

fn take_launch(module: &Module) -> Result<Launch> {
    Ok(launch::take_all(module, &[kernel(module)])?.remove(0))
}

/// The work function, named `@work`. The work-item function goes, so that checks cannot match it.
fn work(module: &Module) -> Result<(Launch, Value)> {
    let launch = take_launch(module)?;
    let work = split::work_function(module, &launch)?;
    work.set_name("work");
    launch.item(module).erase();
    Ok((launch, work))
}

#[test]
fn only_functors_that_may_be_written_are_copied() {
    check("functor", |module| {
        crate::describe_functor_requests(module);
        crate::copy_written_functors(module)?;
        Ok(String::new())
    });
}

#[test]
fn shifts_of_wide_products_hide_their_distance() {
    check("products", |module| {
        crate::products::hide_shift_distances(module);
        Ok(String::new())
    });
}

#[test]
fn counters_get_their_own_width() {
    check("counters", |module| {
        crate::counters::narrow(module)?;
        Ok(String::new())
    });
}

#[test]
fn barriers_may_change_restrict_memory() {
    check("restrict", |module| {
        crate::make_barriers_affect_restrict(module)?;
        Ok(String::new())
    });
}

#[test]
fn kernels_are_inlined_and_given_static_memory() {
    check("prepare", |module| {
        let mut launches = [take_launch(module)?];
        let machine = TargetMachine::new(&module.triple(), "x86-64", "", 2)?;
        prepare::inline_and_simplify(module, &mut launches, level(module), &machine)?;
        let statics = &launches[0].statics;
        Ok(format!("statics {:?}", (statics.size, statics.alignment)))
    });
}

#[test]
fn control_flow_gets_its_normal_form() {
    check("analysis/normalise", |module| {
        let function = function(module)?;
        let before = is_reducible(function);
        normalise(module, function)?;
        Ok(format!(
            "reducible: {before}, then {}",
            is_reducible(function)
        ))
    });
}

#[test]
fn values_get_shapes_that_hold_in_every_lane() {
    check("analysis/shapes", |module| {
        let function = function(module)?;
        normalise(module, function)?;
        let mut analysis = Analysis::new(module, function, &SEEDS, WIDTH).context("no analysis")?;
        let mut values = function.instructions();
        values.retain(|value| !value.name().is_empty());
        let note = |&value: &Value| match analysis.shape(value).stride() {
            Some(stride) => format!("{}: stride {stride}\n", value.name()),
            None => format!("{}: varying\n", value.name()),
        };
        let notes = values.iter().map(note).collect();
        values.retain(|&value| matches!(analysis.shape(value), Shape::Linear(_)));
        analysis.make_exact(values);
        Ok(notes)
    });
}

#[test]
fn functions_are_vectorised_across_work_items() {
    for name in ["widen/memory", "widen/control", "widen/operations"] {
        check(name, |module| {
            module.run_passes("always-inline,globaldce", None)?;
            math::offer_vector_forms(module, Libmvec::Whole);
            let source = function(module)?;
            widen::prepare(module, source)?;
            let shuffle_area = source
                .parameters()
                .iter()
                .position(|p| p.name() == "scratch");
            let target = widen::Target {
                level: Level::Avx2,
                width: WIDTH,
                seeds: &SEEDS,
                small_areas: &Vec::from_iter(shuffle_area),
                shuffle_area,
            };
            let plan = widen::Plan::new(module, source, target).map_err(|why| anyhow!(why))?;
            plan.build()?;
            source.erase();
            Ok(format!("pays: {}", plan.estimate().pays()))
        });
    }
}

#[test]
fn the_work_function_takes_its_ids_as_parameters() {
    check("split/work", |module| {
        let (_, work) = work(module)?;
        split::separate_prologues(module, work)?;
        Ok(String::new())
    });
}

#[test]
fn kernels_are_cut_at_their_barriers() {
    check("split/regions", |module| {
        let (_, work) = work(module)?;
        let split = split::split(module, work, &[GROUP_BARRIER], WIDTH)?.context("not split")?;
        work.erase();
        let (own, shared) = (split.per_item_values, split.shared_values.len());
        let mut notes = format!("{own} for each item, {shared} for the group\n");
        for region in &split.regions {
            notes += &format!("exits {:?}, once {}\n", region.exits, region.runs_once);
        }
        Ok(notes)
    });
}

#[test]
fn partial_shuffles_get_places_to_meet() {
    check("shuffles", |module| {
        shuffles::mark_barriers(module);
        shuffles::drop_starts(module);
        let (launch, work) = work(module)?;
        let is_partial = shuffles::may_be_partial(module, &launch, work)?;
        if is_partial {
            shuffles::add_barriers(module, work)?;
        }
        Ok(format!("partial: {is_partial}"))
    });
}

#[test]
fn range_kernels_become_loops_for_each_level() {
    check("range", |module| {
        math::offer_vector_forms(module, Libmvec::Whole);
        Ok(range::lower(module, &take_launch(module)?, level(module))?)
    });
}

#[test]
fn group_kernels_become_loops_or_else_fibers() {
    check("groups", |module| {
        let (mut kernels, opt_level) = ([kernel(module)], level(module));
        crate::lower(
            module,
            &mut kernels,
            &Options {
                opt_level,
                libmvec: Libmvec::Whole,
            },
        )?;
        Ok(kernels[0].remark.clone())
    });
}

#[test]
fn math_functions_get_vector_forms() {
    check("math", |module| {
        let compute = module.function("compute").context("no @compute")?;
        let libmvec = match compute.string_attribute("libmvec").as_deref() {
            Some("absent") => Libmvec::Absent,
            Some("first") => Libmvec::First,
            _ => Libmvec::Whole,
        };
        let options = Options {
            opt_level: 2,
            libmvec,
        };
        crate::lower(module, &mut [kernel(module)], &options)?;
        Ok(String::new())
    });
}

#[test]
fn private_arrays_are_interleaved() {
    check("interleave", |module| {
        let function = function(module)?;
        let array = function.instructions()[0];
        interleave::prepare(module, function, u64::MAX);
        let size = interleave::element_size(array);
        if size.is_some() {
            interleave::spread(array, WIDTH.into());
        }
        Ok(format!("element size: {size:?}"))
    });
}
