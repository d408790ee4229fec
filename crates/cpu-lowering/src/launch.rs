//! Reads how each kernel is launched. The headers put a call of `__oxsycl_launch` in every entry
//! point, whose arguments give the work-item function, the kind of launch and its dimensions.

use crate::builtins::{self, LAUNCH};
use crate::statics::Statics;
use crate::{Kernel, SUB_GROUP_SIZES, sanitizer};
use oxsycl_ir::{Error, Linkage, Module, Place, Result, Value};

/// Ported GPU code often assumes 16 or 32, and 16 floats fill the widest vector.
const DEFAULT_SUB_GROUP_SIZE: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaunchShape {
    SingleTask,
    Range,
    Groups,
}

/// What is known at compile time about a kernel's launches. It refers to functions by name, because
/// passes over the module make handles stale.
#[derive(Clone, Debug)]
pub struct Launch {
    pub symbol: String,
    /// The instance of `hw::run_item`. Kernels that differ only in name share one.
    pub item_symbol: String,
    pub shape: LaunchShape,
    pub dimensions: usize,
    pub body_size: u64,
    /// The work-group size, if it is fixed, with the fastest dimension first.
    pub group_size: Option<[u64; 3]>,
    pub sub_group_size: u32,
    pub statics: Statics,
    /// Whether it was compiled with `-fsanitize=address`.
    pub is_sanitized: bool,
}

impl Launch {
    pub fn entry(&self, module: &Module) -> Value {
        module
            .function(&self.symbol)
            .expect("entry points are kept")
    }

    pub fn item(&self, module: &Module) -> Value {
        module
            .function(&self.item_symbol)
            .expect("work-item functions are kept")
    }
}

/// Reads each entry point and empties it. The work-item functions become external, so that passes
/// keep them and their signatures.
pub fn take_all(module: &Module, kernels: &[Kernel]) -> Result<Vec<Launch>> {
    let entries = builtins::reaching(module, &[LAUNCH]);
    let launches = kernels.iter().map(|kernel| {
        let marker = module.function(&kernel.symbol).and_then(|entry| find_marker(entry, &|f| entries.contains(&f)));
        marker.and_then(|marker| read(kernel, marker)).ok_or_else(|| {
            Error(format!("kernel '{}' was not compiled for native_cpu with these headers: compile its source file again", kernel.display_name))
        })
    });
    let launches = launches.collect::<Result<Vec<_>>>()?;
    for launch in &launches {
        let item = launch.item(module);
        item.leave_comdat();
        item.set_linkage(Linkage::External);
        item.remove_attribute(Place::Function, "noinline");
        if launch.body_size > 0 {
            item.add_attribute(Place::Parameter(0), "dereferenceable", launch.body_size);
        }
        // The entry point gets an empty body. Nothing refers to it, so as a mere declaration it
        // would be removed.
        let entry = launch.entry(module);
        entry.delete_body();
        oxsycl_ir::Builder::at_end(entry.append_block("")).ret(None);
        entry.add_attribute(Place::Function, "noinline", 0);
        entry.add_attribute(Place::Function, "optnone", 0);
    }
    Ok(launches)
}

fn find_marker(function: Value, leads_there: &dyn Fn(Value) -> bool) -> Option<Value> {
    function.instructions().into_iter().find_map(|call| {
        if builtins::is_call_of(call, LAUNCH) {
            return Some(call);
        }
        find_marker(call.callee().filter(|&f| leads_there(f))?, leads_there)
    })
}

fn read(kernel: &Kernel, marker: Value) -> Option<Launch> {
    let [item, shape, dimensions, body_size, one_item_groups] = marker.arguments()[..] else {
        return None;
    };
    let required = kernel.required_group_size.as_ref().map(|sizes| {
        std::array::from_fn(|d| sizes.iter().rev().nth(d).map_or(1, |&size| size as u64))
    });
    let possible = |sizes: &[u64; 3]| {
        let items = sizes
            .iter()
            .fold(1u64, |product, &size| product.saturating_mul(size));
        (1..=builtins::MAX_GROUP_SIZE).contains(&items)
    };
    let item = Some(item.strip_casts()).filter(|f| f.is_function())?;
    Some(Launch {
        symbol: kernel.symbol.clone(),
        item_symbol: item.name(),
        shape: *[
            LaunchShape::SingleTask,
            LaunchShape::Range,
            LaunchShape::Groups,
        ]
        .get(shape.as_uint()? as usize)?,
        dimensions: dimensions.as_uint()? as usize,
        body_size: body_size.as_uint()?,
        // A required size that cannot be met is ignored here, because the runtime refuses to launch
        // such a kernel.
        group_size: if one_item_groups.is_zero() {
            required.filter(possible)
        } else {
            Some([1; 3])
        },
        sub_group_size: kernel
            .required_sub_group_size
            .filter(|size| SUB_GROUP_SIZES.contains(size))
            .unwrap_or(DEFAULT_SUB_GROUP_SIZE),
        statics: Statics::default(),
        is_sanitized: sanitizer::covers(item),
    })
}
