//! Changing the nodes of a graph, and passing the changes on to an executable graph.

use super::args::{required, slice};
use super::entry::entry;
use super::handle::{
    borrow, oxsycl_dynamic_parameter, oxsycl_error, oxsycl_executable_graph, oxsycl_graph,
    oxsycl_handler, put, with_handler,
};
use super::handler::kernel::argument;
use crate::queue::DynamicParameter;
use std::ffi::c_void;

/// Gives a kernel node another range, of the same `dimensions`. `local` counts only for a kernel with
/// work-groups. If it is null, the library chooses their size. Since 1.1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_graph_set_node_range(
    graph: *const oxsycl_graph,
    node: usize,
    dimensions: u32,
    global: *const usize,
    local: *const usize,
) -> *mut oxsycl_error {
    entry(|| {
        let sizes = |sizes, name| slice(sizes, dimensions as usize, name);
        let local = (!local.is_null())
            .then(|| sizes(local, "local"))
            .transpose()?;
        borrow(graph)?.set_range(node, sizes(global, "global")?, local)
    })
}

/// Makes a parameter with a first value, which is given as to `oxsycl_handler_set_argument`. It
/// cannot be `LOCAL`. Since 1.1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_dynamic_parameter_create(
    kind: u32,
    value: *const c_void,
    size: usize,
    parameter: Option<&mut *mut oxsycl_dynamic_parameter>,
) -> *mut oxsycl_error {
    entry(|| {
        put(parameter, "parameter", || {
            DynamicParameter::new(argument(kind, value, size)?)
        })
    })
}

/// Gives the parameter another value of the same kind and size, in every node that takes it.
/// Since 1.1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_dynamic_parameter_set(
    parameter: *const oxsycl_dynamic_parameter,
    kind: u32,
    value: *const c_void,
    size: usize,
) -> *mut oxsycl_error {
    entry(|| borrow(parameter)?.set(argument(kind, value, size)?))
}

/// Sets an argument that follows the parameter. The handler's queue must be recording. Since 1.1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_handler_set_dynamic_argument(
    handler: *mut oxsycl_handler,
    index: usize,
    parameter: *const oxsycl_dynamic_parameter,
) -> *mut oxsycl_error {
    with_handler(handler, |handler| {
        let parameter = borrow(parameter)?;
        // SAFETY: the header requires the memory to stay valid until the command completes.
        unsafe { handler.set_dynamic_argument(index, &parameter) }
    })
}

/// Makes a set of alternatives for `graph`. Record them as the nodes of the result, which must be all
/// kernels or all host tasks. They may depend on nodes of `graph`. The first is active. Since 1.1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_graph_create_alternatives(
    graph: *const oxsycl_graph,
    alternatives: Option<&mut *mut oxsycl_graph>,
) -> *mut oxsycl_error {
    entry(|| {
        put(alternatives, "alternatives", || {
            borrow(graph)?.new_alternatives()
        })
    })
}

/// Adds a node that stands for the active one of the alternatives. They must all depend on the same
/// nodes. Since 1.1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_graph_add_alternatives(
    graph: *const oxsycl_graph,
    alternatives: *const oxsycl_graph,
    node: Option<&mut usize>,
) -> *mut oxsycl_error {
    entry(|| {
        let node = required(node, "node")?;
        *node = borrow(graph)?.add_alternatives(&*borrow(alternatives)?)?;
        Ok(())
    })
}

/// Gives the number of the active alternative. Since 1.1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_graph_get_active(
    alternatives: *const oxsycl_graph,
    index: Option<&mut usize>,
) -> *mut oxsycl_error {
    entry(|| {
        *required(index, "index")? = borrow(alternatives)?.active()?;
        Ok(())
    })
}

/// Makes another of the alternatives the active one. Since 1.1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_graph_set_active(
    alternatives: *const oxsycl_graph,
    index: usize,
) -> *mut oxsycl_error {
    entry(|| borrow(alternatives)?.set_active(index))
}

/// Takes the present state of these nodes of `graph`, which it was finalized from. Replays that have
/// been submitted are not affected, and the call does not wait for them. Since 1.1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_executable_graph_update_nodes(
    executable: *const oxsycl_executable_graph,
    graph: *const oxsycl_graph,
    nodes: *const usize,
    count: usize,
) -> *mut oxsycl_error {
    entry(|| borrow(executable)?.update_nodes(&*borrow(graph)?, slice(nodes, count, "nodes")?))
}

/// Does the same for all nodes, from any graph of the same shape, context and device. That may hold
/// only kernels, host tasks, barriers and empty nodes. Since 1.1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_executable_graph_update(
    executable: *const oxsycl_executable_graph,
    source: *const oxsycl_graph,
) -> *mut oxsycl_error {
    entry(|| borrow(executable)?.update(&*borrow(source)?))
}
